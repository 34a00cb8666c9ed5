//! Damages each field of a healthy image in turn, repairs it on an overlay, and sees what is left.
//!
//! ```
//! use repair_analysis::stress::{Selection, Stress, Verdict};
//! use repair_api::{Options, Slice, Spec};
//!
//! let spec = Spec::compile(
//!     "pair.dsl",
//!     "struct Pair { value: u8, double: u8 }
//!      root P: Pair @ 0;
//!      external P.double = 2 * P.value;",
//! )?;
//! let (image, options) = (Slice::new(&[4, 8]), Options::default());
//! let stress = Stress::new(&spec, &image, &options)?;
//! let cases = stress.cases(&Selection { fields: vec!["Pair.double".into()], ..Selection::default() })?;
//! let trials = stress.run(cases, || {})?;
//! assert!(trials.iter().all(|trial| trial.verdict == Verdict::Exact));
//! # Ok::<(), repair_analysis::stress::Error>(())
//! ```

mod case;
mod damage;
mod table;
mod trial;

use rayon::prelude::*;
use repair_api::{EngineError, Memory, Options, Patch, Report, Spec};
use repair_engine::FieldMap;
use repair_store::{Overlay, ReadError};

pub use self::case::{Case, Selection};
pub use self::damage::Way;
pub use self::table::Row;
pub use self::trial::{Trial, Verdict};

/// Why there is no table.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The image is damaged already, so there is nothing to compare a repair with.
    #[error("it is not healthy, and a stress test must start from a healthy image")]
    Unhealthy(Report),
    /// No field of this name, or in a struct of this name, has an instance.
    #[error("it has no field or struct called {0:?}")]
    UnknownField(String),
    /// No case has this name.
    #[error("it has no case called {0:?}")]
    UnknownCase(String),
    /// The image could not be read or checked.
    #[error(transparent)]
    Run(#[from] repair_api::Error),
}

impl From<EngineError> for Error {
    fn from(error: EngineError) -> Self {
        Self::Run(error.into())
    }
}

impl From<ReadError> for Error {
    fn from(error: ReadError) -> Self {
        EngineError::Read(error).into()
    }
}

/// A healthy image, and where its fields are.
pub struct Stress<'a> {
    spec: &'a Spec,
    /// With its notes refreshed: every fix would do that, and so none would be exact.
    healthy: Overlay<'a>,
    field_map: FieldMap,
    /// For one case. The cases share out the threads.
    options: Options,
    parallel: bool,
}

impl<'a> Stress<'a> {
    /// Fails unless the image is clean.
    pub fn new(spec: &'a Spec, image: &'a dyn Memory, options: &Options) -> Result<Self, Error> {
        let report = spec.check_memory(image, options)?;
        if !report.is_clean() {
            return Err(Error::Unhealthy(report));
        }
        let mut healthy = Overlay::new(image);
        if !report.findings.is_empty() {
            healthy.apply(&spec.plan_memory(image, options)?.patch)?;
        }
        let field_map = repair_engine::inspect(spec.typed(), &healthy, options, |model| model.field_map(0..u64::MAX))?;
        let (parallel, options) = (options.parallel, Options { parallel: false, detail: 1, ..options.clone() });
        Ok(Self { spec, healthy, field_map, options, parallel })
    }

    /// Tries each case, and calls `done` after each. The trials are in the order of the cases.
    pub fn run(&self, cases: Vec<Case>, done: impl Fn() + Sync) -> Result<Vec<Trial>, Error> {
        let run = |case| self.trial(case).inspect(|_| done());
        if self.parallel {
            cases.into_par_iter().with_max_len(1).map(run).collect()
        } else {
            cases.into_iter().map(run).collect()
        }
    }

    /// What turns the image into the damaged one of a case.
    pub fn patch(&self, case: &Case) -> Result<Patch, Error> {
        let mut damaged = self.healthy.fork();
        damaged.apply(&case.damage)?;
        Ok(damaged.patch()?)
    }
}
