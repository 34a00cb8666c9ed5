//! What speaks for one repair, and what a user would have to agree to.

use std::ops::Range;

use spec_lang::typed::{Clause, Column, Demand, Expr, ExprId, KeyPart, Source};

use crate::analysis::{Count, Subject};
use crate::cell::Cell;
use crate::check::{Origin, Row};
use crate::explain::Reads;
use crate::planner::bench::{Bench, Op};
use crate::planner::grounds::Grounds;
use crate::planner::ranges::Ranges;
use crate::planner::recording::Repair;
use crate::probe::Env;
use crate::{Confidence, Error, Grade, Severity};

/// How many of the things that a count counts are looked at.
const SAMPLE: usize = 4;

/// What entitles a repair to touch what the user owns, least first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Warrant {
    #[default]
    Nothing,
    /// Its script gives grounds.
    Argued,
    /// A witness or a copy shows the old value, the bytes were illegal by themselves, or the spec declares the effect.
    Shown,
}

#[derive(Clone, Copy, Default)]
pub struct Review {
    pub warrant: Warrant,
    /// Why it needs consent, unless a checksum proves it later.
    pub objection: Option<&'static str>,
    /// Whether the spec accounts for the bytes that it writes over, even if no check reads them.
    pub is_accounted: bool,
}

impl<'a> Bench<'a, '_, '_> {
    /// The repair must not have been written yet.
    pub fn review(
        &self,
        origin: Origin,
        row: &Row,
        repair: &Repair<'a>,
        confidence: Confidence,
    ) -> Result<Review, Error> {
        let (spec, constraint) = (self.spec, origin.constraint(self.spec));
        let has = |test: fn(&Op) -> bool| repair.ops.iter().any(test);
        let (is_damage, is_witnessed) =
            (origin.severity(spec) == Severity::Error, has(|op| matches!(op, Op::Witness(_))));
        let demand = constraint.map(|it| &it.demand);
        let is_declared = repair.declared > Some(Grade::Recompute)
            || repair.script.is_some() && matches!(demand, Some(Demand::Unique { fresh: Some(_), .. }))
            || repair.ops.iter().any(|op| matches!(op, Op::Recipe(index, _) if spec.recipes[*index].insert));
        let is_shown = is_witnessed || confidence == Confidence::Proven || repair.grounds == Grounds::Copy;
        let warrant = match confidence {
            _ if !is_damage || is_declared || is_shown || self.mends_illegal_name(origin, row, repair)? => {
                Warrant::Shown
            }
            Confidence::Likely if repair.script.is_some() => Warrant::Argued,
            _ => Warrant::Nothing,
        };
        // A spec without assets has no contents for a guess to bear on. A checksum decides nothing about them.
        let guesses =
            confidence == Confidence::Guess && !spec.assets.is_empty() && repair.grounds != Grounds::Unexplained;
        let objection = match warrant {
            Warrant::Nothing if guesses => Some("it is a guess"),
            Warrant::Nothing => self.sealed_loss(origin, row, repair)?,
            _ => None,
        };
        let is_accounted = !is_damage
            || is_witnessed
            || repair.declared == Some(Grade::Discard)
            || has(|op| matches!(op, Op::Take(..)))
            || matches!(demand, Some(Demand::Equals { .. } | Demand::Copies { mirror: false, .. }));
        Ok(Review { warrant, objection, is_accounted })
    }

