//! Runs the binary and its peers.

use std::path::Path;
use std::process::{Command, Stdio};

pub const REPAIR: &str = env!("CARGO_BIN_EXE_repair");

pub struct Outcome {
    pub code: i32,
    pub text: String,
}

pub fn run(folder: &Path, program: &str, arguments: &[&str]) -> Outcome {
    let output = Command::new(program)
        .args(arguments)
        .current_dir(folder)
        .env("PATH", format!("{}:/usr/sbin:/sbin", std::env::var("PATH").unwrap_or_default()))
        .envs([("MTOOLS_SKIP_CHECK", "1"), ("LC_ALL", "C.UTF-8"), ("SOURCE_DATE_EPOCH", "1700000000")])
        .stdin(Stdio::null())
        .output()
        .unwrap_or_else(|error| panic!("cannot run {program} ({error}); scripts/test installs it"));
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    Outcome { code: output.status.code().unwrap_or(-1), text }
}

/// Runs a program that must succeed, and gives what it printed.
#[track_caller]
pub fn must(folder: &Path, program: &str, arguments: &[&str]) -> String {
    let Outcome { code, text } = run(folder, program, arguments);
    assert_eq!(code, 0, "{program} {arguments:?}: {text}");
    text
}
