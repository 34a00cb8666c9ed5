//! Quantifiers over the bytes of a string that test each byte alone, and so need no row for it.

use std::mem::take;

use spec_lang::typed::{BinaryOp, Clause, Expr, ExprId, Pattern, Query, Source, VarId};

use super::Lowerer;
use super::graph::{FALSE, TRUE};
use super::value::Value;
use crate::Error;
use crate::analysis::{as_var, for_each_within};
use crate::program::Lookup;

impl Lowerer<'_> {
    /// Whether some byte of a string passes a test, if that is what a query asks.
    pub fn search(&mut self, query: &Query, value: ExprId) -> Result<Option<Value>, Error> {
        let [Clause::For(patterns, Source::Range(start, len)), rest @ ..] = query.clauses.as_slice() else {
            return Ok(None);
        };
        let (&[Pattern::Bind(index)], Expr::Int(0)) = (patterns.as_slice(), &self.spec.exprs[*start]) else {
            return Ok(None);
        };
        if rest.iter().any(|clause| matches!(clause, Clause::For(..))) || self.env.get(index).is_some() {
            return Ok(None);
        }
        let Some((element, address)) = self.element(query, value, index) else { return Ok(None) };
        // The test is lowered for a byte that stands for any, to see what is left of it.
        let (word, position) = (self.input(usize::MAX).node, self.input(usize::MAX - 1));
        let byte = Value::between(self.graph.extract(word, 0, 255), 0, 255);
        // Nothing of this trial may be shared, since it is lowered without the mask.
        let outer = (self.stand_in.replace((element, byte)), take(&mut self.wider), take(&mut self.may_defer));
        let test = self.unnoted(|this| {
            let mut readable = true;
            this.mask = TRUE;
            this.env.bind(index, position);
            let passes = this.head(rest, &[value], None, &mut |_, _, _| readable = false)?[0];
            Ok(readable.then(|| this.graph.and(this.mask, passes.node)))
        });
        (self.stand_in, self.wider, self.may_defer) = outer;
        let Some(set) = test?.filter(|&test| test != FALSE).and_then(|test| self.graph.bytes_passing(test, word))
        else {
            return Ok(None);
        };
        let (address, len) = (self.expr(address)?, self.expr(*len)?);
        self.note_bytes(address, len);
        let defined = self.all_defined(&[address, len]);
        Ok(Some(Value::truth(self.look_up(Lookup::AnyByte(set), defined, &[address.node, len.node]), defined)))
    }

    /// The load of the byte at `index` of a string, and the address of the string.
    fn element(&self, query: &Query, value: ExprId, index: VarId) -> Option<(ExprId, ExprId)> {
        let (spec, mut roots, mut found) = (self.spec, vec![value], None);
        let varies = |expr| self.spec.exprs.traits(expr).free.contains(&index);
        query.for_each_expr(&mut |expr| roots.push(expr));
        for_each_within(spec, roots, |id, expr| {
            if let Expr::Load(place) = expr
                && let ([piece], false) = (place.pieces.as_slice(), place.signed)
                && let (Expr::Int(0), Expr::Int(8)) = (&spec.exprs[piece.bit], &spec.exprs[piece.width])
                && let Expr::Binary(BinaryOp::Add, address, offset) = spec.exprs[piece.address]
                && as_var(spec, offset) == Some(index)
                && !varies(address)
            {
                found = Some((id, address));
            }
            found.is_none() && varies(id) && !matches!(expr, Expr::Aggregate(..) | Expr::Fold(_))
        });
        found
    }
}
