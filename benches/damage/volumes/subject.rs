//! Healthy volumes of 320 files, as the formats' own writers make them.

use std::collections::{BTreeSet, VecDeque};
use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use fastrand::Rng;
use tempfile::TempDir;

use crate::family::Family::{self, Exfat, Ext, Fat};
use crate::family::Files;
use crate::mount::{Mount, can_mount};
use crate::programs::must;
use crate::{e2fsprogs, fuse};

pub const SECTOR: usize = 512;
/// Starts each sector of a file, which tells it from metadata.
const MARK: &[u8] = b"<contents>";
const FOLDERS: usize = 16;
/// The files that are written first, and those whose writes a power cut may lose.
const BATCHES: [usize; 2] = [300, 20];

pub struct Format {
    pub name: &'static str,
    pub family: Family,
    options: &'static str,
    mebibytes: u64,
    /// Whether a driver writes it, in pieces and among files that are deleted again.
    is_aged: bool,
}

const fn format(name: &'static str, family: Family, options: &'static str, mebibytes: u64, is_aged: bool) -> Format {
    Format { name, family, options, mebibytes, is_aged }
}

pub const FORMATS: [Format; 8] = [
    format("files/fat12", Fat, "-F12", 12, false),
    format("files/fat16", Fat, "-F16", 24, false),
    format("files/fat32", Fat, "-F32", 36, false),
    format("files/ext2", Ext, "ext2 -N 1024", 24, false),
    format("files/ext4", Ext, "ext4 -N 1024", 24, false),
    format("files/ext3-aged", Ext, "ext3 -N 1024 -J size=1", 24, true),
    format("files/ext4-aged", Ext, "ext4 -N 1024 -b 4096 -O ^has_journal -E lazy_itable_init=0", 32, true),
    format("files/exfat", Exfat, "-c4K", 24, true),
];

pub struct Subject {
    pub family: Family,
    /// It holds the file `image`.
    pub folder: TempDir,
    pub files: Files,
    pub bytes: Vec<u8>,
    /// The image before its last files were written.
    pub earlier: Vec<u8>,
    /// The addresses of the sectors that are neither blank nor a file's.
    pub metadata: Vec<usize>,
}

impl Subject {
    /// Nothing if it needs a mount, and this system allows none.
    pub fn new(format: &Format, seed: u64) -> Option<Self> {
        let (temporary, random) = (tempfile::tempdir().unwrap(), &mut Rng::with_seed(seed));
        let (folder, family) = (temporary.path(), format.family);
        let mut folders = vec![String::new()];
        for number in 0..FOLDERS {
            folders.push(format!("{}folder {number}/", random.choice(&folders).unwrap()));
        }
        let mut numbers = 0..;
        let [first, last] = BATCHES
            .map(|count| Files::from_iter(numbers.by_ref().take(count).map(|number| file(number, &folders, random))));

        format.make(folder);
        format.add(folder, &folders[1..], &first, random)?;
        if family == Ext && !format.is_aged {
            e2fsprogs::index(folder);
        }
        let earlier = fs::read(folder.join("image")).unwrap();
        format.add(folder, &[], &last, random)?;
        let files = Files::from_iter(first.into_iter().chain(last));
        assert!(family.accepts(folder, "image") && family.files(folder) == files, "{} is not as written", format.name);

        let bytes = fs::read(folder.join("image")).unwrap();
        let is_metadata =
            |sector: &[u8]| sector != [0; SECTOR] && sector != [0xFF; SECTOR] && !sector.starts_with(MARK);
        let metadata = (0..bytes.len()).step_by(SECTOR).filter(|&at| is_metadata(&bytes[at..at + SECTOR])).collect();
        Some(Self { family, folder: temporary, files, bytes, earlier, metadata })
    }
}

