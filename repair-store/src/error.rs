//! Why an image could not be opened or written.

use std::io;
use std::path::{Path, PathBuf};

use crate::{DoesNotFit, MapFault, ReadError};

/// Why an operation on an image failed. Only [`Error::Interrupted`] leaves it half-written.
///
/// Messages do not name the image, and quote other paths so that they are safe for a terminal.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// There is nothing at the path.
    #[error("no such file")]
    Missing,
    /// The path names something that cannot hold an image, such as "a folder".
    #[error("it is {0}, not a file or a block device")]
    NotAnImage(&'static str),
    /// The system refused to open it.
    #[error("cannot open it: {0}")]
    Open(io::Error),
    /// The image is write-protected, or was opened for reading.
    #[error("it is read-only")]
    ReadOnly,
    /// Something else uses the image.
    #[error(transparent)]
    InUse(#[from] Use),
    /// The image could not be read.
    #[error(transparent)]
    Read(#[from] ReadError),
    /// The patch is not for this image.
    #[error(transparent)]
    DoesNotFit(#[from] DoesNotFit),
    /// The patch changes the size of a device.
    #[error("the repair changes the size of the image, and a device cannot grow or shrink")]
    DeviceResize,
    /// The patch changes the size of something else that has a fixed one, such as "a slice".
    #[error("the repair changes the size of the image, and {0} cannot grow or shrink")]
    FixedSize(&'static str),
    /// Something else wrote to the image after it was opened.
    #[error("another program changed it meanwhile, so nothing was written")]
    Changed,
    /// An earlier fix or undo stopped part of the way.
    #[error("a fix or an undo was interrupted, so it may be half-written (journal {journal:?})")]
    Unfinished {
        /// Its journal.
        journal: PathBuf,
    },
    /// A crash has kept some of a program's commits from the image.
    #[error("a commit was interrupted, so it may be half-written (log {log:?})")]
    Uncommitted {
        /// The log that has them.
        log: PathBuf,
    },
    /// A log has commits that cannot be brought into the image. Both are left as they are.
    #[error("its log {log:?} is damaged or another file's; to go on without the commits in it, move the log away")]
    UnfitLog {
        /// The log.
        log: PathBuf,
    },
    /// The commits in a log could not be read or carried out. The log is kept.
    #[error("cannot bring it up to date with its log {log:?}: {cause}")]
    Redo {
        /// The log.
        log: PathBuf,
        /// Why.
        cause: io::Error,
    },
    /// The image has bytes that cannot be read, so no journal could take a repair back.
    #[error("it has sectors that cannot be read, so it is not repaired in place")]
    Failing,
    /// Bytes that a map calls unread are not zeros.
    #[error("byte {0} was not rescued, says the map, but it holds data; so nothing was written")]
    StaleMap(u64),
    /// A map of unreadable bytes cannot be used.
    #[error("cannot use {path:?} as a ddrescue map: {fault}")]
    Map {
        /// The map.
        path: PathBuf,
        /// Why.
        fault: MapFault,
    },
    /// The folder for extracted files cannot be used.
    #[error("cannot write to the folder {path:?}: {cause}")]
    Folder {
        /// The folder.
        path: PathBuf,
        /// Why.
        cause: io::Error,
    },
    /// The journal could not be written.
    #[error("cannot write the undo journal {path:?}, so nothing was changed: {cause}")]
    NoJournal {
        /// The first place tried.
        path: PathBuf,
        /// Why it failed there.
        cause: io::Error,
    },
    /// What others wrote to the image before the fix could not be made durable.
    #[error("cannot flush it to its disk, so nothing was changed: {0}")]
    Flush(io::Error),
    /// A device's journal goes in the state folder, and there is none.
    #[error("there is no state folder for the undo journal, so nothing was changed")]
    NoStateFolder,
    /// Writing failed part of the way. The journal can finish the job or take it back.
    #[error("writing stopped part of the way: {cause} (journal {journal:?})")]
    Interrupted {
        /// The journal, which is kept.
        journal: PathBuf,
        /// Why.
        cause: io::Error,
    },
    /// The image has no journal.
    #[error("there is no fix to undo")]
    NothingToUndo,
    /// A journal cannot be used.
    #[error("the journal {path:?} {fault}")]
    Journal {
        /// The journal.
        path: PathBuf,
        /// What is wrong with it.
        fault: JournalFault,
    },
    /// An old journal could not be removed.
    #[error("cannot remove the old journal {path:?}: {cause}")]
    NotRemoved {
        /// The journal.
        path: PathBuf,
        /// Why.
        cause: io::Error,
    },
    /// A journal or a copy would replace a file.
    #[error("{0:?} already exists, and is never overwritten")]
    Exists(PathBuf),
    /// The copy could not be written, and was removed.
    #[error("cannot write the copy {path:?}: {cause}")]
    Copy {
        /// Where it was to go.
        path: PathBuf,
        /// Why.
        cause: io::Error,
    },
    /// The caller asked to stop before the first write.
    #[error("cancelled")]
    Cancelled,
}

impl Error {
    /// Fails with [`Error::Exists`] if the name is taken, even by a dangling link.
    pub fn if_exists(path: &Path) -> Result<(), Self> {
        path.symlink_metadata().map_or(Ok(()), |_| Err(Self::Exists(path.into())))
    }
}

/// What else uses an image.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Use {
    /// Another program holds a lock.
    #[error("another program has locked it")]
    Locked,
    /// The device, or another that shows some of the same bytes, is mounted.
    #[error("it is mounted {}at {at:?}", if *.writable { "for writing " } else { "" })]
    Mounted {
        /// The mount point.
        at: PathBuf,
        /// Whether the kernel may write to it.
        writable: bool,
    },
    /// The same, in another mount namespace.
    #[error("it is mounted {}at {at:?}, as process {process} sees it", if *.writable { "for writing " } else { "" })]
    MountedElsewhere {
        /// The mount point in that namespace.
        at: PathBuf,
        /// Whether the kernel may write to it.
        writable: bool,
        /// A process in that namespace.
        process: u32,
    },
    /// The image is behind this loop device.
    #[error("it is attached to the loop device {0:?}")]
    Attached(PathBuf),
    /// The kernel or another program has exclusive use of the device.
    #[error("the system or another program is using it")]
    Busy,
}

/// Why a journal cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum JournalFault {
    /// It could not be opened or read.
    #[error("cannot be read: {0}")]
    Unreadable(#[from] io::Error),
    /// It is some other kind of file.
    #[error("is not an undo journal")]
    NotAJournal,
    /// A later release wrote it.
    #[error("has format version {0}, which this release cannot read")]
    Version(u64),
    /// A checksum or a length is wrong.
    #[error("is damaged")]
    Damaged,
    /// Its owner may have no right to write to the image.
    #[error("belongs to another user")]
    Untrusted,
    /// The image differs where the fix did not write.
    #[error("is for another image, or this one has changed since the fix")]
    Foreign,
    /// The image is the journal's, but was written after the fix.
    #[error("is out of date: the image has changed since the fix")]
    Stale,
}
