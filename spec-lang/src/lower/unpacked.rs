//! The bytes that compressed ones stand for. They are never held: a spec asks for facts about them, or packs them again.

use super::Lowerer;
use super::value::Value;
use crate::diagnostics::{Failure, Fallible};
use crate::syntax::ast::{Call, Name, NodeId};
use crate::typed::{Argument, BinaryOp, Callee, Codec, Expr, ExprId, Statement, StreamFact};

pub(super) const CODECS: [(&str, Codec); 3] =
    [("inflate", Codec::Deflate), ("inflate_zlib", Codec::Zlib), ("bunzip2", Codec::Bzip2)];
const FACTS: [(&str, StreamFact); 5] = [
    ("used", StreamFact::Used),
    ("len", StreamFact::Len),
    ("crc32", StreamFact::Crc32),
    ("is_cut", StreamFact::IsCut),
    ("readable", StreamFact::Readable),
];

/// One way in which bytes may be packed. An `if` gives several, of which at most one applies.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Packing {
    pub applies: ExprId,
    pub codec: Codec,
    /// Stored bytes or a stream.
    pub source: Value,
}

impl Lowerer<'_> {
    pub(super) fn unpacked(&mut self, node: NodeId, codec: Codec, call: &Call) -> Fallible<Value> {
        let [bytes] = self.arguments(node, call)?;
        let packing = self.value(bytes).and_then(|source| self.packing(codec, source, bytes))?;
        Ok(self.unpacked_value(vec![packing]))
    }

    pub(super) fn unpacked_value(&mut self, packings: Vec<Packing>) -> Value {
        self.exprs().spend(packings.len());
        Value::Unpacked(self.packings.insert_full(packings).0)
    }

    fn packing(&mut self, codec: Codec, source: Value, node: NodeId) -> Fallible<Packing> {
        let source = if let Value::Stream(_) = source { source } else { Value::Stored(self.as_stored(source, node)?) };
        Ok(Packing { applies: self.exprs().int(1), codec, source })
    }

    /// Plain bytes stand for themselves.
    pub(super) fn packings_of(&mut self, value: Value, node: NodeId) -> Fallible<Vec<Packing>> {
        match value {
            Value::Unpacked(index) => Ok(self.packings[index].clone()),
            Value::Undefined => Ok(Vec::new()),
            plain => Ok(vec![self.packing(Codec::Plain, plain, node)?]),
        }
    }

    pub(super) fn select_unpacked(&mut self, test: ExprId, branches: [(Value, NodeId); 2]) -> Fallible<Value> {
        let mut all = Vec::new();
        for ((value, node), test) in branches.into_iter().zip([test, self.exprs().not(test)]) {
            for packing in self.packings_of(value, node)? {
                all.push(Packing { applies: self.exprs().binary(BinaryOp::And, test, packing.applies), ..packing });
            }
        }
        Ok(self.unpacked_value(all))
    }

    pub(super) fn unpacked_fact(&mut self, index: usize, name: Name) -> Fallible<Value> {
        let word = self.ast.word(name);
        let Some(&(_, fact)) = FACTS.iter().find(|(known, _)| *known == word) else {
            let facts = "`used`, `len`, `crc32`, `is_cut`, `readable` and `max_tag(...)`";
            let failure = Failure::new(name.span, format!("unpacked bytes have {facts}, but no `{word}`"));
            return Err(failure.suggest(word, FACTS.map(|(word, _)| word)));
        };
        let value = self.ask(self.packings[index].clone(), fact, &[])?;
        Ok(if fact == StreamFact::IsCut { Value::bool(value) } else { Value::int(value) })
    }

    /// `bytes.max_tag((size, count), ...)`.
    pub(super) fn max_tag(&mut self, bytes: NodeId, call: &Call) -> Fallible<Value> {
        let (packings, mut runs) = (self.value(bytes).and_then(|it| self.packings_of(it, bytes))?, Vec::new());
        self.check_arguments(call.callee, call, call.arguments.len().clamp(1, 16))?;
        for &node in &call.arguments {
            let parts = match self.value(node)? {
                Value::Tuple(index) if self.tuples[index].len() == 2 => self.tuples[index].clone(),
                other => return Err(self.mismatch(node, "a size and a count, as a tuple", other)),
            };
            for part in parts {
                runs.push(Argument::Number(self.coerce(part, super::value::Kind::Int, node)?));
            }
        }
        self.ask(packings, StreamFact::MaxTag, &runs).map(Value::int)
    }

    fn ask(&mut self, packings: Vec<Packing>, fact: StreamFact, more: &[Argument]) -> Fallible<ExprId> {
        let undefined = self.exprs().undefined();
        packings.into_iter().try_rfold(undefined, |otherwise, Packing { applies, codec, source }| {
            let source = match source {
                Value::Stored(stored) => Argument::Bytes(stored),
                pieces => Argument::Number(self.list_pieces(pieces)?),
            };
            let answer = self.exprs().add(Expr::Call(Callee::Unpack(codec, fact), [&[source], more].concat()));
            Ok(self.exprs().select(applies, answer, otherwise))
        })
    }

    fn list_pieces(&mut self, source: Value) -> Fallible<ExprId> {
        let append = &mut |this: &mut Self, list: &[ExprId], piece| {
            let arguments = vec![Argument::Number(list[0]), Argument::Bytes(piece)];
            Ok(vec![this.exprs().add(Expr::Call(Callee::Append, arguments))])
        };
        let empty = self.exprs().int(0);
        Ok(match source {
            Value::Stream(index) => self.fold_pieces(&self.streams[index].clone(), vec![empty], append)?,
            Value::Stored(piece) => append(self, &[empty], piece)?,
            _ => unreachable!("only these are packed"),
        }[0])
    }

    /// `append_packed(bytes, len)`.
    pub(super) fn append_packed(&mut self, node: NodeId, call: &Call) -> Fallible<Statement> {
        let [bytes, len] = self.arguments(node, call)?;
        let (packings, len) = (self.value(bytes).and_then(|it| self.packings_of(it, bytes))?, self.int(len)?);
        let (field, never) = (self.loose_field("bytes"), self.exprs().int(0));
        self.draft.spec.resizes = true;
        packings.into_iter().try_rfold(self.need(never), |otherwise, Packing { applies, codec, source }| {
            let append = Statement::AppendPacked { field, codec, list: self.list_pieces(source)?, len };
            Ok(Statement::If(applies, vec![append], vec![otherwise]))
        })
    }
}
