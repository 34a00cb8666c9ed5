//! The file behind a state.
//!
//! Another process can change or cut a mapped file at any time, so no reference of safe Rust may point into one.
//! The state is a private copy instead, and commits write through to the file, by way of a redo log.

use std::fs::{File, TryLockError};
use std::io::{self, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use repair_store::{Content, Edit, Image, NotCommitted, Patch, Redo, Use};

use crate::setup::Config;
use crate::{Error, Settings};

/// Bytes are compared in pieces of this size.
const SECTOR: usize = 512;
const CHUNK: usize = 256 * SECTOR;

/// Who else writes to a state's file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sharing {
    /// Nobody: the file is locked until the state is dropped. Others may map it to read.
    Exclusive,
    /// Other processes, in turns: each transaction locks the file, and compares all of it to see what they wrote.
    Shared,
}

pub(crate) struct Backing {
    path: PathBuf,
    file: File,
    settings: Settings,
    redo: Redo,
    sync: bool,
    journals: usize,
    /// Nothing if the arena is the caller's own mapping of the file, under the caller's own lock.
    pub sharing: Option<Sharing>,
}

impl Backing {
    /// Opens a file, and leaves it locked unless it is the caller's mapping.
    pub fn open(path: &Path, sharing: Option<Sharing>, setup: &Config) -> Result<Self, Error> {
        let named = |error: io::Error| io::Error::new(error.kind(), format!("cannot open {path:?}: {error}"));
        // Opening a pipe would wait.
        if !path.metadata().map_err(named)?.is_file() {
            return Err(named(io::Error::other("it is not a regular file")).into());
        }
        let file = File::options().read(true).write(true).open(path).map_err(named)?;
        if sharing == Some(Sharing::Exclusive) {
            file.try_lock().map_err(|error| match error {
                TryLockError::WouldBlock => Error::from(repair_store::Error::InUse(Use::Locked)),
                TryLockError::Error(error) => named(error).into(),
            })?;
        }
        let (path, settings) = (path.canonicalize().map_err(named)?, setup.settings.clone());
        let redo = Redo::new(&path, file.try_clone()?, settings.clone(), sharing == Some(Sharing::Shared));
        let backing = Self { path, file, settings, redo, sync: setup.sync, journals: setup.journals, sharing };
        backing.lock()?;
        Ok(backing)
    }

    /// Makes a file with these bytes, whole or not at all, unless there is one.
    pub fn create(path: &Path, bytes: &[u8], settings: &Settings) -> io::Result<()> {
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(bytes)?;
        file.as_file().sync_all()?;
        // Nobody may use it before the log of an earlier file is gone.
        file.as_file().lock()?;
        match file.persist_noclobber(path) {
            Ok(file) => Redo::new(&path.canonicalize()?, file, settings.clone(), false).discard()?,
            Err(failure) if failure.error.kind() != io::ErrorKind::AlreadyExists => return Err(failure.error),
            Err(_) => {}
        }
        File::open(folder)?.sync_all()
    }

    pub fn lock(&self) -> io::Result<()> {
        if self.sharing == Some(Sharing::Shared) { self.file.lock() } else { Ok(()) }
    }

    pub fn unlock(&self) {
        if self.sharing == Some(Sharing::Shared) {
            // This fails only for a file that is not open.
            let _ = self.file.unlock();
        }
    }

    fn image(&self) -> Result<Image, Error> {
        Ok(Image::adopt(&self.path, self.file.try_clone()?, self.settings.clone())?)
    }

    /// Completes a repair or a commit that a crash interrupted.
    pub fn finish(&mut self) -> Result<(), Error> {
        if let Some(written) = self.image()?.finish_fix()? {
            tracing::warn!(journal = ?written.journal, "finished an interrupted repair");
        }
        if let Some(written) = self.redo.recover()? {
            tracing::warn!(from = ?written.journal, "finished an interrupted commit");
        }
        // What is written to a mapping has no records, and older ones must never be laid over it.
        Ok(if self.sharing.is_none() { self.redo.close() } else { Ok(()) }?)
    }

    /// Says that a private copy has been made equal to the file.
    pub fn rebase(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.redo.rebase(bytes)
    }

    pub fn size(&self) -> io::Result<usize> {
        usize::try_from(self.file.metadata()?.len()).map_err(io::Error::other)
    }

    pub fn read(&self, address: usize, bytes: &mut [u8]) -> io::Result<()> {
        self.file.read_exact_at(bytes, address as u64)
    }

    /// The stretches in which `bytes` differs from the file, or goes beyond it.
    pub fn differences(&self, bytes: &[u8]) -> io::Result<Vec<Range<usize>>> {
        let (mut found, mut buffer, shared) =
            (Vec::<Range<usize>>::new(), vec![0; CHUNK], self.size()?.min(bytes.len()));
        let mut note = |range: Range<usize>| match found.last_mut() {
            Some(last) if last.end == range.start => last.end = range.end,
            _ => found.extend((!range.is_empty()).then_some(range)),
        };
        for (start, ours) in (0..).step_by(CHUNK).zip(bytes[..shared].chunks(CHUNK)) {
            let theirs = &mut buffer[..ours.len()];
            self.read(start, theirs)?;
            let sectors = (start..).step_by(SECTOR).zip(ours.chunks(SECTOR).zip(theirs.chunks(SECTOR)));
            sectors.filter(|(_, (ours, theirs))| ours != theirs).for_each(|(at, (ours, _))| note(at..at + ours.len()));
        }
        note(shared..bytes.len());
        Ok(found)
    }

    /// Writes what a transaction did to a private copy, wholly or not at all.
    pub fn commit(
        &mut self,
        old_len: usize,
        bytes: &[u8],
        written: impl Iterator<Item = Range<usize>>,
    ) -> Result<(), NotCommitted> {
        self.redo.commit(old_len as u64, bytes, written.map(|it| it.start as u64..it.end as u64), self.sync)
    }

    /// Makes the file equal to a private copy, under a journal.
    pub fn replace(&mut self, bytes: &[u8]) -> Result<(), Error> {
        let edit = |range: Range<usize>| Edit {
            range: range.start as u64..range.end as u64,
            content: Content::Bytes(bytes[range].to_vec()),
        };
        let edits = self.differences(bytes)?.into_iter().map(edit).collect();
        self.apply(&Patch { edits, resize: (self.size()? != bytes.len()).then_some(bytes.len() as u64) })?;
        Ok(self.rebase(bytes)?)
    }

    /// Changes the file under a journal.
    pub fn apply(&mut self, patch: &Patch) -> Result<(), Error> {
        self.redo.checkpoint()?;
        let mut image = self.image()?;
        if let Some(written) = image.apply_alone(patch)? {
            tracing::info!(journal = ?written.journal, bytes = written.bytes, "wrote a repair to the file");
            // The repair stands all the same.
            if let Err(error) = image.prune_journals(self.journals) {
                tracing::warn!(%error, "old journals remain");
            }
        }
        Ok(())
    }
}

impl Drop for Backing {
    fn drop(&mut self) {
        // Whoever has the turn now sees to the log in the end.
        let is_shared = self.sharing == Some(Sharing::Shared);
        if !self.redo.has_log() || is_shared && self.file.try_lock().is_err() {
            return;
        }
        let caught_up = if is_shared { self.finish() } else { Ok(()) };
        if let Err(error) = caught_up.and_then(|()| Ok(self.redo.close()?)) {
            tracing::warn!(%error, "the log remains, and the file needs it");
        }
        self.unlock();
    }
}
