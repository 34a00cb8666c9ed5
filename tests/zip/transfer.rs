//! Downloads that stop, change line endings, or come with text around them.

use std::fs;

use crate::archive::*;
use crate::programs::must;

const BZIP2: &str = r#"zip -q -Z bzip2 ../a.zip "$@""#;

fn replaced(bytes: &[u8], old: &[u8], new: &[u8]) -> Vec<u8> {
    let (mut result, mut rest) = (Vec::new(), bytes);
    while !rest.is_empty() {
        let (len, is_old) = if rest.starts_with(old) { (old.len(), true) } else { (1, false) };
        result.extend(if is_old { new } else { &rest[..1] });
        rest = &rest[len..];
    }
    result
}

/// With a text from DOS, and noise that has CR LF twice among other LFs.
fn with_crlf(writer: &str) -> Archive {
    let script = r"import random
noise = random.Random(5).randbytes
open('noise.bin', 'wb').write(noise(3000) + b'\r\n' + noise(4000) + b'\r\n' + noise(2000))
open('last.txt', 'wb').write(b''.join(b'line %d\r\n' % n for n in range(300)))";
    Archive::by(&format!("python3 -c \"{script}\" && {writer}"))
}

#[test]
fn line_endings_are_changed_back_either_way() {
    for writer in [ZIP, STORED, STREAMED, ZIP64, BSDTAR, BZIP2, &python(0, true, false)] {
        let archive = with_crlf(writer);
        let unix = replaced(&archive.healthy, b"\r\n", b"\n");
        for changed in [replaced(&archive.healthy, b"\n", b"\r\n"), replaced(&unix, b"\n", b"\r\n"), unix] {
            if changed != archive.healthy {
                archive.damage(|bytes| *bytes = changed).assert_fix_is_exact();
            }
        }
    }
}

#[test]
fn a_check_names_added_crs_even_where_no_crc_can_be_read() {
    let archive = Archive::by(r#"zip -q -P secret ../a.zip "$@""#);
    let text = archive.damage(|bytes| *bytes = replaced(bytes, b"\n", b"\r\n")).expect(4, &["check"]);
    assert!(text.contains("text mode"), "{text}");
    archive.assert_fix_is_exact();
}

#[test]
fn the_line_endings_of_a_stored_text_are_its_own() {
    let script = r"import zipfile
with zipfile.ZipFile('../a.zip', 'w') as archive: archive.writestr(zipfile.ZipInfo('a'), 'one\r\ntwo\r\n')";
    let archive = Archive::by(&format!("python3 -c \"{script}\""));
    assert_eq!(archive.healthy.iter().filter(|&&byte| byte == b'\n').count(), 2 + 4, "the sizes are LF too");
    archive.damage(|bytes| bytes.truncate(bytes.len() - 22)).assert_fix_is_exact();
}

#[test]
fn the_start_of_a_cut_entry_is_kept_with_consent() {
    for writer in
        [ZIP, STORED, STREAMED, ZIP64, BSDTAR, &python(0, true, false), "zip -q -1 -Z bzip2 ../a.zip last.txt"]
    {
        let archive = Archive::by(&format!("seq 100000 > last.txt && {writer}"));
        let (whole, cut) = (&archive.files["last.txt"], archive.healthy.len() * 8 / 10);
        // A program may give the file its full size before it downloads.
        for len in [cut, archive.healthy.len()] {
            archive.damage(|bytes| (bytes.truncate(cut), bytes.resize(len, 0)).0).assert_fix_asks();
            let text = archive.expect(1, &["fix", "-y"]);
            assert_eq!(archive.objection(), None);
            let kept = &archive.extract("a.zip")["last.txt"];
            assert!(whole.starts_with(kept) && kept.len() > whole.len() * 6 / 10, "{} bytes", kept.len());
            assert!(text.contains(&format!("keep its first {} bytes", kept.len())), "{text}");
        }
    }
}

#[test]
fn a_whole_stream_that_fails_its_crc_is_not_taken_for_a_cut_one() {
    let archive = Archive::by(BSDTAR);
    let crc = archive.places(DESCRIPTOR).last().unwrap() + 4;
    archive.damage(|bytes| (bytes[crc] ^= 1, bytes.truncate(crc + 6)).0).assert_fix_loses("last.txt", &["last.txt"]);
}

#[test]
fn bzip2_is_unpacked() {
    let archive = Archive::by(BZIP2);
    let text = archive.damage(|bytes| bytes[archive.data("first.txt") + 70] ^= 1).expect(4, &["check"]);
    assert!(text.contains("the data of first.txt is damaged"), "{text}");
    archive.damage(|bytes| bytes[14] ^= 1).assert_fix_is_exact();
    let streamed = Archive::by(&python(12, true, false));
    streamed.damage(|bytes| bytes.truncate(streamed.directory())).assert_fix_keeps_all();
}

#[test]
fn a_document_must_start_with_its_first_entry() {
    for first in ["mimetype", "'[Content_Types].xml'"] {
        let archive = Archive::by(&format!("echo x > {first} && zip -qX -nw ../a.zip {first} last.txt"));
        let before = |text: &str| archive.damage(|bytes| drop(bytes.splice(..0, text.bytes())));
        [" ", "\r\n\r\n", "\u{FEFF}"].iter().for_each(|spacing| before(spacing).assert_fix_is_exact());
        let text = before("Warning: line 7\n").expect(4, &["fix", "-y"]);
        assert!(text.contains("tail -c +17 "), "{text}");
        must(archive.folder(), "sh", &["-c", "tail -c +17 a.zip > new"]);
        assert!(fs::read(archive.folder().join("new")).unwrap() == archive.healthy);
    }
}

#[test]
fn any_other_archive_may_have_text_on_both_sides() {
    let archive = Archive::by(ZIP);
    archive.damage(|bytes| *bytes = [b" \n", &bytes[..], b"</html>\n"].concat()).expect(0, &["fix", "-y"]);
}

#[test]
fn zeros_are_said_to_hold_no_data() {
    let archive = Archive::by("seq 30000 > last.txt && zip -q ../a.zip last.txt");
    let (data, directory) = (30 + 8 + 28, archive.directory());
    let len = archive.healthy.len();
    for (zeros, code) in [(0..len, 8), (data..len, 4), (0..directory, 4), (data..directory, 4)] {
        let before = archive.damage(|bytes| bytes[zeros].fill(0)).bytes();
        let text = archive.expect(code, &["fix", "-y"]);
        assert!(text.contains("holds no data") && text.contains("again from") && archive.bytes() == before, "{text}");
    }
}

#[test]
fn a_cr_comes_back_into_a_crc() {
    let script = r"import zlib
has_crlf = lambda it: b'\r\n' in zlib.crc32(it).to_bytes(4, 'little')
open('first.txt', 'wb').write(next(filter(has_crlf, (b'%d' % n for n in range(10 ** 7)))))";
    let archive = Archive::by(&format!("python3 -c \"{script}\" && {ZIP}"));
    archive.damage(|bytes| *bytes = replaced(bytes, b"\r\n", b"\n")).assert_fix_keeps_all();
}
