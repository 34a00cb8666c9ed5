//! Telling which journal, if any, belongs to an image.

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
            let Some(journal) = self.open_listed(path, Access::Read).ok().filter(|journal| journal.seal.is_none())
            else {
                continue;
            };
            match self.check_journal(&journal) {
                Ok(()) => return Ok(Some(journal.path)),
                Err(Error::Journal { fault: JournalFault::Foreign | JournalFault::Stale, .. }) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(None)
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
        let journal = Journal::open(&path.canonicalize()?, access)?;
        // In a shared folder anyone can put a file beside the image.
        let trusted = [0, rustix::process::geteuid().as_raw(), self.metadata.uid()];
        let chosen = self.settings.undo_file.as_ref().and_then(|path| path.canonicalize().ok());
        if chosen.as_ref() == Some(&journal.path) || trusted.contains(&journal.file.metadata()?.uid()) {
            Ok(journal)
        } else {
            Err(JournalFault::Untrusted)
        }
    }

    /// Checks that the journal is sound, and that the image is in a state that it can have left.
    fn check_journal(&self, journal: &Journal) -> Result<(), Error> {
        let (header, refuse) = (&journal.header, |fault| Err(at(&journal.path)(fault)));
        if self.size() != header.new_len && (journal.seal.is_some() || self.size() != header.old_len) {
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
        let fingerprint = Fingerprint::of(self, coverage, header.old_len.min(header.new_len), &changed)?;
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
