//! Checksums that are folds, as witnesses.

use fastrand::Rng;
use repair_engine::{Confidence, End, Grade, Options, Plan, Prepared};
use repair_store::Slice;

use crate::harness::{compile, repair};

const DATA: usize = 32;
const RECORD: usize = DATA + 4;

const FNV: &str = "fold(h = 0x811C9DC5, b in r.data => (h ^ b) *% 0x01000193 & 0xFFFFFFFF)";
const FLETCHER: &str = "{ let s = fold(s = (0, 0), k in 0..16 => {
    let first = (s[0] + (u16be @ address(r) + 2 * k)) % 65535; (first, (s[1] + first) % 65535) }); s[0] | s[1] << 16 }";

fn rotating(width: u32) -> String {
    format!("fold(s = 0, b in r.data => ((s >> 1 | s << {}) + b) & {})", width - 1, (1_u64 << width) - 1)
}

fn layout(sum: &str) -> String {
    format!("struct Record size {RECORD} {{ data: bytes[{DATA}], sum: {sum} }} root records: Record[3] @ 0;")
}

fn external(sum: &str, value: &str) -> String {
    format!("{} external summed: for r in records => r.sum = {value};", layout(sum))
}

fn fix(spec: &Prepared, image: &[u8]) -> (Plan, Vec<u8>) {
    let (plan, mut image) =
        (repair_engine::plan(spec, &Slice::new(image), &Options::default()).unwrap(), image.to_vec());
    plan.patch.apply(&mut image).unwrap();
    (plan, image)
}

/// The checksums come from the planner, and the oracle confirms them.
fn healthy(sum: &str, value: &str) -> Vec<u8> {
    let mut random = Rng::with_seed(1);
    let image = Vec::from_iter((0..3 * RECORD).map(|at| if at % RECORD < DATA { random.u8(..) } else { 0 }));
    let sealed = repair(&external(sum, value), &image).image;
    assert!(has_same_data(&sealed, &image));
    sealed
}

fn has_same_data(a: &[u8], b: &[u8]) -> bool {
    a.chunks(RECORD).zip(b.chunks(RECORD)).all(|(a, b)| a[..DATA] == b[..DATA])
}

fn flipped(image: &[u8], bit: usize) -> Vec<u8> {
    let mut image = image.to_vec();
    image[bit / 8] ^= 1 << (bit % 8);
    image
}

/// How many flipped bits of a record's data come back. All others must stay as they are, behind a guess.
fn restored(text: &str, image: &[u8], least: Confidence) -> usize {
    let spec = compile(text);
    let is_restored = |&bit: &usize| {
        let broken = flipped(image, 8 * RECORD + bit);
        let (plan, fixed) = fix(&spec, &broken);
        let [change] = &plan.changes[..] else { panic!("{text}: bit {bit}: {plan:?}") };
        if bit >= 8 * DATA {
            assert!(fixed == image, "{text}: bit {bit}");
        } else if fixed == image {
            assert!(change.confidence >= least && plan.grade() == Grade::Recompute, "{text}: bit {bit}: {change:?}");
        } else {
            assert!(has_same_data(&fixed, &broken) && change.confidence == Confidence::Guess, "{text}: bit {bit}");
        }
        fixed == image && bit < 8 * DATA
    };
    // Every byte, and in turn each place in one.
    (0..8 * DATA + 8).step_by(3).filter(is_restored).count()
}

const TRIED: usize = (8 * DATA).div_ceil(3);

#[test]
fn a_flipped_bit_is_found_whatever_the_fold_reads() {
    let mix = |value: &str| format!("{{ let m = (h ^ {value}) *% 0x2545F4914F6CDD1D; (m ^ m >> 32) & 0xFFFFFFFF }}");
    let forms = [
        ("u32le", FNV.to_owned()),
        ("u32be", format!("fold(h = 1, k in 0..8 => {})", mix("(i32be @ address(r) + 4 * k)"))),
        ("u32le", format!("fold(h = 1, k in 0..4 => {})", mix("(i64le @ address(r) + 8 * k) % 0xFFFFFFFB"))),
        ("u32le", format!("fold(g = 1, j in 0..4 => fold(h = g, k in 0..8 => {}))", mix("r.data[8 * j + k]"))),
    ];
    for (sum, value) in forms {
        assert_eq!(restored(&external(sum, &value), &healthy(sum, &value), Confidence::Likely), TRIED, "{value}");
    }
}

