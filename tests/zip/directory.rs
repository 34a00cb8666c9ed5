//! The central directory and the end records.

use std::fs;

use crate::archive::*;
use crate::programs::{must, run};

#[test]
fn a_missing_directory_is_rebuilt_without_the_inner_archive_s_entries() {
    for writer in writers() {
        let archive = Archive::by(&writer);
        archive.damage(|bytes| bytes.truncate(archive.directory())).assert_fix_keeps_all();
        must(archive.folder(), "python3", &["-m", "zipfile", "-t", "a.zip"]);
    }
}

#[test]
fn the_records_before_a_cut_are_kept_as_they_are() {
    for writer in [ZIP, COMMENTED, BSDTAR] {
        let archive = Archive::by(writer);
        let cut = archive.place(RECORD, "noise.bin");
        for more in [0, 2, 20, 50] {
            archive.damage(|bytes| bytes.truncate(cut + more)).assert_fix_keeps_all();
            assert!(archive.bytes()[..cut] == archive.healthy[..cut]);
        }
    }
}

#[test]
fn a_lost_end_record_comes_back() {
    let archive = Archive::by(ZIP);
    for len in [1, 10, 22] {
        archive.damage(|bytes| bytes.truncate(bytes.len() - len)).assert_fix_is_exact();
    }
    archive.damage(|bytes| bytes[archive.places(END)[0] + 4..].fill(0)).assert_fix_is_exact();
}

#[test]
fn a_new_directory_says_that_the_modes_are_lost() {
    let archive = Archive::by(ZIP);
    let text = archive.damage(|bytes| bytes.truncate(archive.place(RECORD, "last.txt"))).expect(1, &["fix", "-v"]);
    assert!(text.contains("rescue") && text.contains("the modes of 1 are lost"), "{text}");
    let attributes = archive.bytes()[archive.place(RECORD, "last.txt") + 40..][..2].to_vec();
    assert_eq!(attributes, 0o100_600_u16.to_le_bytes());
}

#[test]
fn a_trailer_is_cut_off_only_with_consent() {
    let archive = Archive::by(COMMENTED);
    archive.damage(|bytes| bytes.extend([b'x'; 70_000])).assert_fix_asks().expect(1, &["fix", "-y"]);
    assert!(archive.bytes() == archive.healthy);
    archive.damage(|bytes| bytes.extend([0; 70_000])).assert_fix_is_exact();
    let end = archive.places(END)[0];
    archive.damage(|bytes| (bytes[end..end + 22].fill(0), bytes.extend(b"a licence key")).0).assert_fix_asks();
}

