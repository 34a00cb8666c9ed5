//! Tuples, which exist only while compiling: each part is an expression of its own.

use super::Lowerer;
use super::value::Value;
use crate::diagnostics::Fallible;
use crate::syntax::ast::NodeId;
use crate::typed::ExprId;

impl Lowerer<'_> {
    pub(super) fn tuple(&mut self, nodes: &[NodeId]) -> Fallible<Value> {
        let mut parts = Vec::with_capacity(nodes.len());
        for &node in nodes {
            let part = self.value(node)?;
            self.as_scalar(part, node)?;
            parts.push(part);
        }
        Ok(self.tuple_of(parts))
    }

    /// A single part stands for itself.
    pub(super) fn tuple_of(&mut self, parts: Vec<Value>) -> Value {
        self.exprs().spend(parts.len());
        match parts[..] {
            [only] => only,
            _ => Value::Tuple(self.tuples.insert_full(parts).0),
        }
    }

    /// The parts of a tuple; anything else is its own only part.
    pub(super) fn parts_of(&mut self, value: Value) -> Vec<Value> {
        let Value::Tuple(index) = value else { return vec![value] };
        self.draft.exprs.spend(self.tuples[index].len());
        self.tuples[index].clone()
    }

    /// The parts of a value, which must have `count` of them.
    pub(super) fn as_parts(&mut self, value: Value, count: usize, node: NodeId) -> Fallible<Vec<Value>> {
        let parts = if value == Value::Undefined { vec![value; count] } else { self.parts_of(value) };
        match count {
            _ if parts.len() == count => Ok(parts),
            1 => Err(self.mismatch(node, "one value", value)),
            _ => Err(self.mismatch(node, &format!("a tuple of {count}"), value)),
        }
    }

    pub(super) fn pick(&mut self, tuple: usize, index: NodeId) -> Fallible<Value> {
        let (position, parts) = (self.int(index)?, &self.tuples[tuple]);
        let part = self.draft.exprs.literal(position).and_then(|position| parts.get(usize::try_from(position).ok()?));
        let message = || format!("an index into this tuple must be a fixed number in 0..{}", parts.len());
        part.copied().ok_or_else(|| self.failure(index, message()))
    }

    /// One of two tuples of `count` parts.
    pub(super) fn select_parts(
        &mut self,
        node: NodeId,
        test: ExprId,
        [(then, then_node), (otherwise, otherwise_node)]: [(Value, NodeId); 2],
        count: usize,
    ) -> Fallible<Value> {
        let (then, otherwise) =
            (self.as_parts(then, count, then_node)?, self.as_parts(otherwise, count, otherwise_node)?);
        let select = |(then, otherwise)| self.select(node, test, [(then, then_node), (otherwise, otherwise_node)]);
        let parts = then.into_iter().zip(otherwise).map(select).collect::<Fallible<_>>()?;
        Ok(self.tuple_of(parts))
    }
}
