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
    let studio = Studio::new();
    for picture in PICTURES.iter() {
        let data = chunks(picture).into_iter().find(|it| it.start + 4 == find(picture, "IDAT")).unwrap();
        assert!(studio.fixed(&with(picture, data.end - 4, b"junk")) == *picture);
        studio.refuses(&sealed_with_junk(&studio, picture, data), 4, "the pixels do not unpack");
    }
    let frames = animation(&studio);
    assert!(studio.fixed(&with(&frames, chunks(&frames)[6].end - 4, b"junk")) == frames);
    studio.refuses(&with(&frames, chunks(&frames)[6].start + 8, b"not a number"), 4, "fails its CRC");
    studio.refuses(&sealed_with_junk(&studio, &frames, chunks(&frames)[6].clone()), 4, "does not unpack");
}

fn sealed_with_junk(studio: &Studio, picture: &[u8], chunk: Range<usize>) -> Vec<u8> {
    let reseal = "import zlib; b = open('in', 'rb').read(); open('out', 'wb').write(zlib.crc32(b).to_bytes(4, 'big'))";
    let damaged = with(picture, chunk.start + chunk.len() / 2, b"junk");
    let crc = studio.make(&format!("python3 -c \"{reseal}\""), &damaged[chunk.start + 4..chunk.end - 4]);
    with(&damaged, chunk.end - 4, &crc)
}

#[test]
fn the_ending_comes_back_only_after_all_the_pixels() {
    let studio = Studio::new();
    for picture in PICTURES.iter() {
        assert!([1, 5, 12].iter().all(|lost| studio.fixed(&picture[..picture.len() - lost]) == *picture));
        let longer = [picture, &b"more"[..]].concat();
        assert!(studio.leaves_alone(&longer).contains("the 4 bytes after the picture"));
    }
    for chunk in chunks(&PICTURES[0]).iter().take_while(|it| it.end < find(&PICTURES[0], "IDAT")) {
        studio.refuses(&PICTURES[0][..chunk.end], 4, "nothing was written");
    }
}

/// Runs Python that leaves the chunks of a picture in `chunks`.
fn composed(studio: &Studio, script: &str) -> Vec<u8> {
    let prelude = "import random, struct, zlib
def header(side, depth=8, colour=0): return b'IHDR', struct.pack('>2I5B', side, side, depth, colour, 0, 0, 0)
def rows(side): return b''.join(bytes(1) + random.Random(y).randbytes(side) for y in range(side))";
    let ending = r"seal = lambda it: struct.pack('>I', len(it) - 4) + it + struct.pack('>I', zlib.crc32(it))
open('out', 'wb').write(b'\x89PNG\r\n\x1a\n' + b''.join(seal(a + b) for a, b in chunks + [(b'IEND', b'')]))";
    studio.make("python3 in", format!("{prelude}\n{script}\n{ending}").as_bytes())
}

/// Three frames, of which the last two lie in two chunks each.
fn animation(studio: &Studio) -> Vec<u8> {
    let script = "packed, number = zlib.compress(rows(9)), iter(range(99))
def frame(): return b'fcTL', struct.pack('>5I2H2B', next(number), 9, 9, 0, 0, 1, 10, 0, 0)
def data(part): return b'fdAT', struct.pack('>I', next(number)) + part
chunks = [header(9), (b'acTL', struct.pack('>2I', 3, 0)), frame(), (b'IDAT', packed)]
for _ in 1, 2: chunks += [frame(), data(packed[:60]), data(packed[60:])]";
    composed(studio, script)
}

#[test]
fn rows_and_frames_that_were_cut_off_get_no_ending_without_consent() {
    let studio = Studio::new();
    let script = "stream, all = zlib.compressobj(), rows(30)
parts = [stream.compress(all[a:b]) + stream.flush(zlib.Z_SYNC_FLUSH) for a, b in ((0, 400), (400, 700), (700, 800))]
chunks = [header(30)] + [(b'IDAT', it) for it in parts + [stream.compress(all[800:]) + stream.flush()]]";
    for picture in [composed(&studio, script), animation(&studio)] {
        assert!(!pixels(&studio, &picture).is_empty() && is_clean(&picture));
        let chunks = chunks(&picture);
        let [early @ .., last, _] = &chunks[..] else { unreachable!() };
        for chunk in early {
            let (outcome, after) = studio.repair(&["fix"], &picture[..chunk.end]);
            assert!(outcome.code == 4 && after == picture[..chunk.end], "{}", outcome.text);
        }
        assert!(studio.fixed(&picture[..last.end]) == picture);
    }
}

#[test]
fn an_animation_that_lacks_a_chunk_is_not_clean() {
    let studio = Studio::new();
    let whole = animation(&studio);
    let without = |first: usize, last: usize| {
        [&whole[..chunks(&whole)[first].start], &whole[chunks(&whole)[last].end..]].concat()
    };
    studio.refuses(&without(7, 9), 4, "2 of its 3 frames");
    studio.refuses(&without(6, 6), 4, "missing from the middle");
    let [early, late] = [4, 7].map(|at| chunks(&whole)[at].clone());
    let swapped = with(&with(&whole, early.start, &whole[late.clone()]), late.start, &whole[early]);
    studio.refuses(&swapped, 4, "out of order");
}

