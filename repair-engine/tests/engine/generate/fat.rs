//! Small, healthy FAT volumes. Random bytes would never get past the boot sector.
//!
//! The fuzz targets use this file too, so it depends on nothing.

const SECTOR: usize = 512;
const SLOT: usize = 32;
const END: usize = 0x0FFF_FFFF;
const LABEL: &[u8; 11] = b"FUZZ       ";
const FILE: u8 = 0x20;
const FOLDER: u8 = 0x10;
const VOLUME_LABEL: u8 = 0x08;
/// Files and folders lie below this cluster.
const USED_CLUSTERS: usize = 12;

/// A volume with one sector to a cluster.
pub struct Volume {
    pub image: Vec<u8>,
    /// The addresses of the sectors that hold anything but zeros, which is where edits matter.
    sectors_in_use: Vec<usize>,
    width: usize,
    tables: [usize; 2],
    data: usize,
}

impl Volume {
    pub fn new(width: usize) -> Self {
        // Only the number of clusters tells FAT16 from FAT12.
        let clusters = if width == 16 { 4_100 } else { 40 };
        let (reserved, root_sectors) = if width == 32 { (8, 0) } else { (1, 1) };
        let table_sectors = ((clusters + 2) * width).div_ceil(8 * SECTOR);
        let data = (reserved + 2 * table_sectors + root_sectors) * SECTOR;
        let tables = [reserved * SECTOR, (reserved + table_sectors) * SECTOR];
        let mut volume =
            Self { image: vec![0; data + clusters * SECTOR], sectors_in_use: Vec::new(), width, tables, data };

        volume.write(0, b"\xEB\x58\x90repair  \x00\x02\x01");
        volume.number(14, 2, reserved);
        volume.number(16, 1, 2);
        volume.number(17, 2, root_sectors * SECTOR / SLOT);
        volume.number(19, 2, data / SECTOR + clusters);
        volume.number(21, 1, 0xF8);
        volume.number(if width == 32 { 36 } else { 22 }, 2, table_sectors);
        let extension = [&b"\x80\x00\x29\x01\x02\x03\x04"[..], LABEL, format!("FAT{width}   ").as_bytes()].concat();
        volume.write(if width == 32 { 64 } else { 36 }, &extension);
        volume.number(510, 2, 0xAA55);
        if width == 32 {
            volume.add_fat32_sectors(clusters);
        }
        volume.add_tree();

        let is_in_use = |&at: &usize| volume.image[at..at + SECTOR].iter().any(|&byte| byte != 0);
        volume.sectors_in_use = (0..volume.image.len()).step_by(SECTOR).filter(is_in_use).collect();
        volume
    }

    fn add_fat32_sectors(&mut self, clusters: usize) {
        self.write(44, &[2, 0, 0, 0, 1, 0, 6, 0]);
        self.image.copy_within(..SECTOR, 6 * SECTOR);
        self.write(SECTOR, b"RRaA");
        self.write(SECTOR + 484, b"rrAa");
        self.number(SECTOR + 488, 4, clusters + 2 - USED_CLUSTERS);
        self.number(SECTOR + 492, 4, USED_CLUSTERS);
        self.number(SECTOR + 510, 2, 0xAA55);
        self.chain(&[2]);
    }

    fn add_tree(&mut self) {
        self.link(0, END - 7);
        self.link(1, END);
        let root = if self.width == 32 { self.cluster(2) } else { self.data - SECTOR };
        self.entry(root, LABEL, VOLUME_LABEL, 0, 0);
        self.file(root + SLOT, b"PLAIN   BIN", &[3, 4, 7]);
        self.long_name(root + 2 * SLOT, "A name in two parts", b"ANAMEI~1   ");
        self.file(root + 4 * SLOT, b"ANAMEI~1   ", &[5]);
        self.folder(root + 5 * SLOT, b"OUTER      ", &[6, 9], 0);
        self.folder(self.cluster(6) + 2 * SLOT, b"INNER      ", &[8], 6);
        (3..SECTOR / SLOT).for_each(|slot| self.write(self.cluster(6) + slot * SLOT, &[0xE5]));
        self.file(self.cluster(9), b"LATE    TXT", &[10]);
        self.file(self.cluster(8) + 2 * SLOT, b"LEAF    TXT", &[11]);
    }

