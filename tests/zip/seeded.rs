//! Seeded damage, judged by `unzip -t`, by the contents, and against what `zip -FF` recovers.

use std::fs;

use fastrand::Rng;

use crate::archive::{Archive, DESCRIPTOR, END, HEADER, RECORD, writers};
use crate::files::Files;
use crate::programs::run;

#[derive(Debug)]
#[allow(dead_code, reason = "a failure shows the fields")]
enum Damage {
    Cut(usize),
    Flip(usize, u8),
    Zeros(usize, usize),
    Junk(usize, usize),
    Drop(usize, usize),
    Insert(usize, usize),
}

/// Most of it falls on the structures, or begins just before them.
fn damage(bytes: &mut Vec<u8>, places: &[usize], random: &mut Rng) -> Damage {
    let near = (random.choice(places).unwrap() + random.usize(..70)).saturating_sub(10);
    let at = if random.u8(..4) == 0 { random.usize(..bytes.len()) } else { near.min(bytes.len() - 1) };
    let len = random.choice([1, 2, 4, 16, 64, 512]).unwrap().min(bytes.len() - at);
    let (bit, junk) = (1 << random.u8(..8), Vec::from_iter((0..len).map(|_| random.u8(..))));
    let (end, new, damage) = match random.u8(..10) {
        0 | 1 => (bytes.len(), vec![bytes[at]], Damage::Cut(at + 1)),
        2 | 3 => (at + 1, vec![bytes[at] ^ bit], Damage::Flip(at, bit)),
        4 | 5 => (at + len, vec![0; len], Damage::Zeros(at, len)),
        6 | 7 => (at + len, junk, Damage::Junk(at, len)),
        8 if len < bytes.len() => (at + len, Vec::new(), Damage::Drop(at, len)),
        _ => (at, junk, Damage::Insert(at, len)),
    };
    bytes.splice(at..end, new);
    damage
}

/// Entries that have their names and their contents.
fn intact(archive: &Archive, mut found: Files) -> Files {
    found.retain(|path, contents| archive.files.get(path) == Some(contents));
    found
}

fn by_peer(archive: &Archive) -> Files {
    drop(fs::remove_file(archive.folder().join("peer.zip")));
    // It asks whether the archive has one part, and then for other parts.
    run(archive.folder(), "sh", &["-c", r"printf 'y\ne\ne\n' | timeout 2 zip -FF a.zip --out peer.zip > /dev/null"]);
    intact(archive, archive.extract("peer.zip"))
}

/// Returns how many entries `repair` leaves intact, or what it did wrong.
fn judge(archive: &Archive, by_peer: &Files, is_cut: bool) -> Result<usize, String> {
    let mut fix = archive.repair(&["fix"]);
    let asked = fix.code == 4;
    if asked {
        fix = archive.repair(&["fix", "--allow-loss"]);
    }
    let found = archive.extract("a.zip");
    let kept = intact(archive, found.clone());
    let is_own = |(path, contents): (&String, &Vec<u8>)| {
        archive.files.values().any(|it| it == contents) || archive.is_named_start(path, contents, &fix.text)
    };
    let fault = match (fix.code, archive.objection()) {
        (0 | 1, Some(objection)) => objection,
        (0 | 1, _) if !found.iter().all(is_own) => format!("false entries among {:?}", found.keys()),
        (1, _) if archive.repair(&["check"]).code != 0 => "it is not clean afterwards".into(),
        // Nothing shows what lay beyond a cut, and a name that has one copy left cannot be checked.
        (0 | 1, _) if !asked && !is_cut && entry_count(archive) < archive.files.len() => "a silent loss".into(),
        // Of two legal names, zip takes the header's and `repair` the directory's, and either may be the damaged one.
        (1, _) if asked && fix.text.contains("no checksum covers a name") => {
            match by_peer.iter().find(|(_, contents)| !found.values().any(|it| it == *contents)) {
                Some((path, _)) => format!("zip -FF recovers {path}"),
                None => return Ok(kept.len()),
            }
        }
        (0 | 1 | 4 | 8, _) => match by_peer.keys().find(|path| !kept.contains_key(*path)) {
            Some(path) => format!("zip -FF recovers {path}"),
            None => return Ok(kept.len()),
        },
        (code, _) => format!("exit {code}"),
    };
    Err(format!("{fault}\n{}", fix.text))
}

fn entry_count(archive: &Archive) -> usize {
    run(archive.folder(), "unzip", &["-Z1", "a.zip"]).text.lines().count()
}

#[test]
fn every_repair_is_sound_and_keeps_what_zip_does() {
    let scale: u64 = std::env::var("REPAIR_TEST_SCALE").map_or(1, |scale| scale.parse().unwrap());
    let (mut faults, mut totals) = (Vec::new(), [0; 4]);
    for (index, writer) in (0..).zip(writers()) {
        let archive = Archive::by(&writer);
        let places = [HEADER, DESCRIPTOR, RECORD, END].map(|magic| archive.places(magic)).concat();
        for seed in (0..5 * scale).map(|case| 100 * case + index) {
            let (mut random, mut done) = (Rng::with_seed(seed), Vec::new());
            archive.damage(|bytes| done.extend((0..random.usize(1..3)).map(|_| damage(bytes, &places, &mut random))));
            let peer = by_peer(&archive);
            match judge(&archive, &peer, done.iter().any(|it| matches!(it, Damage::Cut(_)))) {
                Ok(kept) => {
                    totals.iter_mut().zip([1, archive.files.len(), kept, peer.len()]).for_each(|(sum, n)| *sum += n)
                }
                Err(fault) => faults.push(format!("seed {seed}, {done:?}: {fault}")),
            }
        }
    }
    let [cases, entries, kept, peer] = totals;
    println!("{cases} archives, {entries} entries: repair keeps {kept}, zip -FF keeps {peer}");
    assert!(faults.is_empty(), "{} faults\n{}", faults.len(), faults.join("\n"));
    assert!(kept > peer && peer > entries / 2);
}
