//! What the supervisor tells its caller.

use std::fmt;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::Arc;
use std::time::Duration;

use repair_api::{Plan, Written};

/// Follows a supervisor, and answers for the user. `()` ignores everything and consents to nothing.
pub trait Observer {
    /// Something has happened. It has gone to `tracing` too.
    fn event(&mut self, _event: Event) {}

    /// Whether to write a plan that discards data, and was just announced by [`Event::Planned`].
    fn consent(&mut self, _plan: &Plan) -> Result<bool, repair_api::Error> {
        Ok(false)
    }
}

impl Observer for () {}

/// A step of supervision.
#[derive(Debug)]
pub enum Event {
    /// The program died, and nobody had asked it to.
    Failed(Ending),
    /// The program left this many processes behind, and they have been ended.
    Leftovers(u32),
    /// A fix that had been interrupted is now complete.
    Resumed(Written),
    /// The state is missing or empty.
    Absent,
    /// The state has no violation.
    Clean,
    /// The state is damaged, and this is what would repair it.
    Planned {
        /// The name of the spec, given or detected.
        spec: String,
        /// The violations and the repairs.
        plan: Arc<Plan>,
    },
    /// The plan has been written.
    Repaired(Written),
    /// Old journals could not be removed.
    JournalsRemain(repair_api::Error),
    /// The program will be started again.
    Restarting {
        /// After this long.
        delay: Duration,
        /// How many restarts in a row that makes.
        number: u32,
    },
}

impl Event {
    pub(crate) fn tell(self, observer: &mut dyn Observer) {
        match &self {
            Self::Failed(ending) => tracing::warn!(%ending, "the command failed"),
            Self::Leftovers(count) => tracing::info!(count, "ended leftover processes"),
            Self::Resumed(written) => tracing::warn!(journal = ?written.journal, "finished an interrupted fix"),
            Self::Absent => tracing::info!("there is no state to check"),
            Self::Clean => tracing::info!("nothing is wrong with the state"),
            Self::Planned { plan, .. } => tracing::warn!(grade = ?plan.grade(), "the state is damaged"),
            Self::Repaired(written) => tracing::warn!(journal = ?written.journal, "repaired the state"),
            Self::JournalsRemain(error) => tracing::warn!(%error, "old journals remain"),
            Self::Restarting { delay, number } => tracing::info!(?delay, number, "restarting the command"),
        }
        observer.event(self);
    }
}

/// How a program ended. Shown as "exited with code 3" or "died of SIGSEGV".
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ending(pub ExitStatus);

impl fmt::Display for Ending {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.signal().map(|signal| (signal, signal_hook::low_level::signal_name(signal))) {
            Some((_, Some(name))) => write!(out, "died of {name}"),
            Some((number, None)) => write!(out, "died of signal {number}"),
            None => write!(out, "exited with code {}", self.0.code().unwrap_or_default()),
        }
    }
}

/// Why supervision came to an end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Conclusion {
    /// The program exited with code 0.
    Succeeded,
    /// A signal asked for a stop, and the program is gone.
    Stopped,
    /// The program keeps failing with nothing to repair, past [`Limits::retries`](crate::Limits::retries).
    NothingToRepair,
    /// The program keeps failing, past [`Limits::restarts`](crate::Limits::restarts).
    TooManyRestarts,
}
