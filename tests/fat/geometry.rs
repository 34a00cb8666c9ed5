//! A boot sector that has no backup, and gives the wrong geometry or none.

use crate::files::assert_same;
use crate::volume::{Format, Volume};

/// The offset and the size of the numbers of bytes in a sector, of sectors in a cluster, of reserved sectors, of
/// tables, of root entries, and of sectors in a table.
const FIELDS: [(u64, usize); 6] = [(11, 2), (13, 1), (14, 2), (16, 1), (17, 2), (22, 2)];

fn without_folders() -> Volume {
    let mut volume = Volume::empty(Format::small(12));
    volume.add_files("", [("A.BIN", 9000), ("B.BIN", 9000)]);
    volume
}

#[track_caller]
fn assert_refused(volume: &Volume, code: i32, words: &str) {
    let before = volume.bytes();
    let text = volume.expect(code, &["fix", "--allow-loss"]);
    assert!(text.contains(words) && volume.bytes() == before, "{text}");
}

#[test]
fn each_field_is_worked_out_from_the_tables_and_folders() {
    for format in [Format::small(12), Format { sector: 2048, cluster_sectors: 4, ..Format::small(16) }] {
        let volume = Volume::filled(format);
        for (at, len) in FIELDS {
            let right = volume.raw.number(at, len);
            for wrong in [0, 2 * right, right + 16] {
                volume.assert_undoes(|raw| raw.set_number(at, len, wrong));
            }
        }
    }
}

#[test]
fn a_volume_that_is_said_to_end_among_its_files_gets_its_size_back() {
    for width in [12, 16] {
        let volume = Volume::of_width(width);
        volume.raw.set_number(19, 2, volume.raw.cluster_at(40) / 512);
        volume.assert_fix_keeps_all();
    }
}

#[test]
fn a_boot_sector_of_zeros_or_junk_is_made_again() {
    for format in [Format::small(12), Format { cluster_sectors: 8, ..Format::small(16) }] {
        let volume = Volume::filled(format);
        volume.raw.zero(0, 512);
        volume.assert_fix_keeps_all();
        volume.raw.scramble(0, 512);
        assert_same(&volume.fix_at_a_loss("bytes 0-511"), &volume.files);
    }
}

#[test]
fn a_size_of_cluster_that_only_the_length_of_the_tables_suggests_needs_consent() {
    let mut volume = Volume::empty(Format::small(16));
    volume.add_folder("LOGS/");
    volume.add_files("LOGS/", [("A.CSV", 9000)]);
    volume.raw.write(13, &[0]);
    assert_same(&volume.fix_at_a_loss("geometry"), &volume.files);
}

#[test]
fn a_folder_below_the_only_top_folder_shows_the_size_of_a_cluster() {
    let mut volume = Volume::empty(Format::small(12));
    volume.add_folder("DCIM/");
    volume.add_folder("DCIM/100CANON/");
    volume.add_files("DCIM/100CANON/", [("A.JPG", 9000)]);
    volume.assert_undoes(|raw| raw.write(13, &[2]));
}

#[test]
fn a_partition_behind_a_lost_partition_table_is_left_alone() {
    let volume = Volume::of_width(16);
    std::fs::write(volume.image(), [vec![0; 63 * 512], volume.bytes()].concat()).unwrap();
    let before = volume.bytes();
    assert!(volume.expect(1, &["fix", "--allow-loss"]).contains("partition 1 (fat): clean"));
    assert!(volume.bytes()[512..] == before[512..]);
}

#[test]
fn without_folders_the_places_of_the_tables_are_still_found() {
    let volume = without_folders();
    volume.assert_undoes(|raw| raw.write(16, &[1]));
    volume.assert_undoes(|raw| raw.write(15, &[1]));
}

#[test]
fn without_folders_a_wrong_size_of_a_cluster_or_of_the_root_is_refused() {
    for (field, value) in [(13, 2), (18, 4)] {
        let volume = without_folders();
        volume.raw.write(field, &[value]);
        assert_refused(&volume, 4, "geometry must be wrong");
    }
}

#[test]
fn without_folders_a_ruined_boot_sector_is_named_as_the_cause() {
    let volume = without_folders();
    volume.raw.zero(11, 13);
    assert_refused(&volume, 8, "the boot sector is damaged");
}

#[test]
fn with_one_table_a_geometry_that_the_folders_contradict_is_refused() {
    for (field, more) in [(17, 16), (17, 512), (14, 0x100)] {
        let volume = Volume::filled(Format { tables: 1, ..Format::small(12) });
        volume.raw.set_number(field, 2, volume.raw.number(field, 2) + more);
        assert_refused(&volume, 4, "geometry must be wrong");
    }
}

#[test]
fn fat32_without_either_boot_sector_gets_them_back() {
    for format in [Format::small(32), Format { sector: 4096, ..Format::small(32) }] {
        let volume = Volume::filled(format);
        let geometry = volume.raw.read(11, 6);
        [0, 6 * format.sector].into_iter().for_each(|at| volume.raw.zero(at, 512));
        volume.assert_fix_keeps_all();
        assert_eq!(volume.raw.read(11, 6), geometry);
    }
}

#[test]
fn without_folders_the_geometry_of_fat32_is_a_guess() {
    let mut volume = Volume::empty(Format { cluster_sectors: 2, ..Format::small(32) });
    volume.add_files("", [("A.BIN", 9000), ("B.BIN", 100)]);
    volume.raw.zero(0, 8 * 512);
    assert_same(&volume.fix_at_a_loss("boot sector"), &volume.files);
}

#[test]
fn the_folders_give_the_geometry_when_the_start_of_a_table_is_gone_too() {
    for (width, table) in [(12, 0), (12, 1), (16, 0), (16, 1), (32, 0), (32, 1)] {
        let volume = Volume::of_width(width);
        volume.raw.zero(0, 512);
        if width == 32 {
            volume.raw.zero(6 * 512, 512);
        }
        volume.raw.zero(volume.raw.table(table), 512);
        assert_same(&volume.fix_with_consent(), &volume.files);
    }
}

#[test]
fn folders_that_a_wiped_root_has_lost_still_prove_the_geometry() {
    let volume = Volume::of_width(16);
    volume.raw.scramble(volume.raw.slots("")[0], 1024);
    assert!(volume.fix_with_consent().keys().any(|path| path.ends_with("/DEEP/LEAF.BIN")));
}
