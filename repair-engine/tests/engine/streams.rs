//! Searches and compressed streams.

use std::io::Read;
use std::ops::Range;

use miniz_oxide::deflate::{compress_to_vec, compress_to_vec_zlib};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use repair_engine::{Error, Options};
use repair_store::{Memory, ReadError, Slice, Window};

use crate::generate::Case;
use crate::harness::{Judgement, assert_share, check, compile, for_cases, judge_check, repair, same};
use crate::incremental::judge_edits;

/// Bytes that come in windows of a few each.
struct Chopped<'a>(Slice<'a>, u64);

impl Memory for Chopped<'_> {
    fn regions(&self) -> &[Range<u64>] {
        self.0.regions()
    }

    fn window(&self, address: u64) -> Result<Option<Window<'_>>, ReadError> {
        let start = address / self.1 * self.1;
        Ok(self.0.window(address)?.map(|window| window.clip(start..start + self.1)))
    }
}

/// The engine agrees with the oracle, wherever windows end. Returns how many rows `facts` has.
fn judge(spec: &repair_engine::Prepared, image: &[u8]) -> Judgement<usize> {
    let facts = judge_check(spec, image)?.unwrap().model.remove("facts").unwrap();
    for width in [1, 3, 64] {
        let model = repair_engine::model(spec, &Chopped(Slice::new(image), width), &Options::default()).unwrap();
        same("`facts`, in short windows,", &model[0].1, &facts)?;
    }
    judge_edits(spec, image, 3).map(|_| facts.len())
}

#[test]
fn searches_agree_with_the_oracle() {
    let cases = ("(a|a|b){1,6}", "(a|a|b){90}").prop_map(|(needle, letters)| {
        let text = format!(
            "relation facts(int, int, int, int);
            rule for a in 0..40, b in [a - 1, a, a + 5, a + 17, 90, 91], let s = bytes[b - a] @ a,
                defined(find(s, {needle:?})) => (a, b, find(s, {needle:?}), find_last(s, {needle:?})) in facts;
            constraint absent: for a in 0..90 => not defined(find_last(bytes[9] @ a, {needle:?}));"
        );
        Case { text, image: letters.into() }
    });
    assert_share(&for_cases(40, cases, judge), 70, "had matches", |&rows| rows > 0);
}

/// Bytes to pack, and how hard to try.
fn unpacked() -> impl Strategy<Value = (Vec<u8>, u8)> {
    let shape = (select(&[0_usize, 1, 40, 700][..]), select(&[0_u8, 3, 255][..]));
    (shape.prop_flat_map(|(len, most)| vec(0..=most, len)), select(&[0, 1, 6][..]))
}

#[test]
fn streams_agree_with_the_oracle_at_every_length() {
    let flip = prop::option::of((any::<Index>(), 0..8_u8));
    let cases = ("inflate|inflate_zlib", [unpacked(), unpacked()], flip).prop_map(|(function, parts, flip)| {
        let pack = if function == "inflate" { compress_to_vec } else { compress_to_vec_zlib };
        let [first, second] = parts.map(|(bytes, level)| pack(&bytes, level));
        let (at, end) = (first.len(), first.len() + second.len());
        let text = format!(
            "relation facts(int, int, int, int, int);
            rule for (a, n) in strings(), let s = bytes[n] @ a, defined({function}(s).len)
                => (a, n, {function}(s).used, {function}(s).len, {function}(s).crc32) in facts;
            view strings() {{
                for n in [0, 1, {at} / 2, {at} - 1, {at}, {end}, {end} + 9] => (0, n);
                for n in {0} - 3..{0} + 2 => ({at}, n);
            }}",
            second.len()
        );
        let mut image = [first, second, vec![0xFF]].concat();
        if let Some((at, bit)) = flip {
            image[at.index(end)] ^= 1 << bit;
        }
        Case { text, image }
    });
    let rows = for_cases(120, cases, judge);
    assert_share(&rows, 50, "had two whole streams", |&rows| rows == 4);
    assert_share(&rows, 15, "had a broken one", |&rows| rows < 4);
}

