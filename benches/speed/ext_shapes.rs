//! Ordinary ext volumes, and shapes that hurt checkers.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;
use std::process::Command;

use crate::ext_writer::{self, Entry, Kind, Writer};
use crate::measure::{Random, execute};
use crate::race::copy;

const FAULTS: usize = 100;
const HOLES: usize = 240;
const FILES_PER_FOLDER: usize = 100;

pub struct Shape {
    pub name: &'static str,
    pub sizes: &'static [(&'static str, usize)],
    /// Makes a healthy `image` of some size in a folder. Gives the debugfs commands that damage it.
    pub make: fn(&Path, usize, &mut Random) -> Vec<String>,
}

pub const SHAPES: [Shape; 9] = [
    Shape { name: "files", sizes: &[("1k", 1_000), ("200k", 200_000), ("1m", 1_000_000)], make: ordinary },
    Shape { name: "empty", sizes: &[("256g", 256), ("2t", 2048)], make: nearly_empty },
    Shape { name: "wide", sizes: &[("50k", 50_000), ("500k", 500_000)], make: wide },
    Shape { name: "deep", sizes: &[("500", 500), ("5k", 5_000)], make: deep },
    Shape { name: "orphans", sizes: &[("5k", 5_000), ("50k", 50_000)], make: orphans },
    Shape { name: "shared", sizes: SHARED, make: |folder, blocks, _| shared(folder, "ext4", blocks) },
    Shape { name: "shared-ext2", sizes: SHARED, make: |folder, blocks, _| shared(folder, "ext2", blocks) },
    Shape { name: "holes", sizes: &[("50k", 50_000)], make: |folder, count, random| holes(folder, count, 8, random) },
    Shape { name: "specks", sizes: &[("50k", 50_000)], make: |folder, count, random| holes(folder, count, 3, random) },
];

const SHARED: &[(&str, usize)] = &[("100k", 100_000), ("1m", 1_000_000)];

/// Copies `image` to `damaged`, and runs these debugfs commands on that.
pub fn damaged_copy(folder: &Path, commands: &[String]) {
    copy(folder, "image", "damaged");
    fs::write(folder.join("commands"), commands.join("\n") + "\n").unwrap();
    execute(folder, "debugfs", &["-w", "-f", "commands", "damaged"], 0);
}

fn files(writer: &mut Writer, count: usize, random: &mut Random) -> Vec<Entry> {
    (0..count).map(|number| writer.file(format!("file-{number}.data"), 1 + random.below(10_000))).collect()
}

/// Lost inodes, wrong counts, and extents that lie outside the volume.
fn damage_files(inodes: &[usize], most: usize, random: &mut Random) -> Vec<String> {
    let kinds = ["clri INODE", "sif INODE links_count 7", "sif INODE blocks 2", "sif INODE block[5] 0x7FFFFFFF"];
    let faults = kinds.iter().cycle().take(most.min(inodes.len() / FAULTS));
    faults.map(|kind| kind.replace("INODE", &format!("<{}>", inodes[random.below(inodes.len())]))).collect()
}

pub fn ordinary(folder: &Path, count: usize, random: &mut Random) -> Vec<String> {
    let mut inodes = Vec::new();
    ext_writer::write(folder, count, |writer, [top, root]| {
        let folders = Vec::from_iter((0..count / FILES_PER_FOLDER).map(|number| {
            let (inode, entries) = (writer.new_inode(), files(writer, FILES_PER_FOLDER, random));
            writer.folder([inode, top], &entries);
            inodes.extend(entries.iter().map(|entry| entry.inode));
            Entry { name: format!("folder-{number}"), inode, kind: Kind::Folder }
        }));
        writer.folder([top, root], &folders);
    });
    damage_files(&inodes, 10 * FAULTS, random)
}

fn nearly_empty(folder: &Path, gibibytes: usize, _: &mut Random) -> Vec<String> {
    fs::create_dir(folder.join("source")).unwrap();
    (0..FILES_PER_FOLDER).for_each(|number| fs::write(folder.join(format!("source/{number}")), "data").unwrap());
    format(folder, &format!("-t ext4 -b 4096 -E lazy_itable_init=1,lazy_journal_init=1 image {gibibytes}G"));
    let last_block = (gibibytes << 18) - 1;
    vec!["unlink 1".into(), "sif 2 links_count 7".into(), format!("setb {last_block}")]
}

