//! Searches for a literal.

use super::Lowerer;
use super::collection::Collection;
use super::value::Value;
use crate::diagnostics::Fallible;
use crate::syntax::ast::{Call, NodeId};
use crate::typed::{Argument, BinaryOp, Bytes, Callee, Expr, ExprId};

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
