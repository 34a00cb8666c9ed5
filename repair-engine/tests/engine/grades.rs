//! What a plan costs the user: grades, pools, fallbacks and refusals.

use repair_engine::{End, Grade, Shortage};

use crate::generate::classic;
use crate::harness::{Fixed, plan, repair};

#[test]
fn without_assets_a_rewritten_mark_is_a_recompute() {
    let case = classic::case(&[0, 2], &[1, -5, -1, -1]);
    let Fixed { plan, image } = repair(&case.text, &case.image);
    assert_eq!(image, classic::case(&[0, 2], &[1, -1, -1, -2]).image);
    assert_eq!(plan.grade(), Grade::Recompute);
}

#[test]
fn without_assets_a_removed_pair_is_a_discard() {
    let case = classic::case(&[0, 2], &[1, -1, 1, -2]);
    assert_eq!(repair(&case.text, &case.image).plan.grade(), Grade::Discard);
}

/// Two files, of a name, a length and up to two bytes, and then a count.
const FILES: &str = r#"
    struct File { name: bytes[1], length: u8, data: bytes[2] }
    root files: File[2] @ 0;
    root total: u8 @ 8;
    set live: File;
    rule for f in files, f.length != 0 => f in live;
    external total = size(live);
    constraint length: for f in live => f.length <= 2;
    unique names: for f in live => (f.name) fresh k "rename it" { f.name = "{k}"; };
    asset "file {f.name}": for f in live => size min(f.length, 2) named (f.name)
        holds for i in 0..min(f.length, 2) => f.data[i..i + 1];"#;

fn effects(fixed: &Fixed) -> Vec<(Grade, String)> {
    fixed.plan.effects.iter().map(|effect| (effect.grade, effect.asset.to_string())).collect()
}

#[test]
fn a_counter_is_a_recompute() {
    let fixed = repair(FILES, b"a\x02xyb\x01z-\x09");
    assert_eq!(fixed.image, b"a\x02xyb\x01z-\x02");
    assert_eq!(effects(&fixed), []);
}

#[test]
fn a_repair_that_keeps_an_asset_beats_one_that_drops_it() {
    let fixed = repair(FILES, b"a\x09xyb\x01z-\x02");
    assert_eq!(fixed.image, b"a\x02xyb\x01z-\x02");
    assert!(effects(&fixed).iter().all(|(_, asset)| asset != "file a"));
}

#[test]
fn a_new_name_is_a_rescue() {
    let fixed = repair(FILES, b"a\x02xya\x01z-\x02");
    assert!(fixed.image == b"a\x02xy0\x01z-\x02" || fixed.image == b"a\x02xy1\x01z-\x02", "{:?}", fixed.image);
    assert_eq!(effects(&fixed), [(Grade::Rescue, "file a".into())]);
}

#[test]
fn a_shorter_file_is_a_discard_that_names_it() {
    let fixed = repair(&format!("{FILES} constraint short: for f in live => f.length <= 1;"), b"a\x01xyb\x02zz\x02");
    assert_eq!(fixed.image, b"a\x01xyb\x01zz\x02");
    assert_eq!(effects(&fixed), [(Grade::Discard, "file b".into())]);
}

/// Three slots that name blocks, then four blocks, which are in use unless they are zero.
fn slots(constraint: &str) -> String {
    let model = r#"
        struct Slot { block: u8 }
        root slots: Slot[3] @ 0;
        root data: bytes[4] @ 3;
        set owned: int;
        set used: 0..4;
        rule for s in slots, s.block != 255 => s.block in owned;
        rule for b in 0..4, data[b] != 0 => b in used;
        pool spare "free slots": Slot = for s in slots, s.block == 255 => s;
        recipe "give it a slot": b in owned { let s = take spare; s.block = b; }
        asset "block {b}": for b in used => size 1 holds data[b..b + 1];"#;
    format!("{model} constraint reachable: {constraint};")
}

#[test]
fn a_pool_gives_each_element_once() {
    let fixed = repair(&slots("for b in used => b in owned"), &[255, 0, 255, 7, 7, 0, 7]);
    assert!(fixed.image == [1, 0, 3, 7, 7, 0, 7] || fixed.image == [3, 0, 1, 7, 7, 0, 7], "{:?}", fixed.image);
    assert!(fixed.plan.grade() < Grade::Discard);
    assert_eq!(fixed.plan.shortages, []);
}

