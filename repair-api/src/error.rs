//! Why the work could not be done.

use std::path::PathBuf;

#[cfg(not(feature = "built-in"))]
use crate::no_built_ins as repair_specs;
use crate::{Diagnostics, EngineError, SourceError, Spec, StoreError};

/// Why the work could not be done. Messages are safe for a terminal, and do not name the image.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The spec's file could not be read as text.
    #[error("cannot use {path:?} as a spec: {cause}")]
    Source {
        /// The file.
        path: PathBuf,
        /// Why.
        cause: SourceError,
    },
    /// The spec has mistakes.
    #[error("{0}")]
    Compile(Diagnostics),
    /// No built-in spec has this name.
    #[error("there is no spec called {0:?}; the built-in ones are: {names}", names = Spec::built_in_names().join(", "))]
    UnknownSpec(String),
    /// The image has no bytes.
    #[error("it is empty")]
    Empty,
    /// No built-in spec recognises the image.
    #[error("its format is not one that a built-in spec knows")]
    UnknownFormat,
    /// The image has a known format, such as "an NTFS volume", but there is no spec for it.
    #[error("it is {0}, which no built-in spec covers{advice}", advice = advice(.0))]
    ForeignFormat(String),
    /// A file beside the image, such as a database's log, holds some of its state.
    #[error("{message} ({path:?})")]
    Beside {
        /// That file.
        path: PathBuf,
        /// What the spec says of it.
        message: String,
    },
    /// All these built-in specs recognise the image.
    #[error("it has the signatures of several formats: {}", .0.join(", "))]
    AmbiguousFormat(Vec<&'static str>),
    /// The part, offset or option that was chosen cannot be used, for this reason.
    #[error("{0}")]
    Choice(String),
    /// The spec has no `extract` and no `asset`.
    #[error("its spec names no files")]
    NoFiles,
    /// The image has no file with this path.
    #[error("it holds no {0:?}")]
    NoSuchFile(PathBuf),
    /// Checking or planning gave no verdict.
    #[error(transparent)]
    Engine(EngineError),
    /// The image or its journal could not be opened or written.
    #[error(transparent)]
    Store(StoreError),
    /// The plan does not end consistent, so it is never written.
    #[error("no repair was found that makes it consistent")]
    NotRepairable,
    /// The plan discards data, and [`Loss::Allow`](crate::Loss::Allow) was not given.
    #[error("the repair would discard data")]
    WouldLose,
    /// The caller asked to stop, and nothing was written.
    #[error("cancelled")]
    Cancelled,
}

fn advice(format: &str) -> String {
    repair_specs::advice(format).map(|advice| format!("; {advice}")).unwrap_or_default()
}

impl From<EngineError> for Error {
    fn from(error: EngineError) -> Self {
        match error {
            EngineError::Cancelled => Self::Cancelled,
            other => Self::Engine(other),
        }
    }
}

impl From<StoreError> for Error {
    fn from(error: StoreError) -> Self {
        match error {
            StoreError::Cancelled => Self::Cancelled,
            other => Self::Store(other),
        }
    }
}
