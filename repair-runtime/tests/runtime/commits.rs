//! A commit to a file is whole or absent, whatever step fails. `repair-analysis` cuts the power, and
//! `examples/orders` kills a real process.

use std::fs;
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::path::{Path, PathBuf};

use repair_api::{Access, Error as ApiError, Image, StoreError};
use repair_runtime::{Error, Policies, Setup, Sharing, Store};
use zerocopy::IntoBytes;

use crate::bank::{Bank, deposit, setup};
use crate::files::{Failing, file, open};

/// Without a check, only the log can make a file whole.
fn unchecked(setup: Setup) -> Setup {
    setup.policies(Policies { on_read: None, ..Policies::default() })
}

/// Its writes lie far apart, and half of it is a legal state once the total is recomputed.
fn transfer(store: &mut Store<Bank>) -> Result<(), Error> {
    store.transact(|bank| {
        deposit(bank, 20, -1);
        deposit(bank, 150, 1);
        Ok(())
    })
}

fn transfers(bank: &Bank) -> i32 {
    assert_eq!(bank.account[20].balance + bank.account[150].balance, 20, "half a transfer");
    bank.account[150].balance - 10
}

fn log_of(path: &Path) -> PathBuf {
    path.with_extension("redo")
}

/// Makes transfers until the process is as good as killed. Gives how many were acknowledged.
fn crash(path: &Path, steps: isize, sharing: Sharing, sync: bool) -> i32 {
    let mut setup = Failing::setup(steps, true);
    setup.sync = sync;
    let Ok(mut store) = Store::open(unchecked(setup), path, sharing) else { return 0 };
    (0..3).take_while(|_| transfer(&mut store).is_ok()).count() as i32
}

fn is_torn(path: &Path) -> bool {
    let bytes = fs::read(path).unwrap();
    bytes[16 + 8 * 20] + bytes[16 + 8 * 150] != 20
}

/// A file with half of its first transfer, and its bytes before that.
fn torn() -> (tempfile::TempDir, PathBuf, Vec<u8>) {
    let attempt =
        |steps| Some(file()).filter(|it| crash(&it.1, steps, Sharing::Exclusive, true) == 0 && is_torn(&it.1));
    (0..20).find_map(attempt).unwrap()
}

fn overwrite(path: &Path, address: u64, bytes: &[u8]) {
    fs::File::options().write(true).open(path).unwrap().write_all_at(bytes, address).unwrap();
}

#[test]
fn a_crash_at_any_step_keeps_every_acknowledged_commit_and_no_half() {
    for (sharing, sync) in [(Sharing::Exclusive, true), (Sharing::Exclusive, false), (Sharing::Shared, true)] {
        let mut halves = 0;
        for steps in 0..28 {
            let (_folder, path, _) = file();
            let done = crash(&path, steps, sharing, sync);
            halves += usize::from(is_torn(&path));
            // The recovery dies too, ever later.
            let store = (0..).find_map(|steps| open(unchecked(Failing::setup(steps, true)), &path).ok()).unwrap();
            assert!((done..=done + 1).contains(&transfers(&store)), "step {steps}");
        }
        assert_eq!(halves, 3);
    }
}

#[test]
fn a_commit_that_fails_is_absent_or_says_that_it_is_in_doubt() {
    let mut doubts = 0;
    for (steps, is_lasting) in (0..13).flat_map(|steps| [(steps, false), (steps, true)]) {
        let (_folder, path, healthy) = file();
        let mut store = open(Failing::setup(steps, is_lasting), &path).unwrap();
        let result = transfer(&mut store);
        assert_eq!(store.as_bytes() == healthy, result.is_err());
        if let Err(Error::InDoubt(_)) = result {
            doubts += 1;
            continue;
        }
        assert_eq!(fs::read(&path).unwrap(), store.as_bytes());
        let done = [result.is_ok(), !is_lasting && steps < 10 && transfer(&mut store).is_ok()];
        drop(store);
        assert_eq!(transfers(&open(unchecked(setup()), &path).unwrap()), done.map(i32::from).iter().sum());
    }
    assert!(doubts > 0);
}

#[test]
fn the_log_is_as_private_as_the_file_stays_small_and_goes_with_the_store() {
    let (folder, path, _) = file();
    fs::set_permissions(&path, fs::Permissions::from_mode(0o660)).unwrap();
    let mut store = open(setup(), &path).unwrap();
    assert!(!log_of(&path).exists());
    // Each of these takes 3 KiB of the log.
    for round in 0..200 {
        let mut bank = store.begin().unwrap();
        (0..200).for_each(|index| deposit(&mut bank, index, round));
        bank.commit().unwrap();
    }
    let log = log_of(&path).metadata().unwrap();
    assert_eq!((log.permissions().mode() & 0o777, log.len()), (0o660, 1 << 19));
    assert_eq!(fs::read(&path).unwrap(), store.as_bytes());
    drop(store);
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}

#[test]
fn a_check_refuses_half_a_commit_and_a_fix_finishes_it() {
    let (_folder, path, _) = torn();
    let image = |access| Image::open_with(&path, access, setup().settings).unwrap();
    assert!(matches!(image(Access::Read).require_finished(), Err(ApiError::Store(StoreError::Uncommitted { .. }))));
    assert!(image(Access::Write).finish().unwrap().unwrap().is_commit());
    assert!(!is_torn(&path) && !log_of(&path).exists() && image(Access::Write).finish().unwrap().is_none());
}

