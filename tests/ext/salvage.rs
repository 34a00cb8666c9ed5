//! Files that have lost their inode, their map or their name, and what is left to bring them back.

use std::fs;

use crate::files::{assert_same, holder};
use crate::raw::{BLOCK, MAP};
use crate::tree::crowded_path;
use crate::volume::{BOTH, EXT2, EXT3, EXT4, EXTENTS, UNSUMMED, Volume, each, each_case};

const INODE: u64 = 256;

impl Volume {
    /// Puts a block through the journal, which keeps a copy of it.
    fn log_block(&mut self, at: u64) {
        fs::write(self.path("logged"), self.read(at / BLOCK * BLOCK, BLOCK)).unwrap();
        self.prepare(&format!("jo; jw -b {} logged; jc", at / BLOCK));
    }
}

#[test]
fn an_erased_inode_is_rebuilt_around_its_blocks() {
    each_case(BOTH, &["alpha", "beta", "big", "docs/note"], |volume, path| {
        volume.zero(volume.inode_at(path), INODE);
        assert_same(&volume.fix_at_a_loss(path), &volume.files);
        // Who was allowed to read it is not known.
        assert!(volume.ask(&format!("stat {path}")).contains("Mode:  0600"));
    });
}

#[test]
fn the_files_of_a_lost_block_of_inodes_are_told_apart() {
    each_case(BOTH, &[Volume::zero, Volume::scramble], |volume, damage| {
        damage(volume, volume.inode_at(&crowded_path(14)) / BLOCK * BLOCK, BLOCK);
        assert_same(&volume.fix_with_consent(), &volume.files);
    });
}

#[test]
fn an_inode_that_a_power_cut_lost_together_with_its_bitmaps_is_rebuilt() {
    each(BOTH, |volume| {
        let at = volume.inode_at("beta");
        volume.edit(&format!("freeb {} 5; freei beta", volume.block("beta", 0)));
        volume.zero(at, INODE);
        assert_same(&volume.fix_at_a_loss("/beta"), &volume.files);
    });
}

#[test]
fn data_that_cannot_be_told_apart_gets_no_name_but_is_kept() {
    each(BOTH, |volume| {
        // A block that ends like a file makes three pieces for two inodes.
        volume.zero(volume.block_at("alpha", 1) - 2, 2);
        volume.remember();
        ["alpha", "beta"].map(|path| volume.inode_at(path)).into_iter().for_each(|at| volume.zero(at, INODE));
        let rest = volume.others_intact(volume.fix_at_a_loss("/beta"), &["alpha", "beta"]);
        let kept = holder(&rest, &volume.files["alpha"]);
        assert!(kept.starts_with("lost+found/#") && rest.len() == 1, "{:?}", rest.keys());
        assert!(rest[kept].ends_with(&volume.files["beta"]));
    });
}

#[test]
fn a_file_without_a_trace_of_its_data_loses_its_name() {
    each(BOTH, |volume| {
        volume.edit(&format!("freeb {} 5", volume.block("beta", 0)));
        volume.zero(volume.block_at("beta", 0), 5 * BLOCK);
        volume.zero(volume.inode_at("beta"), INODE);
        assert_eq!(volume.others_intact(volume.fix_at_a_loss("/beta"), &["beta"]).len(), 0);
    });
}

#[test]
fn the_data_of_one_erased_inode_is_not_given_to_another() {
    each(BOTH, |volume| {
        let other = crowded_path(20);
        volume.edit(&format!("freeb {0}; zap_block {0}; clri {other}; clri beta", volume.block(&other, 0)));
        assert_eq!(volume.others_intact(volume.fix_at_a_loss(&other), &[&other]).len(), 0);
    });
}

#[test]
fn a_deleted_file_whose_blocks_are_still_marked_stays_deleted() {
    each(BOTH, |volume| {
        let block = volume.block("beta", 0);
        volume.prepare("rm beta");
        volume.edit(&format!("setb {block} 5"));
        volume.assert_fix_keeps_all();
    });
}

#[test]
fn an_extent_of_which_nothing_is_left_finds_its_blocks_again() {
    let cases = [(Volume::zero as fn(&Volume, u64, u64), 0, 60), (Volume::zero, 0, 4), (Volume::scramble, 12, 12)];
    each_case(EXTENTS, &cases, |volume, (damage, offset, len)| {
        damage(volume, volume.inode_at("beta") + MAP + offset, *len);
        volume.assert_fix_restores();
    });
}

#[test]
fn one_unowned_run_is_not_given_to_two_extents() {
    each(&[UNSUMMED], |volume| {
        let (one, other) = (crowded_path(3), crowded_path(20));
        volume.edit(&format!("freeb {}; setb 4000; zap_block -p 7 4000", volume.block(&one, 0)));
        volume
            .edit(&format!("freeb {}; sif {one} block[5] 99999; sif {other} block[5] 99999", volume.block(&other, 0)));
        let found = volume.fix_at_a_loss("many/");
        assert!(!found[&one].contains(&7) && !found[&other].contains(&7));
    });
}

