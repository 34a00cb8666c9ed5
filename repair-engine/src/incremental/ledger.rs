//! Runs the units that are pending, a job at a time, in an order in which nothing runs before what it reads.

use std::sync::{Arc, OnceLock};

use repair_store::{Memory, Slice};
use spec_lang::typed::{ConstId, Extern, ExternId, RelationId, Table, WalkId};

use super::links::{Derivations, Role, Scratch};
use super::ranks::{Progress, table_and_id};
use super::slots::{Id, MOST_SLOTS, id_of};
use super::store::{JobId, KeysId, Recursion, SiteId, Store, View};
use super::touch::Layout;
use super::warm::MOST_TO_WARM;
use crate::analysis::Origin;
use crate::facts::Facts;
use crate::functions::Body;
use crate::machine::kept::Kept;
use crate::machine::{Context, Host, Memo, RowLists};
use crate::meter::Meter;
use crate::model::{Inquiry, Prepared};
use crate::program::{Deferred, Program};
use crate::{Error, Options};

/// How many units run together.
const CHUNK: usize = 1024;
/// An update that has done more work than this gives its buffers back.
const WORK_TO_TRIM: i64 = 1 << 14;
/// The place in [`Store::flaws`] for constants and preconditions that are not what they were.
pub const UNPINNED: usize = 0;

/// A query, cut into units: the rows of one of its loops, which run apart from each other.
pub struct Job {
    pub program: Program,
    pub units: Units,
    /// For each sink from 1 on.
    pub sites: Vec<SiteId>,
    /// A column of a unit above this may have wrapped on its way to a key.
    pub limit: u64,
    /// Whether it reads more than its units and the bytes, and whether walks are among that.
    pub reads_model: bool,
    pub reads_walks: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Units {
    /// The numbers of the shape of these keys.
    Numbers(KeysId),
    Tuples(RelationId),
}

#[derive(Clone, Copy)]
pub enum Step {
    Run(JobId),
    /// Goes on only if the programs still fit the constants.
    Pinned,
    Resize(RelationId),
    Commit(RelationId),
    Publish(usize),
    Recur(usize),
    /// The recursion of a walk's nodes, and their owners.
    Walk(WalkId),
    /// Goes back to the first step of these relations while they change.
    Untangle {
        tangle: usize,
        first: usize,
    },
}

/// What a ledger reads.
#[derive(Clone, Copy)]
pub struct Surroundings<'a> {
    pub spec: &'a Prepared,
    pub memory: &'a dyn Memory,
    pub options: &'a Options,
}

pub struct Ledger {
    pub layout: Layout,
    pub store: Store,
    pub jobs: Vec<Job>,
    pub steps: Vec<Step>,
    /// How many of them the last update got through.
    pub finished: usize,
    /// What each place of [`Store::flaws`] after [`UNPINNED`] counts.
    pub origins: Vec<Origin>,
    pub inquiry: Inquiry,
    pub consts: Table<ConstId, Option<i64>>,
    /// The most work that any run may take, and the most links that there may be.
    pub most_work: u64,
    pub most_links: usize,
    pub buffers: Buffers,
}

#[derive(Default)]
pub struct Buffers {
    units: Vec<i64>,
    rows: Vec<Vec<i64>>,
    scratch: Scratch,
}

/// What one run of a job needs. A whole model would cost as much as the run.
struct JobHost<'a> {
    around: Surroundings<'a>,
    view: View<'a>,
    memos: OnceLock<Box<[Memo; 2]>>,
}

impl Host for JobHost<'_> {
    fn program_of(&self, _: &Deferred) -> Result<Arc<Program>, Error> {
        unreachable!("a tracked program defers nothing")
    }

    fn function(&self, id: ExternId) -> Result<(&Extern, &Body), Error> {
        let declared = &self.around.spec.externs[id];
        Ok((declared, self.around.options.functions.find(declared)?))
    }

    fn memos(&self) -> [&Memo; 2] {
        self.memos.get_or_init(Box::default).each_ref()
    }

    fn kept(&self) -> &dyn Kept {
        &self.view
    }
}

