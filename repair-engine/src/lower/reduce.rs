//! Lowering of aggregates and folds. Short ones are unrolled; the rest run in lanes, across parents.

use smallvec::smallvec;
use spec_lang::typed::{Aggregate, BinaryOp, Clause, Expr, ExprId, Fold, Id, Pattern, Query, Source};

use super::graph::{FALSE, Kind, NodeId, Output, ROOT, ScopeId, TRUE};
use super::value::Value;
use super::{Lowerer, Property};
use crate::Error;
use crate::program::{Combine, Lookup, Op, Rows};

/// The most turns of one loop, and of a nest of loops, that are unrolled.
const UNROLL: i64 = 32;
const UNROLL_NEST: i64 = 128;
/// A heavier body hides the cost of its loop by itself.
const UNROLL_WEIGHT: u32 = 200;
const ROWS_TO_UNROLL: u64 = 2000;

/// The running state of an aggregate.
#[derive(Clone, Copy)]
struct Totals {
    value: Value,
    any: NodeId,
    unreadable: NodeId,
}

/// Accumulators that the rows of inner loops add to.
struct Reduction {
    body: ScopeId,
    /// The row of the outer scope; the root of a program that was not deferred has only one.
    lane: Option<NodeId>,
}

impl Lowerer<'_> {
    pub fn aggregate(&mut self, kind: Aggregate, query: &Query, value: ExprId) -> Result<Value, Error> {
        if !self.is_tracked()
            && let Some(count) = self.stored_count(kind, query, value)?
        {
            return Ok(count);
        }
        if !self.is_tracked()
            && let Some(answer) = self.members_between(kind, query, value)?
        {
            return Ok(answer);
        }
        let mut weight = self.weight(value);
        query.for_each_expr(&mut |expr| weight = weight.saturating_add(self.weight(expr)));
        let totals = match self.turns(query)?.filter(|turns| turns.len() == 1 || weight <= UNROLL_WEIGHT) {
            Some(turns) => self.unrolled(kind, query, value, &turns)?,
            None if kind == Aggregate::Exists
                && let Some(found) = self.search(query, value)? =>
            {
                return Ok(found);
            }
            None => self.looped(kind, query, value)?,
        };
        let readable = self.graph.not(totals.unreadable);
        Ok(match kind {
            Aggregate::Exists => Value::truth(totals.value.node, self.graph.or(totals.value.node, readable)),
            Aggregate::Sum => totals.value.when(readable),
            Aggregate::Min | Aggregate::Max => totals.value.when(self.graph.and(readable, totals.any)),
        })
    }

    /// The size of a relation, or of its image under one value, without a loop.
    fn stored_count(&mut self, kind: Aggregate, query: &Query, value: ExprId) -> Result<Option<Value>, Error> {
        let (Aggregate::Sum, Expr::Int(1), [Clause::For(patterns, Source::Relation(relation))]) =
            (kind, &self.spec.exprs[value], query.clauses.as_slice())
        else {
            return Ok(None);
        };
        let known = self.known_columns(patterns)?;
        let mut matched = known.iter().enumerate().filter_map(|(column, value)| Some((column, (*value)?)));
        match (matched.next(), matched.next()) {
            (None, _) => {
                self.assume(Property::Stored(*relation))?;
                let len = (!self.is_hypothetical).then(|| self.known(Property::Len(*relation))).flatten();
                let (low, high) = len.unwrap_or((0, 1 << 62));
                let node = if low == high {
                    self.graph.constant(low)
                } else {
                    self.graph.add(Kind::Lookup(Lookup::Len(*relation)), &[TRUE])
                };
                Ok(Some(Value::between(node, low, high)))
            }
            (Some((column, key)), None) if self.turns(query)?.is_none() && known.len() > 1 => {
                self.assume(Property::Counted(*relation, column))?;
                let node = self.look_up(Lookup::Count(*relation, column), key.defined, &[key.node]);
                Ok(Some(Value::between(node, 0, 1 << 62).when(key.defined)))
            }
            _ => Ok(None),
        }
    }

    /// If the query needs no loop, the value of its first variable for each turn, where it has to be given.
    fn turns(&mut self, query: &Query) -> Result<Option<Vec<Option<i64>>>, Error> {
        let (first, rest) = match query.clauses.as_slice() {
            [Clause::For(patterns, source), rest @ ..] => (Some((patterns, source)), rest),
            all => (None, all),
        };
        if rest.iter().any(|clause| matches!(clause, Clause::For(..))) {
            return Ok(None);
        }
        Ok(match first {
            None => Some(vec![None]),
            Some((_, &Source::Range(start, end))) => {
                let (start, end) = (self.expr(start)?, self.expr(end)?);
                // The first turn is what notices a bound that is undefined.
                let range = self.short_range(start, end).filter(|range| !range.is_empty());
                range.map(|range| range.map(Some).collect())
            }
            Some((patterns, &Source::Relation(relation))) => {
                let matched =
                    patterns.iter().rev().fold(0, |mask, it| mask << 1 | u8::from(matches!(it, Pattern::Match(_))));
                self.streamed(relation).filter(|rule| self.determines(rule, matched)).map(|_| vec![None])
            }
            Some((_, Source::Walk(..) | Source::Steps(_))) => None,
        })
    }

    fn short_range(&self, start: Value, end: Value) -> Option<std::ops::Range<i64>> {
        let range = self.graph.as_constant(start.node)?..self.graph.as_constant(end.node)?;
        let turns = range.end.saturating_sub(range.start);
        // A longer plan takes longer to make, which few rows do not pay back.
        (self.rows >= ROWS_TO_UNROLL && turns <= UNROLL && turns.max(0) * self.unrolled <= UNROLL_NEST).then_some(range)
    }

    fn unrolled(
        &mut self,
        kind: Aggregate,
        query: &Query,
        value: ExprId,
        turns: &[Option<i64>],
    ) -> Result<Totals, Error> {
        let (op, identity) = operator(kind);
        let mut totals = Totals { value: self.number(identity), any: FALSE, unreadable: FALSE };
        let (outer, mut bounds) = (self.unrolled, None);
        self.unrolled *= turns.len().max(1) as i64;
        // Without anything to guard, the result does not depend on who asks, and so can be shared.
        let mut guarded = self.depends_on_mask(value);
        query.for_each_expr(&mut |expr| guarded |= self.depends_on_mask(expr));
        let guarded = guarded || turns.contains(&None);
        for turn in turns {
            let mut unreadable = totals.unreadable;
            let (mask, row) = self.in_place(|this| {
                if let Some((var, turn)) = query.bound().next().zip(*turn) {
                    let turn = this.number(turn);
                    this.env.bind(var, turn);
                }
                if !guarded {
                    this.mask = TRUE;
                }
                let row = this.rows(query, value, &mut |this, lost, _| unreadable = this.graph.or(unreadable, lost))?;
                Ok((this.mask, row))
            })?;
            let identity = self.graph.constant(identity);
            let (any, term) = (self.graph.or(totals.any, mask), self.graph.select(mask, row.node, identity));
            let value = match kind {
                Aggregate::Exists => {
                    let found = self.graph.and(mask, row.node);
                    Value::truth(self.graph.or(totals.value.node, found), TRUE)
                }
                Aggregate::Sum => self.binary(
                    BinaryOp::WrappingAdd,
                    totals.value,
                    Value::between(term, row.low.min(0), row.high.max(0)),
                ),
                Aggregate::Min | Aggregate::Max => {
                    let (low, high) =
                        bounds.map_or((row.low, row.high), |(low, high)| (row.low.min(low), row.high.max(high)));
                    bounds = Some((low, high));
                    Value::between(self.graph.op(op, totals.value.node, term), low, high)
                }
            };
            totals = Totals { value, any, unreadable };
        }
        self.unrolled = outer;
        Ok(totals)
    }

    fn looped(&mut self, kind: Aggregate, query: &Query, value: ExprId) -> Result<Totals, Error> {
        let (op, identity) = operator(kind);
        let (reduction, identity) = (self.reduction(TRUE), self.graph.constant(identity));
        let [total, any, unreadable] = [identity, FALSE, FALSE].map(|init| self.graph.cell(reduction.body, init));
        let mut all_readable = true;
        let row = self.inside(&reduction, |this| {
            let row = this.rows(query, value, &mut |this, lost, _| {
                all_readable = false;
                this.accumulate(&reduction, unreadable, Combine::Replace, lost, TRUE);
            })?;
            if kind == Aggregate::Exists {
                this.restrict(row.node);
                this.accumulate(&reduction, total, Combine::Replace, this.mask, TRUE);
            } else {
                this.accumulate(&reduction, total, Combine::With(op), this.mask, row.node);
            }
            if matches!(kind, Aggregate::Min | Aggregate::Max) {
                this.accumulate(&reduction, any, Combine::Replace, this.mask, TRUE);
            }
            Ok(row)
        })?;
        let [total, any, unreadable] = [total, any, unreadable].map(|cell| self.graph.add(Kind::Cell(cell), &[]));
        let value = match kind {
            // The budget ends a run long before this many rows.
            Aggregate::Sum if row.low >= 0 && row.high <= 1 => Value::between(total, 0, 1 << 62),
            Aggregate::Sum | Aggregate::Exists => Value::any(total),
            Aggregate::Min | Aggregate::Max => Value::between(total, row.low, row.high),
        };
        Ok(Totals { value, any, unreadable: if all_readable { FALSE } else { unreadable } })
    }

    /// Moves into the rows of a query where `value` is defined.
    fn rows(
        &mut self,
        query: &Query,
        value: ExprId,
        unreadable: &mut dyn FnMut(&mut Self, NodeId, usize),
    ) -> Result<Value, Error> {
        self.clauses(&query.clauses, None, unreadable)?;
        let value = self.heavy_expr(value)?;
        let lost = self.graph.unless(self.mask, value.defined);
        if lost != FALSE {
            unreadable(self, lost, query.clauses.len());
        }
        self.restrict(value.defined);
        Ok(value)
    }

    /// The parts of a tuple are neighbouring expressions, and one loop gives them all.
    pub fn fold(&mut self, id: ExprId, fold: &Fold) -> Result<Value, Error> {
        let results = self.fold_results(fold)?;
        for (index, &value) in (id.index().saturating_sub(fold.pick)..self.spec.exprs.len()).zip(&results) {
            let part = ExprId::new(index);
            if matches!(&self.spec.exprs[part], Expr::Fold(it) if it.index == fold.index && it.body == fold.body && it.pick + id.index() == index + fold.pick)
            {
                self.remember(part, if self.depends_on_mask(part) { self.mask } else { TRUE }, value);
            }
        }
        Ok(results[fold.pick])
    }

    fn fold_results(&mut self, fold: &Fold) -> Result<Vec<Value>, Error> {
        let (zero, count, mut values) = (self.number(0), self.expr(fold.count)?, self.exprs(&fold.init)?);
        let (counted, given) = (self.all_defined(&[count]), self.all_defined(&values));
        let mut defined = self.graph.and(counted, given);
        if let Some(turns) = self.short_range(zero, count) {
            let outer = self.unrolled;
            self.unrolled *= turns.end.max(1);
            for turn in turns {
                let turn = self.number(turn);
                values.iter_mut().for_each(|value| value.defined = defined);
                values = self.in_place(|this| this.fold_step(fold, turn, &values))?;
                let stepped = self.all_defined(&values);
                defined = self.graph.and(defined, stepped);
            }
            self.unrolled = outer;
            return Ok(values.iter().map(|value| value.when(defined)).collect());
        }
        let reduction = self.reduction(defined);
        let cells: Vec<_> = values.iter().map(|init| self.graph.cell(reduction.body, init.node)).collect();
        let unreadable = self.graph.cell(reduction.body, FALSE);
        self.inside(&reduction, |this| {
            let lane = reduction.lane.unwrap_or(FALSE);
            let columns = this.expand(Rows::Repeat(cells[0], cells.len()), &[count.node, lane], 1 + cells.len());
            let turn = Value::between(columns[0], 0, count.high.saturating_sub(1));
            let values: Vec<_> = columns[1..].iter().copied().map(Value::any).collect();
            let next = this.fold_step(fold, turn, &values)?;
            let stepped = this.all_defined(&next);
            let lost = this.graph.not(stepped);
            this.accumulate(&reduction, unreadable, Combine::Replace, lost, TRUE);
            for (&cell, next) in cells.iter().zip(next) {
                this.accumulate(&reduction, cell, Combine::Replace, stepped, next.node);
            }
            Ok(())
        })?;
        let unreadable = self.graph.add(Kind::Cell(unreadable), &[]);
        let defined = self.graph.unless(defined, unreadable);
        Ok(cells.into_iter().map(|cell| Value::any(self.graph.add(Kind::Cell(cell), &[])).when(defined)).collect())
    }

    fn fold_step(&mut self, fold: &Fold, turn: Value, values: &[Value]) -> Result<Vec<Value>, Error> {
        self.env.bind(fold.index, turn);
        fold.acc.iter().zip(values).for_each(|(&var, &value)| self.env.bind(var, value));
        self.exprs(&fold.body)
    }

    fn reduction(&mut self, valid: NodeId) -> Reduction {
        let mask = self.graph.and(self.mask, valid);
        let lane = (self.scope != ROOT || self.nested > 0).then(|| self.graph.add(Kind::Lane(self.scope), &[]));
        Reduction { body: self.graph.reduction(self.scope, mask), lane }
    }

    fn inside<T>(
        &mut self,
        reduction: &Reduction,
        lower: impl FnOnce(&mut Self) -> Result<T, Error>,
    ) -> Result<T, Error> {
        self.in_place(|this| {
            this.wider.push(this.mask);
            (this.scope, this.mask, this.flat) = (reduction.body, TRUE, false);
            lower(this)
        })
    }

    fn accumulate(&mut self, reduction: &Reduction, cell: usize, combine: Combine, mask: NodeId, value: NodeId) {
        let mut operands = smallvec![mask, value];
        smallvec::SmallVec::extend(&mut operands, reduction.lane);
        self.graph.output(self.scope, Output::Accumulate(cell, combine), operands);
    }
}

/// How values are combined, and the value that changes nothing.
fn operator(kind: Aggregate) -> (Op, i64) {
    match kind {
        Aggregate::Exists => (Op::Or, 0),
        Aggregate::Sum => (Op::Add, 0),
        Aggregate::Min => (Op::Min, i64::MAX),
        Aggregate::Max => (Op::Max, i64::MIN),
    }
}
