//! What the engine gives back. Damage is data; an [`Error`] means that it could not run.

mod error;
mod plan;
mod report;

pub use error::*;
pub use plan::*;
pub use report::*;
