//! The writes of commits and of their recovery, cut off in every way.
//!
//! The file, its log and their folder lie side by side on one disk, and each is flushed by itself.

use std::fs::{self, File};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use repair_analysis::explore::{Exploration, Fault, Harm, Operation, PowerCuts, Search, WriteLog};
use repair_store::{Memory, Redo, Settings, Slice};

use crate::journal::read;
use crate::watched_disk::{Action, Step, WatchedDisk};

/// Its length in one sector, and then its bytes.
const FILE: Range<u64> = 0..2560;
const LOG: Range<u64> = 2560..10752;
/// Whether the log has its name.
const FOLDER: Range<u64> = 10752..11264;
/// How many commits have been acknowledged.
const TOLD: Range<u64> = 11264..11776;

/// The new length, and the bytes to fill with the number of the commit.
const COMMITS: [(usize, [Range<usize>; 2]); 4] =
    [(1024, [0..8, 900..908]), (1536, [0..8, 1100..1400]), (1000, [4..8, 600..604]), (1200, [0..8, 900..908])];

fn operations(steps: &[Step]) -> impl Iterator<Item = Operation> {
    steps.iter().filter_map(|Step { path, action, .. }| {
        Some(match (action, path.ends_with("state")) {
            (Action::Write { address, bytes }, true) => Operation::Write(FILE.start + 512 + address, bytes.clone()),
            (Action::Write { address, bytes }, false) => Operation::Write(LOG.start + address, bytes.clone()),
            (Action::Resize(len), true) => Operation::Write(FILE.start, len.to_le_bytes().into()),
            (Action::Sync, true) => Operation::Flush(FILE),
            (Action::Sync, false) => Operation::Flush(if path.is_dir() { FOLDER } else { LOG }),
            (Action::Create, _) => return None,
            (Action::Rename { .. }, _) => Operation::Write(FOLDER.start, vec![1]),
            (Action::Remove, _) => Operation::Write(FOLDER.start, vec![0]),
            (other, _) => panic!("{other:?}"),
        })
    })
}

fn open(path: &Path, disk: Arc<WatchedDisk>) -> Redo {
    let settings = Settings { state_folder: None, disk, ..Settings::default() };
    Redo::new(path, File::options().read(true).write(true).open(path).unwrap(), settings, false)
}

/// Lays the files out, and gives the file after a recovery that needed no judgement.
fn recover(memory: &dyn Memory, path: &Path) -> Option<Vec<u8>> {
    let len = u64::from_le_bytes(read(memory, FILE.start..FILE.start + 8).try_into().unwrap());
    fs::write(path, read(memory, FILE.start + 512..FILE.start + 512 + len)).unwrap();
    match read(memory, FOLDER)[0] {
        0 => drop(fs::remove_file(path.with_extension("redo"))),
        _ => fs::write(path.with_extension("redo"), read(memory, LOG)).unwrap(),
    }
    match open(path, WatchedDisk::new(|_, _| false)).recover().ok()? {
        Some(written) if !written.is_commit() => None,
        _ => fs::read(path).ok(),
    }
}

#[test]
fn commits_survive_every_power_cut_with_one_flush_each_and_need_it() {
    let scratch = tempfile::tempdir().unwrap();
    let (path, disk) = (scratch.path().canonicalize().unwrap().join("state"), WatchedDisk::new(|_, _| false));
    let mut states = vec![Vec::from_iter((0..1024).map(|at| (100 + at % 151) as u8))];
    fs::write(&path, &states[0]).unwrap();
    let (mut redo, mut all, mut seen) = (open(&path, disk.clone()), Vec::new(), 0);
    redo.rebase(&states[0]).unwrap();
    for (number, (len, written)) in (1..).zip(COMMITS) {
        let mut bytes = states.last().unwrap().clone();
        let old_len = bytes.len() as u64;
        bytes.resize(len, 0);
        written.iter().for_each(|range| bytes[range.clone()].fill(number));
        if number == 4 {
            // The process is killed, and the next one starts the log afresh.
            drop(redo);
            redo = open(&path, disk.clone());
            redo.recover().unwrap();
            redo.rebase(states.last().unwrap()).unwrap();
        }
        redo.commit(old_len, &bytes, written.into_iter().map(|it| it.start as u64..it.end as u64), true).unwrap();
        let steps = disk.steps().split_off(seen);
        assert!(matches!(number, 1 | 4) || steps.iter().filter(|it| it.action == Action::Sync).count() == 1);
        all.extend(operations(&steps));
        if number == 3 {
            all.push(Operation::Zero(FILE.start + 512 + len as u64..FILE.end));
        }
        all.extend([Operation::Write(TOLD.start, vec![number]), Operation::Flush(TOLD)]);
        seen += steps.len();
        states.push(bytes);
    }
    redo.close().unwrap();
    all.extend(operations(&disk.steps()[seen..]));

    let mut start = [&1024_u64.to_le_bytes()[..], &[0; 504], &states[0]].concat();
    start.resize(TOLD.end as usize, 0);
    let explore = |operations: Vec<Operation>, search: Search| -> Exploration {
        let operations = operations.into_iter().map(|it| (it, String::new())).collect();
        let judge = |memory: &dyn Memory| {
            let (told, found) = (usize::from(read(memory, TOLD)[0]), recover(memory, &path));
            let is_whole = found.is_some_and(|found| states[told..].contains(&found));
            (!is_whole).then(|| Fault { harm: Harm::LosesData, message: format!("after commit {told}").into() })
        };
        let (image, log) = (Slice::new(&start), WriteLog { operations, ..WriteLog::default() });
        PowerCuts::new(&image, &log, None).unwrap().explore_with(&search, judge).unwrap()
    };
    let found = explore(all.clone(), Search::default());
    assert!(found.passes() && found.states > 200, "{found}");
    println!("{found}");
    let first_record = all.iter().position(|it| matches!(it, Operation::Write(_, bytes) if bytes.len() == 128));
    for flushed in [FILE, LOG, FOLDER] {
        let skipped = if flushed == FOLDER { 0 } else { first_record.unwrap() };
        let at = skipped + all[skipped..].iter().position(|it| *it == Operation::Flush(flushed.clone())).unwrap();
        let without = explore([&all[..at], &all[at + 1..]].concat(), Search { most_states: 400, ..Search::default() });
        assert!(!without.counterexamples.is_empty(), "the flush of {flushed:?} is not needed");
    }
}
