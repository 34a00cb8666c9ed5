//! The sections on a plan: what it does to the user's files, and each change with its bytes.

use maud::{Markup, html};
use repair_analysis::exhibit::{Exhibit, MOST_OTHERS};
use repair_api::{Change, ChangeDetail, Grade, Location, Message, Plan};

use super::Limits;
use super::pieces::{changed, more, number, prose, words};
use crate::brief::{has_changes, kinds_of};
use crate::text::{INSTALL_SOLVER, confidence_name, escape, grade_name};

fn examples<'a>(kind: &[&'a Change], limits: Limits) -> Vec<&'a ChangeDetail> {
    kind.iter().filter_map(|change| change.detail.as_ref()).take(limits.examples).collect()
}

pub fn shown_writes(plan: &Plan, limits: Limits) -> Vec<&Location> {
    let kinds = kinds_of(&plan.changes).into_iter().take(if has_changes(plan) { limits.kinds } else { 0 });
    kinds.flat_map(|kind| examples(&kind, limits)).flat_map(|detail| &detail.writes).collect()
}

/// Files that share a fate.
struct List<'a> {
    class: &'static str,
    word: &'static str,
    title: &'static str,
    /// Each with what happens to it.
    files: Vec<(&'a Message, &'a Message)>,
    /// Includes those that the plan does not name.
    count: usize,
}

fn lists(plan: &Plan) -> Vec<List<'_>> {
    let graded =
        |grade| Vec::from_iter(plan.effects.iter().filter(|it| it.grade == grade).map(|it| (&it.asset, &it.fate)));
    let suspects = Vec::from_iter(plan.suspects.iter().map(|it| (&it.asset, &it.guess)));
    let lists = [
        ("discard", "lost", "Data that is given up, or put at risk", graded(Grade::Discard), 0),
        ("guess", "suspect", "Kept, but repaired by a guess", suspects, plan.more_suspects),
        ("rescue", "kept", "Moved or changed", graded(Grade::Rescue), plan.more_rescues),
    ];
    let lists =
        lists.map(|(class, word, title, files, more)| List { class, word, title, count: files.len() + more, files });
    lists.into_iter().filter(|list| list.count > 0).collect()
}

/// For the top of the page, such as "2 lost".
pub fn toll(plan: &Plan, is_written: bool) -> Markup {
    let tense = if is_written { " " } else { " would be " };
    html! { @for list in lists(plan) { a.tag.(list.class) href={ "#" (list.word) } { (number(list.count)) (tense) (list.word) } } }
}

pub fn has_cost(plan: &Plan) -> bool {
    !lists(plan).is_empty()
}

/// Where a tree shows the files, only the losses start unfolded.
pub fn cost(plan: &Plan, limits: Limits) -> Markup {
    let lists = lists(plan);
    html! {
        @if lists.is_empty() { p { "Nothing is lost, moved or suspect." } }
        @for List { class, word, title, files, count } in lists {
            details.card id=(word) open[plan.files.is_none() || class == "discard"] {
                summary { span.tag.(class) { (word) } span.title { (title) } span.count { (number(count)) } }
                ul.files { @for (asset, fate) in files.iter().take(limits.files) {
                    li { span { (words(asset)) } " " span.dim { (words(fate)) } }
                } }
                footer { (more(count, files.len().min(limits.files), "")) }
            }
        }
    }
}

pub fn changes(plan: &Plan, exhibit: Option<&Exhibit>, limits: Limits) -> Markup {
    let (kinds, others) = (kinds_of(&plan.changes), exhibit.map_or(&[][..], |exhibit| &exhibit.others));
    html! {
        @if let Some((size, exhibit)) = plan.patch.resize.zip(exhibit) {
            p { "The size goes from " (number(exhibit.size)) " to " (number(size)) " bytes." }
        }
        @for kind in kinds.iter().take(limits.kinds) {
            @let (grade, confidence, shown) = (grade_name(kind[0].grade), confidence_name(kind[0].confidence), examples(kind, limits));
            details.card {
                summary {
                    span.tag.(grade) { (grade) }
                    span.title { (words(escape(&kind[0].constraint))) }
                    span.count { (number(kind.len())) ", " (confidence) }
                }
                ul.items { @for detail in &shown { li {
                    p.dim { (words(&detail.problem)) }
                    p { "→ " (words(&detail.action)) " " span.dim { "(" (confidence) ": " (words(&detail.reason)) ")" } }
                    @for write in &detail.writes { (changed(write, exhibit)) }
                } } }
                footer { (more(kind.len(), shown.len(), " of this kind")) }
            }
        }
        (more(kinds.len(), limits.kinds, " kinds of change"))
        @if !others.is_empty() {
            details.card #other-bytes {
                summary { span.title { "Other bytes that change" } span.count { @if others.len() == MOST_OTHERS { "the first " } (others.len()) } }
                ul.items { li { @for location in others { (changed(location, exhibit)) } } }
            }
        }
    }
}

/// What would have let a repair do better.
pub fn wants(plan: &Plan) -> Markup {
    html! {
        @for shortage in &plan.shortages {
            p { "Short of " (words(escape(&shortage.pool))) ": " (number(shortage.missing)) " more would have been enough." }
        }
        @for constraint in &plan.needs_solver {
            p { "A repair of " code { (escape(constraint)) } " must move several fields together. " (prose(INSTALL_SOLVER)) }
        }
    }
}
