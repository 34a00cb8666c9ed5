//! The built-in functions that read a long byte string: searches, and facts about a compressed stream.

use super::Lowerer;
use super::collection::Collection;
use super::value::Value;
use crate::diagnostics::{Failure, Fallible};
use crate::syntax::ast::{Call, Name, NodeId, Syntax};
use crate::typed::{Argument, BinaryOp, Bytes, Callee, Codec, Expr, ExprId, StreamFact};

const CODECS: [(&str, Codec); 2] = [("inflate", Codec::Deflate), ("inflate_zlib", Codec::Zlib)];
const FACTS: [(&str, StreamFact); 4] =
    [("used", StreamFact::Used), ("len", StreamFact::Len), ("crc32", StreamFact::Crc32), ("is_cut", StreamFact::IsCut)];
pub(super) const FACT_NAMES: &str = "`used`, `len`, `crc32` and `is_cut`";

impl Lowerer<'_> {
    pub(super) fn find_bytes(&mut self, node: NodeId, call: &Call, last: bool) -> Fallible<Value> {
        let [haystack, needle] = self.arguments(node, call)?;
        let value = self.value(needle)?;
        match self.as_bytes(value, needle)? {
            Bytes::Literal(needle) if !needle.is_empty() => match self.value(haystack)? {
                stream @ Value::Stream(_) => self.find_in_stream(stream, &needle, last, node),
                bytes => self.call_on_bytes(Callee::Find { needle, last }, bytes, haystack),
            }
            .map(Value::int),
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
        let value = match self.value(bytes)? {
            Value::Stream(index) => {
                let list = Argument::Number(self.list_pieces(index)?);
                self.exprs().add(Expr::Call(Callee::Unpack(codec, fact), vec![list]))
            }
            value => self.call_on_bytes(Callee::Unpack(codec, fact), value, bytes)?,
        };
        Ok(Some(if fact == StreamFact::IsCut { Value::bool(value) } else { Value::int(value) }))
    }

    fn list_pieces(&mut self, stream: usize) -> Fallible<ExprId> {
        let append = &mut |this: &mut Self, list: &[ExprId], piece| {
            let arguments = vec![Argument::Number(list[0]), Argument::Bytes(piece)];
            Ok(vec![this.exprs().add(Expr::Call(Callee::Append, arguments))])
        };
        let empty = self.exprs().int(0);
        Ok(self.fold_pieces(&self.streams[stream].clone(), vec![empty], append)?[0])
    }

    /// A match may run over several pieces, so this keeps a bit for each prefix of the needle that ends here.
    fn find_in_stream(&mut self, stream: Value, needle: &[u8], last: bool, node: NodeId) -> Fallible<ExprId> {
        use BinaryOp::{Add, And, BitAnd, BitOr, Eq, Lt, Ne, Shl};
        if needle.len() > 62 {
            return self.fail(node, "a search in a stream looks for at most 62 bytes");
        }
        let init = [0, 1 - needle.len() as i64, -1].map(|value| self.exprs().int(value)).to_vec();
        let found = self.fold_elements(&Collection::Sequence(stream), node, init, &mut |this, before, byte| {
            let (byte, exprs) = (this.as_number(byte, node)?.expr, this.exprs());
            let bit = |(index, &wanted): (usize, &u8)| {
                let matches = exprs.with(Eq, byte, wanted.into());
                exprs.with(Shl, matches, index as i64)
            };
            let bits = Vec::from_iter(needle.iter().enumerate().map(bit));
            let (places, longer) = (exprs.balanced(BitOr, &bits), exprs.with(Shl, before[0], 1));
            let longer = exprs.with(BitOr, longer, 1);
            let prefixes = exprs.binary(BitAnd, longer, places);
            let whole = exprs.with(BitAnd, prefixes, 1 << (needle.len() - 1));
            let is_wanted = if last { exprs.int(1) } else { exprs.with(Lt, before[2], 0) };
            let is_match = exprs.with(Ne, whole, 0);
            let is_taken = exprs.binary(And, is_match, is_wanted);
            Ok(vec![prefixes, exprs.with(Add, before[1], 1), exprs.select(is_taken, before[1], before[2])])
        })?[2];
        let any = self.exprs().int(i64::MAX);
        Ok(self.exprs().bounded(found, any))
    }

    fn call_on_bytes(&mut self, callee: Callee, value: Value, bytes: NodeId) -> Fallible<ExprId> {
        let argument = Argument::Bytes(self.as_stored(value, bytes)?);
        Ok(self.exprs().add(Expr::Call(callee, vec![argument])))
    }
}
