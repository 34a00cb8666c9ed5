//! Fills an ext4 volume in linear time, where mke2fs and debugfs search a directory for every name that they add.
//!
//! Only inodes and directory blocks are written here. e2fsprogs adds the bitmaps, counts, indexes and checksums.

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;

use crate::measure::execute;

const BLOCK: usize = 4096;
const INODE: usize = 256;
const DESCRIPTOR: usize = 64;
const ROOT: usize = 2;
/// Left free in a directory block, for its checksum.
const TAIL: usize = 12;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    File = 1,
    Folder = 2,
}

pub struct Entry {
    pub name: String,
    pub inode: usize,
    pub kind: Kind,
}

pub struct Writer {
    image: File,
    inodes_per_group: usize,
    inode_tables: Vec<usize>,
    next_inode: usize,
    /// The lowest last.
    free_blocks: Vec<Range<usize>>,
}

/// Formats `image` in `folder`, and lets `fill` write the folder `/top`, whose inode it is given with its parent's.
pub fn write(folder: &Path, inodes: usize, fill: impl FnOnce(&mut Writer, [usize; 2])) {
    let run = |program, line: &str, code| execute(folder, program, &Vec::from_iter(line.split(' ')), code);
    let (inodes, features) = (inodes + inodes / 4 + 100, "64bit,^metadata_csum,^metadata_csum_seed,^uninit_bg");
    let blocks = (4 * inodes).max(16_384);
    run("mke2fs", &format!("-q -t ext4 -b {BLOCK} -I {INODE} -N {inodes} -O {features} image {blocks}"), 0);

    let mut writer = Writer::open(&folder.join("image"));
    let top = writer.new_inode();
    fill(&mut writer, [top, ROOT]);
    execute(folder, "debugfs", &["-w", "-R", &format!("ln <{top}> top"), "image"], 0);
    run("e2fsck", "-fy image", 1);
    run("tune2fs", "-O metadata_csum image", 0);
    // Indexing counts as a repair only for some sizes of directory.
    execute(folder, "sh", &["-c", "e2fsck -fyD image || test $? = 1"], 0);
}

impl Writer {
    fn open(path: &Path) -> Self {
        let image = File::options().read(true).write(true).open(path).unwrap();
        let word = |at: usize| {
            let mut bytes = [0; 4];
            image.read_exact_at(&mut bytes, at as u64).unwrap();
            u32::from_le_bytes(bytes) as usize
        };
        let [inodes, free_inodes, inodes_per_group] = [0, 0x10, 0x28].map(|offset| word(1024 + offset));
        let (mut inode_tables, mut free_blocks) = (Vec::new(), Vec::<Range<usize>>::new());
        for group in 0..inodes / inodes_per_group {
            let (descriptor, mut bitmap) = (BLOCK + group * DESCRIPTOR, [0; BLOCK]);
            inode_tables.push(word(descriptor + 8));
            image.read_exact_at(&mut bitmap, (word(descriptor) * BLOCK) as u64).unwrap();
            for bit in (0..8 * BLOCK).filter(|bit| bitmap[bit / 8] >> (bit % 8) & 1 == 0) {
                let block = group * 8 * BLOCK + bit;
                match free_blocks.last_mut() {
                    Some(run) if run.end == block => run.end += 1,
                    _ => free_blocks.push(block..block + 1),
                }
            }
        }
        free_blocks.reverse();
        Self { image, inodes_per_group, inode_tables, next_inode: inodes - free_inodes + 1, free_blocks }
    }

    pub fn new_inode(&mut self) -> usize {
        self.next_inode += 1;
        self.next_inode - 1
    }

    /// Its data is left as a hole in the image, since no checker reads it.
    pub fn file(&mut self, name: String, size: usize) -> Entry {
        let inode = self.new_inode();
        self.store(inode, 0o100_644, 1, size);
        Entry { name, inode, kind: Kind::File }
    }

    pub fn folder(&mut self, [inode, parent]: [usize; 2], entries: &[Entry]) {
        let dots =
            [(".", inode), ("..", parent)].map(|(name, inode)| Entry { name: name.into(), inode, kind: Kind::Folder });
        let length = |entry: &Entry| 8 + entry.name.len().next_multiple_of(4);
        let (mut bytes, mut entries_left) = (Vec::new(), dots.iter().chain(entries).peekable());
        while let Some(entry) = entries_left.next() {
            let (start, room) = (bytes.len(), BLOCK - bytes.len() % BLOCK);
            let next_fits = entries_left.peek().is_some_and(|next| length(entry) + length(next) + TAIL <= room);
            let length = if next_fits { length(entry) } else { room };
            bytes.extend(words(&[entry.inode, length | entry.name.len() << 16 | (entry.kind as usize) << 24]));
            bytes.extend(entry.name.bytes());
            bytes.resize(start + length, 0);
        }
        let links = 2 + entries.iter().filter(|entry| entry.kind == Kind::Folder).count();
        let first = self.store(inode, 0o040_755, links, bytes.len());
        self.image.write_all_at(&bytes, (first * BLOCK) as u64).unwrap();
    }

    /// Writes an inode with one new extent, and gives that extent's first block.
    fn store(&mut self, inode: usize, mode: usize, links: usize, size: usize) -> usize {
        const TIME: usize = 1_700_000_000;
        const HAS_EXTENTS: usize = 0x8_0000;
        let blocks = size.div_ceil(BLOCK);
        while self.free_blocks.pop_if(|run| run.len() < blocks).is_some() {}
        let run = self.free_blocks.last_mut().expect("the volume is full");
        let first = run.start;
        run.start += blocks;

        let mut bytes = words(&[mode, size, TIME, TIME, TIME, 0, links << 16, blocks * BLOCK / 512, HAS_EXTENTS, 0]);
        bytes.extend(words(&[0x1_F30A, 4, 0, 0, blocks, first]));
        bytes.resize(128, 0);
        // The size of the fields beyond the first 128 bytes.
        bytes.push(32);
        let (group, index) = ((inode - 1) / self.inodes_per_group, (inode - 1) % self.inodes_per_group);
        self.image.write_all_at(&bytes, (self.inode_tables[group] * BLOCK + index * INODE) as u64).unwrap();
        first
    }
}

fn words(values: &[usize]) -> Vec<u8> {
    values.iter().flat_map(|&value| (value as u32).to_le_bytes()).collect()
}
