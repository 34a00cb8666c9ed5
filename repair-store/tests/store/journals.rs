//! Where journals go, and which image they belong to.

use std::fs::{self, File};
use std::os::unix::fs::{MetadataExt, symlink};
use std::sync::atomic::Ordering::Relaxed;

use repair_store::{Access, Error, JournalFault, Patch};

use crate::scratch::{Scratch, mixed_patch, noise, poke, write_at};

fn refusal(scratch: &Scratch) -> JournalFault {
    let before = scratch.bytes();
    let Err(Error::Journal { fault, .. }) = scratch.undo() else { panic!("undo was not refused") };
    assert!(scratch.bytes() == before);
    fault
}

#[test]
fn fixes_are_numbered_and_undone_latest_first() {
    let scratch = Scratch::new(b"aaaa");
    assert_eq!(scratch.fix(&write_at(0, b"b")).unwrap().journal, scratch.path("disk.img.1.undo"));
    assert_eq!(scratch.fix(&write_at(0, b"cc")).unwrap().journal, scratch.path("disk.img.2.undo"));
    assert_eq!(scratch.path("disk.img.2.undo").metadata().unwrap().mode() & 0o777, 0o600);
    for expected in [b"baaa", b"aaaa"] {
        scratch.undo().unwrap();
        assert_eq!(scratch.bytes(), expected);
    }
    assert!(matches!(scratch.undo(), Err(Error::NothingToUndo)));
    assert_eq!(scratch.names(""), ["disk.img"]);
}

#[test]
fn an_empty_patch_leaves_no_journal() {
    let scratch = Scratch::new(b"aaaa");
    assert_eq!(scratch.open(Access::Write).unwrap().apply(&Patch::default()).unwrap(), None);
    assert_eq!(scratch.names(""), ["disk.img"]);
}

#[test]
fn undo_refuses_an_image_that_changed_anywhere() {
    let scratch = Scratch::new(&noise(1 << 20));
    scratch.fix(&write_at(0, b"new")).unwrap();
    let fixed = scratch.bytes();
    poke(&scratch.image, 100, b"x");
    assert!(matches!(refusal(&scratch), JournalFault::Stale));
    fs::write(&scratch.image, &fixed).unwrap();
    poke(&scratch.image, 777_777, b"x");
    assert!(matches!(refusal(&scratch), JournalFault::Foreign));
    fs::write(&scratch.image, &fixed).unwrap();
    scratch.undo().unwrap();
    assert!(scratch.bytes() == noise(1 << 20));
}

#[test]
fn a_large_file_is_known_by_a_sample_and_its_clock() {
    let scratch = Scratch::new(&vec![1; 129 << 20]);
    scratch.fix(&write_at(0, b"one")).unwrap();
    scratch.fix(&write_at(0, b"two")).unwrap();
    scratch.undo().unwrap();
    scratch.undo().unwrap();
    scratch.fix(&write_at(0, b"one")).unwrap();
    poke(&scratch.image, 100_000_000, b"x");
    assert!(matches!(scratch.undo(), Err(Error::Journal { fault: JournalFault::Stale, .. })));
}

#[test]
fn a_journal_fits_a_copy_whose_holes_are_filled() {
    let mut scratch = Scratch::new(b"start");
    File::options().write(true).open(&scratch.image).unwrap().set_len(1 << 20).unwrap();
    let original = scratch.bytes();
    scratch.settings.undo_file = Some(scratch.fix(&mixed_patch()).unwrap().journal);
    fs::write(scratch.path("dense.img"), scratch.bytes()).unwrap();
    scratch.image = scratch.path("dense.img");
    scratch.undo().unwrap();
    assert!(scratch.bytes() == original);
}

#[test]
fn an_unfinished_journal_does_not_block_another_image_of_the_same_name() {
    let scratch = Scratch::new(&noise(20_000));
    scratch.half_fix(&mixed_patch());
    assert!(matches!(scratch.fix(&write_at(0, b"x")), Err(Error::Unfinished { .. })));
    fs::write(&scratch.image, vec![5; 20_000]).unwrap();
    assert!(!scratch.is_unfinished());
    assert!(matches!(refusal(&scratch), JournalFault::Foreign));
    assert_eq!(scratch.fix(&write_at(0, b"x")).unwrap().journal, scratch.path("disk.img.2.undo"));
    scratch.undo().unwrap();
    assert!(scratch.bytes() == vec![5; 20_000]);
}

#[test]
fn an_unfinished_fix_is_seen_through_a_link() {
    let mut scratch = Scratch::new(&noise(20_000));
    scratch.half_fix(&mixed_patch());
    symlink(&scratch.image, scratch.path("alias")).unwrap();
    scratch.image = scratch.path("alias");
    assert!(scratch.is_unfinished());
}

