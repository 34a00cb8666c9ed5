//! No repair changes a fixed field, whatever the route.

use repair_engine::{Confidence, End, Options, Prepared};
use repair_store::Slice;
use spec_lang::Spec;
use spec_lang::typed::{FieldId, Id};

use crate::harness::{Fixed, compile, judge_plan, passed, repair};

fn with_fixed(text: &str, name: &str) -> Prepared {
    let mut spec = Spec::clone(&compile(text));
    let field = spec.fields.iter().position(|(_, field)| field.name == name).unwrap();
    spec.fields[FieldId::new(field)].is_fixed = true;
    spec.into()
}

/// The plan with a field fixed. Without that, the repair must change these bytes of it; with it, it must not.
#[track_caller]
fn keeping(text: &str, name: &str, image: &[u8], bytes: std::ops::Range<usize>) -> Fixed {
    let free = repair(text, image);
    assert_ne!(free.image.get(bytes.clone()), image.get(bytes.clone()), "{text}");
    let fixed = passed(judge_plan(&with_fixed(text, name), image));
    assert_eq!(fixed.image[bytes.clone()], image[bytes], "{text}");
    // Blame follows the repair, so only that may differ.
    let [mut found, mut expected] = [&fixed, &free].map(|it| it.plan.before.clone());
    let findings = found.findings.iter_mut().chain(&mut expected.findings);
    findings.flat_map(|finding| &mut finding.violations).for_each(|violation| violation.location = None);
    assert_eq!(found, expected, "{text}");
    fixed
}

fn reason(fixed: &Fixed) -> String {
    let End::Stuck(left) = &fixed.plan.end else { panic!("{:?}", fixed.plan) };
    left.findings[0].violations[0].message.to_string()
}

const PAIR: &str = "struct Pair { a: u8, b: u8, name: bytes[2], other: bytes[2] } root P: Pair @ 0;";

#[test]
fn a_derived_repair_takes_the_other_field() {
    let image = [1, 7, 1, 2, 1, 3];
    for (body, name, bytes) in [
        ("constraint two: P.a == P.b;", "Pair.a", 0..1),
        ("constraint three: P.a * P.a + P.b == 32;", "Pair.b", 1..2),
        ("constraint one: P.name == P.other;", "Pair.name", 2..4),
        ("external P.a = P.b;", "Pair.a", 0..1),
        ("external P.name = P.other;", "Pair.name", 2..4),
    ] {
        let fixed = keeping(&format!("{PAIR} {body}"), name, &image, bytes);
        assert_eq!(fixed.plan.end, End::Consistent, "{body}");
    }
}

#[test]
fn a_report_names_a_fixed_field_that_nothing_may_mend() {
    let fixed = keeping(&format!("{PAIR} constraint two: P.a == 3;"), "Pair.a", &[1; 6], 0..1);
    assert!(matches!(fixed.plan.end, End::Stuck(_)));
    assert_eq!(fixed.plan.before.findings[0].violations[0].location.as_ref().unwrap().field, "Pair.a");
}

#[test]
fn a_duplicate_is_not_renumbered() {
    let text = "root ids: u8[3] @ 0; unique distinct: for k in 0..3 => (ids[k]);";
    assert!(matches!(keeping(text, "ids", &[5, 5, 6], 0..3).plan.end, End::Stuck(_)));
}

#[test]
fn a_script_that_writes_one_gives_way_to_the_next() {
    let layout = "struct Row { id: bytes[2], spare: bytes[2] } root rows: Row[100] @ 0; root done: u8 @ 400;";
    let image = [[1, 2, 3, 4].repeat(100), vec![0]].concat();
    for write in [
        "rows[0].id[1] = 9;",
        r#"rows[0].id = "ab";"#,
        "rows[0].id = rows[0].spare;",
        "fill(rows[0].id, 0);",
        "for r in rows { r.id[0] = 9; }",
        "for r in rows { r.id = r.spare; }",
        "for r in rows { fill(r.id, 0); }",
    ] {
        let text = format!(
            r#"{layout} constraint three: done > 0 mend "first" {{ {write} done = 1; }} mend "next" {{ done = 2; }};"#
        );
        assert_eq!(keeping(&text, "Row.id", &image, 0..400).image[400], 2, "{write}");
    }
}

#[test]
fn a_mirror_neither_restores_one_nor_overwrites_one() {
    let text = "root table: bytes[2] @ 0; root copy: bytes[2] @ 2; constraint one: table[0] < 9; mirror copy = table;";
    assert!(matches!(keeping(text, "table", &[77, 1, 3, 1], 0..2).plan.end, End::Stuck(_)));
    keeping(text, "copy", &[3, 1, 77, 1], 2..4);
}

