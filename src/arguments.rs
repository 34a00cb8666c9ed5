//! What the user asked for.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::error::ErrorKind;
use clap::{Args, CommandFactory, Parser, Subcommand, value_parser};

use crate::failure::Failure;
use crate::text::escape;
use crate::{
    coverage, explore, extract, fsck, generate, html, infer, lint, model, parts, prove, several, specs, stress, test,
    watch,
};

pub const EXIT_CODES: &str = "\
Exit codes:
   0  clean, or undone    8  could not run or could not check
   1  repaired           16  usage
   4  violations remain  32  cancelled";

const RUN_EXIT_CODES: &str = "\
Exit codes:
   0  the command succeeded     16  usage
   4  the state stays damaged   32  stopped by a signal
   8  gave up, or could not run";

/// Checks and repairs binary images from a short spec.
#[derive(Parser)]
#[command(name = "repair", bin_name = "repair", version, after_help = EXIT_CODES)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    /// Print one JSON document, and ask no questions
    #[arg(long, global = true, display_order = 100)]
    pub json: bool,
    /// List every violation and change, with its constraint, fields and addresses
    #[arg(short, long, global = true, display_order = 100)]
    pub verbose: bool,
    /// Use this many threads [default: one for each core]
    #[arg(long, global = true, display_order = 100, value_name = "N", value_parser = value_parser!(u16).range(1..=1024))]
    pub threads: Option<u16>,
    /// Nobody is to be asked, even at a terminal.
    #[arg(skip)]
    pub unattended: bool,
    /// The checker whose exit codes to give.
    #[arg(skip)]
    pub peer: Option<fsck::Peer>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Report what is wrong with an image, or with several; never writes
    #[command(after_help = EXIT_CODES)]
    Check(Check),
    /// Repair an image in place, keeping a journal for undo
    #[command(after_help = EXIT_CODES)]
    Fix(Fix),
    /// Copy the files out of an image, as a repair would leave them; never writes to it
    #[command(after_help = extract::EXIT_CODES)]
    Extract(extract::Request),
    /// Put back what the last fix changed
    #[command(after_help = EXIT_CODES)]
    Undo(Undo),
    /// Run a command; when it dies, repair its state and start it again
    #[command(after_help = RUN_EXIT_CODES)]
    Run(Supervise),
    /// Find the holes in a spec: damage each field of a healthy image, and repair it in memory
    #[command(after_help = stress::EXIT_CODES)]
    Stress(stress::Request),
    /// Run the cases kept beside a spec: each an image, some damage, and what a fix must make of it
    #[command(after_help = test::EXIT_CODES)]
    Test(test::Request),
    /// Show what a spec makes of an image: its sets and relations, its fields, and why
    #[command(after_help = model::EXIT_CODES)]
    Model(model::Request),
    /// Find the faults of a spec that show without an image or a solver
    #[command(after_help = lint::EXIT_CODES)]
    Lint(lint::Request),
    /// Prove with Z3 that a spec is sound and that every image can be repaired
    #[command(after_help = prove::EXIT_CODES)]
    Prove(prove::Request),
    /// Find the roles of objects in healthy data, and draft constraints for them
    #[command(after_help = model::EXIT_CODES)]
    Infer(infer::Request),
    /// Judge a running program from outside, by its trace or by snapshots of its file; never writes
    #[command(after_help = watch::EXIT_CODES)]
    Watch(watch::Request),
    /// Judge every state that a power cut could leave, given an image and a log of the writes to it
    #[command(after_help = explore::EXIT_CODES)]
    Explore(explore::Request),
    /// List the built-in specs, print one, or copy one to change it
    Specs(specs::Request),
    /// Print the completions for a shell, or the manual page
    Generate(generate::Request),
}

#[derive(Args)]
pub struct Input {
    /// A file or a block device
    pub image: PathBuf,
    /// A .dsl file, or the name of a built-in spec such as fat [default: detect the format]
    pub spec: Option<PathBuf>,
}

#[derive(Args)]
pub struct Check {
    #[command(flatten)]
    pub input: Input,
    #[command(flatten)]
    pub several: several::Request,
    #[command(flatten)]
    pub choice: parts::Choice,
    #[command(flatten)]
    pub report: html::Request,
    #[command(flatten)]
    pub coverage: coverage::Request,
}

#[derive(Args)]
pub struct Fix {
    #[command(flatten)]
    pub input: Input,
    #[command(flatten)]
    pub choice: parts::Choice,
    #[command(flatten)]
    pub report: html::Request,
    #[command(flatten)]
    pub coverage: coverage::Request,
    /// Show the plan, write nothing, and exit as check would
    #[arg(short = 'n', long)]
    pub dry_run: bool,
    /// Write a repaired copy to a new file, and leave the image alone
    #[arg(short, long, value_name = "COPY", conflicts_with = "undo_file")]
    pub output: Option<PathBuf>,
    /// Go ahead even if data would be discarded
    #[arg(short = 'y', long)]
    pub allow_loss: bool,
    /// Show for each violation the suspects, the candidates, their scores, and why each lost
    #[arg(long)]
    pub explain: bool,
    /// Give up, and write nothing, if there is no plan after this long
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub deadline: Option<Duration>,
    /// Keep the journal in this new file [default: IMAGE.N.undo]
    #[arg(long, value_name = "FILE")]
    pub undo_file: Option<PathBuf>,
}

#[derive(Args)]
pub struct Undo {
    /// A file or a block device
    pub image: PathBuf,
    /// Use this journal [default: the image's latest]
    #[arg(long, value_name = "FILE")]
    pub undo_file: Option<PathBuf>,
}

