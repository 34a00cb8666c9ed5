//! The boot sector, its backup, the dirty flag, FSInfo and the label.

use crate::files::assert_same;
use crate::raw::slot;
use crate::volume::{Format, Volume, WIDTHS};

const INFO: u64 = 512;
const BACKUP: u64 = 6 * 512;

#[test]
fn a_lost_boot_sector_comes_back_from_its_backup() {
    for sector in [512, 4096] {
        let volume = Volume::filled(Format { sector, ..Format::small(32) });
        volume.raw.zero(0, 512);
        volume.assert_fix_keeps_all();
    }
    // Bytes that are not blank may be something else's.
    let volume = Volume::of_width(32);
    let healthy = volume.bytes();
    volume.raw.scramble(0, 512);
    volume.fix_at_a_loss("bytes 0-511");
    assert!(volume.bytes() == healthy);
}

#[test]
fn a_wrong_but_plausible_geometry_comes_back_from_the_backup() {
    let volume = Volume::of_width(32);
    for (at, len, value) in [(11, 2, 1024), (13, 1, 2), (14, 2, 33), (16, 1, 1), (36, 4, 700), (44, 4, 1 << 24)] {
        println!("byte {at}");
        volume.assert_undoes(|raw| raw.set_number(at, len, value));
    }
}

#[test]
fn a_lost_backup_is_written_again() {
    let volume = Volume::of_width(32);
    let boot = volume.raw.read(0, 512);
    volume.raw.zero(BACKUP, 512);
    assert_same(&volume.refresh(), &volume.files);
    assert_eq!([volume.raw.read(0, 512), volume.raw.read(BACKUP, 512)], [boot.clone(), boot]);
}

#[test]
fn a_volume_that_is_cut_short_before_its_data_is_refused() {
    let volume = Volume::of_width(16);
    let start = &volume.bytes()[..30_000];
    std::fs::write(volume.image(), start).unwrap();
    assert!(volume.expect(8, &["fix", "--allow-loss"]).contains("cut short"));
    assert!(volume.bytes() == start);
}

#[test]
fn an_illegal_media_byte_comes_back_from_the_table() {
    for volume in Volume::each() {
        volume.assert_undoes(|raw| raw.write_boot(21, &[0x12]));
    }
}

#[test]
fn the_dirty_flag_is_cleared() {
    for volume in Volume::each() {
        volume.assert_undoes(|raw| raw.write(raw.extension() + 1, &[1]));
    }
}

#[test]
fn a_wrong_free_count_is_recomputed() {
    Volume::of_width(32).assert_undoes(|raw| raw.set_number(INFO + 488, 4, 5));
}

#[test]
fn each_signature_of_fsinfo_is_restored() {
    let volume = Volume::of_width(32);
    for at in [0, 484, 508] {
        volume.assert_undoes(|raw| raw.write(INFO + at, b"junk"));
    }
}

#[test]
fn a_lost_fsinfo_sector_is_rebuilt() {
    let volume = Volume::of_width(32);
    let free = volume.raw.number(INFO + 488, 4);
    volume.raw.scramble(INFO, 512);
    volume.assert_fix_keeps_all();
    assert_eq!(volume.raw.number(INFO + 488, 4), free);
}

#[test]
fn a_boot_sector_with_junk_for_a_label_takes_that_of_the_root() {
    for volume in Volume::each() {
        volume.assert_undoes(|raw| raw.write_boot(raw.extension() + 7, b"TE\x01TS      "));
    }
}

#[test]
fn a_boot_sector_without_a_label_says_so_again() {
    for width in WIDTHS {
        let volume = Volume::filled(Format { label: None, ..Format::small(width) });
        volume.assert_undoes(|raw| raw.write_boot(raw.extension() + 7, b"NO NAMD    "));
    }
}

#[test]
fn a_stale_label_in_the_boot_sector_is_refreshed_along_with_other_repairs() {
    for volume in Volume::each() {
        volume.assert_undoes(|raw| {
            raw.write_boot(raw.extension() + 7, b"NO NAME    ");
            raw.write(raw.extension() + 1, &[1]);
        });
    }
}

#[test]
fn a_forbidden_character_in_the_label_is_replaced() {
    for volume in Volume::each() {
        volume.raw.write(volume.raw.entry("TESTS") + 1, b"\x02");
        volume.assert_fix_keeps_all();
        let label = volume.mtools("mlabel", &["-s", "::"]);
        assert!(label.contains("TESTS"), "{label}");
    }
}

#[test]
fn a_file_that_is_marked_as_the_label_becomes_a_file_again() {
    for volume in Volume::each() {
        volume.assert_undoes(|raw| raw.write(raw.entry("BETA.BIN") + slot::ATTRIBUTES, &[0x28]));
    }
}

#[test]
fn undo_gives_back_the_damaged_image() {
    for volume in Volume::each() {
        volume.raw.orphan("DOCS");
        volume.raw.zero(volume.raw.table(1), volume.raw.table_len);
        let damaged = volume.bytes();
        volume.fix();
        volume.expect(0, &["undo"]);
        assert!(volume.bytes() == damaged);
    }
}

#[test]
fn a_wrong_root_cluster_is_restored_from_the_backup_or_from_the_unowned_chains() {
    let volume = Volume::of_width(32);
    volume.assert_undoes(|raw| raw.set_number(44, 4, raw.chain("BETA.BIN")[0]));
    volume.assert_undoes(|raw| raw.write_boot(46, &[0x20]));
}

#[test]
fn a_wrong_backup_sector_becomes_the_usual_one() {
    Volume::of_width(32).assert_undoes(|raw| raw.write_boot(50, &[1]));
}
