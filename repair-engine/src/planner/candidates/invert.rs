//! Inversion of arithmetic: the ways to bring an expression's value into a range by storing to one field.

use std::ops::RangeInclusive;

use spec_lang::typed::{Aggregate, BinaryOp, Expr, ExprId, Place, Query};

use super::goals::{At, BEAM, MOST_ROWS, Ways};
use crate::Error;
use crate::explain::Reads;
use crate::planner::state::{Fit, Ops, State};
use crate::query::Cell;

pub type Interval = RangeInclusive<i64>;

impl<'a> State<'a, '_, '_> {
    pub fn invert(&mut self, id: ExprId, goal: Interval, at: At) -> Ways {
        let env = &self.refresh(at.env)?;
        let now = self.eval().value(id, env)?;
        if now.is_some_and(|now| goal.contains(&now)) {
            return Ok(vec![Ops::new()]);
        }
        let Some(at) = self.deeper(at.with(env)).filter(|_| !goal.is_empty()) else { return Ok(Vec::new()) };
        match self.spec.exprs[id] {
            Expr::Load(ref place) => self.assign(place, goal, at),
            Expr::Var(var) => match self.model.analysis.clauses(self.spec).definitions[var] {
                Some(value) if self.eval().can_evaluate(value, env) => self.invert(value, goal, at),
                _ => Ok(Vec::new()),
            },
            Expr::Bounded { index: inner, .. } | Expr::Mapped { address: inner, .. } => self.invert(inner, goal, at),
            Expr::If(condition, then, otherwise) => {
                let (taken, mut ways) = (self.eval().is((condition, true), env)?, Vec::new());
                for side in [taken, !taken] {
                    let chosen = self.achieve((condition, side), at)?;
                    ways.extend(
                        self.then(chosen, |this| this.invert(if side { then } else { otherwise }, goal.clone(), at))?,
                    );
                }
                Ok(ways)
            }
            Expr::Binary(op, a, b) if !is_test(op) => {
                let (Some(left), Some(right)) = (self.eval().value(a, env)?, self.eval().value(b, env)?) else {
                    return Ok(Vec::new());
                };
                let mut ways = Vec::new();
                for (side, goals) in
                    [(a, solve(op, true, left, right, &goal)), (b, solve(op, false, right, left, &goal))]
                {
                    for goal in goals {
                        ways.extend(self.invert(side, goal, at)?);
                    }
                }
                let reached = |this: &mut Self| {
                    Ok(this.eval().value(id, &this.refresh(env)?)?.is_some_and(|it| goal.contains(&it)))
                };
                let mut ways = self.then(ways, |this| this.by(reached))?;
                if ways.is_empty() || [a, b].iter().all(|&side| !self.model.spec.exprs.traits(side).free.is_empty()) {
                    ways.extend(self.bisect(id, goal, at)?);
                }
                Ok(ways)
            }
            Expr::Aggregate(Aggregate::Sum, ref query, value) => {
                now.map_or(Ok(Vec::new()), |now| self.total(query, value, now, goal, at))
            }
            Expr::Aggregate(Aggregate::Min | Aggregate::Max, ref query, value) => self.extreme(query, value, goal, at),
            Expr::Walk(walk, fact, key) => match self.eval().value(key, env)? {
                Some(key) => self.invert_walk(walk, fact, key, goal, at),
                None => Ok(Vec::new()),
            },
            Expr::Binary(..) | Expr::Not(_) | Expr::Contains(..) | Expr::BytesEqual(..) | Expr::Aggregate(..) => {
                [false, true]
                    .into_iter()
                    .find(|&truth| goal.contains(&truth.into()))
                    .map_or(Ok(Vec::new()), |truth| self.achieve((id, truth), at))
            }
            _ => Ok(Vec::new()),
        }
    }

    /// For arithmetic that reads a field twice, such as rounding up: assumes that the value only rises or only
    /// falls with the field, and searches for the nearest that will do.
    fn bisect(&mut self, id: ExprId, goal: Interval, at: At) -> Ways {
        let (mut reads, mut ways) = (Reads::default(), Vec::new());
        self.eval().reads(vec![id], at.env, &mut reads)?;
        let too_low = self.eval().value(id, at.env)? < Some(*goal.start());
        for cell in reads.cells.into_iter().filter(|cell| !self.spec.fields[cell.field].is_ref).take(BEAM) {
            let ((least, most), now) = (cell.limits(), cell.read(self.overlay)?);
            let mut value_at = |stored: i64| {
                let (value, _) = self.tentatively(|this| {
                    this.store(cell.clone(), stored, Fit::Nearest)?;
                    this.eval().value(id, &this.refresh(at.env)?)
                })?;
                Ok::<_, Error>(value)
            };
            let far_enough = |value: i64| if too_low { value >= *goal.start() } else { value <= *goal.end() };
            let mut found = Vec::new();
            for mut far in [least, most] {
                let mut near = now;
                while near.abs_diff(far) > 1 {
                    let middle = near.midpoint(far);
                    *if value_at(middle)?.is_none_or(far_enough) { &mut far } else { &mut near } = middle;
                }
                found.extend(value_at(far)?.filter(|value| goal.contains(value)).map(|_| far));
            }
            for value in found {
                ways.extend(self.by(|this| this.store(cell.clone(), value, Fit::Nearest))?);
            }
        }
        Ok(ways)
    }