#[test]
fn a_stream_in_pieces_unpacks_as_its_bytes_would_in_one() {
    let cases =
        (unpacked(), 1..40_usize, prop::option::of(any::<Index>())).prop_map(|((bytes, level), width, flip)| {
            let mut packed = compress_to_vec_zlib(&bytes, level);
            let end = packed.len();
            flip.inspect(|at| packed[at.index(end)] ^= 4);
            // The pieces lie backwards after the whole, each behind its length.
            let pieces =
                packed.chunks(width).rev().flat_map(|it| [&[it.len() as u8], it, &[0; 40][it.len()..]].concat());
            let (count, image) = (end.div_ceil(width), Vec::from_iter(packed.iter().copied().chain(pieces)));
            let text = format!(
                "relation facts(int, int, int, int);
            struct Piece size 41 {{ len: u8, data: bytes[len] }}
            stream s(n) over at from image_size() - 41 step at - 41 count n => (Piece @ at).data;
            rule for n in [0, 1, {count} - 1, {count}, {count} + 900], defined(inflate_zlib(s(n)).len)
                => (n, inflate_zlib(s(n)).used, inflate_zlib(s(n)).len, inflate_zlib(s(n)).crc32) in facts;
            root whole: bytes[{end}] @ 0;
            constraint same: (inflate_zlib(s({count})).crc32 ?? -1) == (inflate_zlib(whole).crc32 ?? -1);
            constraint sliced: (inflate(s({count})[2..{end}]).used ?? -1) == (inflate(whole[2..{end}]).used ?? -1);
            constraint cut: defined(inflate_zlib(whole).len) == false or inflate_zlib(s({count} - 1)).is_cut;"
            );
            assert!(check(&text, &image).is_clean(), "{text}");
            Case { text, image }
        });
    let rows = for_cases(60, cases, judge);
    assert_share(&rows, 30, "were whole", |&rows| rows > 0);
    assert_share(&rows, 20, "were broken", |&rows| rows == 0);
}

#[test]
fn a_stream_that_is_cut_is_told_from_one_that_is_wrong() {
    let text = "set cut: int; rule for n in 0..image_size() + 1, inflate(bytes[n] @ 0).is_cut => n in cut;";
    let stream = compress_to_vec(&b"to be or not to be, ".repeat(9), 6);
    assert_eq!(check(text, &[&stream[..], b"more"].concat()).model["cut"].len(), stream.len());
    // No kind of block has the number 3.
    assert_eq!(check(text, &[0b111, 0, 0]).model["cut"], [[0]]);
}

#[test]
fn the_facts_are_those_that_zlib_gives() {
    let text = "root s: bytes[17] @ 0; constraint known: inflate_zlib(s).used == 17 and inflate(s[2..17]).used == 11
        and inflate_zlib(s).len == 9 and inflate_zlib(s).crc32 == 0xCBF43926;";
    let mut digits = *b"\x78\x9C\x33\x34\x32\x36\x31\x35\x33\xB7\xB0\x04\x00\x09\x1E\x01\xDE";
    assert!(check(text, &digits).is_clean());
    digits[16] ^= 1;
    assert!(!check(text, &digits).is_clean());
}

#[test]
fn a_stream_is_unpacked_once_however_often_it_is_asked_about() {
    let bomb = compress_to_vec(&vec![0; 4 << 20], 6);
    let rows = |times: usize| {
        let text = format!("constraint c: for n in 0..{times} => inflate(bytes[image_size()] @ 0 * n).len == 4 << 20;");
        let options = Options::default();
        assert!(repair_engine::check(&compile(&text), &Slice::new(&bomb), &options).unwrap().is_clean());
        options.control.rows()
    };
    assert!(rows(2000) < rows(1) + 10_000);
}

