//! `repair extract`: the files of an image, written to a folder or listed.

use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;

use clap::Args;
use indicatif::{HumanBytes, HumanCount};
use repair_api::{Access, Entry, Error, FileKind, FileState, Grade, Message, Progress, Remark, Spec};
use serde::Serialize;

use crate::json::{Text, messages};
use crate::outcome::Status;
use crate::parts;
use crate::run::Run;
use crate::terminal::{has_colour, with_progress};
use crate::text::escape;
use crate::text::page::{Page, counted};

pub const EXIT_CODES: &str = "\
Exit codes:
   0  the image is clean                      8  could not run, or left some out
   1  it is damaged, but no loss is known    16  usage
   4  some are suspect, partial or lost      32  cancelled";

/// How many lines of each kind are shown without --verbose.
const SHOWN: usize = 20;

#[derive(Args)]
pub struct Request {
    /// A file or a block device
    pub image: PathBuf,
    /// Where the files go. It is made if need be, and nothing in it is replaced
    #[arg(required_unless_present = "list")]
    pub folder: Option<PathBuf>,
    /// Only these files and folders of the image [default: all]
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Name the files with their state, and write nothing; FOLDER may be left out
    #[arg(short, long)]
    pub list: bool,
    /// A .dsl file, or the name of a built-in spec such as fat [default: detect the format]
    #[arg(long)]
    pub spec: Option<PathBuf>,
    #[command(flatten)]
    pub choice: parts::Choice,
}

pub struct Extracted {
    /// `None` for a list.
    folder: Option<PathBuf>,
    /// For a list, JSON or --verbose all, and otherwise those that are not whole.
    entries: Vec<Entry>,
    totals: Totals,
    losses: Vec<Message>,
    moves: Vec<Message>,
    is_clean: bool,
    skipped: Vec<Message>,
    remarks: Vec<Remark>,
    is_repairable: bool,
}

/// Folders do not count.
#[derive(Clone, Copy, Default, Serialize)]
struct Totals {
    whole: usize,
    suspect: usize,
    partial: usize,
    bytes: u64,
    written: u64,
}

impl Run<'_> {
    pub fn extract(&mut self, request: &Request) -> Result<Status, Error> {
        let given = request.spec.as_ref().map(Spec::find).transpose()?;
        let mut image = self.open(Access::Read, None)?;
        request.choice.narrow(&mut image, &mut self.options)?;
        let spec = self.choose(given, &image)?;
        let mut files = self.terminal.reading("planning", || image.files(&spec, &self.options))?;
        let folder = request.folder.clone().filter(|_| !request.list);
        // A list needs no folder, so what stands in its place may be the first path.
        let all = Vec::from_iter(request.folder.iter().chain(&request.paths));
        let is_chosen = request.list && !all.is_empty() && files.choose(&all).is_ok();
        if !is_chosen && !request.paths.is_empty() {
            files.choose(&request.paths)?;
        }
        if let Some(unused) = request.folder.as_ref().filter(|_| request.list && !is_chosen && !self.arguments.json) {
            self.terminal
                .warn(&format!("repair: the image holds no {}, so that is taken for FOLDER.\n", escape(unused)));
        }
        let (progress, mut written) = (Progress::default(), Ok(Vec::new()));
        if let Some(folder) = &folder {
            let total = HumanCount(files.count() as u64);
            let describe = || {
                let (done, bytes) = (progress.files.load(Relaxed), progress.bytes.load(Relaxed));
                format!("writing: {} of {total} files, {}", HumanCount(done), HumanBytes(bytes))
            };
            written = with_progress(describe, || files.write_to(folder, &self.options, &progress));
        }
        // After a failure, such as a full disk, a program still learns what there is and how much was written.
        let (remarks, failure) = written.map_or_else(|error| (Vec::new(), Some(error)), |remarks| (remarks, None));
        let mut totals = Totals { written: progress.files.into_inner(), ..Totals::default() };
        let keeps_all = request.list || self.arguments.json || self.arguments.verbose;
        let entries = files.entries().inspect(|entry| totals.add(entry));
        let entries = Vec::from_iter(entries.filter(|entry| keeps_all || entry.state != FileState::Whole));
        let [losses, moves] = [Grade::Discard, Grade::Rescue].map(|grade| files.effects(grade).collect());
        let (is_clean, is_repairable) = (files.is_clean(), files.is_repairable());
        let extracted = Extracted {
            folder,
            entries,
            totals,
            losses,
            moves,
            is_clean,
            skipped: files.skipped,
            remarks,
            is_repairable,
        };
        if !self.arguments.json && failure.is_none() {
            self.terminal.print(|out| extracted.show(out, self.arguments.verbose));
        }
        self.outcome.unreadable = image.unreadable();
        let status = self.outcome.extracted.insert(extracted).status();
        failure.map_or(Ok(status), Err)
    }
}

