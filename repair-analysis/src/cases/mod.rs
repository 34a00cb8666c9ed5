//! The cases that an author keeps beside a spec: an image, some damage, and what a fix must make of it.
//!
//! ```
//! use repair_analysis::{cases, stress::Stress};
//! use repair_api::{Options, Slice, Spec};
//!
//! let spec = Spec::compile("pair.dsl", "root v: u8[2] @ 0; external v[1] = 2 * v[0];")?;
//! let file = "[[case]]
//!     name = 'a wrong double'
//!     image = 'pair.img'
//!     damage = { at = 1, bytes = '09' }
//!     expect = 'exact'";
//! let (image, options) = (Slice::new(&[4, 8]), Options::default());
//! let stress = Stress::new(&spec, &image, &options)?;
//! assert!(cases::parse(file)?[0].run(&stress)?.failure.is_none());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod damage;
mod differences;
mod expectation;
mod file;

use std::path::PathBuf;

use self::damage::Step;
pub use self::differences::Difference;
pub use self::expectation::{Expect, Tested};
pub use self::file::{Mistake, parse};

/// One case of a file.
#[derive(Clone, Debug)]
pub struct Case {
    /// No other case of its file has it.
    pub name: String,
    /// The line of its name, counted from 1.
    pub line: usize,
    /// The healthy image, from the folder of the file.
    pub image: PathBuf,
    /// What must come of it.
    pub expect: Expect,
    damage: Vec<Step>,
    /// Whether the fix must ask before it writes.
    consent: bool,
    /// Words that the report must have.
    reports: Option<String>,
}
