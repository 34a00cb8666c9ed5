//! Constructs that the compiler writes out in simpler ones: what they mean in checks, updates and repairs.

use repair_engine::{End, Grade, Incremental, Options, Touch};
use repair_store::Slice;

use crate::harness::{check, compile, passed, plan, repair};
use crate::incremental::judge_edits;

/// Blocks of a link and three bytes. The file lies in the blocks 2, 0 and 3.
const CHAIN: &str = "
    struct Block { next: u8, data: bytes[3] }
    root blocks: Block[4] @ 0;
    stream file() over b from 2 step blocks[b].next count 3 => blocks[b].data;";
const BLOCKS: &[u8; 16] = b"\x03def\x00---\x00abc\x00ghi";

fn mended(layout: &str, image: &[u8], statements: &str) -> Option<Vec<u8>> {
    let done = format!("(u8 @ {})", image.len());
    let text =
        format!(r#"{layout} constraint two: {done} == 1 mend "it" {{ {statements} {done} = 1; }} discard "no" {{ }};"#);
    let fixed = plan(&text, &[image, &[0]].concat());
    (fixed.plan.end == End::Consistent).then(|| fixed.image[..image.len()].to_vec())
}

fn violated(text: &str, image: &[u8]) -> usize {
    passed(judge_edits(&compile(text), image, 40));
    check(text, image).findings.iter().map(|it| it.bindings.len()).sum()
}

fn message(text: &str, image: &[u8]) -> String {
    plan(text, image).plan.before.findings[0].violations[0].message.to_string()
}

#[test]
fn writes_to_a_stream_reach_its_pieces() {
    for (statements, expected) in [
        ("file()[4] = 'E';", b"\x03dEf\x00---\x00abc\x00ghi"),
        ("(u16be @ file()[2..9]) = 0x4344;", b"\x03Def\x00---\x00abC\x00ghi"),
        ("fill(file()[2..7], '.');", b"\x03...\x00---\x00ab.\x00.hi"),
        ("file()[1..9] = file()[0..8];", b"\x03cde\x00---\x00aab\x00fgh"),
        ("file() = [b in file() => b - 32];", b"\x03DEF\x00---\x00ABC\x00GHI"),
    ] {
        assert_eq!(mended(CHAIN, BLOCKS, statements).unwrap(), expected, "{statements}");
    }
    assert_eq!(mended(CHAIN, BLOCKS, r#"file()[0..2] = "abc";"#), None);
}

#[test]
fn a_derived_repair_writes_through_a_stream() {
    let text = format!("{CHAIN} external for b in file() => b = 'x';");
    assert_eq!(repair(&text, BLOCKS).image, b"\x03xxx\x00---\x00xxx\x00xxx");
    assert_eq!(violated(&text, BLOCKS), 9);
}

#[test]
fn a_checksum_over_a_stream_is_a_witness() {
    let text = format!("{CHAIN} external (u32le @ 16) = crc32(0, file());");
    let healthy = repair(&text, &[&BLOCKS[..], &[0; 4]].concat()).image;
    let mut image = healthy.clone();
    image[14] ^= 4;
    assert_eq!(violated(&text, &image), 1);
    assert_eq!(repair(&text, &image).image, healthy);
}

#[test]
fn a_chain_that_leaves_its_array_is_a_violation() {
    let text = format!("{CHAIN} constraint three: for b in file() => b != 0;");
    assert_eq!(violated(&text, BLOCKS), 0);
    assert_eq!(violated(&text, b"\x09def\x00---\x00abc\x00ghi"), 1);
}

#[test]
fn arrays_make_room_and_close_up() {
    let (layout, image) = ("root items: u16le[4] @ 0;", b"aabbccdd");
    assert_eq!(mended(layout, image, "insert(items, 1, 2);").unwrap(), b"aa\0\0\0\0bb");
    assert_eq!(mended(layout, image, "remove(items[0..3], 0, 1);").unwrap(), b"bbcc\0\0dd");
    assert_eq!(mended(layout, image, "remove(items, 3, 2);"), None);
}

#[test]
fn a_guard_drops_its_script() {
    assert_eq!(mended("", b"a", "need((u8 @ 0) == 'a');").unwrap(), b"a");
    assert_eq!(mended("", b"a", "need((u8 @ 0) == 'b');"), None);
    assert_eq!(mended("", b"a", "need((u8 @ 9) == 'a');"), None);
}

#[test]
fn text_is_written_as_utf16() {
    assert_eq!(mended("", b"......", r#"(bytes[6] @ 0) = to_utf16("é{42}");"#).unwrap(), b"\xE9\x004\x002\x00");
}

#[test]
fn sequences_are_keys() {
    let text = "root names: bytes[3][3] @ 0; unique same: for name in names => ([b in name => b | 0x20]);";
    assert_eq!(violated(text, b"abcacbbca"), 0);
    assert_eq!(violated(text, b"abcacbAbC"), 1);
}

#[test]
fn intervals_may_touch_but_not_overlap() {
    let text = "struct Run { from: u8, to: u8 } root runs: Run[3] @ 0; disjoint apart: for r in runs => r.from..r.to;";
    assert_eq!(violated(text, &[4, 8, 0, 4, 6, 6]), 0);
    assert_eq!(violated(text, &[4, 8, 0, 5, 9, 10]), 2);
    assert_eq!(violated(text, &[4, 8, 4, 8, 9, 10]), 2);
}

#[test]
fn the_first_row_of_a_walk_is_the_first_on_its_way() {
    let text = "root next: u8[4] @ 0; walk chain(int) over b in 0..4 step next[b] until next[b] == 9;
        rule chain(0) from 2; constraint one: first(b in chain(0), b != 2 => b) == 3 and last(b in chain(0) => b) == 1;";
    assert_eq!(violated(text, &[9, 9, 3, 1]), 0);
    assert_eq!(violated(text, &[9, 3, 1, 9]), 1);
}

/// A file is flat, or follows the table.
const FILES: &str = "
    struct File { first: u8, flat: u8 }
    root files: File[2] @ 0;
    root next: u8[16] @ 4 null 255;
    walk chain(f: File) over b in 0..16 step if f.flat > 0 { b + 1 } else { next[b] }
        until if f.flat > 0 { b == f.first + f.flat - 1 } else { next[b] == 255 };
    rule for f in files => chain(f) from f.first;
    constraint ends: for f in files => chain(f).end == stop;";
const TWO_FILES: [u8; 20] = [1, 10, 12, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 15, 0, 255, 14];

#[test]
fn a_step_sees_its_key() {
    assert_eq!(violated(FILES, &TWO_FILES), 0);
    assert_eq!(check(FILES, &TWO_FILES).model["chain"].concat(), [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 14, 15]);
    let mut looped = TWO_FILES;
    looped[18] = 12;
    assert_eq!(violated(FILES, &looped), 1);
    assert_eq!(repair(FILES, &looped).image, TWO_FILES);
}

#[test]
fn a_key_in_an_array_is_weighed_like_any_other() {
    let text = r#"struct File { flat: u8, first: u8 ref blocks null 0, length: u8 }
        root files: File[2] @ 0; root next: u8[16] @ 6 ref blocks null 255; set blocks = 1..16;
        walk chain(f: File) over b in blocks step if f.flat == 1 { b + 1 } else { next[b] }
            until if f.flat == 1 { b + 1 >= f.first + f.length } else { next[b] == 255 };
        rule for f in files, f.first != 0 => chain(f) from f.first;
        constraint ends: for f in files, f.first != 0 => chain(f).end == stop;
        constraint length: for f in files, f.first != 0 => chain(f).len == f.length;
        asset "file": for f in files, f.first != 0 => size 8 * f.length;"#;
    // One file is flat in the blocks 8 to 10. The other lies in 6, 2 and 1.
    let healthy = [1, 8, 3, 0, 6, 3, 0, 255, 1, 0, 0, 0, 2, 0, 0, 0, 0, 0, 0, 0, 0, 0];
    for at in [0, 3] {
        let mut damaged = healthy;
        damaged[at] ^= 1;
        let fixed = plan(text, &damaged);
        assert_eq!(fixed.image, healthy, "byte {at}");
        // A chain that is cut can be made to end well in the same way, through blocks that were never its own.
        assert!(fixed.plan.changes.iter().all(|it| it.grade == Grade::Discard), "byte {at}");
    }
}

#[test]
fn a_slice_of_a_stream_without_pieces_is_out_of_range() {
    let text = "root n: u8[4] @ 0; stream s() over k count n[0] => bytes[n[1 + k]] @ 0;
        constraint a: defined(s()[0..n[3]]); constraint b: crc32(0, s()[0..n[3]]) == 0;
        constraint c: defined(inflate(s()[0..n[3]]).is_cut);";
    assert_eq!([[0, 0, 0, 0], [0, 0, 0, 1]].map(|image| violated(text, &image)), [0, 3]);
}

#[test]
fn a_step_that_sees_its_key_needs_no_full_check() {
    let (mut image, spec) = (TWO_FILES, compile(&format!("{FILES} constraint total: size(chain) == 13;")));
    let mut kept = Incremental::new(spec, &Slice::new(&image), &Options::default()).unwrap();
    for (at, value, is_clean) in [(1, 11, false), (3, 2, true), (3, 0, false), (0, 0, false), (1, 10, true)] {
        image[at] = value;
        kept.update(&Slice::new(&image), [Touch::Bytes(at as u64..at as u64 + 1)]).unwrap();
        assert_eq!((kept.is_clean(), kept.effort().full_checks), (is_clean, 0), "{image:?}");
    }
}

#[test]
fn rows_are_taken_in_the_order_of_a_key() {
    let layout = "root a: u8[6] @ 0; root names: bytes[2][3] @ 0; root wide: u64be[2] @ 0;
        fn span(at, len) = bytes[len] @ at; action put(i, name: bytes) { names[i] = name; }";
    let ranked = |image: &[u8], statements| mended(layout, &[image, &[0; 10]].concat(), statements);
    for (image, statements, expected) in [
        (b"sorted", "for v in a rank i by v { a[i] = v; }", b"deorst"),
        (b"sorted", "for v in a rank i by (v % 2, -v) { a[i] = v; }", b"trdsoe"),
        (b"sorted", "for v in a rank i by v > 'p' { a[i] = v; }", b"oedsrt"),
        (b"sorted", "for v in a, let key = (v % 2, -v) rank i by key { a[i] = v; }", b"trdsoe"),
        (b"ccbbaa", "for n in names rank i by n { names[i] = n; }", b"aabbcc"),
        (b"b1b2a3", "for k in 0..3 rank i by names[k][0] { put(i, names[k]); }", b"a3b1b2"),
        (b"b1b2a3", "for n in names rank i by n[0] { put(i, n); }", b"a3b1b2"),
        (b"b1c2a3", "for n in names rank i by n { if i < 3 { span(2 * i, 2) = span(address(n), 2); } }", b"a3b1c2"),
        (b"ba....", "for k in 0..2, let v = a[k] rank i by v { insert(a, 2 + k, 1); a[2 + k] = v; }", b"bab.a."),
        (b"bAaBa.", "for n in names rank i by n { n[1] = '0' + i; }", b"b2a1a0"),
        (b"B.b a~", "for n in names rank i by [c in n => c | 32] { n[1] = '0' + i; }", b"B2b1a0"),
        (b"aaaaaa", "for k in 0..3 rank i by names[k][0..2 - k] { a[k] = '0' + i; }", b"210aaa"),
        (b"\xFF.....", "for k in 0..2 rank i by wide[k] { a[k] = '0' + i; }", b"10...."),
    ] {
        assert_eq!(ranked(image, statements).unwrap()[..6], *expected, "{statements}");
    }
    assert_eq!(ranked(b"sorted", "for k in 0..7 rank i by a[k] { a[0] = i; }"), None);
}

#[test]
fn columns_go_by_name() {
    let text = "root at: u8[3] @ 0; relation R(index: int, value: int); rule for i in 0..3 => (i, at[i]) in R;
        constraint two: for (.value, .index = i) in R => value > i;";
    assert_eq!(violated(text, &[1, 2, 3]), 0);
    assert_eq!(violated(text, &[1, 1, 2]), 2);
}

#[test]
fn a_field_with_an_enum_is_shown_by_name() {
    let text =
        r#"enum Kind { File, Link = 7 } root kind: u8 @ 0 enum Kind; constraint plain "it is {kind}": kind == File;"#;
    assert_eq!(message(text, &[7]), "it is Link");
    assert_eq!(message(text, &[3]), "it is 3");
}

#[test]
fn a_message_goes_on_in_the_next_line() {
    let text = "root n: u8 @ 0; constraint some \"it is \\\r\n\t  {n}, \\\n  not more\": n > 0;";
    assert_eq!(message(text, &[0]), "it is 0, not more");
}

#[test]
fn a_later_repair_comes_first() {
    let text = r#"root n: u8 @ 0; constraint some: n > 0 mend "own" { n = 1; }; repair some mend "added" { n = 2; };"#;
    assert_eq!(repair(text, &[0]).image, [2]);
}

#[test]
fn a_field_is_declared_fixed() {
    assert_eq!(repair("root a: u8 @ 0 fixed; root b: u8 @ 1; constraint three: a == b;", &[1, 7]).image, [1, 1]);
    assert_eq!(repair("root a: u8 @ 0; root b: u8 @ 1 fixed; constraint one: a == b;", &[1, 7]).image, [7, 7]);
}
