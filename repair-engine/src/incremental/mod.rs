//! Checks that cost what a transaction touched. `docs/incremental.md` explains the method.

mod bag;
mod compile;
mod early;
mod keys;
mod ledger;
mod links;
mod members;
mod ranks;
mod slots;
mod store;
mod tally;
mod task;
mod touch;
mod trails;
mod warm;
mod watch;
mod wiring;
mod wording;

use repair_store::Memory;
use spec_lang::typed::RelationId;

use self::early::Certainty;
use self::ledger::{Ledger, Surroundings};
pub use self::touch::Touch;
use crate::{Error, Options, Prepared, Relation, Report, Severity};

/// An update may do this much work, and one step more for so many links, before a full check is quicker.
const FUEL: usize = 4096;
const LINKS_FOR_A_STEP: usize = 64;
/// What has run out of fuel is usually rolled back, and undoing it must not run out too.
const FUEL_TO_CATCH_UP: usize = 8;
/// With more work than this, a link may have cut off much, which is worth finding out in a cheaper way.
const FUEL_BEFORE_SCREENING: [u64; 2] = [256, 1024];
/// Building costs about as much as this many full checks.
const UPDATES_TO_PAY_OFF: u64 = 32;
const LONGEST_WAIT: u64 = 1024;

/// What an [`Incremental`] has done so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Effort {
    /// Calls of [`Incremental::update`].
    pub updates: u64,
    /// Updates that took their verdict from a full check.
    pub full_checks: u64,
    /// Updates that built the kept state again.
    pub rebuilds: u64,
}

/// A verdict that is kept up to date.
pub struct Incremental {
    spec: Prepared,
    options: Options,
    ledger: Option<Box<Ledger>>,
    have_regions_moved: bool,
    /// Whether the ledger has work left from the last update.
    is_behind: bool,
    obstacle: Option<&'static str>,
    /// The update at which the ledger was last built, and how many go by before it may be built again.
    built_at: u64,
    wait: u64,
    verdict: Verdict,
    effort: Effort,
    operations: u64,
}

enum Verdict {
    None,
    Kept,
    /// It has counts, but no violation in words.
    Full(Report),
    /// It is from a full check, or has the first errors that were found.
    Worded(Report),
}

impl Incremental {
    /// Checks in full, and keeps what updates need. It tells no monitor.
    pub fn new(spec: Prepared, memory: &dyn Memory, options: &Options) -> Result<Self, Error> {
        let mut this = Self {
            have_regions_moved: false,
            spec,
            options: Options { monitors: Default::default(), ..options.clone() },
            ledger: None,
            is_behind: false,
            obstacle: None,
            built_at: 0,
            wait: 0,
            verdict: Verdict::None,
            effort: Effort::default(),
            operations: 0,
        };
        this.build(memory)?;
        this.conclude(memory, false)?;
        this.effort = Effort::default();
        Ok(this)
    }

