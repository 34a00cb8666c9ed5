//! Outcomes in words. Whatever comes from an image, a spec or a path is escaped on the way.

mod events;
pub mod page;
mod plan;
mod report;
mod short;

use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use repair_analysis::Quote;
use repair_api::{Confidence, End, Finding, Grade, Message, Severity};

pub use self::events::announce;
use self::page::{Page, clipped, counted};
use crate::arguments::{Arguments, Command};
use crate::brief::has_changes;
use crate::failure::Failure;
use crate::outcome::{Outcome, Status};
use crate::parts;
use crate::terminal::{Terminal, has_colour};

pub const INSTALL_SOLVER: &str = "With Z3 4.13.3 or later installed, build with `--features smt`.";
pub const QUESTION: &str = "This repair discards data, or may alter it. Go ahead?";

/// Text or a path, made safe for a terminal.
pub fn escape(text: &(impl AsRef<OsStr> + ?Sized)) -> Message {
    Message(text.as_ref().as_bytes().to_vec())
}

/// Such as "toy.dsl:3: set used: blocks;".
pub fn quoted(Quote { file, line, text }: &Quote) -> Message {
    format!("{file}:{line}: {text}").into()
}

pub fn confidence_name(confidence: Confidence) -> &'static str {
    match confidence {
        Confidence::Proven => "proven",
        Confidence::Likely => "likely",
        Confidence::Guess => "guess",
    }
}

pub fn grade_name(grade: Grade) -> &'static str {
    match grade {
        Grade::Recompute => "recompute",
        Grade::Rescue => "rescue",
        Grade::Discard => "discard",
    }
}

/// Prints what is wrong, and the plan if there is one.
pub fn show_findings(terminal: &mut Terminal, arguments: &Arguments, outcome: &Outcome) {
    terminal.print(|out| {
        let mut page = Page::new(out, has_colour(&io::stdout()), arguments.verbose);
        outcome.checked.as_ref().map(|report| page.report(report)).transpose()?;
        outcome.plan.as_ref().map(|plan| page.plan(plan, arguments.command.is_dry_run())).transpose()?;
        page.finish()
    });
}

/// Prints how the run ended, and how to go on.
pub fn conclude(terminal: &mut Terminal, arguments: &Arguments, outcome: &Outcome) {
    let image = escape(arguments.command.subject());
    let verdict = summary(&arguments.command, outcome);
    outcome.coverage.iter().for_each(|covered| covered.show(terminal, arguments.verbose));
    if let Command::Run(_) = arguments.command {
        verdict.inspect(|line| terminal.warn(&format!("repair: {image}: {line}\n")));
    } else if outcome.several.is_some() {
        verdict.inspect(|line| terminal.print(|out| writeln!(out, "{line}")));
    } else {
        let unchecked = outcome.report().into_iter().flat_map(|report| &report.unchecked);
        let unchecked = unchecked.map(|what| format!("not checked: {what}."));
        let advice = outcome.advice().iter().map(|advice| format!("left for you to do: {advice}"));
        let lines = resumption(outcome).into_iter().chain(parts::lines(outcome)).chain(unreadable(outcome));
        for line in lines.chain(unchecked).chain(verdict).chain(advice) {
            terminal.print(|out| writeln!(out, "{image}: {}", clipped(line)));
        }
    }
    if let Some(failure) = &outcome.failure {
        complain(terminal, failure);
    }
}

fn unreadable(outcome: &Outcome) -> Option<String> {
    let bytes: u64 = outcome.unreadable.iter().map(|bytes| bytes.end - bytes.start).sum();
    (bytes > 0).then(|| format!("{bytes} bytes cannot be read, in {}.", counted(outcome.unreadable.len(), "place")))
}

/// What to say of an interrupted fix that was finished first.
pub fn resumption(outcome: &Outcome) -> Option<String> {
    let written = outcome.resumed.as_ref()?;
    let journal = nearby(&written.journal);
    Some(match written.is_commit() {
        true => format!("finished an interrupted commit, from {journal}."),
        false => format!("finished an interrupted fix. `repair undo` takes it back, from {journal}."),
    })
}

/// The verdict, with the parts that it does not speak for.
pub fn summary(command: &Command, outcome: &Outcome) -> Option<String> {
    verdict(command, outcome).map(|verdict| verdict + &parts::reservation(outcome))
}

pub fn complain(terminal: &Terminal, failure: &Failure) {
    let text = match &failure.diagnostics {
        Some(diagnostics) => diagnostics.render(has_colour(&io::stderr())),
        None if failure.kind == "usage" => failure.message.clone(),
        None => format!("repair: {}", clipped(&failure.message)),
    };
    terminal.warn(&format!("{}\n", text.trim_end()));
    if let Some(hint) = failure.hint {
        terminal.warn(&format!("{hint}\n"));
    }
}

