//! The superblock, the group descriptors, the reserved inodes, bitmaps and counters.

use std::fs;

use crate::e2fsprogs::{format, settle};
use crate::files::assert_same;
use crate::raw::{BLOCK, DESCRIPTORS, SUPERBLOCK};
use crate::volume::{BOTH, EXT2, EXT4, EXTENTS, UNSUMMED, Volume, each, each_case, each_edit};

/// With the usual size of group, by which a backup can be found.
fn two_groups(options: &str) -> Volume {
    Volume::filled_to(10 << 20, options)
}

#[test]
fn a_lost_superblock_comes_back_from_a_backup() {
    for options in ["ext2", "ext4", "ext4 -O meta_bg,^resize_inode", "ext4 -O sparse_super2"] {
        println!("{options}");
        let volume = two_groups(options);
        volume.zero(SUPERBLOCK, BLOCK);
        volume.assert_fix_keeps_all();
        // These bytes could be the start of another format.
        volume.scramble(0, 3 * BLOCK);
        assert_same(&volume.fix_at_a_loss("may belong to something else"), &volume.files);
    }
}

#[test]
fn a_lost_superblock_is_found_with_an_unusual_size_of_group() {
    each(BOTH, |volume| {
        volume.zero(SUPERBLOCK, BLOCK);
        volume.assert_fix_keeps_all();
    });
}

#[test]
fn a_flipped_bit_in_the_geometry_is_flipped_back() {
    // The counts of inodes and blocks, the first block, the sizes of block, group and inode, the magic number,
    // the first inode, and the spare descriptors.
    let bits = [(0, 3), (4, 5), (0x14, 0), (0x18, 0), (0x21, 0), (0x28, 4), (0x59, 1), (0x38, 0), (0x54, 2), (0xCE, 1)];
    each_case(BOTH, &bits, |volume, &(offset, bit)| {
        volume.flip(SUPERBLOCK + offset, bit);
        volume.assert_fix_restores();
    });
}

#[test]
fn impossible_settings_are_replaced() {
    let cases = ["ssv r_blocks_count 4000", "ssv min_extra_isize 999", "ssv state 3"];
    each_edit(&[EXT4], &cases, Volume::assert_fix_keeps_all);
    each(&[EXT2], |volume| {
        // The hash for new indexes.
        volume.write(SUPERBLOCK + 0xFC, &[9]);
        volume.assert_fix_restores();
    });
}

#[test]
fn a_feature_that_is_in_use_is_turned_back_on() {
    let cases = ["feature -extent", "feature -dir_index", "feature -resize_inode", "feature -filetype"];
    each_edit(EXTENTS, &cases, Volume::assert_fix_keeps_all);
}

#[test]
fn unknown_features_are_named_and_left_alone() {
    let features = [("FEATURE_C20", "compat 0x100000"), ("FEATURE_I20", "incompat 0x100000"), ("FEATURE_R20", "ro_")];
    each_case(BOTH, &features, |volume, (feature, name)| {
        volume.edit(&format!("sif alpha links_count 9; feature {feature}"));
        volume.assert_refused(name);
    });
}

#[test]
fn wrong_places_in_a_descriptor_are_restored() {
    let fields = ["block_bitmap", "inode_bitmap", "inode_table"];
    let cases = fields.map(|field| [(0, 0), (1, 99_999), (1, 1500)].map(|(group, block)| (field, group, block)));
    each_case(BOTH, cases.as_flattened(), |volume, (field, group, block)| {
        volume.edit(&format!("set_bg {group} {field} {block}"));
        volume.assert_fix_restores();
    });
}

#[test]
fn lost_descriptors_come_back_from_a_backup() {
    let formats = [EXT2, EXT4, UNSUMMED, "ext4 -g 256 -N 256 -O meta_bg,^resize_inode"];
    each_case(&formats, &[Volume::zero, Volume::scramble], |volume, damage| {
        damage(volume, DESCRIPTORS, BLOCK);
        volume.assert_fix_keeps_all();
    });
}

#[test]
fn a_group_that_holds_the_tables_of_a_used_one_gets_a_bitmap() {
    // Group 6 holds no file, but the tables of group 7, which as the last always has a bitmap.
    let volume = Volume::filled_to(32 << 20, "ext4 -b 1024 -g 4096 -G 2 -O ^has_journal");
    volume.edit("set_bg 6 flags 3; set_bg 6 checksum calc");
    volume.expect_no_write(4, &["check"]);
    volume.assert_fix_keeps_all();
}

#[test]
fn files_that_a_descriptor_calls_unused_are_kept() {
    let cases = ["set_bg 0 itable_unused 50", "set_bg 0 flags 1", "set_bg 0 flags 2", "set_bg 1 itable_unused 999"];
    each_case(EXTENTS, &cases, |volume, command| {
        let group = &command[..8];
        volume.edit(&format!("{command}; {group} checksum calc"));
        volume.assert_fix_keeps_all();
    });
}

