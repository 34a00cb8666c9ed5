//! Stress tests of specs whose holes are known.

use repair_analysis::stress::{Error, Selection, Stress, Trial, Verdict};
use repair_api::{Grade, Options, Slice, Spec};

/// Two files of whole blocks. `copy` backs up the first one's length, and nothing backs up the second's.
const FILES: &str = "
    struct File { name: u8, length: u8, stamp: u8 }
    struct Head { magic: u8, copy: u8, total: u8, pad: u8 }
    root H: Head @ 0;
    root files: File[2] @ 4;
    root data: bytes[32] @ 10;
    require \"the magic is {H.magic}\": H.magic == 7;
    constraint copied: files[0].length == H.copy
        mend \"take the one that fits the total\" {
            if H.copy + files[1].length == H.total { files[0].length = H.copy; } else { H.copy = files[0].length; }
        };
    constraint padded: H.pad < 128 mend \"clear it\" { H.pad = 0; };
    constraint named: for f in files => f.name != 0 mend \"name it\" { f.name = '_'; };
    constraint fits: files[1].length <= 16 mend \"fill the room\" { files[1].length = 16; };
    external H.total = files[0].length + files[1].length;
    asset \"file {files[k].name}\": for k in 0..2 => size files[k].length holds data[16 * k..16 * k + files[k].length];";

fn image() -> Vec<u8> {
    [&[7, 5, 17, 1, b'a', 5, 3, b'b', 12, 3][..], &[1; 32]].concat()
}

fn with_stress<T>(text: &str, image: &[u8], parallel: bool, work: impl FnOnce(&Stress) -> T) -> Result<T, Error> {
    let (spec, options) = (Spec::compile("test.dsl", text).unwrap(), Options { parallel, ..Options::default() });
    Stress::new(&spec, &Slice::new(image), &options).map(|stress| work(&stress))
}

fn trial(name: &str) -> Trial {
    let run = |stress: &Stress| stress.run(vec![stress.case(name, 1).unwrap()], || {}).unwrap().remove(0);
    with_stress(FILES, &image(), false, run).unwrap()
}

fn all(selection: &Selection, parallel: bool) -> Vec<Trial> {
    with_stress(FILES, &image(), parallel, |it| it.run(it.cases(selection).unwrap(), || {}).unwrap()).unwrap()
}

#[test]
fn each_verdict_is_reached() {
    for (name, verdict, reason) in [
        ("File.stamp@6:ones", Verdict::Undetected, ""),
        ("File.length@5:zeros", Verdict::Exact, ""),
        ("Head.pad@3:top", Verdict::Repaired, ""),
        ("File.name@4:zeros", Verdict::Rescued, "file 97 has another name"),
        ("File.length@8:ones", Verdict::Rescued, "file 98 grows from 12 to 16 bytes"),
        ("File.length@8:zeros", Verdict::Loss, "file 98 is cut from 12 to 0 bytes"),
        ("Head.magic@0:low", Verdict::NotRepairable, "the magic is 6"),
    ] {
        let trial = trial(name);
        assert_eq!((trial.verdict, &*trial.reason.unwrap_or_default().to_string()), (verdict, reason), "{name}");
    }
}

#[test]
fn a_loss_is_found_though_the_plan_sees_none() {
    let trial = trial("File.length@8:zeros");
    assert!(trial.grade == Some(Grade::Recompute) && trial.is_silent_loss());
}

#[test]
fn a_file_that_ends_up_with_the_bytes_of_another_is_a_loss() {
    let text = "root at: u8[2] @ 0; root data: bytes[8] @ 2;
        constraint apart: at[0] != at[1] mend \"move the second\" { at[1] = 1 - at[0]; };
        asset \"file {k}\": for k in 0..2 => size 4 holds data[4 * at[k]..4 * at[k] + 4];";
    let run = |stress: &Stress| stress.run(vec![stress.case("at@0:low", 1).unwrap()], || {}).unwrap();
    assert_eq!(with_stress(text, &[0, 1, 1, 1, 1, 1, 2, 2, 2, 2], false, run).unwrap()[0].verdict, Verdict::Loss);
}

#[test]
fn each_way_does_what_it_says_in_either_byte_order() {
    for (order, healthy) in [("le", [0x02, 0x10]), ("be", [0x10, 0x02])] {
        let text = format!("root n: u16{order} @ 0; external n = 0x1002;");
        let damaged = |stress: &Stress, case| {
            let mut bytes = healthy;
            stress.patch(&case).unwrap().apply(&mut bytes).unwrap();
            if order == "le" { u16::from_le_bytes(bytes) } else { u16::from_be_bytes(bytes) }
        };
        let values = |it: &Stress| {
            Vec::from_iter(it.cases(&Selection::default()).unwrap().into_iter().map(|case| damaged(it, case)))
        };
        let values = with_stress(&text, &healthy, false, values).unwrap();
        assert_eq!((values.len(), &values[..5]), (8, &[0, 0xFFFF, 0x9002, 0x1102, 0x1003][..]));
        assert!((0x1004..=0x100B).contains(&values[5]) && (0xFF9..=0x1000).contains(&values[6]), "{values:x?}");
    }
}

