//! Checksums as witnesses. The right result is always the image as it was before the damage.

use repair_engine::{Confidence, Grade, Options};
use repair_store::Slice;

use crate::generate::Random;
use crate::harness::{compile, repair};

const RECORD: usize = 32;
const RECORDS: usize = 12;

fn spec(sum: &str, value: &str, rest: &str) -> String {
    format!(
        r#"struct Record size {RECORD} {{ kind: u32le, count: u16be, key: i16le, data: bytes[20], sum: {sum} }}
        root records: Record[{RECORDS}] @ 0;
        fn head(r: Record) = bytes[28] @ address(r);
        asset "record {{k}}": for k in 0..{RECORDS} => size records[k].count;
        external summed: for k in 0..{RECORDS}, let r = records[k] => r.sum = {value};
        {rest}"#
    )
}

fn plain(rest: &str) -> String {
    spec("u32le", "crc32c(~0, head(r))", rest)
}

/// Records of one kind, with random data. The checksums come from the planner, and the oracle confirms them.
fn healthy(text: &str) -> Vec<u8> {
    let random = Random::new(1);
    let record = |_| [&b"KIND\0\x14"[..], &Vec::from_iter((0..22).map(|_| random.below(256) as u8)), &[0; 4]].concat();
    let image = Vec::from_iter((0..RECORDS).flat_map(record));
    let sealed = repair(text, &image).image;
    assert!(sealed.chunks(RECORD).zip(image.chunks(RECORD)).all(|(a, b)| a[..28] == b[..28]));
    sealed
}

fn damaged(image: &[u8], at: usize, bytes: &[u8]) -> Vec<u8> {
    let mut image = image.to_vec();
    image[at..][..bytes.len()].copy_from_slice(bytes);
    image
}

