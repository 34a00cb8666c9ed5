//! The `repair` binary, as a user runs it.

mod bad_input;
#[path = "../support/c.rs"]
mod c;
mod classic;
mod json;
mod manual;
mod run;
mod safety;
mod sandbox;
mod session;
mod stress;
mod terminal;
