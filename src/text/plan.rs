//! A plan in words: each change with its grade and its reason, and what it costs.

use std::io;

use clap::builder::styling::AnsiColor;
use repair_api::{Candidate, Change, End, Explanation, Grade, Plan, Severity};

use super::page::{Page, place, tag};
use super::{confidence_name, escape, grade_name};

/// How many changes of one kind, and how many rescued assets, a folded plan shows.
const USUAL: usize = 4;
/// Losses are what the user is asked to agree to, so more of them are named.
const USUAL_LOSSES: usize = 20;
const USUAL_CANDIDATES: usize = 8;
const GRADE_WIDTH: usize = 11;

/// The changes that are alike in constraint, grade and confidence, in the order of their first.
pub fn kinds_of(changes: &[Change]) -> Vec<Vec<&Change>> {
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

impl Page<'_> {
    pub fn plan(&mut self, plan: &Plan) -> io::Result<()> {
        self.explanations(&plan.explanations, plan.end != End::Consistent && plan.patch.is_empty())?;
        // An image with parts may have changes for some and an obstacle in others.
        if plan.end == End::Consistent || !plan.patch.is_empty() {
            self.changes(&plan.changes)?;
            self.effects("Kept, in a new place or under a new name", plan, Grade::Rescue, USUAL)?;
            self.suspects(plan)?;
            self.effects("Lost by this repair, or put at risk", plan, Grade::Discard, USUAL_LOSSES)?;
        }
        match &plan.end {
            // The changes that led here are never written, so only the obstacle is of interest.
            End::Refused(left) | End::Stuck(left) | End::TooManyRounds(left)
                if left.findings != plan.before.findings =>
            {
                self.section("Errors that no repair removes", left, Severity::Error)?;
                self.section("Pending work that no repair completes", left, Severity::Pending)?;
            }
            _ => {}
        }
        if !plan.needs_solver.is_empty() {
            self.heading("Repairs that must move several fields together, which needs the feature `smt`")?;
            plan.needs_solver.iter().try_for_each(|constraint| self.line(escape(constraint), None))?;
            self.line(super::INSTALL_SOLVER, None)?;
        }
        if !plan.shortages.is_empty() {
            self.heading("Short of room")?;
        }
        plan.shortages.iter().try_for_each(|shortage| {
            let (pool, missing) = (escape(&shortage.pool), shortage.missing);
            self.line(format_args!("{pool}: {missing} more would have been enough"), None)
        })
    }

    fn changes(&mut self, changes: &[Change]) -> io::Result<()> {
        let kinds = kinds_of(changes);
        if !kinds.is_empty() {
            self.heading("Changes")?;
        }
        for kind in kinds {
            let (lead, constraint) = (self.grade(kind[0].grade), &kind[0].constraint);
            let confidence = confidence_name(kind[0].confidence);
            let details = kind.iter().filter_map(|change| change.detail.as_ref());
            let details: Vec<_> = details.take(self.shown(kind.len(), USUAL)).collect();
            for detail in &details {
                let tag = tag(constraint, detail.writes.first());
                self.line(format_args!("{lead}{}", detail.problem), None)?;
                self.line(format_args!("{:GRADE_WIDTH$}-> {}", "", detail.action), Some(tag))?;
                self.line(format_args!("{:GRADE_WIDTH$}   {confidence}: {}", "", detail.reason), None)?;
            }
            self.fold(&lead, kind.len(), details.len(), Some(tag(constraint, None)))?;
        }
        Ok(())
    }

    fn explanations(&mut self, explanations: &[Explanation], has_failed: bool) -> io::Result<()> {
        if !explanations.is_empty() {
            self.heading(if has_failed {
                "What was considered, though no plan came of it"
            } else {
                "What was considered"
            })?;
        }
        for Explanation { constraint, problem, suspects, candidates } in explanations {
            self.line(problem, Some(tag(constraint, None)))?;
            let shown = self.shown(suspects.len(), USUAL_CANDIDATES);
            for suspect in &suspects[..shown] {
                self.line(format_args!("  suspect: {}", place(&suspect.field, &suspect.bytes)), None)?;
            }
            self.fold("  ", suspects.len(), shown, None)?;
            if candidates.is_empty() {
                self.line("  no write was found that might end it", None)?;
            }
            let shown = self.shown(candidates.len(), USUAL_CANDIDATES);
            for Candidate { action, writes, score, is_chosen, verdict } in &candidates[..shown] {
                let at = writes.first().map(|it| format!("byte {}", it.bytes.start));
                self.line(format_args!("  {} {action}: {verdict}", if *is_chosen { "->" } else { "  " }), at)?;
                let score = Vec::from_iter(score.iter().map(|(criterion, value)| format!("{criterion} {value}")));
                if !score.is_empty() {
                    self.line(format_args!("       {}", score.join(", ")), None)?;
                }
            }
            self.fold("     ", candidates.len(), shown, None)?;
        }
        Ok(())
    }

    fn grade(&self, grade: Grade) -> String {
        let colour = match grade {
            Grade::Recompute => AnsiColor::Green,
            Grade::Rescue => AnsiColor::Yellow,
            Grade::Discard => AnsiColor::Red,
        };
        self.paint(colour.on_default(), format_args!("{:GRADE_WIDTH$}", grade_name(grade)))
    }

    fn suspects(&mut self, plan: &Plan) -> io::Result<()> {
        if !plan.suspects.is_empty() {
            self.heading("Suspect, since a guess repairs them")?;
        }
        let shown = self.shown(plan.suspects.len(), USUAL_LOSSES);
        for suspect in &plan.suspects[..shown] {
            self.line(format_args!("{}: {}", suspect.asset, suspect.guess), None)?;
        }
        self.fold("", plan.suspects.len() + plan.more_suspects, shown, None)
    }

    fn effects(&mut self, heading: &str, plan: &Plan, grade: Grade, usual: usize) -> io::Result<()> {
        let effects: Vec<_> = plan.effects.iter().filter(|effect| effect.grade == grade).collect();
        if !effects.is_empty() {
            self.heading(heading)?;
        }
        let shown = self.shown(effects.len(), usual);
        for effect in &effects[..shown] {
            self.line(format_args!("{} {}", effect.asset, effect.fate), None)?;
        }
        self.fold("", effects.len() + if grade == Grade::Rescue { plan.more_rescues } else { 0 }, shown, None)
    }
}
