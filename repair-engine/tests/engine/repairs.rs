//! Repairs with known bytes: the classic example, and each basic proposition in both polarities.
//!
//! Where several repairs are equally good, a test lists them all.

use repair_engine::End;

use crate::generate::classic;
use crate::harness::{check, plan, repair};

#[track_caller]
fn assert_repairs<const N: usize>(spec: &str, image: [u8; N], allowed: &[[u8; N]]) {
    let result = repair(spec, &image).image;
    assert!(
        allowed.iter().any(|allowed| result == allowed),
        "{spec}\n{image:?} became {result:?}, not one of {allowed:?}"
    );
}

#[test]
fn the_classic_example_has_three_violations_and_loses_one_link() {
    let case = classic::case(&[0, 2], &[1, -5, 1, -1]);
    let verdict = check(&case.text, &case.image);
    assert_eq!(verdict.model["used"], [[0], [1], [2]]);
    assert_eq!(verdict.model["free"], [[3]]);
    assert_eq!(verdict.model["next"], [[0, 1], [2, 1]]);
    assert_eq!(verdict.findings[0].name, "one_predecessor");
    assert_eq!(Vec::from_iter(verdict.findings.iter().map(|finding| finding.bindings.concat())), [[1], [3], [1]]);

    let allowed = [[1, -1, -1, -2], [-1, -1, 1, -2]].map(|nexts| classic::case(&[0, 2], &nexts).image);
    let result = repair(&case.text, &case.image).image;
    assert!(allowed.contains(&result), "{result:?}");
}

#[test]
fn a_store_that_an_overlapping_write_takes_back_is_not_made_again() {
    let spec = "struct R { name: bytes[2], mark: u8 @ 0 } root X: R @ 0;
        constraint marked: X.mark == 65;
        constraint named: X.name == \"CD\";";
    let plan = plan(spec, b"CD").plan;
    assert!(matches!(plan.end, End::Stuck(_)) && plan.changes.len() <= 2, "{plan:?}");
}

/// A comparison, a value that violates it, and the nearest value that does not. A flipped bit would
/// outrank that, so none will do, except for `!=`.
const COMPARISONS: [(&str, u8, u8, u8); 6] =
    [("==", 5, 9, 5), ("!=", 5, 5, 4), ("<", 5, 255, 4), ("<=", 5, 255, 5), (">", 200, 1, 201), (">=", 200, 1, 200)];

fn opposite(op: &str) -> &str {
    let ops = ["==", "<", "<=", ">", ">=", "!="];
    ops[5 - ops.iter().position(|&other| other == op).unwrap()]
}

/// The comparison as it is, and as the negation of its opposite.
fn both_ways(left: &str, op: &str, right: u8) -> [String; 2] {
    [format!("{left} {op} {right}"), format!("not {left} {} {right}", opposite(op))]
}

#[test]
fn a_stored_field_takes_the_nearest_value() {
    for (op, bound, value, nearest) in COMPARISONS {
        for body in both_ways("x", op, bound) {
            assert_repairs(&format!("root x: u8 @ 0; constraint c: {body};"), [value], &[[nearest]]);
        }
    }
}

#[test]
fn the_value_of_a_relation_takes_the_nearest_value() {
    let model = "root x: u8[1] @ 0; relation R(0..1, int); rule for v in 0..1 => (v, x[v]) in R;";
    for (op, bound, value, nearest) in COMPARISONS {
        for body in both_ways("v.R", op, bound) {
            assert_repairs(&format!("{model} constraint c: for v in 0..1 => {body};"), [value], &[[nearest]]);
        }
    }
}

#[test]
fn a_flipped_bit_outranks_the_nearest_value() {
    assert_repairs("root x: u8 @ 0; constraint c: x < 20;", [0x43], &[[0x03]]);
}

#[test]
fn a_write_keeps_the_bits_around_it() {
    let views = "struct S { a: u16be, mid: bits(a, 6, 4), low: u8, high: u8, both: join(low, high) } root s: S @ 0;";
    assert_repairs(&format!("{views} constraint c: s.mid == 0;"), [0xFF; 4], &[[0xFC, 0x3F, 0xFF, 0xFF]]);
    assert_repairs(&format!("{views} constraint c: s.both == 0x1234;"), [7; 4], &[[7, 7, 0x34, 0x12]]);
    assert_repairs("root t: bits(12)[2] @ 0; external t[1] = 0xABC;", [0x11; 3], &[[0x11, 0xC1, 0xAB]]);
}

