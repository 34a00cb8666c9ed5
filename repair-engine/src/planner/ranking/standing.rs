//! How one object stands: every constraint, expectation and asset about it, asked in one fused program.

use std::ops::Range;

use spec_lang::typed::{Clause, ExprId, Query, Source};

use crate::Error;
use crate::analysis::Subject;
use crate::lower::{Lowerer, Value};
use crate::machine::{Batch, Collector, Context};
use crate::model::Key;
use crate::planner::state::State;
use crate::query::cached;

/// What each kind of doubt about an object weighs. Derived bytes are cheap to rewrite.
const VIOLATED: i64 = 8;
/// The object is removed, or as an asset gets smaller.
pub const LOSS: i64 = 5;
const UNEXPECTED: i64 = 4;
const STALE: i64 = 1;

/// Keeps sums of sizes far from overflow.
const LARGEST: i64 = 1 << 48;

#[derive(Clone, Default)]
pub struct Standing {
    pub doubts: i64,
    /// How many rows of design constraints speak of it, and how many of them it fails.
    pub tests: i64,
    pub failures: i64,
    /// Its size as an asset, if it is one.
    pub size: Option<i64>,
    /// The bytes that it holds, unless they lie along a walk.
    pub content: Vec<Range<u64>>,
    /// How many nodes its walks visit.
    pub nodes: i64,
}

const DOUBTS: usize = 0;
const SIZE: usize = 1;
/// One row for each test, which is 1 if it fails.
const TESTS: usize = 2;
const CONTENT: usize = 3;

impl Standing {
    /// One fault seldom fails more than two constraints, and junk fails most.
    pub fn is_junk(&self) -> bool {
        self.failures >= 3 && 3 * self.failures >= 2 * self.tests
    }
}

impl Collector for Standing {
    fn accept(&mut self, sink: usize, batch: &Batch, context: Context) -> Result<(), Error> {
        if sink == TESTS {
            batch.for_each(|row| {
                let fails = batch.column(0)[row];
                (self.tests, self.failures) = (self.tests + 1, self.failures + fails);
                self.doubts += VIOLATED * fails;
            });
            return Ok(());
        }
        if sink == CONTENT {
            let (starts, lens) = (batch.column(0), batch.column(1));
            batch.for_each(|row| self.content.push(starts[row] as u64..(starts[row] + lens[row]) as u64));
            return context.meter.hold(self.content.len());
        }
        let total = if sink == DOUBTS { &mut self.doubts } else { self.size.get_or_insert(0) };
        batch.for_each(|row| *total = (*total + batch.column(0)[row].clamp(0, LARGEST)).min(LARGEST));
        Ok(())
    }
}

impl<'a> State<'a, '_, '_> {
    pub fn has_left(&self, subject: &Subject) -> bool {
        matches!(subject.source, Some(&Source::Relation(set)) if self.edits.get(set, &subject.tuple) == Some(false))
    }

    pub fn standing(&self, subject: &Subject<'a>) -> Result<Standing, Error> {
        let mut standing = Standing::default();
        if self.has_left(subject) {
            return Ok(Standing { doubts: LOSS, ..standing });
        }
        let program = cached(&self.standing_programs, subject.source, || {
            self.model.program(Key::Standing(subject.source.cloned()), |lowerer| self.lower_standing(lowerer, subject))
        })?;
        self.eval().context.run(&program, &subject.tuple, &mut standing)?;
        for (walk, key) in self.walks_of(subject)? {
            standing.nodes += i64::from(self.trail(walk, key)?.len);
        }
        Ok(standing)
    }

    fn lower_standing(&self, lowerer: &mut Lowerer, subject: &Subject<'a>) -> Result<(), Error> {
        lowerer.is_hypothetical = true;
        let mut about = |query: &Query, expr: ExprId, emit: &dyn Fn(&mut Lowerer, Value)| {
            lowerer.branch(|lowerer| {
                let Some(env) = subject.bind(query) else { return Ok(()) };
                lowerer.bind_inputs(env.0.iter().map(|(var, _)| *var));
                lowerer.clauses(&query.clauses, None, &mut |_, _, _| {})?;
                lowerer.heavy_expr(expr).map(|value| emit(lowerer, value))
            })
        };
        let doubt = |lowerer: &mut Lowerer, bad, weight| {
            let (mask, weight) = (lowerer.graph.and(lowerer.mask, bad), lowerer.graph.constant(weight));
            lowerer.emit(DOUBTS, mask, [weight]);
        };
        for (_, constraint) in self.spec.constraints.iter() {
            let Some(holds) = constraint.demand.holds().filter(|_| !constraint.is_draft) else { continue };
            about(&constraint.query, holds, &|lowerer, holds| {
                let good = lowerer.is_true(holds);
                let bad = lowerer.graph.not(good);
                match constraint.demand.is_external() {
                    true => doubt(lowerer, bad, STALE),
                    false => lowerer.emit(TESTS, lowerer.mask, [bad]),
                }
            })?;
        }
        for expectation in &self.spec.expectations {
            about(&expectation.query, expectation.holds, &|lowerer, holds| {
                let bad = lowerer.is_false(holds);
                doubt(lowerer, bad, UNEXPECTED);
            })?;
        }
        for asset in &self.spec.assets {
            about(&asset.query, asset.size, &|lowerer, size| {
                let size = lowerer.or_zero(size);
                lowerer.emit(SIZE, lowerer.mask, [size]);
            })?;
        }
        let walks = |clause: &Clause| matches!(clause, Clause::For(_, Source::Walk(..)));
        for (asset, env) in self.spec.assets.iter().filter_map(|asset| Some((asset, subject.bind(&asset.query)?))) {
            let follows_walk = asset.content.iter().flat_map(|(query, _)| &query.clauses).any(walks);
            for (query, bytes) in asset.content.iter().filter(|_| !follows_walk) {
                lowerer.branch(|lowerer| {
                    lowerer.bind_inputs(env.0.iter().map(|(var, _)| *var));
                    [&asset.query, query]
                        .iter()
                        .try_for_each(|it| lowerer.clauses(&it.clauses, None, &mut |_, _, _| {}))?;
                    let (address, len) = lowerer.stored(*bytes)?;
                    lowerer.restrict(address.defined);
                    lowerer.emit(CONTENT, lowerer.mask, [address.node, len.node]);
                    Ok(())
                })?;
            }
        }
        Ok(())
    }
}
