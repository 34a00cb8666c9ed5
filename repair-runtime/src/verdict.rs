//! What a check found, and what was done about it.

use std::fmt;

use repair_api::Severity;

use crate::{Plan, Report};

/// Why a check was made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    /// The program asked.
    Demand,
    /// Data was read in.
    Read,
    /// Data is to be written out.
    Write,
    /// A transaction starts.
    Begin,
    /// A transaction ends.
    Commit,
    /// A full check was due.
    Schedule,
    /// A request has failed.
    Recovery,
}

/// How much a check looked at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// Nothing: the policy asks for no check.
    Skipped,
    /// What tracked writes could have changed. Any other write has escaped it.
    Incremental,
    /// Everything.
    Full,
}

/// What a check found, and what was done about it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Verdict {
    /// Why the check was made.
    pub moment: Moment,
    /// How much it looked at.
    pub scope: Scope,
    /// What was wrong, before any repair.
    pub report: Report,
    /// The repair that was made, if any.
    pub repair: Option<Box<Plan>>,
}

impl Verdict {
    pub(crate) fn empty(moment: Moment, scope: Scope) -> Self {
        Self { moment, scope, report: Report::default(), repair: None }
    }

    /// Whether a check was made, and found nothing but notes.
    pub fn is_clean(&self) -> bool {
        self.scope != Scope::Skipped && self.report.is_clean()
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.scope, &self.repair) {
            (Scope::Skipped, _) => out.write_str("not checked"),
            (_, Some(_)) => write!(out, "repaired: {}", Summary(&self.report)),
            (_, None) => Summary(&self.report).fmt(out),
        }
    }
}

/// A report in one line.
pub(crate) struct Summary<'a>(pub &'a Report);

impl fmt::Display for Summary<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let findings = || self.0.findings.iter().filter(|finding| finding.severity != Severity::Note);
        let Some(first) = findings().next() else { return out.write_str("clean") };
        match first.violations.first() {
            Some(violation) => write!(out, "{} [{}]", violation.message, first.constraint)?,
            None => write!(out, "`{}` is violated", first.constraint)?,
        }
        match findings().map(|finding| finding.count).sum::<usize>() {
            0 | 1 => Ok(()),
            count => write!(out, ", and {} more", count - 1),
        }
    }
}