#[test]
fn the_search_moves_another_link() {
    let text = "struct Node { key: u8, prev: u8 ref nodes null 0, next: u8 ref nodes null 0 }
        root node: Node[4] @ 0; set nodes = 0..4; set ring: nodes;
        rule 0 in ring; rule for n in ring, node[n].next in nodes => node[n].next in ring;
        asset \"{n}\": for n in nodes => size 1 named (node[n].key);
        constraint back: for n in ring => node[node[n].next].prev == n;
        constraint placed: for n in nodes => n in ring;";
    // The back links run 0, 2, 1, 3, and the others 0, 1, 2, 3.
    let image = [1, 3, 1, 2, 2, 2, 3, 0, 3, 4, 1, 0];
    let fixed = passed(judge_plan(&with_fixed(text, "Node.prev"), &image));
    assert_eq!(fixed.image, [1, 3, 2, 2, 2, 3, 3, 0, 1, 4, 1, 0]);
    let fixed = passed(judge_plan(&with_fixed(text, "Node.next"), &image));
    assert_eq!(fixed.image, [1, 3, 1, 2, 0, 2, 3, 1, 3, 4, 2, 0]);
}

#[test]
fn a_checksum_over_one_still_counts_and_restores_only_the_rest() {
    let hash =
        |seed: &str, field: &str| format!("fold(h = {seed}, b in R.{field} => (h ^ b) *% 0x01000193 & 0xFFFFFFFF)");
    for value in ["crc32c(~0, R.id, R.data)".to_owned(), hash(&hash("7", "id"), "data")] {
        let text = format!(
            "struct Rec {{ id: bytes[4], data: bytes[8], sum: u32le }} root R: Rec @ 0; external R.sum = {value};"
        );
        let image = repair(&text, b"nameplenty..\0\0\0\0").image;
        let flipped = |at: usize| Vec::from_iter(image.iter().zip(0..).map(|(byte, own)| byte ^ u8::from(own == at)));
        let fixed = passed(judge_plan(&with_fixed(&text, "Rec.id"), &flipped(6)));
        assert!(fixed.image == image && fixed.plan.changes[0].confidence == Confidence::Proven, "{value}");
        let fixed = keeping(&text, "Rec.id", &flipped(1), 0..4);
        assert!(fixed.image[..12] == flipped(1)[..12] && fixed.plan.changes[0].confidence == Confidence::Guess);
        assert!(passed(judge_plan(&with_fixed(&text, "Rec.sum"), &flipped(6))).image == image, "{value}");
    }
}

#[test]
fn a_write_that_reaches_one_by_another_name_fails_the_plan() {
    let layout = "struct Tag { serial: u8 } struct Row { id: u16be, kind: u8, tag: Tag }
        root rows: Row[2] @ 0; root raw: u8[8] @ 0; root done: u8 @ 8; root tail: Tag @ 9;
        constraint two: for r in rows => r.kind < 99;";
    let image = [1, 2, 3, 4, 5, 6, 7, 8, 0, 9];
    let ids = "constraint three: for k in 0..2 => rows[k].id != 77;";
    for (write, rest, name, bytes) in [
        ("raw[5] = 0;", ids, "Row.id", 4..6),
        ("fill(bytes[3] @ 3, 0);", ids, "Row.id", 4..6),
        ("raw[5] = 0;", "", "Row.id", 4..6),
        ("rows[1].tag.serial = 0;", "", "Row.tag", 7..8),
        ("rows[1].id = 0;", "", "rows", 0..8),
        ("rows[1].id = 0;", "", "raw", 0..8),
        ("tail.serial = 0;", "", "tail", 9..10),
    ] {
        let text = format!(r#"{layout} {rest} constraint finished: done == 1 mend "write" {{ {write} done = 1; }};"#);
        let fixed = keeping(&text, name, &image, bytes);
        assert_eq!(reason(&fixed), format!("the repair of `finished` would change {name}, which is fixed"));
    }
}

#[test]
fn a_write_over_one_may_stand_if_its_bits_stay() {
    let text = |value| {
        format!(
            r#"struct Low {{ byte: u8, low: bits(byte, 0, 4) }} root L: Low @ 0;
            constraint one: L.low != 9; constraint two: L.byte < 16 mend "write" {{ L.byte = {value}; }};"#
        )
    };
    assert_eq!(passed(judge_plan(&with_fixed(&text(2), "Low.low"), &[0x32])).image, [2]);
    assert!(reason(&keeping(&text(3), "Low.low", &[0x32], 0..1)).contains("Low.low"));
}

#[test]
fn one_is_not_cut_off() {
    let text = r#"struct End { mark: u8 } fn last() = End @ image_size() - 1;
        constraint three: last().mark == 1 mend "cut" { resize(image_size() - 1); };"#;
    assert!(reason(&keeping(text, "End.mark", &[1, 1, 0], 2..3)).contains("End.mark"));
}

#[test]
fn only_a_spec_with_a_fixed_field_pays_for_the_last_check() {
    let text = "struct Row { id: u8, kind: u8 } root rows: Row[5000] @ 0; constraint one: for r in rows => r.kind == 0 and r.id < 9;";
    let mut image = vec![0; 10_000];
    image[77] = 1;
    let rows = |spec: &Prepared| {
        let options = Options::default();
        assert_eq!(repair_engine::plan(spec, &Slice::new(&image), &options).unwrap().patch.size(), 1);
        options.control.rows()
    };
    assert!(rows(&compile(text)) + 5000 <= rows(&with_fixed(text, "Row.id")));
}
