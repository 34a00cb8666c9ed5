//! When checks are made, and what follows a violation.

use std::time::Duration;

use repair_runtime::{Error, Grade, Loss, Moment, Policies, Policy, Schedule, Scope, Store, Verdict};
use zerocopy::IntoBytes;

use crate::bank::{Bank, bank, deposit, setup};

/// Commits a balance, and leaves the total as it is.
fn forget_total(store: &mut Store<Bank>, balance: i32) -> Result<Verdict, Error> {
    let mut bank = store.begin()?;
    bank.set(|it| &it.account[3].balance, balance);
    bank.commit()
}

#[test]
fn a_bad_commit_is_rolled_back_by_default() {
    let mut store = bank(Policies::default());
    let before = store.as_bytes().to_vec();
    let Err(Error::Violated(verdict)) = forget_total(&mut store, 11) else { panic!("it was committed") };
    assert_eq!((verdict.moment, verdict.to_string().as_str()), (Moment::Commit, "the total is wrong [total]"));
    assert_eq!(store.as_bytes(), before);

    let mut bank = store.begin().unwrap();
    deposit(&mut bank, 3, 5);
    assert!(bank.commit().unwrap().is_clean());
    assert_eq!(store.total, 2005);
}

#[test]
fn a_commit_that_cannot_be_checked_is_rolled_back() {
    let mut store = bank(Policies { on_commit: Some(Policy::Report), ..Policies::default() });
    let mut bank = store.begin().unwrap();
    bank.edit(|it| &it.magic).fill(0);
    assert_eq!(bank.commit().unwrap_err().to_string(), "not a bank image");
    assert!(store.begin().unwrap().commit().unwrap().is_clean());
}

#[test]
fn a_transaction_that_is_dropped_or_leaked_leaves_nothing() {
    let mut store = bank(Policies::default());
    let before = store.as_bytes().to_vec();
    let mut bank = store.begin().unwrap();
    (0..3).for_each(|_| deposit(&mut bank, 1, 7));
    drop(bank);
    assert_eq!(store.as_bytes(), before);

    let mut bank = store.begin().unwrap();
    deposit(&mut bank, 1, 7);
    std::mem::forget(bank);
    assert_eq!(store.begin().unwrap().as_bytes(), before);
}

#[test]
fn report_keeps_the_damage_and_goes_on_saying_so() {
    let mut store = bank(Policies { on_commit: Some(Policy::Report), ..Policies::default() });
    assert!(!forget_total(&mut store, 11).unwrap().is_clean());
    assert!(!store.begin().unwrap().commit().unwrap().is_clean());
    assert!(forget_total(&mut store, 10).unwrap().is_clean());
}

#[test]
fn repair_at_a_commit_needs_consent_to_discard() {
    let mut store = bank(Policies { on_commit: Some(Policy::Repair), ..Policies::default() });
    assert_eq!(forget_total(&mut store, 11).unwrap().repair.unwrap().grade(), Grade::Recompute);
    assert_eq!(store.total, 2001);

    let refusal = forget_total(&mut store, -1).unwrap_err();
    assert!(matches!(refusal, Error::WouldLose(_)) && refusal.to_string().contains("account 3"), "{refusal}");
    assert!(matches!(forget_total(&mut store, 2_000_000), Err(Error::NotRepairable(_))));
    assert_eq!((store.account[3].balance, store.total), (11, 2001));

    store.policies().loss = Loss::Allow;
    assert_eq!(forget_total(&mut store, -1).unwrap().repair.unwrap().grade(), Grade::Discard);
    assert_eq!((store.account[3].is_open, store.total), (0, 1990));
}

#[test]
fn a_repair_that_would_resize_the_state_is_refused() {
    let text = "root magic: bytes[8] @ 0; root total: i64le @ 8;
        constraint small: total < 5000 mend \"grow\" { total = 0; resize(image_size() + 8); };";
    let setup =
        crate::bank::setup_of(text).policies(Policies { on_commit: Some(Policy::Repair), ..Policies::default() });
    let mut store = Store::new(setup, crate::bank::fill).unwrap();
    let mut bank = store.begin().unwrap();
    deposit(&mut bank, 0, 9000);
    assert_eq!(bank.commit().unwrap_err().to_string(), "a repair cannot make a state grow or shrink");
    assert_eq!(store.total, 2000);
}

#[test]
fn what_was_not_checked_is_not_called_clean_and_counts_later() {
    let mut store = bank(Policies::default());
    store.policies().on_commit = None;
    let verdict = forget_total(&mut store, 11).unwrap();
    assert!(verdict.scope == Scope::Skipped && !verdict.is_clean());
    store.policies().on_commit = Some(Policy::Report);
    assert!(!store.begin().unwrap().commit().unwrap().is_clean());
}

#[test]
fn threads_share_a_store_under_their_own_lock() {
    let store = std::sync::Mutex::new(bank(Policies::default()));
    let work = || {
        let mut store = store.lock().unwrap();
        let mut bank = store.begin().unwrap();
        deposit(&mut bank, 0, 1);
        assert_eq!(bank.commit().unwrap().scope, Scope::Incremental);
    };
    std::thread::scope(|threads| (0..4).for_each(|_| drop(threads.spawn(work))));
    assert_eq!(store.into_inner().unwrap().total, 2004);
}

