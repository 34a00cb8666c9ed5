//! Nothing keeps a service waiting: rejected commits, deadlines, readers, and the program's own rebuilds.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Barrier, RwLock};
use std::time::Duration;

use repair_runtime::{Error, Loss, Policies, Schedule, Setup, Store, Transaction};
use zerocopy::IntoBytes;

use crate::bank::{Bank, bank, deposit, fill, setup};
use crate::files::{file, open};

#[test]
fn rejected_commits_and_failed_requests_take_no_full_check() {
    let mut store = bank(Policies::default());
    let before = store.statistics().full_checks;
    for _ in 0..5 {
        let mut bank = store.begin().unwrap();
        deposit(&mut bank, 7, -11);
        let Err(Error::Violated(verdict)) = bank.commit() else { panic!("it is overdrawn") };
        let violation = &verdict.report.findings[0].violations[0];
        assert_eq!(violation.message.to_string(), "account 7 is overdrawn");
        assert_eq!(violation.location.as_ref().unwrap().bytes, 72..76);
    }
    assert!(store.serve(|_| "x".parse::<u8>()).unwrap_err().damage.is_none());
    assert_eq!(store.statistics().full_checks, before);
}

#[test]
fn a_repair_ends_at_its_deadline_and_is_not_tried_again_on_the_same_bytes() {
    assert!(Policies::default().deadline.is_some());
    let mut store = bank(Policies { deadline: Some(Duration::ZERO), ..Policies::default() });
    *store.untracked(|it| &it.total) = 1;
    store.policies().schedule = Schedule { commits: Some(0), interval: None };
    let before = store.statistics().full_checks;
    (0..3).for_each(|_| assert!(matches!(store.begin().map(drop), Err(Error::Deadline(_)))));
    assert_eq!((store.total, store.statistics().full_checks - before), (1, 1));
    store.policies().deadline = None;
    assert_eq!(store.begin().unwrap().total, 2000);
}

#[test]
fn threads_read_at_the_same_time() {
    let (store, together) = (RwLock::new(bank(Policies::default())), Barrier::new(3));
    let work = || {
        let reader = store.read().unwrap();
        together.wait();
        assert_eq!(reader.total, 2000);
        drop(reader);
        let mut writer = store.write().unwrap();
        let mut bank = writer.begin().unwrap();
        deposit(&mut bank, 0, 1);
        bank.commit().unwrap();
    };
    std::thread::scope(|threads| (0..3).for_each(|_| drop(threads.spawn(work))));
    assert_eq!(store.read().unwrap().total, 2003);
}

/// The spec alone can only refuse a balance that is too high. This takes it from the total.
fn with_rebuild(calls: &Arc<AtomicU32>) -> Setup {
    let calls = calls.clone();
    setup().rebuild(&["sane"], move |bank: &mut Transaction<Bank>| {
        calls.fetch_add(1, Relaxed);
        let others: i64 = bank.account[1..].iter().map(|it| i64::from(it.balance)).sum();
        let balance = (bank.total - others) as i32;
        bank.set(|it| &it.account[0].balance, balance);
        Ok(())
    })
}

#[test]
fn opening_serving_and_the_schedule_call_a_rebuild_and_the_planner_does_the_rest() {
    let ((folder, path, healthy), calls) = (file(), Arc::default());
    let mut damaged = healthy.clone();
    (damaged[19], damaged[28]) = (1, 9);
    std::fs::write(&path, damaged).unwrap();
    assert!(matches!(open(setup(), &path), Err(Error::NotRepairable(_))));
    let plan = open(with_rebuild(&calls), &path).unwrap().opening().repair.clone().unwrap();
    assert_eq!(Vec::from_iter(plan.changes.iter().map(|it| &*it.constraint)), ["sane", "flag"]);
    assert!(std::fs::read(&path).unwrap() == healthy && folder.path().join("bank.1.undo").exists());

    let mut store = Store::new(with_rebuild(&calls), fill).unwrap();
    *store.untracked(|it| &it.account[0].balance) = 1 << 24;
    assert_eq!(store.serve(|bank| u8::try_from(bank.account[0].balance)).unwrap(), 10);
    *store.untracked(|it| &it.account[0].balance) = 1 << 24;
    store.policies().schedule.commits = Some(0);
    assert!(store.check_if_due().unwrap().repair.is_some() && store.as_bytes() == healthy);
    // It is not for this constraint.
    *store.untracked(|it| &it.total) = 0;
    assert!(store.repair(Loss::Refuse).unwrap().repair.is_some() && calls.load(Relaxed) == 3);
}

#[test]
fn a_rebuild_that_fails_harms_or_does_not_help_is_taken_back() {
    type Rebuild = fn(&mut Transaction<Bank>) -> Result<(), Error>;
    let rebuilds: [Rebuild; 4] = [
        |bank| Err(Error::BadPointer(bank.edit(|it| &it.account[1]).balance as u64)),
        |bank| panic!("{}", std::mem::take(bank.edit(|it| &it.account[1].balance))),
        |bank| {
            bank.set(|it| &it.account[1].balance, 1 << 24);
            Ok(())
        },
        |bank| {
            bank.set(|it| &it.account[1].is_open, 0);
            Ok(())
        },
    ];
    for rebuild in rebuilds {
        let mut store = Store::new(setup().rebuild(&["total"], rebuild), fill).unwrap();
        let healthy = store.as_bytes().to_vec();
        *store.untracked(|it| &it.total) = 0;
        store.repair(Loss::Refuse).unwrap();
        assert_eq!(store.as_bytes(), healthy);
    }
    let misnamed = setup().rebuild_by_address(&["totl"], |state| state.commit().map(drop));
    assert!(Store::new(misnamed, fill).is_err_and(|error| error.to_string().contains("no such constraint")));
}
