//! The file that holds the records: where it lies, who uses it, and where its records end.

use std::fs::{File, Metadata, OpenOptions, Permissions};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use rustix::process::{Flock, FlockType, fcntl_getlk};

use super::record::{DURABLE, Record, read_padded};
use crate::disk::{Draft, folder_of, with_suffix};
use crate::image::lock_records;
use crate::journal::state_name;
use crate::{Access, Disk, Error, JournalFault, Settings};

const MAGIC: &[u8; 8] = b"RPR-REDO";
const VERSION: u64 = 1;
/// Where the checksum of the last record that has been carried out lies.
const MARK: u64 = 16;
const FIRST: u64 = 512;
/// The records start afresh at this size. A larger log would make the sync of the file before that take longer.
const FULL: u64 = 1 << 19;
const LEAST_SIZE: u64 = 1 << 13;

pub struct Log {
    pub path: PathBuf,
    pub file: File,
    size: u64,
    pub tail: Tail,
}

/// How far the records have been read or written.
#[derive(Clone, Copy)]
pub struct Tail {
    /// All records since the log was last cleared have the same, so that no older bytes pass for one.
    salt: u64,
    end: u64,
    /// That of the last record.
    pub digest: Option<u128>,
}

impl Tail {
    pub const EMPTY: Self = Self { salt: 0, end: FIRST, digest: None };
}

/// Beside the file, or else in the state folder.
fn places(path: &Path, settings: &Settings) -> impl Iterator<Item = PathBuf> {
    let elsewhere = settings.state_folder.as_ref().map(|folder| folder.join(state_name(path)));
    [path.to_owned()].into_iter().chain(elsewhere).map(|stem| with_suffix(&stem, ".redo"))
}

/// Whether the log's owner could write to the file anyway. In a shared folder, anyone can put a log beside it.
fn is_trusted(log: &Metadata, file: &Metadata, folder: Option<Metadata>) -> bool {
    // Such a folder gives its group to the files of strangers too.
    let lends_group = folder.is_none_or(|it| it.mode() & 0o2002 == 0o2002);
    [0, rustix::process::geteuid().as_raw(), file.uid()].contains(&log.uid())
        || file.mode() & 0o002 != 0
        || file.mode() & 0o020 != 0 && log.gid() == file.gid() && !lends_group
}

impl Log {
    /// The log of the file at `path`, if it has one. Anything else of that name is passed over.
    pub fn find(path: &Path, owner: &Metadata, settings: &Settings, access: Access) -> Result<Option<Self>, Error> {
        for path in places(path, settings).filter(|_| owner.is_file()) {
            let is_ours = |it: &Metadata| it.is_file() && is_trusted(it, owner, folder_of(&path).metadata().ok());
            if !path.symlink_metadata().is_ok_and(|it| is_ours(&it)) {
                continue;
            }
            let open = || {
                let (mut options, flags) = (OpenOptions::new(), libc::O_NONBLOCK | libc::O_NOFOLLOW);
                let file = options.read(true).write(access == Access::Write).custom_flags(flags).open(&path)?;
                let log = Self { path: path.clone(), size: 0, file, tail: Tail::EMPTY };
                let metadata = log.file.metadata()?;
                // A sound record outweighs a damaged name.
                let has_record = || Record::read(&log.file, metadata.len(), log.word(FIRST)?, FIRST);
                if !is_ours(&metadata) || log.word(0)? != u64::from_le_bytes(*MAGIC) && has_record()?.is_none() {
                    return Ok(None);
                }
                match log.word(8)? {
                    VERSION => Ok(Some(log)),
                    version => Err(JournalFault::Version(version)),
                }
            };
            if let Some(log) = open().map_err(|fault| Error::Journal { path: path.clone(), fault })? {
                return Ok(Some(log));
            }
        }
        Ok(None)
    }

    /// Makes an empty log, durably, which those may use who may use the file.
    pub fn create(path: &Path, owner: &Metadata, settings: &Settings) -> io::Result<Self> {
        let (disk, mut failure) = (&*settings.disk, None);
        for (index, path) in places(path, settings).enumerate() {
            let create = || {
                if index > 0 {
                    disk.ensure_folder(folder_of(&path))?;
                }
                let draft = Draft::new(disk, with_suffix(&path, ".partial"), 0o600)?;
                let file = draft.file.try_clone()?;
                // Only root can give a file away, and not every file system has owners and modes.
                let has_group = fchown(&file, Some(owner.uid()), Some(owner.gid())).is_ok()
                    || fchown(&file, None, Some(owner.gid())).is_ok();
                let mode = owner.mode() & if has_group { 0o666 } else { 0o606 };
                let _ = file.set_permissions(Permissions::from_mode(mode | 0o600));
                let mut bytes = [*MAGIC, VERSION.to_le_bytes()].concat();
                bytes.resize(LEAST_SIZE as usize, 0);
                disk.write(&file, 0, &bytes)?;
                draft.publish(&path).map(|()| file)
            };
            match create() {
                Ok(file) => return Ok(Self { path, file, size: LEAST_SIZE, tail: Tail::EMPTY }),
                Err(cause) => {
                    let words = format!("cannot make the log {path:?}, which a commit needs: {cause}");
                    failure.get_or_insert(io::Error::new(cause.kind(), words));
                }
            }
        }
        Err(failure.unwrap_or(ErrorKind::NotFound.into()))
    }

