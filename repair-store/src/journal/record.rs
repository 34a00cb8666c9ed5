//! Making the journal of a patch durable, before the image is touched.

use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{self, Path, PathBuf};

use super::SECTOR;
use super::fingerprint::{Coverage, Fingerprint};
use super::format::{Header, RECORD_LIMIT, Record, Writer};
use super::places::Places;
use crate::disk::{Draft, folder_of, with_suffix};
use crate::ranges::{align, chunks};
use crate::{Error, Image, Memory, Patch};

impl Image {
    /// Writes the journal of `patch` in the first place that takes it, and says where.
    pub(super) fn record(&self, patch: &Patch) -> Result<PathBuf, Error> {
        let names = Places::of(self).next();
        if let Some(path) = &self.settings.undo_file {
            Error::if_exists(path)?;
            let link = self.link(path, &names);
            return self
                .record_at(path, patch)
                .map(|()| path.clone())
                .inspect_err(|_| self.forget(path, link.as_slice()));
        }
        let mut first_failure = None;
        for path in names {
            let made = self.ensure_folder_of(&path).map_err(no_journal(&path));
            match made.and_then(|()| self.record_at(&path, patch)) {
                Err(error @ Error::NoJournal { .. }) => first_failure = first_failure.or(Some(error)),
                other => return other.map(|()| path),
            }
        }
        Err(first_failure.unwrap_or(Error::NoStateFolder))
    }

    /// Lists a journal of the user's naming among the numbered ones, so that a plain check finds it.
    /// A system with nowhere to put the link is what such journals are for, so that is no failure.
    fn link<'a>(&self, journal: &Path, names: &'a [PathBuf]) -> Option<&'a Path> {
        let disk = &self.settings.disk;
        let target = path::absolute(journal).ok()?;
        let place = |name: &Path| {
            self.ensure_folder_of(name)?;
            disk.link(&target, name)?;
            disk.sync_name(name)
        };
        // The state folder comes first: whoever names a journal wants nothing beside the image.
        names.iter().rev().map(PathBuf::as_path).filter(|name| *name != target).find(|name| place(name).is_ok())
    }

    /// Only the state folder can be missing.
    fn ensure_folder_of(&self, path: &Path) -> io::Result<()> {
        let folder = self.settings.state_folder.as_deref().filter(|&folder| folder == folder_of(path));
        folder.map_or(Ok(()), |folder| self.settings.disk.ensure_folder(folder))
    }

    fn record_at(&self, path: &Path, patch: &Patch) -> Result<(), Error> {
        let failed = no_journal(path);
        if self.is_device() && folder_of(path).metadata().map_err(failed)?.dev() == self.metadata.rdev() {
            return Err(failed(io::Error::other("it would lie on the device under repair")));
        }
        let disk = &*self.settings.disk;
        let draft = Draft::new(disk, with_suffix(path, ".partial"), 0o600).map_err(failed)?;

        let (old_len, new_len) = (self.size(), patch.resize.unwrap_or(self.size()));
        let tail = old_len.min(new_len)..old_len.max(new_len);
        let changed = align(patch.edits.iter().map(|edit| edit.range.clone()).chain([tail.clone()]), SECTOR, tail.end);
        let (mut writer, mut record) = (Writer::new(disk, &draft.file), Record::default());
        for range in changed.iter().flat_map(|range| chunks(range.clone(), RECORD_LIMIT)) {
            self.check_cancelled()?;
            self.load(&range, &mut record.old)?;
            record.new.clone_from(&record.old);
            patch.lay_over(self, range.start, &mut record.new)?;
            record.range = range;
            writer.push(&record).map_err(failed)?;
        }
        let fingerprint = Fingerprint::of(self, Coverage::affordable(self), tail.start, &changed)?;
        writer.finish(&Header { old_len, new_len, fingerprint, stamp: self.stamp() }).map_err(failed)?;
        self.verify()?;
        draft.publish(path).map_err(failed)
    }
}

fn no_journal(path: &Path) -> impl Fn(io::Error) -> Error + Copy {
    move |cause| Error::NoJournal { path: path.into(), cause }
}
