//! What `explore` has found, in words and as JSON. `docs/explore.md` describes both.

use std::io;
use std::path::Path;

use repair_analysis::explore::{Counterexample, Exploration, Extent, Harm, PowerCuts, Story, Visit};
use serde::Serialize;

use crate::json::Words;
use crate::terminal::{Terminal, has_colour};
use crate::text::escape;
use crate::text::page::{Page, counted};

/// How many writes a folded list shows.
const USUAL: usize = 4;

#[derive(Serialize)]
pub struct Explored {
    states: u64,
    consistent: u64,
    /// Whether every state of the whole log was covered.
    exhaustive: bool,
    extent: Extent,
    gap: Option<String>,
    harms: Vec<Example>,
    visited: Vec<Visited>,
}

#[derive(Serialize)]
struct Example {
    harm: Harm,
    states: u64,
    #[serde(flatten)]
    message: Words,
    schedule: String,
    is_shortest: bool,
    #[serde(flatten)]
    story: Story,
}

#[derive(Serialize)]
pub struct Visited {
    schedule: String,
    harm: Option<Harm>,
}

impl Visited {
    pub fn new(visit: &Visit) -> Self {
        Self { schedule: (visit.schedule)().to_string(), harm: visit.fault.map(|fault| fault.harm) }
    }
}

fn name(harm: Option<Harm>) -> &'static str {
    match harm {
        None => "consistent",
        Some(Harm::Repairable) => "repairable",
        Some(Harm::LosesData) => "loses data",
        Some(_) => "not repairable",
    }
}

impl Explored {
    pub fn new(found: Exploration, cuts: &PowerCuts, gap: Option<String>, visited: Vec<Visited>) -> Self {
        let example = |Counterexample { fault, schedule, is_shortest, count }| Example {
            harm: fault.harm,
            states: count,
            message: Words(fault.message),
            story: cuts.story(&schedule),
            schedule: schedule.to_string(),
            is_shortest,
        };
        let harms = Vec::from_iter(found.counterexamples.into_iter().map(example));
        let extent = found.extent;
        let consistent = found.states - harms.iter().map(|it| it.states).sum::<u64>();
        Self {
            states: found.states,
            consistent,
            exhaustive: extent == Extent::Exhaustive && gap.is_none(),
            extent,
            gap,
            harms,
            visited,
        }
    }

    pub fn show(&self, terminal: &mut Terminal, verbose: bool) {
        terminal.print(|out| {
            let mut page = Page::new(out, has_colour(&io::stdout()), verbose);
            if !self.visited.is_empty() {
                page.heading("States")?;
            }
            self.visited
                .iter()
                .try_for_each(|it| page.line(format_args!("{}: {}", it.schedule, name(it.harm)), None))?;
            for Example { harm, message, schedule, story, .. } in &self.harms {
                let when = story
                    .before
                    .as_ref()
                    .map_or("at the end of the log".into(), |it| format!("before the flush of {}", escape(it)));
                let what = if *harm == Harm::LosesData { "that" } else { "that is" };
                page.heading(&format!("A power cut {what} {}, {when}", name(Some(*harm))))?;
                for (lead, writes) in [("on the disk: ", &story.kept), ("lost: ", &story.lost)] {
                    let shown = page.shown(writes.len(), USUAL);
                    writes[..shown]
                        .iter()
                        .try_for_each(|write| page.line(format_args!("{lead}{}", escape(write)), None))?;
                    page.fold(lead, writes.len(), shown, None)?;
                }
                page.line(format_args!("so: {}", message.0), None)?;
                page.line(format_args!("--replay {schedule}"), None)?;
            }
            page.finish()
        });
    }

    /// Such as "4 states (consistent: 3, loses data: 1). The search was exhaustive."
    pub fn verdict(&self, copy: Option<&Path>) -> String {
        let harms = self.harms.iter().rev().map(|it| format!(", {}: {}", name(Some(it.harm)), it.states));
        let lead = if self.harms.is_empty() { "Inconclusive" } else { "Not exhaustive" };
        let extent = match (self.extent, &self.gap) {
            (Extent::OutOfBudget, _) => format!("{lead}: there are more states. --states sets the budget."),
            (Extent::Skimmed, None) => format!("{lead}: the contents behind some damage were not varied."),
            (_, Some(gap)) => format!("{lead}: {gap}."),
            (Extent::Exhaustive, None) => "The search was exhaustive.".into(),
            _ => "This was a replay.".into(),
        };
        let (states, copy) =
            (counted(self.states as usize, "state"), copy.map(|path| format!(" {} is that state.", escape(path))));
        format!(
            "{states} (consistent: {}{}). {extent}{}",
            self.consistent,
            String::from_iter(harms),
            copy.unwrap_or_default()
        )
    }
}
