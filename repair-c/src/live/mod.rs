//! A running program's own memory: `repair_runtime::State`, by pointer.

mod checks;
mod heap;
mod layout;
mod policies;
mod setup;
mod state;
mod transaction;
mod verdict;
