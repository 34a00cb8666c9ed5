//! The verb `run`, as a call to the supervisor.

use std::io;
use std::process::Command;

use repair_api::{Error as ApiError, Loss, Options, Plan, Spec};
use repair_supervisor::{Conclusion, Error, Event, Limits, Observer, State, supervise};

use crate::arguments::{Arguments, Supervise};
use crate::failure::Failure;
use crate::outcome::{Incident, Outcome, StateFound, Status};
use crate::terminal::Terminal;
use crate::text;

/// A supervisor may run for years, so it remembers only this many.
const INCIDENTS: usize = 100;

struct Watcher<'a> {
    arguments: &'a Arguments,
    terminal: &'a Terminal,
    outcome: Outcome,
}

pub fn run(arguments: &Arguments, request: &Supervise, options: Options, terminal: &Terminal) -> Outcome {
    let outcome = Outcome { incidents: Some(Vec::new()), ..Outcome::default() };
    let mut watcher = Watcher { arguments, terminal, outcome };
    let result = watcher.supervise(request, options);
    let mut outcome = watcher.outcome;
    match result {
        Ok(Conclusion::Succeeded) => outcome.status = Status::Succeeded,
        Ok(Conclusion::Stopped) => outcome.status = Status::Cancelled,
        Ok(conclusion) => outcome.failure = Some(Failure::gave_up(conclusion, &outcome, request)),
        Err(Error::State(error)) => outcome.fail(error, &arguments.command),
        Err(error) => outcome.failure = Some(Failure::of_supervisor(&error, request)),
    }
    outcome
}

impl Watcher<'_> {
    fn supervise(&mut self, request: &Supervise, options: Options) -> Result<Conclusion, Error> {
        let spec = request.spec.as_ref().map(Spec::find).transpose()?;
        self.outcome.spec = spec.as_ref().map(|spec| spec.name().into());
        let mut state = State::new(&request.state, spec);
        state.loss = if request.allow_loss { Loss::Allow } else { Loss::Refuse };
        state.journals = request.keep_journals.unwrap_or(state.journals);
        (state.check_first, state.ignore_writers, state.options) =
            (request.check_first, request.ignore_writers, options);
        let usual = Limits::default();
        let limits = Limits {
            restarts: request.max_restarts.unwrap_or(usual.restarts),
            retries: request.retries.unwrap_or(usual.retries),
            delay: request.delay.unwrap_or(usual.delay),
            reset_after: request.reset_after.unwrap_or(usual.reset_after),
            grace: request.grace.unwrap_or(usual.grace),
        };
        let json = self.arguments.json;
        let command = || {
            let mut command = Command::new(&request.command[0]);
            command.args(&request.command[1..]);
            if json {
                // Standard output is the document's alone.
                command.stdout(io::stderr());
            }
            command
        };
        supervise(state, limits, command, self)
    }
}

impl Observer for Watcher<'_> {
    fn event(&mut self, event: Event) {
        if !self.arguments.json {
            text::announce(self.terminal, self.arguments, &self.outcome, &event);
        }
        let (outcome, mut found) = (&mut self.outcome, None);
        let incidents = outcome.incidents.get_or_insert_default();
        match event {
            Event::Failed(ending) => {
                incidents.drain(..incidents.len().saturating_sub(INCIDENTS - 1));
                incidents.push(Incident { ending, state: None, plan: None, written: None });
                (outcome.plan, outcome.written) = (None, None);
            }
            Event::Resumed(written) => outcome.resumed = Some(written),
            Event::Absent => found = Some(StateFound::Absent),
            Event::Clean => found = Some(StateFound::Clean),
            Event::Planned { spec, plan } => {
                (outcome.spec, outcome.plan, found) = (Some(spec), Some(plan), Some(StateFound::Damaged));
            }
            Event::Repaired(written) => (outcome.written, found) = (Some(written), Some(StateFound::Repaired)),
            Event::Leftovers(_) | Event::JournalsRemain(_) | Event::Restarting { .. } => {}
        }
        if let Some(incident) = incidents.last_mut().filter(|_| found.is_some()) {
            (incident.state, incident.plan, incident.written) = (found, outcome.plan.clone(), outcome.written.clone());
        }
    }

    fn consent(&mut self, _plan: &Plan) -> Result<bool, ApiError> {
        Ok(!self.arguments.json && self.terminal.ask_afresh(text::QUESTION)?)
    }
}