#[test]
fn every_flipped_bit_is_found_whatever_the_checksum_is_made_of() {
    let forms = [
        ("u32le", "crc32c(~0, head(r))"),
        ("u32be", "~crc32(~0, head(r)) & 0xFFFFFFFF"),
        ("u32le", "crc32_msb(7, head(r))"),
        ("u32le", r#"crc32c(crc32(0, le64(r.kind | r.count << 32)), "salt", le32(r.key), r.data)"#),
        ("u32le", "if k > 99 { 0 } else { crc32c(crc32(0, le32(r.kind)), head(r)) }"),
    ];
    for (sum, value) in forms {
        let text = spec(sum, value, "");
        let (spec, image) = (compile(&text), healthy(&text));
        for bit in 8 * RECORD..16 * RECORD {
            let mut broken = damaged(&image, bit / 8, &[image[bit / 8] ^ 1 << (bit % 8)]);
            let plan = repair_engine::plan(&spec, &Slice::new(&broken), &Options::default()).unwrap();
            plan.patch.apply(&mut broken).unwrap();
            assert!(broken == image, "{value}: bit {bit}");
            assert_eq!((plan.changes[0].confidence, plan.grade()), (Confidence::Proven, Grade::Recompute));
        }
    }
}

#[test]
fn an_overwritten_field_is_solved_for_if_the_result_is_like_its_neighbours() {
    let (text, at) = (plain(""), 5 * RECORD);
    let image = healthy(&text);
    for (offset, junk) in
        [(0, &[0_u8; 4][..]), (0, &[0xFF; 4]), (0, &[0x3A, 0x91, 0xC7, 0x5E]), (4, &[9, 77]), (15, &[0])]
    {
        let fixed = repair(&text, &damaged(&image, at + offset, junk));
        assert!(fixed.image == image, "{junk:?} at {offset}");
        assert!(fixed.plan.changes[0].confidence >= Confidence::Likely && fixed.plan.suspects.is_empty());
    }
}

#[test]
fn wide_damage_is_not_explained_away() {
    let (text, random) = (plain(""), Random::new(2));
    let (spec, image) = (compile(&text), healthy(&text));
    for _ in 0..200 {
        let broken = damaged(&image, RECORD + 8, &Vec::from_iter((0..12).map(|_| random.below(256) as u8)));
        let plan = repair_engine::plan(&spec, &Slice::new(&broken), &Options::default()).unwrap();
        let [change] = &plan.changes[..] else { panic!("{plan:?}") };
        assert_eq!(
            (change.confidence, &*change.detail.as_ref().unwrap().writes[0].field),
            (Confidence::Guess, "Record.sum")
        );
        assert_eq!(Vec::from_iter(plan.suspects.iter().map(|it| it.asset.to_string())), ["record 1"]);
    }
}

#[test]
fn a_checksum_that_matches_again_proves_a_guess() {
    let text = plain(
        r#"constraint kind: for r in records => r.kind == 0x444E494B and r.count == 20
        mend "use the usual values" { r.kind = 0x444E494B; r.count = 20; };"#,
    );
    let image = healthy(&text);
    let fixed = repair(&text, &damaged(&image, 0, b"ruined"));
    assert!(fixed.image == image);
    assert_eq!(Vec::from_iter(fixed.plan.changes.iter().map(|it| it.confidence)), [Confidence::Proven]);

    let fixed = repair(&text, &damaged(&image, 0, b"ruined further"));
    assert_eq!(Vec::from_iter(fixed.plan.changes.iter().map(|it| it.confidence)), [Confidence::Guess; 2]);
}

#[test]
fn a_short_checksum_is_believed_only_if_other_damage_goes_away_too() {
    let text = spec("u16le", "crc16(0, head(r))", "constraint fits: for r in records => r.count <= 40;");
    let image = healthy(&text);
    let flipped = |at: usize| damaged(&image, at, &[image[at] ^ 0x80]);
    let fixed = repair(&text, &damaged(&image, 5, &[0x94]));
    assert!(fixed.image == image && fixed.plan.changes[0].confidence == Confidence::Likely);

    let fixed = repair(&text, &flipped(20));
    assert!(fixed.image[..28] == flipped(20)[..28] && fixed.plan.suspects.len() == 1);
}

#[test]
fn evidence_and_mends_can_ask_a_checksum() {
    let image = healthy(&plain(""));
    let layout = "struct Record { head: bytes[28], sum: u32le } root R: Record @ 0;
        fn is_sealed() = holds(R.sum == crc32c(~0, R.head)); constraint kind: R.head[0] == 'K';";
    for asks in [
        "evidence witness: R.sum == crc32c(~0, R.head);",
        r#"evidence witness: is_sealed() mend "solve it" { solve(R.sum == crc32c(~0, R.head)); };"#,
    ] {
        let fixed = repair(&format!("{layout} {asks}"), &damaged(&image, 0, b"x"));
        assert!(fixed.image == image, "{asks}");
        assert_eq!(fixed.plan.changes[0].constraint, "witness");
    }
}

#[test]
fn a_wrong_seed_is_not_taken_for_damage_to_the_bytes_that_follow_it() {
    for (seed, is_restored) in [("SEED", false), ("records[0].kind", true)] {
        let text = spec("u32le", &format!("crc32({seed}, r.data)"), "const SEED = records[0].kind;");
        let image = healthy(&text);
        let fixed = repair(&text, &damaged(&image, 0, b"J"));
        assert!(fixed.image.chunks(RECORD).zip(image.chunks(RECORD)).all(|(a, b)| a[1..28] == b[1..28]), "{seed}");
        assert_eq!(fixed.image == image, is_restored);
        assert!(
            fixed
                .plan
                .changes
                .iter()
                .all(|it| it.confidence == if is_restored { Confidence::Proven } else { Confidence::Guess })
        );
    }
}

#[test]
fn a_bucket_is_no_checksum_of_the_keys_in_it() {
    let text = r#"struct Node { key: bytes[4], next: u16le ref nodes null 0 }
        root node: Node[3] @ 0; root bucket: u16le[4096] @ 18 ref nodes null 0; set nodes = 1..3;
        fn home(n) = crc32(0, node[n].key) & 4095;
        relation chains(int, nodes);
        rule for b in 0..4096, bucket[b] in nodes => (b, bucket[b]) in chains;
        rule for (b, n) in chains, node[n].next in nodes => (b, node[n].next) in chains;
        asset "node {n}": for n in nodes => size 4 named (node[n].key);
        constraint at_home: for (b, n) in chains => home(n) == b;
        constraint found: for n in nodes => (home(n), n) in chains;"#;
    let linked = |keys: &[u8]| repair(text, &[keys, &[0; 8192]].concat()).image;
    let (keys, near) = (b"\0\0\0\0\0\0ada \0\0bob \0\0", b"\0\0\0\0\0\0aea \0\0bob \0\0");
    // The first node hangs in the bucket of a key that is one bit away.
    assert_eq!(repair(text, &damaged(&linked(near), 0, keys)).image, linked(keys));
}
