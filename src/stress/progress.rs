//! The verdicts so far, while a stress test runs.

use std::io;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::time::Instant;

use repair_analysis::stress::{Trial, Verdict};

use super::text::tally;
use crate::terminal::{Terminal, is_screen};

/// The seconds between two lines of a log.
const PERIOD: u64 = 10;

pub struct Progress<'a> {
    total: usize,
    counts: [AtomicUsize; Verdict::ALL.len()],
    /// Where no screen shows the line, it is written here now and then.
    log: Option<&'a Terminal>,
    start: Instant,
    periods_logged: AtomicU64,
}

impl<'a> Progress<'a> {
    pub fn new(total: usize, log: Option<&'a Terminal>) -> Self {
        let log = log.filter(|_| !is_screen(&io::stderr()));
        Self { total, counts: Default::default(), log, start: Instant::now(), periods_logged: AtomicU64::new(0) }
    }

    pub fn count(&self, trial: &Trial) {
        self.counts[trial.verdict as usize].fetch_add(1, Relaxed);
        let periods = self.start.elapsed().as_secs() / PERIOD;
        if let Some(log) = self.log
            && self.periods_logged.fetch_max(periods, Relaxed) < periods
        {
            log.warn(&format!("{}\n", self.line()));
        }
    }

    pub fn line(&self) -> String {
        format!("stressing: {}", tally(self.counts.each_ref().map(|count| count.load(Relaxed)), self.total))
    }
}
