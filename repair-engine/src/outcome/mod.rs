//! What the engine gives back. Damage is data; an [`Error`] means that it could not run.

mod census;
mod error;
mod files;
mod plan;
mod report;

pub use census::*;
pub use error::*;
pub use files::*;
pub use plan::*;
pub use report::*;