impl Ledger {
    /// Returns whether it got to the end. If not, the next call takes up the rest, along with what is new.
    pub fn settle(&mut self, around: Surroundings, fuel: &mut i64) -> Result<bool, Error> {
        let given = *fuel;
        for (job, unit) in self.store.restless.drain(..) {
            self.store.pending[job].units.push(unit);
        }
        self.store.warm_pending(&self.jobs);
        self.store.mark_readers();
        self.store.is_rederiving = false;
        self.finished = 0;
        while let Some(&step) = self.steps.get(self.finished) {
            let (mut goes_on, mut next) = (true, self.finished + 1);
            match step {
                Step::Run(job) => goes_on = self.run(job, around, fuel)?,
                Step::Pinned => goes_on = self.store.flaws[UNPINNED] == 0,
                Step::Resize(range) => goes_on = self.store.resize(range, fuel),
                Step::Commit(relation) => self.store.commit(relation),
                Step::Publish(tally) => self.store.publish(tally),
                Step::Recur(recursion) => goes_on = self.recur(recursion, around, fuel)?,
                Step::Walk(walk) => goes_on = self.walk(walk, around, fuel)?,
                Step::Untangle { tangle, first } if self.store.untangle(tangle) => next = first,
                Step::Untangle { .. } => {}
            }
            if !goes_on {
                return Ok(false);
            }
            self.finished = next;
        }
        if given - *fuel > WORK_TO_TRIM {
            self.trim();
        }
        Ok(true)
    }

    /// Whether the flaws are the verdict.
    pub fn is_certain(&self) -> bool {
        let store = &self.store;
        let hashes = store.sites.iter().filter(|site| site.layout.is_some());
        store.trails.iter().all(|(_, walk)| store.is_regular(walk))
            && hashes.into_iter().all(|site| matches!(site.role, Role::Unique(place) if store.flaws[place] == 0))
    }

    pub fn violated(&self) -> impl Iterator<Item = Origin> {
        self.origins.iter().zip(&self.store.flaws[UNPINNED + 1..]).filter(|it| *it.1 > 0).map(|it| *it.0)
    }

    #[inline]
    pub(super) fn run(&mut self, job: JobId, around: Surroundings, fuel: &mut i64) -> Result<bool, Error> {
        let pending = &self.store.pending[job];
        if pending.all || !pending.units.is_empty() { self.run_pending(job, around, fuel) } else { Ok(true) }
    }

    fn run_pending(&mut self, job: JobId, around: Surroundings, fuel: &mut i64) -> Result<bool, Error> {
        let store = &mut self.store;
        let pending = &mut store.pending[job];
        if pending.all {
            match self.jobs[job].units {
                Units::Numbers(keys) if i64::from(store.keys[keys].shape().len) > *fuel => return Ok(false),
                Units::Tuples(relation) if store.tables[relation].len as i64 > *fuel => return Ok(false),
                Units::Numbers(keys) => {
                    pending.units.extend((0..store.keys[keys].shape().len as usize).map(|slot| id_of(slot, false)));
                }
                Units::Tuples(relation) => pending.units.extend(store.tables[relation].present.iter()),
            }
            pending.all = false;
        }
        let mut units = std::mem::take(&mut pending.units);
        units.sort_unstable();
        units.dedup();
        // The last first, so that the arrays by unit grow once.
        while !units.is_empty() && *fuel >= 0 {
            let rest = units.len().saturating_sub(CHUNK);
            *fuel -= self.run_units(job, &units[rest..], around)?;
            units.truncate(rest);
        }
        self.store.pending[job].units = units;
        Ok(self.store.pending[job].units.is_empty())
    }

