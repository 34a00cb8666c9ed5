//! Asking the kernel whether a file has a writer, which need hold no lock.

use std::ffi::c_int;
use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;

/// Missing from `libc` for some targets.
const F_SETSIG: c_int = 10;

/// Whether any process or loop device has the file open or mapped for writing. The kernel then refuses a read lease.
///
/// `file` must be open for reading only. Only its owner and root get an answer.
pub fn is_open_for_writing(file: &File) -> io::Result<bool> {
    #[allow(unsafe_code)]
    // SAFETY: these commands take only numbers.
    let control = |command, argument: c_int| match unsafe { libc::fcntl(file.as_raw_fd(), command, argument) } {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(()),
    };
    // A writer that comes while the lease is held causes a signal. This one does no harm, unlike the usual one.
    control(F_SETSIG, libc::SIGURG)?;
    match control(libc::F_SETLEASE, libc::F_RDLCK) {
        Ok(()) => control(libc::F_SETLEASE, libc::F_UNLCK).map(|()| false),
        // Network file systems give this answer whenever the server has granted no lease.
        Err(error) if error.kind() == io::ErrorKind::WouldBlock && !is_remote(file)? => Ok(true),
        Err(error) => Err(error),
    }
}

fn is_remote(file: &File) -> io::Result<bool> {
    const NFS_CIFS_SMB2: [u32; 3] = [0x6969, 0xFF53_4D42, 0xFE53_4D42];
    Ok(NFS_CIFS_SMB2.contains(&(rustix::fs::fstatfs(file)?.f_type as u32)))
}
