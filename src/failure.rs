//! An error as the user sees it: the cause, and how to go on.

use std::path::Path;

use repair_api::{Diagnostics, EngineError, Error, JournalFault, Message, StoreError, Use, looks_like_spec};
use repair_supervisor::{Conclusion, Error as SupervisorError};
use serde::Serialize;

use crate::arguments::{Command, Supervise};
use crate::outcome::{Outcome, StateFound};
use crate::text::escape;

#[derive(Serialize)]
pub struct Failure {
    /// A stable name, for programs.
    pub kind: &'static str,
    /// Safe for a terminal.
    pub message: String,
    pub hint: Option<&'static str>,
    /// A spec's mistakes, which a terminal can show in colour.
    #[serde(skip)]
    pub diagnostics: Option<Diagnostics>,
}

impl Failure {
    pub fn usage(message: String) -> Self {
        Self { kind: "usage", message, hint: None, diagnostics: None }
    }

    /// `image` is the file that it is about.
    pub fn new(error: Error, command: &Command, image: &Path) -> Self {
        let (kind, mut hint) = classify(&error);
        let spec = command.spec();
        if let Command::Run(_) = command {
            hint = hint.filter(|hint| !hint.contains("--undo-file"));
        }
        if let (Command::Stress(_), "deadline") = (command, kind) {
            hint = Some("No case was tried. Give it a larger --budget, or a smaller image.");
        }
        if !matches!(command, Command::Undo(_))
            && command.image().is_some()
            && matches!(kind, "spec" | "format" | "open")
            && looks_like_spec(image)
            && !spec.is_some_and(looks_like_spec)
        {
            hint = Some(match spec {
                Some(_) => "The arguments look swapped: the image comes first, then the spec.",
                None => "That looks like a spec: the image comes first, then the spec.",
            });
        }
        let is_unknown =
            matches!(error, Error::UnknownFormat | Error::Engine(EngineError::WrongFormat { found: None, .. }));
        let message = match kind {
            "spec" => error.to_string(),
            _ if let Some(blank) = is_unknown.then(|| crate::blank::describe(image)).flatten() => {
                hint = Some(crate::blank::HINT);
                format!("{}: {blank}", escape(image))
            }
            _ => format!("{}: {error}", escape(image)),
        };
        let diagnostics = if let Error::Compile(diagnostics) = error { Some(diagnostics) } else { None };
        Self { kind, message, hint, diagnostics }
    }

    /// `image` is the file that it is about.
    pub fn of_checker(why: &Message, image: &Path) -> Self {
        let hint = Some("The checker gets the path of an image, and must exit 0 if that image is sound.");
        Self { kind: "checker", message: format!("{}: {why}", escape(image)), hint, diagnostics: None }
    }

    pub fn out_of_memory(command: Option<&Command>, is_written: bool) -> Self {
        let hint = match command {
            _ if is_written => "The writing was complete. Only the report is missing.",
            Some(Command::Undo(_)) => "Allow it more. If writing had begun, `repair undo` goes on with it.",
            Some(Command::Fix(_) | Command::Run(_)) => {
                "Allow it more. If writing had begun, `repair fix` finishes the fix, or `repair undo` restores the original."
            }
            _ => "Allow it more, or try --threads 1.",
        };
        let message = match command.map(Command::subject).filter(|subject| !subject.as_os_str().is_empty()) {
            Some(subject) => format!("{}: out of memory", escape(subject)),
            None => "out of memory".into(),
        };
        Self { kind: "memory", message, hint: Some(hint), diagnostics: None }
    }

    pub fn of_supervisor(error: &SupervisorError, request: &Supervise) -> Self {
        let (kind, message, hint) = match error {
            SupervisorError::Writers(_) => (
                "in_use",
                format!("{}: {error}", escape(&request.state)),
                Some("Stop the writers. If they are sure to stay idle during a repair, add --ignore-writers."),
            ),
            SupervisorError::Start { .. } => ("start", error.to_string(), None),
            _ => ("other", error.to_string(), None),
        };
        Self { kind, message, hint, diagnostics: None }
    }

    pub fn gave_up(conclusion: Conclusion, outcome: &Outcome, request: &Supervise) -> Self {
        let state = escape(&request.state);
        let last = outcome.incidents.iter().flatten().last().and_then(|incident| incident.state);
        let (kind, reason, hint) = match (conclusion, last) {
            (Conclusion::NothingToRepair, Some(StateFound::Absent)) => {
                ("nothing_to_repair", format!("the command fails without having written {state}"), None)
            }
            (Conclusion::NothingToRepair, _) => (
                "nothing_to_repair",
                format!("the command fails, though nothing is wrong with {state}"),
                Some("The cause lies elsewhere, or in something that the spec does not cover."),
            ),
            _ => ("too_many_restarts", "the command keeps failing".into(), Some("--max-restarts sets the limit.")),
        };
        Self { kind, message: format!("giving up: {reason}."), hint, diagnostics: None }
    }
}

