//! The binary beside fsck.fat, on volumes that mkfs.fat and mtools make.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::Path;

use crate::Settings;
use crate::family::Family;
use crate::measure::{Random, Table, execute};
use crate::race::{Race, copy};

struct Shape {
    case: &'static str,
    mkfs: &'static str,
    folders: usize,
    files_per_folder: usize,
    /// Sizes are drawn from the upper half of this.
    largest_file: usize,
    faults: usize,
    check_target: Option<f64>,
    fix_target: Option<f64>,
}

const SHAPES: [Shape; 3] = [
    Shape {
        case: "fat/floppy",
        mkfs: "-C -F 12 image 1440",
        folders: 5,
        files_per_folder: 20,
        largest_file: 12_000,
        faults: 5,
        check_target: None,
        fix_target: None,
    },
    Shape {
        case: "fat/many-files",
        mkfs: "-C -F 32 -s 1 image 262144",
        folders: 500,
        files_per_folder: 200,
        largest_file: 1_500,
        faults: 100,
        check_target: Some(0.1),
        fix_target: Some(0.1),
    },
    Shape {
        case: "fat/large-files",
        mkfs: "-C -F 32 -s 1 image 1048576",
        folders: 4,
        files_per_folder: 10,
        largest_file: 24 << 20,
        faults: 5,
        check_target: Some(1.0 / 3.0),
        fix_target: None,
    },
];

pub fn run(settings: &Settings, table: &mut Table) {
    for shape in SHAPES.iter().filter(|shape| settings.selects(shape.case)) {
        let folder = tempfile::tempdir().unwrap();
        let (folder, mut random) = (folder.path(), Random(settings.seed));
        make(folder, shape.mkfs, [shape.folders, shape.files_per_folder, shape.largest_file], &mut random);
        damaged_copy(folder, shape.faults, &mut random);
        let race = Race { settings, case: shape.case, folder };
        race.checks(table, Family::Fat, shape.check_target, None);
        race.fixes(table, Family::Fat, shape.fix_target);
    }
}

/// Every folder on the volume is a copy of one on the host.
pub fn make(folder: &Path, mkfs: &str, [folders, files, largest]: [usize; 3], random: &mut Random) {
    execute(folder, "mkfs.fat", &Vec::from_iter(mkfs.split(' ')), 0);
    fs::create_dir(folder.join("source")).unwrap();
    for file in 0..files {
        let name = if file % 2 == 0 { format!("F{file}.DAT") } else { format!("{file} has a long name.data") };
        let len = largest - random.below(largest / 2);
        fs::write(folder.join("source").join(name), vec![b'x'; len]).unwrap();
    }
    let copies = Vec::from_iter((0..folders).map(|index| format!("DIR{index}")));
    copies.iter().for_each(|copy| std::os::unix::fs::symlink("source", folder.join(copy)).unwrap());
    // mtools skips a link to a folder, unless a slash follows it.
    let sources = Vec::from_iter(copies.iter().map(|copy| format!("{copy}/")));
    let sources = sources.iter().map(String::as_str);
    execute(folder, "mcopy", &Vec::from_iter(["-s", "-i", "image"].into_iter().chain(sources).chain(["::"])), 0);
}

/// Copies `image` to `damaged`, and there points allocated links at other allocated clusters, in both tables.
pub fn damaged_copy(folder: &Path, faults: usize, random: &mut Random) {
    copy(folder, "image", "damaged");
    let file = File::options().read(true).write(true).open(folder.join("damaged")).unwrap();
    let read = |at: usize, len: usize| {
        let mut bytes = [0; 8];
        file.read_exact_at(&mut bytes[..len], at as u64).unwrap();
        usize::from_le_bytes(bytes)
    };
    let (width, table_sectors) = if read(22, 2) == 0 { (32, read(36, 4)) } else { (12, read(22, 2)) };
    let tables = [0, 1].map(|table| 512 * (read(14, 2) + table * table_sectors));
    let mask = (1 << width) - 1;
    let mut allocated = || loop {
        let cluster = 3 + random.below(table_sectors * 512 * 8 / width - 3);
        if read(tables[0] + cluster * width / 8, 4) >> (cluster * width % 8) & mask != 0 {
            return cluster;
        }
    };
    for _ in 0..faults {
        let (bit, target) = (allocated() * width, allocated());
        for at in tables.map(|table| table + bit / 8) {
            let bytes = (read(at, 4) & !(mask << (bit % 8)) | target << (bit % 8)).to_le_bytes();
            file.write_all_at(&bytes[..4], at as u64).unwrap();
        }
    }
}
