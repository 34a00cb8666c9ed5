//! The writes of our own fix and undo, cut off in every way.
//!
//! The image, the journal and their folder lie side by side on one disk, and each is flushed by itself.

use std::fs;
use std::ops::Range;
use std::path::Path;

use repair_analysis::explore::{Exploration, Fault, Harm, Operation, PowerCuts, Search, WriteLog};
use repair_store::{Access, Content, Edit, Error, Image, Memory, Patch, Settings, Slice};

use crate::watched_disk::{Action, Step, WatchedDisk};

const IMAGE: Range<u64> = 0..2048;
/// Its length in one sector, and then its bytes.
const JOURNAL: Range<u64> = 2048..16384;
/// The journal's name, as its place in `NAMES`.
const FOLDER: Range<u64> = 16384..16896;
const NAMES: [&str; 3] = ["", "disk.img.1.undo.partial", "disk.img.1.undo"];

fn operations(steps: Vec<Step>) -> Vec<Operation> {
    let name = |path: &Path| {
        Operation::Write(
            FOLDER.start,
            vec![NAMES.iter().position(|it| path.file_name() == Some(it.as_ref())).unwrap() as u8],
        )
    };
    let (mut operations, mut len) = (Vec::new(), 0);
    for Step { path, action, failed } in steps {
        assert!(!failed);
        operations.extend(match (action, path.ends_with("disk.img")) {
            (Action::Write { address, bytes }, true) => vec![Operation::Write(address, bytes)],
            (Action::Write { address, bytes }, false) => {
                len = len.max(address + bytes.len() as u64);
                vec![
                    Operation::Write(JOURNAL.start + 512 + address, bytes),
                    Operation::Write(JOURNAL.start, len.to_le_bytes().into()),
                ]
            }
            (Action::Sync, is_image) => vec![Operation::Flush(if is_image {
                IMAGE
            } else if path.is_dir() {
                FOLDER
            } else {
                JOURNAL
            })],
            (Action::Create, _) => vec![name(&path)],
            (Action::Rename { to }, _) => vec![name(&to)],
            (Action::Remove, _) => vec![Operation::Write(FOLDER.start, vec![0])],
            (Action::Backdate, _) => Vec::new(),
            (other, _) => panic!("{other:?}"),
        });
    }
    operations
}

pub fn read(memory: &dyn Memory, range: Range<u64>) -> Vec<u8> {
    let mut bytes = vec![0; (range.end - range.start) as usize];
    memory.read(range.start, &mut bytes).unwrap();
    bytes
}

/// Lays the files out, and gives the image after a recovery.
fn recover(memory: &dyn Memory, folder: &Path, undoes: bool) -> Result<Vec<u8>, Error> {
    let (path, name) = (folder.join("disk.img"), NAMES[usize::from(read(memory, FOLDER.start..FOLDER.start + 1)[0])]);
    NAMES[1..].iter().for_each(|name| drop(fs::remove_file(folder.join(name))));
    fs::write(&path, read(memory, IMAGE)).unwrap();
    if !name.is_empty() {
        let len = u64::from_le_bytes(read(memory, JOURNAL.start..JOURNAL.start + 8).try_into().unwrap());
        fs::write(folder.join(name), read(memory, JOURNAL.start + 512..JOURNAL.start + 512 + len)).unwrap();
    }
    let settings = Settings { state_folder: None, disk: WatchedDisk::new(|_, _| false), ..Settings::default() };
    let mut image = Image::open(&path, Access::Write, settings)?;
    match if undoes { image.undo().map(drop) } else { image.finish().map(drop) } {
        Ok(()) | Err(Error::NothingToUndo) => Ok(fs::read(path).unwrap()),
        Err(error) => Err(error),
    }
}

#[test]
fn fix_and_undo_survive_every_power_cut_and_need_their_flushes() {
    let scratch = tempfile::tempdir().unwrap();
    let (folder, old) = (scratch.path().canonicalize().unwrap(), Vec::from_iter(IMAGE.map(|at| (at % 251) as u8)));
    let edits = [100..700, 1600..1700].map(|range| Edit { range, content: Content::Fill(0xEE) });
    let (patch, disk, mut new) =
        (Patch { edits: edits.into(), resize: None }, WatchedDisk::new(|_, _| false), old.clone());
    patch.apply(&mut new).unwrap();
    fs::write(folder.join("disk.img"), &old).unwrap();
    let settings = Settings { state_folder: None, disk: disk.clone(), ..Settings::default() };
    let mut image = Image::open(&folder.join("disk.img"), Access::Write, settings).unwrap();
    image.apply(&patch).and_then(|_| image.undo()).unwrap();
    drop(image);

    let start = [&old[..], &[0; (FOLDER.end - IMAGE.end) as usize]].concat();
    let explore = |operations: Vec<Operation>| -> Exploration {
        let log = WriteLog {
            operations: operations.into_iter().map(|it| (it, String::new())).collect(),
            ..WriteLog::default()
        };
        let judge = |memory: &dyn Memory| {
            let (finished, undone) = (recover(memory, &folder, false), recover(memory, &folder, true));
            let is_whole = finished.as_ref().is_ok_and(|it| *it == old || *it == new)
                && undone.as_ref().is_ok_and(|it| *it == old);
            (!is_whole).then(|| Fault {
                harm: Harm::LosesData,
                message: format!("{:?} {:?}", finished.err(), undone.err()).into(),
            })
        };
        PowerCuts::new(&Slice::new(&start), &log, None).unwrap().explore_with(&Search::default(), judge).unwrap()
    };
    let all = operations(disk.steps());
    let found = explore(all.clone());
    assert!(found.passes() && found.states > 20, "{found}");
    for flushed in [IMAGE, JOURNAL, FOLDER] {
        let written = all.iter().position(|it| matches!(it, Operation::Write(at, _) if flushed.contains(at))).unwrap();
        let first = written + all[written..].iter().position(|it| *it == Operation::Flush(flushed.clone())).unwrap();
        let without = explore([&all[..first], &all[first + 1..]].concat());
        assert!(!without.counterexamples.is_empty(), "the first flush of {flushed:?} is not needed");
    }
}
