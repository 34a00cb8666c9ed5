//! The built-in functions that read a long byte string: searches, and facts about a compressed stream.

use super::Lowerer;
use super::value::Value;
use crate::diagnostics::{Failure, Fallible};
use crate::syntax::ast::{Call, Name, NodeId, Syntax};
use crate::typed::{Argument, Bytes, Callee, Codec, Expr, ExprId, StreamFact};

const CODECS: [(&str, Codec); 2] = [("inflate", Codec::Deflate), ("inflate_zlib", Codec::Zlib)];
const FACTS: [(&str, StreamFact); 4] =
    [("used", StreamFact::Used), ("len", StreamFact::Len), ("crc32", StreamFact::Crc32), ("is_cut", StreamFact::IsCut)];
pub(super) const FACT_NAMES: &str = "`used`, `len`, `crc32` and `is_cut`";

impl Lowerer<'_> {
    pub(super) fn find_bytes(&mut self, node: NodeId, call: &Call, last: bool) -> Fallible<Value> {
        let [haystack, needle] = self.arguments(node, call)?;
        let value = self.value(needle)?;
        match self.as_bytes(value, needle)? {
            Bytes::Literal(needle) if !needle.is_empty() => {
                self.call_on_bytes(Callee::Find { needle, last }, haystack).map(Value::int)
            }
            _ => self.fail(needle, "a search looks for a literal of at least one byte"),
        }
    }

    /// `stream.fact`, if `stream` is a call such as `inflate(bytes)`.
    pub(super) fn stream_fact(&mut self, stream: NodeId, fact: Name) -> Fallible<Option<Value>> {
        let Syntax::Call(call) = &self.ast[stream].syntax else { return Ok(None) };
        let Some(name) = self.ast.as_name(call.callee) else { return Ok(None) };
        let Some(&(_, codec)) = CODECS.iter().find(|(word, _)| *word == self.ast.word(name)) else { return Ok(None) };
        if self.definition(name)?.is_some_and(|it| it.is_callable()) {
            return Ok(None);
        }
        let ([bytes], word) = (self.arguments(stream, call)?, self.ast.word(fact));
        let Some(&(_, fact)) = FACTS.iter().find(|(known, _)| *known == word) else {
            let failure = Failure::new(fact.span, format!("a stream has {FACT_NAMES}, but no `{word}`"));
            return Err(failure.suggest(word, FACTS.map(|(word, _)| word)));
        };
        let value = self.call_on_bytes(Callee::Unpack(codec, fact), bytes)?;
        Ok(Some(if fact == StreamFact::IsCut { Value::bool(value) } else { Value::int(value) }))
    }

    fn call_on_bytes(&mut self, callee: Callee, bytes: NodeId) -> Fallible<ExprId> {
        let value = self.value(bytes)?;
        let argument = Argument::Bytes(self.as_stored(value, bytes)?);
        Ok(self.exprs().add(Expr::Call(callee, vec![argument])))
    }
}
