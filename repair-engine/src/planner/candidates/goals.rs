//! The ways to make a formula true or false: its conjunctions, and a repair for each basic proposition.

use spec_lang::dnf::{Conjunctions, Literal};
use spec_lang::typed::{Aggregate, BinaryOp, Bytes, Expr, ExprId, Query};

use crate::Error;
use crate::analysis::Env;
use crate::planner::state::{Fit, Ops, State};
use crate::query::Cell;

/// How many conjunctions are tried, and how many partial repairs are carried from one step to the next.
const MOST_CONJUNCTIONS: usize = 32;
pub const BEAM: usize = 6;

/// How deep goals may nest, and how many rows one goal may deal with.
const MOST_DEPTH: usize = 12;
pub const MOST_ROWS: usize = 1 << 20;

pub type Ways = Result<Vec<Ops>, Error>;

/// Where a goal stands: the variables, and how many goals it serves.
#[derive(Clone, Copy)]
pub struct At<'e> {
    pub env: &'e Env,
    pub depth: usize,
}

impl At<'_> {
    pub fn with<'e>(self, env: &'e Env) -> At<'e> {
        At { env, depth: self.depth }
    }
}

impl<'a> State<'a, '_, '_> {
    /// Opens a subgoal, unless the search has gone too deep or on too long.
    pub fn deeper<'e>(&mut self, at: At<'e>) -> Option<At<'e>> {
        self.effort = self.effort.checked_sub(1)?;
        (at.depth < MOST_DEPTH && !self.is_spent()).then_some(At { depth: at.depth + 1, ..at })
    }

    fn holds(&self, literal: Literal, env: &Env) -> Result<bool, Error> {
        self.eval().is(literal, &self.refresh(env)?)
    }

    /// Ways that reach goal 0, then goal 1, and so on. Among many goals, each takes its first way.
    pub fn in_turn(&mut self, count: usize, mut goal: impl FnMut(&mut Self, usize) -> Ways) -> Ways {
        if count > 4 * BEAM {
            let effort = self.effort;
            let all = self.attempt(|this| {
                for index in 0..count {
                    this.effort = effort;
                    let Some(way) = goal(this, index)?.into_iter().next() else { return Ok(false) };
                    this.replay(&way)?;
                }
                Ok(true)
            });
            self.effort /= 4;
            return Ok(all?.into_iter().collect());
        }
        let mut ways = vec![Ops::new()];
        for index in 0..count {
            ways.truncate(BEAM);
            ways = self.then(ways, |this| goal(this, index))?;
        }
        Ok(ways)
    }

    /// Each way, followed by each of those that `next` finds after it.
    pub fn then(&mut self, ways: Vec<Ops>, mut next: impl FnMut(&mut Self) -> Ways) -> Ways {
        let mut longer = Vec::new();
        for way in ways {
            let (more, _) = self.tentatively(|this| this.replay(&way).and_then(|()| next(this)))?;
            longer.extend(more.into_iter().map(|more| [way.as_slice(), &more].concat()));
        }
        Ok(longer)
    }

    /// The way that `work` takes, if it succeeds.
    pub fn by(&mut self, work: impl FnOnce(&mut Self) -> Result<bool, Error>) -> Ways {
        Ok(self.attempt(work)?.into_iter().collect())
    }

    /// The ways to give a formula a truth value. If it has it, the one way is to do nothing.
    pub fn achieve(&mut self, formula: Literal, at: At) -> Ways {
        if self.holds(formula, at.env)? {
            return Ok(vec![Ops::new()]);
        }
        let Some(at) = self.deeper(at) else { return Ok(Vec::new()) };
        let (mut conjunctions, mut ways) = (Conjunctions::of(formula), Vec::new());
        for _ in 0..MOST_CONJUNCTIONS {
            let Some(literals) = conjunctions.next(self.spec, |part| self.holds(part, at.env))? else { break };
            let mut found = vec![Ops::new()];
            // A later repair can undo an earlier one, so a conjunction gets a second pass.
            for _ in 0..literals.len().min(2) {
                found = self.then(found, |this| {
                    this.in_turn(literals.len(), |this, index| this.literal(literals[index], at))
                })?;
                found.truncate(2 * BEAM);
            }
            ways.extend(self.then(found, |this| this.by(|this| this.holds(formula, at.env)))?);
        }
        ways.dedup();
        Ok(ways)
    }

    fn literal(&mut self, (id, want): Literal, at: At) -> Ways {
        let env = &self.refresh(at.env)?;
        let (at, value) = (at.with(env), self.eval().value(id, env)?);
        if value == Some(want.into()) {
            return Ok(vec![Ops::new()]);
        }
        let mut ways = match self.spec.exprs[id] {
            Expr::Binary(BinaryOp::And | BinaryOp::Or, ..) | Expr::If(..) => return self.achieve((id, want), at),
            Expr::Binary(op @ (BinaryOp::Eq | BinaryOp::Ne | BinaryOp::Lt | BinaryOp::Le), a, b) => {
                self.compare(op, want, a, b, at)?
            }
            Expr::BytesEqual(ref a, ref b) => self.strings(want, a, b, env)?,
            Expr::Contains(relation, ref tuple) => match self.eval().values(tuple, env)? {
                Some(values) => {
                    let mut ways = self.make_member(relation, &values, want, at)?;
                    if !want {
                        for (&column, value) in tuple.iter().zip(values) {
                            ways.extend(self.invert_unequal(column, value, at)?);
                        }
                    }
                    ways
                }
                None => Vec::new(),
            },
            Expr::Aggregate(Aggregate::Exists, ref query, value) => self.exists(want, query, value, at)?,
            Expr::Defined(inner) if want => self.define(inner, at)?,
            Expr::Defined(_) => Vec::new(),
            _ => self.invert(id, want.into()..=want.into(), at)?,
        };
        if value.is_none()
            && let Some(at) = self.deeper(at)
        {
            let defined = self.define(id, at)?;
            ways.extend(self.then(defined, |this| this.literal((id, want), at))?);
        }
        Ok(ways)
    }

    /// Moves either side to where the other one stands.
    fn compare(&mut self, op: BinaryOp, want: bool, a: ExprId, b: ExprId, at: At) -> Ways {
        let mut ways = Vec::new();
        for (side, other, is_left) in [(a, b, true), (b, a, false)] {
            let Some(other) = self.eval().value(other, at.env)? else { continue };
            let strict = i64::from((op == BinaryOp::Lt) == want);
            let range = match op {
                BinaryOp::Eq | BinaryOp::Ne if (op == BinaryOp::Eq) == want => Some(other..=other),
                BinaryOp::Eq | BinaryOp::Ne => {
                    ways.extend(self.invert_unequal(side, other, at)?);
                    continue;
                }
                _ if is_left == want => other.checked_sub(strict).map(|high| i64::MIN..=high),
                _ => other.checked_add(strict).map(|low| low..=i64::MAX),
            };
            if let Some(range) = range {
                ways.extend(self.invert(side, range, at)?);
            }
        }
        Ok(ways)
    }

    fn strings(&mut self, want: bool, a: &Bytes, b: &Bytes, env: &Env) -> Ways {
        let mut ways = Vec::new();
        for (side, other) in [(a, b), (b, a)] {
            let Bytes::Stored(side) = *side else { continue };
            ways.extend(self.attempt(|this| match this.eval().extent(side, env)? {
                _ if want => this.copy(side, other, env),
                Some(extent) if !extent.is_empty() => {
                    let last = Cell::byte(side.field, extent.end - 1);
                    this.store(last.clone(), last.read(this.overlay)? ^ 1, Fit::Nearest)
                }
                _ => Ok(false),
            })?);
        }
        Ok(ways)
    }

    fn exists(&mut self, want: bool, query: &'a Query, value: ExprId, at: At) -> Ways {
        if want {
            let mut ways = Vec::new();
            for row in self.eval().rows(&query.clauses, at.env, BEAM)? {
                ways.extend(self.achieve((value, true), at.with(&row))?);
            }
            ways.extend(self.add_row(&query.clauses, &[(value, 1)], at)?.into_iter().map(|(way, _)| way));
            return Ok(ways);
        }
        let rows = self.eval().rows_where(&query.clauses, at.env, &[(value, 1)], MOST_ROWS)?;
        self.in_turn(rows.len(), |this, index| {
            let mut ways = this.achieve((value, false), at.with(&rows[index]))?;
            if ways.is_empty() {
                ways = this.drop_row(&query.clauses, at.with(&rows[index]))?;
            }
            Ok(ways)
        })
    }
}
