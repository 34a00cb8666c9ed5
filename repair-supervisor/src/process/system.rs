//! The system calls that have no safe wrapper.
#![allow(unsafe_code)]

use std::ffi::c_int;
use std::os::fd::{FromRawFd, OwnedFd, RawFd};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::{io, mem, ptr};

use rustix::process::Pid;

fn checked(result: c_int) -> io::Result<c_int> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

/// A set of signals.
#[derive(Clone, Copy)]
pub(super) struct Mask(libc::sigset_t);

impl Mask {
    pub fn of(signals: impl IntoIterator<Item = c_int>) -> Self {
        // SAFETY: a set is plain bits, all zero when it is empty, and `sigaddset` checks the number.
        unsafe {
            let mut set = mem::zeroed();
            signals.into_iter().for_each(|signal| _ = libc::sigaddset(&mut set, signal));
            Self(set)
        }
    }

    pub fn everything() -> Self {
        Self::of(1..=libc::SIGRTMAX())
    }

    /// Makes these the signals that this thread holds back, and gives those that were.
    pub fn install(&self) -> Self {
        let mut old = Self::of([]);
        // SAFETY: both sets are valid.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &self.0, &mut old.0) };
        old
    }

    /// A descriptor to read these signals from, while they are held back.
    pub fn listen(&self) -> io::Result<OwnedFd> {
        // SAFETY: the set is valid, and the descriptor is new.
        unsafe { Ok(OwnedFd::from_raw_fd(checked(libc::signalfd(-1, &self.0, libc::SFD_CLOEXEC))?)) }
    }
}

pub(super) fn is_ignored(signal: c_int) -> bool {
    // SAFETY: zeros are a valid action, and a null one changes nothing.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}

/// Takes the handler off a signal.
pub(super) fn reset(signal: c_int, ignored: bool) {
    // SAFETY: neither action runs any code.
    unsafe { libc::signal(signal, if ignored { libc::SIG_IGN } else { libc::SIG_DFL }) };
}

/// Sends any signal, real-time ones too.
pub(super) fn send(process: Pid, signal: c_int) {
    // SAFETY: it takes only numbers.
    unsafe { libc::kill(process.as_raw_nonzero().get(), signal) };
}

/// The process that sent a signal with `kill`.
pub(super) fn sender(signal: &libc::siginfo_t) -> Option<Pid> {
    // SAFETY: such a signal has this field.
    (signal.si_code == libc::SI_USER).then(|| unsafe { signal.si_pid() }).and_then(Pid::from_raw)
}

/// Makes the child that `command` starts fork once more, and calls `then` on both sides: with the new
/// process's id in the older one, which must never return, and with `None` in the one that goes on to the program.
///
/// # Safety
///
/// `then` runs after a fork of a process with threads, so it may do only what a signal handler may: it must not
/// allocate, lock or panic. No signal handler of this process may run in the child either.
pub(super) unsafe fn fork_before_exec(
    command: &mut Command,
    mut then: impl FnMut(Pid, Option<Pid>) -> io::Result<()> + Send + Sync + 'static,
) {
    let split = move || {
        let older = rustix::process::getpid();
        rustix::process::set_child_subreaper(Some(older))?;
        // SAFETY: this process has one thread.
        then(older, Pid::from_raw(checked(unsafe { libc::fork() })?))
    };
    // SAFETY: `split` makes nothing but system calls, and the caller vouches for `then`.
    unsafe { command.pre_exec(split) };
}

/// Closes a descriptor that something else owns.
///
/// # Safety
///
/// Its owner must never use it or drop it again, since the number may by then stand for another file.
pub(super) unsafe fn close_inherited(descriptor: RawFd) {
    // SAFETY: the caller vouches for the owner.
    unsafe { libc::close(descriptor) };
}

/// Ends this process without running anything that belongs to its parent.
pub(super) fn exit() -> ! {
    signal_hook::low_level::exit(0)
}
