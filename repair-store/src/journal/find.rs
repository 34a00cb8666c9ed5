//! Telling which journal, if any, belongs to an image.

use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::fingerprint::{Coverage, Fingerprint};
use super::format::{Journal, Record};
use super::places::Places;
use crate::{Access, Error, Image, JournalFault, Memory};

/// Turns a fault into an error that names the journal.
pub(super) fn at<F: Into<JournalFault>>(path: &Path) -> impl Fn(F) -> Error {
    move |fault| Error::Journal { path: path.into(), fault: fault.into() }
}

impl Image {
    /// The journal of a fix or an undo of this image that was interrupted.
    pub(super) fn find_unfinished(&self) -> Result<Option<PathBuf>, Error> {
        let places = Places::of(self);
        for path in self.settings.undo_file.as_deref().into_iter().chain(places.existing()) {
            let journal = match self.open_listed(path, Access::Read) {
                Ok(journal) if journal.seal.is_none() => journal,
                Err(fault) if self.may_hide_a_fix(path, &fault) => return Err(at(path)(fault)),
                _ => continue,
            };
            match self.check_journal(&journal) {
                Ok(()) => return Ok(Some(journal.path)),
                Err(Error::Journal { fault: JournalFault::Foreign | JournalFault::Stale, .. }) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(None)
    }

    /// Whether a journal that cannot be opened may be that of an unfinished fix.
    fn may_hide_a_fix(&self, path: &Path, fault: &JournalFault) -> bool {
        match fault {
            JournalFault::Untrusted => false,
            JournalFault::Unreadable(error) if error.kind() == ErrorKind::PermissionDenied || !path.exists() => false,
            // A name of the user's choosing may have gone to another file since.
            JournalFault::NotAJournal if path.is_symlink() || self.settings.undo_file.as_deref() == Some(path) => false,
            _ => !Journal::is_sealed(path),
        }
    }

    /// The journal that the user named, or else the latest that is not another image's.
    pub(super) fn find_latest(&self) -> Result<Journal, Error> {
        let open = |path| {
            let journal = self.open_listed(path, Access::Write).map_err(at(path))?;
            self.check_journal(&journal).map(|()| journal)
        };
        if let Some(path) = &self.settings.undo_file {
            return open(path);
        }
        let (places, mut foreign) = (Places::of(self), None);
        for path in places.existing().filter(|path| path.exists()) {
            match open(path) {
                Err(error @ Error::Journal { fault: JournalFault::Foreign, .. }) => foreign = foreign.or(Some(error)),
                other => return other,
            }
        }
        Err(foreign.unwrap_or(Error::NothingToUndo))
    }

    /// Opens a journal under its real name, if it is the user's choice or has an owner to trust.
    pub(super) fn open_listed(&self, path: &Path, access: Access) -> Result<Journal, JournalFault> {
        let real = path.canonicalize()?;
        // In a shared folder anyone can put a file beside the image.
        let trusted = [0, rustix::process::geteuid().as_raw(), self.metadata.uid()];
        let chosen = self.settings.undo_file.as_ref().and_then(|path| path.canonicalize().ok());
        Journal::open_if(&real, access, |owner| chosen.as_ref() == Some(&real) || trusted.contains(&owner))
    }

    /// Checks that the journal is sound, and that the image is in a state that it can have left.
    fn check_journal(&self, journal: &Journal) -> Result<(), Error> {
        let (header, refuse) = (&journal.header, |fault| Err(at(&journal.path)(fault)));
        // A write can reach the disk before the change of length that was to make room for it.
        let lengths = header.old_len.min(header.new_len)..=header.old_len.max(header.new_len);
        if self.size() != header.new_len && (journal.seal.is_some() || !lengths.contains(&self.size())) {
            return refuse(JournalFault::Foreign);
        }
        let mut changed = Vec::new();
        let as_left = self.all_records(journal, |record, now| {
            changed.push(record.range.clone());
            // A torn write may stop anywhere, so an unfinished fix is judged byte by byte.
            let mixed = || (0..now.len()).all(|at| now[at] == record.old[at] || now[at] == record.new[at]);
            now == record.new || journal.seal.is_none() && (now == record.old || mixed())
        })?;
        let coverage = header.fingerprint.coverage;
        let fingerprint = Fingerprint::of(self, coverage, *lengths.start(), &changed)?;
        self.verify()?;
        if fingerprint != header.fingerprint {
            return refuse(JournalFault::Foreign);
        }
        // A sample can miss a write, but the file's clock does not.
        let written_since = |seal| self.stamp().is_same_file(seal) && self.stamp() != seal;
        if !as_left || coverage == Coverage::Sample && journal.seal.is_some_and(written_since) {
            return refuse(JournalFault::Stale);
        }
        Ok(())
    }

    /// Whether `test` holds of every record and the image's present bytes there. It sees them all.
    pub(super) fn all_records(
        &self,
        journal: &Journal,
        mut test: impl FnMut(&Record, &[u8]) -> bool,
    ) -> Result<bool, Error> {
        let (mut records, mut now, mut all) = (journal.records().map_err(at(&journal.path))?, Vec::new(), true);
        while let Some(record) = records.next().map_err(at(&journal.path))? {
            self.check_cancelled()?;
            self.load(&record.range, &mut now)?;
            all &= test(record, &now);
        }
        Ok(all)
    }
}