/// Gives the inodes of the files.
fn one_folder(folder: &Path, count: usize, random: &mut Random) -> Vec<usize> {
    let mut entries = Vec::new();
    ext_writer::write(folder, count, |writer, top| {
        entries = files(writer, count, random);
        writer.folder(top, &entries);
    });
    entries.iter().map(|entry| entry.inode).collect()
}

fn wide(folder: &Path, count: usize, random: &mut Random) -> Vec<String> {
    let mut damage = damage_files(&one_folder(folder, count, random), FAULTS, random);
    damage.extend((0..FAULTS).map(|_| format!("unlink top/file-{}.data", random.below(count))));
    damage
}

/// Each level has a file. The damage cuts the lower half off, and hits files with long paths.
fn deep(folder: &Path, depth: usize, random: &mut Random) -> Vec<String> {
    let (mut levels, mut inodes) = (Vec::new(), Vec::new());
    ext_writer::write(folder, 2 * depth, |writer, [mut inode, mut parent]| {
        for level in 1..=depth {
            let (mut entries, child) = (files(writer, 1, random), writer.new_inode());
            inodes.push(entries[0].inode);
            entries.extend((level < depth).then(|| Entry { name: "down".into(), inode: child, kind: Kind::Folder }));
            writer.folder([inode, parent], &entries);
            levels.push(inode);
            (inode, parent) = (child, inode);
        }
    });
    [damage_files(&inodes, FAULTS, random), vec![format!("cd <{}>", levels[depth / 2]), "unlink down".into()]].concat()
}

/// All files are deleted while they are open, and so is their folder.
fn orphans(folder: &Path, count: usize, random: &mut Random) -> Vec<String> {
    let mut commands =
        Vec::from(["kill_file top", "sif top links_count 0", "unlink top", "sif / links_count 3"].map(String::from));
    let mut next = 0;
    for inode in one_folder(folder, count, random) {
        commands.extend([format!("sif <{inode}> links_count 0"), format!("sif <{inode}> dtime @{next}")]);
        next = inode;
    }
    commands.push(format!("ssv last_orphan {next}"));
    commands
}

/// The blocks have 1 KiB, and hold data that a fix has to copy.
fn shared(folder: &Path, kind: &str, blocks: usize) -> Vec<String> {
    fs::create_dir(folder.join("source")).unwrap();
    let [mut first, _] = ["source/first", "source/second"].map(|path| File::create(folder.join(path)).unwrap());
    io::copy(&mut io::repeat(b'x').take(1024 * blocks as u64), &mut first).unwrap();
    format(folder, &format!("-t {kind} -b 1024 -N 4096 image {}", blocks * 5 / 2));
    vec!["copy_inode first second".into()]
}

/// What ddrescue leaves of a failing disk: zeroed stretches of 1 to `2^most` blocks. A tenth start among the inodes.
fn holes(folder: &Path, count: usize, most: usize, random: &mut Random) -> Vec<String> {
    for number in 0..count {
        let parent = folder.join(format!("source/folder-{}", number / FILES_PER_FOLDER));
        fs::create_dir_all(&parent).unwrap();
        fs::write(parent.join(format!("file-{number}.data")), vec![b'x'; 1 + random.below(12_000)]).unwrap();
    }
    format(folder, &format!("-t ext4 -b 4096 -I 256 -N {} image {}", count + count / 4, 5 * count));
    let layout = Command::new("dumpe2fs").arg(folder.join("image")).output().unwrap().stdout;
    let layout = String::from_utf8(layout).unwrap();
    let table: usize = layout.split_once("Inode table at ").unwrap().1.split_once('-').unwrap().0.parse().unwrap();
    let stretches = (0..HOLES).map(|number| {
        let start = table + 1 + random.below(if number % 10 == 0 { count / 16 } else { 2 * count });
        start..start + (1 << random.below(most + 1))
    });
    stretches.flatten().map(|block| format!("zap_block {block}")).collect()
}

pub fn format(folder: &Path, options: &str) {
    execute(folder, "mke2fs", &Vec::from_iter(["-q", "-d", "source"].into_iter().chain(options.split(' '))), 0);
    fs::remove_dir_all(folder.join("source")).unwrap();
}
