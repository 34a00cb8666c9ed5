//! Repairs that a spec spells out: mends, stages, patches and evidence.

use repair_engine::{End, Grade, Options, Severity};
use repair_store::Slice;

use crate::generate::{Case, Random, drawn};
use crate::harness::{assert_share, check, compile, for_cases, judge_check, judge_plan, plan, repair};

const BYTES: &str = "root B: u8[8] @ 0;";

fn spec(rest: &str) -> String {
    format!("{BYTES}\n{rest}")
}

#[test]
fn the_first_mend_that_writes_is_taken() {
    let text = spec(
        r#"constraint small: for b in B => b < 10
            mend "fails" { b = 1; B[9] = 0; } mend "idles" { b = b; } mend "halves" { b = b / 2; } mend "late" { b = 0; };"#,
    );
    let fixed = repair(&text, &[1, 12, 3, 40, 0, 0, 0, 0]);
    assert_eq!(fixed.image, [1, 6, 3, 5, 0, 0, 0, 0]);
    assert_eq!(fixed.plan.grade(), Grade::Recompute);
}

#[test]
fn where_the_mends_fail_a_derived_repair_is_offered_for_consent() {
    for mend in ["B[9] = 0;", "B[0] = B[0] ^ 1;", "B[1] = B[1] + 1;"] {
        let fixed = repair(&spec(&format!(r#"constraint seven: B[0] == 7 mend "fails" {{ {mend} }};"#)), &[10; 8]);
        assert_eq!((fixed.image, fixed.plan.grade()), (vec![7, 10, 10, 10, 10, 10, 10, 10], Grade::Discard), "{mend}");
    }
}

#[test]
fn nothing_is_derived_for_a_checksum_or_where_even_a_discard_declines() {
    for constraint in [
        r#"B[0] == 7 discard "declines" { B[9] = 0; }"#,
        r#"B[0] == sum(k in 1..8 => B[k]) & 0xFF mend "declines" { B[9] = 0; }"#,
    ] {
        assert!(matches!(plan(&spec(&format!("constraint c: {constraint};")), &[10; 8]).plan.end, End::Stuck(_)));
    }
}

#[test]
fn a_long_loop_writes_what_it_would_row_by_row() {
    type Step = fn(&mut [u8], usize);
    let loops: [(&str, Step); 7] = [
        ("A[k] = A[k + 200] / 2;", |a, k| a[k] = a[k + 200] / 2),
        ("A[k + 1] = A[k];", |a, k| a[k + 1] = a[k]),
        ("A[k / 2] = k;", |a, k| a[k / 2] = k as u8),
        ("let n = A[k + 200]; if n > 99 { A[k] = 1; } else { fill(one(k), n); }", |a, k| {
            a[k] = if a[k + 200] > 99 { 1 } else { a[k + 200] }
        }),
        ("one(k) = one(k + 200);", |a, k| a[k] = a[k + 200]),
        ("one(k + 3) = one(k);", |a, k| a[k + 3] = a[k]),
        ("A[k] = max(j in 0..k + 1 => A[j]) / 2;", |a, k| a[k] = a[..=k].iter().max().unwrap() / 2),
    ];
    let text = |body| {
        format!(
            r#"root A: u8[401] @ 0; fn one(k) = bytes[1] @ k;
            constraint done: A[400] == 0 mend "loop" {{ for k in 0..150 {{ {body} }} A[400] = 0; }} mend "other" {{ A[400] = 0; }};"#
        )
    };
    let image = Vec::from_iter((0..401_u32).map(|k| (k * 37 + 5) as u8));
    for (body, step) in loops {
        let mut expected = [&image[..400], &[0]].concat();
        (0..150).for_each(|k| step(&mut expected, k));
        assert_eq!(repair(&text(body), &image).image, expected, "{body}");
    }
    // A late row that fails drops the whole block.
    for body in ["A[k] = 2 * k;", "A[3 * k] = 0;", "A[k] = 100 / (149 - k);"] {
        assert_eq!(repair(&text(body), &image).image, [&image[..400], &[0]].concat(), "{body}");
    }
}

#[test]
fn a_discard_is_a_loss_even_if_no_asset_shows_it() {
    let text = spec(r#"constraint small "it is {B[0]}": B[0] < 10 discard "clear it" { B[0] = 0; };"#);
    let plan = repair(&text, &[10; 8]).plan;
    assert_eq!(plan.grade(), Grade::Discard);
    assert_eq!(format!("{} {}", plan.effects[0].asset, plan.effects[0].fate), "it is 10: clear it");
}

#[test]
fn one_round_repairs_a_whole_stage() {
    let checks = |between: &str| {
        let zero = |k| format!(r#"constraint zero{k}: B[{k}] == 0 mend "clear it" {{ B[{k}] = 0; }};"#);
        repair(&spec(&format!(r#"stage "first"; {} {between} {}"#, zero(0), zero(1))), &[1; 8]).plan.checks
    };
    assert_eq!([checks(""), checks(r#"stage "second";"#)], [2, 3]);
}

#[test]
fn a_run_is_taken_from_consecutive_stock() {
    let text = spec(
        r#"pool zeros "zeros" = for k in 1..8, B[k] == 0 => k;
        constraint placed: B[0] == 0 mend "place it" { let k = take B[0] from zeros; for j in k..k + B[0] { B[j] = 7; } B[0] = 0; };"#,
    );
    let fixed = repair(&text, &[3, 0, 0, 1, 0, 0, 0, 0]);
    assert_eq!((fixed.image, fixed.plan.grade()), (vec![0, 0, 0, 1, 7, 7, 7, 0], Grade::Rescue));
    assert_eq!(plan(&text, &[5, 0, 0, 1, 0, 0, 0, 0]).plan.shortages[0].pool, "zeros");
}

const LOG: &str = r#"const LIMIT = B[1];
    pending patch replay "the log is full": B[0] == 0 mend "write it" { B[1] = B[0]; B[0] = 0; };
    require "the limit is zero": LIMIT != 0;
    constraint below: B[2] <= LIMIT mend "lower it" likely "it was the limit" { B[2] = LIMIT; };
    asset "the data": size 1 holds (bytes[1] @ 1);"#;

#[test]
fn a_check_judges_the_image_with_its_patches_laid_over_it() {
    let findings = check(&spec(LOG), &[9, 0, 9, 0, 0, 0, 0, 0]).findings;
    assert_eq!(Vec::from_iter(findings.iter().map(|it| (&*it.name, it.severity))), [("replay", Severity::Pending)]);
}

#[test]
fn what_a_patch_writes_over_is_not_a_loss() {
    let fixed = repair(&spec(LOG), &[5, 1, 6, 0, 0, 0, 0, 0]);
    assert_eq!((fixed.image, fixed.plan.grade()), (vec![0, 5, 5, 0, 0, 0, 0, 0], Grade::Recompute));
}

#[test]
fn a_patch_that_would_apply_again_is_not_written() {
    let text = spec(r#"patch endless: B[0] == 0 mend "add one" { B[0] = B[0] + 1; };"#);
    assert!(matches!(plan(&text, &[1; 8]).plan.end, End::Stuck(_)));
}

#[test]
fn evidence_is_read_from_the_original_bytes_only() {
    let text = spec(
        r#"evidence witness: B[0] + 1 != B[1] mend "take the copy" { B[0] = B[1]; };
        constraint even: B[0] % 2 == 0 mend "round down" { B[0] = B[0] - 1; };
        external B[1] = B[0];"#,
    );
    assert_eq!(repair(&text, &[3, 4, 0, 0, 0, 0, 0, 0]).image[..2], [4, 4]);
    // This repair leaves the bytes as the evidence would expect them.
    assert_eq!(repair(&text, &[5, 5, 0, 0, 0, 0, 0, 0]).image[..2], [4, 4]);
    let report = repair_engine::check(&compile(&text), &Slice::new(&[3, 4, 0, 0, 0, 0, 0, 0]), &Options::default());
    assert!(report.unwrap().findings.iter().all(|finding| finding.constraint != "witness"));
}

/// Patches that read constants and sets, and write to what later ones read.
fn patched(random: &Random) -> Case {
    let index = || random.pick(&["k", "k + 1", "B[k]", "C", "size(big)", "7 - k"]);
    let statement = || match random.below(6) {
        0 => format!("fill(bytes[2] @ {}, C);", index()),
        1 => format!("(bytes[2] @ {}) = bytes[2] @ {};", index(), index()),
        2 => format!("for j in 0..{}, B[j] > 5 {{ B[j] = B[j] - 3; }}", index()),
        3 => format!("if B[{}] > 3 {{ (u16be @ k) = 259; }} else {{ B[k] = 0; }}", index()),
        _ => format!("B[{}] = B[k] - {};", index(), index()),
    };
    let mut lines =
        vec![BYTES.into(), "const C = B[0] % 8; set big: 0..8; rule for k in 0..8, B[k] > C => k in big;".into()];
    for n in 0..random.between(1, 3) {
        let (source, limit) = (random.pick(&["big", "0..8", "0..C"]), random.between(3, 8));
        let mends = format!(r#"mend "a" {{ {} {} }} mend "b" {{ B[k] = 1; }}"#, statement(), statement());
        lines.push(format!("patch p{n}: for k in {source} => B[k] < {limit} {mends};"));
    }
    lines.push("constraint few: size(big) < 6;".into());
    Case { text: lines.join("\n"), image: (0..8).map(|_| random.below(10) as u8).collect() }
}

#[test]
fn patches_agree_with_the_oracle() {
    let judge = |spec: &_, image: &_| judge_check(spec, image).and_then(|_| judge_plan(spec, image));
    assert_share(&for_cases(300, drawn(patched), judge), 30, "are repaired", |fixed| !fixed.plan.patch.is_empty());
}

#[test]
fn a_part_that_two_conditions_share_is_right_under_each() {
    for shared in [
        r#"crc32(0, bytes[2] @ 0) != 0"#,
        r#"find(bytes[2] @ 0, "\x02") == 1"#,
        r#"(bytes[1] @ B[0]) == (bytes[1] @ 1)"#,
        r#"(u8 @ B[0]) == 2"#,
        r#"(u8 @ B[0]) + i == 2"#,
        "1 in ones",
    ] {
        let text = spec(&format!(
            r#"set ones: 0..8; rule B[0] in ones; fn f(a, i) = B[a] == 2 and {shared};
            constraint nine: for i in 0..1 => B[7] == 9 mend "yes" {{ if f(0, i) or f(1, i) {{ B[7] = 9; }} }} discard "no" {{ B[7] = 9; }};
            constraint checked: f(0, 0) or f(1, 0);"#
        ));
        let fixed = repair(&text, &[1, 2, 0, 0, 0, 0, 0, 0]);
        assert_eq!((fixed.plan.grade(), fixed.plan.before.findings.len()), (Grade::Recompute, 1), "{shared}");
    }
}
