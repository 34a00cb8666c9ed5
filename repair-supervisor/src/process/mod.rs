//! One run of a program: its processes, its signals and its terminal.
//!
//! The supervisor's child is a *keeper*, and the program is the keeper's child. Both adopt orphans, so
//! no descendant can slip away, and whichever of the two outlives the other ends them all. The program
//! stays in the supervisor's process group, so that a terminal and a shell treat the two as one job.

mod console;
mod descendants;
mod keeper;
mod signals;
mod system;
mod worker;

pub(crate) use console::Console;
pub(crate) use signals::Signals;
pub(crate) use worker::Worker;
