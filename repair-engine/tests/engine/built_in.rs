//! The checker agrees with the oracle on every built-in spec.
//!
//! `images/NAME.sh` makes small images of a format with its own tools, and the test damages their fields.

use std::ops::Range;
use std::path::Path;
use std::process::Command;
use std::{env, fs, thread};

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::strategy::Union;
use repair_engine::Prepared;
use repair_engine::{Options, Severity};
use repair_store::Slice;

use crate::generate::Case;
use crate::harness::{assert_share, built_in_specs, compile, for_cases, judge_serial_check, passed};

#[test]
fn agrees_on_healthy_and_damaged_images() {
    thread::scope(|scope| {
        for (name, text) in built_in_specs() {
            thread::Builder::new().name(name.clone()).spawn_scoped(scope, move || agrees(&name, &text)).unwrap();
        }
    });
}

fn agrees(name: &str, text: &str) {
    let (spec, images) = (compile(text), images(name));
    assert!(!images.is_empty(), "images/{name}.sh makes no image");
    let mut samples = Vec::new();
    for (file, image) in images {
        let verdict = passed(judge_serial_check(&spec, &image));
        let findings = verdict.unwrap_or_else(|why| panic!("the oracle has no verdict on {file}: {why:?}")).findings;
        assert!(findings.iter().all(|it| it.severity != Severity::Error), "{file} is not healthy: {findings:?}");
        let fields = fields(&spec, &image);
        samples.push(damaged(Case { text: text.into(), image }, fields));
    }
    let verdicts = for_cases(40, Union::new(samples), judge_serial_check);
    // In a small format, much of the damage hits the signature or a requirement.
    assert_share(&verdicts, 15, "are violated", |verdict| verdict.as_ref().is_ok_and(|verdict| !verdict.is_clean()));
}

/// The files `*.img` that a format's script makes.
fn images(name: &str) -> Vec<(String, Vec<u8>)> {
    let (folder, scripts) =
        (tempfile::tempdir().unwrap(), Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/engine/images"));
    let output = Command::new("sh")
        .args(["-ec", r#". "$0/files.sh"; . "$0/$1.sh""#])
        .args([scripts.as_os_str(), name.as_ref()])
        .current_dir(&folder)
        .env("PATH", format!("{}:/usr/sbin:/sbin", env::var("PATH").unwrap()))
        .output()
        .unwrap();
    assert!(output.status.success(), "images/{name}.sh fails: {}", String::from_utf8_lossy(&output.stderr));
    let paths = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path());
    let mut paths = Vec::from_iter(paths.filter(|path| path.extension().is_some_and(|it| it == "img")));
    paths.sort();
    paths.iter().map(|path| (path.file_name().unwrap().display().to_string(), fs::read(path).unwrap())).collect()
}

/// For each field that a check reads, the bits of its instances. Damage elsewhere would mostly hit contents and zeros.
fn fields(spec: &Prepared, image: &[u8]) -> Vec<Vec<Range<u64>>> {
    let everything = 0..image.len() as u64;
    let field_map =
        repair_engine::inspect(spec, &Slice::new(image), &Options::default(), |it| it.field_map(everything)).unwrap();
    let read = field_map.fields.iter().filter(|(_, instances)| instances.is_read && !instances.list.is_empty());
    read.map(|(_, instances)| instances.list.iter().map(|it| it.bits.ranges()[0].clone()).collect()).collect()
}

#[derive(Clone, Debug)]
enum Harm {
    FlipLowBit(u64),
    FlipAnyBit(Index),
    FillField(u8),
    ZeroSector,
    CutOff,
}

fn damaged(healthy: Case, fields: Vec<Vec<Range<u64>>>) -> impl Strategy<Value = Case> {
    let harm = prop_oneof![
        8 => (0..3_u64).prop_map(Harm::FlipLowBit),
        6 => any::<Index>().prop_map(Harm::FlipAnyBit),
        6 => select(&[0, 0xFF][..]).prop_map(Harm::FillField),
        1 => Just(Harm::ZeroSector),
        1 => Just(Harm::CutOff),
    ];
    vec((any::<[Index; 2]>(), harm), 1..=4).prop_map(move |harms| {
        let (mut image, mut len) = (healthy.image.clone(), healthy.image.len());
        for ([field, instance], harm) in harms {
            let Range { start, end } = instance.get(&fields[field.index(fields.len())]).clone();
            let mut flip = |bit: u64| image[bit as usize / 8] ^= 1 << (bit % 8);
            let bytes = start as usize / 8..end.div_ceil(8) as usize;
            match harm {
                Harm::FlipLowBit(bit) => flip((start + bit).min(end - 1)),
                Harm::FlipAnyBit(bit) => flip(start + bit.index((end - start) as usize) as u64),
                Harm::FillField(byte) => image[bytes].fill(byte),
                Harm::ZeroSector => image.chunks_mut(512).nth(bytes.start / 512).unwrap().fill(0),
                Harm::CutOff => len = bytes.end,
            }
        }
        image.truncate(len);
        Case { text: healthy.text.clone(), image }
    })
}
