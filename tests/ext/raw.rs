//! Finds structures in an image, and damages them behind the back of their checksums.

use std::fs::File;
use std::os::unix::fs::FileExt;

use crate::volume::Volume;

/// Of the volumes that are damaged.
pub const BLOCK: u64 = 1024;
pub const SUPERBLOCK: u64 = 1024;
pub const DESCRIPTORS: u64 = 2048;
/// The offset of an inode's pointers, or of the root of its extent tree.
pub const MAP: u64 = 0x28;

/// The number that follows `label`.
#[track_caller]
pub fn number_after(text: &str, label: &str) -> u64 {
    let (_, rest) = text.split_once(label).unwrap_or_else(|| panic!("no {label:?} in:\n{text}"));
    let digits = rest.trim_start().split(|letter: char| !letter.is_ascii_alphanumeric()).next().unwrap();
    digits.strip_prefix("0x").map_or_else(|| digits.parse(), |digits| u64::from_str_radix(digits, 16)).unwrap()
}

impl Volume {
    pub fn read(&self, at: u64, len: u64) -> Vec<u8> {
        let mut bytes = vec![0; len as usize];
        File::open(self.path("image")).unwrap().read_exact_at(&mut bytes, at).unwrap();
        bytes
    }

    pub fn write(&self, at: u64, bytes: &[u8]) {
        File::options().write(true).open(self.path("image")).unwrap().write_all_at(bytes, at).unwrap();
    }

    pub fn word(&self, at: u64) -> u64 {
        u32::from_le_bytes(self.read(at, 4).try_into().unwrap()).into()
    }

    pub fn set_word(&self, at: u64, value: u64) {
        self.write(at, &value.to_le_bytes()[..4]);
    }

    pub fn flip(&self, at: u64, bit: u8) {
        self.write(at, &[self.read(at, 1)[0] ^ 1 << bit]);
    }

    pub fn zero(&self, at: u64, len: u64) {
        self.write(at, &vec![0; len as usize]);
    }

    pub fn scramble(&self, at: u64, len: u64) {
        self.write(at, &Vec::from_iter((1..=len).map(|n| ((n * n).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 56) as u8)));
    }

    /// A number that debugfs shows of an inode.
    #[track_caller]
    pub fn stat(&self, path: &str, label: &str) -> u64 {
        number_after(&self.ask(&format!("stat {path}")), label)
    }

    pub fn inode(&self, path: &str) -> u64 {
        self.stat(path, "Inode:")
    }

    pub fn inode_at(&self, path: &str) -> u64 {
        let place = self.ask(&format!("imap {path}"));
        number_after(&place, "located at block") * BLOCK + number_after(&place, "offset")
    }

    pub fn block(&self, path: &str, logical: u64) -> u64 {
        number_after(&self.ask(&format!("bmap {path} {logical}")), "")
    }

    pub fn block_at(&self, path: &str, logical: u64) -> u64 {
        self.block(path, logical) * BLOCK
    }

    /// The address of the first block below the root of an extent tree.
    pub fn first_node(&self, path: &str) -> u64 {
        self.stat(path, "(ETB0):") * BLOCK
    }

    /// Unlinks a file, and leaves no trace of the entry from which its name could be restored.
    pub fn remove_name(&self, path: &str) {
        let (folder, name) = path.rsplit_once('/').unwrap_or(("/", path));
        let is_inline = self.stat(folder, "Flags:") & 1 << 28 != 0;
        let entry = (!is_inline).then(|| self.entry_at(folder, name));
        self.edit(&format!("unlink {path}"));
        if let Some(entry) = entry {
            self.zero(entry, 8 + name.len() as u64);
        }
    }

    /// The address of an entry in the first block of a directory.
    pub fn entry_at(&self, folder: &str, name: &str) -> u64 {
        let mut at = self.block_at(folder, 0);
        while self.read(at + 8, self.word(at + 4) >> 16 & 0xFF) != name.as_bytes() {
            assert!(self.word(at + 4) != 0, "{folder} has no {name}");
            at += self.word(at + 4) & 0xFFFF;
        }
        at
    }
}
