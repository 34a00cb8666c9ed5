//! What is wrong with a state, in one line.

use repair_api::{Finding, Message, Report, Violation};
use repair_engine::Error;

/// The engine's messages have names from the image escaped, and these are escaped only when they are shown.
pub fn words(error: Error) -> Message {
    if let Error::Precondition(message) = error { message } else { error.to_string().into() }
}

/// The first of the worst, with its constraint.
pub fn first_violation(report: &Report) -> Message {
    let Some(finding) = report.findings.iter().rev().max_by_key(|it| it.severity) else { return Message::default() };
    tagged(finding.violations.first().map_or(&[][..], |it| &it.message.0), finding)
}

/// One violation, with its constraint.
pub fn described(finding: &Finding, violation: &Violation) -> Message {
    tagged(&violation.message.0, finding)
}

fn tagged(message: &[u8], finding: &Finding) -> Message {
    Message([message, b" [", finding.constraint.as_bytes(), b"]"].concat())
}
