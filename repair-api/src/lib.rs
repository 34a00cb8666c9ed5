//! Checks and repairs bytes, files and block devices from a short spec. Prints nothing.
//!
//! Compile or detect a [`Spec`], then use it on a slice, or on an [`Image`]. Damage is data, in a
//! [`Report`] or a [`Plan`]; an [`Error`] means that the work could not be done.
//!
//! ```
//! use repair_api::{Loss, Spec, apply};
//!
//! let spec = Spec::compile(
//!     "pair.dsl",
//!     "struct Pair { value: u8, double: u8 }
//!      root P: Pair @ 0;
//!      external P.double = 2 * P.value;",
//! )?;
//! let mut bytes = [4, 9];
//! assert!(!spec.check(&bytes)?.is_clean());
//!
//! let plan = spec.plan(&bytes)?;
//! apply(&plan, &mut bytes, Loss::Refuse)?;
//! assert_eq!(bytes, [4, 8]);
//! # Ok::<(), repair_api::Error>(())
//! ```

mod beside;
mod consent;
mod error;
mod files;
mod image;
mod logs;
#[cfg(not(feature = "built-in"))]
mod no_built_ins;
mod parts;
mod source;
mod spec;

pub use consent::{Loss, apply, approve};
pub use error::Error;
pub use files::{Entry, Files, Progress, Remark};
pub use image::{Fix, Image};
pub use repair_engine::monitor;
pub use repair_engine::{
    Amount, Argument, Candidate, Census, Change, ChangeDetail, Confidence, Control, Effect, End, Error as EngineError,
    Explanation, FileFate, FileKind, FileState, Finding, Functions, Grade, Listed, Listing, Location, Message, Moved,
    Options, Parameter, Part, PartState, Plan, Report, Severity, Shortage, Suspect, Violation,
};
pub use repair_store::{
    Access, Error as StoreError, JournalFault, Memory, Patch, Regions, Settings, Slice, Use, Written,
};
pub use source::{SourceError, looks_like_spec};
pub use spec::Spec;
pub use spec_lang::Diagnostics;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Manual;
