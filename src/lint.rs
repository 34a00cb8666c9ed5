//! The verb `lint`: its arguments, and its findings in words.

use std::io;
use std::path::PathBuf;

use clap::Args;
use repair_analysis::lint::{Finding, Lint, lint};
use repair_api::{Error, Spec};

use crate::outcome::Status;
use crate::run::Run;
use crate::terminal::has_colour;
use crate::text::page::{Page, counted};
use crate::text::{escape, quoted};

pub const EXIT_CODES: &str = "\
Exit codes:
   0  no fault, though perhaps warnings    8  the spec does not compile
   4  a fault                             16  usage";

#[derive(Args)]
pub struct Request {
    /// A .dsl file, or the name of a built-in spec such as fat
    pub spec: PathBuf,
}

impl Run<'_> {
    pub fn lint(&mut self, request: &Request) -> Result<Status, Error> {
        let spec = Spec::draft(&request.spec)?;
        self.outcome.spec = Some(spec.name().into());
        let linted = self.outcome.linted.insert(lint(&spec));
        let (faults, warnings) = linted.findings.split_at(linted.findings.partition_point(|it| it.is_fault));
        if !self.arguments.json {
            self.terminal.print(|out| {
                let mut page = Page::new(out, has_colour(&io::stdout()), self.arguments.verbose);
                findings(&mut page, "Faults", faults)?;
                findings(&mut page, "Warnings", warnings)?;
                if page.verbose {
                    dependences(&mut page, "Which repair can violate which constraint", &linted.dependences)?;
                }
                page.finish()
            });
        }
        Ok(if faults.is_empty() { Status::NoFaults } else { Status::Faults })
    }
}

pub fn dependences(page: &mut Page, heading: &str, edges: &[(String, String)]) -> io::Result<()> {
    if !edges.is_empty() {
        page.heading(heading)?;
    }
    edges.chunk_by(|a, b| a.0 == b.0).try_for_each(|edges| {
        let targets = Vec::from_iter(edges.iter().map(|(_, to)| to.as_str())).join(", ");
        page.line(escape(&format!("{} -> {targets}", edges[0].0)), None)
    })
}

fn findings(page: &mut Page, heading: &str, findings: &[Finding]) -> io::Result<()> {
    if !findings.is_empty() {
        page.heading(heading)?;
    }
    for finding in findings {
        page.line(escape(&finding.message), None)?;
        for (quote, note) in &finding.lines {
            page.line(format_args!("  {}", quoted(quote)), None)?;
            note.iter().try_for_each(|note| page.line(format_args!("    {}", escape(note)), None))?;
        }
        page.line(format_args!("  -> {}", escape(&finding.change)), None)?;
    }
    Ok(())
}

/// Such as "1 fault, 2 warnings. Repair always ends."
pub fn verdict(linted: &Lint) -> String {
    let faults = linted.findings.iter().filter(|finding| finding.is_fault).count();
    // Every linked structure has cycles, so their presence alone says nothing.
    let ending = if linted.always_ends { " Repair always ends." } else { "" };
    format!("{}, {}.{ending}", counted(faults, "fault"), counted(linted.findings.len() - faults, "warning"))
}
