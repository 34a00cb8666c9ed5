//! Checks and repairs a running program's own state. Prints nothing and starts no thread.
//!
//! A [`Setup`] holds a spec, the host's functions and the [`Policies`]. A [`Store`] is typed state for safe Rust.
//! It is built on [`State`], which works with addresses and can use memory that the caller owns.

pub mod collections;
mod error;
mod file;
mod layout;
mod mismatch;
pub mod monitors;
mod policy;
mod setup;
mod space;
mod state;
mod store;
mod verdict;

pub use error::Error;
pub use file::Sharing;
pub use layout::{Field, Layout, Shape, Struct};
pub use mismatch::Mismatch;
pub use policy::{Policies, Policy, Schedule};
pub use repair_api::{
    Argument, Change, Confidence, Effect, End, Finding, Grade, Loss, Options, Parameter, Plan, Report, Settings, Spec,
    Suspect, Violation,
};
pub use repair_derive::{Layout, stored, transaction};
pub use setup::Setup;
pub use space::{Allocator, Arena, Comparing, Kind};
pub use state::{Answer, Standing, State, Statistics};
pub use store::{Failure, Plain, Ptr, SetAside, Store, Stored, Transaction, panic_message};
pub use verdict::{Moment, Scope, Verdict};
#[doc(hidden)]
pub use zerocopy;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Manual;

#[cfg(doctest)]
#[doc = include_str!("monitors/README.md")]
struct Monitoring;

#[cfg(doctest)]
#[doc = include_str!("collections/README.md")]
struct Structures;
