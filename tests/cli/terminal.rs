//! Questions and Ctrl-C, on a pseudo-terminal.

use std::fs::File;
use std::io::{Read, Write};
use std::process::Child;

use rustix::fs::{Mode, OFlags};
use rustix::process::{Pid, Signal, kill_process};
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};

use crate::sandbox::{BROKEN, Sandbox};

struct Session {
    child: Child,
    terminal: File,
}

impl Session {
    fn start(sandbox: &Sandbox, line: &str) -> Self {
        let terminal = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
        grantpt(&terminal).and_then(|()| unlockpt(&terminal)).unwrap();
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let far_end = rustix::fs::open(ptsname(&terminal, Vec::new()).unwrap(), flags, Mode::empty()).unwrap();
        let stream = || far_end.try_clone().unwrap();
        let mut shell = sandbox.shell(&format!("exec {line}"));
        shell.env("TERM", "xterm").stdin(stream()).stdout(stream()).stderr(stream());
        Self { child: shell.spawn().unwrap(), terminal: terminal.into() }
    }

    fn wait_for(&mut self, text: &str) -> String {
        let (mut seen, mut byte) = (Vec::new(), [0]);
        while !seen.ends_with(text.as_bytes()) {
            let read = self.terminal.read_exact(&mut byte);
            assert!(read.is_ok(), "no {text:?} in:\n{}", String::from_utf8_lossy(&seen));
            seen.push(byte[0]);
        }
        String::from_utf8(seen).unwrap()
    }

    fn interrupt(&self) {
        kill_process(Pid::from_child(&self.child), Signal::INT).unwrap();
    }

    fn end(mut self, last_words: &str) -> Option<i32> {
        self.wait_for(last_words);
        self.child.wait().unwrap().code()
    }
}

fn at_the_question(sandbox: &Sandbox) -> Session {
    let mut session = Session::start(sandbox, "repair fix broken.img filesystem.dsl");
    assert!(session.wait_for("Go ahead? [y/N] ").contains("Lost by this repair"));
    session
}

#[test]
fn only_yes_consents_to_a_loss() {
    for (answer, last_words, code) in [
        ("y\n", "repaired", 1),
        ("n\n", "nothing was written", 4),
        ("\n", "nothing was written", 4),
        ("\x04", "nothing was written", 4),
    ] {
        let sandbox = Sandbox::new();
        let mut session = at_the_question(&sandbox);
        session.terminal.write_all(answer.as_bytes()).unwrap();
        assert_eq!(session.end(last_words), Some(code));
        assert_eq!(sandbox.read("broken.img") != BROKEN, code == 1);
    }
}

#[test]
fn json_asks_nothing() {
    let sandbox = Sandbox::new();
    assert_eq!(Session::start(&sandbox, "repair fix --json broken.img filesystem.dsl").end("needs_consent"), Some(4));
}

#[test]
fn ctrl_c_at_the_question_cancels() {
    let sandbox = Sandbox::new();
    sandbox.unchanged_by(|| {
        let session = at_the_question(&sandbox);
        session.interrupt();
        assert_eq!(session.end("cancelled"), Some(32));
    });
}

#[test]
fn long_work_shows_progress_and_can_be_cancelled() {
    let sandbox = Sandbox::new();
    File::create(sandbox.path("huge.img")).unwrap().set_len(1 << 40).unwrap();
    sandbox.write("slow.dsl", "constraint endless: for n in 0..image_size() => (n % 999) * (n % 999) % 4 != 2;");
    let mut session = Session::start(&sandbox, "repair check huge.img slow.dsl");
    session.wait_for("rows examined");
    session.interrupt();
    assert_eq!(session.end("cancelled"), Some(32));
}
