//! The incremental check, and what it has not been told yet.

use repair_engine::{Effort, Incremental, Touch};

use super::digest;
use super::log::Log;
use crate::monitors::Probe;
use crate::setup::Config;
use crate::space::Space;
use crate::{Error, Report, Scope};

/// So many changes may wait, or one for every so many bytes that are kept. With more, an update would give up
/// and start over anyway.
const WAITING: usize = 1 << 12;

/// What a state's checks have cost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Statistics {
    /// How many checks looked only at what was touched.
    pub incremental_checks: u64,
    /// How many looked at everything.
    pub full_checks: u64,
    /// How many rows the checks of commits have examined. It depends on nothing but the spec and the bytes.
    pub operations: u64,
    /// How many bytes are kept for incremental checks.
    pub kept_bytes: usize,
}

#[derive(Default)]
pub struct Watch {
    incremental: Option<Incremental>,
    waiting: Vec<Touch<'static>>,
    /// Of the arena as the check knows it, outside the open transaction. A state with a heap has none.
    digest: Option<u128>,
    /// Whether the bytes of that digest have passed a check.
    is_sound: bool,
    /// Whether a commit stores all the bytes that it was given, so that those it did not change need a check too.
    pub writes_through: bool,
    /// Whether the next full check is to build what is kept, which gives the same report.
    pub builds: bool,
    statistics: Statistics,
}

/// Old bytes spare the check those that equal them.
fn without_old(touch: Touch) -> Touch<'static> {
    match touch {
        Touch::Written { address, old } => Touch::Bytes(address..address + old.len() as u64),
        Touch::Bytes(range) => Touch::Bytes(range),
        Touch::Region(range) => Touch::Region(range),
    }
}

impl Watch {
    pub fn statistics(&self) -> Statistics {
        Statistics { kept_bytes: self.incremental.as_ref().map_or(0, Incremental::heap_size), ..self.statistics }
    }

    /// Drops what is kept, since it may not match the bytes.
    pub fn forget(&mut self) {
        (self.incremental, self.waiting, self.digest) = (None, Vec::new(), None);
    }

    /// Takes in a transaction that is about to be kept.
    pub fn commit(&mut self, space: &Space, log: &Log, is_clean: bool) {
        self.is_sound = is_clean;
        self.digest = self.digest.map(|digest| digest.wrapping_add(digest::change(space.arena(), log)));
    }

    /// Whether the bytes are those that the last commit left, and that was clean. No transaction may be open.
    pub fn vouches_for(&self, space: &Space) -> bool {
        self.is_sound && self.digest.is_some_and(|digest| digest == repair_store::digest(0, space.arena()))
    }

    /// Notes changes for the next update. Old bytes are dropped, since they will not be those of the last one.
    pub fn note<'a>(&mut self, touches: impl IntoIterator<Item = Touch<'a>>) {
        let Some(incremental) = &self.incremental else { return };
        self.waiting.extend(touches.into_iter().map(without_old));
        if self.waiting.len() > WAITING && self.waiting.len() > incremental.heap_size() / WAITING {
            self.forget();
        }
    }

    pub fn note_table(&mut self, space: &mut Space) {
        self.note(space.changed.drain(..).map(Touch::Bytes));
    }

    pub fn check_all(&mut self, setup: &Config, space: &mut Space, log: &Log) -> Result<Report, Error> {
        if self.builds {
            return Ok(self.update(setup, space, log, false)?.1);
        }
        self.statistics.full_checks += 1;
        let report = repair_engine::check(&setup.spec, space, &setup.options);
        let is_known = |digest| digest == digest::before(space.arena(), log);
        if !(report.as_ref().is_ok_and(Report::is_clean) && self.digest.is_some_and(is_known)) {
            // There may have been writes that were not tracked.
            self.forget();
        }
        Ok(report?)
    }

    /// Builds what is kept, and tells no monitor.
    pub fn prime(&mut self, setup: &Config, space: &mut Space, log: &Log) -> Result<(), Error> {
        self.note_table(space);
        self.incremental = Some(self.build(setup, space, log)?);
        self.statistics.full_checks += 1;
        Ok(())
    }

    fn build(&mut self, setup: &Config, space: &Space, log: &Log) -> Result<Incremental, Error> {
        let new = Incremental::new(setup.spec.clone(), space, &setup.options)?;
        if let Some(obstacle) = new.obstacle() {
            tracing::info!(obstacle, "every commit will be checked in full");
        }
        self.digest = (!space.has_heap()).then(|| digest::before(space.arena(), log));
        self.is_sound = !log.is_open && new.is_clean();
        Ok(new)
    }

    /// Checks what has changed since the last update; the first time, everything. If it `screens`, the first errors
    /// will do.
    pub fn update(
        &mut self,
        setup: &Config,
        space: &mut Space,
        log: &Log,
        screens: bool,
    ) -> Result<(Scope, Report), Error> {
        let wants = |probe| !setup.options.monitors.is_empty() && setup.options.monitors.want(probe);
        // These monitors ask the model of a full check.
        let is_measured = wants(Probe::RuleFired) || wants(Probe::ConstraintEvaluated);
        let is_probed = is_measured || wants(Probe::Violation);
        self.note_table(space);
        // After reading in, notes count too.
        let is_first = self.incremental.is_none() && !log.is_open;
        // It is away while it works, so that a panic in a host's function leaves nothing half done.
        let (incremental, scope) = match self.incremental.take() {
            Some(mut kept) => {
                let (operations, effort) = (kept.operations(), kept.effort());
                let touches = log.touches().map(|touch| if self.writes_through { without_old(touch) } else { touch });
                let touches = self.waiting.drain(..).chain(touches);
                if screens && !is_probed { kept.screen(space, touches) } else { kept.update(space, touches) }?;
                self.statistics.operations += kept.operations() - operations;
                let was_local = kept.effort() == Effort { updates: effort.updates + 1, ..effort };
                (kept, if was_local { Scope::Incremental } else { Scope::Full })
            }
            None => (self.build(setup, space, log)?, Scope::Full),
        };
        match scope {
            Scope::Full => self.statistics.full_checks += 1,
            _ => self.statistics.incremental_checks += 1,
        }
        let report = match incremental.is_clean() && !is_measured && !is_first {
            true => Report::default(),
            false if !is_probed && let Some(report) = incremental.quick_report(space) => report,
            false => repair_engine::check(&setup.spec, space, &setup.options)?,
        };
        if report.is_clean() != incremental.is_clean() {
            // A write that was not tracked has misled it. The report is from a full check.
            return Ok((Scope::Full, report));
        }
        self.incremental = Some(incremental);
        Ok((scope, report))
    }
}
