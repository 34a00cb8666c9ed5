//! The verdict on one state after another, at the cost of how they differ.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use repair_api::{End, Grade, Memory, Options, Plan, Severity};
use repair_engine::{Error, Incremental, Prepared, Touch};

use super::{Fault, Harm};
use crate::wording::{first_violation, words};

pub struct Checker {
    spec: Prepared,
    options: Options,
    kept: Option<Incremental>,
    waiting: Vec<Range<u64>>,
    len: u64,
}

impl Checker {
    pub fn new(spec: Prepared, options: &Options) -> Self {
        Self { spec, options: Options { detail: 1, ..options.clone() }, kept: None, waiting: Vec::new(), len: 0 }
    }

    pub fn touch(&mut self, bytes: Range<u64>) {
        self.waiting.push(bytes);
    }

    /// Whether it finds something that matters as much as `least`, or cannot check the bytes at all.
    pub fn finds(&mut self, memory: &dyn Memory, least: Severity) -> Result<bool, Error> {
        if self.options.control.cancel.load(Relaxed) {
            return Err(Error::Cancelled);
        }
        let lens = [std::mem::replace(&mut self.len, memory.held()), memory.held()];
        // The way from one state to the next often passes the same bytes many times.
        self.waiting.sort_unstable_by_key(|range| (range.start, range.end));
        self.waiting.dedup();
        let regions = lens.iter().filter(|_| lens[0] != lens[1]).map(|&len| Touch::Region(0..len));
        let touches = self.waiting.drain(..).map(Touch::Bytes).chain(regions);
        let updated = match &mut self.kept {
            Some(kept) => kept.update(memory, touches),
            None => Incremental::new(self.spec.clone(), memory, &self.options).map(|new| self.kept = Some(new)),
        };
        match updated {
            Err(error) if !error.is_about_the_bytes() => Err(error),
            Err(_) => Ok(true),
            Ok(()) => Ok(self.kept.iter().flat_map(Incremental::violated).any(|(_, severity)| severity >= least)),
        }
    }

    /// What it has found, in words.
    pub fn violation(&self, memory: &dyn Memory) -> Result<Fault, Error> {
        let message = match repair_engine::check(&self.spec, memory, &self.options) {
            Err(error) if error.is_about_the_bytes() => words(error),
            report => first_violation(&report?),
        };
        Ok(Fault { harm: Harm::Violation, message })
    }

    /// What a fix would come to, and its plan.
    pub fn fix(&self, memory: &dyn Memory) -> Result<(Fault, Plan), Error> {
        let plan = match repair_engine::plan(&self.spec, memory, &self.options) {
            Err(error) if error.is_about_the_bytes() => {
                return Ok((Fault { harm: Harm::NotRepairable, message: words(error) }, Plan::default()));
            }
            plan => plan?,
        };
        let harm = match plan.end {
            End::Consistent if plan.grade() == Grade::Discard => Harm::LosesData,
            End::Consistent => Harm::Repairable,
            _ => Harm::NotRepairable,
        };
        Ok((Fault { harm, message: first_violation(&plan.before) }, plan))
    }
}
