//! Calling the host's own rebuild for a constraint. Its writes are taken back at once, and become part of a plan.

use std::panic::{AssertUnwindSafe, catch_unwind};

use repair_api::{ChangeDetail, Severity};
use repair_store::{Overlay, Patch};

use super::State;
use super::log::Log;
use crate::setup::Rebuild;
use crate::{Change, Confidence, Error, Finding, Grade, Plan, Report, panic_message};

/// What the host's rebuilds would write, and a change for each constraint that called for one.
#[derive(Default)]
pub(super) struct Rebuilt {
    pub patch: Patch,
    changes: Vec<Change>,
}

impl State {
    /// Says that any byte of the state may be written from now on. This keeps a copy of them all.
    pub fn write_everything(&mut self) -> Result<(), Error> {
        let places = Vec::from_iter([(0, self.arena().len())].into_iter().chain(self.space.allocations()));
        places.into_iter().try_for_each(|(address, len)| self.write(address, len).map(drop))
    }

    /// Runs the rebuilds that a report calls for, and leaves the state as it was. `None` if they write nothing.
    pub(super) fn rebuild(&mut self, report: &Report) -> Result<Option<Rebuilt>, Error> {
        let findings = || report.findings.iter().filter(|finding| finding.severity != Severity::Note);
        let serves = |rebuild: &Rebuild, finding: &Finding| rebuild.constraints.contains(&finding.constraint);
        let called = self.setup.rebuilds.iter().filter(|rebuild| findings().any(|finding| serves(rebuild, finding)));
        let called = Vec::from_iter(called.cloned());
        if called.is_empty() {
            return Ok(None);
        }
        if self.log.is_open {
            self.log_found()
        } else {
            self.adopt_found()
        }
        let outer = std::mem::replace(&mut self.log, Log::open());
        self.is_rebuilding = true;
        let run = AssertUnwindSafe(|| called.iter().try_for_each(|rebuild| (rebuild.body)(self)));
        let result = catch_unwind(run).unwrap_or_else(|payload| Err(Error::Panicked(panic_message(&*payload))));
        self.is_rebuilding = false;
        self.log_found();
        let contents = result.and_then(|()| self.written_contents());
        std::mem::replace(&mut self.log, outer).undo(&mut self.space);
        self.forget_found();
        let mut overlay = Overlay::new(&self.space);
        let written = contents?.iter().try_for_each(|(address, bytes)| overlay.write(*address, bytes));
        let patch = written.and_then(|()| overlay.patch()).map_err(repair_engine::Error::Read)?;

        let change = |finding: &Finding| Change {
            constraint: finding.constraint.clone(),
            grade: Grade::Recompute,
            confidence: Confidence::Likely,
            follows: false,
            detail: Some(ChangeDetail {
                problem: finding.violations.first().map(|it| it.message.clone()).unwrap_or_default(),
                action: "call the program's rebuild".to_owned().into(),
                reason: "the program has one for this constraint".to_owned().into(),
                writes: Vec::new(),
            }),
        };
        let changes = findings().filter(|finding| called.iter().any(|rebuild| serves(rebuild, finding))).map(change);
        Ok(Some(Rebuilt { patch, changes: changes.collect() }).filter(|it| !it.patch.is_empty()))
    }

    /// The present contents of all that the open transaction has written. The arena counts as a whole, since a
    /// rebuild may make millions of writes.
    fn written_contents(&self) -> Result<Vec<(u64, Vec<u8>)>, Error> {
        if !self.log.only_writes() {
            return Err(Error::Unsupported("a rebuild cannot allocate, free or resize"));
        }
        let len = self.arena().len();
        let ranges = std::iter::once(0..len).chain(self.log.written().filter(|range| range.start >= len));
        ranges.map(|it| Ok((it.start as u64, self.bytes(it.start as u64, it.len())?.to_vec()))).collect()
    }
}

impl Rebuilt {
    /// A plan that starts with these writes, and repairs whatever they leave.
    pub fn plan(&self, state: &State, before: &Report, options: &crate::Options) -> Result<Plan, repair_engine::Error> {
        let (spec, mut overlay) = (&state.setup.spec, Overlay::new(&state.space));
        overlay.apply(&self.patch)?;
        let mut plan = repair_engine::plan(spec, &overlay, options)?;
        plan.before = before.clone();
        if plan.end == crate::End::Consistent {
            overlay.apply(&plan.patch)?;
            plan.patch = overlay.patch()?;
            plan.changes.splice(..0, self.changes.iter().cloned());
            // A rebuild is for what can be derived. Nothing vouches for what it does to the user's own data.
            let effects = repair_engine::effects(spec, &state.space, &self.patch, options)?;
            plan.effects.splice(..0, effects.into_iter().map(|it| crate::Effect { grade: Grade::Discard, ..it }));
        }
        Ok(plan)
    }
}
