//! Aggregates over the members of a set that lie in a range, which need no loop.

use spec_lang::typed::{Aggregate, BinaryOp, Clause, Expr, ExprId, Pattern, Query, RelationId, Source, VarId};

use super::graph::TRUE;
use super::value::Value;
use super::{Lowerer, Property};
use crate::Error;
use crate::analysis::as_var;
use crate::program::{Lookup, Op};

impl Lowerer<'_> {
    /// How many numbers of a range are in a set or are not, whether any is, or the word that they make.
    pub fn members_between(&mut self, kind: Aggregate, query: &Query, value: ExprId) -> Result<Option<Value>, Error> {
        let exprs = &self.spec.exprs;
        let [Clause::For(patterns, Source::Range(start, end)), rest @ ..] = query.clauses.as_slice() else {
            return Ok(None);
        };
        let (var, test, term) = match (patterns.as_slice(), rest) {
            (&[Pattern::Bind(var)], []) => (var, value, &Expr::Int(1)),
            (&[Pattern::Bind(var)], &[Clause::Filter(test)]) => (var, test, &exprs[value]),
            _ => return Ok(None),
        };
        let Some((set, wanted)) = self.membership(test, var).filter(|_| self.env.get(var).is_none()) else {
            return Ok(None);
        };
        let (start, end) = (self.expr(*start)?, self.expr(*end)?);
        let defined = self.all_defined(&[start, end]);
        let answer = match (kind, term) {
            (Aggregate::Sum, Expr::Int(1)) => self.count_between(set, wanted, start, end),
            (Aggregate::Exists, Expr::Int(1)) => {
                let (count, zero) = (self.count_between(set, wanted, start, end), self.number(0));
                self.binary(BinaryOp::Ne, count, zero)
            }
            (Aggregate::Sum, &Expr::Binary(BinaryOp::Shl, one, place))
                if wanted && exprs[one] == Expr::Int(1) && self.counts_from(place, var, start)? =>
            {
                self.word_between(set, start, end)
            }
            _ => return Ok(None),
        };
        Ok(Some(answer.when(self.graph.and(defined, answer.defined))))
    }

    /// The set that a test looks for a variable in, and whether it wants to find it.
    fn membership(&self, test: ExprId, var: VarId) -> Option<(RelationId, bool)> {
        match self.spec.exprs[test] {
            Expr::Not(inner) => self.membership(inner, var).map(|(set, wanted)| (set, !wanted)),
            Expr::Contains(set, ref tuple) => {
                matches!(**tuple, [member] if as_var(self.spec, member) == Some(var)).then_some((set, true))
            }
            _ => None,
        }
    }

    /// Whether `place` is `var - start`.
    fn counts_from(&mut self, place: ExprId, var: VarId, start: Value) -> Result<bool, Error> {
        let spec = self.spec;
        Ok(match spec.exprs[place] {
            Expr::Var(it) => it == var && self.graph.as_constant(start.node) == Some(0),
            Expr::Binary(BinaryOp::Sub, it, origin)
                if as_var(spec, it) == Some(var) && !spec.exprs.traits(origin).free.contains(&var) =>
            {
                let origin = self.expr(origin)?;
                origin.node == start.node && (origin.defined == start.defined || origin.defined == TRUE)
            }
            _ => false,
        })
    }

    fn count_between(&mut self, set: RelationId, members: bool, start: Value, end: Value) -> Value {
        let defined = self.all_defined(&[start, end]);
        let count = if !self.is_hypothetical && self.known(Property::Empty(set)).is_some() {
            self.number(0)
        } else {
            Value::between(self.look_up(Lookup::CountBetween(set), defined, &[start.node, end.node]), 0, 1 << 62)
        };
        if members {
            return count;
        }
        let end = self.graph.op(Op::Max, start.node, end.node);
        let len = self.graph.op(Op::Sub, end, start.node);
        Value::any(self.graph.op(Op::Sub, len, count.node))
    }

    fn word_between(&mut self, set: RelationId, start: Value, end: Value) -> Value {
        let defined = self.all_defined(&[start, end]);
        let word = self.look_up(Lookup::WordBetween(set), defined, &[start.node, end.node]);
        // A member past the word would be shifted too far, which is undefined.
        let width = self.number(64);
        let past = self.binary(BinaryOp::Add, start, width);
        let longer = self.less(past, end);
        let longer = self.graph.and(past.defined, longer);
        let (beyond, zero) = (self.count_between(set, true, past.when(longer), end), self.number(0));
        Value::any(word).when(self.equal(beyond, zero))
    }
}
