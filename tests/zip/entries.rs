//! Headers, descriptors and data.

use crate::archive::*;
use crate::programs::{REPAIR, must, run};

#[test]
fn a_wiped_header_is_made_from_its_record() {
    for writer in [ZIP, STORED, ZIP64, BSDTAR, &python(0, true, true)] {
        let archive = Archive::by(writer);
        for (name, byte) in [("first.txt", 0), ("docs/", 0xFF), ("inner.zip", 0), ("last.txt", 0x5A)] {
            println!("{name}");
            archive.damage(|bytes| bytes[archive.place(HEADER, name)..archive.data(name)].fill(byte));
            archive.assert_fix_keeps_all();
        }
    }
}

#[test]
fn one_wrong_number_in_a_header_is_put_back() {
    for writer in [ZIP, ZIP64, &python(8, false, false)] {
        let archive = Archive::by(writer);
        for name in ["empty", "last.txt"] {
            // The signature, the version, the flags, the method, the CRC, the sizes and the lengths.
            for (field, bit) in [(0, 1), (4, 64), (6, 1), (6, 8), (8, 8), (14, 1), (18, 1), (22, 1), (26, 1), (28, 4)] {
                println!("byte {field} of {name}");
                archive.damage(|bytes| bytes[archive.place(HEADER, name) + field] ^= bit).assert_fix_is_exact();
            }
        }
    }
}

#[test]
fn a_wiped_descriptor_comes_back() {
    for (writer, len) in [(BSDTAR, 16), (&python(0, true, false), 16), (&python(8, true, true), 24)] {
        let archive = Archive::by(writer);
        for at in archive.places(DESCRIPTOR) {
            archive.damage(|bytes| bytes[at..at + len].fill(0xEE)).assert_fix_is_exact();
        }
    }
}

#[test]
fn the_less_odd_of_two_names_stands() {
    let archive = Archive::by(ZIP);
    for at in [archive.place(HEADER, "docs/Grüße.txt") + 30, archive.place(RECORD, "docs/Grüße.txt") + 46] {
        archive.damage(|bytes| bytes[at + 2] = 0).assert_fix_is_exact();
        archive.damage(|bytes| bytes[at + 8] ^= 0x80).assert_fix_is_exact();
    }
}

#[test]
fn between_two_legal_names_the_directory_s_stands_and_only_with_consent() {
    let archive = Archive::by(ZIP);
    let (header, record) = (archive.place(HEADER, "last.txt") + 30, archive.place(RECORD, "last.txt") + 46);
    archive.damage(|bytes| bytes[record + 1] ^= 2).assert_fix_asks();
    for bit in [2, 0x80] {
        archive.damage(|bytes| bytes[header + 1] ^= bit).assert_fix_asks().expect(1, &["fix", "-y"]);
        assert!(archive.bytes() == archive.healthy);
    }
    // A header that is wrong about something else still has a say.
    archive.damage(|bytes| (bytes[header - 16] ^= 1, bytes[record + 1] = 0).0).assert_fix_is_exact();
}

#[test]
fn a_flipped_bit_in_stored_data_is_undone() {
    for writer in [STORED, &python(0, true, false)] {
        let archive = Archive::by(writer);
        for name in ["first.txt", "inner.zip"] {
            archive.damage(|bytes| bytes[archive.data(name) + 60] ^= 1).assert_fix_is_exact();
        }
    }
}

#[test]
fn data_that_fails_its_crc_stays_listed_or_is_a_named_loss() {
    for writer in [ZIP, STORED, STREAMED, &python(0, true, false)] {
        let archive = Archive::by(writer);
        for name in ["first.txt", "inner.zip"] {
            let spoil = |bytes: &mut Vec<u8>| bytes[archive.data(name) + 60..][..9].fill(0xA5);
            let spoiled = archive.damage(spoil).bytes();
            // Other damage is still repaired.
            archive.damage(|bytes| (spoil(bytes), bytes.truncate(bytes.len() - 22)).0);
            let text = archive.expect(4, &["fix", "-y"]);
            assert!(text.contains(&format!("{name} is left as it is")) && archive.bytes() == spoiled, "{text}");
            archive
                .damage(|bytes| (spoil(bytes), bytes.truncate(archive.directory())).0)
                .assert_fix_loses(name, &[name]);
        }
    }
}

