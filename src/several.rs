//! `repair check` on several images, or on folders: side by side, with a line for each and one verdict.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, mpsc};
use std::thread;

use clap::Args;
use repair_api::{Access, Error, Image, Options, Settings, Severity, Spec, StoreError, looks_like_spec};

use crate::arguments::{Arguments, Check};
use crate::brief::Brief;
use crate::outcome::{Outcome, Status};
use crate::parts;
use crate::run::Run;
use crate::terminal::has_colour;
use crate::text::page::{Page, clipped, counted};
use crate::text::{escape, tally_of};

#[derive(Args)]
#[group(id = "several_images")]
pub struct Request {
    /// Further images, each of which gets one line. A SPEC for all of them comes last
    #[arg(value_name = "IMAGE")]
    more: Vec<PathBuf>,
    /// Check the files in and below folders, and pass over those of no known format
    #[arg(short, long)]
    recursive: bool,
}

impl Request {
    pub fn is_made(&self) -> bool {
        self.recursive || !self.more.is_empty()
    }
}

/// What came of the images.
#[derive(Default)]
pub struct Several {
    /// For JSON, each in order.
    pub images: Vec<(PathBuf, Outcome)>,
    pub totals: Totals,
}

#[derive(Clone, Copy, Default, serde::Serialize)]
pub struct Totals {
    clean: usize,
    damaged: usize,
    unchecked: usize,
    skipped: usize,
}

struct Job {
    path: PathBuf,
    /// Whether it was only found in a folder, and so may be anything.
    is_found: bool,
    /// Why it cannot be listed, if it is a folder.
    obstacle: Option<io::ErrorKind>,
}

/// Decides whether the last argument is a spec or one more image.
pub fn sort_out(check: &mut Check) -> Result<(), &'static str> {
    let Check { input, several, choice, report, coverage } = check;
    let mut rest = Vec::from_iter(input.spec.take().into_iter().chain(several.more.drain(..)));
    // Two arguments are an image and a spec unless the second is plainly an image. A mistake in them is then explained.
    let is_pair = rest.len() == 1 && !several.recursive;
    input.spec =
        rest.pop_if(|last| looks_like_spec(last) || is_pair && (!may_be_image(last) || looks_like_spec(&input.image)));
    several.more = rest;
    let is_narrowed = choice.partition.is_some() || choice.offset.is_some() || choice.map.is_some();
    match several.is_made() && (is_narrowed || report.is_made() || coverage.is_made()) {
        true => {
            Err("--partition, --offset, --map, --html, --coverage and --lcov are for one image; check that by itself")
        }
        false => Ok(()),
    }
}

/// Not if it is a pipe or the like, or has no bytes.
fn may_be_image(path: &Path) -> bool {
    use std::os::unix::fs::FileTypeExt;
    path.metadata().is_ok_and(|it| it.is_file() && it.len() > 0 || it.file_type().is_block_device())
}

/// The ordinary files in and below a folder, by name. Links are not followed, so no file comes twice.
fn find(folder: &Path, jobs: &mut Vec<Job>) {
    let mut pending = vec![(folder.to_owned(), true)];
    while let Some((path, is_folder)) = pending.pop() {
        let entry = |entry: io::Result<fs::DirEntry>| entry.and_then(|it| Ok((it.path(), it.file_type()?)));
        let list = || fs::read_dir(&path)?.map(entry).collect::<io::Result<Vec<_>>>();
        match is_folder.then(list).transpose() {
            Ok(Some(mut entries)) => {
                entries.retain(|(_, kind)| kind.is_dir() || kind.is_file());
                entries.sort_by(|a, b| b.0.cmp(&a.0));
                pending.extend(entries.into_iter().map(|(path, kind)| (path, kind.is_dir())));
            }
            other => jobs.push(Job { path, is_found: true, obstacle: other.err().map(|error| error.kind()) }),
        }
    }
}

impl Job {
    /// `None` if it is no image.
    fn check(
        &self,
        arguments: &Arguments,
        request: &Check,
        given: Option<&Spec>,
        options: &Options,
    ) -> Option<Outcome> {
        let mut outcome = Outcome::default();
        let mut check = || {
            self.obstacle.map_or(Ok(()), |kind| Err(StoreError::Open(kind.into())))?;
            let settings = Settings { cancel: options.control.cancel.clone(), ..Settings::default() };
            let (mut image, mut options) = (Image::open_with(&self.path, Access::Read, settings)?, options.clone());
            request.choice.narrow(&mut image, &mut options)?;
            let spec = given.cloned().map_or_else(|| image.detect(), Ok)?;
            outcome.spec = Some(spec.name().into());
            let report = image.check(&spec, &options)?;
            outcome.unreadable = image.unreadable();
            Ok(Status::of(outcome.checked.insert(report)))
        };
        match check() {
            Ok(status) => outcome.status = status,
            Err(error) if self.is_found && is_no_image(&error) => return None,
            Err(error) => {
                outcome.culprit = Some(self.path.clone());
                outcome.fail(error, &arguments.command);
            }
        }
        Some(outcome)
    }
}

fn is_no_image(error: &Error) -> bool {
    let is_other = matches!(error, Error::Engine(repair_api::EngineError::WrongFormat { .. }));
    is_other || matches!(error, Error::Empty | Error::UnknownFormat | Error::ForeignFormat(_))
}

