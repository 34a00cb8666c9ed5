//! PNG files that netpbm and Chromium write.

use std::ops::Range;
use std::sync::LazyLock;

use crate::browser::browser;
use crate::studio::{Studio, find, is_clean, seeds, with};

/// True colour in many chunks with text, an interlaced palette, 16-bit grey, and a screenshot.
static PICTURES: LazyLock<Vec<Vec<u8>>> = LazyLock::new(|| {
    let studio = Studio::new();
    let lines = [
        "pgmnoise -randomseed 1 60 40 | pgmtoppm orange | pnmtopng -force -gamma 0.45 -text in -comp_buffer_size 900",
        "pgmnoise -randomseed 2 -maxval 15 33 21 | pgmtoppm blue | pnmtopng -interlace -transparent black",
        "pgmnoise -randomseed 3 -maxval 65535 30 30 | pamtopng",
    ];
    let mut pictures = Vec::from(lines.map(|line| studio.make(&format!("{line} >out"), b"Title Some noise\n")));
    let (page, shot) = ("data:text/html,<body bgcolor=teal><h1>repair", studio.0.path().join("shot.png"));
    browser(studio.0.path())
        .args(["--window-size=320,240", &format!("--screenshot={}", shot.display()), page])
        .output()
        .unwrap();
    pictures.push(std::fs::read(shot).unwrap());
    pictures
});

/// Each from its length to its CRC.
fn chunks(picture: &[u8]) -> Vec<Range<usize>> {
    let at = |start: usize| Some(start..start + 12 + u32::from_be_bytes(*picture[start..].first_chunk()?) as usize);
    std::iter::successors(at(8), |chunk| at(chunk.end)).collect()
}

/// pngcheck must accept it too.
#[track_caller]
fn pixels(studio: &Studio, picture: &[u8]) -> Vec<u8> {
    studio.make("pngcheck in && pngtopam in >out", picture)
}

#[test]
fn healthy_pictures_are_clean() {
    assert!(PICTURES.iter().all(|picture| !pixels(&Studio::new(), picture).is_empty() && is_clean(picture)));
}

#[test]
fn a_flipped_bit_is_undone_wherever_it_is() {
    let studio = Studio::new();
    for picture in PICTURES.iter() {
        for mut rng in seeds(20) {
            // Half of them go for the few bytes around the data.
            let chunk = rng.choice(chunks(picture)).unwrap();
            let at = if rng.bool() { rng.usize(..picture.len()) } else { chunk.start - 4 + rng.usize(..12) };
            let damaged = with(picture, at, &[picture[at] ^ 1 << rng.u8(..8)]);
            assert!(studio.fixed(&damaged) == *picture, "byte {at}");
        }
    }
}

#[test]
fn lengths_and_kinds_are_found_again_through_the_crc() {
    let studio = Studio::new();
    for picture in PICTURES.iter() {
        for mut rng in seeds(6) {
            let (mut damaged, first) = (picture.clone(), rng.usize(..2));
            for chunk in rng.choose_multiple(chunks(picture).into_iter().skip(first).step_by(2), 3) {
                let length = [1 << 20, !0, rng.u32(..), rng.u32(1..2000)][rng.usize(..4)];
                damaged = with(&damaged, chunk.start, &length.to_be_bytes());
            }
            assert!(studio.fixed(&damaged) == *picture);
            let kind = rng.choice(chunks(picture)).unwrap().start + 4;
            assert!(studio.fixed(&with(picture, kind, &rng.u32(..).to_be_bytes())) == *picture, "kind at {kind}");
        }
    }
}

#[test]
fn a_crc_is_never_computed_over_damaged_pixels() {
    let studio = Studio::new();
    for picture in PICTURES.iter() {
        for mut rng in seeds(5) {
            let junk = Vec::from_iter((0..rng.usize(5..40)).map(|_| rng.u8(..)));
            let damaged = with(picture, find(picture, "IDAT") + rng.usize(4..100), &junk);
            studio.refuses(&damaged, 4, "fails its CRC");
        }
        studio.refuses(&picture[..picture.len() - 60], 4, "nothing was written");
    }
}

