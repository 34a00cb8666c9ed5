//! Why supervision could not go on.

use std::ffi::OsString;
use std::io;

use crate::Writer;

/// Why supervision could not go on. Messages are safe for a terminal, and do not name the state.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The state could not be checked, or was not repaired.
    #[error(transparent)]
    State(#[from] repair_api::Error),
    /// The state is damaged, and other processes can write to it. Those that can be seen are listed.
    #[error("it is damaged, but was not repaired, since {} can still write to it", list(.0))]
    Writers(Vec<Writer>),
    /// The program could not be started.
    #[error("cannot start {program:?}: {cause}")]
    Start {
        /// Its name.
        program: OsString,
        /// Why.
        cause: io::Error,
    },
    /// Processes that the program left behind survive `SIGKILL`, or may not be sent it.
    #[error("the command left processes behind that cannot be ended")]
    Survivors,
    /// The system refused something that a supervisor needs.
    #[error("cannot supervise: {0}")]
    System(#[from] io::Error),
}

fn list(writers: &[Writer]) -> String {
    let names: Vec<_> = writers.iter().map(|writer| format!("process {} ({})", writer.id, writer.name)).collect();
    if names.is_empty() { "another process".into() } else { names.join(", ") }
}
