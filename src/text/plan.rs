//! A plan in words: each change with its grade and its reason, and what it costs.

use std::io;

use clap::builder::styling::AnsiColor;
use repair_api::{Candidate, Census, Change, Effect, End, Explanation, Grade, Moved, Plan, Severity};

use super::page::{Page, address, tag};
use super::{confidence_name, escape, grade_name};
use crate::brief::{has_changes, kinds_of, remaining, totals};

/// How many assets of one fate a short plan names.
const USUAL: usize = 3;
/// Suspects are worth opening afterwards, so a fix that may write names more of them.
const USUAL_SUSPECTS: usize = 20;
const USUAL_CANDIDATES: usize = 8;
const GRADE_WIDTH: usize = 11;

impl Page<'_> {
    /// Unless it `is_dry_run`, the user may be about to agree to the losses, and so each of them is named.
    pub fn plan(&mut self, plan: &Plan, is_dry_run: bool) -> io::Result<()> {
        // The repairs say what was wrong, and better than the violations do.
        let shows_violations = self.verbose || !has_changes(plan);
        if shows_violations {
            self.report(&plan.before)?;
        }
        self.explanations(&plan.explanations, plan.end != End::Consistent && plan.patch.is_empty())?;
        // An image with parts may have changes for some and an obstacle in others.
        if plan.end == End::Consistent || !plan.patch.is_empty() {
            let said =
                if self.verbose { self.changes(&plan.changes).map(|()| Vec::new()) } else { self.short_changes(plan) }?;
            let graded = |grade| plan.effects.iter().filter(move |effect| effect.grade == grade);
            let moves = Vec::from_iter(graded(Grade::Rescue).filter(|effect| !said.contains(effect)));
            let census = plan.files.as_ref().filter(|census| census.moves.len() + census.more_moves > 0);
            census.map_or(Ok(()), |census| self.moves(census))?;
            if self.verbose || census.is_none() {
                self.effects("Kept, but moved or changed", &moves, plan.more_rescues, USUAL)?;
            }
            self.suspects(plan, if is_dry_run { USUAL } else { USUAL_SUSPECTS })?;
            let mut losses = Vec::from_iter(graded(Grade::Discard));
            losses.dedup();
            let named = if is_dry_run { 2 * USUAL } else { losses.len() };
            self.effects("Lost by this repair, or put at risk", &losses, 0, named)?;
        }
        // The changes that led here are never written, so only the obstacle is of interest.
        if let Some(left) = remaining(plan).filter(|left| !shows_violations || left.findings != plan.before.findings) {
            self.section("Errors that no repair removes", left, Severity::Error)?;
            self.section("Pending work that no repair completes", left, Severity::Pending)?;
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
        })?;
        totals(plan).filter(|_| plan.before.has_violations()).map_or(Ok(()), |totals| self.sum_up(&totals))
    }

    fn changes(&mut self, changes: &[Change]) -> io::Result<()> {
        let kinds = kinds_of(changes);
        if !kinds.is_empty() {
            self.heading("Changes")?;
        }
        for kind in kinds {
            let (lead, constraint) = (self.grade(kind[0].grade), &kind[0].constraint);
            let confidence = confidence_name(kind[0].confidence);
            let details = Vec::from_iter(kind.iter().filter_map(|change| change.detail.as_ref()));
            for detail in &details {
                let tag = tag(constraint, detail.writes.first());
                self.item(format_args!("{lead}{}", detail.problem), None)?;
                self.item(format_args!("{:GRADE_WIDTH$}-> {}", "", detail.action), Some(tag))?;
                self.item(format_args!("{:GRADE_WIDTH$}   {confidence}: {}", "", detail.reason), None)?;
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
            self.item(problem, Some(tag(constraint, None)))?;
            let shown = self.shown(suspects.len(), USUAL_CANDIDATES);
            for suspect in &suspects[..shown] {
                self.line(format_args!("  suspect: {}", address(suspect)), None)?;
            }
            self.fold("  ", suspects.len(), shown, None)?;
            if candidates.is_empty() {
                self.line("  no write was found that might end it", None)?;
            }
            let shown = self.shown(candidates.len(), USUAL_CANDIDATES);
            for Candidate { action, writes, score, is_chosen, verdict } in &candidates[..shown] {
                let at = writes.first().map(|it| format!("0x{:X}", it.bytes.start));
                self.item(format_args!("  {} {action}: {verdict}", if *is_chosen { "->" } else { "  " }), at)?;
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

    fn moves(&mut self, Census { moves, more_moves, .. }: &Census) -> io::Result<()> {
        if moves.len() + more_moves > 0 {
            self.heading("Kept, in a new place or under a new name")?;
        }
        let shown = self.shown(moves.len(), USUAL);
        for Moved { path, was } in &moves[..shown] {
            let was = was.as_ref().map(|was| format!(", which was {was}")).unwrap_or_default();
            self.item(format_args!("{path}{was}"), None)?;
        }
        self.fold("", moves.len() + more_moves, shown, None)
    }

    fn suspects(&mut self, plan: &Plan, usual: usize) -> io::Result<()> {
        if plan.suspects.len() + plan.more_suspects > 0 {
            self.heading("Suspect, since a guess repairs them")?;
        }
        let shown = self.shown(plan.suspects.len(), usual);
        for suspect in &plan.suspects[..shown] {
            self.item(format_args!("{}: {}", suspect.asset, suspect.guess), None)?;
        }
        self.fold("", plan.suspects.len() + plan.more_suspects, shown, None)
    }

    fn effects(&mut self, heading: &str, effects: &[&Effect], more: usize, usual: usize) -> io::Result<()> {
        if effects.len() + more > 0 {
            self.heading(heading)?;
        }
        let shown = self.shown(effects.len(), usual);
        for effect in &effects[..shown] {
            self.item(format_args!("{} {}", effect.asset, effect.fate), None)?;
        }
        self.fold("", effects.len() + more, shown, None)
    }
}