#[test]
fn counters_and_bitmaps_are_recomputed() {
    let cases = [
        "set_bg 0 free_blocks_count 7",
        "set_bg 1 free_inodes_count 7",
        "set_bg 0 used_dirs_count 70",
        "freeb 2",
        "setb 4000 20",
        "freei alpha",
        "freei <2>",
        "seti <100>",
    ];
    each_edit(BOTH, &cases, Volume::assert_fix_restores);
}

#[test]
fn overwritten_bitmaps_are_rebuilt() {
    let formats = [EXT2, EXT4, "ext4 -N 256 -O bigalloc -C 4096"];
    each_case(&formats, &[(0, false), (0, true), (4, false), (4, true)], |volume, &(field, is_junk)| {
        let damage = if is_junk { Volume::scramble } else { Volume::zero };
        damage(volume, volume.word(DESCRIPTORS + field) * BLOCK, BLOCK);
        volume.assert_fix_restores();
    });
}

#[test]
fn stale_totals_are_only_a_note() {
    each_edit(BOTH, &["ssv free_blocks_count 5; ssv free_inodes_count 5", "ssv state 0"], |volume| {
        assert_same(&volume.refresh(), &volume.files);
    });
}

#[test]
fn reserved_inodes_are_rebuilt() {
    let cases =
        ["clri <7>", "sif <7> block[DIND] 99999", "sif <7> size 1", "sif <9> mode 0100644", "sif <1> mode 040755"];
    each_edit(BOTH, &cases, Volume::assert_fix_keeps_all);
    each(BOTH, |volume| {
        volume.zero(DESCRIPTORS + BLOCK, BLOCK);
        volume.assert_fix_restores();
        volume.scramble(DESCRIPTORS + BLOCK, BLOCK);
        assert_same(&volume.fix_with_consent(), &volume.files);
    });
}

#[test]
fn a_file_on_a_bad_block_is_moved_off_it() {
    each(BOTH, |volume| {
        let bad = volume.block("beta", 2);
        volume.edit(&format!("sif <1> block[0] {bad}; sif <1> size 1024; sif <1> blocks 2"));
        assert_same(&volume.fix_with_consent(), &volume.files);
        assert_ne!(volume.block("beta", 2), bad);
        assert_eq!(volume.must("dumpe2fs -b image").lines().next(), Some(&*bad.to_string()));
    });
}

#[test]
fn bad_blocks_stay_allocated() {
    let mut volume = Volume::blank();
    fs::write(volume.path("bad"), "3000\n3001\n").unwrap();
    format(volume.folder(), 4 << 20, "ext2 -l bad");
    volume.remember();
    volume.edit("freeb 3000 2");
    volume.assert_fix_restores();
}

#[test]
fn a_volume_whose_start_is_wiped_is_emptied_only_with_consent() {
    for options in ["ext2", "ext4", "ext4 -O ^metadata_csum,uninit_bg"] {
        println!("{options}");
        let volume = two_groups(options);
        let last = volume.files.keys().map(|path| volume.inode_at(path.trim_end_matches('/'))).take(3).max().unwrap();
        volume.zero(0, last + 256);
        volume.fix_at_a_loss("every file with an inode from 11 to");
    }
}

#[test]
fn backups_from_before_a_resize_do_not_undo_it() {
    // To more groups, and within the last one.
    each_case(&[EXT2, UNSUMMED], &["9M", "6900K"], |volume, size| {
        volume.must("resize2fs -f image 6300K");
        let backups = [1, 3].map(|group| (1 + 1024 * group) * BLOCK).map(|at| (at, volume.read(at, BLOCK)));
        volume.must(&format!("resize2fs -f image {size}"));
        settle(volume.folder());
        backups.iter().for_each(|(at, backup)| volume.write(*at, backup));
        volume.assert_clean();
    });
}

#[test]
fn backups_outside_a_volume_that_has_shrunk_do_not_count() {
    let volume = Volume::blank();
    format(volume.folder(), 32 << 20, "ext2 -N 256");
    let before = volume.bytes();
    volume.must("resize2fs -f image 6M");
    // A file is cut to the new size, but a partition keeps its bytes.
    volume.write(6 << 20, &before[6 << 20..]);
    volume.assert_clean();
}

#[test]
fn what_unused_inodes_have_left_in_them_is_healthy() {
    let cases =
        ["sif <7> mode 0100600; sif <7> links_count 1; sif <7> size 67383296", "sif <9> size 77; sif <10> flags 0x10"];
    each_edit(&["ext4 -N 256 -O meta_bg,^resize_inode"], &cases, Volume::assert_clean);
}
