//! The cases in words: those that fail, and how.

use std::fmt::Display;
use std::io;
use std::path::Path;

use repair_analysis::cases::{Difference, Tested};

use super::Results;
use crate::json::hex;
use crate::terminal::{Terminal, has_colour};
use crate::text::escape;
use crate::text::page::{Page, counted, place};

/// How many violations, actions or differences of one case a folded list shows.
const USUAL: usize = 3;

impl Results {
    pub(super) fn show(&self, terminal: &mut Terminal, verbose: bool) {
        terminal.print(|out| {
            let mut page = Page::new(out, has_colour(&io::stdout()), verbose);
            let (passed, failed): (Vec<_>, Vec<_>) = self.tested.iter().partition(|it| it.failure.is_none());
            if verbose {
                self.section(&mut page, "Passed", &passed)?;
            }
            self.section(&mut page, "Failed", &failed)?;
            page.finish()
        });
    }

    fn section(&self, page: &mut Page, heading: &str, cases: &[&Tested]) -> io::Result<()> {
        if !cases.is_empty() {
            page.heading(heading)?;
        }
        for Tested { case, failure, violations, actions, differences, .. } in cases {
            page.line(escape(&case.name), Some(format!("{}:{}", escape(&self.file), case.line)))?;
            list(page, "", failure.as_slice())?;
            list(page, "check: ", violations)?;
            list(page, "fix: ", actions)?;
            list(page, "result: ", &Vec::from_iter(differences.iter().map(difference)))?;
        }
        Ok(())
    }

    /// Such as "9 cases: 7 passed, 2 failed."
    pub fn verdict(&self, copy: Option<&Path>) -> String {
        let (total, failed) = (self.tested.len(), self.tested.iter().filter(|it| it.failure.is_some()).count());
        let mut line = format!("{}: {} passed, {failed} failed.", counted(total, "case"), total - failed);
        line.extend(copy.map(|copy| format!(" {} is a copy with that damage.", escape(copy))));
        line
    }
}

fn list(page: &mut Page, lead: &str, items: &[impl Display]) -> io::Result<()> {
    let shown = page.shown(items.len(), USUAL);
    items[..shown].iter().try_for_each(|item| page.line(format_args!("  {lead}{item}"), None))?;
    page.fold("  ", items.len(), shown, None)
}

fn difference(Difference { field, bytes, healthy, found }: &Difference) -> String {
    let spaced = |bytes: &[u8]| Vec::from_iter(bytes.chunks(1).map(hex)).join(" ");
    format!("{} has {}, not {}", place(field.as_deref().unwrap_or("the image"), bytes), spaced(found), spaced(healthy))
}