#[test]
fn a_flag_has_one_case_and_its_neighbours_are_left_alone() {
    let text = "struct S { all: u8, bit: flag(all, 2) } root R: S @ 0; external R.bit = true;";
    with_stress(text, &[0xFF], false, |stress| {
        let [case] = &stress.cases(&Selection::default()).unwrap()[..] else { panic!("not one case") };
        let mut bytes = [0xFF];
        stress.patch(case).unwrap().apply(&mut bytes).unwrap();
        assert_eq!((&*case.name, bytes), ("S.bit@0.2:zeros", [0xFB]));
    })
    .unwrap();
}

#[test]
fn results_depend_on_the_seed_and_not_on_threads_or_other_fields() {
    let usual = all(&Selection::default(), false);
    assert_eq!(usual, all(&Selection::default(), true));
    assert_ne!(usual, all(&Selection { seed: 2, ..Selection::default() }, false));
    let files = all(&Selection { fields: vec!["File".into()], ..Selection::default() }, false);
    assert_eq!(files, Vec::from_iter(usual.into_iter().filter(|it| it.case.field.starts_with("File."))));
    assert!(files.iter().all(|it| trial(&it.case.name) == *it));
}

#[test]
fn a_small_sample_has_the_one_instance_that_is_unlike_the_rest() {
    let text = "root v: u8[200] @ 0; constraint any: for x in v => x < 9; constraint one: v[77] == 0;";
    for seed in 0..5 {
        let cases = |it: &Stress| it.cases(&Selection { seed, samples: 2, fields: Vec::new() }).unwrap();
        assert!(with_stress(text, &[0; 200], false, cases).unwrap().iter().any(|case| case.name == "v@77:ones"));
    }
}

#[test]
fn a_stale_note_does_not_keep_a_repair_from_being_exact() {
    let text = "root v: u8[2] @ 0; external v[0] = 1; note external v[1] = 2;";
    let trials = with_stress(text, &[1, 9], false, |it| it.run(it.cases(&Selection::default()).unwrap(), || {}));
    let trials = trials.unwrap().unwrap();
    assert!(trials.len() > 8 && trials.iter().all(|trial| trial.verdict == Verdict::Exact));
}

#[test]
fn a_damaged_image_is_refused() {
    let mut image = image();
    image[2] = 0;
    assert!(matches!(with_stress(FILES, &image, false, |_| ()), Err(Error::Unhealthy(_))));
}

/// The verdict of one case, and its reason.
fn judged(text: &str, image: &[u8], name: &str) -> (Verdict, String) {
    let run = |stress: &Stress| stress.run(vec![stress.case(name, 1).unwrap()], || {}).unwrap().remove(0);
    let trial = with_stress(text, image, false, run).unwrap();
    (trial.verdict, trial.reason.unwrap_or_default().to_string())
}

#[test]
fn a_backup_that_takes_the_damaged_value_is_concealment_however_the_spec_words_it() {
    let destroyed = (Verdict::Concealed, "the sound copy at byte 2 is overwritten with the damaged value".to_owned());
    for (copy, image) in [
        ("root b: u16le @ 2; external b = a;", [1, 2, 1, 2]),
        ("root b: u16be @ 2; external b = a;", [1, 2, 2, 1]),
        ("root b: u16le @ 2; mirror (bytes[2] @ 2) = bytes[2] @ 0; constraint c: a + b >= 0;", [1, 2, 1, 2]),
        ("root b: u16le @ 2; constraint same: a == b mend \"copy it\" { b = a; };", [1, 2, 1, 2]),
    ] {
        let text = format!("root a: u16le @ 0; {copy}");
        assert_eq!(judged(&text, &image, "a@0:ones"), destroyed, "{text}");
        assert_eq!(judged(&text, &image, "b@2:ones").0, Verdict::Exact, "{text}");
    }
}

#[test]
fn a_checksum_of_any_kind_that_is_rewritten_over_the_damage_is_concealment() {
    for sum in ["crc16(0, data)", "fold(s = 0, b in data => (3 * s + b) % 65521)", "sum(b in data => b) & 0xFFFF"] {
        let text = format!("root data: bytes[8] @ 0; root seal: u16le @ 8; external seal = {sum};");
        let laundered = "the checksum seal at byte 8 is rewritten over the damaged bytes";
        assert_eq!(judged(&text, &[0; 10], "data@0:random"), (Verdict::Concealed, laundered.into()), "{sum}");
    }
}

#[test]
fn a_checksum_that_follows_a_repair_conceals_nothing() {
    let text = "root v: u8[3] @ 0; root seal: u8 @ 3;
        constraint small: v[0] < 128 mend \"lower it\" { v[0] = 1; };
        external v[2] = 2 * v[1];
        external seal = fold(s = 0, k in [0, 2] => (s + v[k]) % 251);";
    // The first value is replaced. The second stays, but the checksum covers only what follows from it.
    for name in ["v@0:ones", "v@1:low"] {
        assert_eq!(judged(text, &[5, 4, 8, 13], name).0, Verdict::Repaired, "{name}");
    }
}
