//! The verb `test`, as calls to the library.

mod arguments;
mod files;
mod json;
mod text;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;
use repair_analysis::cases::{Case, Tested};
use repair_analysis::stress::{self, Stress};
use repair_api::{EngineError, Error, Memory, Slice, Spec, StoreError};
use repair_store::Overlay;

pub use self::arguments::{EXIT_CODES, Request};
pub use self::json::Json;
use crate::failure::Failure;
use crate::outcome::Status;
use crate::run::Run;
use crate::terminal::with_progress;
use crate::text::escape;

/// What came of the cases of one file.
pub struct Results {
    file: PathBuf,
    /// In the order of the file.
    tested: Vec<Tested>,
}

/// Why there are no results.
enum Stop {
    Run(Error),
    Other(Status, Failure),
}

impl From<Failure> for Stop {
    fn from(failure: Failure) -> Self {
        Self::Other(Status::Failed, failure)
    }
}

impl Run<'_> {
    pub fn test(&mut self, request: &Request) -> Result<Status, Error> {
        let spec = Spec::find(&request.spec)?;
        self.outcome.spec = Some(spec.name().into());
        request.output.as_deref().map(StoreError::if_exists).transpose()?;
        let file = request.cases.clone().unwrap_or_else(|| request.spec.with_extension("cases.toml"));
        let tested = match self.test_file(request, &spec, &file) {
            Ok(tested) => tested,
            Err(Stop::Run(error)) => return Err(error),
            Err(Stop::Other(status, failure)) => {
                self.outcome.failure = Some(failure);
                return Ok(status);
            }
        };
        // A case that cannot be tried has no damaged image.
        self.outcome.copy = request.output.clone().filter(|_| tested[0].verdict.is_some());
        let results = self.outcome.tested.insert(Results { file, tested });
        if !self.arguments.json {
            results.show(self.terminal, self.arguments.verbose);
        }
        Ok(if results.tested.iter().all(|it| it.failure.is_none()) { Status::CasesPass } else { Status::CasesFail })
    }

    fn test_file(&self, request: &Request, spec: &Spec, file: &Path) -> Result<Vec<Tested>, Stop> {
        let mut cases = files::cases(file)?;
        if let Some(name) = &request.case {
            cases.retain(|case| case.name == *name);
            if cases.is_empty() {
                let message = format!("{}: it has no case called \"{}\"", escape(file), escape(name));
                let failure = Failure { kind: "selection", message, hint: None, diagnostics: None };
                return Err(Stop::Other(Status::Usage, failure));
            }
        }
        // Each image is unpacked and mapped once, and only one is held at a time.
        cases.sort_by(|a, b| a.image.cmp(&b.image));
        let (done, mut tested) = (AtomicUsize::new(0), Vec::new());
        let work = || {
            cases.chunk_by(|a, b| a.image == b.image).try_for_each(|cases| {
                let (bytes, name) = files::image(file, &cases[0])?;
                match self.test_image(request, spec, (&Slice::new(&bytes), &name), cases, &done) {
                    Ok(more) => tested.extend(more),
                    Err(stress::Error::Checker(why)) => return Err(Failure::of_checker(&why, &name).into()),
                    Err(stress::Error::Run(error)) if !is_about_the_image(&error) => return Err(Stop::Run(error)),
                    Err(error) => tested.extend(cases.iter().map(|case| case.untried(&error))),
                }
                Ok(())
            })
        };
        with_progress(|| format!("testing: {} of {} cases", done.load(Relaxed), cases.len()), work)?;
        tested.sort_by_key(|it| it.case.line);
        Ok(tested)
    }

    fn test_image(
        &self,
        request: &Request,
        spec: &Spec,
        (image, name): (&dyn Memory, &Path),
        cases: &[Case],
        done: &AtomicUsize,
    ) -> Result<Vec<Tested>, stress::Error> {
        let checker = |memory: &dyn Memory| request.checker.ask(memory, name, &self.options);
        let mut stress = Stress::new(spec, image, &self.options)?;
        if request.checker.is_given() {
            stress.ask(&checker)?;
        }
        let run = |case: &Case| case.run(&stress).inspect(|_| _ = done.fetch_add(1, Relaxed));
        let tested: Vec<_> = match self.options.parallel {
            true => cases.par_iter().with_max_len(1).map(run).collect::<Result<_, _>>()?,
            false => cases.iter().map(run).collect::<Result<_, _>>()?,
        };
        if let Some(path) = &request.output {
            let mut damaged = Overlay::new(image);
            damaged.apply(&cases[0].patch(&stress)?)?;
            let failed = |cause| Error::from(StoreError::Copy { path: path.clone(), cause });
            crate::sparse::write(&damaged, path).map_err(failed)?;
        }
        Ok(tested)
    }
}

/// A spec that no longer takes an image fails that image's cases, and the others still run.
fn is_about_the_image(error: &Error) -> bool {
    matches!(error, Error::Empty) || matches!(error, Error::Engine(error) if EngineError::is_about_the_bytes(error))
}
