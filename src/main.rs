//! The `repair` command: arguments in, words or JSON out.

mod arguments;
mod blank;
mod brief;
mod checker;
mod coverage;
mod exhaustion;
mod explanations;
mod explore;
mod extract;
mod failure;
mod fsck;
mod generate;
#[cfg(target_env = "gnu")]
mod heap;
mod html;
mod infer;
mod json;
mod lint;
mod mmp;
mod model;
mod outcome;
mod parts;
mod prove;
mod run;
mod several;
mod sparse;
mod specs;
mod stress;
mod supervise;
mod terminal;
mod test;
mod text;
mod watch;

use std::process::ExitCode;

use crate::arguments::{Arguments, Rejection};
use crate::outcome::{Outcome, Status};
use crate::terminal::Terminal;

fn main() -> ExitCode {
    exhaustion::guard();
    #[cfg(target_env = "gnu")]
    heap::prepare();
    let mut terminal = Terminal::default();
    let mut peer_code = None;
    let status = match Arguments::read() {
        Ok(arguments) => {
            terminal.unattended = arguments.unattended;
            exhaustion::prepare(&arguments, &Outcome::default());
            let outcome = run::run(&arguments, &mut terminal);
            exhaustion::take_the_floor();
            exhaustion::prepare(&arguments, &outcome);
            if arguments.json {
                print_document(&mut terminal, Some(&arguments), &outcome);
            } else {
                text::conclude(&mut terminal, &arguments, &outcome);
            }
            peer_code = arguments.peer.and_then(|peer| peer.code(&outcome));
            outcome.status
        }
        Err(Rejection::Help(text)) => {
            terminal.print(|out| out.write_all(text.as_bytes()));
            Status::Clean
        }
        Err(Rejection::Usage { failure, json }) => {
            if json {
                let outcome = Outcome { status: Status::Usage, failure: Some(failure), ..Outcome::default() };
                print_document(&mut terminal, None, &outcome);
            } else {
                text::complain(&terminal, &failure);
            }
            Status::Usage
        }
    };
    // A verdict that nobody could read is no verdict, but a write must be owned up to regardless.
    let lost = terminal.lost_output()
        && !matches!(status, Status::Repaired | Status::PartlyRepaired | Status::Undone | Status::Succeeded);
    ExitCode::from(if lost { Status::Failed.code() } else { peer_code.unwrap_or(status.code()) })
}

/// It is made whole first, so that running out of memory cannot leave half of one.
fn print_document(terminal: &mut Terminal, arguments: Option<&Arguments>, outcome: &Outcome) {
    terminal.print(|out| {
        let mut document = Vec::new();
        json::write(&mut document, arguments, outcome)?;
        out.write_all(&document)
    });
}
