//! Values worked out from the language reference. The oracle reads the compiler's output, so only
//! these can show that both misread the text.

use crate::harness::check;

const IMAGE: [u8; 16] = [0x01, 0x82, 0x03, 0x84, 0x05, 0x06, 0x07, 0x88, b'a', b'b', 0, 2, 0xFF, 0xFF, 0xFF, 0xFF];
const LAYOUT: &str = "
    enum Kind { Empty, File, Link = 7 }
    struct Views { flags: u16be, set: flag(flags, 1), level: bits(flags, 6, 3), low: u8, high: u8,
        whole: join(low, high), half: join(low, high if false), name: bytes[2] @ 8, after: u16be }
    struct Sized { n: u8, body: bytes[n], next: u8 }
    struct Page(n) { count: u8, item: u16le[n] @ 2 }
    root V: Views @ 0;
    root twelve: bits(12)[4] @ 0;
    root spaced: bits(3, 8)[4] @ 4;
    const MAX = 0x7FFF_FFFF_FFFF_FFFF;
    relation R(int, int);
    rule for i in 0..4 => (i / 2, i) in R;
    set out: int;";

/// `None` stands for undefined.
#[track_caller]
fn assert_values(cases: &[(&str, Option<i64>)]) {
    for &(expr, expected) in cases {
        let verdict = check(&format!("{LAYOUT} rule ({expr}) in out;"), &IMAGE);
        assert_eq!(verdict.model["out"].concat(), Vec::from_iter(expected), "{expr}");
        assert_eq!(verdict.is_clean(), expected.is_some(), "{expr}");
    }
}

#[test]
fn integers_of_each_type() {
    assert_values(&[
        ("u8 @ 1", Some(0x82)),
        ("i8 @ 1", Some(-0x7E)),
        ("u16le @ 0", Some(0x8201)),
        ("u16be @ 0", Some(0x0182)),
        ("i16le @ 0", Some(0x8201 - 0x1_0000)),
        ("i16be @ 1", Some(0x8203 - 0x1_0000)),
        ("u32le @ 0", Some(0x8403_8201)),
        ("u32be @ 0", Some(0x0182_0384)),
        ("i32le @ 12", Some(-1)),
        ("i32be @ 1", Some(0x8203_8405 - (1 << 32))),
        ("u64be @ 0", Some(0x0182_0384_0506_0788)),
        ("i64le @ 0", Some(0x8807_0605_8403_8201_u64 as i64)),
        ("u32le @ 13", None),
        ("u8 @ -1", None),
    ]);
}

#[test]
fn a_u64_beyond_int_compares_but_does_not_add() {
    assert_values(&[
        ("int((u64le @ 0) > MAX)", Some(1)),
        ("int((u64le @ 0) < 0)", Some(0)),
        ("(u64le @ 0) >> 56", Some(0x88)),
        ("(u64le @ 0) + 1", None),
        ("(u64be @ 0) + 1", Some(0x0182_0384_0506_0789)),
    ]);
}

#[test]
fn views_packed_arrays_and_computed_offsets() {
    assert_values(&[
        ("int(V.set)", Some(1)),
        ("V.level", Some(0b110)),
        ("V.whole", Some(0x8403)),
        ("V.half", Some(0x03)),
        ("V.after", Some(2)),
        ("twelve[0]", Some(0x201)),
        ("twelve[1]", Some(0x038)),
        ("twelve[4]", None),
        ("spaced[2]", Some(7)),
        ("spaced[3]", Some(0)),
        ("(Sized @ 2).next", Some(7)),
        ("(Sized @ 1).next", None),
        ("(Page(3) @ 0).item[2]", Some(0x8807)),
        ("(Page(2) @ 0).item[2]", None),
    ]);
}

#[test]
fn arithmetic_and_precedence() {
    assert_values(&[
        ("1 + 2 * 3 << 1 | 1", Some(15)),
        ("int(6 & 3 == 2)", Some(1)),
        ("-7 / 2", Some(-3)),
        ("-7 % 2", Some(-1)),
        ("-1 >> 60", Some(15)),
        ("~5", Some(-6)),
        ("ceil_div(7, 2) + ceil_div(8, 2)", Some(8)),
        ("min(3, -4) + max(3, -4)", Some(-1)),
        ("Kind.File + Kind.Link + 'a'", Some(105)),
        ("MAX +% 1", Some(i64::MIN)),
        ("MAX + 1", None),
        ("-(MAX +% 1)", None),
        ("1 << 64", None),
        ("1 / (u8 @ 10)", None),
        ("0 * (1 / (u8 @ 10))", None),
    ]);
}

#[test]
fn undefined_spreads_through_all_but_logic() {
    assert_values(&[
        ("int((u8 @ 99) == 0 and false)", Some(0)),
        ("int((u8 @ 99) == 0 or true)", Some(1)),
        ("int((u8 @ 99) == 0 and true)", None),
        ("int((u8 @ 99) == (u8 @ 99))", None),
        ("int(holds((u8 @ 99) == 0)) + int(defined(u8 @ 99))", Some(0)),
        ("if V.set { 1 } else { undefined }", Some(1)),
        ("int(exists(i in 14..20, (u8 @ i) == 0xFF))", Some(1)),
        ("int(all(i in 14..20 => (u8 @ i) == 0xFF))", None),
        ("int(all(i in 14..20 => (u8 @ i) == 0))", Some(0)),
        ("count(i in 14..20, (u8 @ i) == 0xFF)", None),
    ]);
}

