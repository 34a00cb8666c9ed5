//! The short account of a report or a plan, which the text and the page share: the causes, and how much follows from them.

use indicatif::{BinaryBytes, HumanCount};
use repair_api::{
    Amount, Change, Confidence, End, FileFate, Finding, Grade, Message, Plan, Report, Severity, Violation,
};

/// A few wrong derived values are faults of their own. Beside other damage, more than this many kinds only follow.
const MOST_DERIVED_KINDS: usize = 3;

#[derive(Default)]
pub struct Brief<'a> {
    pub kinds: Vec<Kind<'a>>,
    /// How many violations or changes follow from those.
    pub following: usize,
}

/// Faults that are alike.
pub struct Kind<'a> {
    pub count: usize,
    /// Those that are described.
    pub faults: Vec<Fault<'a>>,
}

pub struct Fault<'a> {
    pub problem: &'a Message,
    /// What is done about it, unless that goes without saying.
    pub action: Option<&'a Message>,
    /// Why, if it is a guess.
    pub guess: Option<&'a Message>,
}

/// A plan that failed lists the changes that it tried, and none of them is written.
pub fn has_changes(plan: &Plan) -> bool {
    !plan.patch.is_empty() || plan.end == End::Consistent && !plan.changes.is_empty()
}

/// The violations that remain after a plan.
pub fn remaining(plan: &Plan) -> Option<&Report> {
    match &plan.end {
        End::Consistent => None,
        End::Refused(left) | End::Stuck(left) | End::TooManyRounds(left) => Some(left),
    }
}

/// The changes that are alike in constraint, grade and confidence, in the order of their first.
pub fn kinds_of<'a>(changes: impl IntoIterator<Item = &'a Change>) -> Vec<Vec<&'a Change>> {
    let mut kinds: Vec<Vec<&Change>> = Vec::new();
    for change in changes {
        let is_alike = |it: &Change| (it.grade, it.confidence) == (change.grade, change.confidence);
        match kinds.iter_mut().find(|kind| is_alike(kind[0]) && kind[0].constraint == change.constraint) {
            Some(kind) => kind.push(change),
            None => kinds.push(vec![change]),
        }
    }
    kinds
}

impl<'a> Brief<'a> {
    /// The violations of one severity that follow from no other.
    pub fn of_report(report: &'a Report, severity: Severity) -> Self {
        // Damage in one part of a disk explains nothing in another.
        let part_of = |index: usize| report.parts.iter().position(|part| part.findings.contains(&index));
        let findings = || report.findings.iter().enumerate().filter(|(_, finding)| finding.severity == severity);
        let is_explained = |index: usize, finding: &Finding| {
            finding.is_derived && findings().any(|(other, it)| !it.is_derived && part_of(other) == part_of(index))
        };
        let mut brief = Self::default();
        for (index, finding) in findings() {
            let is_cause = |it: &&Violation| {
                let cause = it.cause.and_then(|(cause, _)| report.findings.get(cause));
                !is_explained(index, finding) && cause.is_none_or(|it| it.severity != severity || it.is_derived)
            };
            let fault = |it: &'a Violation| Fault { problem: &it.message, action: None, guess: None };
            let faults = Vec::from_iter(finding.violations.iter().filter(is_cause).map(fault));
            let following = if faults.is_empty() { finding.count } else { finding.violations.len() - faults.len() };
            brief.following += following;
            brief.kinds.extend((!faults.is_empty()).then(|| Kind { count: finding.count - following, faults }));
        }
        brief
    }

    /// The changes that mend a fault, and do not just keep derived data in step.
    pub fn of_plan(plan: &'a Plan) -> Self {
        let is_plain = |change: &Change| {
            (change.grade, change.confidence > Confidence::Guess) == (Grade::Recompute, true)
                && plan.before.findings.iter().any(|it| it.is_derived && it.constraint == change.constraint)
        };
        let mut kinds = kinds_of(plan.changes.iter().filter(|change| !change.follows));
        let derived = kinds.iter().filter(|kind| is_plain(kind[0])).count();
        if derived < kinds.len() && (derived > MOST_DERIVED_KINDS || plan.grade() == Grade::Discard) {
            kinds.retain(|kind| !is_plain(kind[0]));
        }
        let kind = |changes: &Vec<&'a Change>| {
            let (is_plain, is_guess) = (is_plain(changes[0]), changes[0].confidence == Confidence::Guess);
            let faults = changes.iter().filter_map(|change| change.detail.as_ref()).map(|detail| Fault {
                problem: &detail.problem,
                // On a volume, the values of counts and bitmaps mean nothing to its owner.
                action: (!is_plain || plan.files.is_none()).then_some(&detail.action),
                guess: is_guess.then_some(&detail.reason),
            });
            let mut faults = Vec::from_iter(faults);
            faults.dedup_by_key(|fault| (fault.problem, fault.action));
            Kind { count: changes.len(), faults }
        };
        let following = plan.changes.len() - kinds.iter().map(Vec::len).sum::<usize>();
        Self { kinds: kinds.iter().map(kind).collect(), following }
    }
}

impl Fault<'_> {
    /// Such as "leave a hole (a guess: nothing better was found)".
    pub fn remedy(&self) -> Option<String> {
        let guess = self.guess.map(|reason| format!(" (a guess: {reason})")).unwrap_or_default();
        self.action.map(|action| format!("{action}{guess}"))
    }
}

/// What to say of the violations that follow from others.
pub fn consequences(count: usize) -> String {
    format!("and {count} more that may follow from the above")
}

/// What to say of the changes that follow from others.
pub fn adjustments(count: usize) -> String {
    match count {
        1 => "and 1 derived value, such as a count or a checksum, is brought up to date".into(),
        _ => format!("and {count} derived values, such as counts and checksums, are brought up to date"),
    }
}

pub fn fate_name(fate: FileFate) -> &'static str {
    match fate {
        FileFate::Whole => "whole",
        FileFate::Moved => "moved",
        FileFate::Suspect => "suspect",
        FileFate::Partial => "partial",
        FileFate::Lost => "lost",
    }
}

/// Such as "1.50 MiB". The size of a lost file is often lost with it.
pub fn size_of(fate: FileFate, Amount { bytes, .. }: Amount) -> String {
    match fate {
        FileFate::Lost if bytes == 0 => "size unknown".into(),
        FileFate::Lost => format!("at least {}", BinaryBytes(bytes)),
        _ => BinaryBytes(bytes).to_string(),
    }
}

/// Such as "Files: 12 whole (1.50 MiB), 1 suspect (90 B); none moved or lost."
pub fn totals(plan: &Plan) -> Option<String> {
    let census = plan.files.as_ref().filter(|it| FileFate::ALL.iter().any(|&fate| it.amount(fate).files > 0))?;
    let (some, none): (Vec<_>, Vec<_>) =
        FileFate::ALL.into_iter().partition(|&fate| fate == FileFate::Whole || census.amount(fate).files > 0);
    let amount = |fate| {
        let amount = census.amount(fate);
        format!("{} {} ({})", HumanCount(amount.files as u64), fate_name(fate), size_of(fate, amount))
    };
    let none = Vec::from_iter(none.into_iter().filter(|&fate| fate != FileFate::Partial).map(fate_name));
    let none = match &*none {
        [] => String::new(),
        [only] => format!("; none {only}"),
        [front @ .., last] => format!("; none {} or {last}", front.join(", ")),
    };
    let place = if plan.before.parts.is_empty() { "" } else { " in the damaged parts" };
    Some(format!("Files{place}: {}{none}.", Vec::from_iter(some.into_iter().map(amount)).join(", ")))
}
