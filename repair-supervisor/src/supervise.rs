//! The loop: run, fail, repair, wait, run again.

use std::process::Command;
use std::time::Instant;

use crate::limits::Row;
use crate::process::{Console, Signals, Worker};
use crate::{Conclusion, Error, Event, Limits, Observer, State};

/// Runs the program that `command` describes until it succeeds, is stopped, or is past helping.
///
/// On return, as on the death of this process, the program and all its descendants are ended.
pub fn supervise(
    mut state: State,
    limits: Limits,
    mut command: impl FnMut() -> Command,
    observer: &mut dyn Observer,
) -> Result<Conclusion, Error> {
    match keep_running(&mut state, &limits, &mut command, observer) {
        Err(Error::State(repair_api::Error::Cancelled)) => Ok(Conclusion::Stopped),
        other => other,
    }
}

fn keep_running(
    state: &mut State,
    limits: &Limits,
    command: &mut dyn FnMut() -> Command,
    observer: &mut dyn Observer,
) -> Result<Conclusion, Error> {
    let console = Console::find();
    let mut signals = Signals::take_over(state.options.control.cancel.clone())?;
    state.prepare(limits.grace, observer)?;
    let mut row = Row::default();
    loop {
        if signals.is_cancelled() {
            return Ok(Conclusion::Stopped);
        }
        let started = Instant::now();
        let report = Worker::start(command(), &signals, limits.grace)?.follow(&mut signals)?;
        if let Some(console) = &console {
            console.reclaim(report.ending);
        }
        let (succeeded, stopped) = (report.ending.0.success(), report.was_asked_for || signals.is_cancelled());
        if !succeeded && !stopped {
            Event::Failed(report.ending).tell(observer);
        }
        if report.leftovers > 0 {
            Event::Leftovers(report.leftovers).tell(observer);
        }
        if succeeded || stopped {
            return Ok(if succeeded { Conclusion::Succeeded } else { Conclusion::Stopped });
        }

        // Even when no restart is left, so that the next start finds good state.
        let repaired = state.repair(limits.grace, observer)?;
        let delay = match row.extend(limits, report.ended.duration_since(started), repaired) {
            Ok(delay) => delay,
            Err(conclusion) => return Ok(conclusion),
        };
        Event::Restarting { delay, number: row.restarts }.tell(observer);
        signals.sleep(delay)?;
    }
}
