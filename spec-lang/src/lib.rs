//! Turns the text of a spec into a [`Spec`]. Reads no image.

pub mod dnf;
pub mod typed;

pub use typed::Spec;
