//! Statements that add changed copies to the image, and advice for an image that no plan repairs.

use miniz_oxide::deflate::{compress_to_vec, compress_to_vec_zlib};
use miniz_oxide::inflate::{decompress_to_vec, decompress_to_vec_zlib};
use proptest::prelude::*;

use crate::generate::Case;
use crate::harness::{assert_share, compile, for_cases, judge_mends, plan, repair};

/// The first byte says whether the statement has run.
fn appended(statement: &str, bytes: &[u8]) -> Vec<u8> {
    let text = format!(
        "root done: u8 @ 0; root s: bytes[{}] @ 1; constraint c: done == 1 mend \"add\" {{ {statement}; done = 1; }};",
        bytes.len()
    );
    let (spec, mut image) = (compile(&text), [&[0], bytes].concat());
    let plan = repair_engine::plan(&spec, &repair_store::Slice::new(&image), &Default::default()).unwrap();
    plan.patch.apply_to_vec(&mut image).unwrap();
    image.split_off(1 + bytes.len())
}

#[test]
fn replacements_agree_with_the_oracle() {
    let cases = ("[abn]{0,30}", "[ab]{0,3}", any::<u32>(), any::<bool>()).prop_map(|(text, new, mut bits, is_sum)| {
        let (mut wanted, mut count) = (String::new(), 0);
        for letter in text.chars() {
            bits = bits.rotate_right(1);
            let is_chosen = letter == 'n' && bits & 1 == 1;
            wanted += &if is_chosen { format!("r{new}") } else { letter.into() };
            count += usize::from(is_chosen);
        }
        let hash = if is_sum { "fold(h = 0, b in s => h *% 1000003 +% b)" } else { "crc32(0, s)" };
        let text_len = text.len();
        let spec = format!(
            "root done: u8 @ 0; root wanted: bytes[{}] @ 1; root given: bytes[{text_len}] @ 1 + len(wanted);
            fn hash(s: bytes) = {hash};
            constraint c: done == 1 mend \"add\" {{
                let at = image_size();
                append_replaced(given, \"n\", \"r{new}\", {count}, hash(bytes[len(wanted)] @ at) == hash(wanted));
                done = 1 + int((bytes[len(wanted)] @ at) != wanted);
                append_replaced(given, \"aa\", {new:?});
            }};",
            wanted.len()
        );
        Case { text: spec, image: format!("\0{wanted}{text}").into() }
    });
    assert_share(&for_cases(60, cases, judge_mends), 100, "were compared", Option::is_some);
}

#[test]
fn a_crc_picks_among_more_places_than_could_be_tried() {
    let lines = |with: &[usize]| {
        String::from_iter((0..250).map(|n| format!("{n}{}", ["\n", "\r\n"][usize::from(with.contains(&n))])))
    };
    let (given, wanted) = (lines(&[]), lines(&[3, 100, 249]));
    let crc = crc_fast::checksum(crc_fast::CrcAlgorithm::Crc32IsoHdlc, wanted.as_bytes());
    let with = |crc| {
        let sum = format!("crc32(~0, bytes[len(s) + 3] @ len(s) + 1) ^ 0xFFFFFFFF == {crc}");
        appended(&format!("append_replaced(s, \"\\n\", \"\\r\\n\", 3, {sum})"), given.as_bytes())
    };
    assert_eq!([with(crc), with(crc ^ 1)], [wanted.into_bytes(), given.clone().into_bytes()]);
}

#[test]
fn the_start_of_a_stream_is_packed_again_at_any_cut() {
    let mut random = fastrand::Rng::with_seed(1);
    let text = Vec::from_iter((0..400_000).map(|_| random.u8(b'a'..b'k')));
    for (level, is_zlib) in [(0, false), (1, true), (6, false), (9, true)] {
        let (packed, function) = match is_zlib {
            true => (compress_to_vec_zlib(&text, level), "inflate_zlib"),
            false => (compress_to_vec(&text, level), "inflate"),
        };
        let unpack = |it: &[u8]| if is_zlib { decompress_to_vec_zlib(it) } else { decompress_to_vec(it) }.unwrap();
        for cut in (0..6).map(|_| random.usize(100..packed.len())).chain([packed.len()]) {
            let again = appended(&format!("append_packed({function}(s), {function}(s).readable)"), &packed[..cut]);
            let start = unpack(&again);
            assert!(text.starts_with(&start), "{cut}");
            assert!(start.len() + 200 > text.len() * cut / packed.len() * 8 / 10, "{} of {cut}", start.len());
            assert!(cut < 150_000 || again[2..50_000] == packed[2..50_000], "whole blocks are kept");
            for len in [start.len() / 3, start.len() + 9000] {
                let mut wanted = start.clone();
                wanted.resize(len, 0);
                assert!(unpack(&appended(&format!("append_packed({function}(s), {len})"), &packed[..cut])) == wanted);
            }
        }
    }
}

#[test]
fn the_first_advice_that_applies_comes_with_a_plan_that_fails() {
    let text = r#"root n: u8 @ 0; constraint low: n < 5 else refuse; constraint even: n % 2 == 0 mend "end" { n = 0; };
        advice "never" when n / 0 == 1; advice "halve {n}" when n > 8; advice "start again";"#;
    let advice = |n| Vec::from_iter(plan(text, &[n]).plan.advice.iter().map(ToString::to_string));
    assert_eq!([advice(10), advice(6)], [["halve 10"], ["start again"]]);
    assert!(repair(text, &[3]).plan.advice.is_empty());
}
