//! Commits to a file that a crash leaves whole or absent.
//!
//! A commit is a record in a log, which is synced, and then plain writes to the file. So the file is always up to
//! date for those who read it, and the log has what a crash may have kept from it. When the log is full, the file is
//! synced and the log cleared.

mod log;
mod record;
mod survey;

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use self::log::{Log, Tail};
use self::record::Record;
use self::survey::{Standing, survey};
use crate::{Access, Content, Error, Image, Patch, Settings, Written, digest};

/// The redo log of one file. The caller keeps all other writers away during each call.
pub struct Redo {
    path: PathBuf,
    file: File,
    settings: Settings,
    /// Whether others commit too, between the calls.
    is_shared: bool,
    /// It is made by the first commit.
    log: Option<Log>,
    /// Of all the file's bytes.
    digest: u128,
    /// Whether the disk is known to have the file as it was before the first record.
    has_base: bool,
    /// Whether a failure has left it open what the disk has.
    is_unsure: bool,
}

/// Why a commit was not made.
#[derive(Debug)]
pub struct NotCommitted {
    /// The failure.
    pub cause: io::Error,
    /// Whether it could not be taken back either. A recovery may then complete it.
    pub is_in_doubt: bool,
}

impl From<io::Error> for NotCommitted {
    fn from(cause: io::Error) -> Self {
        Self { cause, is_in_doubt: false }
    }
}

impl Redo {
    /// For a file that is open for writing, at a path without links. [`Redo::recover`] and [`Redo::rebase`] come next.
    pub fn new(path: &Path, file: File, settings: Settings, is_shared: bool) -> Self {
        Self { path: path.into(), file, settings, is_shared, log: None, digest: 0, has_base: false, is_unsure: false }
    }

    /// Completes what a crash has interrupted. With a shared file, each turn starts with this. If something else has
    /// changed the file too, that goes under an undo journal, which the result names in place of the log.
    pub fn recover(&mut self) -> Result<Option<Written>, Error> {
        self.has_base = false;
        let known = self.log.take().filter(|log| log.file.metadata().is_ok_and(|it| it.nlink() > 0));
        let found =
            || Log::find(&self.path, &self.file.metadata().map_err(Error::Open)?, &self.settings, Access::Write);
        let Some(mut log) = known.map_or_else(found, |log| Ok(Some(log)))? else {
            self.is_unsure = false;
            return Ok(None);
        };
        let (is_held, path) = (log.is_held(), log.path.clone());
        let failed = |cause| Error::Redo { log: path.clone(), cause };
        let recovered = if is_held && !self.is_unsure {
            self.follow(&mut log).map_err(failed)?
        } else {
            match stand(&self.file, &mut log).map_err(failed)? {
                (Standing::Foreign, _) if !is_held => return Err(Error::UnfitLog { log: path }),
                (standing, patch) => self.settle(&mut log, standing, &patch).map_err(failed)?,
            }
        };
        log.hold();
        (self.log, self.is_unsure) = (Some(log), false);
        Ok(recovered)
    }

    /// Without a power cut, only the last commit can be unfinished. Any other difference is somebody's later write.
    fn follow(&self, log: &mut Log) -> io::Result<Option<Written>> {
        let (disk, records) = (&*self.settings.disk, log.read_on()?);
        let Some(last) = records.last() else { return Ok(None) };
        if log.is_marked(last)? {
            return Ok(None);
        }
        disk.sync_data(&log.file)?;
        last.write(disk, &self.file, true)?;
        log.mark(disk, last)?;
        let bytes = last.pieces().map(|piece| piece.new.len() as u64).sum();
        Ok(Some(Written { journal: log.path.clone(), bytes }))
    }

    fn settle(&mut self, log: &mut Log, standing: Standing, patch: &Patch) -> io::Result<Option<Written>> {
        let disk = self.settings.disk.clone();
        let written = match standing {
            Standing::Foreign => None,
            Standing::Changed => {
                let image = Image::adopt(&self.path, self.file.try_clone()?, self.settings.clone());
                image.and_then(|mut image| image.apply_alone(patch)).map_err(io::Error::other)?
            }
            // Even bytes that look right are written: after a failed sync, they may be only in memory.
            Standing::Whole | Standing::Torn => {
                disk.sync_data(&log.file)?;
                let mut bytes = 0;
                patch.resize.iter().try_for_each(|&len| disk.resize(&self.file, len))?;
                for edit in &patch.edits {
                    let Content::Bytes(new) = &edit.content else { continue };
                    disk.write(&self.file, edit.range.start, new)?;
                    bytes += new.len() as u64;
                }
                (standing == Standing::Torn).then(|| Written { journal: log.path.clone(), bytes: bytes.max(1) })
            }
        };
        self.empty(log).map(|()| written)
    }

    /// Says that these are the file's bytes now, after a recovery or a change that was no commit.
    pub fn rebase(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.digest = digest(0, bytes);
        // The records would take back what somebody has written without one.
        let is_behind = self.log.as_ref().and_then(|log| log.tail.digest).is_some_and(|it| it != self.digest);
        if is_behind { self.checkpoint() } else { Ok(()) }
    }

