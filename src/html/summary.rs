//! The section that says what is wrong in plain words.

use maud::{Markup, html};
use repair_api::{Plan, Report, Severity};

use super::Limits;
use super::pieces::{more, severity, words};
use crate::brief::{Brief, adjustments, consequences};

const EXAMPLES: usize = 3;

pub fn damage(report: &Report, limits: Limits) -> Markup {
    html! { @for kind in [Severity::Error, Severity::Pending, Severity::Note] {
        (brief(&Brief::of_report(report, kind), Some(severity(kind)), consequences, limits))
    } }
}

pub fn repairs(plan: &Plan, limits: Limits) -> Markup {
    brief(&Brief::of_plan(plan), None, adjustments, limits)
}

fn brief(brief: &Brief, tag: Option<&str>, following: fn(usize) -> String, limits: Limits) -> Markup {
    html! { @if !brief.kinds.is_empty() || brief.following > 0 { ul.card.items {
        @for kind in brief.kinds.iter().take(limits.kinds) { li {
            @for fault in kind.faults.iter().take(EXAMPLES) {
                p { @if let Some(tag) = tag { span.tag.(tag) { (tag) } " " } (words(fault.problem)) }
                @if let Some(remedy) = fault.remedy() { p.follows.dim { "→ " (words(remedy)) } }
            }
            (more(kind.count, kind.faults.len().min(EXAMPLES), " of this kind"))
        } }
        @if brief.kinds.len() > limits.kinds { li { (more(brief.kinds.len(), limits.kinds, " kinds")) } }
        @if brief.following > 0 { li.dim { "… " (following(brief.following)) } }
    } } }
}