const SET: &str = "root on: u8[3] @ 0; set S: 0..3; rule for v in 0..3, on[v] == 1 => v in S;";

/// A comparison of a size with a bound, a size that violates it, and the sizes nearest to that which do not.
const SIZES: [(&str, u8, usize, &[usize]); 7] = [
    ("==", 2, 0, &[2]),
    ("==", 1, 3, &[1]),
    ("!=", 2, 2, &[1, 3]),
    ("<", 2, 3, &[1]),
    ("<=", 2, 3, &[2]),
    (">", 1, 1, &[2]),
    (">=", 3, 1, &[3]),
];

/// For a model in which a byte is a member when it is 1. No byte may change but to change the size.
#[track_caller]
fn assert_resizes(model: &str, rows: &str, size: &str, absent: u8) {
    for (op, bound, before, allowed) in SIZES {
        for body in both_ways(size, op, bound) {
            let image = [0, 1, 2].map(|index| if index < before { 1 } else { absent });
            let result = repair(&format!("{model} constraint c: {rows} {body};"), &image).image;
            let after = result.iter().filter(|&&byte| byte == 1).count();
            let changed = image.iter().zip(&result).filter(|(old, new)| old != new).count();
            assert!(allowed.contains(&after) && changed == before.abs_diff(after), "{body}: {image:?} to {result:?}");
        }
    }
}

#[test]
fn a_set_gains_or_loses_just_enough_objects() {
    assert_resizes(SET, "", "size(S)", 0);
}

#[test]
fn an_image_gains_or_loses_just_enough_pairs() {
    let model = "root on: u8[3] @ 0; relation R(0..1, 0..3); rule for w in 0..3, on[w] == 1 => (0, w) in R;";
    assert_resizes(model, "for v in 0..1 =>", "size(v.R)", 0);
}

const LINKS: &str = "root to: u8[3] @ 0 null 255; relation R(0..3, 0..3);
    rule for v in 0..3, to[v] in 0..3 => (v, to[v]) in R;";

#[test]
fn an_inverse_image_gains_or_loses_just_enough_pairs() {
    assert_resizes(LINKS, "for v in 1..2 =>", "size(R.v)", 255);
}

#[test]
fn an_object_enters_a_set() {
    assert_repairs(&format!("{SET} constraint c: for v in 1..2 => v in S;"), [7, 7, 7], &[[7, 1, 7]]);
}

#[test]
fn an_object_leaves_a_set() {
    for body in ["not v in S", "v not in S"] {
        assert_repairs(&format!("{SET} constraint c: for v in 1..2 => {body};"), [1, 1, 1], &[[1, 0, 1], [1, 2, 1]]);
    }
}

const PAIRS: [&str; 3] = ["(v, w) in R", "w in v.R", "v in R.w"];

#[test]
fn a_pair_enters_a_relation() {
    for pair in PAIRS {
        assert_repairs(
            &format!("{LINKS} constraint c: for v in 0..1, w in 2..3 => {pair};"),
            [255, 0, 0],
            &[[2, 0, 0]],
        );
    }
}

#[test]
fn a_pair_leaves_a_relation_by_way_of_null() {
    for pair in PAIRS {
        let spec = format!("{LINKS} constraint c: for v in 0..1, w in 2..3 => not {pair};");
        assert_repairs(&spec, [2, 2, 2], &[[255, 2, 2]]);
    }
}

#[test]
fn an_object_leaves_the_quantified_set_when_the_body_cannot_hold() {
    assert_repairs(&format!("{SET} constraint c: for v in S => v != 1;"), [1, 1, 1], &[[1, 0, 1], [1, 2, 1]]);
}

#[test]
fn a_pair_leaves_the_quantified_relation_when_the_body_cannot_hold() {
    assert_repairs(&format!("{LINKS} constraint c: for (v, w) in R => v != w;"), [1, 1, 0], &[[1, 255, 0]]);
}

