//! The `repair` binary, as a user runs it.

mod bad_input;
mod classic;
mod json;
mod manual;
mod safety;
mod sandbox;
mod terminal;
