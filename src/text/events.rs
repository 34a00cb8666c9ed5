//! A supervisor's events in words. They go to standard error, since standard output is the command's.

use std::io;
use std::path::Path;

use repair_supervisor::Event;

use super::page::{Page, counted};
use super::{escape, nearby};
use crate::arguments::Arguments;
use crate::outcome::Outcome;
use crate::terminal::{Terminal, has_colour};

/// `outcome` is what came before the event.
pub fn announce(terminal: &Terminal, arguments: &Arguments, outcome: &Outcome, event: &Event) {
    let path = arguments.command.subject();
    let state = escape(path);
    let line = match event {
        Event::Failed(ending) => format!("the command {ending}."),
        Event::Leftovers(1) => "ended 1 process that the command left behind.".into(),
        Event::Leftovers(count) => format!("ended {count} processes that the command left behind."),
        Event::Resumed(written) => {
            let what = if written.is_commit() { "commit" } else { "fix" };
            format!("{state}: finished an interrupted {what}, from {}.", nearby(&written.journal))
        }
        Event::Absent if is_segment_name(path) => format!("{state}: no such file. Did you mean /dev/shm{state}?"),
        Event::Absent => format!("{state}: it is missing or empty, so there is nothing to check."),
        Event::Clean => format!("{state}: nothing is wrong with it."),
        Event::Planned { plan, .. } => {
            // As in any write to standard error, a failure has nowhere to be reported.
            let mut out = io::BufWriter::new(io::stderr());
            let mut page = Page::new(&mut out, has_colour(&io::stderr()), arguments.verbose);
            let _ = page.plan(plan, false).and_then(|()| page.finish());
            return;
        }
        Event::Repaired(written) => {
            let changes = counted(outcome.plan.as_ref().map_or(0, |plan| plan.changes.len()), "change");
            format!("{state}: repaired with {changes}. The journal is {}.", nearby(&written.journal))
        }
        Event::JournalsRemain(error) => format!("{state}: {error}"),
        Event::Restarting { delay, number } => format!("restart {number}, in {} s.", delay.as_secs_f64()),
    };
    terminal.warn(&format!("repair: {line}\n"));
}

/// Whether this is the name that a program gave to `shm_open`.
fn is_segment_name(path: &Path) -> bool {
    !path.exists() && path.strip_prefix("/").is_ok_and(|name| Path::new("/dev/shm").join(name).is_file())
}