#[test]
fn a_wrong_count_does_not_bring_a_deleted_entry_back() {
    let script = "import sys, zipfile
with zipfile.ZipFile('../a.zip', 'w', 8) as archive:
    for name in sys.argv[1:]: archive.write(name)
    del archive.filelist[5]";
    let archive = Archive::by(&format!(r#"python3 -c "{script}" "$@""#));
    archive.damage(|bytes| bytes[archive.places(END)[0] + 10] ^= 8).assert_fix_is_exact();
}

#[test]
fn a_wiped_stretch_costs_no_entry_and_no_comment() {
    for writer in [COMMENTED, ZIP64, PREFIXED, STREAMED] {
        let archive = Archive::by(writer);
        for (start, byte) in [(0, 0), (100, 0xA5)] {
            let start = archive.directory() + start;
            archive.damage(|bytes| bytes[start..start + 250].fill(byte));
            if writer == PREFIXED && byte != 0 {
                // The file does not start as a ZIP, so what lies over the directory may be its real contents.
                archive.assert_fix_loses("is overwritten", &[]);
            } else {
                archive.assert_fix_keeps_all();
            }
            assert_eq!(archive.bytes().ends_with(b"about it"), writer == COMMENTED);
        }
    }
}

#[test]
fn one_wrong_number_in_a_record_is_put_back() {
    for writer in [COMMENTED, ZIP64, PREFIXED] {
        let archive = Archive::by(writer);
        // The signature, the flags, the method, the CRC, the sizes, the lengths, the disk and the offset.
        for field in [0, 8, 10, 16, 20, 24, 28, 31, 34, 42] {
            println!("byte {field}");
            archive.damage(|bytes| bytes[archive.place(RECORD, "docs/Grüße.txt") + field] ^= 1).assert_fix_is_exact();
        }
    }
}

#[test]
fn one_wrong_number_in_an_end_record_is_put_back() {
    for writer in [COMMENTED, PREFIXED] {
        let archive = Archive::by(writer);
        for field in [4, 6, 8, 10, 12, 21] {
            println!("byte {field}");
            archive.damage(|bytes| bytes[archive.places(END)[0] + field] ^= 2).assert_fix_is_exact();
        }
    }
    let archive = Archive::by(ZIP64);
    for field in [0, 4, 16, 24, 32, 40, 48, 56, 60, 64, 72, 76] {
        println!("byte {field}");
        archive.damage(|bytes| bytes[archive.places(LOCATOR)[0] - 56 + field] ^= 2).assert_fix_is_exact();
    }
}

#[test]
fn a_locator_that_counts_no_disks_is_put_right() {
    let archive = Archive::by(ZIP64);
    archive.damage(|bytes| bytes[archive.places(LOCATOR)[0] + 16] = 0);
    assert!(archive.objection().is_some() && archive.expect(4, &["check"]).contains("counts 0 disks"));
    archive.assert_fix_is_exact();
}

#[test]
#[ignore = "takes as long as all the others"]
fn more_entries_than_sixteen_bits_count_get_zip64_records() {
    let script = "import zipfile
with zipfile.ZipFile('../a.zip', 'w') as archive:
    for n in range(65536): archive.writestr(zipfile.ZipInfo(f'{n:05}'), b'')";
    let archive = Archive::by(&format!(r#"python3 -c "{script}""#));
    archive.expect(0, &["check"]);
    archive.damage(|bytes| bytes.truncate(35 * 65536)).expect(1, &["fix"]);
    assert_eq!(archive.objection(), None);
    assert!(must(archive.folder(), "unzip", &["-Zt", "a.zip"]).starts_with("65536 files"));
}

#[test]
fn bytes_that_were_added_or_dropped_between_entries_only_move_them() {
    let archive = Archive::by(ZIP);
    let at = archive.place(HEADER, "noise.bin");
    archive.damage(|bytes| drop(bytes.splice(at..at, [b'\n'; 99]))).assert_fix_keeps_all();
    let second = archive.place(HEADER, "docs/");
    archive.damage(|bytes| drop(bytes.drain(..second))).assert_fix_loses("first.txt", &["first.txt"]);
}

#[test]
fn a_copy_may_be_longer_than_the_archive() {
    let archive = Archive::by(ZIP);
    archive.damage(|bytes| bytes.truncate(archive.directory())).expect(1, &["fix", "--output", "copy.zip"]);
    archive.expect(1, &["fix"]);
    assert!(fs::read(archive.folder().join("copy.zip")).unwrap() == archive.bytes());
}

#[test]
fn the_parts_of_a_split_archive_are_refused() {
    let archive = Archive::by(r#"seq 30000 > long.txt && zip -q0 -s 64k ../a.zip long.txt "$@""#);
    for part in ["a.z01", "a.zip"] {
        let outcome = run(archive.folder(), crate::programs::REPAIR, &["fix", "--allow-loss", part]);
        assert!(outcome.code == 8 && outcome.text.contains("split archive"), "{}", outcome.text);
    }
    // One that turned out to need a single part is an ordinary archive.
    Archive::by(r#"zip -q -s 64k ../a.zip "$@""#).expect(0, &["check"]);
}
