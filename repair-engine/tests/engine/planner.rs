//! The planner keeps its promises on generated specs and images. `harness::judge_plan` states them.

use proptest::prelude::*;
use repair_engine::{End, Plan, Prepared};

use crate::generate::{classic, damaged_fat, mended_spec, propositions};
use crate::harness::{Fixed, assert_share, built_in_specs, for_cases, judge_mends, judge_plan, judge_repair};
use crate::oracle;

fn is_repaired(fixed: &Fixed) -> bool {
    fixed.plan.end == End::Consistent && !fixed.plan.patch.is_empty()
}

#[test]
fn any_constraints_end_in_a_repair_or_in_no_write() {
    let plans = for_cases(300, propositions::arbitrary(), judge_plan);
    assert_share(&plans, 30, "are repaired", is_repaired);
    assert_share(&plans, 3, "cannot be repaired", |fixed| fixed.plan.end != End::Consistent);
}

#[test]
fn most_satisfiable_constraints_are_repaired() {
    let mut plans = for_cases(300, propositions::satisfiable(40), judge_plan);
    assert_share(&plans, 25, "are violated", |fixed| !fixed.plan.before.is_clean());
    plans.retain(|fixed| !fixed.plan.before.is_clean());
    assert_share(&plans, 90, "are repaired", is_repaired);
}

#[test]
fn mends_write_what_the_oracle_writes() {
    let plans = for_cases(300, mended_spec(), judge_mends);
    let has = |plan: &Option<Plan>, test: fn(&Plan) -> bool| plan.as_ref().is_some_and(test);
    assert_share(&plans, 50, "are mended", |plan| has(plan, |plan| !plan.patch.is_empty()));
    assert_share(&plans, 20, "take several rounds", |plan| has(plan, |plan| plan.checks > 2));
}

#[test]
fn healthy_images_are_untouched() {
    let classic = (1..=300_usize).prop_flat_map(|blocks| classic::damaged(blocks, 0));
    let healthy = prop_oneof![propositions::satisfiable(0), classic];
    assert_share(&for_cases(60, healthy, judge_repair), 100, "are untouched", |fixed| fixed.plan.patch.is_empty());
}

#[test]
fn the_classic_example_is_always_repaired() {
    let cases = prop_oneof![1..=6_usize, 1..=40_usize, 1..=600_usize]
        .prop_flat_map(|blocks| prop_oneof![classic::damaged(blocks, 3), classic::damaged(blocks, 2 * blocks)]);
    assert_share(&for_cases(200, cases, judge_repair), 70, "needed a repair", is_repaired);
}

#[test]
fn the_classic_example_is_repaired_where_scans_are_split_across_threads() {
    let cases = (17_000..=25_000_usize).prop_flat_map(|blocks| classic::damaged(blocks, 900));
    assert_share(&for_cases(2, cases, judge_repair), 100, "needed a repair", is_repaired);
}

#[test]
fn most_fat_volumes_are_repaired() {
    let judge =
        |spec: &Prepared, image: &_| oracle::check(spec, image).ok().map(|_| judge_plan(spec, image)).transpose();
    let mut plans = Vec::from_iter(for_cases(100, damaged_fat(), judge).into_iter().flatten());
    plans.retain(|fixed| !fixed.plan.before.is_clean());
    assert_share(&plans, 90, "are repaired", is_repaired);
}

#[test]
fn no_built_in_spec_depends_on_a_solver() {
    let coupled = |text: &str| repair_engine::coupled(&crate::harness::compile(text)).join(", ");
    assert_eq!(coupled("root B: u8[2] @ 0; constraint c: B[0] + B[1] == 9 and B[0] < B[1];"), "c");
    for (name, text) in built_in_specs() {
        assert_eq!(coupled(&text), "", "{name}");
    }
}
