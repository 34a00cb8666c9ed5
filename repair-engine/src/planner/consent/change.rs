//! What speaks for one repair, and what a user would have to agree to.

use foldhash::HashSet;
use repair_store::Memory;
use spec_lang::typed::{Column, Demand, Expr, Source};

use super::Entry;
use crate::analysis::{Count, Env, Origin, Row, Subject};
use crate::planner::candidates::Repair;
use crate::planner::state::{Grounds, Op, State};
use crate::query::Cell;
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

#[derive(Clone, Copy, PartialEq)]
pub enum Objection {
    Guess,
    NullsPointer,
    LowersCount,
}

impl Objection {
    pub fn in_words(self) -> &'static str {
        match self {
            Self::Guess => "it is a guess",
            Self::NullsPointer => "data may lie where the pointer once led",
            Self::LowersCount => "the entries that it counted may be lost",
        }
    }
}

#[derive(Clone, Copy, Default)]
pub struct Review {
    pub warrant: Warrant,
    /// Why it needs consent, unless a checksum proves it later.
    pub objection: Option<Objection>,
    /// Whether the planner chose it, knows of none as good, and writes only pointers.
    pub is_relink: bool,
    /// Whether the spec accounts for the bytes that it writes over, even if no check reads them.
    pub is_accounted: bool,
}

impl<'a> State<'a, '_, '_> {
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
        let guesses = confidence == Confidence::Guess && self.bears_on_contents(repair);
        let objection = match warrant {
            Warrant::Nothing => self.sealed_loss(origin, row, repair)?.or(guesses.then_some(Objection::Guess)),
            _ => None,
        };
        let is_ref = |op: &Op| matches!(op, Op::Store { cell, .. } if spec.fields[cell.field].is_ref);
        let is_relink = repair.script.is_none()
            && !matches!(repair.grounds, Grounds::Tied | Grounds::Spliced)
            && repair.ops.iter().all(|op| op.written().is_none() || is_ref(op));
        let is_accounted = !is_damage
            || is_witnessed
            || repair.declared == Some(Grade::Discard)
            || has(|op| matches!(op, Op::Take(..)))
            || matches!(demand, Some(Demand::Equals { .. } | Demand::Copies { mirror: false, .. }));
        Ok(Review { warrant, objection, is_relink, is_accounted })
    }

    /// Whether a guess may change how the assets are read. The planner's own guesses always may, since it cannot
    /// know what a field means. A script that gives no grounds is its author's remedy, and is judged by its fields.
    fn bears_on_contents(&self, repair: &Repair) -> bool {
        let shapes_contents = &self.model.analysis.stakes(self.spec).shapes_contents;
        let is_aside = |op: &Op| !matches!(op, Op::Store { cell, .. } if shapes_contents[cell.field]);
        let is_remedy = repair.script.as_ref().is_some_and(|(script, _)| script.grounds.is_none());
        let is_harmless = repair.grounds == Grounds::Unexplained || is_remedy && repair.ops.iter().all(is_aside);
        !self.spec.assets.is_empty() && !is_harmless || repair.grounds == Grounds::Unscripted
    }

    /// Whether a store takes away the last sign that some data is missing.
    fn sealed_loss(&self, origin: Origin, row: &Row, repair: &Repair<'a>) -> Result<Option<Objection>, Error> {
        let stakes = self.model.analysis.stakes(self.spec);
        for op in &repair.ops {
            let Op::Store { cell, old, new, .. } = op else { continue };
            let field = &self.spec.fields[cell.field];
            if let Some(null) = field.null.filter(|_| field.is_ref && stakes.leads_to_data[cell.field])
                && self.model.constant(null)? == Some(*new)
            {
                return Ok(Some(Objection::NullsPointer));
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
                        return Ok(Some(Objection::LowersCount));
                    }
                }
            }
        }
        Ok(None)
    }

    /// Not if there is no room for so many, or if what is left shows that it counts other things, such as free ones.
    fn may_have_counted_entries(&self, count: &Count, stored: i64, env: &Env) -> Result<bool, Error> {
        let Expr::Aggregate(_, query, _) = &self.spec.exprs[count.value] else {
            return Ok(stored <= self.room(None, env)?);
        };
        let source = Subject::source(query);
        if stored > self.room(source, env)? {
            return Ok(false);
        } else if self.spec.assets.is_empty() {
            return Ok(matches!(source, Some(&Source::Relation(set)) if self.model.analysis.is_data[set]));
        }
        let sample = self.eval().rows(&query.clauses, env, SAMPLE)?;
        for counted in &sample {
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
        let scans_assets = self.spec.assets.iter().any(|asset| Subject::source(&asset.query) == source);
        Ok(!sample.is_empty() || scans_assets || !matches!(source, Some(Source::Range(..))))
    }

    /// The most rows that a source could have had.
    fn room(&self, source: Option<&Source>, env: &Env) -> Result<i64, Error> {
        let (value, bytes) = (|expr| self.eval().value(expr, env), self.model.meter.bytes as i64);
        let column = match source {
            Some(&Source::Range(start, end)) => Column::Range(start, end),
            Some(&Source::Relation(set)) if let [column] = *self.spec.relations[set].columns => column,
            _ => Column::Int,
        };
        let room = match column {
            Column::Range(start, end) => value(end)?.zip(value(start)?).map(|(end, start)| end.saturating_sub(start)),
            // A heap no longer counts the room of records that are gone.
            Column::Record(size) if self.spec.heaps.is_empty() => value(size)?.and_then(|size| bytes.checked_div(size)),
            _ => None,
        };
        Ok(room.unwrap_or(bytes))
    }
}

/// The planner may reach the right link by way of guesses. If in the end a single pointer differs, and that makes
/// the whole image consistent, then nothing was put in another order.
pub fn excuse_one_link(entries: &mut [Entry], [before, after]: [&dyn Memory; 2]) -> Result<(), Error> {
    let (repairs, mut changed) = (|| entries.iter().filter(|entry| entry.is_repair), HashSet::default());
    if !repairs().all(|entry| entry.review.is_relink) {
        return Ok(());
    }
    for bytes in repairs().flat_map(|entry| &entry.writes) {
        let (mut values, len) = ([[0; 8]; 2], (bytes.end - bytes.start) as usize);
        before.read(bytes.start, &mut values[0][..len])?;
        after.read(bytes.start, &mut values[1][..len])?;
        changed.extend((values[0] != values[1]).then_some(bytes.start));
    }
    for entry in entries.iter_mut().filter(|it| changed.len() <= 1 && it.review.objection == Some(Objection::Guess)) {
        entry.objection = None;
    }
    Ok(())
}
