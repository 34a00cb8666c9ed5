//! A stress test in words: the table by field, then the cases that went badly.

use std::io;

use repair_analysis::stress::{Row, Trial, Verdict};

use super::Stressed;
use super::json::key;
use crate::outcome::Outcome;
use crate::terminal::{Terminal, has_colour};
use crate::text::escape;
use crate::text::page::{Page, counted};

/// How many cases of one field a folded list shows.
const USUAL: usize = 2;

pub fn show(terminal: &mut Terminal, verbose: bool, stressed: &Stressed) {
    terminal.print(|out| {
        let mut page = Page::new(out, has_colour(&io::stdout()), verbose);
        let (present, absent): (Vec<_>, Vec<_>) = stressed.rows.iter().partition(|row| row.instances > 0);
        table(&mut page, &present)?;
        if verbose && !absent.is_empty() {
            page.heading("Not found in this image")?;
            absent.iter().try_for_each(|row| page.line(escape(&row.field), None))?;
        }
        let with = |test: &dyn Fn(&Trial) -> bool| Vec::from_iter(stressed.trials.iter().filter(|it| test(it)));
        if verbose || stressed.rows.is_empty() {
            cases(&mut page, "Rescued", &with(&|it| it.verdict == Verdict::Rescued))?;
        }
        cases(&mut page, "Loss, with consent", &with(&|it| it.verdict == Verdict::Loss && !it.is_silent_loss()))?;
        cases(&mut page, "Loss that the plan does not report", &with(&Trial::is_silent_loss))?;
        cases(&mut page, "Not repairable", &with(&|it| it.verdict == Verdict::NotRepairable))?;
        page.finish()
    });
}

fn name(verdict: Verdict) -> String {
    key(verdict).replace('_', " ")
}

fn table(page: &mut Page, rows: &[&Row]) -> io::Result<()> {
    let Some(width) = rows.iter().map(|row| row.field.len().max("field".len())).max() else { return Ok(()) };
    let titles: Vec<_> = ["instances".to_owned()].into_iter().chain(Verdict::ALL.map(name)).collect();
    page.heading("Cases by field")?;
    page.line(format_args!("{:width$}  {}", "field", titles.join("  ")), None)?;
    for row in rows {
        let instances = format!("{}{}", row.instances, if row.has_more { "+" } else { "" });
        let counts = row.counts.map(|count| if count == 0 { ".".to_owned() } else { count.to_string() });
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

/// Such as "9 cases: 7 exact, 2 loss."
pub fn verdict(outcome: &Outcome) -> Option<String> {
    let trials = &outcome.stressed.as_ref()?.trials;
    let counts = Verdict::ALL.into_iter().filter_map(|verdict| {
        let count = trials.iter().filter(|trial| trial.verdict == verdict).count();
        (count > 0).then(|| format!("{count} {}", name(verdict)))
    });
    let counts = if trials.is_empty() { "the spec reads no field".into() } else { Vec::from_iter(counts).join(", ") };
    let copy = outcome.copy.as_ref().map(|copy| format!(" {} is a copy with that damage.", escape(copy)));
    Some(format!("{}: {counts}.{}", counted(trials.len(), "case"), copy.unwrap_or_default()))
}
