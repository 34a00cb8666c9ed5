//! A file or a block device, open and locked.

mod cache;
mod claim;
mod copy;
mod devices;
mod lease;
mod lock_file;
mod mapping;
mod mounts;
mod read_ahead;
mod unreadable;
mod visits;

use std::fs::{File, Metadata};
use std::io::{self, Seek, SeekFrom};
use std::ops::Range;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::{SystemTime, UNIX_EPOCH};

use rustix::fs::{StatFs, fstatfs};
use rustix::io::Errno;

use self::cache::Cache;
pub(crate) use self::claim::{lock_records, unlock_records};
pub use self::lease::is_open_for_writing;
pub use self::lock_file::claim_lock_file;
use self::mapping::Mapping;
use self::read_ahead::ReadAhead;
use self::unreadable::Unreadable;
use self::visits::Visits;
use crate::memory::read_windows;
use crate::ranges::{align, chunks, intersect, offsets};
use crate::{Disk, Error, Memory, ReadError, RealDisk, Window};

/// Fewer bytes are not worth a system call.
const LEAST_TO_COPY: usize = 4096;
const CUT_SHORT: &str = "it was cut short while being read";

/// What an image is opened for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Reading only, alongside other readers.
    Read,
    /// Reading and writing, alone.
    Write,
}

/// Where journals go, and how writes are made.
#[derive(Clone)]
pub struct Settings {
    /// The journal to write, finish or undo, in place of a numbered one.
    pub undo_file: Option<PathBuf>,
    /// For journals that cannot lie beside their image. By default `$XDG_STATE_HOME/repair`, else
    /// `~/.local/state/repair`.
    pub state_folder: Option<PathBuf>,
    /// Set this to stop before the first write to the image. Once begun, writing goes on to the end.
    pub cancel: Arc<AtomicBool>,
    /// Makes every write and sync.
    pub disk: Arc<dyn Disk>,
}

impl Default for Settings {
    fn default() -> Self {
        let absolute = |path: &PathBuf| path.is_absolute();
        let state = std::env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(absolute);
        let state = state.or_else(|| std::env::home_dir().filter(absolute).map(|home| home.join(".local/state")));
        Self {
            undo_file: None,
            state_folder: state.map(|state| state.join("repair")),
            cancel: Arc::default(),
            disk: Arc::new(RealDisk),
        }
    }
}

/// A file or a block device as a [`Memory`] of one region, locked until it is dropped.
pub struct Image {
    /// With symbolic links resolved, so that every way to name the image finds the same journals.
    pub(crate) path: PathBuf,
    pub(crate) file: File,
    pub(crate) access: Access,
    pub(crate) settings: Settings,
    /// As it was when the image was opened, or last written by us.
    pub(crate) metadata: Metadata,
    region: Range<u64>,
    mapping: Option<Mapping>,
    /// Once this is set, the mapping is no longer read.
    cache: OnceLock<Cache>,
    unreadable: Unreadable,
    read_ahead: ReadAhead,
    visits: Visits,
}

/// Which file an image is, and when it was last written, in nanoseconds. All zeros for a device.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Stamp {
    pub inode: u64,
    pub created: u64,
    pub modified: u64,
}

impl Stamp {
    fn of(metadata: &Metadata) -> Self {
        let nanoseconds = |time: io::Result<SystemTime>| {
            time.ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok()).map_or(0, |age| age.as_nanos() as u64)
        };
        if !metadata.is_file() {
            return Self::default();
        }
        let (created, modified) = (nanoseconds(metadata.created()), nanoseconds(metadata.modified()));
        Self { inode: metadata.ino(), created, modified }
    }

    pub fn is_same_file(self, other: Self) -> bool {
        self.inode != 0 && (self.inode, self.created) == (other.inode, other.created)
    }
}

fn map(file: &File, metadata: &Metadata, len: u64) -> Option<Mapping> {
    let is_mappable = metadata.is_file() && !map_may_fill_its_disk(file, metadata);
    is_mappable.then(|| Mapping::new(file, len).ok()).flatten()
}

/// On tmpfs, to look at a hole through a map is to fill it.
fn map_may_fill_its_disk(file: &File, metadata: &Metadata) -> bool {
    let holes = metadata.len().saturating_sub(metadata.blocks().saturating_mul(512));
    let is_tight = |disk: StatFs| disk.f_type == libc::TMPFS_MAGIC && disk.f_bavail * (disk.f_bsize as u64) / 2 < holes;
    holes > 0 && fstatfs(file).is_ok_and(is_tight)
}

