//! `repair run`, mostly on shell scripts whose state is one letter.

mod flights;
mod orphans;
mod restarts;
mod signals;
mod state;
mod terminal;

use std::io::{BufRead, BufReader, Read};
use std::process::{Child, ChildStdout, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

use crate::sandbox::Sandbox;

/// A sandbox whose `data` must hold a `k`, and does. `./job` is the script.
fn with_job(script: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("k.dsl", "root A: u8 @ 0; external letter \"the letter is wrong\": A = 'k';");
    sandbox.write("data", "k");
    sandbox.write("job", script);
    sandbox
}

fn supervised(options: &str) -> String {
    format!("repair run {options} data k.dsl -- sh job")
}

/// For what another process will bring about soon.
#[track_caller]
fn eventually(condition: impl Fn() -> bool) {
    let started = Instant::now();
    while !condition() {
        assert!(started.elapsed() < Duration::from_secs(60), "it never happened");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// A command that runs alongside the test.
struct Service {
    child: Child,
    output: BufReader<ChildStdout>,
}

impl Service {
    fn start(sandbox: &Sandbox, line: &str) -> Self {
        let mut child = sandbox.shell(&format!("exec {line} 2>&1")).stdout(Stdio::piped()).spawn().unwrap();
        Self { output: BufReader::new(child.stdout.take().unwrap()), child }
    }

    /// Skips to the line that starts with `start`, and gives the rest of it.
    #[track_caller]
    fn wait_for(&mut self, start: &str) -> String {
        let mut lines = self.output.by_ref().lines().map(Result::unwrap);
        lines.find_map(|line| line.strip_prefix(start).map(Into::into)).expect(start)
    }

    fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// The exit code, and the rest of the output. That ends only when every descendant has.
    fn end(mut self) -> (Option<i32>, String) {
        let mut rest = String::new();
        self.output.read_to_string(&mut rest).unwrap();
        (self.child.wait().unwrap().code(), rest)
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        // After a failed assertion it may still be running.
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
