//! What is wrong with a state, in one line.

use repair_api::{Message, Report};
use repair_engine::Error;

/// The engine's messages have names from the image escaped, and these are escaped only when they are shown.
pub fn words(error: Error) -> Message {
    if let Error::Precondition(message) = error { message } else { error.to_string().into() }
}

/// The first of the worst, with its constraint.
pub fn first_violation(report: &Report) -> Message {
    let Some(finding) = report.findings.iter().rev().max_by_key(|it| it.severity) else { return Message::default() };
    let message = finding.violations.first().map_or(&[][..], |it| &it.message.0);
    Message([message, b" [", finding.constraint.as_bytes(), b"]"].concat())
}
