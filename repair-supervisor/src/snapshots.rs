//! Copies of a file that another program writes to, taken between its writes.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use repair_api::{Access, Image};
use repair_store::is_open_for_writing;

const LARGEST: u64 = 2 << 30;

/// Looks at a file again and again, and never writes to it.
///
/// A program can pause for any time in the middle of a write, so bytes that stay the same prove nothing by themselves.
/// They are a snapshot if nothing has the file open for writing, or if one of the caller's promises covers them.
pub struct Snapshots {
    path: PathBuf,
    /// A promise that the program holds a lock on the file for as long as a write lasts.
    pub locks: bool,
    /// A promise that it never pauses for so long in the middle of one.
    pub settle: Option<Duration>,
    /// What the last look found, and since when the file has been so.
    last: Option<(Vec<u8>, Instant)>,
}

/// What one look finds.
#[derive(Debug, PartialEq, Eq)]
pub enum Look<'a> {
    /// These bytes lie between two writes.
    Stable(&'a [u8]),
    /// The file has changed since the last look, or is missing.
    Changing,
    /// It has not, but a write may be in progress.
    Open,
}

impl Snapshots {
    /// With no promises.
    pub fn new(path: &Path) -> Self {
        Self { path: path.into(), locks: false, settle: None, last: None }
    }

    /// Takes one look.
    pub fn look(&mut self) -> io::Result<Look<'_>> {
        let earlier = self.last.take();
        let bytes = match self.read() {
            // It may be about to be replaced.
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Look::Changing),
            bytes => bytes?,
        };
        let since = earlier.filter(|(earlier, _)| *earlier == bytes).map(|(_, since)| since);
        let is_idle = self.locks && Image::open(&self.path, Access::Read).is_ok()
            || since.is_some_and(|since| {
                self.settle.is_some_and(|settle| since.elapsed() >= settle)
                    || File::open(&self.path).and_then(|file| is_open_for_writing(&file)).is_ok_and(|is_open| !is_open)
            });
        // The bytes before and after that moment are the same, and so are those of the moment.
        let is_stable = is_idle && self.read().is_ok_and(|again| again == bytes);
        let (bytes, _) = self.last.insert((bytes, since.unwrap_or_else(Instant::now)));
        Ok(match (is_stable, is_idle || since.is_none()) {
            (true, _) => Look::Stable(bytes),
            (false, true) => Look::Changing,
            (false, false) => Look::Open,
        })
    }

    fn read(&self) -> io::Result<Vec<u8>> {
        let metadata = self.path.metadata()?;
        if !metadata.is_file() || metadata.len() > LARGEST {
            return Err(io::Error::other("snapshots are taken only of an ordinary file of up to 2 GiB"));
        }
        let mut bytes = Vec::with_capacity(metadata.len() as usize);
        File::open(&self.path)?.take(LARGEST).read_to_end(&mut bytes).map(|_| bytes)
    }
}

/// Whether some process is known to have a file open for writing.
pub fn is_being_written(path: &Path) -> bool {
    crate::writers::find(path).is_some()
}
