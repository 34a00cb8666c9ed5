//! Finding the processes that can write to a file, though they hold no lock.

use std::fs::{self, File, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use repair_api::Message;
use repair_store::is_open_for_writing;
use rustix::fs::{major, minor};

/// A process that has the state open or mapped for writing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Writer {
    /// Its process id.
    pub id: u32,
    /// The name of its program.
    pub name: Message,
}

/// `None` if nothing can write to the file. Otherwise the writers that this user may see, which can be none.
pub(crate) fn find(path: &Path) -> Option<Vec<Writer>> {
    // A device is opened exclusively.
    let file = path.metadata().ok().filter(Metadata::is_file)?;
    // The kernel knows of every user's processes, but tells only the file's owner, and gives no names.
    let certain = File::open(path).and_then(|file| is_open_for_writing(&file)).ok();
    if certain == Some(false) {
        return None;
    }
    let processes = fs::read_dir("/proc").into_iter().flatten().flatten();
    let writers: Vec<_> = processes.filter_map(|process| writer(&process.path(), &file)).collect();
    (certain.is_some() || !writers.is_empty()).then_some(writers)
}

fn writer(process: &Path, file: &Metadata) -> Option<Writer> {
    let id = process.file_name()?.to_str()?.parse().ok()?;
    let name = || Message(fs::read(process.join("comm")).unwrap_or_default().trim_ascii_end().into());
    (has_open(process, file) || has_mapped(process, file)).then(|| Writer { id, name: name() })
}

fn has_open(process: &Path, file: &Metadata) -> bool {
    fs::read_dir(process.join("fd")).into_iter().flatten().flatten().any(|link| {
        // The link's own mode is that of the descriptor.
        link.metadata().is_ok_and(|link| link.mode() & 0o200 != 0)
            && link.path().metadata().is_ok_and(|open| (open.dev(), open.ino()) == (file.dev(), file.ino()))
    })
}

fn has_mapped(process: &Path, file: &Metadata) -> bool {
    let wanted = [format!("{:02x}:{:02x}", major(file.dev()), minor(file.dev())), file.ino().to_string()];
    String::from_utf8_lossy(&fs::read(process.join("maps")).unwrap_or_default()).lines().any(|line| {
        matches!(line.split(' ').collect::<Vec<_>>()[..], [_, mode, _, device, inode, ..]
            if mode.contains('w') && mode.contains('s') && wanted == [device, inode])
    })
}
