//! The system calls that have no safe wrapper.
#![allow(unsafe_code)]

use std::ffi::c_int;
use std::fs::File;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::{io, mem, ptr};

use rustix::process::Pid;

/// Missing from `libc` for some targets.
const F_SETSIG: c_int = 10;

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
/// `then` runs after a fork of a process with threads, so it must not allocate or lock.
pub(super) fn fork_before_exec(
    command: &mut Command,
    mut then: impl FnMut(Pid, Option<Pid>) -> io::Result<()> + Send + Sync + 'static,
) {
    let split = move || {
        let older = rustix::process::getpid();
        rustix::process::set_child_subreaper(Some(older))?;
        // SAFETY: this process has one thread.
        then(older, Pid::from_raw(checked(unsafe { libc::fork() })?))
    };
    // SAFETY: the one caller, the keeper, makes nothing but system calls.
    unsafe { command.pre_exec(split) };
}

/// For the keeper, which never returns to the code that owns its other descriptors.
pub(super) fn close_inherited(descriptor: RawFd) {
    // SAFETY: the owner will not use it again.
    unsafe { libc::close(descriptor) };
}

/// Ends this process without running anything that belongs to its parent.
pub(super) fn exit() -> ! {
    signal_hook::low_level::exit(0)
}

/// Whether any process has the file open or mapped for writing. The kernel then refuses a read lease.
pub(crate) fn is_open_for_writing(file: &File) -> io::Result<bool> {
    // SAFETY: these commands take only numbers.
    let control = |command, argument: c_int| checked(unsafe { libc::fcntl(file.as_raw_fd(), command, argument) });
    // A writer that comes while the lease is held causes a signal. This one does no harm, unlike the usual one.
    control(F_SETSIG, libc::SIGURG)?;
    match control(libc::F_SETLEASE, libc::F_RDLCK) {
        Ok(_) => control(libc::F_SETLEASE, libc::F_UNLCK).map(|_| false),
        // Network file systems give this answer whenever the server has granted no lease.
        Err(error) if error.kind() == io::ErrorKind::WouldBlock && !is_remote(file)? => Ok(true),
        Err(error) => Err(error),
    }
}

fn is_remote(file: &File) -> io::Result<bool> {
    const NFS_CIFS_SMB2: [u32; 3] = [0x6969, 0xFF53_4D42, 0xFE53_4D42];
    Ok(NFS_CIFS_SMB2.contains(&(rustix::fs::fstatfs(file)?.f_type as u32)))
}
