//! `repair extract` beside debugfs and mcopy.

use std::fs;
use std::path::Path;

use crate::Settings;
use crate::measure::{REPAIR, Random, Row, Table, execute, medians};

/// A name, how many folders, how many files in each, and the largest size.
const TREES: [(&str, usize, usize, usize); 3] =
    [("small", 5, 20, 12_000), ("many-files", 250, 200, 8000), ("large-files", 4, 10, 24 << 20)];
/// A name, how to make it, the peer, and how that extracts.
const FORMATS: [(&str, &str, &str, &[&str]); 2] = [
    ("ext4", "mke2fs -q -t ext4 -N 60000 -d tree image 1G", "debugfs", &["-R", "rdump / out", "image"]),
    (
        "fat32",
        "mkfs.fat -C -F 32 image 1048576 && mcopy -s -i image tree/* ::",
        "mcopy",
        &["-s", "-p", "-m", "-i", "image", "::*", "out"],
    ),
];

pub fn run(settings: &Settings, table: &mut Table) {
    for (tree, folders, files, largest) in TREES {
        for (format, make, peer, arguments) in FORMATS {
            let case = format!("extract/{format}/{tree}");
            if !settings.selects(&case) {
                continue;
            }
            let folder = tempfile::tempdir().unwrap();
            let (folder, mut random) = (folder.path(), Random(settings.seed));
            for number in 0..folders * files {
                let below = folder.join(format!("tree/folder {}", number / files));
                fs::create_dir_all(&below).unwrap();
                let bytes = Vec::from_iter((0..random.below(largest)).map(|at| (at + number) as u8 | 1));
                fs::write(below.join(format!("{number} is a report.txt")), bytes).unwrap();
            }
            execute(folder, "sh", &["-c", make], 0);
            let ours = || extract(folder, REPAIR, &["extract", "image", "out"]);
            let [time, baseline] = medians(settings.runs, [&ours, &|| extract(folder, peer, arguments)]);
            table.add(&case, Row { work: "extract", time, baseline: (peer, baseline), target: Some(1.0) });
        }
    }
}

fn extract(folder: &Path, program: &str, arguments: &[&str]) -> std::time::Duration {
    execute(folder, "sh", &["-c", "mkdir out && sync -f ."], 0);
    let time = execute(folder, program, arguments, 0);
    execute(folder, "diff", &["-rq", "--exclude=lost+found", "tree", "out"], 0);
    fs::remove_dir_all(folder.join("out")).unwrap();
    time
}
