//! The section that has every kind of violation, with its constraint and its bytes.

use maud::{Markup, html};
use repair_analysis::exhibit::Exhibit;
use repair_api::Report;

use super::Limits;
use super::causes::Cause;
use super::pieces::{found, more, number, severity, words};
use crate::text::escape;

/// Each cause has the anchor `cause-INDEX`.
pub fn findings(report: &Report, causes: &[Cause], exhibit: Option<&Exhibit>, limits: Limits) -> Markup {
    html! {
        @for cause in causes.iter().take(limits.kinds) {
            @let (finding, following) = (cause.finding, cause.followers.values().sum::<usize>());
            details.card id={ "cause-" (cause.index) } {
                summary {
                    span.tag.(severity(finding.severity)) { (severity(finding.severity)) }
                    span.title { (words(title(report, cause))) }
                    span.count { (number(cause.count)) @if following > 0 { ", causing " (number(following)) " more" } }
                }
                ul.items { @for example in &cause.examples { li {
                    p { (words(&example.violation.message)) }
                    @if let Some(location) = &example.violation.location { (found(location, exhibit)) }
                    @for follower in &example.followers { p.follows { span.dim { "so: " } (words(&follower.message)) } }
                } } }
                footer {
                    (more(cause.count, cause.examples.len(), " of this kind"))
                    @if following > 0 { p {
                        "In all, these cause: "
                        @for (index, (constraint, &count)) in cause.followers.iter().enumerate() {
                            @if index > 0 { ", " }
                            code { (escape(constraint)) } " × " (number(count))
                        }
                    } }
                    p { "Stated at " code { (words(escape(&finding.source.0))) ":" (finding.source.1) } }
                }
            }
        }
        (more(causes.len(), limits.kinds, " causes"))
    }
}

/// The constraint, after the part that it is violated in.
fn title(report: &Report, cause: &Cause) -> String {
    let part = report.parts.iter().find(|part| part.findings.contains(&cause.index));
    format!("{}{}", part.map(|part| format!("{}: ", part.name)).unwrap_or_default(), escape(&cause.finding.constraint))
}