#[test]
fn bytes_aggregates_and_folds() {
    assert_values(&[
        (r#"int(V.name == "ab") + int(V.name == "abc") + int(V.name[1..2] == "b")"#, Some(2)),
        ("int('b' in V.name) + int(7 in [1, 5..7])", Some(1)),
        ("V.name[2]", None),
        ("len(V.name) + address(V.name) + image_size()", Some(26)),
        ("size(R) * 10 + { let k = 1; size(k.R) }", Some(42)),
        ("sum((1, b) in R => b)", Some(5)),
        ("count((_, b) in R, b > 0)", Some(3)),
        ("sum(i in [1, 5..7] => i)", Some(12)),
        ("sum(i in 0..0 => i)", Some(0)),
        ("min(i in 0..0 => i)", None),
        ("max(i in 1..4 => sum(j in 0..i => j))", Some(3)),
        ("fold(a = 1, b in V.name => a * 256 + b)", Some(0x01_61_62)),
        ("fold(a = 0, i in 2..5 => a * 10 + i)", Some(234)),
    ]);
}

#[test]
fn checksums_have_their_published_check_values() {
    assert_values(&[
        (r#"crc32c(~0, "123456789") ^ 0xFFFF_FFFF"#, Some(0xE306_9283)),
        (r#"crc32(~0, "123456789") ^ 0xFFFF_FFFF"#, Some(0xCBF4_3926)),
        (r#"crc32_msb(~0, "123456789")"#, Some(0x0376_E6E7)),
        (r#"crc16(0, "123456789")"#, Some(0xBB3D)),
        (r#"crc16(~0, le16(0xFF_3231), le32(0x3635_3433), "789")"#, Some(0x4B37)),
        (r#"crc32(~0, V.name, "c") ^ 0xFFFF_FFFF"#, Some(0x3524_41C2)),
        ("crc32c(5, le64(u64le @ 0)) - crc32c(5, bytes[8] @ 0)", Some(0)),
        ("crc32c(0, bytes[2] @ 15)", None),
    ]);
}

#[test]
fn tuples_and_steps() {
    assert_values(&[
        ("fold(s = (0, 1), _ in 0..10 => (s[1], s[0] + s[1]))[0]", Some(55)),
        ("fold(s = (0, 1), _ in 0..(u8 @ 2) * 30 => (s[1], s[0] + s[1]))[0]", Some(2_880_067_194_370_816_120)),
        ("fold(s = (0, 0), i in 0..2 => (1, 1 / i))[0]", None),
        ("sum(at in steps(p in 0..16 => p + 1 + (u8 @ p) % 4) => at)", Some(2 + 6 + 10 + 11 + 14)),
        ("count(_ in steps(p in 10..16 => p + (u8 @ p)))", Some(1)),
        ("count(_ in steps(p in 14..99 => p + (u8 @ p) / 255))", Some(3)),
        ("count(_ in steps(p in 4..4 => p + 1))", Some(0)),
        ("count(_ in steps(p in 0..(u8 @ 99) => p + 1))", None),
    ]);
}

#[test]
fn repeats_count_rows_and_views_keep_equal_ones() {
    let spec = "
        view runs() { for i in 0..2 => (u8 @ i, 3); (9, 1); (9, 1); (7, 0); }
        set used: 0..8 repeated twice;
        rule for (start, len) in runs(), b in start..start + len => b in used;
        rule 5 in used;";
    let verdict = check(spec, &[1, 3]);
    assert_eq!(verdict.model["used"].concat(), [1, 2, 3, 4, 5, 9]);
    assert_eq!(verdict.model["twice"].concat(), [3, 5, 9]);
    assert_eq!(Vec::from_iter(verdict.findings.iter().map(|finding| &finding.name)), ["used:domain"]);
}

#[test]
fn walks_end_in_each_way() {
    let spec = "
        root first: u8[6] @ 0;
        root next: u8[8] @ 6;
        walk chain(int) over b in 0..8 step next[b] until next[b] == 255;
        rule for f in 0..6 => chain(f) from first[f];
        relation facts(int, int, int);
        rule for f in 0..6, let end = chain(f).end
            => (f, chain(f).len, int(end == bad) + 2 * int(end == cycle) + 3 * int(end == joined)) in facts;";
    // File 0 runs into the first node of file 1, which claimed it beforehand.
    let verdict = check(spec, &[0, 1, 3, 5, 9, 0, /* next */ 1, 2, 255, 4, 3, 8, 0, 0]);
    assert_eq!(verdict.model["facts"], [[0, 1, 3], [1, 2, 0], [2, 2, 2], [3, 1, 1], [4, 0, 1], [5, 0, 3]]);
    assert_eq!(verdict.model["chain"].concat(), [0, 1, 2, 3, 4, 5]);
}

#[test]
fn domains_and_partitions_are_constraints_and_not_filters() {
    let names = |spec| Vec::from_iter(check(spec, &[]).findings.into_iter().map(|finding| finding.bindings));
    assert_eq!(check("set s: 0..4; rule 9 in s;", &[]).model["s"], [[9]]);
    assert_eq!(names("set s: 0..4; rule 9 in s;"), [[[9]]]);
    assert_eq!(names("set s = 0..2 partition a | b; rule 0 in a;"), [[[1]]]);
    assert_eq!(names("set s = 0..2 partition a | b; rule for i in s => i in a; rule 1 in b;"), [[[1]]]);
}
