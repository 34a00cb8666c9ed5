//! Just enough of the format to aim damage. Look things up first: the look-ups trust the image.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

/// Offsets within a directory slot.
pub mod slot {
    pub const ATTRIBUTES: u64 = 11;
    pub const CASE: u64 = 12;
    pub const NAME_SUM: u64 = 13;
    pub const FIRST_HIGH: u64 = 20;
    pub const FIRST_LOW: u64 = 26;
    pub const SIZE: u64 = 28;
    pub const LEN: u64 = 32;
}

pub const FREE: u64 = 0;
/// Cut to the width of a link when it is stored.
pub const END: u64 = 0x0FFF_FFFF;
pub const BAD: u64 = END - 8;
pub const DELETED: u8 = 0xE5;

pub struct Raw {
    file: File,
    pub width: u64,
    pub sector: u64,
    pub cluster: u64,
    pub clusters: u64,
    pub table_len: u64,
    tables: u64,
    reserved: u64,
    data: u64,
}

impl Raw {
    pub fn open(path: &Path) -> Self {
        let file = File::options().read(true).write(true).open(path).unwrap();
        let field = |at, len| read_number(&file, at, len);
        let either = |short, long| if field(short, 2) != 0 { field(short, 2) } else { field(long, 4) };
        let (sector, tables) = (field(11, 2), field(16, 1));
        let (cluster, reserved, table_len) = (sector * field(13, 1), sector * field(14, 2), sector * either(22, 36));
        let data = reserved + tables * table_len + (32 * field(17, 2)).next_multiple_of(sector);
        let clusters = (sector * either(19, 32) - data) / cluster;
        let width = match clusters {
            _ if field(22, 2) == 0 => 32,
            ..4085 => 12,
            _ => 16,
        };
        Self { file, width, sector, cluster, clusters, table_len, tables, reserved, data }
    }

    pub fn read(&self, at: u64, len: u64) -> Vec<u8> {
        let mut bytes = vec![0; len as usize];
        self.file.read_exact_at(&mut bytes, at).unwrap();
        bytes
    }

    pub fn write(&self, at: u64, bytes: &[u8]) {
        self.file.write_all_at(bytes, at).unwrap();
    }

    pub fn number(&self, at: u64, len: usize) -> u64 {
        read_number(&self.file, at, len)
    }

    pub fn set_number(&self, at: u64, len: usize, value: u64) {
        self.write(at, &value.to_le_bytes()[..len]);
    }

    pub fn zero(&self, at: u64, len: u64) {
        self.write(at, &vec![0; len as usize]);
    }

    /// Writes bytes that look random, and are the same each time.
    pub fn scramble(&self, at: u64, len: u64) {
        let mix = |n: u64| (n ^ n >> 29).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        self.write(at, &Vec::from_iter((at..at + len).map(|n| (mix(mix(n + 1)) >> 56) as u8)));
    }

    /// Writes to the boot sector and to its backup, if there is one.
    pub fn write_boot(&self, at: u64, bytes: &[u8]) {
        self.write(at, bytes);
        if self.width == 32 {
            self.write(6 * self.sector + at, bytes);
        }
    }

    /// Where the boot sector's drive number, flags, serial number and label are.
    pub fn extension(&self) -> u64 {
        if self.width == 32 { 64 } else { 36 }
    }

    pub fn table(&self, index: u64) -> u64 {
        self.reserved + index * self.table_len
    }

    fn link_mask(&self) -> u64 {
        (1 << self.width.min(28)) - 1
    }

    pub fn link(&self, cluster: u64) -> u64 {
        let bit = cluster * self.width;
        self.number(self.table(0) + bit / 8, 4) >> (bit % 8) & self.link_mask()
    }

    pub fn set_link_in(&self, table: u64, cluster: u64, link: u64) {
        let (at, shift) = (self.table(table) + cluster * self.width / 8, cluster * self.width % 8);
        self.set_number(at, 4, self.number(at, 4) & !(self.link_mask() << shift) | (link & self.link_mask()) << shift);
    }

    /// Sets a link in every table.
    pub fn set_link(&self, cluster: u64, link: u64) {
        (0..self.tables).for_each(|table| self.set_link_in(table, cluster, link));
    }

    pub fn cluster_at(&self, cluster: u64) -> u64 {
        self.data + (cluster - 2) * self.cluster
    }

    pub fn first(&self, entry: u64) -> u64 {
        self.number(entry + slot::FIRST_LOW, 2) | self.number(entry + slot::FIRST_HIGH, 2) << 16
    }

    pub fn set_first(&self, entry: u64, cluster: u64) {
        self.set_number(entry + slot::FIRST_LOW, 2, cluster);
        self.set_number(entry + slot::FIRST_HIGH, 2, cluster >> 16);
    }

    /// The clusters of a file or folder, by its short names. The root is "".
    pub fn chain(&self, path: &str) -> Vec<u64> {
        let first = if path.is_empty() { self.number(44, 4) } else { self.first(self.entry(path)) };
        let is_cluster = |link: &u64| (2..self.clusters + 2).contains(link);
        std::iter::successors(Some(first), |&cluster| Some(self.link(cluster)).filter(is_cluster)).collect()
    }

    /// The addresses of a folder's slots.
    pub fn slots(&self, folder: &str) -> Vec<u64> {
        if folder.is_empty() && self.width < 32 {
            return (self.table(self.tables)..self.data).step_by(32).collect();
        }
        let slots = |cluster| (self.cluster_at(cluster)..self.cluster_at(cluster + 1)).step_by(32);
        self.chain(folder).into_iter().flat_map(slots).collect()
    }

    /// The address of an entry, by its short names.
    pub fn entry(&self, path: &str) -> u64 {
        let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
        let (stem, extension) = name.split_once('.').unwrap_or((name, ""));
        let stored = format!("{stem:8}{extension:3}");
        let found = self.slots(folder).into_iter().find(|&at| self.read(at, 11) == stored.as_bytes());
        found.unwrap_or_else(|| panic!("there is no {path}"))
    }

    /// The addresses of the parts of a long name in the root, and then of its entry.
    pub fn long_name(&self, alias: &str) -> Vec<u64> {
        let (mut slots, entry) = (self.slots(""), self.entry(alias));
        slots.truncate(1 + slots.iter().position(|&at| at == entry).unwrap());
        let parts = slots.iter().rev().skip(1).take_while(|&at| self.number(at + slot::ATTRIBUTES, 1) == 0x0F).count();
        slots.split_off(slots.len() - 1 - parts)
    }

    /// The address of the slot that ends a folder.
    pub fn end_of(&self, folder: &str) -> u64 {
        self.slots(folder).into_iter().find(|&at| self.number(at, 1) == 0).unwrap()
    }

    /// Wipes an entry and leaves its chain allocated.
    pub fn orphan(&self, path: &str) {
        let entry = self.entry(path);
        self.zero(entry, slot::LEN);
        self.write(entry, &[DELETED]);
    }
}

fn read_number(file: &File, at: u64, len: usize) -> u64 {
    let mut bytes = [0; 8];
    file.read_exact_at(&mut bytes[..len], at).unwrap();
    u64::from_le_bytes(bytes)
}
