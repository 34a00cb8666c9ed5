//! What other writers than mkfs.fat and mtools leave, and readers read. It is healthy, and a fix leaves it alone.

use std::fs::File;

use crate::files::assert_same;
use crate::raw::{DELETED, FREE, Raw, slot};
use crate::volume::{Format, LONG_ALIAS, Volume};

#[track_caller]
fn assert_left_alone(volume: &Volume) {
    let before = volume.bytes();
    volume.expect(0, &["check"]);
    volume.expect(0, &["fix", "--allow-loss"]);
    assert!(volume.bytes() == before);
}

/// With a cluster of half the size, its tables would be just long enough.
fn with_long_tables() -> Volume {
    let mut volume = Volume::empty(Format::small(16));
    File::create(volume.image()).unwrap().set_len(16 << 20).unwrap();
    volume.mtools("mformat", &["-T", "32768", "-h", "16", "-s", "32", "-c", "4", "-L", "66", "::"]);
    volume.raw = Raw::open(&volume.image());
    volume.add_folder("LOGS/");
    volume
}

#[test]
fn tables_longer_than_needed() {
    let mut volume = with_long_tables();
    assert_left_alone(&volume);
    volume.add_files("LOGS/", [("A.CSV", 30_000), ("B.CSV", 9000)]);
    assert_left_alone(&volume);
}

#[test]
fn damage_beside_long_tables_does_not_change_the_size_of_a_cluster() {
    let mut volume = with_long_tables();
    volume.add_files("LOGS/", [("A.CSV", 30_000), ("B.CSV", 9000)]);
    for (at, len) in [(14, 2), (16, 1), (17, 2), (22, 2)] {
        volume.assert_undoes(|raw| raw.set_number(at, len, 0));
    }
}

#[test]
fn anything_in_a_table_past_the_last_cluster_of_a_padded_image() {
    let mut volume = with_long_tables();
    volume.add_files("", [("A.CSV", 30_000)]);
    let (raw, used) = (&volume.raw, 2 * (volume.raw.clusters + 2));
    raw.write(17 << 20, b"padding");
    for table in 0..2 {
        raw.write(raw.table(table) + used, &vec![0xFF; (raw.table_len - used) as usize]);
    }
    assert_left_alone(&volume);
}

#[test]
fn short_names_of_two_bytes_a_character() {
    // In code pages 932, 932 with a one-byte character or a first byte of E5, 936 and 950
    let names: [&[u8]; 6] =
        [b"\x95\\", b"\x83\x8C\x83|\x81[", b"\xB1\x95\\", b"\x05\\", b"\xB1|\x81\\", b"\xB3\\\xA5\\"];
    for volume in Volume::each() {
        for (n, name) in names.iter().enumerate() {
            let entry = volume.raw.entry(&format!("MANY/F{n:02}.DAT"));
            volume.raw.write(entry, &[name, &b"        "[name.len()..]].concat());
        }
        assert_left_alone(&volume);
        volume.raw.write(volume.raw.entry("BETA.BIN"), b"\x95\\\\");
        volume.expect(4, &["check"]);
    }
}

#[test]
fn a_label_that_was_set_changed_or_removed_in_the_root_alone() {
    for volume in Volume::each() {
        for label in [b"NO NAME    ", b"           ", &[0; 11], b"FORMER     "] {
            volume.raw.write_boot(volume.raw.extension() + 7, label);
            assert_left_alone(&volume);
        }
        let entry = volume.raw.entry("TESTS");
        for label in [b"Linux 6.1+ ", b"CANON\0\0\0\0\0\0", b"\xE5ORMER     "] {
            volume.raw.write(entry, label);
            assert_left_alone(&volume);
        }
    }
}

#[test]
fn a_loader_in_the_reserved_sectors() {
    let volume = Volume::of_width(32);
    volume.raw.scramble(2 * 512, 20 * 512);
    let loader = volume.raw.read(2 * 512, 20 * 512);
    volume.expect(0, &["fix", "--allow-loss"]);
    for none in [0, 0xFFFF] {
        volume.raw.set_number(50, 2, none);
        assert_left_alone(&volume);
        volume.raw.set_number(48, 2, none);
        assert_left_alone(&volume);
    }
    assert!(volume.raw.read(2 * 512, 20 * 512) == loader);
}