    /// Returns the work done. A unit that is no member any more emits nothing, and so loses its links.
    fn run_units(&mut self, id: JobId, units: &[Id], around: Surroundings) -> Result<i64, Error> {
        let (job, store, buffers) = (&self.jobs[id], &mut self.store, &mut self.buffers);
        let (keys, present) = match job.units {
            Units::Numbers(keys) => (&store.keys[keys], None),
            Units::Tuples(relation) => {
                (&store.keys[store.tables[relation].keys], Some(&store.tables[relation].present))
            }
        };
        if units.len() >= MOST_TO_WARM {
            store.warm_units(job, units);
        }
        buffers.units.clear();
        for (number, &unit) in (0..).zip(units).filter(|(_, unit)| present.is_none_or(|it| it.has(**unit))) {
            buffers.units.push(number);
            keys.with_tuple(unit, |tuple| {
                tuple.iter().for_each(|&value| buffers.units.push(value));
                if tuple.iter().any(|value| value.unsigned_abs() > job.limit) {
                    store.restless.push((id, unit));
                }
            });
        }
        let (mut rows, mut work) = (RowLists(std::mem::take(&mut buffers.rows)), units.len() as u64);
        if rows.0.len() <= job.sites.len() {
            rows.0.resize(job.sites.len() + 1, Vec::new());
        }
        if !buffers.units.is_empty() {
            let view = View { store, units: &buffers.units, width: 1 + keys.arity };
            let (host, facts) = (&JobHost { around, view, memos: OnceLock::new() }, &Facts::default());
            // The bytes come through the context. A meter would have their regions counted.
            let (memory, mut meter) = (around.memory, Meter::new(&Slice::new(&[]), around.options));
            (meter.work, meter.rows) = (self.most_work, self.most_links.min(MOST_SLOTS));
            let context = Context { memory, facts, given: &[], hypothesis: None, meter: &meter, host, parallel: false };
            context.run(&job.program, &[], &mut rows)?;
            work = work.max(meter.spent());
        }
        rows.0[0].clear();
        store.warm_targets(&job.sites, units, &rows.0[1..]);
        for (&site, rows) in job.sites.iter().zip(&mut rows.0[1..]) {
            if !rows.is_empty() || store.sites[site].count > 0 {
                store.relink(site, (units, rows), around.memory, &mut buffers.scratch)?;
                rows.clear();
                if store.links > self.most_links || store.keys[store.sites[site].keys].hashed() > MOST_SLOTS {
                    return Err(Error::Budget("too many links between rows"));
                }
            }
        }
        buffers.rows = rows.0;
        Ok(work as i64)
    }

    /// A step that reads its key runs again for each node that gets another owner.
    fn walk(&mut self, id: WalkId, around: Surroundings, fuel: &mut i64) -> Result<bool, Error> {
        let recursion = self.store.trails[id].recursion;
        while self.recur(recursion, around, fuel)? {
            self.store.assign_owners(id, fuel);
            if self.store.recursions[recursion].jobs.iter().all(|&job| self.store.pending[job].units.is_empty()) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn recur(&mut self, index: usize, around: Surroundings, fuel: &mut i64) -> Result<bool, Error> {
        loop {
            if !self.run_recursion(index, around, fuel)? {
                return Ok(false);
            }
            let Store { recursions, sites, spill, .. } = &mut self.store;
            let Recursion { ranks, outgoing, .. } = &mut recursions[index];
            if ranks.is_settled() {
                return Ok(true);
            }
            let progress = ranks.advance(spill, &Derivations { outgoing, sites, spill }, fuel);
            if ranks.has_drifted {
                return Err(Error::Budget("new ranks"));
            }
            let is_member = progress == Progress::Admitted;
            // In the order of their ids, they meet the arrays in order.
            self.store.recursions[index].ranks.admitted.sort_unstable();
            while let Some(member) = {
                let ranks = &mut self.store.recursions[index].ranks;
                if is_member { ranks.admitted.pop() } else { ranks.dropped.pop() }
            } {
                let (table, id) = table_and_id(member);
                self.store.set_member(self.store.recursions[index].tables[table], id, is_member);
            }
            match progress {
                Progress::Admitted => {}
                Progress::OutOfFuel => return Ok(false),
                // The links of the dropped must go before their ids are used again, whatever the fuel.
                Progress::Settled => return self.run_recursion(index, around, &mut { i64::MAX }),
            }
        }
    }

    pub(super) fn run_recursion(&mut self, index: usize, around: Surroundings, fuel: &mut i64) -> Result<bool, Error> {
        for job in 0..self.store.recursions[index].jobs.len() {
            if !self.run(self.store.recursions[index].jobs[job], around, fuel)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn trim(&mut self) {
        self.buffers = Buffers::default();
        self.store.trim();
    }
}
