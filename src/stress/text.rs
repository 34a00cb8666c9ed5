//! A stress test in words: the table by field, then the cases that went badly.

use std::io;
use std::path::Path;

use repair_analysis::stress::{Row, Trial, Verdict};

use super::Stressed;
use super::json::key;
use crate::terminal::{Terminal, has_colour};
use crate::text::escape;
use crate::text::page::{Page, counted};

/// How many cases of one field a folded list shows.
const USUAL: usize = 2;

pub fn show(terminal: &mut Terminal, verbose: bool, stressed: &Stressed) {
    terminal.print(|out| {
        let mut page = Page::new(out, has_colour(&io::stdout()), verbose);
        let (present, absent): (Vec<_>, Vec<_>) = stressed.rows.iter().partition(|row| row.instances > 0);
        table(&mut page, &present, stressed.has_checker)?;
        if verbose && !absent.is_empty() {
            page.heading("Not found in this image")?;
            absent.iter().try_for_each(|row| page.line(escape(&row.field), None))?;
        }
        let with = |test: &dyn Fn(&Trial) -> bool| Vec::from_iter(stressed.trials.iter().filter(|it| test(it)));
        if verbose || stressed.rows.is_empty() {
            cases(&mut page, "Rescued", &with(&|it| it.verdict == Verdict::Rescued))?;
        }
        cases(&mut page, "Concealed", &with(&|it| it.verdict == Verdict::Concealed))?;
        cases(&mut page, "Loss, with consent", &with(&|it| it.verdict == Verdict::Loss && !it.is_silent_loss()))?;
        cases(&mut page, "Loss that the plan does not report", &with(&Trial::is_silent_loss))?;
        cases(&mut page, "Not repairable", &with(&|it| it.verdict == Verdict::NotRepairable))?;
        let rejected = |is_fixed| with(&|it| it.verdict == Verdict::Rejected && it.grade.is_some() == is_fixed);
        cases(&mut page, "Undetected, and rejected by the checker", &rejected(false))?;
        cases(&mut page, "Fixed, and rejected by the checker", &rejected(true))?;
        page.finish()
    });
}

fn name(verdict: Verdict) -> String {
    key(verdict).replace('_', " ")
}

fn table(page: &mut Page, rows: &[&Row], has_checker: bool) -> io::Result<()> {
    let Some(width) = rows.iter().map(|row| row.field.len().max("field".len())).max() else { return Ok(()) };
    let columns = Verdict::ALL.into_iter().filter(|&verdict| has_checker || verdict != Verdict::Rejected);
    let titles: Vec<_> = ["instances".to_owned()].into_iter().chain(columns.clone().map(name)).collect();
    page.heading("Cases by field")?;
    page.line(format_args!("{:width$}  {}", "field", titles.join("  ")), None)?;
    for row in rows {
        let instances = format!("{}{}", row.instances, if row.has_more { "+" } else { "" });
        let counts = columns.clone().map(|verdict| row.counts[verdict as usize]);
        let counts = counts.map(|count| if count == 0 { ".".to_owned() } else { count.to_string() });
        let cells =
            [instances].into_iter().chain(counts).zip(&titles).map(|(cell, it)| format!("  {cell:>0$}", it.len()));
        page.line(format_args!("{:width$}{}", escape(&row.field).to_string(), String::from_iter(cells)), None)?;
    }
    Ok(())
}

fn cases(page: &mut Page, heading: &str, trials: &[&Trial]) -> io::Result<()> {
    if !trials.is_empty() {
        page.heading(heading)?;
    }
    for alike in trials.chunk_by(|a, b| a.case.field == b.case.field) {
        let shown = page.shown(alike.len(), USUAL);
        for trial in &alike[..shown] {
            page.line(
                format_args!("{}: {}", escape(&trial.case.name), trial.reason.clone().unwrap_or_default()),
                None,
            )?;
        }
        page.fold("", alike.len(), shown, None)?;
    }
    Ok(())
}

/// Such as "9 cases: 7 exact, 2 loss", or "9 of 40 cases: ..." while some are untried.
pub fn tally(counts: [usize; Verdict::ALL.len()], total: usize) -> String {
    let tried: usize = counts.iter().sum();
    let lead = if tried < total { format!("{tried} of ") } else { String::new() };
    let counts = Verdict::ALL.into_iter().zip(counts).filter(|&(_, count)| count > 0);
    let counts = Vec::from_iter(counts.map(|(verdict, count)| format!("{count} {}", name(verdict)))).join(", ");
    format!("{lead}{}{}{counts}", counted(total, "case"), if tried == 0 { "" } else { ": " })
}

impl Stressed {
    pub fn verdict(&self, copy: Option<&Path>) -> String {
        let counts = Verdict::ALL.map(|verdict| self.trials.iter().filter(|trial| trial.verdict == verdict).count());
        let mut line = match self.trials.len() + self.untried {
            0 => "0 cases: the spec reads no field.".into(),
            total => tally(counts, total) + ".",
        };
        if self.untried_fields > 0 {
            line += &format!(" It stopped with no case of {}.", counted(self.untried_fields, "field"));
        }
        line.extend(copy.map(|copy| format!(" {} is a copy with that damage.", escape(copy))));
        line
    }
}
