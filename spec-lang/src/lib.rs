//! Turns the text of a spec into a [`Spec`]. Reads no image.
//!
//! ```
//! let text = "root count: u8 @ 0; constraint small: count < 10;";
//! let spec = spec_lang::compile("toy.dsl", text, &mut |path| std::fs::read_to_string(path))?;
//! assert_eq!(spec.constraints.len(), 1);
//! # Ok::<(), spec_lang::Diagnostics>(())
//! ```

mod analysis;
mod compile;
mod diagnostics;
pub mod dnf;
mod draft;
mod exprs;
pub mod limits;
mod lower;
mod outline;
mod syntax;
pub mod typed;

pub use compile::{compile, extend};
pub use diagnostics::{Diagnostic, Diagnostics};
pub use outline::{Declared, DeclaredMember, Outline};
pub use syntax::library;
pub use typed::Spec;
