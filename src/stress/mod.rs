//! The verb `stress`, as calls to the library.

mod arguments;
mod json;
mod progress;
mod text;

use std::collections::BTreeSet;
use std::time::Instant;

use repair_analysis::stress::{Error, Partial, Row, Selection, Stress, Trial};
use repair_api::{Access, EngineError, Memory, Spec, StoreError};

pub use self::arguments::{EXIT_CODES, Request};
pub use self::json::{Json, key};
use self::progress::Progress;
use self::text::show;
use crate::failure::Failure;
use crate::outcome::Status;
use crate::run::Run;

/// What a stress test found.
pub struct Stressed {
    seed: u64,
    /// Empty for a single case.
    rows: Vec<Row>,
    trials: Vec<Trial>,
    /// The cases that an early stop has left, and the fields that it has left without any.
    untried: usize,
    untried_fields: usize,
    has_checker: bool,
}

impl Run<'_> {
    pub fn stress(&mut self, request: &Request) -> Result<Status, repair_api::Error> {
        let error = match self.try_stress(request) {
            Ok(status) => return Ok(status),
            Err(Error::Run(error)) => return Err(error),
            Err(Error::Checker(why)) => {
                self.outcome.failure = Some(Failure::of_checker(&why, &request.input.image));
                return Ok(Status::Failed);
            }
            Err(error) => error,
        };
        let message = format!("{}: {error}", crate::text::escape(&request.input.image));
        let (status, kind, hint) = match error {
            Error::Unhealthy(report) => {
                self.outcome.checked = Some(report);
                (
                    Status::Failed,
                    "unhealthy",
                    "`repair check` says what is wrong; `repair fix --output COPY` makes a healthy copy.",
                )
            }
            _ => (Status::Usage, "selection", "Without --field and --case, the report names those that there are."),
        };
        self.outcome.failure = Some(Failure { kind, message, hint: Some(hint), diagnostics: None });
        Ok(status)
    }

    fn try_stress(&mut self, request: &Request) -> Result<Status, Error> {
        self.options.deadline = request.budget.and_then(|time| Instant::now().checked_add(time));
        let given = request.input.spec.as_ref().map(Spec::find).transpose()?;
        request.output.as_deref().map(StoreError::if_exists).transpose().map_err(repair_api::Error::from)?;
        let image = self.open(Access::Read, None)?;
        let (spec, memory) = (self.choose(given, &image)?, image.memory()?);
        let checker = |memory: &dyn Memory| request.checker.ask(memory, &request.input.image, &self.options);
        let mut stress = self.terminal.reading("finding the fields", || Stress::new(&spec, memory, &self.options))?;
        let has_checker = request.checker.is_given();
        if has_checker {
            stress.ask(&checker)?;
        }
        let selection = Selection { seed: request.seed, samples: request.samples.get(), fields: request.field.clone() };
        let cases = match &request.case {
            Some(name) => vec![stress.case(name, request.seed)?],
            None => stress.cases(&selection)?,
        };
        if let Some(path) = &request.output {
            let patch = stress.patch(&cases[0])?;
            self.terminal.writing("copying", || image.write_patched(path, &patch))?;
            self.outcome.copy = Some(path.clone());
        }
        let (total, mut fields) = (cases.len(), BTreeSet::from_iter(cases.iter().map(|case| case.field.clone())));
        let progress = Progress::new(total, Some(&*self.terminal).filter(|_| !self.arguments.json));
        let Partial { trials, stop } = crate::terminal::with_progress(
            || progress.line(),
            || stress.run_until_stopped(cases, |trial| progress.count(trial)),
        );
        trials.iter().for_each(|trial| _ = fields.remove(&trial.case.field));
        let rows = if request.case.is_some() { Vec::new() } else { stress.table(&selection, &trials) };
        let status = match trials.iter().any(|trial| trial.verdict.is_hole()) {
            true => Status::Holes,
            false if fields.is_empty() => Status::NoHoles,
            false => Status::Inconclusive,
        };
        let (untried, untried_fields) = (total - trials.len(), fields.len());
        let stressed = Stressed { seed: request.seed, rows, trials, untried, untried_fields, has_checker };
        let stressed = self.outcome.stressed.insert(stressed);
        if !self.arguments.json {
            show(self.terminal, self.arguments.verbose, stressed);
        }
        match stop {
            None | Some(Error::Run(repair_api::Error::Engine(EngineError::Deadline))) => Ok(status),
            Some(error) => Err(error),
        }
    }
}
