//! What needs Z3, as a user runs it.

mod coupled;
#[path = "../cli/pages.rs"]
mod pages;
mod prove;
#[allow(dead_code)]
#[path = "../cli/sandbox.rs"]
mod sandbox;
