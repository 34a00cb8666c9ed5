//! What a ddrescue map does not list as rescued is unknown.

use std::fs;

use crate::files::{assert_same, others_intact};
use crate::volume::{ALL, EXT4, FAT16, FAT32, Volume};

/// Writes a map that lacks one stretch.
fn lose(volume: &Volume, at: u64, len: u64) {
    let (end, size) = (at + len, volume.bytes().len() as u64);
    let map = format!("# Mapfile\n0x0 + 1\n0x0 {at:#X} +\n{at:#X} {len:#X} -\n{end:#X} {:#X} +\n", size - end);
    fs::write(volume.path("map"), map).unwrap();
}

#[test]
fn a_file_with_a_hole_is_named_and_needs_consent() {
    for format in ALL {
        let volume = Volume::new(format);
        lose(&volume, volume.find(&volume.files["docs/note"][8192..8300]), 512);
        assert!(volume.expect(4, "check image --map map").contains("/docs/note has 512 bytes that cannot be read"));
        assert!(volume.expect(4, "fix image --map map -y").contains("`repair extract`"));
        assert!(volume.expect(4, "fix image --map map -o copy").contains("/docs/note has zeros in place of 512"));
        volume.expect(1, "fix image --map map -y -o copy");
        assert!(volume.expect(4, "extract image out --map map").contains("partial         20000 /docs/note"));
        let mut expected = volume.files.clone();
        expected.get_mut("docs/note").unwrap()[8192..8704].fill(0);
        assert_same(&volume.read("out"), &expected);
        if format != EXT4 {
            assert_same(&volume.read_back(format, "copy"), &expected);
        }
    }
}

#[test]
fn a_hole_in_free_space_or_behind_the_end_of_a_file_is_a_note() {
    for format in ALL {
        let volume = Volume::new(format);
        let note = &volume.files["docs/note"];
        for (at, len) in [(15 << 20, 65_536), (volume.find(&note[19_900..]) + 100, 100)] {
            lose(&volume, at, len);
            assert!(volume.expect(0, "check image --map map").contains("no file is known there"));
            volume.expect(0, "fix image --map map");
        }
    }
}

#[test]
fn a_table_comes_from_its_copy_without_consent() {
    for format in [FAT16, FAT32] {
        let volume = Volume::new(format);
        let (healthy, at) = (volume.bytes(), volume.find(b"\xF8\xFF\xFF") + 512);
        lose(&volume, at, 512);
        volume.write(at, &[0; 512]);
        assert!(volume.expect(1, "fix image --map map").contains("take them from their copy"));
        assert!(volume.bytes() == healthy);
    }
}

#[test]
fn lost_records_need_consent_even_where_zeros_would_do() {
    let volume = Volume::new(EXT4);
    let table = volume.shell("dumpe2fs image 2>&1 | sed -n 's/.*Inode table at \\([0-9]*\\).*/\\1/p' | head -1");
    let at = 4096 * table.trim().parse::<u64>().unwrap() + 4096;
    lose(&volume, at, 4096);
    assert!(volume.expect(4, "fix image --map map -o copy").contains("whatever was recorded only there is lost"));
    // The map may be older than what the image holds there.
    let before = volume.bytes();
    assert!(volume.expect(8, "fix image --map map -y").contains("leave out --map"));
    assert!(volume.bytes() == before);
    volume.write(at, &[0; 4096]);
    volume.expect(1, "fix image --map map -y");
    others_intact(volume.read_back(EXT4, "image"), &volume.files, &["big", "docs/", "empty", "short", "tiny.c"]);
}

#[test]
fn a_file_that_is_no_map_is_refused() {
    let volume = Volume::new(FAT16);
    for map in ["source/docs/note", "source", "none", "source/empty"] {
        assert!(volume.expect(8, &format!("check image --map {map}")).contains("as a ddrescue map"));
    }
}