#[test]
fn a_constraint_is_asked_with_the_fold_on_either_side_or_behind_a_name() {
    let image = healthy("u32le", FNV);
    for body in [format!("=> r.sum == {FNV}"), format!("=> {FNV} == r.sum"), format!(", let s = {FNV} => s == r.sum")] {
        let text = format!("{} constraint summed: for r in records {body};", layout("u32le"));
        let fixed = repair(&text, &flipped(&image, 8 * RECORD + 77));
        assert!(fixed.image == image, "{body}");
        assert_eq!((fixed.plan.changes[0].confidence, fixed.plan.grade()), (Confidence::Proven, Grade::Recompute));
    }
}

#[test]
fn a_fletcher_sum_finds_a_bit_and_never_proves_what_two_could_have_done() {
    let (text, image) = (external("u32le", FLETCHER), healthy("u32le", FLETCHER));
    assert_eq!(restored(&text, &image, Confidence::Likely), TRIED);
    let (spec, mut misread) = (compile(&text), 0);
    for (first, second) in (0..16).flat_map(|bit| (2..16).step_by(2).map(move |word| (bit, bit + 16 * word))) {
        let broken = flipped(&flipped(&image, first), second);
        let (plan, fixed) = fix(&spec, &broken);
        misread += usize::from(!has_same_data(&fixed, &broken));
        assert!(plan.changes[0].confidence < Confidence::Proven, "bits {first} and {second}");
    }
    assert!(misread > 0);
}

#[test]
fn a_sum_that_many_bits_would_explain_changes_no_data() {
    for (sum, width) in [("u8", 8), ("u16le", 16), ("u32le", 32)] {
        let (value, image) = (rotating(width), healthy(sum, &rotating(width)));
        let constraint = format!("{} constraint summed: for r in records => r.sum == {value};", layout(sum));
        for text in [external(sum, &value), constraint] {
            assert_eq!(restored(&text, &image, Confidence::Guess), 0, "{text}");
        }
    }
}

/// A record whose length must equal a copy elsewhere, and whose name has a hash. Its sum covers all three.
fn entry(width: u32, body: &str) -> (Prepared, Vec<u8>) {
    let text = format!(
        "struct Entry {{ length: u32le, name: bytes[8], hash: u16le, rest: bytes[18], sum: u32le }}
        root E: Entry @ 0; root length: u32le @ {RECORD};
        constraint agree: E.length == length mend \"follow the entry\" {{ length = E.length; }};
        external hashed \"wrong hash\": for length > 0 => E.hash = {};
        {}",
        rotating(16).replace("r.data", "E.name"),
        body.replace("SUM", &rotating(width).replace("r.data", "(bytes[32] @ 0)"))
    );
    let image = [b"\x35\x12\0\0portrait\0\0and much more data\0\0\0\0".as_slice(), b"\x35\x12\0\0"].concat();
    (compile(&text), repair(&text, &image).image)
}

#[test]
fn other_constraints_choose_among_the_bits_that_a_rotating_sum_leaves() {
    for width in [8, 16, 32] {
        let image = entry(width, "external E.sum = SUM;").1;
        for body in ["external E.sum = SUM;", "constraint summed: E.sum == SUM;"] {
            let (spec, mut names) = (entry(width, body).0, 0);
            for bit in 0..8 * DATA {
                let broken = flipped(&image, bit);
                let (plan, fixed) = fix(&spec, &broken);
                assert!(plan.changes.iter().all(|it| it.confidence < Confidence::Proven), "{width}: bit {bit}");
                match bit / 8 {
                    0..4 => assert!(fixed == image && plan.changes.len() == 1, "{width}: bit {bit}: {plan:?}"),
                    4..12 if fixed == image => names += 1,
                    _ => assert!(fixed[..12] == broken[..12] && fixed[14..DATA] == broken[14..DATA], "bit {bit}"),
                }
            }
            assert!(width == 8 || names > 0, "{width}: {names}");
        }
    }
}

#[test]
fn a_lead_that_would_lose_data_is_not_followed() {
    let text = format!(
        r#"{} asset "record": for r in records, r.data[0] & 1 == 1 => size 30 holds r.data[2..32];
        constraint small: for r in records, r.data[0] & 1 == 1 => r.data[1] < 9 mend "reset it" {{ r.data[1] = 0; }};"#,
        external("u16le", &rotating(16))
    );
    // The sum is that of a record which is not in use, and the mark that says so would end the other violation too.
    let mut image = vec![0; 3 * RECORD];
    image[1..4].copy_from_slice(&[77, 5, 6]);
    let broken = flipped(&repair(&text, &image).image, 0);
    assert_eq!(repair(&text, &broken).image[..4], [1, 0, 5, 6]);
}