    fn file(&mut self, at: usize, name: &[u8; 11], chain: &[usize]) {
        self.entry(at, name, FILE, chain[0], chain.len() * SECTOR - 100);
        self.chain(chain);
        chain.iter().for_each(|&cluster| self.write(self.cluster(cluster), b"contents"));
    }

    fn folder(&mut self, at: usize, name: &[u8; 11], chain: &[usize], parent: usize) {
        self.entry(at, name, FOLDER, chain[0], 0);
        self.chain(chain);
        self.entry(self.cluster(chain[0]), b".          ", FOLDER, chain[0], 0);
        self.entry(self.cluster(chain[0]) + SLOT, b"..         ", FOLDER, parent, 0);
    }

    fn entry(&mut self, at: usize, name: &[u8; 11], attributes: u8, first: usize, size: usize) {
        self.write(at, name);
        self.write(at + 11, &[attributes]);
        self.number(at + 26, 2, first);
        self.number(at + 28, 4, size);
    }

    /// Writes the two parts of a name of 14 to 25 letters.
    fn long_name(&mut self, at: usize, name: &str, alias: &[u8; 11]) {
        let sum = alias.iter().fold(0_u8, |sum, &byte| sum.rotate_right(1).wrapping_add(byte));
        let mut units: Vec<u8> = name.encode_utf16().chain([0]).flat_map(u16::to_le_bytes).collect();
        units.resize(52, 0xFF);
        for (at, mark, units) in [(at, 0x42, &units[26..]), (at + SLOT, 1, &units[..26])] {
            self.write(at, &[&[mark], &units[..10], &[0x0F, 0, sum], &units[10..22], &[0, 0], &units[22..]].concat());
        }
    }

    fn chain(&mut self, clusters: &[usize]) {
        for (position, &cluster) in clusters.iter().enumerate() {
            self.link(cluster, clusters.get(position + 1).copied().unwrap_or(END));
        }
    }

    /// Sets a link that is still zero.
    fn link(&mut self, cluster: usize, link: usize) {
        for table in self.tables {
            for bit in 0..self.width {
                let at = cluster * self.width + bit;
                self.image[table + at / 8] |= ((link >> bit & 1) as u8) << (at % 8);
            }
        }
    }

    fn cluster(&self, cluster: usize) -> usize {
        self.data + (cluster - 2) * SECTOR
    }

    fn number(&mut self, at: usize, len: usize, value: usize) {
        self.write(at, &value.to_le_bytes()[..len]);
    }

    fn write(&mut self, at: usize, bytes: &[u8]) {
        self.image[at..at + bytes.len()].copy_from_slice(bytes);
    }

    /// The image after some edits. Each is a sector, an offset of nine bits, a length, and that many bytes.
    pub fn edited(&self, mut edits: &[u8]) -> Vec<u8> {
        let mut image = self.image.clone();
        while let [sector, offset, control, rest @ ..] = edits {
            let [sector, offset, control] = [*sector, *offset, *control].map(usize::from);
            let at = self.sectors_in_use[sector % self.sectors_in_use.len()] + offset + 256 * (control & 1);
            let (bytes, later) = rest.split_at(rest.len().min(1 + (control >> 1 & 15)));
            image[at..at + bytes.len()].copy_from_slice(bytes);
            // Damage that both tables share is repaired differently, and chance would seldom make it.
            if control & 0x80 != 0 && (self.tables[0]..self.tables[1]).contains(&at) {
                image[at - self.tables[0] + self.tables[1]..][..bytes.len()].copy_from_slice(bytes);
            }
            edits = later;
        }
        image
    }
}
