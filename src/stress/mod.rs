//! The verb `stress`, as calls to the library.

mod arguments;
mod json;
mod text;

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use repair_analysis::stress::{Error, Row, Selection, Stress, Trial};
use repair_api::{Access, Spec, StoreError};

pub use self::arguments::{EXIT_CODES, Request};
pub use self::json::Json;
use self::text::show;
pub use self::text::verdict;
use crate::failure::Failure;
use crate::outcome::Status;
use crate::run::Run;

/// What a stress test found.
pub struct Stressed {
    seed: u64,
    /// Empty for a single case.
    rows: Vec<Row>,
    trials: Vec<Trial>,
}

impl Run<'_> {
    pub fn stress(&mut self, request: &Request) -> Result<Status, repair_api::Error> {
        let error = match self.try_stress(request) {
            Ok(status) => return Ok(status),
            Err(Error::Run(error)) => return Err(error),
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
        let given = request.input.spec.as_ref().map(Spec::find).transpose()?;
        request.output.as_deref().map(StoreError::if_exists).transpose().map_err(repair_api::Error::from)?;
        let image = self.open(Access::Read, None)?;
        let (spec, memory) = (self.choose(given, &image)?, image.memory()?);
        let stress = self.terminal.reading("finding the fields", || Stress::new(&spec, memory, &self.options))?;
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
        let (total, done) = (cases.len(), AtomicUsize::new(0));
        let trials = crate::terminal::with_progress(
            || format!("stressing: {} of {total} cases", done.load(Relaxed)),
            || stress.run(cases, || _ = done.fetch_add(1, Relaxed)),
        )?;
        let rows = if request.case.is_some() { Vec::new() } else { stress.table(&selection, &trials) };
        let status = if trials.iter().any(|trial| trial.verdict.is_hole()) { Status::Holes } else { Status::NoHoles };
        let stressed = self.outcome.stressed.insert(Stressed { seed: request.seed, rows, trials });
        if !self.arguments.json {
            show(self.terminal, self.arguments.verbose, stressed);
        }
        Ok(status)
    }
}
