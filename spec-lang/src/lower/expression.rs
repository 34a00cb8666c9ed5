//! Expressions: the dispatch on their syntax, and the forms that are neither operators nor calls.

use super::Lowerer;
use super::layout::Layout;
use super::names::Definition;
use super::value::{Kind, Number, Value};
use crate::diagnostics::{Failure, Fallible};
use crate::syntax::ast::{Infix, Name, NodeId, Syntax};
use crate::typed::{BinaryOp, Expr, ExprId, Stored, Text, WalkFact};

const KEY_FACTS: [(&str, WalkFact); 3] = [("len", WalkFact::Len), ("end", WalkFact::End), ("last", WalkFact::Last)];

impl Lowerer<'_> {
    pub(super) fn value(&mut self, node: NodeId) -> Fallible<Value> {
        self.nested(self.ast[node].span, |this| this.dispatch(node))
    }

    fn dispatch(&mut self, node: NodeId) -> Fallible<Value> {
        match self.ast[node].syntax {
            Syntax::Number(bits) => {
                let value = bits.cast_signed();
                Ok(Number { expr: self.exprs().int(value), wide: value < 0 }.into())
            }
            Syntax::Bool(value) => Ok(Value::bool(self.exprs().int(value.into()))),
            Syntax::Undefined => Ok(Value::Undefined),
            Syntax::Name(name) => self.named_value(name),
            Syntax::String(ref bytes) => Ok(self.literal(bytes)),
            Syntax::Template(_) | Syntax::Hole(..) => self.text(node).and_then(|text| self.text_value(text, node)),
            Syntax::Prefix(op, operand) => self.prefix(op, operand),
            Syntax::Infix(op, left, right) => self.infix(node, op, left, right),
            Syntax::Field(base, name) => self.field(base, name),
            Syntax::Index(base, index) => self.index(base, index),
            Syntax::Call(ref call) => self.call(node, call),
            Syntax::If(condition, then, otherwise) => self.choice(node, condition, then, otherwise),
            Syntax::Block(ref lets, result) => self.scoped(|this| this.block_value(lets, result)),
            Syntax::Wildcard => self.fail(node, "`_` may stand only to the left of `in`"),
            Syntax::Tuple(ref parts) => self.tuple(parts),
            Syntax::List(_) => self.fail(node, "a list may stand only to the right of `in`"),
            Syntax::Columns(..) => self.fail(node, "named columns may stand only to the left of `in`"),
            Syntax::Sequence(clause, value) => self.sequence(clause, value),
            Syntax::Let(..) => self.fail(node, "this function takes values, not clauses"),
            Syntax::Initial(..) => self.fail(node, "only `fold` takes `name = value`; `==` compares"),
            Syntax::Conditional(..) => self.fail(node, "only a `join` field takes `part if condition`"),
        }
    }

    fn block_value(&mut self, lets: &[NodeId], result: NodeId) -> Fallible<Value> {
        for &node in lets {
            if let Syntax::Let(name, definition) = self.ast[node].syntax {
                let value = self.value(definition)?;
                self.bind(name, value)?;
            }
        }
        self.value(result)
    }

    fn field(&mut self, base: NodeId, name: Name) -> Fallible<Value> {
        let word = self.ast.word(name);
        if let Some((walk, key)) = self.walk_of_key(base)? {
            let Some(&(_, fact)) = KEY_FACTS.iter().find(|(fact, _)| *fact == word) else {
                let failure = Failure::new(name.span, format!("a walk has `len`, `end` and `last`, but no `{word}`"));
                return Err(failure.suggest(word, KEY_FACTS.map(|(word, _)| word)));
            };
            return Ok(Value::int(self.exprs().add(Expr::Walk(walk, fact, key))));
        }
        if let Some(owner) = self.ast.as_name(base) {
            match self.visible_definition(owner)? {
                Some(Definition::Enum(_)) => return self.variant(owner, name),
                Some(Definition::Relation([_, _], _)) => {
                    let value = self.named_value(name)?;
                    return self.only_member(owner, 1, value, base);
                }
                _ => {}
            }
        }
        let record = self.value(base).and_then(|value| self.follow(value, base))?;
        if let Value::Unpacked(index) = record {
            return self.unpacked_fact(index, name);
        }
        if !self.has_member(record, name) && matches!(self.definition(name), Ok(Some(Definition::Relation([_, _], _))))
        {
            return self.only_member(name, 0, record, base);
        }
        self.member(record, name)
    }

    fn index(&mut self, base: NodeId, index: NodeId) -> Fallible<Value> {
        let sequence = self.value(base)?;
        if let Value::Tuple(tuple) = sequence {
            return self.pick(tuple, index);
        } else if let Syntax::Infix(Infix::Range, start, end) = self.ast[index].syntax {
            let (start, end) = (self.int(start)?, self.int(end)?);
            return self.slice(sequence, start, end, base, index);
        }
        let (count, position) = (self.declared_len(sequence, base)?, self.int(index)?);
        let position = if let Value::Literal(_) = sequence { position } else { self.exprs().bounded(position, count) };
        self.element(sequence, position, base)
    }

    fn slice(&mut self, bytes: Value, start: ExprId, end: ExprId, base: NodeId, range: NodeId) -> Fallible<Value> {
        if let Value::Stream(index) = bytes {
            return self.stream_slice(&self.streams[index].clone(), start, end);
        } else if let Value::Literal(index) = bytes {
            let bound = |expr| usize::try_from(self.draft.exprs.literal(expr)?).ok();
            let part = bound(start).zip(bound(end)).and_then(|(start, end)| self.literals[index].get(start..end));
            return match part.map(<[u8]>::to_vec) {
                Some(part) => Ok(self.literal(&part)),
                None => self.fail(range, "a slice of a literal needs fixed bounds that lie inside it"),
            };
        } else if let Value::Array { layout, field, address } = bytes
            && let Layout::Array { element, stride, count } = *self.layout(layout)
        {
            let exprs = self.exprs();
            let first = exprs.slice_start(start, end, count);
            let (offset, count) = (exprs.binary(BinaryOp::Mul, first, stride), exprs.range_len(first, end));
            let address = exprs.offset(address, offset);
            return Ok(Value::Array {
                layout: self.intern_layout(Layout::Array { element, stride, count }),
                field,
                address,
            });
        }
        let whole = self.as_stored(bytes, base)?;
        let exprs = self.exprs();
        let checked_start = exprs.slice_start(start, end, whole.len);
        let (address, len) = (exprs.offset(whole.address, checked_start), exprs.binary(BinaryOp::Sub, end, start));
        Ok(Value::Stored(Stored { address, len, ..whole }))
    }

    fn choice(&mut self, node: NodeId, condition: NodeId, then: NodeId, otherwise: NodeId) -> Fallible<Value> {
        let condition = self.bool(condition)?;
        let branches = [(self.value(then)?, then), (self.value(otherwise)?, otherwise)];
        self.select(node, condition, branches)
    }

    /// One of two values, in the type that holds both.
    pub(super) fn select(&mut self, node: NodeId, test: ExprId, branches: [(Value, NodeId); 2]) -> Fallible<Value> {
        let [(then, then_node), (otherwise, otherwise_node)] = branches;
        let common = match (then, otherwise) {
            (Value::Undefined, _) | (Value::Scalar(Kind::Int, _), Value::Scalar(Kind::Wide, _)) => otherwise,
            (Value::Stored(_), Value::Literal(_) | Value::Text(_)) | (_, Value::Unpacked(_)) => otherwise,
            _ => then,
        };
        Ok(match common {
            Value::Undefined => Value::Undefined,
            Value::Unpacked(_) => self.select_unpacked(test, branches)?,
            Value::Tuple(tuple) => self.select_parts(node, test, branches, self.tuples[tuple].len())?,
            Value::Scalar(kind, _) => {
                let then = self.coerce(then, kind, then_node)?;
                let otherwise = self.coerce(otherwise, kind, otherwise_node)?;
                Value::Scalar(kind, self.exprs().select(test, then, otherwise))
            }
            Value::Stored(Stored { field, .. }) => {
                let (then, otherwise) = (self.as_stored(then, then_node)?, self.as_stored(otherwise, otherwise_node)?);
                let address = self.exprs().select(test, then.address, otherwise.address);
                let same_len = then.len == otherwise.len;
                let len = if same_len { then.len } else { self.exprs().select(test, then.len, otherwise.len) };
                Value::Stored(Stored { field, address, len })
            }
            Value::Array { layout, field, .. } => {
                let [then, otherwise] = branches.map(|(value, node)| match value {
                    Value::Array { layout: other, address, .. } if other == layout => Ok(address),
                    Value::Undefined => Ok(self.exprs().undefined()),
                    _ => Err(self.mismatch(node, "an array of the same type and length", value)),
                });
                Value::Array { layout, field, address: self.exprs().select(test, then?, otherwise?) }
            }
            Value::Stream(_) | Value::Sequence(_) => {
                let failure = self.failure(node, format!("an `if` cannot give {}", self.describe(common)));
                return Err(failure.help("put the `if` inside it"));
            }
            Value::Literal(_) | Value::Text(_) => {
                let (then, otherwise) = (self.as_text(then, then_node)?, self.as_text(otherwise, otherwise_node)?);
                self.text_value(Text::If(test, then.into(), otherwise.into()), node)?
            }
        })
    }
}