fn classify(error: &Error) -> (&'static str, Option<&'static str>) {
    match error {
        Error::Source { .. } | Error::Compile(_) | Error::UnknownSpec(_) => ("spec", None),
        Error::UnknownFormat => (
            "format",
            Some(
                "If you have a spec for it, name that after the image. If it is a disk that has lost its partition table, \
                 name mbr and add -E search.",
            ),
        ),
        Error::AmbiguousFormat(_) => ("format", Some("Name the right spec after the image.")),
        Error::Empty | Error::ForeignFormat(_) | Error::Engine(EngineError::WrongFormat { .. }) => ("format", None),
        Error::NoFiles => {
            ("precondition", Some("Give the spec an `asset`, or get a repaired copy with `fix --output`."))
        }
        Error::NoSuchFile(_) => ("selection", Some("`repair extract --list` names its files.")),
        Error::Choice(_) => ("selection", None),
        Error::Beside { .. } => ("in_use", None),
        Error::Engine(EngineError::Precondition(_)) => ("precondition", None),
        Error::Engine(EngineError::MissingFunction(_)) => {
            ("spec", Some("Write it as a plain `fn`, or check from inside that program with repair-runtime."))
        }
        Error::Engine(EngineError::Budget(_)) => ("budget", None),
        Error::Engine(EngineError::Deadline) => ("deadline", Some("Nothing was written. Give it a later --deadline.")),
        Error::Engine(EngineError::Read(_)) => ("read", None),
        Error::Store(error) => classify_store(error),
        Error::Cancelled => ("cancelled", None),
        _ => ("other", None),
    }
}

fn classify_store(error: &StoreError) -> (&'static str, Option<&'static str>) {
    match error {
        StoreError::Missing | StoreError::NotAnImage(_) | StoreError::Open(_) => ("open", None),
        StoreError::ReadOnly => ("open", Some("`repair fix --output COPY` repairs a copy.")),
        StoreError::InUse(Use::Mounted { .. } | Use::MountedElsewhere { .. }) => ("in_use", Some("Unmount it first.")),
        StoreError::InUse(Use::Attached(_)) => ("in_use", Some("Detach it first, or name the loop device.")),
        StoreError::InUse(_) | StoreError::Changed => ("in_use", None),
        StoreError::Failing => {
            ("read", Some("`repair fix --output COPY` repairs a copy. For a disk that is dying, run ddrescue first."))
        }
        StoreError::StaleMap(_) => (
            "map",
            Some("If it was written since, leave out --map. If not, `repair fix --output COPY` repairs a copy."),
        ),
        StoreError::Map { .. } => ("map", Some("Name the file that ddrescue was given as its third argument.")),
        StoreError::Folder { .. } => (
            "write",
            Some("The files that it has got so far are complete. Put that right and extract again, or choose another."),
        ),
        StoreError::Read(_) => ("read", None),
        StoreError::Unfinished { .. } => {
            ("unfinished", Some("`repair fix` finishes the fix; `repair undo` restores the original."))
        }
        StoreError::Uncommitted { .. } => {
            ("unfinished", Some("`repair fix` finishes the commit, and so does its program when it opens the file."))
        }
        StoreError::UnfitLog { .. } => ("unfinished", Some("If the file comes from a backup, the log is out of date.")),
        StoreError::Redo { .. } => ("interrupted", Some("Once that is put right, `repair fix` finishes the commit.")),
        StoreError::Interrupted { .. } => (
            "interrupted",
            Some("Once that is put right, `repair fix` finishes the fix, or `repair undo` restores the original."),
        ),
        StoreError::NoJournal { .. } | StoreError::NoStateFolder => {
            ("journal", Some("Choose a place for it with --undo-file."))
        }
        StoreError::NothingToUndo => ("journal", Some("If its journal is elsewhere, name that with --undo-file.")),
        StoreError::Journal { fault: JournalFault::Damaged | JournalFault::NotAJournal, .. } => {
            ("journal", Some("Move it away to go on without it."))
        }
        StoreError::Journal { .. } => ("journal", None),
        StoreError::DeviceResize => ("write", Some("`repair fix --output COPY` repairs a copy.")),
        StoreError::Exists(_) | StoreError::Flush(_) | StoreError::Copy { .. } => ("write", None),
        _ => ("other", None),
    }
}