#[test]
fn a_rescue_beats_a_loss_when_the_constraint_and_the_asset_range_over_different_sets() {
    let fixed = repair(&slots("for b in 0..4 => b in owned or data[b] == 0"), &[255, 0, 1, 7, 7, 7, 0]);
    assert_eq!(fixed.image, [2, 0, 1, 7, 7, 7, 0]);
}

#[test]
fn a_dry_pool_leads_to_a_loss_and_says_what_would_have_avoided_it() {
    let fixed =
        repair(&slots(r#"for b in used => b in owned else "clear it" { data[b] = 0; }"#), &[255, 0, 1, 7, 7, 7, 7]);
    assert!(fixed.image == [2, 0, 1, 7, 7, 7, 0] || fixed.image == [3, 0, 1, 7, 7, 0, 7], "{:?}", fixed.image);
    assert_eq!(fixed.plan.grade(), Grade::Discard);
    assert_eq!(fixed.plan.shortages, [Shortage { pool: "free slots".into(), missing: 1 }]);
}

#[test]
fn a_dry_pool_with_no_other_candidate_is_stuck() {
    let spec = slots("for b in 0..4 => b in owned");
    let fixed = plan(&spec, &[255, 0, 1, 7, 7, 7, 7]);
    assert!(matches!(fixed.plan.end, End::Stuck(_)), "{:?}", fixed.plan.end);
    assert!(matches!(&fixed.plan.shortages[..], [Shortage { pool, missing: 1.. }] if pool == "free slots"));
}

#[test]
fn a_pool_never_gives_what_the_plan_freed() {
    let spec = r#"
        root x: u8[2] @ 0;
        set marked: 0..1;
        rule for x[1] == 9 => 0 in marked;
        pool spare "zeros" = for i in 0..1, x[i] == 0 => i;
        recipe "use a zero": v in marked { let i = take spare; x[1] = 9 + i; }
        constraint cleared: x[0] == 0;
        constraint marks: for v in 0..1 => v in marked;"#;
    assert_eq!(repair(spec, &[0, 0]).image, [0, 9]);
    assert!(matches!(plan(spec, &[1, 0]).plan.end, End::Stuck(_)));
}

#[test]
fn a_fallback_is_the_last_candidate() {
    let spec = |body| format!(r#"root x: u8[2] @ 0; constraint c: {body} else "reset" {{ x[0] = 7; x[1] = 11; }};"#);
    assert_eq!(repair(&spec("x[0] >= 200"), &[0, 0]).image, [200, 0]);
    assert_eq!(repair(&spec("x[0] * x[0] + x[1] * x[1] == 170"), &[0, 0]).image, [7, 11]);
}

#[test]
fn a_fallback_that_does_not_work_is_not_written() {
    let spec = r#"root x: u8 @ 0; constraint c: x > 300 else "reset" { x = 0; };"#;
    assert!(matches!(plan(spec, &[9]).plan.end, End::Stuck(_)));
}

#[test]
fn a_refusal_stops_every_repair() {
    let spec = "root x: u8[2] @ 0; constraint easy: x[0] == 1; constraint grave: x[1] == 1 else refuse;";
    assert_eq!(repair(spec, &[0, 1]).image, [1, 1]);
    let End::Refused(left) = plan(spec, &[0, 0]).plan.end else { panic!("the plan went ahead") };
    assert!(left.findings.iter().any(|finding| finding.constraint == "grave"));
}

#[test]
fn contradictory_constraints_end_without_a_write() {
    for rest in ["constraint a: x == 1; constraint b: x == 2;", "external x = x + 1;", "constraint a: x < 0;"] {
        assert_ne!(plan(&format!("root x: u8 @ 0; {rest}"), &[0]).plan.end, End::Consistent, "{rest}");
    }
}

#[test]
fn a_note_is_clean_and_yet_refreshed() {
    let fixed = repair("root x: u8[2] @ 0; note external x[1] = x[0];", &[4, 0]);
    assert!(fixed.plan.before.is_clean());
    assert_eq!(fixed.image, [4, 4]);
}

#[test]
fn a_note_may_use_what_the_repairs_have_freed() {
    let spec = r#"
        root slot: u8[2] @ 0;
        pool slots "slots" = for i in 0..2, slot[i] == 0 => i;
        constraint sane: for i in 0..2 => slot[i] < 9 discard "clear it" { slot[i] = 0; };
        note constraint marked: exists(i in 0..2, slot[i] == 7) mend "mark one" { let i = take slots; slot[i] = 7; };"#;
    assert_eq!(repair(spec, &[1, 99]).image, [1, 7]);
}
