//! Statements that change many elements at once.

use super::Lowerer;
use super::binders::Binders;
use super::layout::Layout;
use super::value::Value;
use crate::diagnostics::Fallible;
use crate::syntax::ast::{Call, NodeId};
use crate::typed::{
    BinaryOp, Bytes, Clause, Expr, ExprId, Pattern, Query, Replacement, Source, Statement, Stored, Text,
};

impl Lowerer<'_> {
    /// Drops the script unless the condition is true.
    pub(super) fn need(&mut self, condition: ExprId) -> Statement {
        let one = self.exprs().int(1);
        Statement::If(self.exprs().only_if(condition, one), Vec::new(), Vec::new())
    }

    pub(super) fn fill(&mut self, node: NodeId, call: &Call) -> Fallible<Statement> {
        let ([bytes, byte], mut clauses) = (self.arguments(node, call)?, Vec::new());
        let place = self.value(bytes).and_then(|place| self.by_pieces(place, &mut Binders::Fresh, &mut clauses))?;
        let fill = Statement::Fill(self.as_stored(place, bytes)?, self.int(byte)?);
        Ok(if clauses.is_empty() { fill } else { Statement::For(Query { clauses }, vec![fill]) })
    }

    /// `place = value`, element by element. All are read before any is written.
    pub(super) fn store_elements(&mut self, place: (Value, NodeId), value: (Value, NodeId)) -> Fallible<Statement> {
        let (room, len) = (self.checked_len(place.0, place.1)?, self.checked_len(value.0, value.1)?);
        let (index, kept) = (self.draft.new_var(""), self.draft.new_var(""));
        let exprs = self.exprs();
        let (fits, position, zero) = (exprs.binary(BinaryOp::Eq, room, len), exprs.var(index), exprs.int(0));
        let (to, from) = (self.element(place.0, position, place.1)?, self.element(value.0, position, value.1)?);
        let (to, from) = self.assignment((to, place.1), (from, value.1))?;
        let clauses = vec![Clause::For(vec![Pattern::Bind(index)], Source::Range(zero, len)), Clause::Let(kept, from)];
        let store = Statement::For(Query { clauses }, vec![Statement::Assign(to, self.exprs().var(kept))]);
        Ok(Statement::If(fits, vec![store], vec![self.need(fits)]))
    }

    /// `append_replaced(bytes, old, new)`, and the same with a count and an equation.
    pub(super) fn append_replaced(&mut self, node: NodeId, call: &Call) -> Fallible<Statement> {
        self.check_arguments(node, call, if call.arguments.len() > 3 { 5 } else { 3 })?;
        let &[bytes, old, new, ref choice @ ..] = call.arguments.as_slice() else { unreachable!("they were counted") };
        let bytes = self.value(bytes).and_then(|it| self.as_stored(it, bytes))?;
        let mut literal = |node, least| match self.value(node).and_then(|it| self.as_bytes(it, node))? {
            Bytes::Literal(literal) if literal.len() >= least => Ok(literal),
            _ => self.fail(node, "a literal of at least one byte is replaced, by another literal"),
        };
        let mut how = Replacement { bytes, old: literal(old, 1)?, new: literal(new, 0)?, choice: None };
        if let &[count, node] = choice {
            let (count, equation) = (self.int(count)?, self.bool(node)?);
            let Expr::Binary(BinaryOp::Eq, left, right) = self.draft.exprs[equation] else {
                return self.fail(node, "expected an equation between a checksum and its stored value");
            };
            how.choice = Some((count, self.exprs().binary(BinaryOp::BitXor, left, right)));
        }
        self.draft.spec.resizes = true;
        Ok(Statement::AppendReplaced(how.into()))
    }

    /// `insert(items, at, n)` and `remove(items, at, n)`.
    pub(super) fn shift(&mut self, node: NodeId, call: &Call, is_insertion: bool) -> Fallible<Vec<Statement>> {
        let [items, at, count] = self.arguments(node, call)?;
        let (value, at, count) = (self.value(items)?, self.int(at)?, self.int(count)?);
        let (field, address, len, stride) = match value {
            Value::Array { layout, field, address }
                if let Layout::Array { stride, count, .. } = *self.layout(layout) =>
            {
                (field, address, count, stride)
            }
            Value::Stored(Stored { field, address, len }) => (field, address, len, self.exprs().int(1)),
            _ => return Err(self.mismatch(items, "stored bytes, or an array of whole bytes", value)),
        };
        let exprs = self.exprs();
        let end = exprs.binary(BinaryOp::Add, at, count);
        let (at, rest) = (exprs.slice_start(at, end, len), exprs.binary(BinaryOp::Sub, len, end));
        let [offset, gap, moved] = [at, count, rest].map(|it| exprs.binary(BinaryOp::Mul, it, stride));
        let low = exprs.offset(address, offset);
        // The first write may change what these read.
        let mut statements = Vec::new();
        let [low, gap, moved] = [low, gap, moved].map(|value| {
            let var = self.draft.new_var("");
            statements.push(Statement::Let(var, value));
            self.exprs().var(var)
        });
        let exprs = self.exprs();
        let (high, last) = (exprs.offset(low, gap), exprs.offset(low, moved));
        let (to, from, vacant) = if is_insertion { (high, low, low) } else { (low, high, last) };
        let bytes = |address, len| Stored { field, address, len };
        statements.push(Statement::Write(bytes(to, moved), Text::Bytes(Bytes::Stored(bytes(from, moved)))));
        statements.push(Statement::Fill(bytes(vacant, gap), exprs.int(0)));
        Ok(statements)
    }
}
