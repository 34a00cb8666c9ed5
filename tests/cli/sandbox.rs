//! A temporary folder to run commands in, with the classic example and a state folder of its own.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;

pub const BROKEN: &[u8] = include_bytes!("../../examples/filesystem/broken.img");
pub const CLASSIC: &str = include_str!("../../examples/filesystem/filesystem.dsl");

pub struct Sandbox {
    root: PathBuf,
    _folder: TempDir,
}

impl Sandbox {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let sandbox = Self { root: folder.path().canonicalize().unwrap(), _folder: folder };
        sandbox.write("broken.img", BROKEN);
        sandbox.write("filesystem.dsl", CLASSIC);
        sandbox
    }

    /// With the damaged card too, where a checkout has it.
    pub fn with_card() -> Self {
        let sandbox = Self::new();
        fs::create_dir_all(sandbox.path("examples/card")).unwrap();
        sandbox.write("examples/card/card.img.gz", include_bytes!("../../examples/card/card.img.gz"));
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// A shell that runs `line` here, with the binary under test first in its path.
    pub fn shell(&self, line: &str) -> Command {
        let binaries = Path::new(env!("CARGO_BIN_EXE_repair")).parent().unwrap();
        let path = format!("{}:{}:/usr/sbin:/sbin", binaries.display(), std::env::var("PATH").unwrap());
        let mut shell = Command::new("sh");
        shell.args(["-c", line]).current_dir(&self.root).stdin(Stdio::null());
        shell.env("PATH", path).env("HOME", &self.root).env("XDG_STATE_HOME", self.path("state"));
        shell
    }

    /// The exit code, and both output streams as one, with this folder's name left out.
    pub fn run(&self, line: &str) -> (i32, String) {
        let output = self.shell(&format!("exec 2>&1; {line}")).output().unwrap();
        let text = String::from_utf8(output.stdout).unwrap().replace(&format!("{}/", self.root.display()), "");
        (output.status.code().unwrap_or_else(|| panic!("`{line}` died of a signal:\n{text}")), text)
    }

    #[track_caller]
    pub fn must(&self, line: &str) {
        let (code, text) = self.run(line);
        assert!(code == 0, "`{line}` exited {code}:\n{text}");
    }

    #[track_caller]
    pub fn expect(&self, line: &str, code: i32, text: &str) {
        let actual = self.run(line);
        assert!(actual == (code, text.into()), "`{line}` exited {}:\n{}\nnot {code}:\n{text}", actual.0, actual.1);
    }

    /// Does `work`, which must leave every file as it is and add none.
    #[track_caller]
    pub fn unchanged_by(&self, work: impl FnOnce()) {
        let files = || -> BTreeMap<_, _> {
            let paths = fs::read_dir(&self.root).unwrap().map(|entry| entry.unwrap().path());
            paths.map(|path| (path.clone(), path.is_file().then(|| fs::read(path).unwrap()))).collect()
        };
        let before = files();
        work();
        assert!(files() == before, "something was written");
    }
}
