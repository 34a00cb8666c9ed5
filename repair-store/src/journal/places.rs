//! Where the journals of an image are kept: `STEM.N.undo`, beside it or in the state folder.

use std::cmp::Reverse;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::Image;
use crate::disk::{folder_of, with_suffix};

/// The stems of an image's journals, and the numbered files that have them.
pub(super) struct Places {
    beside: Option<PathBuf>,
    state: Option<PathBuf>,
    /// The latest first.
    numbered: Vec<(u64, PathBuf)>,
}

/// A short stand-in for a path, the same in every run.
pub(crate) fn path_hash(path: &Path) -> u32 {
    crc_fast::crc32_iso_hdlc(path.as_os_str().as_bytes())
}

/// What a file is called in the state folder.
pub(crate) fn state_name(path: &Path) -> String {
    let name: String = path.file_name().unwrap_or_default().to_string_lossy().chars().take(40).collect();
    format!("{name}-{:08x}", path_hash(path))
}

impl Places {
    pub fn of(image: &Image) -> Self {
        let (beside, name) = if image.is_device() {
            // /dev does not outlive a power cut, and nor may the device's name. Its size does.
            (None, format!("device-{}", image.size()))
        } else {
            (Some(image.path.clone()), state_name(&image.path))
        };
        let state = image.settings.state_folder.as_ref().map(|folder| folder.join(name));
        let mut numbered: Vec<_> = beside.iter().chain(&state).flat_map(|stem| list(stem)).collect();
        numbered.sort_by_key(|(number, _)| Reverse(*number));
        Self { beside, state, numbered }
    }

    /// The journals, and links to journals, the latest first.
    pub fn existing(&self) -> impl Iterator<Item = &Path> {
        self.numbered.iter().map(|(_, path)| path.as_path())
    }

    /// The names that the next journal could have, the best first.
    pub fn next(&self) -> Vec<PathBuf> {
        let number = self.numbered.first().map_or(1, |(latest, _)| latest.saturating_add(1));
        self.beside.iter().chain(&self.state).map(|stem| with_suffix(stem, &format!(".{number}.undo"))).collect()
    }
}

fn list(stem: &Path) -> impl Iterator<Item = (u64, PathBuf)> {
    let number = move |name: &OsStr| {
        let digits = name.as_bytes().strip_prefix(stem.file_name()?.as_bytes())?;
        str::from_utf8(digits.strip_prefix(b".")?.strip_suffix(b".undo")?).ok()?.parse().ok()
    };
    let entries = fs::read_dir(folder_of(stem)).into_iter().flatten().flatten();
    entries.filter_map(move |entry| Some((number(&entry.file_name())?, entry.path())))
}
