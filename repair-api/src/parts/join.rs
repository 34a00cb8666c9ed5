//! Moves what was found in a part into the terms of the whole image, and adds it to the whole's report or plan.

use std::ops::Range;

use repair_store::Content;

use super::Bounds;
use crate::{End, Message, Part, PartState, Plan, Report};

pub(super) trait Placed {
    /// With addresses that count from the start of the image, and messages that start with the part's name.
    fn placed(self, bytes: Bounds, name: Option<&Message>) -> Self;
}

fn shift(range: &mut Range<u64>, by: &Range<u64>) {
    *range = range.start.saturating_add(by.start)..range.end.saturating_add(by.start);
}

fn prefix(message: &mut Message, name: Option<&Message>) {
    if let Some(name) = name {
        message.0 = [&name.0[..], b": ", &message.0].concat();
    }
}

impl Placed for Report {
    fn placed(mut self, bytes: Bounds, name: Option<&Message>) -> Self {
        let Some(bytes) = bytes else { return self };
        for violation in self.findings.iter_mut().flat_map(|finding| &mut finding.violations) {
            prefix(&mut violation.message, name);
            violation.location.iter_mut().for_each(|location| shift(&mut location.bytes, bytes));
        }
        self.unchecked.iter_mut().chain(&mut self.advice).for_each(|message| prefix(message, name));
        self.parts.iter_mut().for_each(|part| shift(&mut part.bytes, bytes));
        if name.is_none() {
            self.unchecked.push(format!("anything outside bytes {}-{}", bytes.start, bytes.end - 1).into());
        }
        self
    }
}

impl Placed for Plan {
    fn placed(mut self, bounds: Bounds, name: Option<&Message>) -> Self {
        let Some(bytes) = bounds else { return self };
        // What follows a part is not its to grow into, or to cut off.
        if self.patch.resize.is_some() || self.patch.edits.iter().any(|it| it.range.end > bytes.end - bytes.start) {
            give_up(&mut self, End::Stuck);
        }
        for report in [&mut self.before].into_iter().chain(remaining(&mut self.end)) {
            *report = std::mem::take(report).placed(bounds, name);
        }
        for detail in self.changes.iter_mut().filter_map(|change| change.detail.as_mut()) {
            prefix(&mut detail.problem, name);
            detail.writes.iter_mut().for_each(|location| shift(&mut location.bytes, bytes));
        }
        for explanation in &mut self.explanations {
            prefix(&mut explanation.problem, name);
            let writes = explanation.candidates.iter_mut().flat_map(|candidate| &mut candidate.writes);
            explanation.suspects.iter_mut().chain(writes).for_each(|location| shift(&mut location.bytes, bytes));
        }
        self.advice.iter_mut().for_each(|message| prefix(message, name));
        self.effects.iter_mut().for_each(|effect| prefix(&mut effect.asset, name));
        self.suspects.iter_mut().for_each(|suspect| prefix(&mut suspect.asset, name));
        if let Some(name) = name {
            for census in self.files.iter_mut() {
                let moves = census.moves.iter_mut().flat_map(|it| [&mut it.path].into_iter().chain(&mut it.was));
                for path in census.listed.iter_mut().map(|file| &mut file.path).chain(moves) {
                    path.0 = [b"/", &*name.0, b"/", path.0.strip_prefix(b"/").unwrap_or(&path.0)].concat();
                }
            }
            self.shortages.iter_mut().for_each(|shortage| shortage.pool = format!("{name}: {}", shortage.pool));
        }
        for edit in &mut self.patch.edits {
            shift(&mut edit.range, bytes);
            if let Content::Copy(from) = &mut edit.content {
                *from += bytes.start;
            }
        }
        self
    }
}

fn remaining(end: &mut End) -> Option<&mut Report> {
    match end {
        End::Consistent => None,
        End::Refused(left) | End::Stuck(left) | End::TooManyRounds(left) => Some(left),
    }
}

/// Makes a plan write nothing. One that would only have refreshed notes still ends consistent.
pub(super) fn give_up(plan: &mut Plan, end: fn(Report) -> End) {
    let (before, shortages) = (std::mem::take(&mut plan.before), std::mem::take(&mut plan.shortages));
    let end = if before.has_violations() { end(before.clone()) } else { End::Consistent };
    let explanations = std::mem::take(&mut plan.explanations);
    *plan = Plan { before, end, shortages, explanations, checks: plan.checks, ..Plan::default() };
}

/// A plan that failed lists the changes that it tried, which must not pass for ones that are written.
pub(super) fn forget_unwritten(plan: &mut Plan) {
    if plan.end != End::Consistent && plan.patch.is_empty() {
        (plan.changes, plan.effects, plan.suspects) = Default::default();
        (plan.more_rescues, plan.more_suspects) = (0, 0);
    }
}

fn add_findings(whole: &mut Report, mut more: Report) {
    let violations = more.findings.iter_mut().flat_map(|finding| &mut finding.violations);
    violations.filter_map(|violation| violation.cause.as_mut()).for_each(|cause| cause.0 += whole.findings.len());
    whole.findings.extend(more.findings);
    whole.unchecked.extend(more.unchecked);
    whole.advice.extend(more.advice);
}

pub(super) fn add_part(whole: &mut Report, mut part: Part, found: Option<Report>) {
    let first = whole.findings.len();
    if let Some(found) = found {
        if part.state == PartState::default() {
            part.state = if found.is_clean() { PartState::Clean } else { PartState::Damaged };
        }
        add_findings(whole, found);
    }
    whole.parts.push(Part { findings: first..whole.findings.len(), ..part });
}

pub(super) fn add_plan(whole: &mut Plan, mut part: Part, plan: Option<Plan>) {
    let Some(mut plan) = plan else { return add_part(&mut whole.before, part, None) };
    forget_unwritten(&mut plan);
    if plan.end != End::Consistent && part.state != PartState::NeedsConsent {
        part.state = PartState::NotRepairable;
    }
    match (remaining(&mut whole.end), remaining(&mut plan.end)) {
        (Some(left), Some(more)) => add_findings(left, std::mem::take(more)),
        (Some(_), None) => {}
        (None, _) => whole.end = plan.end,
    }
    add_part(&mut whole.before, part, Some(plan.before));
    whole.changes.extend(plan.changes);
    whole.effects.extend(plan.effects);
    whole.suspects.extend(plan.suspects);
    plan.files.into_iter().for_each(|files| whole.files.get_or_insert_default().join(files));
    whole.advice.extend(plan.advice);
    whole.explanations.extend(plan.explanations);
    whole.shortages.extend(plan.shortages);
    whole.needs_solver.extend(plan.needs_solver);
    whole.patch.edits.extend(plan.patch.edits);
    whole.more_rescues += plan.more_rescues;
    whole.more_suspects += plan.more_suspects;
    whole.checks += plan.checks;
}