#[test]
fn bombs_that_overlap_end_with_the_budget() {
    // Each empty stored block is another way into the same stream.
    let image = [b"\0\0\0\xFF\xFF".repeat(400), compress_to_vec(&vec![0; 8 << 20], 6)].concat();
    let spec = compile("constraint c: for n in 0..400 => inflate(bytes[image_size() - 5 * n] @ 5 * n).len > 0;");
    assert!(matches!(repair_engine::check(&spec, &Slice::new(&image), &Options::default()), Err(Error::Budget(_))));
}

#[test]
fn a_repair_unpacks_the_bytes_as_it_has_left_them() {
    let text = "root len: u8 @ 0; root s: bytes[8] @ 1;
        constraint whole: inflate(s).len == len mend \"end it\" { s[0] = 1; len = inflate(s).len; };";
    assert_eq!(repair(text, b"\0\x07\x03\0\xFC\xFFabc").image, b"\x03\x01\x03\0\xFC\xFFabc");
    let text = text.replace("root s: bytes[8] @ 1;", "stream s() over k count 2 => bytes[4] @ 5 - 4 * k;");
    let text = text.replace("(s)", "(s())").replace("s[0]", "s()[0]");
    assert_eq!(repair(&text, b"\0\xFFabc\x07\x03\0\xFC").image, b"\x03\xFFabc\x01\x03\0\xFC");
}

#[test]
fn bzip2_and_plain_bytes_agree_with_the_oracle() {
    let cases = (unpacked(), prop::option::of(any::<Index>())).prop_map(|((bytes, _), flip)| {
        let mut image = Vec::new();
        bzip2::read::BzEncoder::new(&bytes[..], bzip2::Compression::fast()).read_to_end(&mut image).unwrap();
        let end = image.len();
        flip.inspect(|at| image[at.index(end)] ^= 4);
        let text = format!(
            "relation facts(int, int, int, int, int);
            fn either(k, s: bytes) = if k == 0 {{ s }} else if k == 1 {{ bunzip2(s) }} else {{ undefined }};
            rule for k in 0..3, n in [{end} - 1, {end}, {end} + 2], let it = either(k, bytes[n] @ 0), defined(it.len)
                => (k, n, it.used, it.len, it.crc32) in facts;"
        );
        Case { text, image: [image, vec![7, 7]].concat() }
    });
    assert_share(&for_cases(30, cases, judge), 25, "were whole", |&rows| rows == 5);
}

#[test]
fn tags_and_readable_starts_agree_with_the_oracle() {
    let cases = (unpacked(), 0..50, 0..20).prop_map(|((bytes, level), size, count)| Case {
        text: format!(
            "relation facts(int, int, int); fn s(n) = inflate(bytes[n] @ 0);
            rule for k in -1..4, let tag = s(image_size()).max_tag(({size}, k), (k, {count})) ?? -1 => (0, k, tag) in facts;
            rule for k in 0..9 => (1, k, s(image_size() * k / 8).readable) in facts;"
        ),
        image: compress_to_vec(&bytes, level),
    });
    for_cases(60, cases, judge);
}

#[test]
fn a_zlib_stream_may_look_back_only_as_far_as_it_declares() {
    for (distance, is_whole) in [(256, true), (257, false)] {
        let mut random = fastrand::Rng::with_seed(1);
        let row = Vec::from_iter((0..distance).map(|_| random.u8(..)));
        let narrow = [b"\x08\x1D", &compress_to_vec_zlib(&row.repeat(4), 6)[2..]].concat();
        let text = "constraint whole: defined(inflate_zlib(bytes[image_size()] @ 0).len);";
        assert_eq!(check(text, &narrow).is_clean(), is_whole);
    }
}

#[test]
fn a_byte_is_found_in_pieces_that_differ_in_length() {
    let text = "stream s() over k count (u8 @ 2) => bytes[3 + (u8 @ k)] @ 20 * k;
        constraint c: s()[1] == 2 and s()[5] == 22 and s()[14] == 46;";
    assert!(check(text, &Vec::from_iter(1..100)).is_clean());
}
