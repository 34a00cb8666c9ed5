//! An image in a temporary folder.

use std::fs;
use std::path::PathBuf;

use repair_store::Settings;
use tempfile::TempDir;

pub struct Scratch {
    pub image: PathBuf,
    pub settings: Settings,
    _folder: TempDir,
}

impl Scratch {
    pub fn new(bytes: &[u8]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let image = folder.path().join("image");
        fs::write(&image, bytes).unwrap();
        Self { image, settings: Settings { state_folder: None, ..Settings::default() }, _folder: folder }
    }

    /// The length comes first, since a forged journal can make the file huge.
    pub fn holds(&self, bytes: &[u8]) -> bool {
        self.image.metadata().unwrap().len() == bytes.len() as u64 && fs::read(&self.image).unwrap() == bytes
    }
}
