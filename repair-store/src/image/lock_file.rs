//! A file whose locks stand for the users of another, as a database's lock table does.

use std::fs::File;
use std::os::fd::AsRawFd;
use std::path::Path;

use super::Access;
use super::claim::lock_records;
use crate::{Error, Use};

/// Fails if any process, this one included, has a record lock on any byte of the file. With [`Access::Write`], it
/// keeps those locks out until the result is dropped.
pub fn claim_lock_file(path: &Path, access: Access) -> Result<File, Error> {
    let writable = (access == Access::Write).then(|| File::options().read(true).write(true).open(path).ok()).flatten();
    let is_writable = writable.is_some();
    let file = writable.map_or_else(|| File::open(path), Ok).map_err(Error::Open)?;
    #[allow(unsafe_code)]
    // SAFETY: zeros are a valid `flock`, which stands for the whole file, and it outlives the call.
    let (result, lock) = unsafe {
        let mut lock = libc::flock { l_type: libc::F_WRLCK as _, ..std::mem::zeroed() };
        (libc::fcntl(file.as_raw_fd(), libc::F_OFD_GETLK, &raw mut lock), lock)
    };
    if result == 0 && lock.l_type != libc::F_UNLCK as libc::c_short {
        // To close any descriptor of a file ends all the record locks that the process has on it.
        if lock.l_pid as u32 == std::process::id() {
            std::mem::forget(file);
        }
        return Err(Use::Locked.into());
    }
    if is_writable {
        lock_records(&file, Access::Write)?;
    }
    Ok(file)
}
