//! Everyday volumes of each family, beside its native checker.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use crate::family::Family::{self, Exfat, Ext, Fat};
use crate::fuse::mounted;
use crate::measure::{Random, Table};
use crate::race::Race;
use crate::{Settings, ext_shapes, fat};

const LARGE_FILES: usize = 8;
const LARGE: usize = 140 << 20;

/// Makes `image`, and `damaged` too if a fix is to be timed.
type Make = fn(&Path, &mut Random) -> Result<(), String>;

/// With how many times faster than the peer a warm check, a cold check and a fix should be, or 0.
const VOLUMES: [(&str, Family, Make, [f64; 3]); 8] = [
    ("volume/ext4/500", Ext, |folder, random| ext4(folder, 500, false, random), [0.33, 0.0, 0.0]),
    ("volume/ext4/200k", Ext, |folder, random| ext4(folder, 200_000, true, random), [4.0, 0.0, 4.0]),
    ("volume/ext4/1m", Ext, |folder, random| ext4(folder, 1_000_000, false, random), [4.0, 1.5, 0.0]),
    ("volume/ext2/large", Ext, large_ext2, [2.0, 0.0, 0.0]),
    ("volume/fat32/100k", Fat, crowded_fat32, [10.0, 0.0, 10.0]),
    ("volume/fat32/large", Fat, large_fat32, [3.0, 0.0, 0.0]),
    ("volume/exfat/320", Exfat, |folder, random| exfat(folder, 320, random), [0.0; 3]),
    ("volume/exfat/100k", Exfat, |folder, random| exfat(folder, 100_000, random), [2.0, 0.0, 0.0]),
];

pub fn run(settings: &Settings, table: &mut Table) {
    for (case, family, make, targets) in VOLUMES.into_iter().filter(|volume| settings.selects(volume.0)) {
        let folder = tempfile::tempdir().unwrap();
        let race = Race { settings, case, folder: folder.path() };
        if let Err(reason) = make(race.folder, &mut Random(settings.seed)) {
            table.note(case, &format!("skipped, since it needs root and a loop device: {}", reason.trim()));
            continue;
        }
        let [warm, cold, fix] = targets.map(|factor| (factor > 0.0).then(|| factor.recip()));
        race.checks(table, family, warm, cold);
        if race.folder.join("damaged").exists() {
            race.fixes(table, family, fix);
        }
    }
}

fn ext4(folder: &Path, files: usize, is_fixed: bool, random: &mut Random) -> Result<(), String> {
    let damage = ext_shapes::ordinary(folder, files, random);
    if is_fixed {
        ext_shapes::damaged_copy(folder, &damage);
    }
    Ok(())
}

fn large_ext2(folder: &Path, random: &mut Random) -> Result<(), String> {
    fs::create_dir(folder.join("source")).unwrap();
    for number in 0..LARGE_FILES {
        let mut file = File::create(folder.join(format!("source/video-{number}"))).unwrap();
        io::copy(&mut io::repeat(b'x').take((LARGE - random.below(LARGE / 4)) as u64), &mut file).unwrap();
    }
    ext_shapes::format(folder, "-t ext2 -b 1024 image 1400M");
    Ok(())
}

fn crowded_fat32(folder: &Path, random: &mut Random) -> Result<(), String> {
    fat::make(folder, "-C -F 32 -s 8 image 2097152", [2500, 40, 5000], random);
    fat::damaged_copy(folder, 1000, random);
    Ok(())
}

fn large_fat32(folder: &Path, random: &mut Random) -> Result<(), String> {
    fat::make(folder, "-C -F 32 -s 1 image 1433600", [1, LARGE_FILES, LARGE], random);
    Ok(())
}

fn exfat(folder: &Path, files: usize, random: &mut Random) -> Result<(), String> {
    const FILES_PER_FOLDER: usize = 192;
    File::create(folder.join("image")).unwrap().set_len((16 << 20) + 8192 * files as u64).unwrap();
    mounted(folder, 512, &["-c", "4K"], |top| {
        for number in 0..files {
            let parent = top.join(format!("folder {}", number / FILES_PER_FOLDER));
            if number % FILES_PER_FOLDER == 0 {
                fs::create_dir(&parent).unwrap();
            }
            fs::write(parent.join(format!("picture {number}.jpg")), vec![b'x'; random.below(5000)]).unwrap();
        }
    })
}
