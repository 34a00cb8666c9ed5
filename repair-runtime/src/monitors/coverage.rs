//! Which rules and constraints have had rows, and what each costs.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::io;
use std::time::Duration;

use repair_api::Message;

use super::{Event, Monitor, Probe, Site};

/// Counts the rows and the time of each rule and constraint, over any number of checks.
#[derive(Debug, Default)]
pub struct Coverage {
    /// In the order of the source.
    pub sites: BTreeMap<Site, Tally>,
}

/// What one rule or constraint has done.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    /// Whether it is a rule.
    pub is_rule: bool,
    /// How often a rule has fired, or how many rows a constraint has applied to. With none, it is unexercised.
    pub rows: u64,
    /// How long it has taken by itself.
    pub time: Duration,
}

impl Coverage {
    /// The counts as an lcov tracefile. Each site is a function, and a line.
    pub fn lcov(&self) -> String {
        let (sites, mut text) = (Vec::from_iter(&self.sites), String::new());
        for file in sites.chunk_by(|a, b| a.0.file == b.0.file) {
            let _ = writeln!(text, "TN:\nSF:{}", Message::from(file[0].0.file.clone()));
            file.iter().for_each(|(site, _)| _ = writeln!(text, "FN:{},{}", site.line, site.id));
            file.iter().for_each(|(site, tally)| _ = writeln!(text, "FNDA:{},{}", tally.rows, site.id));
            let _ = writeln!(text, "FNF:{}\nFNH:{}", file.len(), file.iter().filter(|it| it.1.rows > 0).count());
            let line = |sites: &[(&Site, &Tally)]| (sites[0].0.line, sites.iter().map(|it| it.1.rows).sum::<u64>());
            let lines = Vec::from_iter(file.chunk_by(|a, b| a.0.line == b.0.line).map(line));
            lines.iter().for_each(|(line, rows)| _ = writeln!(text, "DA:{line},{rows}"));
            let _ =
                writeln!(text, "LF:{}\nLH:{}\nend_of_record", lines.len(), lines.iter().filter(|it| it.1 > 0).count());
        }
        text
    }

    /// Such as "3 of 4 rules and 2 of 2 constraints had rows".
    pub fn share(&self) -> String {
        let [rules, constraints] = [true, false].map(|is_rule| {
            let tallies = || self.sites.values().filter(|tally| tally.is_rule == is_rule);
            format!("{} of {}", tallies().filter(|tally| tally.rows > 0).count(), tallies().count())
        });
        format!("{rules} rules and {constraints} constraints had rows")
    }
}

impl Monitor for Coverage {
    fn probes(&self) -> &[Probe] {
        &[Probe::RuleFired, Probe::ConstraintEvaluated]
    }

    fn observe(&mut self, event: &Event) {
        if let Event::RuleFired { site, rows, time } | Event::ConstraintEvaluated { site, rows, time } = *event {
            let (tally, is_rule) = (self.sites.entry(site.clone()).or_default(), event.probe() == Probe::RuleFired);
            *tally = Tally { is_rule, rows: tally.rows + rows, time: tally.time + time };
        }
    }

    fn summary(&mut self) -> io::Result<String> {
        let idle = self.sites.iter().filter(|(_, tally)| tally.rows == 0);
        let lines = idle.map(|(site, _)| Message::from(format!("{}:{}: {} had none", site.file, site.line, site.id)));
        Ok(lines.fold(self.share(), |text, line| format!("{text}\n{line}")))
    }
}
