//! What a run came to, before it is put into words or JSON.

use std::path::PathBuf;
use std::sync::Arc;

use repair_api::{Plan, Report, Written};
use serde::Serialize;

use crate::failure::Failure;

/// Filled in as the run goes, so that a failure still reports what came before it.
#[derive(Default)]
pub struct Outcome {
    pub status: Status,
    /// The name of the spec, given or detected.
    pub spec: Option<String>,
    pub checked: Option<Report>,
    pub plan: Option<Arc<Plan>>,
    /// The interrupted fix that was finished first.
    pub resumed: Option<Written>,
    pub written: Option<Written>,
    pub copy: Option<PathBuf>,
    pub failure: Option<Failure>,
}

impl Outcome {
    /// What was wrong with the image as it was found.
    pub fn report(&self) -> Option<&Report> {
        self.checked.as_ref().or(self.plan.as_ref().map(|plan| &plan.before))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Clean,
    Undone,
    Repaired,
    /// A check or a dry run found violations.
    Violations,
    NeedsConsent,
    NotRepairable,
    #[default]
    Failed,
    Usage,
    Cancelled,
}

impl Status {
    pub fn of(report: &Report) -> Self {
        if report.is_clean() { Self::Clean } else { Self::Violations }
    }

    /// The exit code, as in fsck(8).
    pub fn code(self) -> u8 {
        match self {
            Self::Clean | Self::Undone => 0,
            Self::Repaired => 1,
            Self::Violations | Self::NeedsConsent | Self::NotRepairable => 4,
            Self::Failed => 8,
            Self::Usage => 16,
            Self::Cancelled => 32,
        }
    }
}
