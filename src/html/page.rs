//! The page as a whole: the verdict, the parts, what was not checked, and the order of the sections.

use indicatif::BinaryBytes;
use maud::{Markup, PreEscaped, html};
use repair_api::{End, Part, PartState, Report};

use super::causes::causes;
use super::findings::findings;
use super::map::map;
use super::pieces::{prose, span, words};
use super::{Limits, plan};
use crate::arguments::{Arguments, Command};
use crate::outcome::{Outcome, Status};
use crate::parts;
use crate::text::{self, escape};

/// Even markup that slipped through could run nothing and fetch nothing.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'";

pub fn unfinished(command: &Command) -> String {
    let story = html! { p { (prose("It is still at work, or it was killed. `repair check` tells what state the image is in.")) } };
    document(command, ("unknown", "The run has not finished"), story, html! {})
}

pub fn finished(arguments: &Arguments, outcome: &Outcome) -> String {
    let (command, limits) = (&arguments.command, Limits::of(arguments));
    let exhibit = outcome.evidence.as_ref().map(|evidence| &evidence.exhibit);
    // The headline says that much.
    let summary = text::summary(command, outcome).filter(|summary| summary != "clean.");
    let story = html! {
        @for line in text::resumption(outcome).into_iter().chain(summary) { p { (prose(&capital(&line))) } }
        @if let Some(failure) = &outcome.failure {
            p.failure { (failure.message) }
            @if let Some(hint) = failure.hint { p { (prose(hint)) } }
        }
        @if let Some(plan) = &outcome.plan { (plan::wants(plan)) }
        p.facts {
            span { code { "repair " (command.name()) } }
            @if let Some(spec) = &outcome.spec { span { "spec " code { (words(escape(spec))) } } }
            @if let Some(exhibit) = exhibit { span { (BinaryBytes(exhibit.size)) } }
            span { "exit code " (outcome.status.code()) }
            @if let Some(plan) = outcome.plan.as_deref().filter(|plan| plan::has_changes(plan)) { (plan::toll(plan, outcome.is_written())) }
        }
    };
    let sections = html! {
        @if !outcome.advice().is_empty() {
            (section("advice", "Left for you to do", html! { ul { @for advice in outcome.advice() { li { (advice) } } } }))
        }
        @if let Some(report) = outcome.report() {
            @let (found, plan) = (causes(report, limits), outcome.plan.as_deref());
            @let (changing, is_written) = (plan.filter(|it| plan::has_changes(it)), outcome.is_written());
            @if let Some(exhibit) = exhibit.filter(|_| !found.is_empty() || !report.parts.is_empty()) {
                (section("map", "Map", map(exhibit.size, report, &found, changing.map(|plan| &plan.patch))))
            }
            @if !report.parts.is_empty() { (section("parts", "Parts", parts(report, outcome))) }
            @if let Some(plan) = changing {
                (section("files", if is_written { "Files affected" } else { "Files that a fix would affect" }, plan::files(plan, limits)))
            }
            @if let Some(End::Refused(left) | End::Stuck(left) | End::TooManyRounds(left)) = plan.map(|plan| &plan.end) {
                @if left.findings != report.findings {
                    (section("left", "What is not repaired", findings("left", left, &causes(left, limits), None, limits)))
                }
            }
            @if !found.is_empty() {
                (section("causes", "What was found, by cause", findings("cause", report, &found, exhibit, limits)))
            }
            @if let Some(plan) = changing {
                (section("changes", if is_written { "Changes made" } else { "Changes that a fix would make" }, plan::changes(plan, exhibit, limits)))
            }
        }
        (section("unchecked", "What was not checked", unchecked(outcome)))
    };
    document(command, headline(outcome), story, sections)
}

fn document(command: &Command, (class, headline): (&str, &str), story: Markup, sections: Markup) -> String {
    let image = escape(command.subject());
    let page = html! { html lang="en" {
        head {
            meta charset="utf-8";
            meta http-equiv="Content-Security-Policy" content=(POLICY);
            meta name="viewport" content="width=device-width, initial-scale=1";
            title { (headline) ": " (image) }
            style { (PreEscaped(include_str!("page.css"))) }
        }
        body {
            header.(class) { p.image { (words(&image)) } h1 { (headline) } (story) }
            main { (sections) }
            footer.dim { "repair " (env!("CARGO_PKG_VERSION")) }
        }
    } };
    page.into_string() + "\n"
}

fn section(anchor: &str, heading: &str, contents: Markup) -> Markup {
    html! { section id=(anchor) { h2 { (heading) } (contents) } }
}

fn capital(sentence: &str) -> String {
    let mut sentence = sentence.to_owned();
    sentence.get_mut(..1).map(str::make_ascii_uppercase);
    sentence
}

/// Its class and its words.
fn headline(outcome: &Outcome) -> (&'static str, &'static str) {
    let has_gaps =
        outcome.report().is_some_and(|it| it.parts.iter().any(|part| part.state.why_not_checked().is_some()));
    match outcome.status {
        Status::Clean if has_gaps => ("good", "Clean, as far as it was checked"),
        Status::Clean => ("good", "Clean"),
        Status::Repaired if outcome.copy.is_some() => ("mended", "Repaired in a copy"),
        Status::Repaired => ("mended", "Repaired"),
        Status::PartlyRepaired => ("doubtful", "Partly repaired"),
        Status::Incomplete => ("doubtful", "Not fully checked"),
        Status::Violations => ("bad", "Damaged"),
        Status::NeedsConsent => ("bad", "Damaged, and not repaired"),
        Status::NotRepairable => ("bad", "Damaged, and not repairable"),
        Status::Cancelled => ("unknown", "Cancelled"),
        _ if outcome.report().is_some() => ("bad", "Stopped by an error"),
        _ => ("unknown", "Could not be checked"),
    }
}

pub fn class_of(part: &Part, is_written: bool) -> &'static str {
    match part.state {
        PartState::Clean => "good",
        PartState::Damaged if is_written => "mended",
        PartState::Skipped(_) | PartState::Failed(_) => "unknown",
        PartState::Damaged | PartState::NotRepairable | PartState::NeedsConsent => "bad",
    }
}

fn parts(report: &Report, outcome: &Outcome) -> Markup {
    html! { ul.card.files { @for part in &report.parts { li {
        span { span.dot.(class_of(part, outcome.is_written())) {} (words(&part.name)) @if let Some(spec) = &part.spec { " " code { (spec) } } }
        " " span {
            (words(parts::state(part, report, outcome.is_written())))
            br; span.dim { (BinaryBytes(part.bytes.end - part.bytes.start)) ", " (span(&part.bytes)) }
        }
    } } } }
}

fn unchecked(outcome: &Outcome) -> Markup {
    let Some(report) = outcome.report() else { return html! { p { "Everything: the run gave no verdict." } } };
    let specs = outcome.evidence.iter().flat_map(|evidence| &evidence.unconstrained);
    html! {
        ul {
            @for part in &report.parts { @if let Some(reason) = part.state.why_not_checked() {
                li { (words(&part.name)) ": " (words(reason)) }
            } }
            @for what in &report.unchecked { li { (words(capital(&what.to_string()))) } }
            li { "Whatever the spec does not state. Damage to contents shows only where a checksum covers them." }
        }
        @for (spec, lines) in specs.filter(|(_, lines)| !lines.is_empty()) {
            details.card {
                summary { span.title { "Fields that " code { (words(escape(spec))) } " names but does not check" } }
                ul.items { @for line in lines { li { (words(escape(line))) } } }
            }
        }
    }
}