/// A device's metadata has no length.
fn measure(mut file: &File) -> io::Result<(Metadata, u64)> {
    let metadata = file.metadata()?;
    let len = if metadata.is_file() { metadata.len() } else { file.seek(SeekFrom::End(0))? };
    Ok((metadata, len))
}

impl Image {
    /// Opens and locks an image, unless something else may be writing to it.
    ///
    /// Ask [`Image::require_finished`], or call [`Image::finish`], before believing its bytes.
    pub fn open(path: &Path, access: Access, settings: Settings) -> Result<Self, Error> {
        Self::over(path, claim::claim(path, access)?, access, settings)
    }

    /// An image over a file that the caller has opened for writing, and keeps others away from.
    pub fn adopt(path: &Path, file: File, settings: Settings) -> Result<Self, Error> {
        Self::over(path, file, Access::Write, settings)
    }

    fn over(path: &Path, file: File, access: Access, settings: Settings) -> Result<Self, Error> {
        let (metadata, len) = measure(&file).map_err(Error::Open)?;
        Ok(Self {
            // An open file whose name is gone can still be reached through /proc.
            path: path.canonicalize().unwrap_or_else(|_| path.into()),
            mapping: map(&file, &metadata, len),
            cache: OnceLock::new(),
            unreadable: Unreadable::default(),
            region: 0..len,
            read_ahead: ReadAhead::default(),
            visits: Visits::new(len),
            file,
            access,
            settings,
            metadata,
        })
    }

    /// The length in bytes.
    pub fn size(&self) -> u64 {
        self.region.end
    }

    pub(crate) fn is_device(&self) -> bool {
        !self.metadata.is_file()
    }

    pub(crate) fn stamp(&self) -> Stamp {
        Stamp::of(&self.metadata)
    }

    pub(crate) fn check_cancelled(&self) -> Result<(), Error> {
        if self.settings.cancel.load(Relaxed) { Err(Error::Cancelled) } else { Ok(()) }
    }

    /// Makes later reads come from the image as it is now.
    pub(crate) fn drop_cache(&mut self) {
        if let Some(cache) = self.cache.get_mut() {
            *cache = Cache::new(self.region.end);
        }
    }

    /// Takes the image as it is now for the one that is open, after writes of our own.
    pub(crate) fn refresh(&mut self) -> io::Result<()> {
        let (metadata, len) = measure(&self.file)?;
        if len != self.size() {
            (self.mapping, self.cache) = (map(&self.file, &metadata, len), OnceLock::new());
        }
        (self.metadata, self.region) = (metadata, 0..len);
        self.drop_cache();
        Ok(())
    }

    /// After a failed sync the kernel keeps pages that never reached the disk, and a second try
    /// would take them for done. Mapped pages cannot be dropped, so the mapping goes first.
    pub(crate) fn distrust_cache(&mut self) {
        self.mapping = None;
        let _ = rustix::fs::fadvise(&self.file, 0, None, rustix::fs::Advice::DontNeed);
        // If this fails, `verify` says so later.
        let _ = self.refresh();
    }

    /// Fails if zeros have stood in for a page that could not be read.
    fn verify_reads(&self) -> Result<(), ReadError> {
        self.mapped().and_then(Mapping::fault).map_or(Ok(()), |at| Err(ReadError::new(at, Errno::IO.into())))
    }

    #[inline]
    fn mapped(&self) -> Option<&Mapping> {
        self.mapping.as_ref().filter(|_| self.cache.get().is_none())
    }

    fn cache(&self) -> &Cache {
        self.cache.get_or_init(|| Cache::new(self.size()))
    }

    /// From now on a sector that cannot be read is no error: it reads as zeros, and [`Memory::unreadable`] lists it.
    /// The stretches in `known` are taken for such, and never read.
    pub fn read_around_faults(&mut self, known: &[Range<u64>]) {
        self.unreadable = Unreadable::tolerating(align(known.iter().cloned(), 1, self.size()));
        self.drop_cache();
    }

