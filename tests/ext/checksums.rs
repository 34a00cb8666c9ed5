//! With metadata_csum, a checksum tells which bit has flipped.

use crate::raw::{BLOCK, DESCRIPTORS, MAP, SUPERBLOCK};
use crate::volume::{EXT4, UNSUMMED, Volume, each, each_case};

const SUMMED: &[&str] = &[EXT4, "ext4 -N 256 -O metadata_csum_seed"];

type Place = (&'static str, fn(&Volume) -> u64);

fn assert_flips_back(formats: &[&str], places: &[Place]) {
    each_case(formats, places, |volume, (_, address)| {
        volume.flip(address(volume), 2);
        volume.assert_fix_restores();
    });
}

fn add_attribute_block(volume: &mut Volume) -> u64 {
    volume.prepare(&format!("ea_set alpha user.long {}", "v".repeat(300)));
    volume.stat("alpha", "File ACL:") * BLOCK
}

#[test]
fn a_flipped_bit_that_only_a_checksum_shows_is_flipped_back() {
    let places: [Place; _] = [
        ("label", |_| SUPERBLOCK + 0x78),
        ("owner", |volume| volume.inode_at("alpha") + 2),
        ("size", |volume| volume.inode_at("alpha") + 4),
        ("generation", |volume| volume.inode_at("docs") + 0x64),
        ("extent in an inode", |volume| volume.inode_at("beta") + MAP + 20),
        ("extent in a block", |volume| volume.first_node("sparse") + 12 + 8),
        ("name", |volume| volume.entry_at("docs", "note") + 9),
        ("hash in an index", |volume| volume.block_at("many", 0) + 41),
        ("short link", |volume| volume.inode_at("short-link") + MAP),
    ];
    assert_flips_back(SUMMED, &places);
}

#[test]
fn a_wrong_checksum_is_rewritten() {
    let places: [Place; _] = [
        ("superblock", |_| SUPERBLOCK + 0x3FC),
        ("descriptor", |_| DESCRIPTORS + 0x1E),
        ("block bitmap", |_| DESCRIPTORS + 0x18),
        ("inode bitmap", |_| DESCRIPTORS + 0x1A),
        ("inode, low half", |volume| volume.inode_at("alpha") + 0x7C),
        ("inode, high half", |volume| volume.inode_at("alpha") + 0x82),
        ("extent block", |volume| volume.first_node("sparse") + BLOCK - 4),
        ("directory block", |volume| volume.block_at("docs", 0) + BLOCK - 4),
        ("index block", |volume| volume.block_at("many", 0) + BLOCK - 4),
    ];
    assert_flips_back(&[EXT4], &places);
    assert_flips_back(&[UNSUMMED], &places[1..2]);
    assert_flips_back(&["ext4 -N 256 -I 128"], &places[4..5]);
}

#[test]
fn a_flipped_bit_in_an_attribute_block_is_flipped_back() {
    each_case(&[EXT4], &[16, 50, BLOCK - 9], |volume, offset| {
        let block = add_attribute_block(volume);
        volume.flip(block + offset, 0);
        volume.assert_fix_restores();
    });
}

#[test]
fn a_changed_uuid_costs_no_file() {
    each(&[EXT4, UNSUMMED], |volume| {
        volume.scramble(SUPERBLOCK + 0x68, 16);
        volume.assert_fix_keeps_all();
    });
}