    /// Tells others that a process has used the log since the machine started, for as long as this is open.
    pub fn hold(&self) {
        // Without it they only take more care.
        let _ = lock_records(&self.file, Access::Read);
    }

    /// Whether anyone does, this handle included. No power cut has then come between them and the records.
    pub fn is_held(&self) -> bool {
        matches!(fcntl_getlk(&self.file, &Flock::from(FlockType::WriteLock)), Ok(Some(_)))
    }

    /// The same, once this handle has let go.
    pub fn is_held_by_others(&self) -> bool {
        crate::image::unlock_records(&self.file);
        self.is_held()
    }

    fn word(&self, address: u64) -> io::Result<u64> {
        let mut bytes = [0; 8];
        read_padded(&self.file, address, &mut bytes).map(|()| u64::from_le_bytes(bytes))
    }

    pub fn is_empty(&self) -> bool {
        self.tail.digest.is_none()
    }

    pub fn has_room_for(&self, record: &Record) -> bool {
        self.is_empty() || self.tail.end + record.bytes().len() as u64 <= FULL
    }

    /// The records after the tail, which moves past them.
    pub fn read_on(&mut self) -> io::Result<Vec<Record>> {
        let (salt, mut records) = (self.word(FIRST)?, Vec::new());
        self.size = self.file.metadata()?.len();
        if salt != self.tail.salt {
            self.tail = Tail { salt, ..Tail::EMPTY };
        }
        while salt != 0
            && let Some(record) = Record::read(&self.file, self.size, salt, self.tail.end)?
        {
            self.pass(&record);
            records.push(record);
        }
        Ok(records)
    }

    /// The records beyond the tail. If there are any, one before them has been damaged.
    pub fn read_past_damage(&self) -> io::Result<Vec<Record>> {
        // Only the first record may reach further.
        let (mut rest, mut records) = (vec![0; FULL.min(self.size).saturating_sub(self.tail.end) as usize], Vec::new());
        read_padded(&self.file, self.tail.end, &mut rest)?;
        // The damage may be in the salt that the first record gives.
        let salt = self.tail.salt.to_le_bytes();
        let is_salt =
            |word: &[u8; 8]| self.tail.salt != 0 && word.iter().zip(salt).filter(|it| *it.0 == it.1).count() > 4;
        for (word, place) in rest.as_chunks().0.iter().zip((self.tail.end..).step_by(8)).filter(|it| is_salt(it.0)) {
            records.extend(Record::read(&self.file, self.size, u64::from_le_bytes(*word), place)?);
        }
        Ok(records)
    }

    /// Writes a record at the tail, which stays where it is.
    pub fn append(&mut self, disk: &dyn Disk, record: &mut Record, is_durable: bool) -> io::Result<()> {
        if self.is_empty() {
            self.tail.salt = RandomState::new().hash_one(()) << 2 | if is_durable { DURABLE | 1 } else { 1 };
        }
        record.seal(self.tail.salt, self.tail.end);
        let end = self.tail.end + record.bytes().len() as u64;
        // A sync is quicker if the file has had its blocks before.
        if end > self.size && end < FULL {
            disk.write(&self.file, end, &vec![0; (end.next_power_of_two() - end) as usize])?;
            self.size = end.next_power_of_two();
        }
        self.size = self.size.max(end);
        disk.write(&self.file, self.tail.end, record.bytes())
    }

    /// Moves the tail past a record.
    pub fn pass(&mut self, record: &Record) {
        (self.tail.end, self.tail.digest) = (self.tail.end + record.bytes().len() as u64, Some(record.digest()));
    }

    /// Voids a record at the tail.
    pub fn retract(&self, disk: &dyn Disk) -> io::Result<()> {
        disk.write(&self.file, self.tail.end, &[0; 8])
    }

    /// Voids all records.
    pub fn clear(&mut self, disk: &dyn Disk) -> io::Result<()> {
        disk.write(&self.file, FIRST, &[0; 8])?;
        self.tail = Tail::EMPTY;
        if self.size > FULL && disk.resize(&self.file, FULL).is_ok() {
            self.size = FULL;
        }
        Ok(())
    }

    /// Says that a record has been carried out. That holds only until a power cut.
    pub fn mark(&self, disk: &dyn Disk, record: &Record) -> io::Result<()> {
        disk.write(&self.file, MARK, &record.sum().to_le_bytes())
    }

    pub fn is_marked(&self, record: &Record) -> io::Result<bool> {
        Ok(self.word(MARK)? == record.sum())
    }
}