    /// The ways to give an expression any value but one.
    pub fn invert_unequal(&mut self, id: ExprId, value: i64, at: At) -> Ways {
        let mut ways = Vec::new();
        for goal in [value.checked_add(1).map(|low| low..=i64::MAX), value.checked_sub(1).map(|high| i64::MIN..=high)]
            .into_iter()
            .flatten()
        {
            ways.extend(self.invert(id, goal, at)?);
        }
        Ok(ways)
    }

    /// A field gets its null if that will do. A pointer gets nothing else, unless one value is asked for.
    fn assign(&mut self, place: &Place, goal: Interval, at: At) -> Ways {
        let Some(cell) = Cell::locate(self.eval(), place, at.env)? else { return Ok(Vec::new()) };
        let (field, (least, most)) = (&self.spec.fields[place.field], cell.limits());
        let (low, high) = (least.max(*goal.start()), most.min(*goal.end()));
        let null = field.null.map(|null| self.eval().value(null, at.env)).transpose()?.flatten();
        let (value, fit) = match null.filter(|null| (low..=high).contains(null)) {
            Some(null) => (null, Fit::Exact),
            None if goal.start() == goal.end() || low == high && !field.is_ref => (low, Fit::Exact),
            None if low < high && !field.is_ref => (cell.read(self.overlay)?.clamp(low, high), Fit::Nearest),
            None => return Ok(Vec::new()),
        };
        self.by(|this| Ok(low <= high && this.store(cell, value, fit)?))
    }

    /// A count changes by rows; any other sum by one of its terms.
    fn total(&mut self, query: &'a Query, value: ExprId, now: i64, goal: Interval, at: At) -> Ways {
        let (clauses, mut ways) = (query.clauses.as_slice(), Vec::new());
        if self.spec.exprs[value] != Expr::Int(1) {
            for row in self.eval().rows(clauses, at.env, BEAM)? {
                let Some(term) = self.eval().value(value, &row)? else { continue };
                for goal in solve(BinaryOp::Add, true, term, now.wrapping_sub(term), &goal) {
                    ways.extend(self.invert(value, goal, at.with(&row))?);
                }
            }
            return Ok(ways);
        }
        let missing = goal.start().saturating_sub(now);
        if missing > MOST_ROWS as i64 || *goal.end() < 0 {
            return Ok(ways);
        }
        if missing > 0 {
            return self.in_turn(missing as usize, |this, _| {
                Ok(this.add_row(clauses, &[], at)?.into_iter().map(|(way, _)| way).collect())
            });
        }
        // Rows that a recursion found last go first: the earliest is what keeps the rest reachable.
        let mut rows = self.eval().rows(clauses, at.env, MOST_ROWS)?;
        rows.sort_by_cached_key(|row| self.discovery(query, row));
        let (excess, spare) = ((now - goal.end()) as usize, rows.len().saturating_sub((now - goal.end()) as usize));
        let ordered = rows.first().is_some_and(|row| self.discovery(query, row).is_some());
        for shift in 0..=spare.min(BEAM) {
            let doomed = &rows[spare - shift..];
            ways.extend(
                self.in_turn(excess.min(doomed.len()), |this, index| this.drop_row(clauses, at.with(&doomed[index])))?,
            );
            if !ways.is_empty() && (ordered || excess > BEAM) {
                break;
            }
        }
        Ok(ways)
    }

    /// Brings every row's value into the range, or adds a row if there is none.
    fn extreme(&mut self, query: &'a Query, value: ExprId, goal: Interval, at: At) -> Ways {
        let rows = self.eval().rows(&query.clauses, at.env, MOST_ROWS)?;
        if rows.is_empty() {
            let wanted = [(value, 0.clamp(*goal.start(), *goal.end()))];
            return Ok(self.add_row(&query.clauses, &wanted, at)?.into_iter().map(|(way, _)| way).collect());
        }
        self.in_turn(rows.len(), |this, index| {
            let mut ways = this.invert(value, goal.clone(), at.with(&rows[index]))?;
            if ways.is_empty() {
                ways = this.replace_column(&query.clauses, value, goal.clone(), at.with(&rows[index]))?;
            }
            Ok(ways)
        })
    }

