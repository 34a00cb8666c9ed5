//! A queue in a file: `queue FILE push MESSAGE...`, `queue FILE pop` and `queue FILE list`.
//!
//! It starts after a torn or zeroed tail, or damage in the middle, and says what it had to give up.
//! `QUEUE_MONITORS=trace=FILE` records its writes, for `repair explore`.

#![forbid(unsafe_code)]

mod queue;

use std::error::Error;
use std::ffi::OsString;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::process::ExitCode;

use repair_runtime::{Loss, Verdict};

use self::queue::Queue;

const USAGE: &str = "usage: queue FILE push MESSAGE... | queue FILE pop | queue FILE list";

fn main() -> ExitCode {
    let Err(error) = run(&Vec::from_iter(std::env::args_os().skip(1))) else { return ExitCode::SUCCESS };
    eprintln!("queue: {error}");
    ExitCode::FAILURE
}

fn run(arguments: &[OsString]) -> Result<(), Box<dyn Error>> {
    let [path, verb, messages @ ..] = arguments else { return Err(USAGE.into()) };
    let ((Some(verb @ "push"), [_, ..]) | (Some(verb @ ("pop" | "list")), [])) = (verb.to_str(), messages) else {
        return Err(USAGE.into());
    };
    let mut store = Queue::open(path.as_ref(), &std::env::var("QUEUE_MONITORS").unwrap_or_default())?;
    tell(store.opening());
    if !store.opening().report.findings.is_empty() {
        // Reading in leaves a note alone, and that one is about records which the next push would write over.
        tell(&store.repair(Loss::Allow)?);
    }
    let mut transaction = store.begin()?;
    tell(transaction.opening());
    let shown = match verb {
        "pop" => Vec::from_iter(queue::pop(&mut transaction)),
        "list" => transaction.waiting().map(|(message, _)| message.to_vec()).collect(),
        _ => {
            messages.iter().try_for_each(|message| queue::push(&mut transaction, message.as_bytes()))?;
            Vec::new()
        }
    };
    // A message leaves the queue only once it has been shown.
    shown.iter().try_for_each(|message| writeln!(io::stdout(), "{}", message.escape_ascii()))?;
    transaction.commit()?;
    store.finish_monitors()?.iter().for_each(|summary| eprintln!("queue: {summary}"));
    Ok(())
}

fn tell(verdict: &Verdict) {
    for change in verdict.repair.iter().flat_map(|plan| &plan.changes).filter_map(|change| change.detail.as_ref()) {
        eprintln!("queue: {}: {}", change.problem, change.action);
    }
}
