//! Loops that take their rows in the order of a key.

use super::Lowerer;
use super::value::{Kind, Value};
use crate::diagnostics::Fallible;
use crate::syntax::ast::{Name, NodeId};
use crate::typed::{BinaryOp, Clause, ExprId, Pattern, Query, Ranking, SortPart, Source};

impl Lowerer<'_> {
    /// Leaves the name of the rank in scope.
    pub(super) fn ranking(&mut self, rank: Name, key: NodeId) -> Fallible<Ranking> {
        let mut parts = Vec::new();
        for node in self.ast.parts(key) {
            match self.value(node)? {
                Value::Tuple(index) => parts.extend(self.tuples[index].iter().map(|&part| (part, node))),
                part => parts.push((part, node)),
            }
        }
        let key = parts.into_iter().map(|(part, node)| self.sort_part(part, node)).collect::<Fallible<_>>()?;
        Ok(Ranking { key, rank: self.bind_var(rank, Kind::Int)? })
    }

    fn sort_part(&mut self, part: Value, node: NodeId) -> Fallible<SortPart> {
        let (index, element) = (self.draft.new_var(""), self.draft.new_var(""));
        let (zero, position) = (self.exprs().int(0), self.exprs().var(index));
        let (len, value) = match part {
            value @ Value::Scalar(..) => (self.exprs().int(1), value),
            items @ (Value::Stored(_) | Value::Stream(_) | Value::Sequence(_) | Value::Array { .. }) => {
                (self.checked_len(items, node)?, self.element(items, position, node)?)
            }
            other => return Err(self.mismatch(node, "a number, a bool, a record or stored bytes", other)),
        };
        let each = Clause::For(vec![Pattern::Bind(index)], Source::Range(zero, len));
        let clauses = vec![each, Clause::Let(element, self.signed(value, node)?)];
        Ok(SortPart { len, elements: Query { clauses }, element })
    }

    /// A number whose signed order is that of the value.
    fn signed(&mut self, value: Value, node: NodeId) -> Fallible<ExprId> {
        let (kind, number) = self.as_scalar(value, node)?;
        Ok(if kind == Kind::Wide { self.exprs().with(BinaryOp::BitXor, number, i64::MIN) } else { number })
    }
}