#[test]
fn the_state_folder_takes_a_journal_that_cannot_lie_beside_the_image() {
    let mut scratch = Scratch::new(&noise(20_000));
    scratch.rename(&"n".repeat(255));
    scratch.half_fix(&mixed_patch());
    assert!(scratch.is_unfinished());
    assert!(scratch.undo().unwrap().journal.starts_with(scratch.path("state/repair")));

    scratch.settings.state_folder = None;
    assert!(matches!(scratch.fix(&mixed_patch()), Err(Error::NoJournal { .. })));
    assert!(scratch.bytes() == noise(20_000));
}

#[test]
fn a_named_journal_is_found_unaided_and_never_overwritten() {
    let mut scratch = Scratch::new(b"aaaa");
    scratch.settings.undo_file = Some(scratch.path("mine"));
    scratch.fix(&write_at(0, b"b")).unwrap();
    assert_eq!(scratch.names(""), ["disk.img", "mine", "state"]);
    assert!(matches!(scratch.fix(&write_at(0, b"c")), Err(Error::Exists(_))));

    scratch.settings.undo_file = Some(scratch.path("missing/mine"));
    assert!(matches!(scratch.fix(&write_at(0, b"c")), Err(Error::NoJournal { .. })));
    assert_eq!(scratch.bytes(), b"baaa");

    scratch.settings.undo_file = None;
    assert_eq!(scratch.undo().unwrap().journal, scratch.path("mine"));
    assert_eq!(scratch.bytes(), b"aaaa");
    assert!(scratch.names("state/repair").is_empty());
}

#[test]
fn a_damaged_journal_is_refused() {
    let scratch = Scratch::new(&noise(40));
    let journal = scratch.fix(&write_at(0, b"new")).unwrap().journal;
    let sound = fs::read(&journal).unwrap();
    for at in (0..96).chain(8192..sound.len()) {
        poke(&journal, at as u64, &[sound[at] ^ 0x10]);
        match (at, refusal(&scratch)) {
            (0..8, JournalFault::NotAJournal) | (8..16, JournalFault::Version(_)) | (16.., JournalFault::Damaged) => {}
            (_, other) => panic!("byte {at}: {other}"),
        }
        poke(&journal, at as u64, &[sound[at]]);
    }
    for len in [30, 5000, 8200, sound.len() - 1] {
        fs::write(&journal, &sound[..len]).unwrap();
        assert!(matches!(refusal(&scratch), JournalFault::Damaged));
    }
}

#[test]
fn a_damaged_journal_stops_a_check_unless_it_is_sealed() {
    for (at, sealed) in [0, 8, 16, 8200].into_iter().flat_map(|at| [(at, false), (at, true)]) {
        let scratch = Scratch::new(&noise(20_000));
        if sealed {
            drop(scratch.fix(&mixed_patch()))
        } else {
            scratch.half_fix(&mixed_patch())
        }
        poke(&scratch.path("disk.img.1.undo"), at, b"junk");
        let verdict = scratch.open(Access::Read).unwrap().require_finished();
        assert!(if sealed { verdict.is_ok() } else { matches!(verdict, Err(Error::Journal { .. })) }, "byte {at}");
    }
}

#[test]
fn a_named_journal_that_is_now_another_file_stops_nothing() {
    let mut scratch = Scratch::new(b"aaaa");
    scratch.settings.undo_file = Some(scratch.path("mine"));
    scratch.fix(&write_at(0, b"b")).unwrap();
    fs::write(scratch.path("mine"), "notes").unwrap();
    assert!(!scratch.is_unfinished());
    assert!(matches!(scratch.fix(&write_at(0, b"c")), Err(Error::Exists(_))));
}

#[test]
fn the_format_is_as_documented() {
    let scratch = Scratch::new(b"old");
    let journal = fs::read(scratch.fix(&write_at(0, b"new")).unwrap().journal).unwrap();
    let word = |at: usize| u64::from_le_bytes(journal[at..at + 8].try_into().unwrap());
    assert_eq!(&journal[..8], b"RPR-UNDO");
    assert_eq!([8, 16, 24, 32, 72].map(word), [1, 3, 3, 1, 22]);
    let crc = |bytes| u64::from(crc_fast::crc32_iso_hdlc(bytes));
    assert_eq!([80, 88, 4120].map(word), [&journal[8192..], &journal[..88], &journal[4096..4120]].map(crc));
    assert_eq!([8192, 8200].map(word), [0, 3 | 1 << 32 | 1 << 33]);
    assert_eq!(&journal[8208..], b"oldnew");
}

#[test]
fn nothing_is_written_after_a_cancel_or_another_writer() {
    let scratch = Scratch::new(b"aaaa");
    File::open(&scratch.image).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    let mut image = scratch.open(Access::Write).unwrap();
    scratch.settings.cancel.store(true, Relaxed);
    assert!(matches!(image.apply(&write_at(0, b"b")), Err(Error::Cancelled)));
    scratch.settings.cancel.store(false, Relaxed);
    poke(&scratch.image, 3, b"z");
    assert!(matches!(image.apply(&write_at(0, b"b")), Err(Error::Read(_))));
    assert_eq!(scratch.bytes(), b"aaaz");
    assert_eq!(scratch.names(""), ["disk.img"]);
}