impl Run<'_> {
    pub fn check_several(&mut self, request: &Check) -> Result<Status, Error> {
        let (given, mut jobs) = (request.input.spec.as_ref().map(Spec::find).transpose()?, Vec::new());
        for path in [&request.input.image].into_iter().chain(&request.several.more) {
            match request.several.recursive && path.is_dir() {
                true => find(path, &mut jobs),
                false => jobs.push(Job { path: path.clone(), is_found: false, obstacle: None }),
            }
        }
        let threads = if self.options.parallel { rayon::current_num_threads() } else { 1 };
        // One thread for each image does better than all threads on each, once there are enough images.
        let options = Options { parallel: self.options.parallel && jobs.len() < threads, ..self.options.clone() };
        let (arguments, next, cancel) = (self.arguments, AtomicUsize::new(0), Arc::clone(&options.control.cancel));
        let take = || {
            let index = next.fetch_add(1, Relaxed);
            let job = jobs.get(index).filter(|_| !cancel.load(Relaxed))?;
            Some((index, job.check(arguments, request, given.as_ref(), &options)))
        };
        let mut several = Several::default();
        thread::scope(|scope| {
            let (sender, results) = mpsc::channel();
            for _ in 0..threads.min(jobs.len()) {
                let sender = sender.clone();
                let work = move || std::iter::from_fn(take).try_for_each(|result| sender.send(result).ok());
                let _ = thread::Builder::new().stack_size(8 << 20).spawn_scoped(scope, work);
            }
            drop(sender);
            // If the system gives no thread, this one does the work. Lines come in order, whichever ends first.
            let (mut waiting, mut due) = (std::collections::BTreeMap::new(), 0);
            for (index, outcome) in results.into_iter().chain(std::iter::from_fn(take)) {
                waiting.insert(index, outcome);
                while let Some(outcome) = waiting.remove(&due) {
                    self.note(&jobs[due].path, outcome, &mut several);
                    due += 1;
                }
            }
        });
        let Totals { clean, damaged, unchecked, .. } = self.outcome.several.insert(several).totals;
        match () {
            _ if cancel.load(Relaxed) => Err(Error::Cancelled),
            _ if damaged > 0 => Ok(Status::Violations),
            _ if unchecked > 0 || clean == 0 => Ok(Status::Incomplete),
            _ => Ok(Status::Clean),
        }
    }

    fn note(&mut self, path: &Path, outcome: Option<Outcome>, several: &mut Several) {
        let totals = &mut several.totals;
        *match outcome.as_ref().map(|outcome| outcome.status) {
            None => &mut totals.skipped,
            Some(Status::Cancelled) => return,
            Some(Status::Clean) => &mut totals.clean,
            Some(Status::Violations) => &mut totals.damaged,
            Some(_) => &mut totals.unchecked,
        } += 1;
        let verbose = self.arguments.verbose;
        match outcome {
            _ if self.arguments.json => several.images.extend(outcome.map(|outcome| (path.into(), outcome))),
            Some(outcome) => self.terminal.print(|out| show(out, path, &outcome, verbose)),
            None if verbose => self.terminal.print(|out| writeln!(out, "{}: passed over.", escape(path))),
            None => {}
        }
    }
}

fn show(out: &mut dyn Write, path: &Path, outcome: &Outcome, verbose: bool) -> io::Result<()> {
    let image = escape(path);
    let Some(report) = outcome.report() else {
        let why = outcome.failure.as_ref().map_or("", |failure| &failure.message);
        let why = why.strip_prefix(&format!("{image}: ")).unwrap_or(why).lines().next().unwrap_or_default();
        return writeln!(out, "{image}: could not be checked: {}.", clipped(why.trim_end_matches('.')));
    };
    let briefs = [Severity::Error, Severity::Pending].map(|severity| Brief::of_report(report, severity));
    let first = briefs.iter().flat_map(|brief| &brief.kinds).flat_map(|kind| &kind.faults).next();
    let first = first.filter(|_| !verbose).map(|fault| format!(": {}", clipped(fault.problem))).unwrap_or_default();
    let unchecked = String::from_iter(report.unchecked.iter().map(|what| format!(" Not checked: {what}.")));
    let rest = clipped(parts::reservation(outcome) + &unchecked);
    writeln!(out, "{image}: {}{first}.{rest}", tally_of(&report.findings))?;
    let mut page = Page::new(out, has_colour(&io::stdout()), verbose);
    if verbose { page.report(report).and_then(|()| page.finish()) } else { Ok(()) }
}

impl Several {
    pub fn verdict(&self, status: Status) -> Option<String> {
        let Totals { clean, damaged, unchecked, skipped } = self.totals;
        let mut verdict =
            format!("{}: {clean} clean, {damaged} damaged", counted(clean + damaged + unchecked, "image"));
        verdict += &if unchecked > 0 { format!(", {unchecked} not checked.") } else { ".".into() };
        if skipped > 0 {
            verdict += &format!(" Passed over {} of no known format.", counted(skipped, "file"));
        }
        if damaged > 0 {
            verdict += " `repair fix --dry-run IMAGE` shows what a fix would do.";
        }
        (status != Status::Cancelled).then_some(verdict)
    }
}
