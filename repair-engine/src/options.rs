//! How the caller steers a run.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::time::Instant;

use crate::Functions;
use crate::monitor::Monitors;

/// Settings for a check or a plan. Only `enabled`, `may_resize` and the functions bear on the verdict or the patch.
#[derive(Clone, Debug)]
pub struct Options {
    /// Whether long scans are split across the threads of the current `rayon` pool.
    pub parallel: bool,
    /// How many violations and changes of each constraint are put into words. All are counted.
    pub detail: usize,
    /// How much a plan says of the files, in [`Plan::files`](crate::Plan::files).
    pub listing: Listing,
    /// Whether a plan says what else it considered, in [`Plan::explanations`](crate::Plan::explanations).
    pub explain: bool,
    /// When to end the run with [`Error::Deadline`](crate::Error::Deadline), if it has not ended by itself.
    pub deadline: Option<Instant>,
    /// The names of the spec's options that are on.
    pub enabled: Vec<String>,
    /// Whether a plan may change the size of the image. If not, a repair that would is passed over.
    pub may_resize: bool,
    /// Shared with whoever shows progress or cancels.
    pub control: Arc<Control>,
    /// What the spec's `extern fn` declarations stand for.
    pub functions: Functions,
    /// Who is told what checks and plans do.
    pub monitors: Monitors,
}

impl Default for Options {
    fn default() -> Self {
        let (control, functions, monitors, enabled) = Default::default();
        Self {
            parallel: false,
            detail: 1000,
            listing: Listing::Totals,
            explain: false,
            deadline: None,
            enabled,
            may_resize: true,
            control,
            functions,
            monitors,
        }
    }
}

/// How much a plan says of an image's files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Listing {
    /// Nothing, which saves a scan.
    Nothing,
    /// How many there are of each fate.
    Totals,
    /// Each with its path too, even if the image is clean.
    Files,
}

/// Lets another thread follow a run, or stop it.
#[derive(Debug, Default)]
pub struct Control {
    /// Set this to end the run with [`Error::Cancelled`](crate::Error::Cancelled).
    pub cancel: Arc<AtomicBool>,
    pub(crate) rows: AtomicU64,
    pub(crate) round: AtomicUsize,
}

impl Control {
    /// How many rows have been examined.
    pub fn rows(&self) -> u64 {
        self.rows.load(Relaxed)
    }

    /// The round of repair under way; 0 during the first check.
    pub fn round(&self) -> usize {
        self.round.load(Relaxed)
    }
}
