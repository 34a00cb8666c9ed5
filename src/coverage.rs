//! `--coverage`: its arguments, and its counts in words and as JSON.

use std::io;
use std::path::PathBuf;

use clap::Args;
use repair_api::{Error, StoreError};
use repair_runtime::monitors::{Coverage, Site};
use serde::{Serialize, Serializer};
use serde_json::json;

use crate::run::{Run, write_new};
use crate::terminal::{Terminal, has_colour};
use crate::text::escape;
use crate::text::page::{Page, counted};

/// How many of the slowest a folded list shows.
const USUAL: usize = 5;

#[derive(Args, Default)]
#[group(id = "coverage_options")]
pub struct Request {
    /// Show the rules and constraints that had no rows, and the slowest; or only those of a set, constraint or file
    #[arg(long, value_name = "PART", num_args = 0..=1, require_equals = true, value_delimiter = ',', display_order = 90)]
    coverage: Option<Vec<String>>,
    /// Write the counts to this new file, in the lcov format
    #[arg(long, value_name = "FILE", display_order = 90)]
    lcov: Option<PathBuf>,
}

impl Request {
    pub fn is_made(&self) -> bool {
        self.coverage.is_some() || self.lcov.is_some()
    }
}

pub struct Covered {
    coverage: Coverage,
    is_shown: bool,
}

impl Run<'_> {
    /// Does `work` under the monitor, if that is asked for.
    pub fn covering<T>(
        &mut self,
        request: &Request,
        work: impl FnOnce(&mut Self) -> Result<T, Error>,
    ) -> Result<T, Error> {
        if !request.is_made() {
            return work(self);
        }
        request.lcov.as_deref().map(StoreError::if_exists).transpose()?;
        let monitor = self.options.monitors.add_for(Coverage::default(), request.coverage.clone().unwrap_or_default());
        let result = work(self)?;
        self.options.monitors.remove(&monitor);
        let coverage = std::mem::take(&mut *monitor.get());
        for part in request.coverage.iter().flatten().filter(|part| !coverage.sites.keys().any(|it| it.lies_in(part))) {
            self.terminal
                .warn(&format!("repair: no rule or constraint that was evaluated lies in `{}`\n", escape(part)));
        }
        request.lcov.iter().try_for_each(|path| write_new(path, coverage.lcov().as_bytes()))?;
        self.outcome.coverage = Some(Covered { coverage, is_shown: request.coverage.is_some() });
        Ok(result)
    }
}

impl Covered {
    pub fn show(&self, terminal: &mut Terminal, verbose: bool) {
        if self.is_shown {
            terminal.print(|out| show(Page::new(out, has_colour(&io::stdout()), verbose), &self.coverage));
        }
    }
}

impl Serialize for Covered {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.coverage.sites.iter().map(|(Site { id, file, line, .. }, tally)| {
            let (kind, seconds) = (if tally.is_rule { "rule" } else { "constraint" }, tally.time.as_secs_f64());
            json!({ "id": id, "file": file, "line": line, "kind": kind, "rows": tally.rows, "seconds": seconds })
        }))
    }
}

fn show(mut page: Page, coverage: &Coverage) -> io::Result<()> {
    let (idle, mut busy): (Vec<_>, Vec<_>) = coverage.sites.iter().partition(|(_, tally)| tally.rows == 0);
    let place = |site: &Site| escape(&format!("{}:{}", site.file, site.line)).to_string();
    page.heading("Coverage")?;
    page.line(coverage.share(), None)?;
    if !idle.is_empty() {
        page.heading("Unexercised")?;
    }
    for (site, _) in idle {
        page.line(format_args!("{}: {}", place(site), escape(&site.text)), Some(escape(&site.id).to_string()))?;
    }
    busy.sort_by_key(|(_, tally)| std::cmp::Reverse(tally.time));
    let shown = page.shown(busy.len(), USUAL);
    if shown > 0 {
        page.heading("Time, each by itself")?;
    }
    for (site, tally) in &busy[..shown] {
        let (time, rows) = (tally.time.as_secs_f64() * 1e3, counted(tally.rows as usize, "row"));
        page.line(format_args!("{time:.3} ms for {rows}: {}", place(site)), Some(escape(&site.id).to_string()))?;
    }
    page.fold("", busy.len(), shown, None)?;
    page.finish()
}