    /// Gives the file the length of `bytes`, and their values in the `written` ranges, wholly or not at all. Unless
    /// it `waits` for the disk, that holds only as long as the machine runs.
    pub fn commit(
        &mut self,
        old_len: u64,
        bytes: &[u8],
        written: impl Iterator<Item = Range<u64>>,
        waits: bool,
    ) -> Result<(), NotCommitted> {
        self.be_sure()?;
        let Some(mut record) = Record::of_commit(&self.file, (old_len, self.digest), bytes, written)? else {
            return Ok(());
        };
        let mut log = match self.log.take() {
            Some(log) => log,
            None => Log::create(&self.path, &self.file.metadata()?, &self.settings).inspect(Log::hold)?,
        };
        let result = self.carry_out(&mut log, &mut record, waits);
        self.log = Some(log);
        result
    }

    fn carry_out(&mut self, log: &mut Log, record: &mut Record, waits: bool) -> Result<(), NotCommitted> {
        if if log.is_empty() { waits && !self.has_base } else { !waits || !log.has_room_for(record) } {
            self.empty(log)?;
        }
        let (disk, file) = (&*self.settings.disk, &self.file);
        let sync = |file| if waits { disk.sync_data(file) } else { Ok(()) };
        let logged = log.append(disk, record, waits).and_then(|()| sync(&log.file));
        let is_logged = logged.is_ok();
        if let Err(cause) = logged.and_then(|()| record.write(disk, file, true)) {
            let restored = if is_logged { record.write(disk, file, false).and_then(|()| sync(file)) } else { Ok(()) };
            self.is_unsure = restored.and_then(|()| log.retract(disk)).and_then(|()| sync(&log.file)).is_err();
            return Err(NotCommitted { cause, is_in_doubt: self.is_unsure });
        }
        log.pass(record);
        (self.digest, self.has_base) = (record.digest(), waits);
        // If either fails, the record is only carried out once more.
        let _ = match (waits, self.is_shared) {
            (false, _) => log.clear(disk),
            (true, true) => log.mark(disk, record),
            (true, false) => Ok(()),
        };
        Ok(())
    }

    fn be_sure(&mut self) -> io::Result<()> {
        if self.is_unsure { self.recover().map(drop).map_err(io::Error::other) } else { Ok(()) }
    }

    /// Makes the file durable by itself. This must come before any other way of writing to it.
    pub fn checkpoint(&mut self) -> io::Result<()> {
        self.be_sure()?;
        let Some(mut log) = self.log.take_if(|log| !log.is_empty()) else { return Ok(()) };
        let result = self.empty(&mut log);
        self.log = Some(log);
        result
    }

    /// The clearing is synced too. Half overwritten, the log could pass for a shorter one, and take commits back.
    fn empty(&mut self, log: &mut Log) -> io::Result<()> {
        let disk = &*self.settings.disk;
        let result = disk.sync_data(&self.file).and_then(|()| log.clear(disk)).and_then(|()| disk.sync_data(&log.file));
        (self.has_base, self.is_unsure) = (result.is_ok(), result.is_err());
        result
    }

    /// Whether it has a log open.
    pub fn has_log(&self) -> bool {
        self.log.is_some()
    }

    /// Makes the file durable by itself, and removes the log unless others use it.
    pub fn close(&mut self) -> io::Result<()> {
        self.checkpoint()?;
        self.log.take().filter(|log| !log.is_held_by_others()).map_or(Ok(()), |it| self.settings.disk.remove(&it.path))
    }

    /// Removes a log that an earlier file of this name has left.
    pub fn discard(self) -> io::Result<()> {
        match Log::find(&self.path, &self.file.metadata()?, &self.settings, Access::Read) {
            Ok(Some(log)) => {
                self.settings.disk.remove(&log.path).and_then(|()| self.settings.disk.sync_name(&log.path))
            }
            _ => Ok(()),
        }
    }
}

/// Reads the whole log.
fn stand(file: &File, log: &mut Log) -> io::Result<(Standing, Patch)> {
    log.tail = Tail::EMPTY;
    let (mut records, later) = (log.read_on()?, log.read_past_damage()?);
    let has_gap = !later.is_empty();
    records.extend(later);
    survey(file, &records, has_gap)
}

impl Image {
    /// Fails with [`Error::Uncommitted`] if a log has writes that the image lacks.
    pub(crate) fn require_committed(&self) -> Result<(), Error> {
        let Some(mut log) = Log::find(&self.path, &self.metadata, &self.settings, Access::Read)? else { return Ok(()) };
        let standing = match log.is_held() {
            true => (log.read_on().and_then(|records| records.last().map_or(Ok(true), |last| log.is_marked(last))))
                .map(|is_whole| if is_whole { Standing::Whole } else { Standing::Torn }),
            false => stand(&self.file, &mut log).map(|it| it.0),
        };
        match standing {
            Ok(Standing::Whole) => Ok(()),
            Ok(Standing::Foreign) => Err(Error::UnfitLog { log: log.path }),
            Ok(_) => Err(Error::Uncommitted { log: log.path }),
            Err(cause) => Err(Error::Redo { log: log.path, cause }),
        }
    }

    /// Leaves no record that a later recovery could lay over the image.
    pub(crate) fn retire_log(&mut self) -> Result<Option<Written>, Error> {
        let Some(Log { path: log, .. }) = Log::find(&self.path, &self.metadata, &self.settings, Access::Read)? else {
            return Ok(None);
        };
        let mut redo = Redo::new(&self.path, self.file.try_clone().map_err(Error::Open)?, self.settings.clone(), true);
        let recovered = redo.recover()?;
        redo.close().and_then(|()| self.refresh()).map_err(|cause| Error::Redo { log, cause })?;
        Ok(recovered)
    }
}
