//! Writing to an image so that a crash at any point can be finished or undone.
//!
//! A journal holds the old and the new bytes of every sector that changes. It is durable before the
//! first write to the image, and sealed after the last. So an unsealed journal means that each of
//! its bytes is either old or new, and replaying either side of it gives a whole image.

mod find;
mod fingerprint;
mod format;
mod places;
mod record;

use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use self::find::at;
use self::format::Journal;
use self::places::Places;
pub(crate) use self::places::{path_hash, state_name};
use crate::disk::folder_of;
use crate::ranges::runs;
use crate::{Access, Error, Image, Memory, Patch};

const SECTOR: u64 = 512;

/// What a fix or an undo wrote.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Written {
    /// The journal. An undo removes it.
    pub journal: PathBuf,
    /// How many bytes of the image were written, added or cut off. Whole sectors count.
    pub bytes: u64,
}

impl Written {
    /// Whether it has completed a commit, so that `journal` names a redo log, and there is nothing to undo.
    pub fn is_commit(&self) -> bool {
        self.journal.extension().is_some_and(|it| it == "redo")
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Side {
    Old,
    New,
}

impl Image {
    /// Fails with [`Error::Unfinished`] if a fix or an undo of this image was interrupted, and with
    /// [`Error::Uncommitted`] if a commit was.
    pub fn require_finished(&self) -> Result<(), Error> {
        self.require_fixed()?;
        self.require_committed()
    }

    fn require_fixed(&self) -> Result<(), Error> {
        self.find_unfinished()?.map_or(Ok(()), |journal| Err(Error::Unfinished { journal }))
    }

    /// Applies `patch` under a new journal. An empty patch needs none, and gives `None`.
    pub fn apply(&mut self, patch: &Patch) -> Result<Option<Written>, Error> {
        self.require_writable()?;
        self.require_finished()?;
        if !patch.is_empty() {
            self.retire_log()?;
        }
        self.apply_alone(patch)
    }

    /// The same, whatever a redo log says.
    pub fn apply_alone(&mut self, patch: &Patch) -> Result<Option<Written>, Error> {
        self.require_writable()?;
        self.require_fixed()?;
        patch.fits(self.size())?;
        if patch.is_empty() {
            return Ok(None);
        }
        self.require_size(patch.resize.unwrap_or(self.size()))?;
        // If a power cut took back earlier writes, the journal would no longer know its image.
        self.settings.disk.sync(&self.file).map_err(Error::Flush)?;
        let path = self.record(patch)?;
        let journal = self.confirm(&path).inspect_err(|_| {
            // The image is untouched, and the failure that led here is the one to report.
            let _ = self.discard(&path);
        })?;
        self.roll_forward(journal).map(Some)
    }

    /// Completes what an interrupted fix, undo or commit left half-written, if anything. No redo log is needed afterwards.
    pub fn finish(&mut self) -> Result<Option<Written>, Error> {
        let fixed = self.finish_fix()?;
        Ok(fixed.or(self.retire_log()?))
    }

    /// The same for a fix or an undo alone.
    pub fn finish_fix(&mut self) -> Result<Option<Written>, Error> {
        self.require_writable()?;
        let Some(path) = self.find_unfinished()? else { return Ok(None) };
        let journal = Journal::open(&path, Access::Write).map_err(at(&path))?;
        self.require_size(journal.header.new_len)?;
        // The run that made it may have been killed just short of this.
        self.settings.disk.sync_name(&path).map_err(|cause| Error::Interrupted { journal: path, cause })?;
        self.roll_forward(journal).map(Some)
    }

    /// Takes back the latest fix, finished or not, and removes its journal.
    pub fn undo(&mut self) -> Result<Written, Error> {
        self.require_writable()?;
        let journal = self.find_latest()?;
        if journal.seal.is_some() {
            self.require_committed()?;
            self.retire_log()?;
        }
        self.require_size(journal.header.old_len)?;
        let written = self.roll_back(&journal);
        self.conclude(journal, written)
    }

    /// Removes a file's numbered journals of finished fixes, but for the latest `keep`.
    pub fn prune_journals(&mut self, keep: usize) -> Result<(), Error> {
        self.require_writable()?;
        // Devices of one size share their journals' names.
        if self.is_device() {
            return Ok(());
        }
        let is_sealed = |path: &Path| self.open_listed(path, Access::Read).is_ok_and(|journal| journal.seal.is_some());
        for path in Places::of(self).existing().filter(|path| !path.is_symlink() && is_sealed(path)).skip(keep) {
            self.settings.disk.remove(path).map_err(|cause| Error::NotRemoved { path: path.into(), cause })?;
        }
        Ok(())
    }

    fn require_writable(&self) -> Result<(), Error> {
        if self.access == Access::Write { Ok(()) } else { Err(Error::ReadOnly) }
    }

    fn require_size(&self, len: u64) -> Result<(), Error> {
        if self.is_device() && len != self.size() { Err(Error::DeviceResize) } else { Ok(()) }
    }

    /// Reads a new journal back, and compares its old bytes with the image once more.
    fn confirm(&mut self, path: &Path) -> Result<Journal, Error> {
        let journal = Journal::open(path, Access::Write).map_err(at(path))?;
        self.drop_cache();
        if !self.all_records(&journal, |record, now| now == record.old)? {
            return Err(Error::Changed);
        }
        self.verify()?;
        Ok(journal)
    }

    fn roll_forward(&mut self, journal: Journal) -> Result<Written, Error> {
        let written = self.replay(&journal, Side::New).and_then(|bytes| {
            journal.set_seal(&*self.settings.disk, Some(self.stamp()))?;
            Ok(bytes)
        });
        self.conclude(journal, written)
    }

    fn roll_back(&mut self, journal: &Journal) -> io::Result<u64> {
        journal.set_seal(&*self.settings.disk, None)?;
        let bytes = self.replay(journal, Side::Old)?;
        self.discard(&journal.path)?;
        Ok(bytes)
    }

    fn conclude(&mut self, journal: Journal, written: io::Result<u64>) -> Result<Written, Error> {
        match written {
            Ok(bytes) => Ok(Written { journal: journal.path, bytes }),
            Err(cause) => {
                self.distrust_cache();
                Err(Error::Interrupted { journal: journal.path, cause })
            }
        }
    }

    /// Makes the image one side of the journal, durably, and says how many bytes that took.
    fn replay(&mut self, journal: &Journal, side: Side) -> io::Result<u64> {
        self.verify().map_err(io::Error::other)?;
        let disk = self.settings.disk.clone();
        let len = if side == Side::New { journal.header.new_len } else { journal.header.old_len };
        let mut written = len.abs_diff(self.size());
        if written != 0 {
            disk.resize(&self.file, len)?;
            self.refresh()?;
        }
        let (mut records, mut now) = (journal.records()?, Vec::new());
        while let Some(record) = records.next().map_err(|fault| io::Error::other(format!("the journal {fault}")))? {
            let range = record.range.start.min(len)..record.range.end.min(len);
            let wanted = if side == Side::New { &record.new } else { &record.old };
            self.load(&range, &mut now).map_err(io::Error::other)?;
            // Sectors that are right already are left alone: rewriting a hole needs space, which an
            // undo after a full disk does not have.
            for run in runs(now.len(), SECTOR as usize, |sector| now[sector.clone()] != wanted[sector]) {
                written += run.len() as u64;
                disk.write(&self.file, range.start + run.start as u64, &wanted[run])?;
            }
        }
        if side == Side::Old && self.stamp().is_same_file(journal.header.stamp) {
            // The journal of the fix before this one knows the file by this time. Only the owner may set it.
            let _ = disk.backdate(&self.file, UNIX_EPOCH + Duration::from_nanos(journal.header.stamp.modified));
        }
        disk.sync(&self.file)?;
        self.refresh()?;
        if self.size() != len {
            return Err(io::Error::other("it was cut short or extended while being written"));
        }
        Ok(written)
    }

    /// Removes a journal, then any links to it.
    fn discard(&self, journal: &Path) -> io::Result<()> {
        let (disk, places, real) = (&self.settings.disk, Places::of(self), journal.canonicalize()?);
        let is_link = |path: &&Path| path.is_symlink() && path.canonicalize().is_ok_and(|target| target == real);
        let links: Vec<&Path> = places.existing().filter(is_link).collect();
        disk.remove(journal)?;
        // An error now would invite a second undo, which would take back the fix before this one.
        self.forget(journal, &links);
        Ok(())
    }

    /// Tries to make a journal's absence durable. Until it is, the journal can come back, and needs its links.
    fn forget(&self, journal: &Path, links: &[&Path]) {
        let disk = &self.settings.disk;
        if !folder_of(journal).is_dir() || disk.sync_name(journal).is_ok() {
            // A link that stays behind dangles, and is passed over.
            links.iter().for_each(|link| drop(disk.remove(link)));
        }
    }
}
