//! State that is kept in a file.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicIsize, Ordering::Relaxed};
use std::time::SystemTime;

use repair_api::{Access, Image};
use repair_runtime::{Error, Loss, Moment, Policies, Policy, Setup, Sharing, State, Store};
use repair_store::{Disk, RealDisk};
use tempfile::TempDir;
use zerocopy::IntoBytes;

use crate::bank::{ACCOUNTS, Bank, deposit, fill, setup};

pub fn open(setup: Setup, path: &Path) -> Result<Store<Bank>, Error> {
    Store::open_or_create(setup, path, Sharing::Exclusive, fill)
}

/// A healthy file, and its bytes.
pub fn file() -> (TempDir, PathBuf, Vec<u8>) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("bank");
    let bytes = open(setup(), &path).unwrap().as_bytes().to_vec();
    (folder, path, bytes)
}

/// Damage in the first and the last sector.
fn damaged(healthy: &[u8]) -> Vec<u8> {
    let mut bytes = healthy.to_vec();
    (bytes[8], bytes[16 + 8 * (ACCOUNTS - 1) + 4]) = (0, 9);
    bytes
}

/// Fails at the step that takes its count to 0, and at all later ones if it is a crash.
pub struct Failing {
    steps: AtomicIsize,
    is_crash: bool,
}

impl Failing {
    pub fn setup(steps: isize, is_crash: bool) -> Setup {
        let mut setup = setup();
        setup.settings.disk = Arc::new(Self { steps: steps.into(), is_crash });
        setup
    }

    fn step(&self) -> io::Result<&RealDisk> {
        let left = self.steps.fetch_sub(1, Relaxed);
        if left == 0 || left < 0 && self.is_crash { Err(io::ErrorKind::StorageFull.into()) } else { Ok(&RealDisk) }
    }
}

