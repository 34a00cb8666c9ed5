//! The file that a page goes into. It is new, or held an earlier page.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

/// How every page starts, and how an earlier one is known.
pub const MARK: &str = "<!DOCTYPE html>\n<!-- A report by repair. The next one may overwrite it. -->\n";

pub struct ReportFile {
    pub path: PathBuf,
    file: File,
}

impl ReportFile {
    /// Writes `page`, unless the file is one of the run's `inputs`, which need not exist yet.
    pub fn open(path: &Path, inputs: &[&Path], page: &str) -> io::Result<Self> {
        // A stray file with a journal's name would stop every later check.
        if path.extension().is_some_and(|extension| extension == "undo") {
            return Err(io::Error::other("that is a journal's name"));
        }
        let (file, is_new) = match File::create_new(path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => (earlier_report(path)?, false),
            file => (file?, true),
        };
        let mut report = Self { path: path.into(), file };
        let result = report.require_distinct(inputs).and_then(|()| report.replace(page));
        if result.is_err() && is_new {
            let _ = fs::remove_file(path);
        }
        result.map(|()| report)
    }

    /// The mark stays in place throughout, so a write that is cut short still leaves a report.
    pub fn replace(&mut self, page: &str) -> io::Result<()> {
        self.file.set_len(MARK.len() as u64)?;
        self.file.write_all_at([MARK, page].concat().as_bytes(), 0)
    }

    fn require_distinct(&self, inputs: &[&Path]) -> io::Result<()> {
        let own = self.file.metadata()?;
        match inputs.iter().flat_map(fs::metadata).any(|it| (it.dev(), it.ino()) == (own.dev(), own.ino())) {
            true => Err(io::Error::other("another argument names the same file")),
            false => Ok(()),
        }
    }
}

fn earlier_report(path: &Path) -> io::Result<File> {
    let taken = || io::Error::other("it exists and is not an earlier report, so it is never overwritten");
    // Merely to open a device or a pipe can block, or have effects.
    if !path.metadata().is_ok_and(|it| it.is_file()) {
        return Err(taken());
    }
    let (file, mut start) = (File::options().read(true).write(true).open(path)?, [0; MARK.len()]);
    if file.read_exact_at(&mut start, 0).is_ok() && start == MARK.as_bytes() { Ok(file) } else { Err(taken()) }
}
