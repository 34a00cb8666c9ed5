//! Checks bytes against a spec and plans repairs. Prints nothing and writes no file.
//!
//! `pipeline.rs` shows the way from bytes to a report or a plan. `docs/architecture.md` gives the order of the layers.

mod analysis;
mod check;
mod explain;
mod facts;
mod field_map;
mod files;
mod functions;
mod incremental;
mod inspect;
mod lanes;
mod lower;
mod machine;
mod meter;
mod model;
pub mod monitor;
mod options;
mod outcome;
mod pipeline;
mod planner;
mod program;
mod query;
#[cfg(feature = "smt")]
pub mod smt;
mod timeline;
mod unreadable;

pub use self::check::Identity;
pub use self::field_map::{Bits, FieldMap, Instance, Instances, MOST_INSTANCES};
pub use self::files::read_file;
pub use self::functions::{Argument, Functions, Parameter};
pub use self::incremental::{Effort, Incremental, Touch};
pub use self::inspect::{Derivation, Fact, Ground, Inspector};
pub use self::model::Prepared;
pub use self::options::{Control, Listing, Options};
pub use self::outcome::*;
pub use self::pipeline::{
    Recovery, Relation, Replayed, check, compare, coupled, effects, holds, identify, inspect, model, plan, recover,
    replayed, values,
};
pub use self::timeline::{Passage, Timeline};
