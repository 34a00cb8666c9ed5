//! Runs a program; when it dies, repairs its state and starts it again. Prints nothing.
//!
//! [`supervise`] is meant to be a process's whole job. It takes over that process's signals for good,
//! and may end any of its children.
//!
//! ```
//! use repair_supervisor::{Conclusion, Limits, State, supervise};
//!
//! let state = State::new("/nonexistent/state", None);
//! let conclusion = supervise(state, Limits::default(), || std::process::Command::new("true"), &mut ())?;
//! assert_eq!(conclusion, Conclusion::Succeeded);
//! # Ok::<(), repair_supervisor::Error>(())
//! ```

mod error;
mod event;
mod limits;
mod process;
mod snapshots;
mod state;
mod supervise;
mod writers;

pub use error::Error;
pub use event::{Conclusion, Ending, Event, Observer};
pub use limits::Limits;
pub use snapshots::{Look, Snapshots, is_being_written};
pub use state::State;
pub use supervise::supervise;
pub use writers::Writer;
