//! Checks bytes against a spec and plans repairs. Prints nothing and writes no file.

mod options;
mod outcome;

pub use options::{Control, Options};
pub use outcome::*;
