//! WAV files that sox and Python's `wave` write.

use repair_api::{Options, Slice, Spec};

use crate::studio::{Studio, find, is_clean, seeds, with};

/// The last three are WAVE_FORMAT_EXTENSIBLE, and the 8-bit mono ones have an odd length.
const PLAIN: [&str; 8] = [
    "-c 2 -b 16",
    "-c 1 -b 8",
    "-c 2 -b 8",
    "-c 1 -e a-law",
    "-c 2 -e float -b 32",
    "-c 1 -b 24",
    "-c 2 -b 32",
    "-c 6 -b 16",
];
const TAGS: &[u8] = b"LIST\x12\0\0\0INFOINAM\x05\0\0\0take\0\0note\x03\0\0\0abc\0";

fn record(studio: &Studio, options: &str) -> Vec<u8> {
    studio.make(&format!("sox -R -r 22050 -n {options} -t wav out synth 1001s pinknoise vol 0.5"), &[])
}

/// It pads nothing.
fn by_python(studio: &Studio, channels: u8, width: u8) -> Vec<u8> {
    let (bits, sign) = (8 * width, if width == 1 { "unsigned" } else { "signed" });
    let noise = studio.make(
        &format!("sox -R -r 48000 -n -c {channels} -b {bits} -e {sign} -t raw out synth 1001s pinknoise vol 0.5"),
        &[],
    );
    let write =
        format!("w.setparams(({channels}, {width}, 48000, 0, 'NONE', '')); w.writeframes(open('in', 'rb').read())");
    studio.make(&format!("python3 -c \"import wave; w = wave.open('out', 'wb'); {write}; w.close()\""), &noise)
}

fn sounds(studio: &Studio) -> Vec<Vec<u8>> {
    let python = [(1, 1), (2, 2), (2, 3)].map(|(channels, width)| by_python(studio, channels, width));
    PLAIN.iter().map(|options| record(studio, options)).chain(python).collect()
}

fn number(sound: &[u8], at: usize) -> usize {
    u32::from_le_bytes(sound[at..at + 4].try_into().unwrap()) as usize
}

fn frame(sound: &[u8]) -> usize {
    sound[32].into()
}

fn with_sizes(sound: &[u8], riff: usize, data: usize) -> Vec<u8> {
    with(&with(sound, 4, &(riff as u32).to_le_bytes()), find(sound, "data") + 4, &(data as u32).to_le_bytes())
}

fn with_tags(sound: &[u8]) -> Vec<u8> {
    let tagged = [sound, &vec![0; sound.len() % 2], TAGS].concat();
    with(&tagged, 4, &(tagged.len() as u32 - 8).to_le_bytes())
}

/// Any warning counts as a rejection.
#[track_caller]
fn samples(studio: &Studio, sound: &[u8]) -> Vec<u8> {
    studio.make("sox -t wav in -t raw out 2>warnings && ! grep . warnings", sound)
}

#[test]
fn healthy_sounds_are_clean() {
    let studio = Studio::new();
    let compressed = ["-e ima-adpcm", "-e ms-adpcm", "-e gsm-full-rate"].map(|options| record(&studio, options));
    let empty = studio.make("sox -n -b 16 -t wav out trim 0 0", &[]);
    for sound in sounds(&studio).into_iter().chain(compressed).chain([empty]) {
        let appended = [&sound, &b"TAG"[..], &[b' '; 125]].concat();
        let unpadded = with(&[&sound, TAGS].concat(), 4, &((sound.len() + TAGS.len() - 8) as u32).to_le_bytes());
        assert!(is_clean(&[&sound, &b"APETAGEX"[..], &[0; 24]].concat()));
        assert!([with_tags(&sound), appended, unpadded, sound].iter().all(|sound| is_clean(sound)));
    }
}

