//! Pointers and extent trees that lead astray.

use crate::files::{Files, assert_same, contents};
use crate::raw::{BLOCK, DESCRIPTORS, MAP};
use crate::volume::{BOTH, EXT2, EXT4, EXTENTS, UNSUMMED, Volume, each, each_case, each_edit};

/// Asserts that the blocks of `path` in `lost` read as zeros, and that all else is as it was. Gives what is in lost+found.
#[track_caller]
fn assert_hole(volume: &Volume, mut found: Files, path: &str, lost: std::ops::Range<usize>) -> Vec<Vec<u8>> {
    let mut expected = volume.files.clone();
    expected
        .get_mut(path)
        .unwrap()
        .chunks_mut(BLOCK as usize)
        .take(lost.end)
        .skip(lost.start)
        .for_each(|block| block.fill(0));
    let rescued = found.extract_if(.., |path, _| path.starts_with("lost+found/#")).map(|(_, data)| data).collect();
    assert_same(&found, &expected);
    rescued
}

#[test]
fn a_wrong_pointer_finds_its_block_again() {
    let slots =
        ["beta block[0]", "beta block[2]", "beta block[4]", "docs block[0]", "big block[IND]", "big block[DIND]"];
    let cases = slots.map(|slot| [0, 3, 4000, 99_999].map(|block| format!("sif {slot} {block}")));
    each_case(&[EXT2], cases.as_flattened(), |volume, command| {
        volume.edit(command);
        volume.assert_fix_restores();
    });
}

#[test]
fn a_pointer_beyond_the_end_is_cleared() {
    let cases = ["sif alpha block[9] 99999", "sif alpha block[TIND] 99999", "sif empty block[0] 4000"];
    each_edit(&[EXT2], &cases, Volume::assert_fix_restores);
}

#[test]
fn a_pointer_into_another_file_finds_its_block_again() {
    each_case(&[EXT2], &[("alpha", "beta"), ("beta", "alpha"), ("beta", "docs")], |volume, (thief, victim)| {
        volume.edit(&format!("sif {thief} block[1] {}", volume.block(victim, 0)));
        volume.assert_fix_restores();
    });
}

#[test]
fn a_wild_pointer_without_a_trace_of_its_block_leaves_a_hole() {
    each(&[EXT2], |volume| {
        let block = volume.block("beta", 2);
        volume.edit(&format!("sif beta block[2] 99999; freeb {block}; zap_block {block}"));
        assert!(assert_hole(volume, volume.fix_at_a_loss("/beta"), "beta", 2..3).is_empty());
    });
}

#[test]
fn an_overwritten_table_finds_its_blocks_again() {
    each_case(&[EXT2], &[Volume::zero, Volume::scramble], |volume, damage| {
        damage(volume, volume.stat("big", "(IND):") * BLOCK, BLOCK);
        volume.assert_fix_restores();
    });
}

#[test]
fn a_file_with_a_hole_finds_more_blocks_again_than_a_plan_has_rounds() {
    let mut volume = Volume::filled_to(16 << 20, "ext2 -N 256");
    std::fs::write(volume.path("long"), crate::files::contents("long", 800 << 10)).unwrap();
    volume.prepare("write long long; punch long 700 720");
    volume.zero(volume.stat("long", "(IND):") * BLOCK + 64, BLOCK - 64);
    assert!(volume.fix_with_consent() == volume.files);
}

// As words of the map, the header of an extent root is 0 to 2, and its first entry 3 to 5.

#[test]
fn the_root_of_an_extent_tree_is_rebuilt() {
    let cases = [
        "sif beta block[0] 0x10000",
        "sif beta block[0] 0xF30A",
        "sif beta block[0] 0x9F30A",
        "sif beta block[1] 99",
        "sif beta block[1] 0x10004",
        "sif sparse block[1] 4",
        "sif sparse block[1] 0x70004",
        "sif sparse block[0] 0x1F30A",
        "sif docs block[0] 0",
    ];
    each_edit(&[UNSUMMED], &cases, Volume::assert_fix_restores);
}

#[test]
fn a_wrong_extent_finds_its_blocks_again() {
    let words = [(3, 77), (4, 0), (4, 2), (4, 900), (4, 0x1_0005), (5, 0), (5, 3), (5, 4000), (5, 99_999)];
    each_case(EXTENTS, &words, |volume, (word, value)| {
        volume.set_word(volume.inode_at("beta") + MAP + 4 * word, *value);
        volume.assert_fix_restores();
    });
}

#[test]
fn a_wrong_branch_finds_its_node_again() {
    each_case(EXTENTS, &[(4, 0), (4, 99_999), (7, 3), (6, 5)], |volume, (word, value)| {
        volume.set_word(volume.inode_at("sparse") + MAP + 4 * word, *value);
        volume.assert_fix_restores();
    });
}

#[test]
fn a_leaf_whose_magic_number_is_overwritten_keeps_its_file_whole() {
    each_case(EXTENTS, &[[0, 0], [0xFF, 0xFF], [0x5A, 0xC3]], |volume, magic| {
        volume.write(volume.first_node("sparse"), magic);
        volume.assert_fix_restores();
    });
}

