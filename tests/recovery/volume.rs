//! A small volume, and the tree that it was made from.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::files::{self, Files, contents};
use crate::programs::{REPAIR, must, run};

pub const EXT2: &str = "mke2fs -q -t ext2 -b 4096 -I 256 -d source image 16M";
pub const EXT4: &str = "mke2fs -q -t ext4 -b 4096 -I 256 -O inline_data -d source image 16M";
pub const FAT16: &str = "mkfs.fat -C -F 16 -s 8 image 32768 && mcopy -spm -i image source/* ::";
pub const FAT32: &str = "mkfs.fat -C -F 32 -s 1 image 40960 && mcopy -spm -i image source/* ::";
pub const ALL: [&str; 4] = [EXT2, EXT4, FAT16, FAT32];

pub struct Volume {
    pub files: Files,
    folder: TempDir,
}

impl Volume {
    pub fn new(format: &str) -> Self {
        Self::prepared("true", format)
    }

    /// `script` runs in the source, before the volume is made.
    pub fn prepared(script: &str, format: &str) -> Self {
        let mut volume = Self { files: Files::new(), folder: tempfile::tempdir().unwrap() };
        fs::create_dir_all(volume.path("source/docs/deep")).unwrap();
        let paths = ["big", "README.TXT", "tiny.c", "docs/note", "docs/deep/Résumé of the year.pdf", "empty", "short"];
        for (path, len) in paths.into_iter().zip([2_500_000, 9000, 5, 20_000, 4096, 0, 100]) {
            fs::write(volume.path("source").join(path), contents(path, len)).unwrap();
        }
        volume.shell(&format!("(cd source && {script}) && {format}"));
        volume.files = volume.read("source");
        volume
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder().join(name)
    }

    #[track_caller]
    pub fn shell(&self, script: &str) -> String {
        must(self.folder(), "sh", &["-c", &format!("export TZ=UTC; {script}")])
    }

    #[track_caller]
    pub fn expect(&self, code: i32, line: &str) -> String {
        let outcome = run(self.folder(), REPAIR, &Vec::from_iter(line.split(' ')));
        assert_eq!(outcome.code, code, "{line}: {}", outcome.text);
        outcome.text
    }

    /// The files below a folder, less an empty lost+found.
    pub fn read(&self, folder: &str) -> Files {
        let mut found = files::read(&self.path(folder));
        found.remove("lost+found/");
        found
    }

    pub fn bytes(&self) -> Vec<u8> {
        fs::read(self.path("image")).unwrap()
    }

    /// The first byte of the image where this stands.
    pub fn find(&self, bytes: &[u8]) -> u64 {
        self.bytes().windows(bytes.len()).position(|window| window == bytes).unwrap() as u64
    }

    pub fn write(&self, at: u64, bytes: &[u8]) {
        File::options().write(true).open(self.path("image")).unwrap().write_all_at(bytes, at).unwrap();
    }

    /// Reads an image back with the format's own tools, once its checker has passed it.
    #[track_caller]
    pub fn read_back(&self, format: &str, image: &str) -> Files {
        self.shell(&match format.starts_with("mke2fs") {
            true => format!("e2fsck -fn {image} && mkdir back && debugfs -R 'rdump / back' {image}"),
            false => format!("fsck.fat -n {image} && mkdir back && mcopy -s -i {image} '::*' back"),
        });
        let found = self.read("back");
        fs::remove_dir_all(self.path("back")).unwrap();
        found
    }
}
