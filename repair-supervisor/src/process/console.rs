//! Getting the terminal back from a program that had no chance to tidy up.

use std::os::fd::BorrowedFd;

use rustix::io::Errno;
use rustix::process::{getpgrp, test_kill_process_group};
use rustix::stdio::{stderr, stdin, stdout};
use rustix::termios::{OptionalActions, Termios, tcgetattr, tcgetpgrp, tcsetattr, tcsetpgrp};

use super::system::Mask;
use crate::Ending;

/// The controlling terminal.
pub(crate) struct Console {
    terminal: BorrowedFd<'static>,
    /// As they were at the start. A job in the background would see only those of another.
    modes: Option<Termios>,
}

impl Console {
    pub fn find() -> Option<Self> {
        [stdin(), stdout(), stderr()].into_iter().find_map(|terminal| {
            let in_front = tcgetpgrp(terminal).ok()? == getpgrp();
            Some(Self { terminal, modes: tcgetattr(terminal).ok().filter(|_| in_front) })
        })
    }

    /// Takes the foreground from a group that has died, and after a failure puts the modes back.
    /// If that cannot be done the terminal is gone, and nothing is lost.
    pub fn reclaim(&self, ending: Ending) {
        if tcgetpgrp(self.terminal).is_ok_and(|group| test_kill_process_group(group) == Err(Errno::SRCH)) {
            // Asking from the background would stop this process.
            let mask = Mask::of([libc::SIGTTOU]).install();
            let _ = tcsetpgrp(self.terminal, getpgrp());
            mask.install();
        }
        if let Some(modes) = &self.modes
            && !ending.0.success()
            && tcgetpgrp(self.terminal) == Ok(getpgrp())
        {
            let _ = tcsetattr(self.terminal, OptionalActions::Now, modes);
        }
    }
}