    /// Ends [`Image::read_around_faults`]. Fails unless the image really has the zeros that stood in for its bytes.
    pub fn require_readable(&mut self) -> Result<(), Error> {
        if self.unreadable.has_failed() {
            return Err(Error::Failing);
        }
        let mut bytes = Vec::new();
        for chunk in self.unreadable().into_iter().flat_map(|it| self.data(it)).flat_map(|it| chunks(it, 1 << 20)) {
            self.check_cancelled()?;
            bytes.resize((chunk.end - chunk.start) as usize, 0);
            self.file.read_exact_at(&mut bytes, chunk.start).map_err(|_| Error::Failing)?;
            if let Some(offset) = bytes.iter().position(|&byte| byte != 0) {
                return Err(Error::StaleMap(chunk.start + offset as u64));
            }
        }
        self.unreadable = Unreadable::default();
        Ok(())
    }

    /// A mapping tells of a bad sector only when the work is done, so this goes on without. Returns whether it had
    /// met one, and the work is worth doing again.
    pub fn stop_mapping(&self) -> bool {
        let has_fault = self.verify_reads().is_err();
        self.cache();
        has_fault && self.unreadable.is_tolerated()
    }

    /// Puts the bytes of `range` in `buffer`, with zeros for those past the end.
    pub(crate) fn load(&self, range: &Range<u64>, buffer: &mut Vec<u8>) -> Result<(), ReadError> {
        buffer.clear();
        buffer.resize((range.end - range.start) as usize, 0);
        let present = &mut buffer[offsets(&intersect(range, &self.region), range.start)];
        match self.mapped() {
            // What is to be written must not rest on zeros that stand in for a missing page.
            Some(_) => self.read_file(range.start, present),
            None => self.read(range.start, present),
        }
    }

    fn read_file(&self, address: u64, buffer: &mut [u8]) -> Result<(), ReadError> {
        self.unreadable.read(&self.file, address, buffer).map_err(|cause| match cause.kind() {
            io::ErrorKind::UnexpectedEof => ReadError::new(address, io::Error::other(CUT_SHORT)),
            _ => ReadError::new(address, cause),
        })
    }

    /// The stretches of `range` that may hold something other than zeros, in order.
    pub(crate) fn data(&self, range: Range<u64>) -> impl Iterator<Item = Range<u64>> {
        use rustix::fs::{SeekFrom, seek};
        let (mut done, end) = (range.start, range.end.min(self.size()));
        std::iter::from_fn(move || {
            if done >= end {
                return None;
            }
            let start = match seek(&self.file, SeekFrom::Data(done)) {
                Err(Errno::NXIO) => return None,
                found => found.unwrap_or(done),
            };
            let hole = seek(&self.file, SeekFrom::Hole(start)).ok().filter(|&hole| hole > start);
            done = hole.unwrap_or(u64::MAX).min(end);
            (start < done).then_some(start..done)
        })
    }
}

impl Memory for Image {
    fn regions(&self) -> &[Range<u64>] {
        std::slice::from_ref(&self.region)
    }

    #[inline]
    fn window(&self, address: u64) -> Result<Option<Window<'_>>, ReadError> {
        if address >= self.region.end {
            return Ok(None);
        }
        match self.mapped() {
            Some(mapping) => Ok(Some(self.unreadable.narrow(Window::borrowed(0, mapping.bytes()), address))),
            None => self.cache().window(address, |at, buffer| self.unreadable.read(&self.file, at, buffer)).map(Some),
        }
    }

    fn is_on_disk(&self) -> bool {
        true
    }

    fn is_far(&self, range: Range<u64>) -> bool {
        range.end <= self.region.end && (self.mapped().is_none() || self.visits.is_lonely(&range))
    }

    fn read(&self, address: u64, buffer: &mut [u8]) -> Result<(), ReadError> {
        let range = address..address.saturating_add(buffer.len() as u64);
        if buffer.len() < LEAST_TO_COPY || range.end > self.region.end {
            return read_windows(self, address, buffer);
        }
        self.read_file(address, buffer)
    }

    fn verify(&self) -> Result<(), ReadError> {
        let (metadata, len) = measure(&self.file).map_err(|cause| ReadError::new(0, cause))?;
        if len < self.size() {
            return Err(ReadError::new(len, io::Error::other(CUT_SHORT)));
        }
        if len != self.size() || Stamp::of(&metadata) != self.stamp() {
            return Err(ReadError::new(0, io::Error::other("another program is writing to it")));
        }
        self.verify_reads()
    }

    fn unreadable(&self) -> Vec<Range<u64>> {
        self.unreadable.list()
    }

    fn will_read(&self, range: Range<u64>) {
        let range = intersect(&range, &self.region);
        if !range.is_empty() && !self.unreadable.is_any() {
            self.read_ahead.request(&self.file, range);
        }
    }
}
