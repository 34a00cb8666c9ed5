//! The supervisor's side of one run.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use rustix::net::{SendFlags, send};
use rustix::process::{Pid, getpid, set_child_subreaper};

use super::descendants::end_all;
use super::keeper::{self, Inheritance, SURVIVORS};
use super::signals::{Arrival, Signals};
use super::system::Mask;
use crate::{Ending, Error};

/// A running program. If this is dropped, its keeper ends it.
pub(crate) struct Worker {
    keeper: Child,
    socket: UnixStream,
    grace: Duration,
}

/// How a run went. None of its processes is left.
pub(crate) struct Report {
    pub ending: Ending,
    pub ended: Instant,
    /// Whether a signal to the supervisor brought the end about.
    pub was_asked_for: bool,
    pub leftovers: u32,
}

impl Worker {
    pub fn start(mut command: Command, signals: &Signals, grace: Duration) -> Result<Self, Error> {
        if !std::fs::read_link("/proc/self").is_ok_and(|id| id.as_os_str() == &*std::process::id().to_string()) {
            return Err(io::Error::other("/proc is not mounted, or is that of another PID namespace").into());
        }
        set_child_subreaper(Some(getpid())).map_err(io::Error::from)?;
        let (socket, far_end) = UnixStream::pair()?;
        // No handler of ours may run in a child.
        let mask = Mask::everything().install();
        keeper::interpose(&mut command, far_end.into(), Inheritance { mask, handled: signals.handled.clone() }, grace);
        let keeper = command.spawn();
        mask.install();
        let keeper = keeper.map_err(|cause| Error::Start { program: command.get_program().into(), cause })?;
        Ok(Self { keeper, socket, grace })
    }

    /// Passes signals on until the program ends, then waits until its descendants have too.
    pub fn follow(mut self, signals: &mut Signals) -> Result<Report, Error> {
        let (keeper, program) = (Pid::from_child(&self.keeper), self.answer().and_then(Pid::from_raw));
        // Scripts tidy up with `kill 0`, which reaches the supervisor too, and is no request to stop.
        let is_from_outside = |arrival: &Arrival| {
            arrival.sender.is_none_or(|sender| Some(sender) != program && !ancestors(sender).any(|id| id == keeper))
        };
        let mut latest = BTreeMap::new();
        loop {
            for arrival in signals.arrivals().into_iter().filter(is_from_outside) {
                if !arrival.went_to_job {
                    // If the keeper is gone, the next read says so.
                    let _ = send(&self.socket, &[arrival.signal as u8], SendFlags::NOSIGNAL);
                }
                latest.insert(arrival.signal, arrival);
            }
            if signals.wait(Some(self.socket.as_fd()), None)? {
                break;
            }
        }
        // A keeper that is killed takes the program with it.
        let (ending, ended) = (Ending(ExitStatus::from_raw(self.answer().unwrap_or(libc::SIGKILL))), Instant::now());
        let last = signals.last_arrivals().into_iter().filter(is_from_outside);
        let was_asked_for = latest.into_values().chain(last).any(|arrival| signals.explains(arrival, ending));
        let leftovers = self.answer();
        self.keeper.wait()?;
        let leftovers = match leftovers {
            Some(SURVIVORS) => None,
            Some(count) => Some(count.cast_unsigned()),
            None => end_all(self.grace),
        };
        Ok(Report { ending, ended, was_asked_for, leftovers: leftovers.ok_or(Error::Survivors)? })
    }

    fn answer(&mut self) -> Option<i32> {
        let mut word = [0; 4];
        self.socket.read_exact(&mut word).ok().map(|()| i32::from_ne_bytes(word))
    }
}

/// The parent of a process, that one's parent, and so on, for as long as they can be seen.
fn ancestors(process: Pid) -> impl Iterator<Item = Pid> {
    let parent = |process: &Pid| {
        let status = std::fs::read(format!("/proc/{process}/status")).ok()?;
        let status = String::from_utf8_lossy(&status);
        Pid::from_raw(status.lines().find_map(|line| line.strip_prefix("PPid:"))?.trim().parse().ok()?)
    };
    std::iter::successors(parent(&process), parent)
}
