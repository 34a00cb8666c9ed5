//! Descriptors and superblocks that are gone with all their backups.

use std::fs;

use crate::e2fsprogs;
use crate::files::{assert_same, contents};
use crate::mount::{Mount, can_mount};
use crate::raw::{BLOCK, DESCRIPTORS, SUPERBLOCK, number_after};
use crate::volume::{EXT2, EXT3, EXT4, UNSUMMED, Volume, each, each_case};

const DAMAGE: [fn(&Volume, u64, u64); 2] = [Volume::zero, Volume::scramble];

fn tables(volume: &Volume) -> Vec<u64> {
    volume.must("dumpe2fs image").split("Inode table").skip(1).map(|text| number_after(text, "at")).collect()
}

fn lose_descriptors(volume: &Volume, damage: fn(&Volume, u64, u64)) {
    [0, 1, 3].into_iter().for_each(|group| damage(volume, DESCRIPTORS + group * 1024 * BLOCK, BLOCK));
}

#[test]
fn inode_tables_are_found_without_a_descriptor() {
    each_case(&[EXT2, EXT3, EXT4, UNSUMMED], &DAMAGE, |volume, &damage| {
        let before = tables(volume);
        lose_descriptors(volume, damage);
        assert_same(&volume.fix_with_consent(), &volume.files);
        assert_eq!(tables(volume), before);
    });
}

#[test]
fn a_table_in_no_usual_place_is_found_by_its_inodes() {
    // Only directories lie in the first table, so the second is known by its checksums, or by its place in its group.
    each(&[EXT2, EXT4], |volume| {
        let (old, len) = (tables(volume), 16 * BLOCK);
        for (group, block) in [(0, 1008), (1, 2020)] {
            let place = number_after(&volume.ask(&format!("ffb 1 {block}")), "found:");
            assert_eq!(place, block, "the place is taken");
            volume.write(block * BLOCK, &volume.read(old[group] * BLOCK, len));
            volume.zero(old[group] * BLOCK, len);
            volume.edit(&format!("set_bg {group} inode_table {block}; set_bg {group} checksum calc"));
        }
        volume.prepare("stats");
        lose_descriptors(volume, Volume::zero);
        assert_same(&volume.fix_with_consent(), &volume.files);
        assert_eq!(tables(volume)[..2], [1008, 2020]);
    });
}

#[test]
fn a_descriptor_that_points_beside_its_table_is_corrected() {
    each(&["ext2 -N 256"], |volume| {
        volume.set_word(DESCRIPTORS + 8, 3000);
        volume.assert_fix_keeps_all();
    });
}

#[test]
fn the_superblock_of_a_single_group_is_worked_out() {
    let formats = ["ext2", "ext3 -I 128", "ext4", "ext4 -I 128", "ext4 -b 4096 -O ^has_journal", "ext4 -O inline_data"];
    // Its first sector; or all that lies before the spare descriptor blocks.
    let cases = [(DAMAGE[0], 512), (DAMAGE[1], 512), (DAMAGE[0], 2048)];
    each_case(&formats, &cases, |volume, &(damage, len)| {
        let geometry = volume.read(SUPERBLOCK, 8);
        damage(volume, SUPERBLOCK, len);
        assert_same(&volume.fix_at_a_loss("UUID"), &volume.files);
        assert_eq!(volume.read(SUPERBLOCK, 8), geometry);
        if can_mount() {
            let mount = Mount::new(volume.folder(), "image", "ro");
            assert_eq!(fs::read(mount.top.join(crate::tree::crowded_path(7))).unwrap().len(), 90);
        }
    });
}

#[test]
fn a_superblock_is_worked_out_when_its_backups_are_gone_too() {
    for format in ["ext2", "ext4"] {
        let volume = Volume::filled_to(20 << 20, format);
        let (geometry, uuid) = (volume.read(SUPERBLOCK, 8), volume.read(SUPERBLOCK + 0x68, 16));
        [SUPERBLOCK, 8193 * BLOCK].into_iter().for_each(|at| volume.zero(at, 1024));
        assert_same(&volume.fix_at_a_loss("UUID"), &volume.files);
        assert_eq!(volume.read(SUPERBLOCK, 8), geometry);
        assert_eq!(volume.read(SUPERBLOCK + 0x68, 16) == uuid, format == "ext4", "only a journal repeats the UUID");
    }
}

#[test]
fn groups_of_an_unusual_size_are_not_guessed_at() {
    let volume = Volume::blank();
    fs::create_dir(volume.path("source")).unwrap();
    fs::write(volume.path("source/file"), contents("file", 9 << 20)).unwrap();
    e2fsprogs::format(volume.folder(), 14 << 20, "ext4 -g 7168");
    [SUPERBLOCK, 7169 * BLOCK].into_iter().for_each(|at| volume.zero(at, 1024));
    volume.assert_refused("no sound backup");
}

#[test]
fn a_journal_is_kept_though_its_inode_is_gone_with_the_superblock() {
    each(&["ext3", "ext4 -O ^flex_bg"], |volume| {
        let (journal, last) = (volume.inode_at("<8>"), volume.block("<8>", 1023));
        volume.zero(journal, 256);
        volume.zero(SUPERBLOCK, 512);
        assert_same(&volume.fix_at_a_loss("UUID"), &volume.files);
        assert_eq!(volume.block("<8>", 1023), last);
    });
}