fn verdict(command: &Command, outcome: &Outcome) -> Option<String> {
    let (found, plan) = (tally(outcome), outcome.plan.as_deref());
    let changes = counted(plan.map_or(0, |plan| plan.changes.len()), "change");
    let rest = match outcome.advice() {
        _ if outcome.lacks_consent => "repairs that discard data need --allow-loss",
        _ if outcome.has_late_holes => "the files named above have holes",
        [] => "violations remain",
        _ => "it is not sound until you do what follows",
    };
    Some(match (outcome.status, &outcome.written, &outcome.copy) {
        _ if let Some(several) = &outcome.several => return several.verdict(outcome.status),
        _ if let Some(stressed) = &outcome.stressed => stressed.verdict(outcome.copy.as_deref()),
        _ if let Some(tested) = &outcome.tested => tested.verdict(outcome.copy.as_deref()),
        (Status::Failed | Status::Usage | Status::Cancelled | Status::Succeeded, ..) => return None,
        _ if let Some(extracted) = &outcome.extracted => extracted.verdict(),
        _ if let Some(watched) = &outcome.watched => watched.verdict(),
        _ if let Some(explored) = &outcome.explored => explored.verdict(outcome.copy.as_deref()),
        (Status::Answered, ..) => return None,
        (Status::Faults | Status::NoFaults, ..) => crate::lint::verdict(outcome.linted.as_ref()?),
        #[cfg(feature = "smt")]
        (Status::Proved | Status::Refuted | Status::Undecided, ..) => return crate::prove::verdict(outcome),
        (Status::Inferred, ..) => return crate::infer::verdict(outcome),
        (Status::Undone, written, _) => format!("restored from {}.", nearby(&written.as_ref()?.journal)),
        (Status::PartlyRepaired, Some(written), _) => format!(
            "partly repaired with {changes}; {rest}. `repair undo` takes it back, from {}.",
            nearby(&written.journal)
        ),
        (Status::PartlyRepaired, _, Some(copy)) => {
            format!("left as it is. {} is a copy with {changes}; {rest}.", escape(copy))
        }
        (Status::Repaired | Status::Incomplete, Some(written), _) => {
            format!("repaired with {changes}. `repair undo` takes it back, from {}.", nearby(&written.journal))
        }
        (Status::Repaired | Status::Incomplete, _, Some(copy)) => {
            format!("left as it is. {} is a copy with {changes}.", escape(copy))
        }
        (Status::Clean, _, Some(copy)) => format!("{found}. {} is an exact copy.", escape(copy)),
        (Status::NeedsConsent, ..) => {
            "nothing was written, since the repair discards data, or may alter it. Add --allow-loss to go ahead.".into()
        }
        _ => format!("{found}.{}", outlook(command, outcome, &changes)),
    })
}

/// What a fix would do, or why it did nothing.
fn outlook(command: &Command, outcome: &Outcome, changes: &str) -> String {
    let is_dry_run = command.is_dry_run();
    let next = match outcome.plan.as_ref().map(|plan| plan.grade()) {
        Some(Grade::Discard) => "To go ahead, put --allow-loss in place of --dry-run.",
        _ => "To go ahead, leave out --dry-run.",
    };
    let way_out = if outcome.has_files { " `repair extract` gets out what can be read." } else { "" };
    let unwritten = |why| format!(" {why}, so nothing was written.{way_out}");
    match outcome.plan.as_ref().map(|plan| (&plan.end, plan.patch.is_empty())) {
        None if outcome.status == Status::Violations => " `repair fix --dry-run` shows what a fix would do.".into(),
        Some((End::Consistent, false)) if is_dry_run => format!(" A fix would make {changes}. {next}"),
        Some((_, false)) if is_dry_run => {
            format!(" A fix would make {changes} and leave the rest. {next}")
        }
        Some((_, false)) => String::new(),
        Some(_) if !outcome.advice().is_empty() => unwritten("A fix cannot repair this"),
        Some((End::Refused(_), _)) => unwritten("The spec forbids a repair"),
        Some((End::Stuck(_), _)) => unwritten("No repair was found"),
        Some((End::TooManyRounds(_), _)) => unwritten("The repairs did not settle"),
        Some((End::Consistent, _)) if outcome.status == Status::Violations => {
            unwritten("No write brings those bytes back")
        }
        None | Some((End::Consistent, _)) => String::new(),
    }
}

/// Such as "3 errors, 1 note" or "clean". Once the causes are known, a count of their symptoms only alarms.
fn tally(outcome: &Outcome) -> String {
    let findings = outcome.report().map(|report| &report.findings);
    let has_errors = findings.is_some_and(|findings| findings.iter().any(|it| it.severity == Severity::Error));
    match outcome.plan.as_deref().is_some_and(has_changes) && has_errors {
        true => "damaged".into(),
        false => findings.map(|findings| tally_of(findings)).unwrap_or_default(),
    }
}

pub fn tally_of(findings: &[Finding]) -> String {
    let kinds = [(Severity::Error, "error"), (Severity::Pending, "pending task"), (Severity::Note, "note")];
    let counts = kinds.into_iter().filter_map(|(severity, noun)| {
        let findings = findings.iter().filter(|finding| finding.severity == severity);
        Some(findings.map(|finding| finding.count).sum()).filter(|&count| count > 0).map(|count| counted(count, noun))
    });
    let is_clean = findings.iter().all(|finding| finding.severity == Severity::Note);
    is_clean.then(|| "clean".to_owned()).into_iter().chain(counts).collect::<Vec<_>>().join(", ")
}

/// A path, from the current folder if it lies below that.
fn nearby(path: &Path) -> Message {
    let here = std::env::current_dir().ok().filter(|here| here.parent().is_some());
    escape(here.and_then(|here| path.strip_prefix(here).ok()).unwrap_or(path))
}
