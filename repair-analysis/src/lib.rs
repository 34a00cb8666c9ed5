//! Tools for the author of a spec. They print nothing and write no file.

pub mod exhibit;
pub mod infer;
pub mod lint;
pub mod model;
#[cfg(feature = "smt")]
pub mod prove;
mod source;
pub mod stress;

pub use source::Quote;
