//! A verdict before an update is complete. One wrong link can cut off half a list, and the first member that it
//! loses shows the mistake as well as the last.

use spec_lang::typed::{Id as _, RelationId};

use super::ledger::{Ledger, Step, Surroundings, UNPINNED, Units};
use super::links::{Derivations, Role};
use super::ranks::table_and_id;
use super::store::{JobId, Recursion, Store};
use crate::Error;

/// What a relation that may be behind says of the one that the bytes give.
#[derive(Clone, Copy, PartialEq)]
pub enum Certainty {
    Unknown,
    /// A tuple that it lacks is missing from that one too.
    Superset,
    Exact,
}

impl Ledger {
    /// After an update that has stopped, runs what need not wait for the rest. If there is a flaw then, it gives the
    /// certainty of each relation.
    pub fn run_early(&mut self, around: Surroundings, fuel: &mut i64) -> Result<Option<Vec<Certainty>>, Error> {
        if self.store.flaws[UNPINNED] > 0 {
            return Ok(None);
        }
        let mut known = vec![Certainty::Unknown; self.store.tables.len()];
        // Relations with a rule that could not run.
        let mut wanting = Vec::new();
        for index in 0..self.steps.len() {
            match (self.steps[index], index < self.finished) {
                (Step::Commit(relation) | Step::Resize(relation), true) => known[relation.index()] = Certainty::Exact,
                (Step::Recur(recursion), false) if index == self.finished && self.drop_lost(recursion, around)? => {
                    self.store.recursions[recursion]
                        .tables
                        .iter()
                        .for_each(|it| known[it.index()] = Certainty::Superset)
                }
                (Step::Run(job), false) => {
                    let has_run = self.may_run_early(job, &known) && self.run(job, around, fuel)?;
                    wanting.extend(self.derived_by(job).filter(|_| !has_run));
                }
                (Step::Commit(relation), false) if self.is_counted(relation) && !wanting.contains(&relation) => {
                    self.store.commit(relation);
                    known[relation.index()] = Certainty::Superset;
                }
                _ => {}
            }
        }
        Ok(self.violated().next().map(|_| known))
    }

    /// Whether a relation is what the counts of its own rules say.
    fn is_counted(&self, relation: RelationId) -> bool {
        let is_repeats = self.store.tables.iter().any(|(_, table)| table.repeats == Some(relation));
        let table = &self.store.tables[relation];
        table.recursion.is_none() && table.doubted.is_none() && !is_repeats
    }

    fn derived_by(&self, job: JobId) -> impl Iterator<Item = RelationId> {
        self.jobs[job].sites.iter().filter_map(|&site| match self.store.sites[site].role {
            Role::Derive(relation) => Some(relation),
            _ => None,
        })
    }

    /// A rule that asks nothing of the model gives a superset from a superset. A constraint may ask, since its flaws
    /// are only leads until they are put into words.
    fn may_run_early(&self, id: JobId, known: &[Certainty]) -> bool {
        let job = &self.jobs[id];
        let units = if let Units::Tuples(relation) = job.units { known[relation.index()] } else { Certainty::Exact };
        let is_harmless = |&site: &usize| match self.store.sites[site].role {
            Role::Read { .. } | Role::Piece => true,
            Role::Flaw(place) => place != UNPINNED,
            Role::Derive(relation) => !job.reads_model && self.is_counted(relation),
            _ => false,
        };
        units != Certainty::Unknown && !job.reads_walks && job.sites.iter().all(is_harmless)
    }

    /// If a recursion can only shrink from here on, drops the members that nothing derives, and returns true.
    fn drop_lost(&mut self, index: usize, around: Surroundings) -> Result<bool, Error> {
        let Store { recursions, sites, spill, pending, .. } = &mut self.store;
        let Recursion { ranks, outgoing, jobs, .. } = &mut recursions[index];
        if jobs.iter().any(|&job| pending[job].all || !pending[job].units.is_empty())
            || ranks.may_grow(&Derivations { outgoing, sites, spill })
        {
            return Ok(false);
        }
        for member in ranks.drop_underived(spill) {
            let (table, id) = table_and_id(member);
            self.store.set_member(self.store.recursions[index].tables[table], id, false);
        }
        // Their links must go before their ids are used again.
        self.run_recursion(index, around, &mut { i64::MAX })
    }
}
