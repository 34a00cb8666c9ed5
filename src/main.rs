//! The `repair` command: arguments in, words or JSON out.

mod arguments;
mod coverage;
mod explore;
mod failure;
mod fsck;
mod generate;
#[cfg(target_env = "gnu")]
mod heap;
mod html;
mod infer;
mod json;
mod lint;
mod model;
mod outcome;
mod parts;
mod prove;
mod run;
mod specs;
mod stress;
mod supervise;
mod terminal;
mod text;
mod watch;

use std::process::ExitCode;

use crate::arguments::{Arguments, Rejection};
use crate::outcome::{Outcome, Status};
use crate::terminal::Terminal;

fn main() -> ExitCode {
    #[cfg(target_env = "gnu")]
    heap::prepare();
    let mut terminal = Terminal::default();
    let status = match Arguments::read() {
        Ok(arguments) => {
            terminal.unattended = arguments.unattended;
            let outcome = run::run(&arguments, &mut terminal);
            if arguments.json {
                terminal.print(|out| json::write(out, Some(&arguments), &outcome));
            } else {
                text::conclude(&mut terminal, &arguments, &outcome);
            }
            outcome.status
        }
        Err(Rejection::Help(text)) => {
            terminal.print(|out| out.write_all(text.as_bytes()));
            Status::Clean
        }
        Err(Rejection::Usage { failure, json }) => {
            if json {
                let outcome = Outcome { status: Status::Usage, failure: Some(failure), ..Outcome::default() };
                terminal.print(|out| json::write(out, None, &outcome));
            } else {
                text::complain(&terminal, &failure);
            }
            Status::Usage
        }
    };
    // A verdict that nobody could read is no verdict, but a write must be owned up to regardless.
    let lost = terminal.lost_output()
        && !matches!(status, Status::Repaired | Status::PartlyRepaired | Status::Undone | Status::Succeeded);
    ExitCode::from(if lost { Status::Failed } else { status }.code())
}
