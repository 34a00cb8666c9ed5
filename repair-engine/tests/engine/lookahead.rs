//! Choices that only their later effects can decide.

use repair_engine::{Confidence, End, Grade};

use crate::harness::{plan, repair};

const FILE: &str = r#"struct File { room: u8, length: u8, mode: u8 } root F: File @ 0;
    asset "the file": size F.length;
    stage "mode";
    constraint mode: F.mode in [1, 2] mend "small" GROUNDS { F.mode = 1; } mend "large" { F.mode = 2; };
    stage "length";"#;

#[test]
fn a_guess_that_leads_to_a_loss_gives_way_to_the_next() {
    let cut = r#"constraint fits: F.length <= F.mode * F.room mend "cut it" { F.length = F.mode * F.room; };"#;
    let text = format!("{} {cut}", FILE.replace("GROUNDS", ""));
    assert_eq!(repair(&text, &[10, 8, 0]).image, [10, 8, 1]);
    let fixed = repair(&text, &[10, 18, 0]);
    assert_eq!((fixed.image, fixed.plan.grade()), (vec![10, 18, 2], Grade::Recompute));
    assert_eq!(repair(&text, &[10, 28, 0]).image, [10, 20, 2]);

    let text = format!("{} {cut}", FILE.replace("GROUNDS", r#"likely "the image says so""#));
    assert_eq!(repair(&text, &[10, 18, 0]).image, [10, 10, 1]);
}

#[test]
fn a_size_that_is_cut_is_no_loss_if_no_byte_goes_with_it() {
    let text = r#"root length: u8 @ 0; root blocks: u8 @ 1;
        asset "the file": size length holds for k in 0..min(length, blocks) => bytes[1] @ 2 + k;
        constraint fits: length <= blocks mend "cut it" { length = blocks; } mend "pad it" { blocks = length; };"#;
    assert_eq!(repair(text, &[4, 2, 7, 7, 0, 0]).image[..2], [2, 2]);
}

#[test]
fn even_a_likely_repair_gives_way_if_it_leads_nowhere() {
    let stuck = r#"constraint fits: F.length <= F.mode * F.room mend "fail" { F.length = -1; };"#;
    let text = format!("{} {stuck}", FILE.replace("GROUNDS", r#"likely "the image says so""#));
    assert_eq!(repair(&text, &[10, 18, 0]).image, [10, 18, 2]);
}

const ENTRIES: &str = r#"struct Entry { used: u8, a: u8, b: u8, c: u8, d: u8 } root entries: Entry[2] @ 0;
    asset "the entry at {address(e)}": for e in entries, e.used != 0 => size 1;
    constraint a: for e in entries, e.used != 0 => e.a < 4;
    constraint b: for e in entries, e.used != 0 => e.b < 4;
    constraint c: for e in entries, e.used != 0 => e.c < 4;
    constraint d: for e in entries, e.used != 0 => e.d < 4;"#;

#[test]
fn a_record_that_is_wrong_all_over_is_junk_and_is_not_polished() {
    let fixed = repair(ENTRIES, &[1, 0x81, 0x42, 3, 3, 0x5A, 0xC7, 0x9E, 0x6D, 0xB1]);
    assert_eq!(fixed.image, [1, 1, 2, 3, 3, 0, 0xC7, 0x9E, 0x6D, 0xB1]);
    let junk = fixed.plan.changes.iter().find(|change| change.grade == Grade::Discard).unwrap();
    assert_eq!(junk.confidence, Confidence::Guess);
    assert!(junk.detail.as_ref().unwrap().reason.to_string().contains("junk"));
    assert_eq!(Vec::from_iter(fixed.plan.effects.iter().map(|it| it.asset.to_string())), ["the entry at 5"]);
}

#[test]
fn the_clauses_of_an_asset_do_not_decide_its_repair() {
    let common = "struct F { first: u8 ref blocks, len: u8 } root files: F[1] @ 0;
        root next: u8[6] @ 2 ref blocks null 255; set blocks = 1..6;
        walk chain(F) over b in blocks step next[b] until next[b] == 255;
        rule for f in files => chain(f) from f.first;
        constraint length: for f in files => chain(f).len == f.len;
        relation named(int, F); rule for f in files => (0, f) in named;";
    for rows in ["f in files", "(_, f) in named"] {
        let asset =
            format!(r#"asset "it": for {rows} => size chain(f).len holds for b in chain(f) => bytes[1] @ 8 + b;"#);
        let image = [1, 2, 0, 2, 3, 4, 255, 0, 9, 9, 9, 9, 9, 9];
        assert_eq!(repair(&format!("{common} {asset}"), &image).image[..8], [1, 4, 0, 2, 3, 4, 255, 0], "{rows}");
    }
}

#[test]
fn of_two_extents_that_overlap_one_is_cut_and_none_is_moved() {
    let text = r#"struct F { first: u8, len: u8 } root files: F[2] @ 0; root data: bytes[1][16] @ 4;
        view extent(f: F) { for f.len <= 16, c in f.first..f.first + f.len => c; }
        set used: 0..256 repeated twice;
        rule for f in files, c in extent(f) => c in used;
        constraint apart: for f in files, c in extent(f) => c not in twice;
        constraint fits: for f in files => f.first + f.len <= 16;
        asset "file {f}": for f in files => size count(c in extent(f)) holds for c in extent(f) => data[c];"#;
    assert_eq!(repair(text, b"\0\x05\x04\x04abcdefghijklmnop").image[..4], [0, 4, 4, 4]);
}

#[test]
fn a_script_that_gives_members_up_loses_to_a_search_that_keeps_them() {
    let text = r#"struct Node { key: u8, next: u8 ref nodes null 0 }
        root node: Node[4] @ 0; set nodes = 1..4; set listed: nodes;
        rule for node[0].next in nodes => node[0].next in listed;
        rule for n in listed, node[n].next in nodes => node[n].next in listed;
        asset "key {node[n].key}": for n in nodes, node[n].key != 0 => size 1 named (node[n].key);
        constraint found: for n in nodes, node[n].key != 0 => n in listed discard "drop it" { node[n].key = 0; };"#;
    assert_eq!(repair(text, &[0, 1, 7, 2, 8, 0, 9, 0]).image, [0, 1, 7, 2, 8, 3, 9, 0]);
    let declines = text.replace("node[n].key = 0;", "node[n].key = 256;");
    assert!(matches!(plan(&declines, &[0, 1, 7, 2, 8, 0, 9, 0]).plan.end, End::Stuck(_)));
}