/// Half of all files lie in one folder. Most are small, and a few have up to 400 kB.
fn file(number: usize, folders: &[String], random: &mut Rng) -> (String, Vec<u8>) {
    let folder = if random.bool() { &folders[1] } else { random.choice(folders).unwrap() };
    let names = [format!("P{number}.JPG"), format!("notes-{number}.txt"), format!("Grüße from holiday {number}.odt")];
    let len = (600.0 * (1.0 - random.f64()).powf(-1.1)).min(400_000.0) as usize;
    // The last sector needs room for its mark too.
    let len = len.max(len / SECTOR * SECTOR + MARK.len());
    let contents = (0..len).map(|at| MARK.get(at % SECTOR).copied().unwrap_or_else(|| random.u8(..))).collect();
    (format!("{folder}{}", random.choice(names).unwrap()), contents)
}

impl Format {
    fn make(&self, folder: &Path) {
        File::create(folder.join("image")).unwrap().set_len(self.mebibytes << 20).unwrap();
        match self.family {
            Ext => e2fsprogs::format(folder, self.mebibytes << 20, self.options),
            Fat => drop(must(folder, "mkfs.fat", &["--invariant", self.options, "image"])),
            Exfat => drop(must(folder, "mkfs.exfat", &[self.options, "image"])),
        }
    }

    fn add(&self, folder: &Path, folders: &[String], files: &Files, random: &mut Rng) -> Option<()> {
        match self.family {
            Exfat => fuse::mounted(folder, SECTOR, &[], |top| age(top, folders, files, random)).ok()?,
            Ext if self.is_aged => {
                let mount = can_mount().then(|| Mount::new(folder, "image", "defaults"))?;
                age(&mount.top, folders, files, random);
            }
            Ext => {
                let mut commands =
                    Vec::from_iter(folders.iter().map(|it| format!("mkdir \"{}\"", it.trim_end_matches('/'))));
                for (number, (path, contents)) in files.iter().enumerate() {
                    fs::write(folder.join(number.to_string()), contents).unwrap();
                    let (parent, name) = path.rsplit_once('/').unwrap_or(("", path));
                    commands.push(format!("cd \"/{parent}\"; write {number} \"{name}\""));
                }
                e2fsprogs::edit(folder, &commands.join("; "));
            }
            Fat => {
                for path in folders {
                    must(folder, "mmd", &["-i", "image", &format!("::{}", path.trim_end_matches('/'))]);
                }
                for (path, contents) in files {
                    fs::write(folder.join("next"), contents).unwrap();
                    must(folder, "mcopy", &["-i", "image", "next", &format!("::{path}")]);
                }
            }
        }
        Some(())
    }
}

/// A dozen files at a time grow in turns and are then renamed, while others come and go between their pieces.
fn age(top: &Path, folders: &[String], files: &Files, random: &mut Rng) {
    const PIECE: usize = 8192;
    let append = |path: &Path, bytes: &[u8]| {
        let mut file = File::options().create(true).append(true).open(path).unwrap();
        file.write_all(bytes).and_then(|()| file.sync_data()).unwrap();
    };
    folders.iter().for_each(|folder| fs::create_dir(top.join(folder)).unwrap());
    let parents = BTreeSet::from_iter(files.keys().map(|path| top.join(path).parent().unwrap().to_owned()));
    let mut waiting = VecDeque::from_iter(files.iter().map(|(path, contents)| (path, &contents[..])));
    let mut passing = Vec::new();
    while !waiting.is_empty() {
        let turn = random.usize(..waiting.len().min(12));
        let (path, rest) = &mut waiting[turn];
        let (growing, piece) = (top.join(format!("{path}.part")), rest.split_off(..rest.len().min(PIECE)).unwrap());
        append(&growing, piece);
        passing.push(random.choice(&parents).unwrap().join(format!("passing-{:x}", random.u64(..))));
        append(&passing[passing.len() - 1], &piece[..piece.len().min(PIECE / 2)]);
        if rest.is_empty() {
            fs::rename(growing, top.join(path)).unwrap();
            waiting.remove(turn);
        }
        if passing.len() > 60 {
            fs::remove_file(passing.remove(random.usize(..60))).unwrap();
        }
    }
    passing.into_iter().for_each(|path| fs::remove_file(path).unwrap());
}