    /// Brings the verdict up to date with `memory`, which must differ from the last one only by `touches`.
    ///
    /// After an error there is no verdict, but the touches count as told, and the next update may succeed.
    pub fn update<'a>(
        &mut self,
        memory: &dyn Memory,
        touches: impl IntoIterator<Item = Touch<'a>>,
    ) -> Result<(), Error> {
        self.advance(memory, touches, false)
    }

    /// The same, for changes that will be taken back if there is an error. It may stop at the first errors, so that
    /// a link which cuts off half a list costs no more than any other mistake. The verdict then lacks the rest.
    pub fn screen<'a>(
        &mut self,
        memory: &dyn Memory,
        touches: impl IntoIterator<Item = Touch<'a>>,
    ) -> Result<(), Error> {
        self.advance(memory, touches, true)
    }

    fn advance<'a>(
        &mut self,
        memory: &dyn Memory,
        touches: impl IntoIterator<Item = Touch<'a>>,
        screens: bool,
    ) -> Result<(), Error> {
        self.effort.updates += 1;
        self.verdict = Verdict::None;
        self.have_regions_moved |= self.ledger.take_if(|ledger| !ledger.layout.fits(memory)).is_some();
        if let Some(ledger) = &mut self.ledger {
            touches.into_iter().for_each(|touch| touch.signal(&mut ledger.store, memory));
            let fuel = FUEL + ledger.store.links / LINKS_FOR_A_STEP;
            let was_behind = self.is_behind;
            for first_fuel in FUEL_BEFORE_SCREENING.into_iter().filter(|_| screens) {
                self.settle(memory, first_fuel)?;
                if !self.is_behind {
                    break;
                } else if let Some(report) = self.first_errors(memory, fuel as i64)? {
                    (self.verdict, self.is_behind) = (Verdict::Worded(report), was_behind);
                    return Ok(());
                }
            }
            if !screens || self.is_behind {
                self.settle(memory, if was_behind { FUEL_TO_CATCH_UP * fuel } else { fuel } as u64)?;
            }
            if was_behind && self.is_behind {
                self.ledger = None;
            }
        }
        if self.ledger.is_none() && self.effort.updates - self.built_at > self.wait {
            let paid_off = self.effort.updates - self.built_at > self.wait + UPDATES_TO_PAY_OFF;
            self.wait = if paid_off { 0 } else { (2 * self.wait + 1).min(LONGEST_WAIT) };
            self.build(memory)?;
        }
        self.conclude(memory, screens)
    }

    fn first_errors(&mut self, memory: &dyn Memory, fuel: i64) -> Result<Option<Report>, Error> {
        let Some(mut ledger) = self.ledger.take() else { return Ok(None) };
        let (around, mut left) = (Surroundings { spec: &self.spec, memory, options: &self.options }, fuel);
        let report = match ledger.run_early(around, &mut left) {
            // A message may ask for more than is known, and then the bytes alone may show another violation. If the
            // words cannot be had either way, the rest of the update gives them.
            Ok(known) => known.and_then(|known| {
                let nothing = vec![Certainty::Unknown; known.len()];
                [known, nothing].iter().find_map(|known| ledger.report(around, Some(known)).ok()?)
            }),
            Err(Error::Budget(_)) => return Ok(None),
            Err(error) => return Err(error),
        };
        (self.ledger, self.operations) = (Some(ledger), self.operations + left.abs_diff(fuel));
        Ok(report)
    }

    fn build(&mut self, memory: &dyn Memory) -> Result<(), Error> {
        let around = Surroundings { spec: &self.spec, memory, options: &self.options };
        match compile::compile(around, self.have_regions_moved) {
            Ok(ledger) => {
                let fuel = self.ledger.insert(Box::new(ledger)).most_work;
                (self.obstacle, self.effort.rebuilds) = (None, self.effort.rebuilds + 1);
                self.settle(memory, fuel)?;
                if self.is_behind {
                    (self.ledger, self.obstacle) = (None, self.obstacle.or(Some("too many steps")));
                }
            }
            Err(Error::Budget(obstacle)) => self.obstacle = Some(obstacle),
            Err(error) => return Err(error),
        }
        self.built_at = self.effort.updates;
        Ok(())
    }

    fn settle(&mut self, memory: &dyn Memory, fuel: u64) -> Result<(), Error> {
        // It is taken out, so that no half of a step stays after an error, or a panic in a host's function.
        let Some(mut ledger) = self.ledger.take() else { return Ok(()) };
        let (around, mut left) = (Surroundings { spec: &self.spec, memory, options: &self.options }, fuel as i64);
        let settled = ledger.settle(around, &mut left);
        let climbed = ledger.store.recursions.iter_mut().map(|it| std::mem::take(&mut it.ranks.climbed));
        self.operations += left.abs_diff(fuel as i64) + climbed.sum::<u64>();
        memory.verify()?;
        match settled {
            Ok(settled) => (self.ledger, self.is_behind) = (Some(ledger), !settled),
            Err(Error::Budget(obstacle)) => self.obstacle = Some(obstacle),
            Err(error) => return Err(error),
        }
        Ok(())
    }

    fn conclude(&mut self, memory: &dyn Memory, needs_words: bool) -> Result<(), Error> {
        if !self.is_behind && self.ledger.as_deref().is_some_and(Ledger::is_certain) {
            self.verdict = Verdict::Kept;
            return Ok(());
        }
        self.effort.full_checks += 1;
        let before = self.options.control.rows();
        let detail = if needs_words { self.options.detail } else { 0 };
        let report = crate::check(&self.spec, memory, &Options { detail, ..self.options.clone() });
        self.operations += self.options.control.rows() - before;
        self.verdict = if needs_words { Verdict::Worded(report?) } else { Verdict::Full(report?) };
        Ok(())
    }

    fn kept(&self) -> Option<&Ledger> {
        self.ledger.as_deref().filter(|_| matches!(self.verdict, Verdict::Kept))
    }

    /// Whether the last update succeeded, and found nothing but notes.
    pub fn is_clean(&self) -> bool {
        !matches!(self.verdict, Verdict::None) && self.violated().all(|(_, severity)| severity == Severity::Note)
    }

    /// The name and the severity of each finding that [`Self::report`] would have, in no particular order.
    pub fn violated(&self) -> impl Iterator<Item = (&str, Severity)> {
        let kept = self.kept().into_iter().flat_map(Ledger::violated);
        let full = if let Verdict::Full(report) | Verdict::Worded(report) = &self.verdict {
            report.findings.as_slice()
        } else {
            &[]
        };
        kept.map(|origin| (origin.name(&self.spec), origin.severity(&self.spec)))
            .chain(full.iter().map(|finding| (finding.constraint.as_str(), finding.severity)))
    }

    /// The violations, in words. `memory` must be that of the last update.
    pub fn report(&self, memory: &dyn Memory) -> Result<Report, Error> {
        self.quick_report(memory).map_or_else(|| crate::check(&self.spec, memory, &self.options), Ok)
    }

    /// The same, unless that takes a full check.
    pub fn quick_report(&self, memory: &dyn Memory) -> Option<Report> {
        if let Verdict::Worded(report) = &self.verdict {
            return Some(report.clone());
        }
        self.kept()?.report(Surroundings { spec: &self.spec, memory, options: &self.options }, None).ok()?
    }

    /// Every set and relation, as [`model`](crate::model()) gives them, unless the verdict came from a full check.
    pub fn model(&self) -> Option<Vec<Relation>> {
        let store = &self.kept()?.store;
        let relations = self.spec.relations.iter().map(|(id, relation)| {
            let table = &store.tables[id];
            let mut tuples = Vec::from_iter(table.present.iter().map(|id| store.keys[table.keys].tuple(id).to_vec()));
            tuples.sort();
            (relation.name.clone(), tuples)
        });
        Some(relations.collect())
    }

    /// The members of one set, in no particular order.
    pub(crate) fn members(&self, memory: &dyn Memory, set: RelationId) -> Result<Vec<i64>, Error> {
        let Some(Ledger { store, .. }) = self.kept() else {
            return crate::inspect(&self.spec, memory, &self.options, |model| Ok(model.tuples(set)?.concat()));
        };
        let table = &store.tables[set];
        Ok(table.present.iter().map(|id| store.keys[table.keys].tuple(id)[0]).collect())
    }

    /// How many rows and links have been examined so far. It depends on nothing but the spec and the bytes.
    pub fn operations(&self) -> u64 {
        self.operations
    }

    /// How often updates had to fall back.
    pub fn effort(&self) -> Effort {
        self.effort
    }

    /// What the spec needs that cannot be kept, such as "patches", if that makes every update a full check.
    pub fn obstacle(&self) -> Option<&'static str> {
        self.obstacle
    }

    /// About how many bytes of the heap the kept model takes.
    pub fn heap_size(&self) -> usize {
        self.ledger.as_ref().map_or(0, |ledger| ledger.store.heap_size())
    }
}