#[test]
fn the_extents_behind_a_destroyed_sector_are_kept() {
    each_case(&[EXT4], &[Volume::zero, Volume::scramble], |volume, damage| {
        damage(volume, volume.first_node("sparse"), 512);
        let found = volume.fix_at_a_loss("/sparse");
        // The sector held the header and parts of 42 extents, which lie two blocks apart.
        assert!(found["sparse"][84 * BLOCK as usize..] == volume.files["sparse"][84 * BLOCK as usize..]);
    });
}

#[test]
fn the_journal_gives_back_an_inode() {
    each_case(&[EXT3, EXT4], &["sparse", "many", "short-link"], |volume, path| {
        let at = volume.inode_at(path);
        volume.log_block(at);
        let junk = volume.copy();
        volume.zero(at, INODE);
        volume.assert_fix_restores();
        junk.scramble(at, INODE);
        assert_same(&junk.fix_with_consent(), &volume.files);
    });
}

#[test]
fn the_journal_gives_back_the_latest_names() {
    each_case(&[EXT3, EXT4], &[Volume::zero, Volume::scramble], |volume, damage| {
        let at = volume.block_at("docs", 0);
        volume.log_block(at);
        volume.prepare("ln docs/note docs/renamed; unlink docs/note");
        volume.log_block(at);
        damage(volume, at, BLOCK);
        assert_same(&volume.fix_with_consent(), &volume.files);
    });
}

#[test]
fn a_name_in_the_slack_of_a_directory_comes_back() {
    each(BOTH, |volume| {
        // The entry of `note` lies in between.
        volume.prepare("rm docs/note");
        volume.edit("unlink docs/plan; unlink twin");
        volume.assert_fix_keeps_all();
    });
}

#[test]
fn several_entries_with_a_flipped_bit_each_find_their_inodes() {
    each(&[EXT2], |volume| {
        volume.flip(volume.entry_at("docs", "note") + 3, 2);
        volume.flip(volume.entry_at("/", "beta") + 2, 0);
        volume.assert_fix_restores();
    });
}

#[test]
fn the_journal_s_copy_of_a_deleted_file_does_not_replace_a_later_one() {
    each(&[EXT3], |volume| {
        let (at, first) = (volume.inode_at("beta"), volume.block("beta", 0));
        volume.log_block(at);
        fs::write(volume.path("later"), "a later file").unwrap();
        volume.prepare(&format!("rm beta; setb {first} 5; write later later; freeb {first} 5"));
        assert_eq!(volume.inode_at("later"), at);
        volume.zero(at, INODE);
        let plan = volume.expect_no_write(4, &["fix", "-v"]);
        assert!(plan.contains("/later") && !plan.contains("logged_inode"), "{plan}");
    });
}

#[test]
fn a_copy_that_is_older_than_the_name_does_not_get_it() {
    each(&[EXT3], |volume| {
        let (at, first, root) = (volume.inode_at("beta"), volume.block("beta", 0), volume.block_at("/", 0));
        let blocks = [at / BLOCK, root / BLOCK];
        fs::write(volume.path("logged"), blocks.map(|block| volume.read(block * BLOCK, BLOCK)).concat()).unwrap();
        volume.prepare(&format!("jo; jw -b {},{} logged; jc", blocks[0], blocks[1]));
        fs::write(volume.path("later"), "a later file").unwrap();
        volume.prepare(&format!("rm beta; setb {first} 5; write later later; freeb {first} 5"));
        assert_eq!(volume.inode_at("later"), at);
        // As if another file had got those blocks, and lost them.
        volume.edit(&format!("setb {first} 5"));
        volume.zero(at, INODE);
        assert!(!volume.fix_at_a_loss("/later").contains_key("later"));
    });
}

#[test]
fn a_blank_block_of_an_index_comes_back_from_the_journal() {
    each_case(&[EXT3, EXT4], &[0, 2], |volume, &logical| {
        let at = volume.block_at("many", logical);
        volume.log_block(at);
        volume.zero(at, BLOCK);
        // Only a file that lacks its name sends a fix to the journal.
        volume.remove_name("tiny");
        assert!(volume.expect(4, &["check", "-v"]).contains("logged_block"));
        volume.others_intact(volume.fix(), &["tiny"]);
    });
}

#[test]
fn checksums_give_a_lost_directory_all_its_blocks() {
    each(&[EXT4], |volume| {
        // With two lost, nothing else shows whose the blocks are.
        volume.edit("sif many generation 77");
        crate::e2fsprogs::index(volume.folder());
        volume.remember();
        let places = ["many", "docs"].map(|path| volume.inode_at(path));
        places.into_iter().for_each(|at| volume.zero(at, INODE));
        assert_same(&volume.fix_with_consent(), &volume.files);
        assert_eq!(volume.stat("many", "Flags:") & 0x1000, 0x1000);
    });
}