#[test]
fn only_a_full_check_sees_a_stray_write() {
    let mut store = bank(Policies::default());
    *store.untracked(|it| &it.account[150].is_open) = 9;
    let mut bank = store.begin().unwrap();
    deposit(&mut bank, 0, 1);
    let (commit, full) = (bank.commit().unwrap(), store.check().unwrap());
    assert_eq!([commit, full].map(|it| (it.scope, it.is_clean())), [(Scope::Incremental, true), (Scope::Full, false)]);
}

#[test]
fn stray_writes_that_a_full_check_passes_do_not_mislead_later_commits() {
    let mut store = bank(Policies::default());
    *store.untracked(|it| &it.account[0].balance) += 5;
    *store.untracked(|it| &it.total) += 5;
    assert!(store.check().unwrap().is_clean());
    let mut bank = store.begin().unwrap();
    *bank.edit(|it| &it.total) -= 5;
    assert!(matches!(bank.commit(), Err(Error::Violated(_))));
}

#[test]
fn a_full_check_that_finds_only_tracked_writes_keeps_commits_cheap() {
    let mut store = bank(Policies::default());
    for round in 0..4 {
        let mut bank = store.begin().unwrap();
        // Writes that repeat, and writes that overlap in part.
        deposit(&mut bank, 7, 3);
        deposit(&mut bank, 7, 300);
        if round % 2 == 0 {
            bank.set(|it| &it.account[7].is_open, round / 2);
        }
        assert_eq!(bank.commit().unwrap().scope, Scope::Incremental);
        assert!(store.check().unwrap().is_clean());
    }
}

#[test]
fn a_check_at_the_start_sees_stray_writes() {
    let mut store = bank(Policies { on_begin: Some(Policy::RollBack), ..Policies::default() });
    assert_eq!(store.begin().unwrap().opening().scope, Scope::Full);
    *store.untracked(|it| &it.total) = 0;
    assert!(matches!(store.begin().map(drop), Err(Error::Violated(verdict)) if verdict.moment == Moment::Begin));
    store.policies().on_begin = Some(Policy::Repair);
    assert_eq!(store.begin().unwrap().total, 2000);
}

#[test]
fn a_full_check_comes_after_so_many_commits() {
    let mut store = bank(Policies::default());
    store.check().unwrap();
    store.policies().schedule = Schedule { commits: Some(3), interval: None };
    let mut openings = Vec::new();
    for step in 0..8 {
        if step == 3 {
            *store.untracked(|it| &it.account[9].is_open) = 77;
        }
        let bank = store.begin().unwrap();
        openings.extend((bank.opening().scope == Scope::Full).then_some((step, bank.opening().repair.is_some())));
        bank.commit().unwrap();
    }
    assert_eq!((openings, store.account[9].is_open), (vec![(3, true), (6, false)], 1));
}

#[test]
fn a_full_check_comes_after_so_much_time() {
    let schedule = |seconds| Schedule { commits: None, interval: Some(Duration::from_secs(seconds)) };
    let mut store = bank(Policies { schedule: schedule(3600), ..Policies::default() });
    *store.untracked(|it| &it.total) = 0;
    assert_eq!(store.check_if_due().unwrap().scope, Scope::Skipped);
    store.policies().schedule = schedule(0);
    let verdict = store.check_if_due().unwrap();
    assert_eq!((verdict.moment, verdict.scope, store.total), (Moment::Schedule, Scope::Full, 2000));
}

#[test]
fn old_damage_does_not_fail_commits_for_ever() {
    let mut store = bank(Policies::default());
    *store.untracked(|it| &it.account[5].is_open) = 9;
    let mut once = || {
        let mut bank = store.begin().unwrap();
        bank.edit(|it| &it.account[5]).is_open += 1;
        (bank.opening().repair.is_some(), bank.commit().is_ok())
    };
    assert_eq!([once(), once(), once()].map(|(repaired, _)| repaired), [false, false, true]);
}

#[test]
fn bytes_are_checked_on_the_way_out_and_in() {
    let (mut store, mut bytes) = (bank(Policies::default()), Vec::new());
    *store.untracked(|it| &it.total) = 1;
    assert!(matches!(store.write_to(&mut bytes), Err(Error::Violated(_))) && bytes.is_empty());
    store.policies().on_write = Some(Policy::Report);
    assert!(!store.write_to(&mut bytes).unwrap().is_clean());

    let read =
        |on_read| Store::<Bank>::from_bytes(setup().policies(Policies { on_read, ..Policies::default() }), &bytes);
    assert!(matches!(read(Some(Policy::RollBack)), Err(Error::Violated(_))));
    assert_eq!(read(Some(Policy::Report)).unwrap().total, 1);
    let repaired = read(Policies::default().on_read).unwrap();
    assert_eq!((repaired.total, repaired.opening().moment), (2000, Moment::Read));
}
