//! How often, and how soon, a program is started again.

use std::time::Duration;

use crate::Conclusion;

/// Doubling stops here, unless the first delay is longer still.
const LONGEST_DELAY: Duration = Duration::from_secs(30);

/// The supervisor's patience.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// How many restarts in a row.
    pub restarts: u32,
    /// How many of those in a row may follow a failure that left nothing to repair.
    pub retries: u32,
    /// The wait before the first restart of a row. It doubles with each one, up to 30 seconds.
    pub delay: Duration,
    /// A run that lasts this long ends the row.
    pub reset_after: Duration,
    /// How long leftover processes have between `SIGTERM` and `SIGKILL`, and other writers to let go.
    pub grace: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            restarts: 5,
            retries: 1,
            delay: Duration::from_millis(100),
            reset_after: Duration::from_secs(60),
            grace: Duration::from_secs(5),
        }
    }
}

/// Failures with no long run between them.
#[derive(Default)]
pub(crate) struct Row {
    pub restarts: u32,
    retries: u32,
}

impl Row {
    /// Counts a failure, and gives the wait before the next start.
    pub fn extend(&mut self, limits: &Limits, lasted: Duration, repaired: bool) -> Result<Duration, Conclusion> {
        if lasted >= limits.reset_after {
            *self = Self::default();
        }
        if !repaired && self.retries >= limits.retries {
            return Err(Conclusion::NothingToRepair);
        }
        if self.restarts >= limits.restarts {
            return Err(Conclusion::TooManyRestarts);
        }
        let delay = limits.delay.saturating_mul(2_u32.saturating_pow(self.restarts));
        self.restarts += 1;
        self.retries = if repaired { 0 } else { self.retries + 1 };
        Ok(delay.min(LONGEST_DELAY.max(limits.delay)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_delay_doubles_up_to_a_ceiling_and_a_long_run_resets_it() {
        let (limits, mut row) = (Limits { restarts: 100, ..Limits::default() }, Row::default());
        let delays: Vec<_> = (0..100).map(|_| row.extend(&limits, Duration::ZERO, true).unwrap().as_millis()).collect();
        assert_eq!((&delays[..3], delays[99]), (&[100, 200, 400][..], 30_000));
        assert_eq!(row.extend(&limits, Duration::ZERO, true), Err(Conclusion::TooManyRestarts));
        assert_eq!(row.extend(&limits, limits.reset_after, true), Ok(limits.delay));
    }

    #[test]
    fn only_a_repair_earns_another_retry() {
        let (limits, mut row) = (Limits::default(), Row::default());
        let goes_on = [false, true, false, false].map(|repaired| row.extend(&limits, Duration::ZERO, repaired).err());
        assert_eq!(goes_on, [None, None, None, Some(Conclusion::NothingToRepair)]);
    }
}
