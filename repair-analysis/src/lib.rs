//! Tools for the author of a spec, and for finding the bug behind damage. They print nothing and write no file.

pub mod cases;
pub mod exhibit;
pub mod explore;
pub mod infer;
pub mod lint;
pub mod model;
#[cfg(feature = "smt")]
pub mod prove;
mod source;
pub mod stress;
pub mod watch;
mod wording;

pub use source::Quote;

const NO_PARTS: &str = "it has parts, and only `check` and `fix` look inside those; give the image of one part";

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Manual;