#[test]
fn a_set_may_say_where_the_bytes_lie() {
    let value = FNV.replace("b in r.data", "k in 0..32").replace("^ b", "^ r.data[k + min(n in starts => n)]");
    let text = format!("{} set starts: 0..4; rule 0 in starts;", external("u32le", &value));
    assert_eq!(restored(&text, &healthy("u32le", FNV), Confidence::Likely), TRIED);
}

#[test]
fn a_short_hash_is_believed_only_if_other_damage_goes_away_too() {
    let value = format!("{FNV} >> 16");
    let image = healthy("u16le", &value);
    let usual = format!("constraint usual: records[0].data[4] == {} and records[0].data[5] == {};", image[4], image[5]);
    let constraint = format!("{} constraint summed: for r in records => r.sum == {value};", layout("u16le"));
    for text in [external("u16le", &value), constraint] {
        let text = format!("{text} {usual}");
        let fixed = repair(&text, &flipped(&image, 35));
        assert!(fixed.image == image, "{text}");
        assert_eq!(Vec::from_iter(fixed.plan.changes.iter().map(|it| &*it.constraint)), ["summed"]);
        assert!(has_same_data(&repair(&text, &flipped(&image, 99)).image, &flipped(&image, 99)), "{text}");
    }
}

#[test]
fn wide_damage_is_not_explained_away() {
    let mut random = Rng::with_seed(2);
    // The last has 32 bits, and takes only a few thousand values.
    let poor = "fold(s = 0, k in 0..32 => s + (k + 1) * r.data[k]) % 4099 *% 0x9E3779B1 & 0xFFFFFFFF";
    for value in [FNV, FLETCHER, poor] {
        let (spec, image) = (compile(&external("u32le", value)), healthy("u32le", value));
        for _ in 0..200 {
            let mut broken = image.clone();
            random.fill(&mut broken[8..20]);
            assert!(has_same_data(&fix(&spec, &broken).1, &broken), "{value}");
        }
    }
}

#[test]
fn a_wrong_seed_is_not_taken_for_damage_to_the_first_byte() {
    let value = FNV.replace("0x811C9DC5", "SEED");
    let text = |seed| format!("const SEED = {seed} + image_size() - 3 * {RECORD}; {}", external("u32le", &value));
    let image = healthy("u32le", FNV);
    assert!(repair(&text(0x811C_9DC5_u32), &flipped(&image, 50)).image == image);
    assert!(has_same_data(&repair(&text(0x811C_9DC4), &image).image, &image));
}

#[test]
fn a_fold_that_only_counts_is_no_witness() {
    let text = "root data: bytes[8] @ 0; constraint few: fold(n = 0, b in data => n + (b & 1)) == 2;";
    let fixed = repair(text, &[1, 1, 1, 0, 0, 0, 0, 0]);
    assert_eq!(fixed.image.iter().filter(|&&byte| byte & 1 == 1).count(), 2);
}

#[test]
fn a_page_is_asked_and_the_work_is_bounded() {
    const PAGE: usize = 4096;
    let spec = |len: usize| {
        compile(&format!(
            "struct Page {{ words: i64le[{}], sum: i64le }} root pages: Page[image_size() / {len}] @ 0;
            external for p in pages => p.sum = fold(h = 1, w in p.words => {{ let m = (h ^ w) *% 0x2545F4914F6CDD1D; m ^ m >> 29 }});",
            len / 8 - 1
        ))
    };
    let mut noise = vec![0; 64 * PAGE];
    Rng::with_seed(3).fill(&mut noise);
    let rows = |spec: &Prepared, image: &[u8]| {
        let options = Options::default();
        assert_eq!(repair_engine::plan(spec, &Slice::new(image), &options).unwrap().end, End::Consistent);
        options.control.rows()
    };
    // Each of these would take 2^24 rows, and the one long page 2^36.
    assert!(rows(&spec(PAGE), &noise) < 6 << 24);
    assert!(rows(&spec(64 * PAGE), &noise) < 1 << 20);
    let image = fix(&spec(PAGE), &noise[..PAGE]).1;
    assert!(fix(&spec(PAGE), &flipped(&image, 12_345)).1 == image);
}
