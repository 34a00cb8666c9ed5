//! An image in a temporary folder, with a state folder of its own.

use std::fs;
use std::path::{Path, PathBuf};

use repair_store::{Access, Content, Edit, Error, Image, Patch, Settings, Written};
use tempfile::TempDir;

use crate::watched_disk::{Action, WatchedDisk};

pub struct Scratch {
    folder: TempDir,
    pub image: PathBuf,
    pub settings: Settings,
}

impl Scratch {
    pub fn new(bytes: &[u8]) -> Self {
        Self::inside(tempfile::tempdir().unwrap(), bytes)
    }

    /// For tests that rewrite their files many thousand times.
    pub fn in_memory(bytes: &[u8]) -> Self {
        Self::inside(tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir()).unwrap(), bytes)
    }

    fn inside(folder: TempDir, bytes: &[u8]) -> Self {
        let root = folder.path().canonicalize().unwrap();
        fs::write(root.join("disk.img"), bytes).unwrap();
        let settings = Settings { state_folder: Some(root.join("state/repair")), ..Settings::default() };
        Self { folder, image: root.join("disk.img"), settings }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().canonicalize().unwrap().join(name)
    }

    pub fn rename(&mut self, name: &str) {
        fs::rename(&self.image, self.path(name)).unwrap();
        self.image = self.path(name);
    }

    pub fn open(&self, access: Access) -> Result<Image, Error> {
        Image::open(&self.image, access, self.settings.clone())
    }

    pub fn fix(&self, patch: &Patch) -> Result<Written, Error> {
        self.open(Access::Write)?.apply(patch).map(Option::unwrap)
    }

    /// Starts a fix whose last write to the image fails.
    pub fn half_fix(&self, patch: &Patch) {
        let (image, last) = (self.image.clone(), patch.edits.last().unwrap().range.start / 512 * 512);
        let disk = WatchedDisk::new(move |_, step| {
            step.path == image && matches!(step.action, Action::Write { address, .. } if address >= last)
        });
        let mut image = Image::open(&self.image, Access::Write, Settings { disk, ..self.settings.clone() }).unwrap();
        assert!(matches!(image.apply(patch), Err(Error::Interrupted { .. })));
    }

    pub fn undo(&self) -> Result<Written, Error> {
        self.open(Access::Write)?.undo()
    }

    /// As `check` sees it, which cannot be told of a journal.
    pub fn is_unfinished(&self) -> bool {
        let settings = Settings { undo_file: None, ..self.settings.clone() };
        match Image::open(&self.image, Access::Read, settings).unwrap().require_finished() {
            Ok(()) => false,
            Err(Error::Unfinished { .. }) => true,
            Err(other) => panic!("{other}"),
        }
    }

    pub fn bytes(&self) -> Vec<u8> {
        fs::read(&self.image).unwrap()
    }

    /// The names in one of its folders, sorted.
    pub fn names(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(folder)).into_iter().flatten();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }
}

pub fn noise(len: usize) -> Vec<u8> {
    (0..len).map(|at| (at * 7 % 251) as u8).collect()
}

pub fn write_at(address: u64, bytes: &[u8]) -> Patch {
    let edit = Edit { range: address..address + bytes.len() as u64, content: Content::Bytes(bytes.into()) };
    Patch { edits: vec![edit], resize: None }
}

/// Every kind of edit, for an image of 20,000 bytes or more. The copy reads what the others overwrite.
pub fn mixed_patch() -> Patch {
    let mut patch = write_at(510, b"across");
    patch.edits.push(Edit { range: 3000..6000, content: Content::Fill(0) });
    patch.edits.push(Edit { range: 10_000..15_000, content: Content::Copy(100) });
    patch
}

pub fn patched(image: &[u8], patch: &Patch) -> Vec<u8> {
    let (mut image, len) = (image.to_vec(), patch.resize.map_or(image.len(), |len| len as usize));
    image.resize(len.max(image.len()), 0);
    Patch { resize: None, ..patch.clone() }.apply(&mut image).unwrap();
    image.truncate(len);
    image
}

/// Writes as another program would, with no regard for locks.
pub fn poke(path: &Path, address: u64, bytes: &[u8]) {
    use std::os::unix::fs::FileExt;
    fs::OpenOptions::new().write(true).open(path).unwrap().write_all_at(bytes, address).unwrap();
}
