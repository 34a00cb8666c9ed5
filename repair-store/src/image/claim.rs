//! Opening an image so that nothing else writes to it meanwhile.

use std::fs::{self, File, FileType, Metadata, OpenOptions, TryLockError};
use std::io::{self, ErrorKind};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileTypeExt, MetadataExt, OpenOptionsExt};
use std::path::Path;
use std::thread::sleep;
use std::time::Duration;

use rustix::process::{Flock, FlockType, fcntl_getlk};

use super::Access;
use super::mounts::{Device, loops_on};
use crate::{Error, Use};

/// udev holds a device for a moment after each write, so a holder gets this long to let go.
const PATIENCE: (u32, Duration) = (10, Duration::from_millis(25));

/// Opens and locks a file or a block device.
pub(super) fn claim(path: &Path, access: Access) -> Result<File, Error> {
    for _ in 0..PATIENCE.0 {
        match try_claim(path, access) {
            Err(Error::InUse(Use::Locked | Use::Busy)) => sleep(PATIENCE.1),
            other => return other,
        }
    }
    try_claim(path, access)
}

fn try_claim(path: &Path, access: Access) -> Result<File, Error> {
    // Look before opening: opening a FIFO waits, and opening a tape or a terminal has effects.
    let metadata = fs::metadata(path).map_err(open_error)?;
    if let Some(kind) = other_kind(metadata.file_type()) {
        return Err(Error::NotAnImage(kind));
    }
    let is_device = !metadata.is_file();
    if is_device {
        check_device(&Device::new(path, metadata.rdev()), access)?;
    } else {
        check_loops(&metadata, access)?;
    }
    let writing = access == Access::Write;
    let flags = if is_device && writing { libc::O_EXCL } else { 0 };
    let file = OpenOptions::new().read(true).write(writing).custom_flags(flags).open(path).map_err(open_error)?;
    lock(&file, access)?;
    Ok(file)
}

fn other_kind(kind: FileType) -> Option<&'static str> {
    let others = [
        (kind.is_dir(), "a folder"),
        (kind.is_fifo(), "a pipe"),
        (kind.is_socket(), "a socket"),
        (kind.is_char_device(), "a character device"),
    ];
    others.into_iter().find_map(|(is, name)| is.then_some(name))
}

fn open_error(error: io::Error) -> Error {
    match error.kind() {
        ErrorKind::NotFound => Error::Missing,
        ErrorKind::ResourceBusy => Use::Busy.into(),
        ErrorKind::ReadOnlyFilesystem => Error::ReadOnly,
        _ => Error::Open(error),
    }
}

/// A read-only mount bars writing; any other use bars reading too.
fn check_device(device: &Device, access: Access) -> Result<(), Error> {
    match device.mount() {
        Some((_, false)) if access == Access::Read => Ok(()),
        Some((at, writable)) => Err(Use::Mounted { at, writable }.into()),
        None if access == Access::Write && device.is_read_only() => Err(Error::ReadOnly),
        None if !device.is_read_only() && device.is_held() => Err(Use::Busy.into()),
        None => Ok(()),
    }
}

fn check_loops(file: &Metadata, access: Access) -> Result<(), Error> {
    for device in loops_on(file) {
        match (access, device.mount()) {
            // A loop device keeps its own cache of the file, even when nothing is mounted.
            (Access::Write, None) => return Err(Use::Attached(device.path).into()),
            _ => check_device(&device, access)?,
        }
    }
    Ok(())
}

fn lock(file: &File, access: Access) -> Result<(), Use> {
    // Record locks, which QEMU and SQLite take, do not conflict with whole-file locks.
    let wanted = if access == Access::Write { FlockType::WriteLock } else { FlockType::ReadLock };
    if matches!(fcntl_getlk(file, &Flock::from(wanted)), Ok(Some(_))) {
        return Err(Use::Locked);
    }
    if access == Access::Write {
        lock_records(file)?;
    }
    match if access == Access::Write { file.try_lock() } else { file.try_lock_shared() } {
        Err(TryLockError::WouldBlock) => Err(Use::Locked),
        // Some file systems have no locks. Old bytes are compared before writing all the same.
        Ok(()) | Err(TryLockError::Error(_)) => Ok(()),
    }
}

/// Keeps such programs out until the file is closed. Unlike a process's own record lock, this one outlives the closing
/// of other descriptors.
fn lock_records(file: &File) -> Result<(), Use> {
    #[allow(unsafe_code)]
    // SAFETY: zeros are a valid `flock`, which stands for the whole file, and it outlives the call.
    let result = unsafe {
        let lock = libc::flock { l_type: libc::F_WRLCK as _, ..std::mem::zeroed() };
        libc::fcntl(file.as_raw_fd(), libc::F_OFD_SETLK, &raw const lock)
    };
    if result == -1 && io::Error::last_os_error().kind() == ErrorKind::WouldBlock { Err(Use::Locked) } else { Ok(()) }
}