    /// Whether a store takes away the last sign that some data is missing.
    fn sealed_loss(&self, origin: Origin, row: &Row, repair: &Repair<'a>) -> Result<Option<&'static str>, Error> {
        let stakes = self.model.analysis.stakes(self.spec);
        for op in &repair.ops {
            let Op::Store { cell, old, new, .. } = op else { continue };
            let field = &self.spec.fields[cell.field];
            if let Some(null) = field.null.filter(|_| field.is_ref && stakes.leads_to_data[cell.field])
                && self.model.constant(null)? == Some(*new)
            {
                return Ok(Some("data may lie where the pointer once led"));
            }
            for count in stakes.counts.iter().filter(|count| new < old && count.place.field == cell.field) {
                let query = &self.spec.constraints[count.constraint].query;
                let env = match origin == Origin::Constraint(count.constraint) {
                    true => self.eval().bind(query, row)?,
                    false => repair.subjects.iter().find_map(|subject| subject.bind(query)).unwrap_or_default(),
                };
                for env in self.eval().rows(&query.clauses, &env, 1)? {
                    let is_this = Cell::locate(self.eval(), &count.place, &env)?.as_ref() == Some(cell);
                    if is_this && self.may_have_counted_entries(count, *old, &env)? {
                        return Ok(Some("the entries that it counted may be lost"));
                    }
                }
            }
        }
        Ok(None)
    }

    /// Not if the count is of other things, such as free ones, or if there is no room for so many.
    fn may_have_counted_entries(&self, count: &Count, stored: i64, env: &Env) -> Result<bool, Error> {
        let Expr::Aggregate(_, query, _) = &self.spec.exprs[count.value] else { return Ok(stored <= self.room(None)?) };
        let source = Subject::source(query);
        if stored > self.room(source)? {
            return Ok(false);
        } else if self.spec.assets.is_empty() {
            return Ok(matches!(source, Some(&Source::Relation(set)) if self.model.analysis.is_data[set]));
        }
        for counted in self.eval().rows(&query.clauses, env, SAMPLE)? {
            let mut is_asset = false;
            for value in query.variables().filter_map(|var| counted.get(var)) {
                for asset in &self.spec.assets {
                    let env = Env::of(Subject::variables(&asset.query), &[value]);
                    is_asset = is_asset || !self.eval().rows(&asset.query.clauses, &env, 1)?.is_empty();
                }
            }
            if !is_asset {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The most rows that a source could have had.
    fn room(&self, source: Option<&Source>) -> Result<i64, Error> {
        let bounds: Option<(ExprId, ExprId)> = match source {
            Some(&Source::Range(start, end)) => Some((start, end)),
            Some(&Source::Relation(set)) => match *self.spec.relations[set].columns {
                [Column::Range(start, end)] => Some((start, end)),
                _ => None,
            },
            _ => None,
        };
        let value = |expr| self.eval().value(expr, &Env::default());
        let len = match bounds {
            Some((start, end)) => value(end)?.zip(value(start)?).map(|(end, start)| end.saturating_sub(start)),
            None => None,
        };
        Ok(len.unwrap_or(self.model.meter.bytes as i64))
    }

    /// Whether the violation reads, and the repair writes, nothing but the name of the asset that it is about.
    fn mends_illegal_name(&self, origin: Origin, row: &Row, repair: &Repair<'a>) -> Result<bool, Error> {
        let (eval, clauses) = (self.eval(), &origin.query(self.spec).clauses);
        let Some(subject) = repair.subjects.first().filter(|it| it.tuple.len() <= 1) else { return Ok(false) };
        // Further rows of the model would bring in values from elsewhere.
        let mut later_loops = clauses.iter().filter(|it| matches!(it, Clause::For(..))).skip(1);
        let is_unique = matches!(origin.constraint(self.spec).map(|it| &it.demand), Some(Demand::Unique { .. }));
        if is_unique || later_loops.any(|it| !matches!(it, Clause::For(_, Source::Range(..)))) {
            return Ok(false);
        }
        let mut name = Vec::<Range<u64>>::new();
        for asset in self.spec.assets.iter().filter(|asset| !asset.name.is_empty()) {
            let Some(env) = subject.bind(&asset.query) else { continue };
            for env in eval.rows(&asset.query.clauses, &env, 1)? {
                let mut reads = Reads::default();
                for part in &asset.name {
                    match *part {
                        KeyPart::Bytes(stored) => name.extend(eval.extent(stored, &env)?),
                        KeyPart::Int(value) => eval.reads(vec![value], &env, &mut reads)?,
                    }
                }
                name.extend(reads.cells.iter().map(Cell::bytes));
            }
        }
        let name = Ranges::from_iter(name);
        if !repair.ops.iter().filter_map(Op::written).all(|bytes| name.covers(&bytes)) {
            return Ok(false);
        }
        let mut reads = Reads::default();
        eval.reads(origin.culprits(self.spec, row), &eval.bind(origin.query(self.spec), row)?, &mut reads)?;
        // Two parts of a name that disagree are each legal.
        let is_one_field = reads.cells.windows(2).all(|pair| pair[0].field == pair[1].field);
        let reads_name_alone = reads.cells.iter().all(|cell| name.covers(&cell.bytes()));
        Ok(is_one_field && reads_name_alone && reads.walks.is_empty() && reads.tuples.is_empty())
    }
}