#[test]
fn a_file_that_has_all_its_commits_is_checked_without_its_log() {
    let (_folder, path, _) = file();
    assert_eq!(crash(&path, 20, Sharing::Exclusive, true), 3);
    assert!(log_of(&path).exists());
    Image::open_with(&path, Access::Read, setup().settings).unwrap().require_finished().unwrap();
}

#[test]
fn a_log_is_good_for_a_copy_and_for_a_file_that_is_damaged_too() {
    for damaged in [None, Some(16 + 8 * 20), Some(16 + 8 * 90 + 4)] {
        let ((_folder, original, _), (folder, path, _)) = (torn(), file());
        fs::copy(&original, &path).and_then(|_| fs::copy(log_of(&original), log_of(&path))).unwrap();
        damaged.into_iter().for_each(|at| overwrite(&path, at, &[77]));
        assert_eq!(transfers(&open(unchecked(setup()), &path).unwrap()), 1);
        assert_eq!(folder.path().join("bank.1.undo").exists(), damaged.is_some());
    }
}

#[test]
fn the_log_of_another_file_is_not_replayed() {
    let (_folder, path, mut other) = torn();
    (other[16 + 8 * 20], other[16 + 8 * 21]) = (3, 17);
    fs::write(&path, &other).unwrap();
    assert!(open(setup(), &path).is_err_and(|error| error.to_string().contains("move the log away")));
    fs::remove_file(log_of(&path)).unwrap();
    assert_eq!(open(setup(), &path).unwrap().as_bytes(), other);

    let (_folder, path, healthy) = torn();
    fs::remove_file(&path).unwrap();
    assert_eq!(open(setup(), &path).unwrap().as_bytes(), healthy);
}

#[test]
fn a_damaged_log_takes_no_commit_back() {
    let (_folder, path, _) = file();
    crash(&path, 20, Sharing::Exclusive, true);
    let (log, bytes) = (fs::read(log_of(&path)).unwrap(), fs::read(&path).unwrap());
    // A damaged last record cannot be told from one that was never finished.
    for at in (16..24).chain(512..512 + 2 * 112).step_by(5) {
        fs::write(log_of(&path), &log).unwrap();
        overwrite(&log_of(&path), at, &[!log[at as usize]]);
        assert!(open(setup(), &path).unwrap().as_bytes() == bytes, "byte {at}");
    }
}

#[test]
fn a_damaged_log_never_loses_a_commit_in_silence() {
    let (_folder, path, _) = file();
    let first = fs::read(&path).unwrap();
    crash(&path, 20, Sharing::Exclusive, true);
    let (log, last) = (fs::read(log_of(&path)).unwrap(), fs::read(&path).unwrap());
    for at in (0..8).chain(512..512 + 2 * 112) {
        let mut damaged = log.clone();
        damaged[at] ^= 1 << (at % 8);
        // A power cut has kept all three commits from the file.
        fs::write(&path, &first).and_then(|()| fs::write(log_of(&path), &damaged)).unwrap();
        assert!(Image::open_with(&path, Access::Read, setup().settings).unwrap().require_finished().is_err(), "{at}");
        match open(setup(), &path) {
            Ok(store) => assert!(store.as_bytes() == last, "byte {at}"),
            Err(_) => {
                assert!(at >= 512 && fs::read(&path).unwrap() == first && fs::read(log_of(&path)).unwrap() == damaged)
            }
        }
    }
}

#[test]
fn a_later_version_is_refused_and_another_kind_of_file_is_left_alone() {
    let (folder, path, healthy) = torn();
    overwrite(&log_of(&path), 8, &[2]);
    assert!(open(setup(), &path).is_err_and(|error| error.to_string().contains("version 2")));

    fs::write(log_of(&path), "notes").and_then(|()| fs::write(&path, healthy)).unwrap();
    let error = transfer(&mut open(unchecked(setup()), &path).unwrap()).unwrap_err();
    assert!(error.to_string().contains("cannot make the log"), "{error}");
    let mut elsewhere = setup();
    elsewhere.settings.state_folder = Some(folder.path().join("state"));
    transfer(&mut open(elsewhere, &path).unwrap()).unwrap();
    assert_eq!(fs::read_to_string(log_of(&path)).unwrap(), "notes");
}

#[test]
fn those_who_share_a_file_finish_each_other_s_commits_and_keep_other_writes() {
    for steps in 0..12 {
        let (_folder, path, _) = file();
        let mut store = Store::<Bank>::open(unchecked(setup()), &path, Sharing::Shared).unwrap();
        transfer(&mut store).unwrap();
        let done = 1 + crash(&path, steps, Sharing::Shared, true);
        assert!((done..=done + 1).contains(&transfers(&store.begin().unwrap())));
        // Through a mapping, somebody takes them all back.
        [20, 150].into_iter().for_each(|index| overwrite(&path, 16 + 8 * index, &[10]));
        assert_eq!(transfers(&store.begin().unwrap()), 0);
        let log = fs::read(log_of(&path)).unwrap();
        drop(store);
        fs::write(log_of(&path), log).unwrap();
        assert_eq!(transfers(&open(setup(), &path).unwrap()), 0);
    }
}
