//! The process between the supervisor and the program. It is a bare fork, so it must not allocate or lock.
//!
//! It reads signal numbers from a socket, a byte each, and sends them to the program. It answers with three
//! words, each in its time: the program's id, its wait status, and the number of leftover processes that it has
//! ended. If the socket closes, the supervisor is gone, and it ends them all.
#![allow(unsafe_code)]

use std::ffi::c_int;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::process::Command;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::{Errno, read};
use rustix::net::{SendFlags, send};
use rustix::process::{Pid, Signal, WaitOptions, getpid, getppid, set_parent_process_death_signal, setsid, wait};

use super::descendants::{end_all, for_each_number};
use super::system::{self, Mask};

/// In place of the number of leftovers, if some cannot be ended.
pub(super) const SURVIVORS: i32 = -1;
/// Whoever kills the supervisor outright is in a hurry.
const BRIEF_GRACE: Duration = Duration::from_secs(1);

/// What the program would have inherited, had it been started without a supervisor.
pub(super) struct Inheritance {
    pub mask: Mask,
    /// The signals that the supervisor handles, and whether each was ignored before.
    pub handled: Vec<(c_int, bool)>,
}

/// Makes `command` start a keeper, which starts the program. All signals must be held back when it is spawned.
pub(super) fn interpose(command: &mut Command, socket: OwnedFd, inheritance: Inheritance, grace: Duration) {
    let supervisor = getpid();
    let then = move |keeper, program: Option<Pid>| match program {
        // SAFETY: this is the older side of the fork.
        Some(program) => unsafe { keep(supervisor, program, &socket, grace) },
        None => become_program(keeper, &inheritance),
    };
    // SAFETY: both sides make only system calls, on the stack. The program's side takes the handlers off before it
    // lets signals in, and the keeper never does.
    unsafe { system::fork_before_exec(command, then) };
}

fn become_program(keeper: Pid, inheritance: &Inheritance) -> io::Result<()> {
    // The last resort, for when the supervisor and the keeper are killed together.
    set_parent_process_death_signal(Some(Signal::KILL))?;
    if getppid() != Some(keeper) {
        system::exit();
    }
    inheritance.handled.iter().for_each(|&(signal, ignored)| system::reset(signal, ignored));
    inheritance.mask.install();
    Ok(())
}

/// # Safety
///
/// This must be the only thread of a forked process, since it closes every descriptor but `socket`.
unsafe fn keep(supervisor: Pid, program: Pid, socket: &OwnedFd, grace: Duration) -> ! {
    // Out of reach of whatever kills the supervisor by its group or its name.
    let _ = setsid();
    let _ = rustix::thread::set_name(c"keeper");
    // Among them are the supervisor's end of the socket, and a pipe that it reads until the program has started.
    for_each_number(c"/proc/self/fd", |descriptor, listing| {
        if descriptor != listing && descriptor != socket.as_raw_fd() {
            // SAFETY: the owners are in frames that this function never returns to, or in threads that were not forked.
            unsafe { system::close_inherited(descriptor) };
        }
    });
    let answer = |word: i32| _ = send(socket, &word.to_ne_bytes(), SendFlags::NOSIGNAL);
    answer(program.as_raw_nonzero().get());
    if let Some(status) = follow(supervisor, program, socket) {
        answer(status);
        answer(end_all(grace).map_or(SURVIVORS, u32::cast_signed));
    } else {
        end_all(grace.min(BRIEF_GRACE));
    }
    system::exit()
}

/// Passes signals on, and reaps orphans. Gives the program's wait status, or `None` if the supervisor is gone.
fn follow(supervisor: Pid, program: Pid, socket: &OwnedFd) -> Option<i32> {
    let signals = Mask::of([libc::SIGCHLD, libc::SIGTERM]).listen().ok()?;
    loop {
        while let Some((child, status)) = wait(WaitOptions::NOHANG).ok()? {
            if child == program {
                return Some(status.as_raw());
            }
        }
        let mut sources = [PollFd::new(socket, PollFlags::IN), PollFd::new(&signals, PollFlags::IN)];
        if poll(&mut sources, None).is_err_and(|error| error != Errno::INTR) {
            return None;
        }
        if !sources[0].revents().is_empty() {
            let mut signal = [0];
            read(socket, &mut signal).ok().filter(|&len| len > 0)?;
            system::send(program, signal[0].into());
        }
        if !sources[1].revents().is_empty() {
            let mut signal = [0; size_of::<libc::signalfd_siginfo>()];
            read(&signals, &mut signal).ok()?;
            // Whoever asks the program's parent to stop means the supervisor, if that is still there.
            if signal.starts_with(&libc::SIGTERM.to_ne_bytes()) && getppid() == Some(supervisor) {
                system::send(supervisor, libc::SIGTERM);
            }
        }
    }
}
