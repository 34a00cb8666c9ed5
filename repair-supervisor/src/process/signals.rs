//! The signals that the supervisor receives, and which of them ask it to stop.

use std::ffi::c_int;
use std::io::{self, IsTerminal};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::{Duration, Instant};

use libc::{SIGALRM, SIGCHLD, SIGHUP, SIGINT, SIGPWR, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGWINCH, SIGXFSZ};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::process::Pid;
use signal_hook::flag;
use signal_hook::iterator::backend::SignalDelivery;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;

use super::system::{is_ignored, sender};
use crate::Ending;

const FORWARDED: [c_int; 9] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH, SIGPWR];
/// Handled only so that they do no harm. An ignored `SIGCHLD` would lose exit codes, and a limit on
/// file size should fail a write like a full disk.
const ABSORBED: [c_int; 2] = [SIGCHLD, SIGXFSZ];
/// A terminal sends these to the whole job.
const FROM_KEYS: [c_int; 3] = [SIGINT, SIGQUIT, SIGWINCH];
/// A program that outlives Ctrl-C by this long has its own use for that key.
const TIME_TO_QUIT: Duration = Duration::from_secs(10);

pub(crate) struct Signals {
    delivery: SignalDelivery<UnixStream, WithRawSiginfo>,
    /// Every signal that has a handler, and whether it was ignored before.
    pub(super) handled: Vec<(c_int, bool)>,
    /// Those that ask for a stop.
    stops: Vec<c_int>,
    /// Set by each of those, and looked at while no program runs.
    cancel: Arc<AtomicBool>,
}

/// A signal that has arrived.
#[derive(Clone, Copy)]
pub(super) struct Arrival {
    pub signal: c_int,
    /// Whether a program that was running has had it too.
    pub went_to_job: bool,
    pub sender: Option<Pid>,
    at: Instant,
}

impl Signals {
    pub fn take_over(cancel: Arc<AtomicBool>) -> io::Result<Self> {
        let forwarded = FORWARDED.into_iter().chain(libc::SIGRTMIN()..=libc::SIGRTMAX());
        let handled: Vec<_> = forwarded.clone().chain(ABSORBED).map(|signal| (signal, is_ignored(signal))).collect();
        // Away from a terminal, and under `nohup`, a hang-up means "reload" or nothing.
        let hang_up = (io::stdin().is_terminal() && !is_ignored(SIGHUP)).then_some(SIGHUP);
        let stops: Vec<_> = [SIGTERM, SIGINT, SIGQUIT].into_iter().chain(hang_up).collect();
        for &signal in &stops {
            flag::register(signal, cancel.clone())?;
        }
        for signal in ABSORBED {
            flag::register(signal, Arc::default())?;
        }
        let (read, write) = UnixStream::pair()?;
        Ok(Self {
            delivery: SignalDelivery::with_pipe(read, write, WithRawSiginfo, forwarded)?,
            handled,
            stops,
            cancel,
        })
    }

    pub fn is_cancelled(&self) -> bool {
        self.cancel.load(SeqCst)
    }

    /// Waits out `delay`, unless a stop is asked for. Other signals have no program to go to, and are dropped.
    pub fn sleep(&mut self, delay: Duration) -> io::Result<()> {
        let started = Instant::now();
        self.arrivals();
        while let Some(left) = delay.checked_sub(started.elapsed()).filter(|_| !self.is_cancelled()) {
            self.wait(None, Some(left))?;
            self.arrivals();
        }
        Ok(())
    }

    /// Waits for a signal, for `other` or for the time to pass. Says whether `other` can be read.
    pub(super) fn wait(&self, other: Option<BorrowedFd>, time: Option<Duration>) -> io::Result<bool> {
        let sources = [self.delivery.get_read().as_fd()].into_iter().chain(other);
        let mut sources: Vec<_> = sources.map(|source| PollFd::from_borrowed_fd(source, PollFlags::IN)).collect();
        match poll(&mut sources, time.and_then(|time| Timespec::try_from(time).ok()).as_ref()) {
            Ok(_) | Err(Errno::INTR) => Ok(sources.get(1).is_some_and(|other| !other.revents().is_empty())),
            Err(error) => Err(error.into()),
        }
    }

    /// The signals since the last call.
    pub(super) fn arrivals(&mut self) -> Vec<Arrival> {
        let arrival = |info: libc::siginfo_t| Arrival {
            signal: info.si_signo,
            went_to_job: info.si_code == libc::SI_KERNEL && FROM_KEYS.contains(&info.si_signo),
            sender: sender(&info),
            at: Instant::now(),
        };
        self.delivery.pending().map(arrival).collect()
    }

    /// The last signals of a run. None of a run's signals cancels what comes after it.
    pub(super) fn last_arrivals(&mut self) -> Vec<Arrival> {
        self.cancel.store(false, SeqCst);
        self.arrivals()
    }

    /// Whether a program's end is the answer to a signal that came while it ran.
    pub(super) fn explains(&self, Arrival { signal, at, .. }: Arrival, ending: Ending) -> bool {
        // A shell, and many programs, report death by a signal as 128 more than its number.
        let cause = ending.0.signal().or(ending.0.code().map(|code| code - 128));
        signal == SIGTERM || cause == Some(signal) || self.stops.contains(&signal) && at.elapsed() < TIME_TO_QUIT
    }
}
