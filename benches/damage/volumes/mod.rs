//! The same damaged volume goes to `repair fix` and to the native checker. Only native tools judge the results.

mod faults;
mod subject;

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::Path;

use rayon::prelude::*;

use self::faults::{KINDS, Writes};
use self::subject::{FORMATS, Subject};
use crate::family::{Files, bounded};
use crate::programs::{REPAIR, must};
use crate::{Settings, print_row, random_for, sum};

const COLUMNS: [&str; 5] = ["clean", "exact", "moved", "nameless", "lost"];
const SECONDS: u32 = 20;

/// A count for each of the columns.
type Score = [usize; 5];

/// Prints a table for each format that the filter selects, and gives their number.
pub fn run(settings: &Settings) -> usize {
    let formats = Vec::from_iter(FORMATS.iter().filter(|format| format.name.contains(&settings.filter)));
    for format in &formats {
        let mut rows = [[Score::default(); 2]; KINDS.len()];
        let all_seeds = (settings.seed..).take(settings.seeds as usize).try_for_each(|seed| {
            let subject = Subject::new(format, seed)?;
            let cases =
                Vec::from_iter((0..KINDS.len()).flat_map(|kind| (0..settings.cases).map(move |case| (kind, case))));
            let score = |&(kind, case): &(usize, usize)| {
                let scores =
                    compare(&subject, &KINDS[kind].1(&subject, &mut random_for((format.name, seed, kind, case))));
                if scores[0][0] < scores[1][0] {
                    println!("{}: only the peer repairs case {case} of {}, seed {seed}", format.name, KINDS[kind].0);
                }
                (kind, scores)
            };
            for (kind, scores) in cases.par_iter().map(score).collect::<Vec<_>>() {
                rows[kind] = [0, 1].map(|side| sum([rows[kind][side], scores[side]]));
            }
            Some(())
        });
        if all_seeds.is_none() {
            println!("{}: skipped, since it needs root and a loop device\n", format.name);
            continue;
        }
        let (cases, peer) = (settings.cases * settings.seeds as usize, format.family.checker()[0]);
        println!("{}: {cases} cases a row, repair / {peer}; files count where both end clean", format.name);
        print_row("", COLUMNS);
        let total = [0, 1].map(|side| sum(rows.map(|row| row[side])));
        for (label, [ours, theirs]) in KINDS.map(|kind| kind.0).into_iter().zip(rows).chain([("all", total)]) {
            print_row(label, ours.iter().zip(theirs).map(|(ours, theirs)| format!("{ours} / {theirs}")));
        }
        println!();
    }
    formats.len()
}

/// Our score, and the peer's.
fn compare(subject: &Subject, writes: &Writes) -> [Score; 2] {
    let family = subject.family;
    let [checker, _, fix] = family.checker();
    let ours = judge(subject, writes, |folder| {
        bounded(folder, SECONDS, &[REPAIR, "fix", "-y", "image"]);
        family.accepts(folder, "image")
    });
    // The peer gets three tries, as it would from a patient user.
    let theirs = judge(subject, writes, |folder| {
        (0..3).any(|_| {
            bounded(folder, SECONDS, &[checker, fix, "image"]);
            family.accepts(folder, "image")
        })
    });
    let are_clean = ours[0] + theirs[0] == 2;
    [ours, theirs].map(|score| if are_clean { score } else { [score[0], score[1], 0, 0, 0] })
}

/// `repair` works on a damaged copy, and says whether that ends clean.
fn judge(subject: &Subject, writes: &Writes, repair: impl FnOnce(&Path) -> bool) -> Score {
    let folder = tempfile::tempdir().unwrap();
    let (folder, healthy) = (folder.path(), subject.folder.path().join("image"));
    must(folder, "cp", &["--sparse=always", healthy.to_str().unwrap(), "image"]);
    let image = File::options().write(true).open(folder.join("image")).unwrap();
    writes.iter().for_each(|(at, bytes)| image.write_all_at(bytes, *at as u64).unwrap());
    drop(image);
    if !repair(folder) {
        return Score::default();
    }
    let after = fs::read(folder.join("image")).unwrap();
    let is_undone =
        writes.iter().map(|(at, bytes)| *at..at + bytes.len()).all(|it| after.get(it.clone()) == subject.bytes.get(it));
    let fates @ [moved, nameless, lost] = fates(&subject.files, &subject.family.files(folder));
    [1, usize::from(is_undone && fates == [0; 3]), moved, nameless, lost]
}

/// How many files are whole in another folder, whole without their names, and nowhere whole.
fn fates(written: &Files, found: &Files) -> [usize; 3] {
    let name = |path: &str| path.rsplit('/').next().map(String::from);
    sum(written.iter().filter(|(path, contents)| found.get(*path) != Some(contents)).map(|(path, contents)| {
        // Without its entry, a file has no exact size.
        let holders = Vec::from_iter(found.iter().filter(|(_, found)| found.starts_with(contents)));
        match holders.iter().any(|(other, found)| name(other) == name(path) && *found == contents) {
            true => [1, 0, 0],
            false if holders.is_empty() => [0, 0, 1],
            false => [0, 1, 0],
        }
    }))
}

pub fn test() {
    let files = |all: [(&str, &str); 4]| Files::from(all.map(|(path, contents)| (path.into(), contents.into())));
    let written = files([("a/kept", "1"), ("a/moved", "2"), ("a/nameless", "3"), ("a/cut", "44")]);
    let found = files([("a/kept", "1"), ("b/moved", "2"), ("FILE.CHK", "3\0\0"), ("a/cut", "4")]);
    assert_eq!(fates(&written, &found), [1, 1, 1]);

    for format in FORMATS.iter().filter(|format| ["files/fat12", "files/ext4"].contains(&format.name)) {
        let subject = Subject::new(format, 1).unwrap();
        assert_eq!(compare(&subject, &Writes::new()), [[1, 1, 0, 0, 0]; 2], "{}", format.name);
        let heavy = KINDS[KINDS.len() - 1].1(&subject, &mut random_for(1));
        assert_eq!(judge(&subject, &heavy, |folder| subject.family.accepts(folder, "image")), [0; 5]);
        assert_eq!(compare(&subject, &heavy)[0][..2], [1, 0], "{}", format.name);
    }
}