/// The kernel turns an extent into a branch without clearing its last two bytes.
#[test]
fn stale_bits_in_the_unused_field_of_a_branch_are_no_damage() {
    for options in ["ext4 -N 256", "ext4 -N 256 -O ^metadata_csum"] {
        let mut volume = Volume::filled_to(80 << 20, options);
        volume.edit("sif sparse block[5] 0x10000");
        volume.remember();
        volume.assert_clean();
        volume.expect_no_write(0, &["fix", "--allow-loss"]);

        // Nor do they mislead the repair of the header.
        volume.edit("sif sparse block[1] 0x30004");
        volume.assert_fix_restores();
    }
}

#[test]
fn a_damaged_leaf_is_rebuilt() {
    // The magic number and count, the capacity and depth, and the second extent's length and start.
    let words = [(0, 0), (1, 0x3_0001), (7, 50), (8, 99_999)];
    each_case(EXTENTS, &words, |volume, (word, value)| {
        volume.set_word(volume.first_node("sparse") + 4 * word, *value);
        volume.assert_fix_keeps_all();
    });
}

#[test]
fn a_wrong_field_in_a_file_with_holes_is_restored() {
    // The depth of the leaf, then the length and the start of its tenth extent.
    each_case(&[UNSUMMED], &[(4, 1 << 16), (124, -1), (128, 1), (128, -1)], |volume, &(offset, change)| {
        let at = volume.first_node("sparse") + offset;
        volume.set_word(at, volume.word(at).wrapping_add_signed(change));
        volume.assert_fix_restores();
    });
}

#[test]
fn the_size_shows_where_the_last_extent_belongs() {
    each(&[UNSUMMED], |volume| {
        let leaf = volume.word(volume.inode_at("sparse") + MAP + 28) * BLOCK;
        volume.set_word(leaf + 12 * (volume.word(leaf) >> 16), 777_777);
        volume.assert_fix_restores();
    });
}

#[test]
fn an_extent_that_has_lost_its_place_between_holes_goes_to_lost_and_found() {
    each_case(&[UNSUMMED], &[0, 9000], |volume, logical| {
        volume.set_word(volume.first_node("sparse") + 24, *logical);
        let rescued = assert_hole(volume, volume.fix_at_a_loss("/sparse"), "sparse", 2..3);
        assert_eq!(rescued, [contents("island 1", 1000)]);
    });
}

#[test]
fn a_lost_leaf_leaves_a_hole() {
    each_case(&[EXT4], &[Volume::zero, Volume::scramble], |volume, damage| {
        let second_leaf = volume.word(volume.inode_at("sparse") + MAP + 24) as usize;
        damage(volume, volume.first_node("sparse"), BLOCK);
        let rescued = assert_hole(volume, volume.fix_at_a_loss("/sparse"), "sparse", 0..second_leaf);
        assert!(rescued[0].starts_with(&contents("island 0", 1000)));
    });
}

#[test]
fn a_tree_that_leads_to_itself_ends() {
    each(&[UNSUMMED], |volume| {
        let node = volume.first_node("sparse");
        volume.set_word(node, 0x1_F30A);
        volume.set_word(node + 4, 0x1_0054);
        volume.set_word(node + 16, node / BLOCK);
        volume.set_word(node + 20, 0);
        assert!(volume.others_intact(volume.fix_with_consent(), &["sparse"]).contains_key("sparse"));
    });
}

#[test]
fn of_two_files_that_share_all_their_blocks_the_owner_keeps_them() {
    let formats = [EXT2, EXT4, "ext4 -N 256 -O bigalloc -C 4096"];
    each_case(&formats, &["beta", "big", "sparse"], |volume, path| {
        volume.edit(&format!("copy_inode {path} empty"));
        let rest = volume.others_intact(volume.fix_at_a_loss("/empty"), &["empty"]);
        assert_eq!(Vec::from_iter(rest.keys()), ["empty"]);
    });
}

#[test]
fn whole_tables_of_shared_blocks_are_copied_at_once() {
    let mut volume = Volume::filled_to(16 << 20, "ext2 -N 256");
    let contents = Vec::from_iter((0..800 * 1024_u32).map(|at| (at % 251 + 1) as u8));
    std::fs::write(volume.path("long"), &contents).unwrap();
    volume.prepare("write long long");
    volume.edit("copy_inode long empty");
    let report = volume.expect(1, &["fix", "-y"]);
    assert!(report.contains("shares 256 blocks with another file"), "{report}");
    volume.assert_peer_accepts();
    let found = volume.read_back();
    assert!(found["long"] == contents && found["empty"] == contents);
}

#[test]
fn without_room_for_a_copy_one_file_keeps_the_blocks() {
    each(BOTH, |volume| {
        volume.fill_up();
        volume.edit("copy_inode big empty");
        let found = volume.others_intact(volume.fix_at_a_loss("free"), &["big", "empty"]);
        assert!(found.values().any(|contents| *contents == volume.files["big"]));
    });
}

#[test]
fn a_file_that_lies_on_the_inode_table_is_moved_off_it() {
    each_case(&[EXT2, EXT4], &["alpha"], |volume, path| {
        let (start, table) = (volume.block(path, 0), volume.word(DESCRIPTORS + 8));
        let word = if volume.stat(path, "Flags:") == 0 { 0 } else { 5 };
        volume.edit(&format!("sif {path} block[{word}] {table}; freeb {start} 3; zap_block {start}"));
        assert_eq!(volume.others_intact(volume.fix_with_consent(), &[path]).len(), 1);
    });
}
