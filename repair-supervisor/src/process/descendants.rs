//! Ending every descendant of a process that adopts orphans. Allocates nothing, for the keeper's sake.
//!
//! Only children are signalled, since their ids cannot be reused until they are reaped. As each one
//! dies its own children are adopted, and have their turn.

use std::ffi::CStr;
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, RawFd};
use std::thread::sleep;
use std::time::{Duration, Instant};

use rustix::fs::{Mode, OFlags, RawDir};
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, WaitOptions, kill_process, wait, waitid};

const POLL: Duration = Duration::from_millis(10);
/// A process with much memory, or waiting for a slow disk, takes a while to die even of `SIGKILL`.
const TIME_TO_DIE: Duration = Duration::from_secs(60);
/// How many are asked to stop. Any more are only killed.
const ASKED: usize = 4096;

/// Sends `SIGTERM`, and after `grace` `SIGKILL`. Gives how many there were, or `None` if some survive.
pub(super) fn end_all(grace: Duration) -> Option<u32> {
    let (started, mut asked, mut ended) = (Instant::now(), [None; ASKED], 0);
    loop {
        match wait(WaitOptions::NOHANG) {
            Ok(Some(_)) => ended += 1,
            Err(_) => return Some(ended),
            Ok(None) if started.elapsed() > grace.saturating_add(TIME_TO_DIE) => return None,
            Ok(None) => {
                let is_late = started.elapsed() >= grace;
                for_each_child(|child| {
                    if is_late {
                        let _ = kill_process(child, Signal::KILL);
                    } else if let Some(slot @ None) = asked.iter_mut().find(|slot| slot.is_none_or(|id| id == child)) {
                        *slot = Some(child);
                        let _ = kill_process(child, Signal::TERM).and_then(|()| kill_process(child, Signal::CONT));
                    }
                });
                sleep(POLL);
            }
        }
    }
}

fn for_each_child(mut visit: impl FnMut(Pid)) {
    let peek = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    for_each_number(c"/proc", |number, _| {
        if let Some(process) = Pid::from_raw(number).filter(|&process| waitid(WaitId::Pid(process), peek).is_ok()) {
            visit(process);
        }
    });
}

/// Visits the names in a folder that are numbers, along with the descriptor that reads it.
pub(super) fn for_each_number(path: &CStr, mut visit: impl FnMut(i32, RawFd)) {
    let Ok(folder) = rustix::fs::open(path, OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty()) else { return };
    let mut buffer = [MaybeUninit::uninit(); 4096];
    let mut entries = RawDir::new(&folder, &mut buffer);
    while let Some(Ok(entry)) = entries.next() {
        if let Some(number) = entry.file_name().to_str().ok().and_then(|name| name.parse().ok()) {
            visit(number, folder.as_raw_fd());
        }
    }
}