macro_rules! forward {
    ($($name:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {$(
        fn $name(&self, $($argument: $type),*) -> io::Result<$result> {
            self.step()?.$name($($argument),*)
        }
    )*};
}

impl Disk for Failing {
    forward! {
        write(file: &File, address: u64, bytes: &[u8]) -> ();
        resize(file: &File, len: u64) -> ();
        backdate(file: &File, time: SystemTime) -> ();
        sync(file: &File) -> ();
        create(path: &Path, mode: u32) -> File;
        create_folder(path: &Path) -> ();
        link(target: &Path, path: &Path) -> ();
        rename(from: &Path, to: &Path) -> ();
        remove(path: &Path) -> ();
    }
}

#[test]
fn only_commits_reach_the_file() {
    let (_folder, path, healthy) = file();
    let mut store = open(setup(), &path).unwrap();
    let mut bank = store.begin().unwrap();
    bank.set(|it| &it.total, 1);
    assert_eq!(fs::read(&path).unwrap(), healthy);
    assert!(bank.commit().is_err());
    assert_eq!(fs::read(&path).unwrap(), healthy);

    let mut bank = store.begin().unwrap();
    deposit(&mut bank, 150, 4);
    bank.commit().unwrap();
    drop(store);
    assert_eq!(open(setup(), &path).unwrap().account[150].balance, 14);
}

#[test]
fn a_repair_can_be_undone() {
    let (_folder, path, healthy) = file();
    fs::write(&path, damaged(&healthy)).unwrap();
    assert!(open(setup(), &path).unwrap().opening().repair.is_some());
    assert_eq!(fs::read(&path).unwrap(), healthy);
    Image::open_with(&path, Access::Write, setup().settings).unwrap().undo().unwrap();
    assert_eq!(fs::read(&path).unwrap(), damaged(&healthy));
}

#[test]
fn a_crash_at_any_step_of_a_repair_leaves_the_old_bytes_or_the_new() {
    let mut halfway = 0;
    for steps in 0.. {
        let (_folder, path, healthy) = file();
        fs::write(&path, damaged(&healthy)).unwrap();
        if open(Failing::setup(steps, true), &path).is_ok() {
            break;
        }
        let is_whole = |bytes: &[u8]| bytes == healthy || bytes == damaged(&healthy);
        halfway += usize::from(!is_whole(&fs::read(&path).unwrap()));
        // Without a check, only the journal can have made it whole.
        let unchecked = setup().policies(Policies { on_read: None, ..Policies::default() });
        assert!(is_whole(open(unchecked, &path).unwrap().as_bytes()));
    }
    assert!(halfway > 0);
}

#[test]
fn a_repair_that_cannot_be_written_at_a_commit_leaves_the_last_commit() {
    for steps in 0.. {
        let (_folder, path, healthy) = file();
        let policies = Policies { on_commit: Some(Policy::Repair), ..Policies::default() };
        let mut store = open(Failing::setup(steps, false).policies(policies), &path).unwrap();
        let mut bank = store.begin().unwrap();
        bank.set(|it| &it.account[150].balance, 11);
        if bank.commit().is_ok() {
            assert!(steps > 3 && store.total == 2001 && fs::read(&path).unwrap() == store.as_bytes());
            break;
        }
        drop(store.begin().unwrap());
        assert!(store.as_bytes() == healthy && fs::read(&path).unwrap() == healthy, "step {steps}");
    }
}

#[test]
fn a_stray_write_to_the_copy_is_undone_from_the_file() {
    let (_folder, path, healthy) = file();
    let mut store = open(setup(), &path).unwrap();
    *store.untracked(|it| &it.account[3].balance) = -1;
    assert!(!store.repair(Loss::Refuse).unwrap().is_clean());
    assert_eq!(store.as_bytes(), healthy);
}

#[test]
fn a_stray_write_does_not_reach_the_file_with_its_neighbour() {
    let (_folder, path, healthy) = file();
    let mut store = open(setup(), &path).unwrap();
    *store.untracked(|it| &it.account[3].is_open) = 9;
    let mut bank = store.begin().unwrap();
    deposit(&mut bank, 3, 1);
    assert!(matches!(bank.commit(), Err(Error::Violated(_))));
    assert_eq!(fs::read(&path).unwrap(), healthy);
}

#[test]
fn other_bytes_cannot_be_read_in_behind_a_file() {
    let (_folder, path, _) = file();
    let (mut state, _) = State::open(setup(), &path, Sharing::Exclusive).unwrap();
    assert!(matches!(state.read_in(), Err(Error::Unsupported(_))));
}

#[test]
fn an_exclusive_file_keeps_others_out_and_survives_being_cut() {
    let (folder, path, _) = file();
    let store = open(setup(), &path).unwrap();
    assert!(open(setup(), &path).is_err() && Image::open(&path, Access::Write).is_err());
    File::create(&path).unwrap();
    assert_eq!(store.account[ACCOUNTS - 1].balance, 10);
    let error = Store::<Bank>::open(setup(), folder.path(), Sharing::Exclusive).map(drop).unwrap_err();
    assert!(error.to_string().contains("not a regular file"));
}

#[test]
fn those_who_share_a_file_see_each_other_s_commits_and_damage() {
    let (_folder, path, _) = file();
    let open = || Store::<Bank>::open(setup(), &path, Sharing::Shared).unwrap();
    let work = || {
        let mut store = open();
        for _ in 0..20 {
            let mut bank = store.begin().unwrap();
            deposit(&mut bank, 0, 1);
            bank.commit().unwrap();
        }
    };
    let mut store = open();
    std::thread::scope(|threads| (0..3).for_each(|_| drop(threads.spawn(work))));
    assert_eq!(store.begin().unwrap().account[0].balance, 70);

    fs::write(&path, damaged(store.as_bytes())).unwrap();
    let bank = store.begin().unwrap();
    assert!(bank.opening().moment == Moment::Read && bank.opening().repair.is_some() && bank.total == 2060);
}
