//! An outside checker: a command that the user names, which is asked about a temporary copy of each result.

use std::ffi::OsString;
use std::io::{self, PipeReader, Read};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::{Duration, Instant};

use clap::Args;
use repair_analysis::stress::Error;
use repair_api::{EngineError, Memory, Message, Options};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};

use crate::arguments::seconds;

/// The argument that stands for the image.
const PLACEHOLDER: &str = "{}";
/// How many bytes of its output are kept, and how many characters of those are quoted.
const MOST_KEPT: usize = 4096;
const MOST_QUOTED: usize = 240;
const TICK: Duration = Duration::from_millis(2);

#[derive(Args)]
#[group(id = "outside")]
pub struct Request {
    /// Count it as an objection if the checker takes longer than this over one image
    #[arg(long, value_name = "SECONDS", value_parser = seconds, default_value = "60", requires = "checker")]
    checker_timeout: Duration,
    /// A program that exits 0 if an image is sound. The path of a copy takes the place of {}, or else comes last
    #[arg(last = true)]
    checker: Vec<OsString>,
}

impl Request {
    pub fn is_given(&self) -> bool {
        !self.checker.is_empty()
    }

    /// Its objection to `image`, if it has one. The copy has the name of `original`, since some programs go by that.
    pub fn ask(&self, image: &dyn Memory, original: &Path, options: &Options) -> Result<Option<Message>, Error> {
        let Some((program, arguments)) = self.checker.split_first() else { return Ok(None) };
        let name = program.to_string_lossy();
        let cannot = |what: &str, error: io::Error| Error::Checker(format!("cannot {what} `{name}`: {error}").into());
        // A folder of its own also takes the files that it makes beside the image.
        let folder = tempfile::tempdir().map_err(|error| cannot("make a temporary folder for", error))?;
        let path = folder.path().join(original.file_name().unwrap_or("image".as_ref()));
        crate::sparse::write(image, &path).map_err(|error| cannot("write a temporary image for", error))?;

        let mut command = Command::new(program);
        command.args(arguments.iter().map(|word| if word == PLACEHOLDER { path.as_os_str() } else { word }));
        command.args((!arguments.iter().any(|word| word == PLACEHOLDER)).then_some(&path));
        let (mut child, mut output) = start(command).map_err(|error| cannot("run", error))?;
        let has_ended = self.wait(&child, &mut output, options);
        // It has not been reaped yet, so the group is still its own.
        let _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
        let status = child.wait().map_err(|error| cannot("wait for", error))?;
        let ending = match (has_ended?, status.code()) {
            (true, Some(0)) => return Ok(None),
            (true, Some(code)) => format!("exits {code}"),
            (true, None) => format!("dies of {status}"),
            (false, _) => format!("does not end in {} s", self.checker_timeout.as_secs_f64()),
        };
        Ok(Some(format!("`{name}` {ending}{}", output.quoted(folder.path())).into()))
    }

    /// Whether it ends in time.
    fn wait(&self, child: &Child, output: &mut Output, options: &Options) -> Result<bool, EngineError> {
        let (start, peek) = (Instant::now(), WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT);
        while let Ok(None) = waitid(WaitId::Pid(Pid::from_child(child)), peek) {
            if options.control.cancel.load(Relaxed) {
                return Err(EngineError::Cancelled);
            } else if options.deadline.is_some_and(|deadline| deadline <= Instant::now()) {
                return Err(EngineError::Deadline);
            } else if start.elapsed() > self.checker_timeout {
                return Ok(false);
            } else if !output.read() {
                thread::sleep(TICK);
            }
        }
        Ok(true)
    }
}

/// It gets a process group of its own, or else a Ctrl-C would look like its objection.
fn start(mut command: Command) -> io::Result<(Child, Output)> {
    let (pipe, writer) = io::pipe()?;
    let child = command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer).process_group(0).spawn()?;
    Ok((child, Output { pipe, kept: Vec::new() }))
}

/// Both of a checker's streams.
struct Output {
    pipe: PipeReader,
    kept: Vec<u8>,
}

impl Output {
    /// Never waits. Says whether there was anything to read.
    fn read(&mut self) -> bool {
        let mut buffer = [0; MOST_KEPT];
        let is_ready = poll(&mut [PollFd::new(&self.pipe, PollFlags::IN)], Some(&Timespec::default())) == Ok(1);
        let len = if is_ready { self.pipe.read(&mut buffer).unwrap_or(0) } else { 0 };
        self.kept.extend(buffer[..len].iter().take(MOST_KEPT - self.kept.len()));
        len > 0
    }

    /// Its start as one line after a colon, without the name of the temporary folder, which differs in each run.
    fn quoted(mut self, folder: &Path) -> String {
        while self.kept.len() < MOST_KEPT && self.read() {}
        let text = String::from_utf8_lossy(&self.kept).replace(&format!("{}/", folder.display()), "");
        let mut letters = text.split_whitespace().flat_map(|word| [" ", word]).flat_map(str::chars);
        let mut line = String::from_iter(letters.by_ref().take(MOST_QUOTED));
        line.extend(letters.next().map(|_| '…'));
        if line.is_empty() { line } else { format!(":{line}") }
    }
}
