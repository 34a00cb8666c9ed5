//! Opening an image so that nothing else writes to it meanwhile.

use std::fs::{self, File, FileType, Metadata, OpenOptions, TryLockError};
use std::io::{self, ErrorKind};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileTypeExt, MetadataExt, OpenOptionsExt};
use std::path::Path;
use std::thread::sleep;
use std::time::Duration;

use rustix::process::{Flock, FlockType, fcntl_getlk};

use super::devices::{Alias, Device, aliases};
use super::{Access, mounts};
use crate::{Error, Use};

/// udev holds a device for a moment after each write, which also delays a detach. So a holder gets this long to let go.
const PATIENCE: (u32, Duration) = (10, Duration::from_millis(25));

/// Opens and locks a file or a block device.
pub(super) fn claim(path: &Path, access: Access) -> Result<File, Error> {
    for _ in 0..PATIENCE.0 {
        match try_claim(path, access) {
            Err(Error::InUse(Use::Locked | Use::Busy | Use::Attached(_))) => sleep(PATIENCE.1),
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
    check_users(path, &metadata, access)?;
    let is_device = !metadata.is_file();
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

/// Looks at every device that shows the image's bytes. A read-only mount or an idle loop device bars writing; any other
/// use bars reading too.
fn check_users(path: &Path, metadata: &Metadata, access: Access) -> Result<(), Error> {
    let (aliases, own) = (aliases(path, metadata), (!metadata.is_file()).then(|| Device(metadata.rdev())));
    if aliases.is_empty() {
        return Ok(());
    }
    let devices = Vec::from_iter(aliases.iter().map(|alias| alias.device));
    let bars = |mount: &Use| {
        access == Access::Write
            || matches!(mount, Use::Mounted { writable: true, .. } | Use::MountedElsewhere { writable: true, .. })
    };
    if let Some(mount) = mounts::here(&devices).filter(bars) {
        return Err(mount.into());
    }
    // To try a whole disk would get in the way of whoever mounts another of its partitions, and tell nothing.
    let is_held = |&&Alias { device, is_within, .. }: &&Alias| {
        (is_within || device.partitions().next().is_none())
            && device.is_held(&if Some(device) == own { path.into() } else { device.path() })
    };
    let held = Vec::from_iter(aliases.iter().filter(is_held).map(|alias| alias.device));
    // The search is slow, so it needs a reason: a hold, or a loop device, whose hold this user may be unable to see.
    if (!held.is_empty() || devices.iter().any(|&device| device.is_loop() && Some(device) != own))
        && let Some(mount) = mounts::anywhere(&devices).filter(bars)
    {
        return Err(mount.into());
    }
    if access == Access::Write && own.is_some_and(Device::is_read_only) {
        return Err(Error::ReadOnly);
    }
    // A mount that has been let pass explains a hold.
    let is_mounted = |device: Device| {
        let family = device.family();
        mounts::here(&family).or_else(|| mounts::anywhere(&family)).is_some()
    };
    if held.into_iter().any(|device| !device.is_read_only() && !is_mounted(device)) {
        return Err(Use::Busy.into());
    }
    // A loop device keeps its own cache, even when nothing is mounted.
    let attached = aliases.iter().find(|alias| alias.is_attached && access == Access::Write);
    attached.map_or(Ok(()), |alias| Err(Use::Attached(alias.device.path()).into()))
}

fn lock(file: &File, access: Access) -> Result<(), Use> {
    // Record locks, which QEMU and SQLite take, do not conflict with whole-file locks.
    let wanted = if access == Access::Write { FlockType::WriteLock } else { FlockType::ReadLock };
    if matches!(fcntl_getlk(file, &Flock::from(wanted)), Ok(Some(_))) {
        return Err(Use::Locked);
    }
    if access == Access::Write {
        lock_records(file, access)?;
    }
    match if access == Access::Write { file.try_lock() } else { file.try_lock_shared() } {
        Err(TryLockError::WouldBlock) => Err(Use::Locked),
        // Some file systems have no locks. Old bytes are compared before writing all the same.
        Ok(()) | Err(TryLockError::Error(_)) => Ok(()),
    }
}

/// Keeps such programs out until the file is closed. Unlike a process's own record lock, this one outlives the closing
/// of other descriptors.
pub(crate) fn lock_records(file: &File, access: Access) -> Result<(), Use> {
    set_record_lock(file, if access == Access::Write { libc::F_WRLCK } else { libc::F_RDLCK })
}

pub(crate) fn unlock_records(file: &File) {
    // Letting go never has to wait.
    let _ = set_record_lock(file, libc::F_UNLCK);
}

fn set_record_lock(file: &File, kind: libc::c_int) -> Result<(), Use> {
    #[allow(unsafe_code)]
    // SAFETY: zeros are a valid `flock`, which stands for the whole file, and it outlives the call.
    let result = unsafe {
        let lock = libc::flock { l_type: kind as _, ..std::mem::zeroed() };
        libc::fcntl(file.as_raw_fd(), libc::F_OFD_SETLK, &raw const lock)
    };
    if result == -1 && io::Error::last_os_error().kind() == ErrorKind::WouldBlock { Err(Use::Locked) } else { Ok(()) }
}
