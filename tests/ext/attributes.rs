//! Extended attributes, and quotas.

use std::fs;

use crate::e2fsprogs::settle;
use crate::files::contents;
use crate::raw::{BLOCK, SUPERBLOCK};
use crate::volume::{BOTH, Volume, each, each_case, each_edit};

const VALUE_INODES: &[&str] = &["ext4 -N 256 -O ea_inode"];
const QUOTAS: &[&str] = &["ext4 -N 256 -O quota,project", "ext2 -N 256 -O quota"];

/// Gives `alpha` one attribute in its inode and one in a block, which `beta` shares. Gives that block.
fn add_attributes(volume: &mut Volume) -> u64 {
    volume.edit(&format!("ea_set alpha user.short red; ea_set alpha user.long {}", "v".repeat(300)));
    let block = volume.stat("alpha", "File ACL:");
    volume.prepare(&format!("sif beta file_acl {block}"));
    block
}

fn add_value_inode(volume: &mut Volume) -> u64 {
    fs::write(volume.path("value"), contents("value", 1024)).unwrap();
    volume.prepare("ea_set -f value alpha user.huge");
    let inode = volume.word(volume.inode_at("alpha") + 164 + 4);
    assert_eq!(volume.stat(&format!("<{inode}>"), "Flags:") & 1 << 21, 1 << 21);
    inode
}

#[test]
fn volumes_with_shared_blocks_and_value_inodes_are_clean() {
    each(VALUE_INODES, |volume| {
        add_value_inode(volume);
        add_attributes(volume);
        volume.assert_clean();
    });
}

#[test]
fn the_header_and_hashes_of_a_block_are_restored() {
    // The magic number, the users, the count of blocks, and the first attribute's hash.
    each_case(BOTH, &[(0, 0), (4, 1), (4, 9), (8, 3), (44, 77)], |volume, &(offset, value)| {
        let block = add_attributes(volume);
        volume.set_word(block * BLOCK + offset, value);
        volume.assert_fix_restores();
    });
}

#[test]
fn attributes_turn_their_feature_on() {
    each(BOTH, |volume| {
        add_attributes(volume);
        volume.edit("feature -ext_attr");
        volume.assert_fix_restores();
    });
}

#[test]
fn an_overwritten_block_costs_only_its_attributes() {
    each_case(BOTH, &[0, 32], |volume, from| {
        let block = add_attributes(volume);
        volume.scramble(block * BLOCK + from, BLOCK - from);
        assert!(volume.fix_at_a_loss("/alpha") == volume.files);
        assert!(volume.ask("ea_list alpha").contains("user.short (3) = \"red\""));
    });
}

#[test]
fn a_value_outside_its_inode_costs_only_that_attribute() {
    each(&BOTH[..1], |volume| {
        add_attributes(volume);
        volume.set_word(volume.inode_at("alpha") + 164 + 8, 5000);
        assert!(volume.fix_at_a_loss("/alpha") == volume.files);
        assert!(volume.ask("ea_list alpha").contains("user.long (300)"));
    });
}

#[test]
fn a_block_that_is_also_a_file_s_data_is_parted_from_it() {
    each(&BOTH[..1], |volume| {
        let block = add_attributes(volume);
        volume.edit(&format!("sif empty block[0] {block}; sif empty size 1024; sif empty blocks 2"));
        volume.others_intact(volume.fix_with_consent(), &["empty"]);
        assert!(volume.ask("ea_list beta").contains("user.long (300)"));
    });
}

#[test]
fn the_fields_of_a_value_inode_are_restored() {
    let cases = ["sif INODE version 7", "sif INODE flags 0x80000", "sif INODE links_count 3", "feature -ea_inode"];
    each_case(VALUE_INODES, &cases, |volume, command| {
        let inode = add_value_inode(volume);
        volume.edit(&command.replace("INODE", &format!("<{inode}>")));
        volume.assert_fix_restores();
    });
}

#[test]
fn a_lost_value_inode_costs_only_its_attribute() {
    each(VALUE_INODES, |volume| {
        let inode = add_value_inode(volume);
        volume.edit(&format!("clri <{inode}>"));
        let rest = volume.others_intact(volume.fix_at_a_loss("/alpha"), &[]);
        assert_eq!(rest.len(), 1, "the value is not in lost+found");
    });
}

#[test]
fn a_wrong_pointer_finds_its_block_of_attributes_again() {
    each(BOTH, |volume| {
        volume.prepare(&format!("ea_set alpha user.long {}", "v".repeat(300)));
        volume.edit("sif alpha file_acl 99999");
        volume.assert_fix_restores();
    });
}

#[test]
fn quota_usage_follows_the_files() {
    let cases = ["sif big uid 1000; sif beta uid 1000; sif alpha uid 1001", "sif docs gid 0x7654321", "rm big"];
    each_edit(QUOTAS, &cases, |volume| assert!(volume.read_back() == volume.fix()));
    each_edit(&QUOTAS[..1], &["sif big projid 42"], Volume::assert_fix_keeps_all);
}

#[test]
fn a_broken_quota_file_is_rebuilt() {
    let cases = ["zap_block -f <3> 0", "zap_block -f <4> -p 0x55 1", "zap_block -f <3> 2", "clri <3>"];
    each_edit(&QUOTAS[..1], &cases, |volume| {
        assert!(volume.fix_with_consent() == volume.files);
        assert!(volume.ask("stats -h").contains("User quota inode"), "quotas are turned off");
    });
}

#[test]
fn project_quotas_are_not_turned_off_unasked() {
    each(&QUOTAS[..1], |volume| {
        let file = format!("<{}>", volume.word(SUPERBLOCK + 0x26C));
        volume.set_word(volume.block_at(&file, 0), 0);
        volume.assert_fix_keeps_all();
        assert!(volume.ask("stats -h").contains("Project quota inode"), "quotas are turned off");
        volume.zero(volume.block_at(&file, 0), BLOCK);
        volume.fix_at_a_loss("quotas of projects");
    });
}

#[test]
fn a_value_inode_that_points_back_as_lustre_s_do_is_healthy() {
    each(VALUE_INODES, |volume| {
        let (value, owner) = (add_value_inode(volume), volume.inode("alpha"));
        let fields = [format!("mtime @{owner}"), "atime @1700000000".into(), "ctime @1700000000".into()];
        fields.iter().for_each(|field| drop(volume.edit(&format!("sif <{value}> {field}"))));
        settle(volume.folder());
        volume.assert_clean();
    });
}
