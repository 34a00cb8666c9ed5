//! The usual form of a report and a plan: causes and files, without fields, offsets or the names of constraints.

use std::io;

use repair_api::{Effect, Plan, Report, Severity};

use super::page::Page;
use crate::brief::{Brief, Fault, adjustments, consequences};

/// With more kinds of fault than this, each gets one example.
const FEW_KINDS: usize = 4;
const EXAMPLES: usize = 2;

impl Page<'_> {
    pub(super) fn short_section(&mut self, heading: &str, report: &Report, severity: Severity) -> io::Result<()> {
        self.brief(heading, &Brief::of_report(report, severity), consequences).map(drop)
    }

    /// Gives the effects that say no more than a line of these.
    pub(super) fn short_changes<'p>(&mut self, plan: &'p Plan) -> io::Result<Vec<&'p Effect>> {
        let brief = Brief::of_plan(plan);
        let shown = self.brief("Damage, and its repair", &brief, adjustments)?;
        let is_said = |effect: &&Effect| {
            let problem = effect.asset.0.strip_suffix(b":");
            shown.iter().any(|fault| problem == Some(&fault.problem.0) && fault.action == Some(&effect.fate))
        };
        Ok(plan.effects.iter().filter(is_said).collect())
    }

    /// Gives the faults that it shows.
    fn brief<'b, 'p>(
        &mut self,
        heading: &str,
        brief: &'b Brief<'p>,
        following: fn(usize) -> String,
    ) -> io::Result<Vec<&'b Fault<'p>>> {
        if !brief.kinds.is_empty() || brief.following > 0 {
            self.heading(heading)?;
        }
        let mut shown = Vec::new();
        for kind in &brief.kinds {
            let is_roomy = brief.kinds.len() <= FEW_KINDS;
            let count = self.shown(kind.count, if is_roomy { EXAMPLES } else { 1 }).min(kind.faults.len());
            for fault in &kind.faults[..count] {
                self.item(fault.problem, None)?;
                fault.remedy().map(|remedy| self.item(format_args!("  -> {remedy}"), None)).transpose()?;
                shown.push(fault);
            }
            self.fold("", kind.count, count, None)?;
        }
        if brief.following > 0 {
            self.line(following(brief.following), None)?;
        }
        Ok(shown)
    }
}
