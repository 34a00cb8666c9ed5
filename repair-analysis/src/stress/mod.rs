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
mod checksums;
mod concealment;
mod damage;
mod schedule;
mod table;
mod trial;

use foldhash::HashSet;
use repair_api::{EngineError, Memory, Message, Options, Patch, Report, Spec};
use repair_engine::FieldMap;
use repair_store::{Overlay, ReadError};
use spec_lang::typed::FieldId;

pub use self::case::{Case, Selection};
pub(crate) use self::concealment::{bytes, chunks};
pub use self::damage::Way;
pub use self::schedule::Partial;
pub use self::table::Row;
pub(crate) use self::trial::Attempt;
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
    /// The damage of a [case](crate::cases::Case) does not fit the image.
    #[error("the damage cannot be done: {0}")]
    Damage(String),
    /// The outside checker cannot be asked, or objects to the healthy image.
    #[error("{0}")]
    Checker(Message),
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

/// Another judge of an image than the spec. It gives its objection, if it has one.
pub type Checker<'a> = &'a (dyn Fn(&dyn Memory) -> Result<Option<Message>, Error> + Sync);

/// A healthy image, and where its fields are.
pub struct Stress<'a> {
    spec: &'a Spec,
    /// With its notes refreshed: every fix would do that, and so none would be exact.
    pub(crate) healthy: Overlay<'a>,
    field_map: FieldMap,
    checksums: HashSet<FieldId>,
    checker: Option<Checker<'a>>,
    /// For one case. The cases share out the threads.
    pub(crate) options: Options,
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
        let (parallel, options) = (
            options.parallel,
            Options { parallel: false, detail: 1, listing: repair_api::Listing::Nothing, ..options.clone() },
        );
        let checksums = checksums::checksum_fields(spec.typed());
        Ok(Self { spec, healthy, field_map, checksums, checker: None, options, parallel })
    }

    /// From now on `checker` judges every result too. Fails unless it accepts the healthy image.
    pub fn ask(&mut self, checker: Checker<'a>) -> Result<(), Error> {
        if let Some(objection) = checker(&self.healthy)? {
            return Err(Error::Checker(Message([b"the checker rejects the healthy image: ", &*objection.0].concat())));
        }
        self.checker = Some(checker);
        Ok(())
    }

    /// What turns the image into the damaged one of a case.
    pub fn patch(&self, case: &Case) -> Result<Patch, Error> {
        self.patch_with(&case.damage)
    }

    pub(crate) fn patch_with(&self, damage: &Patch) -> Result<Patch, Error> {
        let mut damaged = self.healthy.fork();
        damaged.apply(damage)?;
        Ok(damaged.patch()?)
    }
}
