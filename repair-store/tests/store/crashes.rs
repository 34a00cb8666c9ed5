//! Every step of a fix, of an undo and of a recovery fails in turn.

use repair_store::{Access, Content, Edit, Error, Image, Patch, Settings};

use crate::faulty_disk::{FAULTS, Fault, FaultyDisk};
use crate::scratch::{Scratch, mixed_patch, noise, patched};

const LEN: usize = 20_001;

/// Runs `work` on a disk that fails at step `at`, and says whether it got that far.
pub fn interrupt<T>(
    scratch: &Scratch,
    (fault, at): (Fault, usize),
    work: impl FnOnce(&mut Image) -> Result<T, Error>,
) -> bool {
    let disk = FaultyDisk::new(fault, at);
    let settings = Settings { disk: disk.clone(), ..scratch.settings.clone() };
    let result = work(&mut Image::open(&scratch.image, Access::Write, settings).unwrap());
    let reached = disk.settle();
    assert!(reached || result.is_ok());
    reached
}

/// Starts a fix, and kills it between two of its writes to the image.
pub fn half_fix(scratch: &Scratch, patch: &Patch) {
    let before = scratch.bytes();
    for at in 0.. {
        assert!(interrupt(scratch, (Fault::Kill, at), |image| image.apply(patch)));
        if scratch.bytes() != before {
            return;
        }
        if scratch.is_unfinished() {
            scratch.undo().unwrap();
        }
    }
}

/// For each fault at each step of what `crash` does, checks both ways out.
fn survives(patch: &Patch, crash: impl Fn(&mut Scratch, (Fault, usize)) -> bool) {
    let old = noise(LEN);
    let new = patched(&old, patch);
    for (fault, finish) in FAULTS.into_iter().flat_map(|fault| [(fault, true), (fault, false)]) {
        for at in 0.. {
            let mut scratch = Scratch::new(&old);
            if !crash(&mut scratch, (fault, at)) {
                assert!(at > 3);
                break;
            }
            scratch.settings.undo_file = None;
            let (bytes, case) = (scratch.bytes(), format!("{fault:?} at step {at}"));
            assert!(bytes == old || bytes == new || scratch.is_unfinished(), "{case}: a half-written image passes");
            if finish {
                let finished = scratch.open(Access::Write).unwrap().finish().unwrap();
                if finished.is_none() && bytes == old {
                    scratch.fix(patch).unwrap();
                }
                assert!(scratch.bytes() == new && !scratch.is_unfinished(), "{case}: not finished");
            }
            match scratch.undo() {
                Err(Error::NothingToUndo) => assert!(!finish, "{case}"),
                other => drop(other.expect(&case)),
            }
            assert!(scratch.bytes() == old && !scratch.is_unfinished(), "{case}: not undone");
        }
    }
}

fn patches() -> [Patch; 3] {
    let mut grow = Patch { resize: Some(30_000), ..mixed_patch() };
    grow.edits.push(Edit { range: 19_990..25_000, content: Content::Fill(9) });
    [mixed_patch(), grow, Patch { resize: Some(15_100), ..mixed_patch() }]
}

#[test]
fn a_fix_can_stop_anywhere() {
    for patch in patches() {
        survives(&patch, |scratch, fault| interrupt(scratch, fault, |image| image.apply(&patch)));
    }
}

#[test]
fn an_undo_can_stop_anywhere() {
    for patch in patches() {
        survives(&patch, |scratch, fault| {
            scratch.fix(&patch).unwrap();
            interrupt(scratch, fault, Image::undo)
        });
    }
}

#[test]
fn a_recovery_can_stop_anywhere() {
    survives(&mixed_patch(), |scratch, fault| {
        half_fix(scratch, &mixed_patch());
        interrupt(scratch, fault, Image::finish)
    });
    survives(&mixed_patch(), |scratch, fault| {
        half_fix(scratch, &mixed_patch());
        interrupt(scratch, fault, Image::undo)
    });
}

#[test]
fn a_fix_with_a_named_journal_can_stop_anywhere() {
    survives(&mixed_patch(), |scratch, fault| {
        scratch.settings.undo_file = Some(scratch.path("mine"));
        interrupt(scratch, fault, |image| image.apply(&mixed_patch()))
    });
}

#[test]
fn a_copy_appears_whole_or_not_at_all() {
    let (old, patch) = (noise(LEN), mixed_patch());
    for fault in FAULTS {
        for at in 0.. {
            let scratch = Scratch::new(&old);
            let copy = scratch.path("copy.img");
            let reached = interrupt(&scratch, (fault, at), |image| image.copy_to(&copy, &patch));
            assert!(std::fs::read(&copy).map_or(reached, |bytes| bytes == patched(&old, &patch)));
            assert!(scratch.bytes() == old);
            if !reached {
                break;
            } else if fault == Fault::Full {
                assert_eq!(scratch.names(""), ["disk.img"]);
            }
        }
    }
}

#[test]
fn a_fix_syncs_four_times_and_joins_its_writes() {
    let mut scratch = Scratch::new(&noise(LEN));
    let disk = FaultyDisk::new(Fault::Kill, usize::MAX);
    scratch.settings.disk = disk.clone();
    let edits = (0..200).map(|index| Edit { range: index * 100..index * 100 + 1, content: Content::Fill(255) });
    scratch.fix(&Patch { edits: edits.collect(), resize: None }).unwrap();
    let (journal, image, seal) = ("create write write sync rename sync", "write sync", "write sync");
    assert_eq!(disk.steps.lock().unwrap().join(" "), format!("{journal} {image} {seal}"));
}