#[test]
fn an_interlaced_picture_needs_every_byte_of_its_passes() {
    let studio = Studio::new();
    for (width, height) in [(1, 1), (1, 9), (9, 1), (3, 5), (13, 22)] {
        let picture = studio.make(&format!("pgmnoise {width} {height} | pnmtopng -force -interlace >out"), &[]);
        let [header, data, _] = &chunks(&picture)[..] else { unreachable!() };
        let [header, data] = [header, data].map(|it| &picture[it.start + 8..it.end - 4]);
        let rows = format!("zlib.decompress(bytes({data:?}))[:-1]");
        let script = format!("chunks = [(b'IHDR', bytes({header:?})), (b'IDAT', zlib.compress({rows}))]");
        assert!(is_clean(&picture));
        studio.refuses(&composed(&studio, &script), 4, "the pixels do not unpack");
    }
}

#[test]
fn a_length_that_leads_to_a_later_chunk_is_found_again() {
    let (studio, picture) = (Studio::new(), &PICTURES[0]);
    for three in chunks(picture).windows(3) {
        let length = (three[2].start - three[0].start - 12) as u32;
        assert!(studio.fixed(&with(picture, three[0].start, &length.to_be_bytes())) == *picture, "{three:?}");
    }
}

#[test]
fn a_picture_needs_a_legal_depth_and_its_palette() {
    let studio = Studio::new();
    for (header, words) in [("4, 0, 2", "gives a depth"), ("4, 8, 1", "kind of colour"), ("4, 8, 3", "the palette")] {
        let script = format!("chunks = [header({header}), (b'IDAT', zlib.compress(rows(4)))]");
        studio.refuses(&composed(&studio, &script), 4, words);
    }
}

#[test]
fn apple_s_variant_is_healthy() {
    let studio = Studio::new();
    let script = "chunks = [(b'CgBI', bytes([80, 0, 32, 6])), header(9), (b'IDAT', zlib.compress(rows(9))[2:-4])]";
    let picture = composed(&studio, script);
    studio.leaves_alone(&picture);
    assert!(studio.fixed(&picture[..picture.len() - 12]) == picture);
    // Its pixels have no checksum of their own, so that they unpack proves nothing.
    studio.refuses(&with(&picture, find(&picture, "IDAT") + 30, b"some junk"), 4, "fails its CRC");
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

#[test]
fn a_cut_picture_keeps_its_first_rows_with_consent() {
    let studio = Studio::new();
    let body = |picture: &[u8]| pixels(&studio, picture).splitn(4, |&it| it == b'\n').last().unwrap().to_vec();
    for (index, picture) in PICTURES.iter().enumerate() {
        let (start, whole) = (find(picture, "IDAT"), body(picture));
        for mut rng in seeds(4) {
            let mut cut = picture[..rng.usize(start + (picture.len() - start) / 2..picture.len() - 12)].to_vec();
            // A program may give the file its full size before it downloads.
            cut.resize(if rng.bool() { picture.len() } else { cut.len() }, 0);
            let kept = body(&studio.fixed_with_consent(&cut));
            let same = kept.iter().zip(&whole).filter(|(a, b)| a == b).count();
            assert!(if index == 1 { same > whole.len() / 3 } else { same == kept.len() && same > whole.len() / 20 });
        }
        studio.refuses(&picture[..start + 8], 4, "too little is left");
    }
}

#[test]
fn a_cut_animation_keeps_its_whole_frames() {
    let studio = Studio::new();
    let whole = animation(&studio);
    let at = chunks(&whole);
    for (cut, frames) in [(at[3].end, 1), (at[5].end, 1), (at[6].end + 3, 2), (at[7].end, 2), (at[9].end - 20, 2)] {
        let kept = studio.fixed_with_consent(&whole[..cut]);
        assert_eq!((kept[at[1].start + 11], chunks(&kept).len()), (frames, 2 + 3 * usize::from(frames)));
        assert!(pixels(&studio, &kept) == pixels(&studio, &whole));
    }
    let still = studio.fixed_with_consent(&whole[..at[3].end - 40]);
    assert!(!pixels(&studio, &still).is_empty() && !still.windows(4).any(|it| it == b"acTL"));
}

#[test]
fn line_endings_are_changed_back_either_way() {
    let studio = Studio::new();
    let large = studio.make("pgmnoise -randomseed 5 700 700 | pnmtopng -comp_buffer_size 32768 >out", &[]);
    assert!(large.windows(2).filter(|it| it == b"\r\n").count() > 4);
    for picture in PICTURES.iter().chain([&large]) {
        for program in [r"s/\n/\r\n/g", r"s/\r?\n/\r\n/g", r"s/\r\n/\n/g"] {
            assert!(studio.fixed(&studio.make(&format!("perl -0777pe '{program}' in >out"), picture)) == *picture);
        }
        studio.refuses(&studio.make(r"tr '\r' '\n' <in >out", picture), 4, "cannot be undone");
    }
}

#[test]
fn a_window_that_is_too_narrow_is_widened_and_an_unknown_filter_is_named() {
    let studio = Studio::new();
    let with_data = |data| composed(&studio, &format!("chunks = [header(300), (b'IDAT', {data})]"));
    let packed = "zlib.compress(rows(300)[:301] * 300)";
    assert!(studio.fixed(&with_data(format!(r"b'\x08\x1d' + {packed}[2:]"))) == with_data(packed.into()));
    studio.refuses(&with_data(r"zlib.compress(rows(300)[:-301] + b'\5' * 301)".into()), 4, "names filter 5");
}

#[test]
fn zeros_are_said_to_hold_no_data() {
    let studio = Studio::new();
    studio.refuses(&[&PICTURES[0][..33], &[0; 50_000]].concat(), 4, "holds no data");
    studio.refuses(&[0; 50_000], 8, "holds no data: all of its 50000 bytes are zeros");
}