#[test]
fn a_backup_that_is_still_there_is_named_again() {
    let volume = Volume::of_width(32);
    let healthy = volume.bytes();
    volume.raw.zero(48, 4);
    volume.expect(1, &["fix"]);
    assert!(volume.bytes() == healthy);
}

#[test]
fn boot_code_that_the_backup_lacks() {
    let volume = Volume::of_width(32);
    volume.raw.scramble(90, 400);
    assert_left_alone(&volume);
    let boot = volume.raw.read(0, 512);
    volume.raw.write(13, &[0]);
    volume.expect(1, &["fix"]);
    assert_eq!(volume.raw.read(0, 512), boot);
}

#[test]
fn a_backup_from_before_the_volume_was_shrunk() {
    let volume = Volume::of_width(32);
    volume.raw.set_number(32, 4, volume.raw.number(32, 4) - 100);
    volume.raw.write(512 + 488, &[0xFF; 8]);
    assert_left_alone(&volume);
}

#[test]
fn boot_code_in_place_of_the_extended_fields_and_the_signature() {
    for width in [12, 16] {
        let volume = Volume::of_width(width);
        volume.raw.write(36, &[0x29; 476]);
        assert_left_alone(&volume);
        let boot = volume.raw.read(0, 512);
        volume.raw.write(16, &[0]);
        volume.expect(1, &["fix"]);
        assert_eq!(volume.raw.read(0, 512), boot);
    }
}

#[test]
fn mirroring_off_with_either_table_active() {
    for active in 0..2 {
        let volume = Volume::of_width(32);
        let (raw, link) = (&volume.raw, volume.raw.chain("BETA.BIN")[3]);
        raw.write_boot(40, &[0x80 + active as u8]);
        raw.scramble(raw.table(1 - active), raw.table_len);
        assert_left_alone(&volume);
        let healthy = volume.bytes();
        raw.set_link_in(active, link, FREE);
        volume.expect(1, &["fix"]);
        assert!(volume.bytes() == healthy);
    }
}

#[test]
fn anything_in_the_fields_of_an_entry_that_readers_pass_over() {
    for volume in Volume::each() {
        for path in ["DOCS/NOTE.TXT", "BETA.BIN", "EMPTY.TXT", "DOCS"] {
            let entry = volume.raw.entry(path);
            volume.raw.set_number(entry + slot::ATTRIBUTES, 1, volume.raw.number(entry + slot::ATTRIBUTES, 1) | 0xC0);
            volume.raw.write(entry + slot::CASE, &[0xDF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF]);
            volume.raw.write(entry + slot::FIRST_HIGH + 2, &[0xFF; 4]);
            if volume.raw.width < 32 {
                volume.raw.write(entry + slot::FIRST_HIGH, &[0xFF; 2]);
            }
        }
        assert_left_alone(&volume);
    }
}

#[test]
fn deleted_entries_after_the_end_mark() {
    let volume = Volume::of_width(16);
    volume.raw.write(volume.raw.end_of("DOCS") + slot::LEN, &[DELETED]);
    assert_left_alone(&volume);
}

#[test]
fn a_long_name_that_dos_left_behind() {
    let volume = Volume::of_width(16);
    let entry = volume.raw.entry(LONG_ALIAS);
    volume.raw.write(entry, b"ANOTHER TXT");
    assert_left_alone(&volume);
    let files = volume.read_back();
    assert!(files.contains_key("ANOTHER.TXT"));

    volume.raw.chain("ANOTHER.TXT").into_iter().for_each(|cluster| volume.raw.set_link(cluster, FREE));
    volume.raw.write(entry, &[DELETED]);
    assert_eq!(volume.refresh().len(), files.len() - 1);
}

#[test]
fn the_cluster_of_the_root_in_a_dot_dot_entry() {
    let volume = Volume::of_width(32);
    volume.raw.set_first(volume.raw.slots("DOCS")[1], volume.raw.chain("")[0]);
    assert_same(&volume.refresh(), &volume.files);
}
