//! Puts violations into words from the kept model, at the cost of the units that have them.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use smallvec::SmallVec;
use spec_lang::typed::{Id as _, VarId, WalkFact, WalkId};

use super::early::Certainty;
use super::ledger::{Ledger, Surroundings, UNPINNED, Units};
use super::links::{Role, Site};
use super::slots::Id;
use super::store::View;
use crate::analysis::{Tuple, Violated};
use crate::check::Checked;
use crate::machine::kept::{EachRow, Kept};
use crate::model::{Model, Setting};
use crate::program::{Listing, Question};
use crate::{Error, Report, Severity, explain};

const FEW_UNITS: usize = 16;

/// The variables of a query that a unit gives values to, and where each value comes from.
pub type Binder = SmallVec<[(VarId, Part); 4]>;

#[derive(Clone, Copy)]
pub enum Part {
    Column(usize),
    /// The key that the unit, a node of this walk, belongs to.
    Owner(WalkId),
}

/// The store, for programs that are no jobs. While it is behind it gives only certain answers, and notes that it was
/// asked for another.
struct Source<'a> {
    view: View<'a>,
    /// By relation, while it is behind.
    known: Option<&'a [Certainty]>,
    was_needed: AtomicBool,
}

impl Source<'_> {
    fn declines(&self, is_certain: impl FnOnce(&[Certainty]) -> bool) -> bool {
        let declines = self.known.is_some_and(|known| !is_certain(known));
        self.was_needed.fetch_or(declines, Relaxed) || declines
    }
}

impl Kept for Source<'_> {
    fn answer(&self, question: Question, operands: &[i64]) -> i64 {
        let is_certain = |known: &[Certainty]| match question {
            Question::Contains(relation) if known[relation.index()] == Certainty::Superset => {
                !self.view.store.contains(relation, operands)
            }
            Question::Contains(relation) | Question::Len(relation) => known[relation.index()] == Certainty::Exact,
            _ => false,
        };
        if self.declines(is_certain) { 0 } else { self.view.answer(question, operands) }
    }

    fn list(&self, listing: Listing, key: &[i64], each: EachRow) -> Result<(), Error> {
        let is_certain =
            |known: &[Certainty]| matches!(listing, Listing::Tuples(it, _) if known[it.index()] == Certainty::Exact);
        if self.declines(is_certain) { Ok(()) } else { self.view.list(listing, key, each) }
    }
}

impl Ledger {
    /// The report of a full check. `None` if the bytes do not bear the flaws out, as after a write that was not told.
    ///
    /// If the ledger is behind, only the violations that rest on what is `known`, and `None` unless one is an error.
    pub fn report(&self, around: Surroundings, known: Option<&[Certainty]>) -> Result<Option<Report>, Error> {
        let (Surroundings { spec, memory, options }, memo) = (around, &Default::default());
        let view = View { store: &self.store, units: &[], width: 1 };
        let (source, is_behind) = (Source { view, known, was_needed: false.into() }, known.is_some());
        let mut model = Model::new(Setting { spec, options, memo }, memory);
        model.kept = Some(&source);
        (model.inquiry, model.parallel) = (Some(&self.inquiry), false);
        model.facts.consts.clone_from(&self.consts);

        let mut violated = Vec::new();
        for (place, &origin) in (UNPINNED + 1..).zip(&self.origins).filter(|it| self.store.flaws[it.0] > 0) {
            let is_its = |site: &&Site| matches!(site.role, Role::Flaw(it) | Role::Unique(it) if it == place);
            let mut rows = Vec::new();
            for site in self.store.sites.iter().filter(is_its) {
                let given = self.given(site);
                // One unit that is in doubt must not hide another that is certain.
                let together = if is_behind && given.len() <= FEW_UNITS { 1 } else { usize::MAX };
                for units in given.chunks(together) {
                    let found =
                        model.violations_at(origin, site.binder.iter().map(|it| it.0).collect(), &units.concat())?;
                    if !source.was_needed.swap(false, Relaxed) {
                        rows.extend(found.into_iter().flat_map(|it| it.rows));
                    }
                }
            }
            rows.sort();
            rows.dedup();
            match (rows.is_empty(), is_behind) {
                (false, _) => violated.push(Violated { origin, rows }),
                (true, false) => return Ok(None),
                (true, true) => {}
            }
        }
        if is_behind && violated.iter().all(|it| it.origin.severity(spec) == Severity::Note) {
            return Ok(None);
        }
        violated.sort_by_key(|it| it.origin);
        let report = explain::report(&Checked { model, violated, is_complete: true }, Vec::new(), options.detail)?;
        Ok(Some(report).filter(|_| !source.was_needed.load(Relaxed)))
    }

    /// The values of a site's variables, for each of its units that has a flaw.
    fn given(&self, site: &Site) -> Vec<Tuple> {
        let (store, flawed) = (&self.store, site.flawed.members(&self.store.spill));
        let units: Vec<Id> = match site.role {
            Role::Unique(_) if !flawed.is_empty() => {
                let is_repeated = |&key: &Id| site.flawed.has(&store.spill, key);
                let repeating =
                    site.links.iter().filter(|(_, keys)| keys.members(&store.spill).iter().any(is_repeated));
                repeating.map(|(unit, _)| unit).collect()
            }
            _ => flawed.into(),
        };
        let keys = &store.keys[match self.jobs[site.job].units {
            Units::Numbers(keys) => keys,
            Units::Tuples(relation) => store.tables[relation].keys,
        }];
        let values = |unit| {
            let tuple = keys.tuple(unit);
            let value = |&(_, part): &(VarId, Part)| match part {
                Part::Column(column) => Some(tuple[column]),
                Part::Owner(walk) => store.walk_fact(walk, WalkFact::Owner, tuple[0]),
            };
            site.binder.iter().map(value).collect::<Option<Tuple>>()
        };
        let mut given = Vec::from_iter(units.into_iter().filter_map(values));
        given.sort();
        given.dedup();
        given
    }
}
