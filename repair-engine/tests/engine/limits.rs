//! No spec keeps the engine busy for ever, and a caller can stop it.

use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::{Duration, Instant};

use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::TestRunner;
use repair_engine::{Error, Options, check, plan};
use repair_store::Slice;

use crate::generate::classic;
use crate::harness::compile;

/// A missing budget shows as a test that does not end.
#[track_caller]
fn assert_over_budget(declarations: &str) {
    let spec = compile(&format!("root x: u8 @ 0; const HUGE = 1 << 60; {declarations}"));
    for parallel in [false, true] {
        let options = Options { parallel, ..Options::default() };
        let checked = check(&spec, &Slice::new(&[1; 64]), &options);
        assert!(matches!(checked, Err(Error::Budget(_))), "{declarations}: {checked:?}");
    }
    let planned = plan(&spec, &Slice::new(&[1; 64]), &Options::default());
    assert!(matches!(planned, Err(Error::Budget(_))), "{declarations}: {planned:?}");
}

#[test]
fn a_huge_scan_is_over_budget() {
    assert_over_budget("constraint c: for i in 0..HUGE => i *% i != x + 1;");
    assert_over_budget("constraint c: for i in 0..HUGE => i == x;");
    assert_over_budget(
        "constraint c: for i in 0..1 << 20, j in 0..1 << 20, k in 0..1 << 20 => i ^ j ^ k | 1 != 2 * x;",
    );
}

#[test]
fn a_huge_aggregate_or_fold_is_over_budget() {
    assert_over_budget("constraint c: sum(i in 0..HUGE => i ^ x) == 0;");
    assert_over_budget("constraint c: fold(a = x, i in 0..HUGE => a *% 3 +% i) == 0;");
    assert_over_budget("const C = count(i in 0..HUGE, i & x == 0); constraint c: C == 0;");
}

#[test]
fn a_huge_model_is_over_budget() {
    assert_over_budget("set s: 0..HUGE; rule for i in 0..HUGE => i ^ x in s; constraint c: size(s) == 0;");
    assert_over_budget(
        "set s: int; rule 0 in s; rule for i in s, i + x in 0..HUGE => i + x in s; constraint c: 5 in s;",
    );
    assert_over_budget("unique u: for i in 0..HUGE => (i ^ x);");
}

#[test]
fn a_huge_walk_is_over_budget() {
    assert_over_budget(
        "walk w(int) over b in 0..HUGE step b + x until false; rule w(0) from 0; constraint c: w(0).end == stop;",
    );
}

#[test]
fn a_huge_domain_with_few_members_costs_little() {
    let spec = "root x: u8 @ 0; set s: 0..1 << 60; rule x << 50 in s; rule x in s; constraint c: size(s) == 2;";
    assert!(crate::harness::check(spec, &[1]).is_clean());
}

#[test]
fn a_cancelled_run_gives_no_verdict() {
    let case = classic::case(&[0, 2], &[1, -5, 1, -1]);
    let (spec, memory, options) = (compile(&case.text), Slice::new(&case.image), Options::default());
    options.control.cancel.store(true, Relaxed);
    assert!(matches!(check(&spec, &memory, &options), Err(Error::Cancelled)));
    assert!(matches!(plan(&spec, &memory, &options), Err(Error::Cancelled)));
}

#[test]
fn another_thread_can_cancel_a_plan_under_way() {
    let case = classic::damaged(1_000_000, 400_000).new_tree(&mut TestRunner::deterministic()).unwrap().current();
    let (spec, memory, options) = (compile(&case.text), Slice::new(&case.image), Options::default());
    let outcome = thread::scope(|scope| {
        let planner = scope.spawn(|| plan(&spec, &memory, &options).map(|plan| plan.checks));
        while options.control.rows() == 0 && !planner.is_finished() {
            thread::yield_now();
        }
        options.control.cancel.store(true, Relaxed);
        planner.join().unwrap()
    });
    assert!(matches!(outcome, Err(Error::Cancelled)), "{outcome:?}");
}

#[test]
fn a_deadline_that_has_passed_ends_a_plan() {
    let spec = compile("root B: u8[8] @ 0; constraint small: for b in B => b < 10;");
    let within = |time| Options { deadline: Some(Instant::now() + time), ..Options::default() };
    assert!(matches!(plan(&spec, &Slice::new(&[10; 8]), &within(Duration::ZERO)), Err(Error::Deadline)));
    assert!(!plan(&spec, &Slice::new(&[10; 8]), &within(Duration::from_secs(3600))).unwrap().patch.is_empty());
}
