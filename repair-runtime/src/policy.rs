//! When to check, and what to do about a violation.

use std::time::Duration;

use crate::{Loss, Moment};

/// What to do about a violation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Policy {
    /// Go on. The verdict and an event say what is wrong.
    Report,
    /// Fail. At a commit, the transaction is taken back; elsewhere there is nothing to take back.
    RollBack,
    /// Repair and go on. If that cannot be done, or lacks consent, fail like [`Policy::RollBack`].
    Repair,
}

/// When a full check is due. Only a full check sees writes that were not tracked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Schedule {
    /// After so many commits since the last one.
    pub commits: Option<u64>,
    /// After so much time since the last one.
    pub interval: Option<Duration>,
}

/// The policy for each moment. `None` means that there is no check.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Policies {
    /// When data is read in. By default, repair.
    pub on_read: Option<Policy>,
    /// When data is written out. By default, fail.
    pub on_write: Option<Policy>,
    /// At the start of every transaction. This check is a full one. By default there is none.
    pub on_begin: Option<Policy>,
    /// At the end of every transaction. By default, roll back.
    pub on_commit: Option<Policy>,
    /// When a full check is due. By default, repair.
    pub on_schedule: Policy,
    /// By default, a full check is due only when commits keep failing.
    pub schedule: Schedule,
    /// Whether repairs that these policies start may discard data. By default they may not.
    pub loss: Loss,
    /// How long the search for a repair may take, after which it fails with [`Error::Deadline`](crate::Error::Deadline).
    /// By default, ten seconds.
    pub deadline: Option<Duration>,
    /// How often a request that failed is tried again. By default, twice.
    pub retries: u32,
}

impl Default for Policies {
    fn default() -> Self {
        Self {
            on_read: Some(Policy::Repair),
            on_write: Some(Policy::RollBack),
            on_begin: None,
            on_commit: Some(Policy::RollBack),
            on_schedule: Policy::Repair,
            schedule: Schedule::default(),
            loss: Loss::Refuse,
            deadline: Some(Duration::from_secs(10)),
            retries: 2,
        }
    }
}

impl Policies {
    pub(crate) fn at(&self, moment: Moment) -> Option<Policy> {
        match moment {
            Moment::Read => self.on_read,
            Moment::Write => self.on_write,
            Moment::Begin => self.on_begin,
            Moment::Commit => self.on_commit,
            Moment::Schedule => Some(self.on_schedule),
            Moment::Demand => Some(Policy::Report),
            Moment::Recovery => Some(Policy::Repair),
        }
    }
}
