//! RF64 files that libsndfile writes, and sparse recordings of over 4 GiB.

use std::fs::File;
use std::os::unix::fs::FileExt;

use crate::programs::{REPAIR, must, run};
use crate::studio::{Studio, find, is_clean, with};

/// The bytes of the samples in a long recording. They are whole frames of 4 bytes, and of 6.
const LONG: u64 = 4_400_000_004;
const TAG: &[u8] = b"LIST\x12\0\0\0INFOINAM\x05\0\0\0take\0\0";

fn record(studio: &Studio, bits: u8, then: &str) -> Vec<u8> {
    studio.make(&format!("sox -R -r 48000 -n -c 2 -b {bits} a.wav synth 1000s pinknoise vol 0.5 && {then}"), &[])
}

fn rf64(studio: &Studio) -> Vec<u8> {
    record(studio, 16, "sndfile-convert a.wav a.rf64 && mv a.rf64 out")
}

#[test]
fn the_sizes_of_an_rf64_file_come_back() {
    let studio = Studio::new();
    let sound = rf64(&studio);
    studio.leaves_alone(&sound);
    studio.leaves_alone(&with(&sound, 0, b"BW64"));
    let data = find(&sound, "data");
    for (at, bytes) in [(20, &[0; 24][..]), (28, &[0xFF; 8]), (12, b"junk"), (data + 4, &[7; 4]), (data, &[0; 8])] {
        assert!(studio.fixed(&with(&sound, at, bytes)) == sound, "byte {at}");
    }
    let cut = studio.fixed(&sound[..data + 8 + 2001]);
    assert!(is_clean(&cut) && studio.make("sox -t wav in -t raw out", &cut) == sound[data + 8..][..2000]);
}

/// Writes `long`: a header, samples at both ends of a hole, and a tag.
fn lengthen(studio: &Studio, sound: &[u8]) {
    let (file, start) = (File::create(studio.0.path().join("long")).unwrap(), find(sound, "data") + 8);
    let end = [&sound[start..], TAG].concat();
    file.write_all_at(sound, 0).unwrap();
    file.write_all_at(&end, start as u64 + LONG - (sound.len() - start) as u64).unwrap();
}

/// libsndfile must find so many frames, and the tag after them.
#[track_caller]
fn assert_reads(studio: &Studio, frames: u64) {
    must(studio.0.path(), REPAIR, &["check", "long"]);
    let info = run(studio.0.path(), "sndfile-info", &["long"]).text;
    assert!(info.contains(&format!("Frames      : {frames}\n")) && info.contains("take"), "{info}");
}

fn fix(studio: &Studio, options: &[&str]) -> i32 {
    let outcome = run(studio.0.path(), REPAIR, &[&["fix", "long"], options].concat());
    println!("{}", outcome.text);
    outcome.code
}

#[test]
fn a_long_rf64_recording_that_was_never_closed_gets_its_sizes() {
    let studio = Studio::new();
    let sound = with(&rf64(&studio), 20, &[0; 24]);
    lengthen(&studio, &sound);
    assert_eq!(fix(&studio, &[]), 1);
    assert_reads(&studio, LONG / 4);
}

#[test]
fn a_wav_file_past_4_gib_becomes_rf64() {
    let studio = Studio::new();
    for (bits, frame) in [(16, 4), (24, 6)] {
        let plain = record(&studio, bits, "mv a.wav out");
        let roomy = [&plain[..12], b"JUNK\x1C\0\0\0", &[0; 28], &plain[12..]].concat();
        let sized = |sound: &[u8], data: u64| {
            let start = find(sound, "data") + 8;
            let riff = if data == LONG { data + (start - 8 + TAG.len()) as u64 } else { data };
            with(&with(sound, 4, &(riff as u32).to_le_bytes()), start - 4, &(data as u32).to_le_bytes())
        };
        // Sizes that have wrapped round, and ones that were never written.
        for size in [LONG, 0] {
            lengthen(&studio, &sized(&roomy, size));
            assert_eq!(fix(&studio, &[]), 1);
            assert_reads(&studio, LONG / frame);
            lengthen(&studio, &sized(&plain, size));
            assert_eq!([fix(&studio, &[]), fix(&studio, &["-y"])], [4, 1]);
            assert_reads(&studio, (LONG - 36) / frame);
        }
        // Players read one whose sizes were left open to its end.
        lengthen(&studio, &sized(&plain, u32::MAX.into()));
        assert_eq!(fix(&studio, &["-y"]), 0);
    }
}
