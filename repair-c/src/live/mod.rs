//! A running program's own memory: `repair_runtime::State`, by pointer.

mod checks;
mod finding;
mod heap;
mod layout;
mod policies;
mod rebuild;
mod serve;
mod setup;
mod state;
mod transaction;
mod verdict;

pub use self::rebuild::HostRebuild;