impl Totals {
    fn add(&mut self, entry: &Entry) {
        *match entry.state {
            _ if entry.kind == FileKind::Folder => return,
            FileState::Whole => &mut self.whole,
            FileState::Suspect => &mut self.suspect,
            FileState::Partial => &mut self.partial,
        } += 1;
        self.bytes = self.bytes.saturating_add(entry.size);
    }
}

fn state_name(state: FileState) -> &'static str {
    match state {
        FileState::Whole => "whole",
        FileState::Suspect => "suspect",
        FileState::Partial => "partial",
    }
}

fn line(Entry { path, kind, size, state, .. }: &Entry) -> String {
    let is_folder = *kind == FileKind::Folder;
    let (size, slash) = if is_folder { (String::new(), "/") } else { (size.to_string(), "") };
    format!("{:7} {size:>13} {path}{}", state_name(*state), if path.0 == b"/" { "" } else { slash })
}

impl Extracted {
    fn status(&self) -> Status {
        let is_whole = self.entries.iter().all(|entry| entry.state == FileState::Whole);
        match is_whole && self.is_repairable && self.losses.is_empty() {
            _ if self.remarks.iter().any(|remark| remark.is_failure) || !self.skipped.is_empty() => Status::Incomplete,
            true if self.is_clean => Status::Whole,
            true => Status::Recovered,
            false => Status::NotWhole,
        }
    }

    fn show(&self, out: &mut dyn Write, verbose: bool) -> io::Result<()> {
        let is_list = self.folder.is_none() || verbose;
        let (listed, doubtful) = self.entries.split_at(if is_list { self.entries.len() } else { 0 });
        listed.iter().try_for_each(|entry| writeln!(out, "{}", line(entry)))?;
        let remarks = |is_failure| {
            let remarks = self.remarks.iter().filter(|remark| remark.is_failure == is_failure);
            Vec::from_iter(remarks.map(|remark| format!("{} {}", remark.path, remark.words)))
        };
        let mut page = Page::new(out, has_colour(&io::stdout()), verbose);
        for (heading, lines) in [
            ("Not whole", doubtful.iter().map(line).collect()),
            ("Kept, in a new place or under a new name", self.moves.iter().map(Message::to_string).collect()),
            ("Lost, or put at risk", self.losses.iter().map(Message::to_string).collect()),
            ("Not as the image has them", remarks(false)),
            ("Left out", self.skipped.iter().map(Message::to_string).chain(remarks(true)).collect()),
        ] {
            let shown = page.shown(lines.len(), SHOWN);
            if !lines.is_empty() {
                page.heading(heading)?;
            }
            lines[..shown].iter().try_for_each(|line| page.item(line, None))?;
            page.fold("", lines.len(), shown, None)?;
        }
        page.finish()
    }

    pub fn verdict(&self) -> String {
        let Totals { whole, suspect, partial, bytes, written } = self.totals;
        let files = counted(whole + suspect + partial, "file");
        let mut verdict =
            format!("{files}, {}: {whole} whole, {suspect} suspect, {partial} partial.", HumanBytes(bytes));
        if let Some(folder) = &self.folder {
            verdict += &format!(" Wrote {written} to {}.", escape(folder));
        }
        if !self.is_repairable {
            verdict += " No full repair was found, so files may be missing.";
        } else if !self.is_clean {
            verdict += " The image is damaged, so some may be missing without a trace; `repair check` says how.";
        }
        verdict
    }
}

#[derive(Serialize)]
pub struct Json<'a> {
    #[serde(flatten)]
    folder: Text<'a>,
    totals: Totals,
    repairable: bool,
    files: Vec<File<'a>>,
    losses: Vec<Text<'a>>,
    moves: Vec<Text<'a>>,
    skipped: Vec<Text<'a>>,
    remarks: Vec<Said<'a>>,
}

#[derive(Serialize)]
struct File<'a> {
    #[serde(flatten)]
    path: Text<'a>,
    kind: &'static str,
    size: u64,
    state: &'static str,
}

#[derive(Serialize)]
struct Said<'a> {
    #[serde(flatten)]
    path: Text<'a>,
    #[serde(flatten)]
    message: Text<'a>,
    failure: bool,
}

impl<'a> Json<'a> {
    pub fn new(extracted: &'a Extracted) -> Self {
        let file = |entry: &'a Entry| File {
            path: Text("path", Some(&entry.path.0)),
            kind: match entry.kind {
                FileKind::File => "file",
                FileKind::Folder => "folder",
                FileKind::Link => "link",
                FileKind::Special => "special",
            },
            size: entry.size,
            state: state_name(entry.state),
        };
        let said = |remark: &'a Remark| Said {
            path: Text("path", Some(&remark.path.0)),
            message: Text("message", Some(&remark.words.0)),
            failure: remark.is_failure,
        };
        Self {
            folder: Text::path("folder", extracted.folder.as_deref()),
            totals: extracted.totals,
            repairable: extracted.is_repairable,
            files: extracted.entries.iter().map(file).collect(),
            losses: messages(&extracted.losses),
            moves: messages(&extracted.moves),
            skipped: messages(&extracted.skipped),
            remarks: extracted.remarks.iter().map(said).collect(),
        }
    }
}