#[test]
fn a_crc_that_is_wrong_in_both_places_is_not_recomputed() {
    for writer in [ZIP, STORED] {
        let archive = Archive::by(writer);
        let places = [archive.place(HEADER, "last.txt") + 14, archive.place(RECORD, "last.txt") + 16];
        let damaged = archive.damage(|bytes| places.iter().for_each(|&at| bytes[at] ^= 1)).bytes();
        let text = archive.expect(4, &["fix", "-y"]);
        assert!(text.contains("the data of last.txt is damaged") && archive.bytes() == damaged, "{text}");
    }
}

#[test]
fn a_cut_in_or_after_the_inner_archive_gives_no_false_entries() {
    for writer in [ZIP, STREAMED, ADJUSTED, &python(0, true, false), &python(0, true, true)] {
        let archive = Archive::by(writer);
        let (start, len) = (archive.data("inner.zip"), archive.files["inner.zip"].len());
        for cut in [start + 100, start + len - 30] {
            archive.damage(|bytes| bytes.truncate(cut)).assert_fix_loses("inner.zip", &NAMES[4..]);
        }
        archive
            .damage(|bytes| bytes.truncate(archive.data("noise.bin") + 9))
            .assert_fix_loses("noise.bin", &NAMES[5..]);
    }
    // The file then ends just as a whole archive with a prefix does.
    let archive = Archive::by(STORED);
    archive.damage(|bytes| bytes.truncate(archive.place(HEADER, "noise.bin"))).expect(1, &["fix"]);
    assert_eq!(archive.extract("a.zip").len(), 5);
}

#[test]
fn an_entry_without_a_header_needs_its_record() {
    let archive = Archive::by(ZIP);
    let header = archive.place(HEADER, "inner.zip");
    let cut_at = |cut| {
        archive.damage(|bytes| {
            bytes[header..header + 30].fill(0);
            bytes.truncate(cut);
        })
    };
    cut_at(archive.place(RECORD, "noise.bin") + 20).assert_fix_keeps_all();
    cut_at(archive.directory()).assert_fix_loses(&format!("bytes {header}-"), &["inner.zip"]);
}

#[test]
fn encrypted_entries_are_carried_over() {
    let mut archive = Archive::by(r#"zip -q -P secret ../a.zip "$@""#);
    archive.damage(|bytes| bytes.truncate(archive.directory())).assert_fix_keeps_all();
    let header = archive.place(HEADER, "noise.bin");
    archive.damage(|bytes| bytes[header..header + 40].fill(0)).assert_fix_keeps_all();

    archive = Archive::by("bsdtar --format zip --options zip:encryption=aes256 --passphrase secret -cf ../a.zip *.txt");
    archive.damage(|bytes| bytes.truncate(archive.directory())).expect(1, &["fix"]);
    let text = must(archive.folder(), "bsdtar", &["--passphrase", "secret", "-xOf", "a.zip", "last.txt"]);
    assert_eq!(text.as_bytes(), archive.files["last.txt"]);
}

#[test]
fn two_crcs_of_data_that_cannot_be_read_are_left_as_they_are() {
    let archive = Archive::by(&python(14, false, false));
    let text = archive.damage(|bytes| bytes[14] ^= 1).expect(4, &["fix", "--allow-loss"]);
    assert!(text.contains("to tell which is right"), "{text}");
}

#[test]
fn an_archive_is_not_emptied() {
    let archive = Archive::by("zip -q ../a.zip first.txt");
    let text = archive.damage(|bytes| bytes.truncate(80)).expect(4, &["fix", "--allow-loss"]);
    assert!(text.contains("no entry can be read") && archive.bytes().len() == 80, "{text}");
}

#[test]
fn entries_that_share_their_data_are_refused() {
    let script = "import zipfile
with zipfile.ZipFile('../a.zip', 'w', 8) as archive:
    archive.writestr('zeros', bytes(10 ** 7))
    archive.filelist *= 3000";
    let text = Archive::by(&format!(r#"python3 -c "{script}""#)).expect(4, &["fix", "--allow-loss"]);
    assert!(text.contains("zeros overlaps another entry"), "{text}");
}

#[test]
fn extract_calls_a_damaged_entry_partial_and_keeps_the_others() {
    let archive = Archive::by(ZIP);
    let data = archive.data("first.txt");
    archive.damage(|bytes| bytes[data + 100..data + 140].fill(0));
    let extracted = run(archive.folder(), REPAIR, &["extract", "a.zip", "saved"]);
    let is_named = extracted.text.lines().any(|line| line.contains("partial ") && line.ends_with("/first.txt"));
    assert!(extracted.code == 4 && is_named, "{}", extracted.text);
    crate::files::others_intact(crate::files::read(&archive.folder().join("saved")), &archive.files, &["first.txt"]);
}