    /// The ways to give an undefined expression a value, at the innermost operation that loses it.
    pub fn define(&mut self, id: ExprId, at: At) -> Ways {
        let (eval, mut operands) = (self.eval(), Vec::new());
        if eval.value(id, at.env)?.is_some() {
            return Ok(Vec::new());
        }
        match self.spec.exprs[id] {
            Expr::Var(var) => operands.extend(self.model.analysis.clauses(self.spec).definitions[var]),
            Expr::If(condition, then, otherwise) => {
                operands.extend([condition, if eval.is((condition, true), at.env)? { then } else { otherwise }]);
            }
            ref expr => expr.for_each_operand(|operand| operands.push(operand)),
        }
        for operand in operands {
            if eval.can_evaluate(operand, at.env) && eval.value(operand, at.env)?.is_none() {
                return self.define(operand, at);
            }
        }
        let value = |expr| Ok::<_, Error>(eval.value(expr, at.env)?.unwrap_or(0));
        let end = self.overlay_end();
        let goals = match self.spec.exprs[id] {
            Expr::Bounded { index, count } => vec![(index, 0..=value(count)?.saturating_sub(1))],
            Expr::Mapped { address, len } => {
                vec![(address, 0..=end.saturating_sub(value(len)?)), (len, 0..=end.saturating_sub(value(address)?))]
            }
            Expr::Binary(BinaryOp::Div | BinaryOp::Rem, _, divisor) => vec![(divisor, 1..=i64::MAX)],
            Expr::Binary(BinaryOp::Shl | BinaryOp::Shr, _, count) => vec![(count, 0..=63)],
            Expr::Binary(_, a, b) => vec![(a, 0..=1), (b, 0..=1)],
            Expr::Aggregate(Aggregate::Min | Aggregate::Max, ref query, _) => {
                return Ok(self.add_row(&query.clauses, &[], at)?.into_iter().map(|(way, _)| way).collect());
            }
            _ => Vec::new(),
        };
        let mut ways = Vec::new();
        for (operand, goal) in goals {
            ways.extend(self.invert(operand, goal, at)?);
        }
        Ok(ways)
    }

    fn overlay_end(&self) -> i64 {
        self.model.memory.regions().last().map_or(0, |region| region.end as i64)
    }
}

fn is_test(op: BinaryOp) -> bool {
    use BinaryOp::*;
    matches!(op, Eq | Ne | Lt | Le | And | Or)
}

/// Ranges for one operand, now `own`, that bring the result into `goal` while the other stays `other`.
fn solve(op: BinaryOp, is_left: bool, own: i64, other: i64, goal: &Interval) -> Vec<Interval> {
    use BinaryOp::*;
    let (low, high, k) = (i128::from(*goal.start()), i128::from(*goal.end()), i128::from(other));
    let fit = |bound: i128| bound.clamp(i64::MIN.into(), i64::MAX.into()) as i64;
    let between = |low: i128, high: i128| vec![fit(low)..=fit(high)];
    let exactly = |value: i64| vec![value..=value];
    let nearest = |result: i64| result.clamp(*goal.start(), *goal.end());
    let divided = |k: i128| between(-(-low).div_euclid(k), high.div_euclid(k));
    let times =
        |k: i128| between(low * k - if low <= 0 { k - 1 } else { 0 }, high * k + if high >= 0 { k - 1 } else { 0 });
    match (op, is_left) {
        (Add | WrappingAdd, _) => between(low - k, high - k),
        (Sub | WrappingSub, true) => between(low + k, high + k),
        (Sub | WrappingSub, false) => between(k - high, k - low),
        (Mul | WrappingMul, _) if k > 0 => divided(k),
        (Mul | WrappingMul, _) if k < 0 => between(-high.div_euclid(-k), (-low).div_euclid(-k)),
        (Shl, true) if (0..63).contains(&k) => divided(1 << k),
        (Div, true) if k > 0 => times(k),
        (Shr, true) if (0..63).contains(&k) && high >= 0 => between(low.max(0) << k, ((high + 1) << k) - 1),
        (Rem, true) if k > 0 => {
            let base = i128::from(own - own % other) + i128::from(nearest(own % other));
            [base, base + k].into_iter().flat_map(|value| exactly(fit(value))).collect()
        }
        // The nearest result may lack the bits that the mask allows, so all and none of them are tried too.
        (BitAnd, _) => {
            let results = [nearest(own & other), 0, other & other.wrapping_neg(), other];
            let possible = results.into_iter().filter(|result| result & !other == 0 && goal.contains(result));
            possible.take(1).flat_map(|result| exactly(own & !other | result)).collect()
        }
        (BitOr, _) if nearest(own | other) & other == other => exactly(nearest(own | other) & !other | own & other),
        (BitXor, _) => exactly(nearest(own ^ other) ^ other),
        _ => Vec::new(),
    }
}