#[test]
fn only_strong_odds_change_pixels() {
    let studio = Studio::new();
    let in_chunks_of = |size, side| {
        studio.make(&format!("pgmnoise -randomseed 4 {side} {side} | pnmtopng -comp_buffer_size {size} >out"), &[])
    };
    // Among 60 bytes, two explain any damage at all once in a thousand times.
    let small = in_chunks_of(60, 20);
    for chunk in &chunks(&small)[2..6] {
        let at = chunk.start + 30;
        studio.refuses(&with(&small, at, &[!small[at], !small[at + 1]]), 4, "fails its CRC");
    }
    let large = in_chunks_of(70_000, 300);
    assert!(studio.fixed(&with(&large, 50_000, &[large[50_000] ^ 4])) == large);
}

#[test]
fn the_pixels_vouch_for_their_crc_and_are_not_taken_on_its_word() {
    let (studio, picture) = (Studio::new(), &PICTURES[2]);
    let data = chunks(picture)[1].clone();
    assert!(studio.fixed(&with(picture, data.end - 4, b"junk")) == *picture);

    let reseal = "import zlib; b = open('in', 'rb').read(); open('out', 'wb').write(zlib.crc32(b).to_bytes(4, 'big'))";
    let damaged = with(picture, data.start + 99, b"junk");
    let crc = studio.make(&format!("python3 -c \"{reseal}\""), &damaged[data.start + 4..data.end - 4]);
    studio.refuses(&with(&damaged, data.end - 4, &crc), 4, "the pixels do not unpack");
}

#[test]
fn the_ending_comes_back_only_after_all_the_pixels() {
    let studio = Studio::new();
    for picture in PICTURES.iter() {
        assert!([1, 5, 12].iter().all(|lost| studio.fixed(&picture[..picture.len() - lost]) == *picture));
        let longer = [picture, &b"more"[..]].concat();
        assert!(studio.repair(&["fix"], &longer).1 == longer && studio.repair(&["fix", "-y"], &longer).1 == *picture);
    }
    for chunk in &chunks(&PICTURES[0])[..5] {
        studio.refuses(&PICTURES[0][..chunk.end], 4, "nothing was written");
    }
}

#[test]
fn pixels_whose_kind_is_ruined_are_not_taken_for_a_comment() {
    let studio = Studio::new();
    let is_pixels = |picture: &[u8], chunk: &Range<usize>| &picture[chunk.start + 4..][..4] == b"IDAT";
    let pixels_of = |picture: &[u8]| Vec::from_iter(chunks(picture).into_iter().filter(|it| is_pixels(picture, it)));
    let picture = PICTURES.iter().find(|picture| pixels_of(picture).len() > 2).unwrap();
    studio.refuses(&with(picture, pixels_of(picture)[1].start + 4, b"qwertyui"), 4, "nothing was written");
}

#[test]
fn a_ruined_comment_is_given_up_only_with_consent() {
    let (studio, picture) = (Studio::new(), &PICTURES[0]);
    let damaged = with(picture, find(picture, "Some noise"), &[0xA5; 9]);
    let (outcome, after) = studio.repair(&["fix"], &damaged);
    assert!(outcome.code == 4 && outcome.text.contains("discards data") && after == damaged, "{}", outcome.text);
    assert!(pixels(&studio, &studio.repair(&["fix", "-y"], &damaged).1) == pixels(&studio, picture));
}

#[test]
fn the_pixels_are_the_same_after_every_repair_under_stress() {
    let studio = Studio::new();
    for picture in [&PICTURES[0], &PICTURES[3]] {
        let all = pixels(&studio, picture);
        let verdicts = studio.stress(picture, |name, fixed| assert!(pixels(&studio, fixed) == all, "{name}"));
        assert!(verdicts.len() > 50 && verdicts.iter().all(|(_, it)| it != "undetected"), "{verdicts:?}");
        assert!(verdicts.iter().all(|(name, it)| it == "exact" || !name.starts_with("Chunk.length")), "{verdicts:?}");
    }
}
