//! A command on a pseudo-terminal of its own.

use std::fs::File;
use std::io::{Read, Write};
use std::process::Child;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{Mode, OFlags};
use rustix::process::{Pid, Signal, kill_process};
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};

use crate::sandbox::Sandbox;

/// Only so that a test fails instead of hanging.
const PATIENCE: Timespec = Timespec { tv_sec: 120, tv_nsec: 0 };

pub struct Session {
    child: Child,
    terminal: File,
}

impl Session {
    pub fn start(sandbox: &Sandbox, line: &str) -> Self {
        let terminal = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
        grantpt(&terminal).and_then(|()| unlockpt(&terminal)).unwrap();
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let far_end = rustix::fs::open(ptsname(&terminal, Vec::new()).unwrap(), flags, Mode::empty()).unwrap();
        let stream = || far_end.try_clone().unwrap();
        let mut shell = sandbox.shell(&format!("exec setsid --ctty {line}"));
        shell.env("TERM", "xterm").stdin(stream()).stdout(stream()).stderr(stream());
        Self { child: shell.spawn().unwrap(), terminal: terminal.into() }
    }

    pub fn wait_for(&mut self, text: &str) -> String {
        let (mut seen, mut byte) = (Vec::new(), [0]);
        while !seen.ends_with(text.as_bytes()) {
            let is_ready = poll(&mut [PollFd::new(&self.terminal, PollFlags::IN)], Some(&PATIENCE)) != Ok(0);
            assert!(
                is_ready && self.terminal.read_exact(&mut byte).is_ok(),
                "no {text:?} in:\n{}",
                String::from_utf8_lossy(&seen)
            );
            seen.push(byte[0]);
        }
        String::from_utf8(seen).unwrap()
    }

    pub fn press(&mut self, keys: &str) {
        self.terminal.write_all(keys.as_bytes()).unwrap();
    }

    pub fn interrupt(&self) {
        kill_process(Pid::from_child(&self.child), Signal::INT).unwrap();
    }

    pub fn end(mut self, last_words: &str) -> Option<i32> {
        self.wait_for(last_words);
        self.child.wait().unwrap().code()
    }
}
