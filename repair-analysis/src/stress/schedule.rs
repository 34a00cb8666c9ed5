//! Runs cases in an order that may be cut short anywhere.

use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use foldhash::HashMap;
use rayon::prelude::*;
use repair_api::EngineError;

use super::case::seeded;
use super::{Case, Error, Stress, Trial};

/// The cases that were tried before a run ended.
#[derive(Debug)]
pub struct Partial {
    /// In the order of the cases.
    pub trials: Vec<Trial>,
    /// Why the others were not, such as the deadline or a cancellation.
    pub stop: Option<Error>,
}

impl Stress<'_> {
    /// Tries each case, and calls `done` after each. The trials are in the order of the cases.
    pub fn run(&self, cases: Vec<Case>, done: impl Fn() + Sync) -> Result<Vec<Trial>, Error> {
        let Partial { trials, stop } = self.run_until_stopped(cases, |_| done());
        stop.map_or(Ok(trials), Err)
    }

    /// Like [`Stress::run`], but keeps what it has found when it must stop. The fields take turns.
    pub fn run_until_stopped(&self, cases: Vec<Case>, done: impl Fn(&Trial) + Sync) -> Partial {
        let finished = Mutex::new(Vec::new());
        let run = |(index, case)| {
            self.may_go_on()?;
            let trial = self.trial(case).inspect(&done)?;
            finished.lock().expect("a push does not panic").push((index, trial));
            Ok(())
        };
        let mut turns = in_turns(cases).into_iter();
        // A bridge hands out the cases in order, where a parallel iterator would split them into stretches.
        let stop = if self.parallel { turns.par_bridge().try_for_each(run) } else { turns.try_for_each(run) }.err();
        let mut finished = finished.into_inner().expect("a push does not panic");
        finished.sort_by_key(|&(index, _)| index);
        Partial { trials: finished.into_iter().map(|(_, trial)| trial).collect(), stop }
    }

    /// A small case may end before the engine looks at the clock.
    pub(crate) fn may_go_on(&self) -> Result<(), Error> {
        if self.options.control.cancel.load(Relaxed) {
            Err(EngineError::Cancelled.into())
        } else if self.options.deadline.is_some_and(|deadline| deadline <= Instant::now()) {
            Err(EngineError::Deadline.into())
        } else {
            Ok(())
        }
    }
}

/// One case of each field, then a second of each, and so on. They are shuffled first, so that a short run favours no
/// way, no instance and no part of the spec.
fn in_turns(cases: Vec<Case>) -> Vec<(usize, Case)> {
    let mut cases = Vec::from_iter(cases.into_iter().enumerate());
    seeded(0, "turns").shuffle(&mut cases);
    let mut taken = HashMap::<String, usize>::default();
    let turn = |(index, case): (usize, Case)| {
        (*taken.entry(case.field.clone()).and_modify(|turn| *turn += 1).or_default(), (index, case))
    };
    let mut turns = Vec::from_iter(cases.into_iter().map(turn));
    turns.sort_by_key(|&(turn, _)| turn);
    turns.into_iter().map(|(_, case)| case).collect()
}
