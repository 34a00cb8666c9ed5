//! When to check, and what to do about a violation.

use std::time::Duration;

use repair_runtime::{Policies, Policy, Schedule};

use crate::argument::loss;
use crate::status::Failure;

/// What to do about a violation: one of the five constants from REPAIR_DEFAULT to REPAIR_FIX.
pub type repair_policy = u32;

/// A policy: the usual one for the moment.
pub const REPAIR_DEFAULT: repair_policy = 0;
/// A policy: do not check.
pub const REPAIR_SKIP: repair_policy = 1;
/// A policy: go on. The verdict and an event say what is wrong.
pub const REPAIR_REPORT: repair_policy = 2;
/// A policy: fail with REPAIR_VIOLATED. A commit takes its transaction back.
pub const REPAIR_ROLL_BACK: repair_policy = 3;
/// A policy: repair and go on. If that cannot be done, or lacks consent, fail and roll back.
pub const REPAIR_FIX: repair_policy = 4;

/// The policy for each moment. Zeros give the defaults.
#[repr(C)]
#[derive(Default)]
pub struct repair_policies {
    /// When data is read in. By default REPAIR_FIX.
    pub on_read: repair_policy,
    /// Before data is written out. By default REPAIR_ROLL_BACK.
    pub on_write: repair_policy,
    /// At the start of a transaction, where the check is a full one. By default REPAIR_SKIP.
    pub on_begin: repair_policy,
    /// At the end of a transaction. By default REPAIR_ROLL_BACK.
    pub on_commit: repair_policy,
    /// When a full check is due, as it also is when commits keep failing. By default REPAIR_FIX; never REPAIR_SKIP.
    pub on_schedule: repair_policy,
    /// 0, or REPAIR_ALLOW_LOSS for the repairs that these policies start.
    pub flags: u32,
    /// A full check is due after so many commits, unless this is 0.
    pub schedule_commits: u64,
    /// A full check is due after so many milliseconds, unless this is 0.
    pub schedule_milliseconds: u64,
}

impl repair_policies {
    pub fn read(&self, deadline: Option<Duration>) -> Result<Policies, Failure> {
        let usual = Policies::default();
        let on_schedule = policy("on_schedule", self.on_schedule, Some(usual.on_schedule))?;
        let unless_zero = |number| Some(number).filter(|&number| number != 0);
        Ok(Policies {
            on_read: policy("on_read", self.on_read, usual.on_read)?,
            on_write: policy("on_write", self.on_write, usual.on_write)?,
            on_begin: policy("on_begin", self.on_begin, usual.on_begin)?,
            on_commit: policy("on_commit", self.on_commit, usual.on_commit)?,
            on_schedule: on_schedule.ok_or_else(|| Failure::argument("`on_schedule` cannot be REPAIR_SKIP"))?,
            schedule: Schedule {
                commits: unless_zero(self.schedule_commits),
                interval: unless_zero(self.schedule_milliseconds).map(Duration::from_millis),
            },
            loss: loss(self.flags)?,
            deadline,
            ..usual
        })
    }
}

fn policy(name: &str, policy: repair_policy, usual: Option<Policy>) -> Result<Option<Policy>, Failure> {
    Ok(match policy {
        REPAIR_DEFAULT => usual,
        REPAIR_SKIP => None,
        REPAIR_REPORT => Some(Policy::Report),
        REPAIR_ROLL_BACK => Some(Policy::RollBack),
        REPAIR_FIX => Some(Policy::Repair),
        _ => return Err(Failure::argument(format_args!("`{name}` is {policy}, which is no policy"))),
    })
}
