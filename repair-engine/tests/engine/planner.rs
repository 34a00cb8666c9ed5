//! The planner keeps its promises on generated specs and images. `harness::judge_plan` states them.

use repair_engine::End;

use crate::generate::{Random, classic, damaged_fat, propositions};
use crate::harness::{Fixed, assert_share, for_cases, judge_plan, judge_repair};
use crate::oracle;

fn is_repaired(fixed: &Fixed) -> bool {
    fixed.plan.end == End::Consistent && !fixed.plan.patch.is_empty()
}

#[test]
fn any_constraints_end_in_a_repair_or_in_no_write() {
    let plans = for_cases(300, propositions::arbitrary, judge_plan);
    assert_share(&plans, 30, "are repaired", is_repaired);
    assert_share(&plans, 3, "cannot be repaired", |fixed| fixed.plan.end != End::Consistent);
}

#[test]
fn most_satisfiable_constraints_are_repaired() {
    let mut plans = for_cases(300, propositions::satisfiable, judge_plan);
    assert_share(&plans, 25, "are violated", |fixed| !fixed.plan.before.is_clean());
    plans.retain(|fixed| !fixed.plan.before.is_clean());
    assert_share(&plans, 90, "are repaired", is_repaired);
}

#[test]
fn healthy_images_are_untouched() {
    let healthy = |random: &Random| match random.one_in(2) {
        true => propositions::healthy(random),
        false => classic::damaged(random, random.between(1, 300), 0),
    };
    assert_share(&for_cases(60, healthy, judge_repair), 100, "are untouched", |fixed| fixed.plan.patch.is_empty());
}

#[test]
fn the_classic_example_is_always_repaired() {
    let generate = |random: &Random| {
        let blocks = random.between(1, random.pick(&[6, 40, 600]));
        classic::damaged(random, blocks, random.between(1, random.pick(&[3, 2 * blocks])))
    };
    assert_share(&for_cases(200, generate, judge_repair), 70, "needed a repair", is_repaired);
}

#[test]
fn the_classic_example_is_repaired_where_scans_are_split_across_threads() {
    let generate = |random: &Random| classic::damaged(random, random.between(17_000, 25_000), random.between(50, 900));
    assert_share(&for_cases(2, generate, judge_repair), 100, "needed a repair", is_repaired);
}

#[test]
fn most_fat_volumes_are_repaired() {
    let judge = |spec: &_, image: &_| oracle::check(spec, image).ok().map(|_| judge_plan(spec, image)).transpose();
    let mut plans = Vec::from_iter(for_cases(100, damaged_fat, judge).into_iter().flatten());
    plans.retain(|fixed| !fixed.plan.before.is_clean());
    assert_share(&plans, 90, "are repaired", is_repaired);
}

#[test]
fn no_built_in_spec_depends_on_a_solver() {
    let coupled = |text: &str| repair_engine::coupled(&crate::harness::compile(text)).join(", ");
    assert_eq!(coupled("root B: u8[2] @ 0; constraint c: B[0] + B[1] == 9 and B[0] < B[1];"), "c");
    for name in ["ext", "fat", "gpt", "mbr", "png", "sqlite", "wav", "zip"] {
        assert_eq!(coupled(&format!("import \"{name}/{name}.dsl\";")), "", "{name}");
    }
}
