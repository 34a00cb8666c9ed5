//! The page as a whole: the verdict, the parts, what was not checked, and the order of the sections.

use indicatif::BinaryBytes;
use maud::{Markup, PreEscaped, html};
use repair_api::{Part, PartState, Report};

use super::causes::causes;
use super::findings::findings;
use super::map::map;
use super::pieces::{prose, span, words};
use super::{Limits, files, plan, summary};
use crate::arguments::{Arguments, Command};
use crate::brief::{has_changes, remaining};
use crate::outcome::{Outcome, Status};
use crate::parts;
use crate::text::{self, escape};

pub fn unfinished(command: &Command) -> String {
    let story = html! { p { (prose("It is still at work, or it was killed. `repair check` tells what state the image is in.")) } };
    document(command, ("unknown", "The run has not finished"), story, html! {})
}

pub fn finished(arguments: &Arguments, outcome: &Outcome) -> String {
    let (command, limits) = (&arguments.command, Limits::of(arguments));
    let exhibit = outcome.evidence.as_ref().map(|evidence| &evidence.exhibit);
    let (plan, is_written) = (outcome.plan.as_deref(), outcome.is_written());
    let changing = plan.filter(|plan| has_changes(plan));
    let foreseen = outcome.evidence.as_ref().and_then(|evidence| evidence.files.as_ref());
    let census = plan.and_then(|plan| plan.files.as_ref()).or(foreseen);
    let files_heading = match outcome.report().is_some_and(Report::has_violations) {
        true if is_written => "Your files, after the repair",
        true => "Your files, as a fix would leave them",
        false => "Your files",
    };
    // The headline says that much.
    let summary = text::summary(command, outcome).filter(|summary| summary != "clean.");
    let summary = summary.map(|summary| summary.trim_start_matches("damaged. ").to_owned());
    let story = html! {
        @for line in text::resumption(outcome).into_iter().chain(summary) { p { (prose(&capital(&line))) } }
        @if let Some(failure) = &outcome.failure {
            p.failure { (failure.message) }
            @if let Some(hint) = failure.hint { p { (prose(hint)) } }
        }
        @if let Some(plan) = &outcome.plan { (plan::wants(plan)) }
        @if let Some(census) = census { (files::totals(census)) }
        p.facts {
            span { code { "repair " (command.name()) } }
            @if let Some(spec) = &outcome.spec { span { "spec " code { (words(escape(spec))) } } }
            @if let Some(exhibit) = exhibit { span { (BinaryBytes(exhibit.size)) } }
            span { "exit code " (outcome.status.code()) }
            @if let Some(plan) = changing.filter(|_| census.is_none()) { (plan::toll(plan, is_written)) }
        }
    };
    let sections = html! {
        @if !outcome.advice().is_empty() {
            (section("advice", "Left for you to do", html! { ul { @for advice in outcome.advice() { li { (advice) } } } }))
        }
        @if let Some(census) = census { (section("files", files_heading, files::tree(census))) }
        @if let Some(plan) = changing.filter(|plan| census.is_none() || plan::has_cost(plan)) {
            (section("cost", if is_written { "What the repair cost" } else { "What a fix would cost" }, plan::cost(plan, limits)))
        }
        @let found = outcome.report().map(|report| causes(report, limits)).unwrap_or_default();
        @if let Some(report) = outcome.report() {
            @if !report.parts.is_empty() { (section("parts", "Parts", parts(report, outcome))) }
            @if let Some(plan) = changing {
                (section("damage", "Damage, and its repair", summary::repairs(plan, limits)))
            } @else if !found.is_empty() {
                (section("damage", "What is wrong", summary::damage(report, limits)))
            }
            @if let Some(left) = plan.and_then(remaining).filter(|it| changing.is_some() || it.findings != report.findings) {
                (section("left", "What is not repaired", summary::damage(left, limits)))
            }
            @if let Some(exhibit) = exhibit.filter(|_| !found.is_empty() || !report.parts.is_empty()) {
                (section("map", "Where it lies", map(exhibit.size, report, &found, changing.map(|plan| &plan.patch))))
            }
        }
        (section("unchecked", "What was not checked", unchecked(outcome)))
        @if let Some(report) = outcome.report().filter(|_| !found.is_empty()) {
            (section("causes", "The violations, byte by byte", findings(report, &found, exhibit, limits)))
        }
        @if let Some(plan) = changing {
            (section("changes", if is_written { "Changes made" } else { "Changes that a fix would make" }, plan::changes(plan, exhibit, limits)))
        }
    };
    document(command, headline(outcome), story, sections)
}

fn document(command: &Command, (class, headline): (&str, &str), story: Markup, sections: Markup) -> String {
    let image = escape(command.subject());
    let page = html! { html lang="en" {
        head {
            meta charset="utf-8";
            meta http-equiv="Content-Security-Policy" content={
                // Even markup that slipped through could run nothing and fetch nothing.
                "default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-" (files::SCRIPT_HASH) "'"
            };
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