#[test]
fn a_recording_that_lost_power_keeps_every_whole_frame() {
    let studio = Studio::new();
    for sound in sounds(&studio) {
        let (all, start) = (samples(&studio, &sound), find(&sound, "data") + 8);
        for mut rng in seeds(4) {
            let written = rng.usize(300 * frame(&sound)..all.len());
            let stale = rng.usize(1..written / frame(&sound) - 100) * frame(&sound);
            let sizes = [(0, 0), (start - 8, 0), (!0, !0), (start - 8 + stale, stale), (sound.len() - 8, all.len())];
            let (riff, data) = sizes[rng.usize(..sizes.len())];
            let fixed = studio.fixed(&with_sizes(&sound, riff, data)[..start + written]);
            let kept = written - written % frame(&sound);
            assert!(samples(&studio, &fixed) == all[..kept], "{written} bytes, with sizes {riff} and {data}");
            assert_eq!(number(&fixed, start - 4), kept);
            assert!((start + kept..=fixed.len()).contains(&(8 + number(&fixed, 4))));
        }
    }
}

/// Zeros read as empty chunks, and to follow those would take a row for every 8 bytes.
#[test]
fn silence_is_not_followed_chunk_by_chunk() {
    let sound = with_sizes(&record(&Studio::new(), PLAIN[0]), 0, 0);
    let (silent, options) = ([&sound[..44], &vec![0; 8 << 20]].concat(), Options::default());
    assert!(!Spec::built_in("wav").unwrap().check_memory(&Slice::new(&silent), &options).unwrap().is_clean());
    assert!(options.control.rows() < 300_000);
}

#[test]
fn chunks_after_the_samples_do_not_become_sound() {
    let studio = Studio::new();
    for sound in sounds(&studio).iter().filter(|sound| frame(sound) > 1).map(|sound| with_tags(sound)) {
        for size in [0, !0, 12 * frame(&sound)] {
            assert!(studio.fixed(&with_sizes(&sound, size, size)) == sound);
        }
    }
    let sound = with_tags(&record(&studio, PLAIN[0]));
    for kept in [4, 9, 20] {
        let fixed = studio.fixed(&sound[..sound.len() - TAGS.len() + kept]);
        assert!(samples(&studio, &fixed) == samples(&studio, &sound));
    }
}

#[test]
fn a_large_picture_after_the_samples_does_not_become_sound() {
    let studio = Studio::new();
    let (sound, picture) = (record(&studio, PLAIN[0]), vec![0xA5; 5 << 20]);
    let tagged =
        [&sound[..], &vec![0; sound.len() % 2], b"id3 ", &(picture.len() as u32).to_le_bytes(), &picture].concat();
    let sound = with_tags(&tagged);
    assert!(studio.fixed(&with_sizes(&sound, 0, 0)) == sound);
}

#[test]
fn what_sox_writes_to_a_pipe_gets_its_sizes() {
    let studio = Studio::new();
    for options in ["-c 2 -b 16", "-c 2 -b 24", "-e ima-adpcm"] {
        let piped = studio
            .make(&format!("sox -R -r 22050 -n {options} -t wav - synth 1001s pinknoise vol 0.5 | cat >out"), &[]);
        assert!(samples(&studio, &studio.fixed(&piped)) == samples(&studio, &record(&studio, options)));
    }
}

#[test]
fn the_fields_of_the_format_restore_each_other() {
    let studio = Studio::new();
    for sound in sounds(&studio) {
        for (at, len) in [(22, 2), (24, 4), (28, 4), (32, 2), (34, 2), (28, 6)] {
            assert!(studio.fixed(&with(&sound, at, &vec![0; len])) == sound, "{len} zeros at {at}");
        }
    }
}

#[test]
fn a_wrong_frame_size_or_byte_rate_changes_nothing() {
    let studio = Studio::new();
    // Mono with the figures of stereo, the reverse, 24 bits in four bytes, and a byte rate from another rate.
    let mistakes = [(1, 2, 4, 192_000), (2, 2, 2, 96_000), (2, 3, 8, 384_000), (2, 2, 4, 176_400), (1, 2, 2, 48_000)];
    for (channels, width, frame, byte_rate) in mistakes {
        let sound = with(&by_python(&studio, channels, width), 28, &u32::to_le_bytes(byte_rate));
        assert!(studio.leaves_alone(&with(&sound, 32, &[frame])).contains("not checked: whether"));
    }
}

#[test]
fn a_rate_that_a_player_can_use_changes_only_with_consent() {
    let studio = Studio::new();
    let sound = record(&studio, PLAIN[0]);
    let flipped = with(&sound, 25, &[sound[25] ^ 1]);
    let (outcome, after) = studio.repair(&["fix"], &flipped);
    assert!(outcome.code == 4 && after == flipped, "{}", outcome.text);
    assert!(studio.repair(&["fix", "-y"], &flipped).1 == sound);
    studio.leaves_alone(&with(&sound, 24, &30_000_u32.to_le_bytes()));
}

