//! The one seam through which anything is written, so that a test can fail or lose any step.

use std::fs::{self, DirBuilder, File, OpenOptions, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use tempfile::TempPath;

/// Every step that changes a file or a folder. None is durable until that file or folder is synced.
pub trait Disk: Send + Sync {
    /// Writes all of `bytes` at `address`.
    fn write(&self, file: &File, address: u64, bytes: &[u8]) -> io::Result<()>;
    /// Cuts the file, or pads it with zeros.
    fn resize(&self, file: &File, len: u64) -> io::Result<()>;
    /// Sets the time of the last write.
    fn backdate(&self, file: &File, time: SystemTime) -> io::Result<()>;
    /// Makes a file, or the names in a folder, durable.
    fn sync(&self, file: &File) -> io::Result<()>;
    /// Makes a file's bytes and length durable, but perhaps not its times.
    fn sync_data(&self, file: &File) -> io::Result<()> {
        self.sync(file)
    }
    /// Makes a file that must not exist yet.
    fn create(&self, path: &Path, mode: u32) -> io::Result<File>;
    /// Makes a private folder.
    fn create_folder(&self, path: &Path) -> io::Result<()>;
    /// Makes a symbolic link at `path`.
    fn link(&self, target: &Path, path: &Path) -> io::Result<()>;
    /// Renames a file to a name that must not exist yet.
    fn rename(&self, from: &Path, to: &Path) -> io::Result<()>;
    /// Removes a file or a link.
    fn remove(&self, path: &Path) -> io::Result<()>;
}

/// The operating system's own files.
#[derive(Clone, Copy, Debug, Default)]
pub struct RealDisk;

impl Disk for RealDisk {
    fn write(&self, file: &File, address: u64, bytes: &[u8]) -> io::Result<()> {
        file.write_all_at(bytes, address)
    }

    fn resize(&self, file: &File, len: u64) -> io::Result<()> {
        file.set_len(len)
    }

    fn backdate(&self, file: &File, time: SystemTime) -> io::Result<()> {
        file.set_modified(time)
    }

    fn sync(&self, file: &File) -> io::Result<()> {
        file.sync_all()
    }

    fn sync_data(&self, file: &File) -> io::Result<()> {
        file.sync_data()
    }

    fn create(&self, path: &Path, mode: u32) -> io::Result<File> {
        OpenOptions::new().read(true).write(true).create_new(true).mode(mode).open(path)
    }

    fn create_folder(&self, path: &Path) -> io::Result<()> {
        DirBuilder::new().mode(0o700).create(path)
    }

    fn link(&self, target: &Path, path: &Path) -> io::Result<()> {
        std::os::unix::fs::symlink(target, path)
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        Ok(TempPath::try_from_path(from)?.persist_noclobber(to)?)
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        fs::remove_file(path)
    }
}

/// The folder that holds `path`.
pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

impl dyn Disk {
    /// Makes the name `path`, or its absence, durable.
    pub(crate) fn sync_name(&self, path: &Path) -> io::Result<()> {
        self.sync(&File::open(folder_of(path))?)
    }

    /// Makes a folder and any missing ones above it, durably.
    pub(crate) fn ensure_folder(&self, path: &Path) -> io::Result<()> {
        if path.is_dir() {
            // A run that was killed may have just made it, though not in a place that allows no sync.
            return self.sync_name(path).or_else(|error| match error.kind() {
                ErrorKind::PermissionDenied | ErrorKind::InvalidInput | ErrorKind::ReadOnlyFilesystem => Ok(()),
                _ => Err(error),
            });
        }
        if folder_of(path) != path {
            self.ensure_folder(folder_of(path))?;
        }
        match self.create_folder(path) {
            Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(error),
            _ => self.sync_name(path),
        }
    }
}

/// A file that gets its name only once it is whole and durable, and is removed otherwise.
pub(crate) struct Draft<'a> {
    pub file: File,
    disk: &'a (dyn Disk + 'static),
    /// The name to remove if the draft is dropped.
    temporary: Option<PathBuf>,
}

impl<'a> Draft<'a> {
    /// Starts a file under the name `temporary`, in place of any draft that a crash has left there.
    pub fn new(disk: &'a (dyn Disk + 'static), temporary: PathBuf, mode: u32) -> io::Result<Self> {
        if temporary.symlink_metadata().is_ok() {
            let left = OpenOptions::new().read(true).custom_flags(libc::O_NONBLOCK | libc::O_NOFOLLOW).open(&temporary);
            let _held = left.ok().map(|left| hold(left, &temporary)).transpose()?;
            disk.remove(&temporary)?;
        }
        let file = hold(disk.create(&temporary, mode)?, &temporary)?;
        Ok(Self { file, disk, temporary: Some(temporary) })
    }

    /// Gives the file its name, which must be free and in the same folder.
    pub fn publish(mut self, path: &Path) -> io::Result<()> {
        self.disk.sync(&self.file)?;
        if let Some(name) = &mut self.temporary {
            self.disk.rename(name, path)?;
            *name = path.into();
        }
        self.disk.sync_name(path)?;
        self.temporary = None;
        Ok(())
    }
}

impl Drop for Draft<'_> {
    fn drop(&mut self) {
        if let Some(name) = &self.temporary {
            // The failure that led here is the one to report. A journal that came back after a power cut
            // would rival the one that is made elsewhere in its place.
            let _ = self.disk.remove(name).and_then(|()| self.disk.sync_name(name));
        }
    }
}

/// Locks a draft. Only its holder may remove or rename it, so one that is unlocked was left by a crash.
fn hold(draft: File, path: &Path) -> io::Result<File> {
    let is_free = !matches!(draft.try_lock(), Err(TryLockError::WouldBlock));
    if is_free && path.symlink_metadata()?.ino() == draft.metadata()?.ino() {
        Ok(draft)
    } else {
        Err(io::Error::other("another run is writing it"))
    }
}

/// `path` with `suffix` added to its last part.
pub(crate) fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}
