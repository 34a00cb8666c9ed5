//! The binary under the name `fsck.TYPE`: the options of fsck(8), turned into a `check` or a `fix`.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use clap::error::ErrorKind;
use clap::{CommandFactory, FromArgMatches, Parser};
use repair_api::Spec;

use crate::arguments::{Arguments, EXIT_CODES};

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
    /// Has no effect, since every check is a full one
    #[arg(short = 'f')]
    _force: bool,
    /// Has no effect; progress is shown at a terminal
    #[arg(short = 'C', value_name = "FD", allow_negative_numbers = true)]
    _progress: Option<i32>,
    /// List every violation and change, in place of folding those that are alike
    #[arg(short, long)]
    verbose: bool,
    /// Keep the journal in this new file
    #[arg(long, value_name = "FILE")]
    undo_file: Option<PathBuf>,
}

/// `None` unless the program was started under such a name.
pub fn arguments() -> Option<Result<Arguments, clap::Error>> {
    let program = std::env::args_os().next()?;
    let name = Path::new(&program).file_name()?.to_str()?;
    Some(translate(name, name.strip_prefix("fsck.")?))
}

fn translate(program: &str, kind: &str) -> Result<Arguments, clap::Error> {
    let mut command = Fsck::command().bin_name(program);
    // A file of that name in the current folder must not stand in for a missing spec.
    Spec::built_in(kind).map_err(|error| command.error(ErrorKind::InvalidValue, error))?;
    let fsck = Fsck::from_arg_matches(&command.try_get_matches()?)?;

    let mut words = Vec::from(["repair", if fsck.no { "check" } else { "fix" }].map(OsString::from));
    words.extend(fsck.verbose.then(|| "--verbose".into()));
    if !fsck.no {
        words.extend((fsck.allow_loss && !fsck.preen).then(|| "--allow-loss".into()));
        words.extend(fsck.undo_file.map(|file| [OsStr::new("--undo-file"), file.as_os_str()].join("=".as_ref())));
    }
    words.extend(["--".into(), fsck.image.into(), kind.into()]);
    Ok(Arguments { unattended: fsck.preen, ..Arguments::try_parse_from(words)? })
}