#[test]
fn the_conjunction_with_the_fewest_changes_wins() {
    let spec = "root x: u8[3] @ 0; constraint c: x[0] == 1 and x[1] == 1 or x[2] == 1;";
    assert_repairs(spec, [0, 0, 0], &[[0, 0, 1]]);
}

#[test]
fn a_negated_disjunction_repairs_every_part() {
    assert_repairs("root x: u8[2] @ 0; constraint c: not (x[0] > 3 or x[1] < 200);", [255, 0], &[[3, 200]]);
}

#[test]
fn a_repair_that_breaks_another_constraint_gives_way_to_the_next() {
    let spec = "root x: u8[2] @ 0; constraint a: x[0] == 1 or x[1] == 1; constraint b: x[0] == 0;";
    assert_repairs(spec, [0, 0], &[[0, 1]]);
}

#[test]
fn a_ref_becomes_null_and_never_a_nearby_value() {
    let spec = "set blocks = 1..9; root p: u8[1] @ 0 ref blocks null 0; constraint c: p[0] == 0 or p[0] in blocks;";
    assert_repairs(spec, [9], &[[0]]);
}

#[test]
fn externals_run_in_dependency_order() {
    assert_repairs("root x: u8[3] @ 0; external x[2] = x[1] + 1; external x[1] = x[0] + 1;", [5, 0, 0], &[[5, 6, 7]]);
}

/// 40 clauses of two choices each make 2^40 conjunctions.
#[test]
fn a_huge_normal_form_is_not_spelled_out() {
    let clauses: Vec<String> = (0..40).map(|i| format!("(x[{}] == 1 or x[{}] == 1)", 2 * i, 2 * i + 1)).collect();
    let spec = format!("root x: u8[80] @ 0; constraint c: {};", clauses.join(" and "));
    assert_repairs(&spec, [1; 80], &[[1; 80]]);
    let result = repair(&spec, &[0; 80]).image;
    assert!(result.chunks(2).all(|pair| pair == [0, 1] || pair == [1, 0]), "{result:?}");
}

#[test]
fn one_key_that_is_out_of_order_moves_alone() {
    let spec = "root key: u8[6] @ 0; constraint sorted: for i in 1..6 => key[i - 1] < key[i];";
    for damaged in [0, 0xB7] {
        assert_repairs(spec, [10, 11, damaged, 13, 14, 15], &[[10, 11, 12, 13, 14, 15]]);
    }
}

#[test]
fn a_dangling_key_is_nulled_and_renames_no_other_record() {
    let spec = "struct R { id: u8, parent: u8 null 0 } root r: R[3] @ 0; set ids: int; rule for x in r => x.id in ids;
        constraint known: for x in r, x.parent != 0 => x.parent in ids;";
    for assets in ["", "asset \"{x.id}\": for x in r => size 1;"] {
        assert_repairs(&format!("{spec} {assets}"), [1, 0, 2, 1, 3, 0xFC], &[[1, 0, 2, 1, 3, 0]]);
    }
}

#[test]
fn many_equal_numbers_become_distinct_in_one_round() {
    let repaired = repair("root id: u16le[300] @ 0; unique ids: for x in id => (x);", &[7; 600]);
    let distinct = std::collections::BTreeSet::from_iter(repaired.image.chunks(2));
    assert_eq!((distinct.len(), repaired.plan.changes.len(), repaired.plan.checks), (300, 299, 2));
}

#[test]
fn one_write_that_ends_many_overlaps_is_the_only_one() {
    let spec = "struct F { start: u8 ref blocks, len: u8 } root files: F[4] @ 0; set blocks = 0..12;
        relation owns(F, int); rule for f in files, b in f.start..f.start + f.len => (f, b) in owns;
        constraint alone: for b in blocks => size(owns.b) <= 1; asset \"{f}\": for f in files => size f.len;";
    let damaged = [0, 3, 0, 3, 6, 3, 9, 3];
    assert_repairs(spec, damaged, &[[0, 3, 0, 0, 6, 3, 9, 3], [0, 0, 0, 3, 6, 3, 9, 3]]);
    let plan = repair(spec, &damaged).plan;
    assert_eq!(Vec::from_iter(plan.changes.iter().map(|change| change.grade)), [repair_engine::Grade::Discard]);
}