#[test]
fn what_follows_the_last_chunk_does_not_become_sound() {
    let studio = Studio::new();
    let plain = record(&studio, PLAIN[0]);
    let mut rng = fastrand::Rng::with_seed(1);
    let packed = Vec::from_iter((0..5000).map(|_| rng.u8(..)));
    let unknown = [&plain, &b"acme\x04\0\0\0loop"[..]].concat();
    let unknown = with(&unknown, 4, &(unknown.len() as u32 - 8).to_le_bytes());
    for sound in [with_tags(&plain), unknown, plain.clone()] {
        for trailer in [&b"\n"[..], &[0; 3000], &[0xFF; 3000], &b"junk".repeat(900), &packed, &plain] {
            studio.leaves_alone(&[&sound, trailer].concat());
        }
    }
    let longer = [&plain[..], &packed].concat();
    assert!(studio.fixed(&with(&longer, 42, &[1])) == longer);
}

#[test]
fn a_recording_that_was_never_closed_may_start_with_silence() {
    let studio = Studio::new();
    let sound = studio.make("sox -R -r 8000 -n -b 16 -t wav out synth 1001s pinknoise vol 0.5 pad 1", &[]);
    assert!(studio.fixed(&with_sizes(&sound, 36, 0)) == sound);
}

#[test]
fn a_miscounted_file_is_healthy() {
    let studio = Studio::new();
    let sound = record(&studio, PLAIN[0]);
    let len = sound.len();
    for (riff, data) in [(len, len - 44), (len - 12, len - 44), (len, len), (!0, !0)] {
        let (outcome, _) = studio.repair(&["check"], &with_sizes(&sound, riff, data));
        assert_eq!(outcome.code, 0, "{}", outcome.text);
        assert!(studio.fixed(&with_sizes(&sound, riff, data)) == sound);
    }
}

#[test]
fn what_is_not_covered_is_refused_by_name() {
    let studio = Studio::new();
    let sound = record(&studio, PLAIN[0]);
    studio.refuses(&record(&studio, "-B -b 16"), 8, "a big-endian WAV file");
    studio.refuses(&with(&sound, 20, &[0; 16]), 4, "the format or the samples are missing");
    (12..44).for_each(|len| studio.refuses(&sound[..len], 4, "nothing was written"));
}

#[test]
fn sox_reads_the_same_samples_after_every_repair_under_stress() {
    let studio = Studio::new();
    for sound in [with_tags(&record(&studio, "-c 2 -b 24")), by_python(&studio, 2, 2)] {
        let all = samples(&studio, &sound);
        let verdicts = studio.stress(&sound, |name, fixed| assert!(samples(&studio, fixed) == all, "{name}"));
        let sizes = Vec::from_iter(verdicts.iter().filter(|(name, _)| name.starts_with("Chunk.stated")));
        assert!(sizes.len() > 10 && sizes.iter().all(|(_, it)| it != "not_repairable"), "{sizes:?}");
    }
}

#[test]
fn the_header_of_the_samples_comes_back() {
    let studio = Studio::new();
    for sound in sounds(&studio).iter().map(|it| with_tags(it)).chain([record(&studio, PLAIN[0])]) {
        for junk in [&[0; 8][..], &[0xA5; 8], b"dbta"] {
            let (outcome, after) = studio.repair(&["fix", "-y"], &with(&sound, find(&sound, "data"), junk));
            // A byte of padding looks like a sample of 8 bits.
            let (had, has) = (samples(&studio, &sound), samples(&studio, &after));
            assert!(outcome.code == 1 && has.starts_with(&had) && has.len() <= had.len() + 1, "{}", outcome.text);
        }
    }
}

#[test]
fn an_unfinished_recording_of_zeros_is_said_to_hold_no_data() {
    let studio = Studio::new();
    let sound = with_sizes(&record(&studio, PLAIN[0]), 0, 0);
    studio.refuses(&[&sound[..44], &[0; 9000]].concat(), 4, "holds no data");
    studio.refuses(&[&sound[..36], &[0; 90_000]].concat(), 4, "holds no data");
}
