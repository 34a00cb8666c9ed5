//! What a run came to, before it is put into words or JSON.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use repair_api::{Error, Message, Plan, Report, Written};
use repair_supervisor::Ending;
use serde::Serialize;

use crate::arguments::Command;
use crate::failure::Failure;
use crate::stress::Stressed;

/// Filled in as the run goes, so that a failure still reports what came before it.
#[derive(Default)]
pub struct Outcome {
    pub status: Status,
    /// The name of the spec, given or detected.
    pub spec: Option<String>,
    /// Whether it says that an image holds several files, or parts that may.
    pub has_files: bool,
    pub checked: Option<Report>,
    pub plan: Option<Arc<Plan>>,
    /// Whether a repair that discards data was not agreed to.
    pub lacks_consent: bool,
    /// The interrupted fix that was finished first.
    pub resumed: Option<Written>,
    pub written: Option<Written>,
    pub copy: Option<PathBuf>,
    /// The bytes of the image that could not be read.
    pub unreadable: Vec<Range<u64>>,
    /// Whether the copy has found holes in files, which nobody has agreed to.
    pub has_late_holes: bool,
    pub several: Option<crate::several::Several>,
    pub extracted: Option<crate::extract::Extracted>,
    pub failure: Option<Failure>,
    /// The latest failures of a supervised command.
    pub incidents: Option<Vec<Incident>>,
    pub stressed: Option<Stressed>,
    pub tested: Option<crate::test::Results>,
    pub answers: Option<repair_analysis::model::Answers>,
    pub linted: Option<repair_analysis::lint::Lint>,
    #[cfg(feature = "smt")]
    pub proof: Option<repair_analysis::prove::Proof>,
    pub design: Option<repair_analysis::infer::Design>,
    pub coverage: Option<crate::coverage::Covered>,
    pub watched: Option<crate::watch::Watched>,
    pub explored: Option<crate::explore::Explored>,
    pub specs: Option<Vec<crate::specs::Entry>>,
    /// A spec, a script or a page that was asked for.
    pub text: Option<String>,
    pub evidence: Option<crate::html::Evidence>,
    /// Of several inputs, the one that a failure is about.
    pub culprit: Option<PathBuf>,
}

/// A failure of a supervised command, and what was done about it.
pub struct Incident {
    pub ending: Ending,
    /// `None` if it could not be checked.
    pub state: Option<StateFound>,
    pub plan: Option<Arc<Plan>>,
    pub written: Option<Written>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum StateFound {
    Absent,
    Clean,
    Damaged,
    Repaired,
}

impl Outcome {
    /// What was wrong with the image as it was found.
    pub fn report(&self) -> Option<&Report> {
        self.checked.as_ref().or(self.plan.as_ref().map(|plan| &plan.before))
    }

    /// What a person must do next. Advice that comes after a repair is not given while that awaits consent.
    pub fn advice(&self) -> &[Message] {
        match (&self.plan, &self.checked) {
            _ if self.status == Status::NeedsConsent || self.failure.is_some() => &[],
            (Some(plan), _) => &plan.advice,
            (None, report) => report.as_ref().map_or(&[], |report| &report.advice),
        }
    }

    /// Whether the plan went into the image or a copy.
    pub fn is_written(&self) -> bool {
        self.written.is_some() || self.copy.is_some()
    }

    /// Ends the run with an error. A plan that may not be written is a verdict, and no failure.
    pub fn fail(&mut self, error: Error, command: &Command) {
        self.status = match error {
            Error::WouldLose => Status::NeedsConsent,
            Error::NotRepairable => Status::NotRepairable,
            error => {
                let status = if matches!(error, Error::Cancelled) { Status::Cancelled } else { Status::Failed };
                self.failure = Some(Failure::new(error, command, self.culprit.as_deref().unwrap_or(command.subject())));
                status
            }
        };
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Clean,
    Undone,
    /// A supervised command exited with code 0.
    Succeeded,
    Repaired,
    /// A check or a dry run found violations.
    Violations,
    NeedsConsent,
    NotRepairable,
    /// Some parts of the image were repaired, and violations remain in others.
    PartlyRepaired,
    /// No violation is known to remain, but a part could not be checked.
    Incomplete,
    /// A watch, a search or a stress test has found nothing, but has not seen everything.
    Inconclusive,
    /// Whether some case of a stress test shows a hole in the spec.
    Holes,
    NoHoles,
    /// Whether every case beside a spec ends as it is expected to.
    CasesPass,
    CasesFail,
    Answered,
    /// Whether the files that were extracted or listed are all there, as they were.
    Whole,
    NotWhole,
    /// They come from the repair of a damaged image, and no loss is known.
    Recovered,
    /// Whether lint finds a fault.
    Faults,
    NoFaults,
    #[cfg(feature = "smt")]
    Proved,
    #[cfg(feature = "smt")]
    Refuted,
    #[cfg(feature = "smt")]
    Undecided,
    Inferred,
    #[default]
    Failed,
    Usage,
    Cancelled,
}

impl Status {
    pub fn of(report: &Report) -> Self {
        crate::parts::at_best(if report.has_violations() { Self::Violations } else { Self::Clean }, report)
    }

    /// The exit code, as in fsck(8).
    pub fn code(self) -> u8 {
        match self {
            Self::Clean | Self::Undone | Self::Succeeded | Self::NoHoles | Self::Whole => 0,
            Self::Answered | Self::NoFaults | Self::Inferred | Self::CasesPass => 0,
            Self::Repaired | Self::Recovered => 1,
            #[cfg(feature = "smt")]
            Self::Proved => 0,
            #[cfg(feature = "smt")]
            Self::Refuted => 4,
            #[cfg(feature = "smt")]
            Self::Undecided => 8,
            Self::Violations | Self::NeedsConsent | Self::NotRepairable | Self::Holes | Self::Faults => 4,
            Self::PartlyRepaired | Self::CasesFail | Self::NotWhole => 4,
            Self::Failed | Self::Incomplete | Self::Inconclusive => 8,
            Self::Usage => 16,
            Self::Cancelled => 32,
        }
    }
}
