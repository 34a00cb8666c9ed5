//! The verb `explore`, as calls to the library.

mod arguments;
mod report;

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use repair_analysis::explore::{Error, Extent, PowerCuts, Visit, WriteLog};
use repair_api::{Access, Image, Report, Spec, StoreError};

pub use self::arguments::{EXIT_CODES, Request};
pub use self::report::Explored;
use self::report::Visited;
use crate::failure::Failure;
use crate::outcome::Status;
use crate::run::Run;
use crate::terminal::with_progress;
use crate::text::escape;

impl Run<'_> {
    pub fn explore(&mut self, request: &Request) -> Result<Status, repair_api::Error> {
        let (status, kind, subject, error) = match self.try_explore(request) {
            Ok(status) => return Ok(status),
            Err(Error::Check(error)) => return Err(error),
            Err(error @ Error::Log(_)) => (Status::Failed, "log", &request.log, error),
            Err(error @ Error::Diverged { .. }) => (Status::Usage, "selection", &request.log, error),
            Err(error) => (Status::Failed, "format", &request.input.image, error),
        };
        let message = format!("{}: {}", escape(subject), escape(&error.to_string()));
        self.outcome.failure = Some(Failure { kind, message, hint: None, diagnostics: None });
        Ok(status)
    }

    fn try_explore(&mut self, request: &Request) -> Result<Status, Error> {
        let given = request.input.spec.as_ref().map(Spec::find).transpose()?;
        request.output.as_deref().map(StoreError::if_exists).transpose().map_err(repair_api::Error::from)?;
        let image = self.open(Access::Read, None)?;
        let (spec, memory) = (self.choose(given, &image)?, image.memory()?);
        // Otherwise the wrong spec would look like damage in every state.
        let unchecked = image.check(&spec, &self.options)?.unchecked;
        self.outcome.checked = Some(Report { unchecked, ..Report::default() });
        self.outcome.culprit = Some(request.log.clone());
        let log = WriteLog::read(Image::open(&request.log, Access::Read)?.memory()?, memory)?;
        self.outcome.culprit = None;

        let (cuts, mut visited) = (PowerCuts::new(memory, &log, request.sector)?, Vec::new());
        let done = AtomicUsize::new(0);
        let mut list = |visit: &Visit| {
            done.fetch_add(1, Relaxed);
            visited.extend(self.arguments.verbose.then(|| Visited::new(visit)));
        };
        let found = with_progress(
            || format!("exploring: {} states; Ctrl-C reports on those", done.load(Relaxed)),
            || cuts.explore(&spec, &self.options, &request.search(), &mut [&mut list]),
        )?;
        let worst = found.counterexamples.first().map(|example| &example.schedule);
        if let Some((path, schedule)) = request.output.as_ref().zip(worst.or(request.replay.as_ref())) {
            self.terminal.writing("copying", || image.write_patched(path, &cuts.patch(schedule)))?;
            self.outcome.copy = Some(path.clone());
        }
        let status = match (worst, found.extent, &log.gap) {
            (Some(_), ..) => Status::Violations,
            (None, Extent::Exhaustive | Extent::WithinDepth, None) => Status::Clean,
            _ => Status::Inconclusive,
        };
        let explored = Explored::new(found, &cuts, log.gap.clone(), visited);
        if !self.arguments.json {
            explored.show(self.terminal, self.arguments.verbose);
        }
        self.outcome.explored = Some(explored);
        Ok(status)
    }
}