#[derive(Args)]
pub struct Supervise {
    /// The command's state: a file, or a shared segment such as /dev/shm/NAME. It need not exist yet
    pub state: PathBuf,
    /// A .dsl file, or the name of a built-in spec such as fat [default: detect the format]
    pub spec: Option<PathBuf>,
    /// The program and its arguments
    #[arg(last = true, required = true)]
    pub command: Vec<OsString>,
    /// Repair even if data would be discarded
    #[arg(short = 'y', long)]
    pub allow_loss: bool,
    /// Check and repair the state before the first start too
    #[arg(long)]
    pub check_first: bool,
    /// Give up after this many restarts in a row [default: 5]
    #[arg(long, value_name = "N")]
    pub max_restarts: Option<u32>,
    /// Restart this many times in a row when nothing was wrong with the state [default: 1]
    #[arg(long, value_name = "N")]
    pub retries: Option<u32>,
    /// Wait this long before a restart, and twice as long before the next, up to 30 [default: 0.1]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub delay: Option<Duration>,
    /// Count restarts afresh after a run that lasted this long [default: 60]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub reset_after: Option<Duration>,
    /// Give leftover processes this long between SIGTERM and SIGKILL [default: 5]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub grace: Option<Duration>,
    /// Keep only this many of the state's journals [default: 3]
    #[arg(long, value_name = "N")]
    pub keep_journals: Option<NonZeroUsize>,
    /// Repair even while unrelated processes have the state open for writing
    #[arg(long)]
    pub ignore_writers: bool,
}

pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    let number = text.parse().ok().and_then(|number| Duration::try_from_secs_f64(number).ok());
    number.ok_or("expected a number of seconds, such as 5 or 0.25")
}

/// Why there is nothing to run.
pub enum Rejection {
    /// The user asked for this help or version.
    Help(String),
    Usage {
        failure: Failure,
        json: bool,
    },
}

impl Arguments {
    fn sorted(mut self) -> Result<Self, clap::Error> {
        if let Command::Check(check) = &mut self.command {
            several::sort_out(check).map_err(|why| Self::command().error(ErrorKind::ArgumentConflict, why))?;
        }
        Ok(self)
    }

    pub fn read() -> Result<Self, Rejection> {
        fsck::arguments().unwrap_or_else(Self::try_parse).and_then(Self::sorted).map_err(|error| {
            let text = error.to_string();
            if !error.use_stderr() {
                return Rejection::Help(text);
            }
            // The message quotes the arguments, which may hold anything.
            let lines: Vec<String> = text.lines().map(|line| escape(line).to_string()).collect();
            let json = std::env::args_os().take_while(|word| word != "--").any(|word| word == "--json");
            Rejection::Usage { failure: Failure::usage(lines.join("\n")), json }
        })
    }
}

impl Command {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Check(_) => "check",
            Self::Fix(_) => "fix",
            Self::Extract(_) => "extract",
            Self::Undo(_) => "undo",
            Self::Run(_) => "run",
            Self::Stress(_) => "stress",
            Self::Test(_) => "test",
            Self::Model(_) => "model",
            Self::Lint(_) => "lint",
            Self::Prove(_) => "prove",
            Self::Infer(_) => "infer",
            Self::Watch(_) => "watch",
            Self::Explore(_) => "explore",
            Self::Specs(_) => "specs",
            Self::Generate(_) => "generate",
        }
    }

    pub fn is_dry_run(&self) -> bool {
        matches!(self, Self::Fix(fix) if fix.dry_run)
    }

    /// The first argument, which messages are about.
    pub fn subject(&self) -> &Path {
        match self {
            Self::Check(Check { input, .. }) | Self::Fix(Fix { input, .. }) => &input.image,
            Self::Stress(stress::Request { input, .. }) | Self::Model(model::Request { input, .. }) => &input.image,
            Self::Explore(explore) => &explore.input.image,
            Self::Watch(watch) => &watch.source,
            Self::Extract(extract) => &extract.image,
            Self::Undo(undo) => &undo.image,
            Self::Run(run) => &run.state,
            Self::Lint(lint::Request { spec }) | Self::Prove(prove::Request { spec, .. }) => spec,
            Self::Test(test) => &test.spec,
            Self::Infer(infer) => &infer.spec,
            Self::Specs(specs) => Path::new(specs.name.as_deref().unwrap_or_default()),
            Self::Generate(_) => Path::new(""),
        }
    }

    pub fn image(&self) -> Option<&Path> {
        let has_none = matches!(
            self,
            Self::Test(_) | Self::Lint(_) | Self::Prove(_) | Self::Infer(_) | Self::Specs(_) | Self::Generate(_)
        );
        Some(self.subject()).filter(|_| !has_none)
    }

    /// The one that follows the image.
    pub fn spec(&self) -> Option<&Path> {
        match self {
            Self::Check(Check { input, .. }) | Self::Fix(Fix { input, .. }) => input.spec.as_deref(),
            Self::Stress(stress::Request { input, .. }) | Self::Model(model::Request { input, .. }) => {
                input.spec.as_deref()
            }
            Self::Explore(explore) => explore.input.spec.as_deref(),
            Self::Extract(extract) => extract.spec.as_deref(),
            Self::Watch(watch::Request { spec, .. }) | Self::Run(Supervise { spec, .. }) => spec.as_deref(),
            Self::Undo(_) | Self::Lint(_) | Self::Prove(_) | Self::Infer(_) => None,
            Self::Test(_) | Self::Specs(_) | Self::Generate(_) => None,
        }
    }
}
