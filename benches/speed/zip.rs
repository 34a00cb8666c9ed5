//! The binary beside `unzip -tq` and `zip -FF`, on archives that zip makes.

use std::fs::{self, File};
use std::path::Path;

use crate::Settings;
use crate::measure::{REPAIR, Random, Row, Table, execute, medians};

/// The case, the number of folders, the files in each, and the most bytes in a file.
const SHAPES: [(&str, usize, usize, usize); 3] =
    [("zip/small", 1, 20, 40_000), ("zip/many-entries", 500, 200, 1_000), ("zip/large-entries", 8, 4, 24 << 20)];

pub fn run(settings: &Settings, table: &mut Table) {
    for (case, folders, files, largest) in SHAPES.into_iter().filter(|shape| settings.selects(shape.0)) {
        let folder = tempfile::tempdir().unwrap();
        let folder = folder.path();
        make(folder, folders, files, largest, &mut Random(settings.seed));

        let peer_check = || execute(folder, "unzip", &["-tq", "a.zip"], 0);
        let [time, peer] = medians(settings.runs, [&|| execute(folder, REPAIR, &["check", "a.zip"], 0), &peer_check]);
        table.add(case, Row { work: "check", time, baseline: ("unzip -tq", peer), target: Some(1.0) });

        cut_directory(&folder.join("a.zip"));
        // zip copies entries without unpacking them, and asks whether the archive has one part.
        let [peer, time] =
            ["echo y | zip -FF a.zip --out copy.zip", r#""$0" fix a.zip -o copy.zip; test $? = 1"#].map(|line| {
                move || {
                    drop(fs::remove_file(folder.join("copy.zip")));
                    execute(folder, "sh", &["-c", line, REPAIR], 0)
                }
            });
        let [peer, time] = medians(settings.runs, [&peer, &time]);
        execute(folder, "unzip", &["-tq", "copy.zip"], 0);
        table.add(case, Row { work: "rebuild the directory", time, baseline: ("zip -FF", peer), target: None });
    }
}

/// Files of random words, which deflate to about half. Every folder is a link to the same one.
fn make(folder: &Path, folders: usize, files: usize, largest: usize, random: &mut Random) {
    let mut word = || Vec::from_iter((0..2 + random.below(8)).map(|_| b'a' + random.below(26) as u8).chain(*b" "));
    let words = Vec::from_iter((0..2000).map(|_| word()));
    fs::create_dir(folder.join("source")).unwrap();
    for file in 0..files {
        let (len, mut text) = (largest - random.below(largest / 2), Vec::new());
        while text.len() < len {
            text.extend(&words[random.below(words.len())]);
        }
        fs::write(folder.join(format!("source/file{file}.txt")), text).unwrap();
    }
    let copies = Vec::from_iter((0..folders).map(|index| format!("dir{index}")));
    copies.iter().for_each(|copy| std::os::unix::fs::symlink("source", folder.join(copy)).unwrap());
    execute(folder, "zip", &Vec::from_iter(["-qrD1", "a.zip"].into_iter().chain(copies.iter().map(String::as_str))), 0);
}

/// The end record gives the offset of the directory, six bytes from its end.
fn cut_directory(path: &Path) {
    let bytes = fs::read(path).unwrap();
    let offset = u32::from_le_bytes(*bytes[bytes.len() - 6..].first_chunk().unwrap());
    File::options().write(true).open(path).unwrap().set_len(offset.into()).unwrap();
}
