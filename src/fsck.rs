//! The binary under the name `fsck.TYPE`: the options of fsck(8), turned into a `check` or a `fix`, and the exit
//! codes that boot scripts expect of the checker that it stands in for.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::error::ErrorKind;
use clap::{CommandFactory, FromArgMatches, Parser};
use repair_api::{Finding, Severity, Spec};
use signal_hook::consts::{SIGUSR1, SIGUSR2};

use crate::arguments::{Arguments, EXIT_CODES};
use crate::outcome::{Outcome, Status};

/// Linked as fsck.TYPE, where TYPE is a name that `repair specs` lists, this is a checker for fsck(8). Of -n, -p and -y, the most careful one counts
#[derive(Parser)]
#[command(name = "fsck.TYPE", version, args_override_self = true, after_help = EXIT_CODES)]
pub struct Fsck {
    /// A file or a block device
    image: PathBuf,
    /// Only check; never write
    #[arg(short = 'n')]
    no: bool,
    /// Repair without questions, unless that discards data; -a is the same
    #[arg(short, short_alias = 'a')]
    preen: bool,
    /// Repair even if data would be discarded
    #[arg(short = 'y', long)]
    allow_loss: bool,
    /// Repair, and ask at a terminal before discarding data. This is the default
    #[arg(short = 'r')]
    _interactive: bool,
    /// Every check is a full one; this only makes the exit code that of `e2fsck -f`
    #[arg(short = 'f')]
    force: bool,
    /// Has no effect; progress is shown at a terminal
    #[arg(short = 'C', value_name = "FD", allow_negative_numbers = true)]
    _progress: Option<i32>,
    /// List every violation and change, with its constraint, fields and addresses
    #[arg(short, long)]
    verbose: bool,
    /// Turn on an option of the spec. On FAT and exFAT, free_lost frees lost chains in place of keeping them
    #[arg(short = 'E', long, value_name = "OPTION")]
    enable: Vec<String>,
    /// Keep the journal in this new file
    #[arg(long, value_name = "FILE")]
    undo_file: Option<PathBuf>,
}

/// `None` unless the program was started under such a name.
pub fn arguments() -> Option<Result<Arguments, clap::Error>> {
    let program = std::env::args_os().next()?;
    let name = Path::new(&program).file_name()?.to_str()?;
    let kind = name.strip_prefix("fsck.")?;
    // With these, fsck(8) tells a running checker to show its progress, and to stop showing it.
    for signal in [SIGUSR1, SIGUSR2] {
        let _ = signal_hook::flag::register(signal, Arc::default());
    }
    Some(translate(name, kind))
}

fn translate(program: &str, kind: &str) -> Result<Arguments, clap::Error> {
    let mut command = Fsck::command().bin_name(program);
    // A file of that name in the current folder must not stand in for a missing spec.
    let spec = Spec::built_in(kind).map_err(|error| command.error(ErrorKind::InvalidValue, error))?;
    let fsck = Fsck::from_arg_matches(&command.try_get_matches()?)?;

    let mut words = Vec::from(["repair", if fsck.no { "check" } else { "fix" }].map(OsString::from));
    words.extend(fsck.verbose.then(|| "--verbose".into()));
    words.extend(fsck.enable.iter().map(|name| format!("--enable={name}").into()));
    if !fsck.no {
        words.extend((fsck.allow_loss && !fsck.preen).then(|| "--allow-loss".into()));
        words.extend(fsck.undo_file.map(|file| [OsStr::new("--undo-file"), file.as_os_str()].join("=".as_ref())));
    }
    words.extend(["--".into(), fsck.image.into(), kind.into()]);
    let peer = match spec.name() {
        "ext" => Some(Peer::E2fsck { is_forced: fsck.force }),
        "fat" => Some(Peer::FsckFat),
        _ => None,
    };
    Ok(Arguments { unattended: fsck.preen, peer, ..Arguments::try_parse_from(words)? })
}

/// The checker that usually has this name.
#[derive(Clone, Copy)]
pub enum Peer {
    E2fsck { is_forced: bool },
    FsckFat,
}

/// The constraints of the ext spec whose work e2fsck does in passing, and does not count as a repair.
const RECOVERY: [&str; 4] = ["journal_replay", "recovery_flag", "in_use_elsewhere", "dead_host"];
/// The same, but a full check that may not write calls them errors.
const ORPHANS: [&str; 3] = ["orphan", "orphan_value", "orphans_listed"];
/// Those after which e2fsck 1.47 makes a full check unasked, and reports a repair.
const FORCING: [&str; 2] = ["unmounted", "orphans_listed"];

impl Peer {
    /// The peer's exit code after a power cut, where that is not the code of the outcome's status.
    pub fn code(self, outcome: &Outcome) -> Option<u8> {
        let findings = &outcome.report()?.findings;
        let is_note = |finding: &Finding| finding.severity == Severity::Note;
        let Self::E2fsck { is_forced } = self else {
            // fsck.fat exits 1 for what it finds, whether or not it may repair it.
            let was_mounted = findings.iter().any(|finding| finding.severity == Severity::Pending);
            return (outcome.status == Status::Violations && was_mounted).then_some(1);
        };
        let is_in = |finding: &Finding, names: &[&str]| names.contains(&finding.constraint.as_str());
        let is_routine = match outcome.status {
            Status::Violations => {
                findings.iter().all(|it| is_in(it, &RECOVERY) || is_note(it) || !is_forced && is_in(it, &ORPHANS))
            }
            Status::Repaired if outcome.resumed.is_none() => findings.iter().all(|it| {
                (is_in(it, &RECOVERY) || is_in(it, &ORPHANS) || is_note(it) && !is_forced) && !is_in(it, &FORCING)
            }),
            _ => false,
        };
        is_routine.then_some(0)
    }
}
