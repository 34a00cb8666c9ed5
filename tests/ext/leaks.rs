//! A repair gives nobody another's data, or a way to it, and seals no loss unasked.

use std::fs;

use crate::files::{Files, holder};
use crate::raw::BLOCK;
use crate::volume::{BOTH, EXT2, EXT4, UNSUMMED, Volume, each, each_case};

fn has_part_of(data: &[u8], of: &[u8]) -> bool {
    data.chunks(BLOCK as usize).any(|block| of.chunks(BLOCK as usize).any(|other| block.starts_with(other)))
}

/// Asserts that only root can read each file in lost+found, and gives them.
#[track_caller]
fn lost_and_found(volume: &Volume, found: &Files) -> Files {
    let kept = Files::from_iter(found.clone().into_iter().filter(|(path, _)| path.starts_with("lost+found/#")));
    assert!(volume.ask("stat lost+found").contains("Mode:  0700"));
    kept
}

#[test]
fn a_zeroed_table_is_no_hole_unasked_and_its_data_is_kept() {
    each(&[EXT2], |volume| {
        // With a second file in the same state, the place of a stretch no longer shows whose it is.
        fs::write(volume.path("big"), &volume.files["big"]).unwrap();
        volume.prepare("write big other; sif other uid 1000; sif lost+found mode 040755");
        for path in ["big", "other"] {
            volume.zero(volume.stat(path, "(IND):") * BLOCK, BLOCK);
        }
        let found = volume.fix_with_consent();
        let all = found.values().flat_map(|data| data.chunks(BLOCK as usize));
        let wanted = &volume.files["big"][100 * BLOCK as usize..][..BLOCK as usize];
        assert_eq!(all.filter(|block| *block == wanted).count(), 2);
        lost_and_found(volume, &found);
    });
}

#[test]
fn a_hole_where_the_block_count_says_that_data_lay_needs_consent() {
    each(&[EXT2], |volume| {
        let block = volume.block("beta", 2);
        volume.edit(&format!("sif beta block[2] 0; freeb {block}; zap_block {block}"));
        volume.edit(&format!("sif beta block[3] 0; freeb {}", block + 1));
        volume.edit(&format!("sif beta block[1] 0; freeb {}", block - 1));
        assert_eq!(volume.fix_at_a_loss("/beta")["beta"][BLOCK as usize..4 * BLOCK as usize], [0; 3 * BLOCK as usize]);
    });
}

#[test]
fn a_lost_pointer_does_not_take_the_block_of_a_lost_inode() {
    each(&[EXT2], |volume| {
        volume.prepare("sif beta uid 1000; sif alpha uid 1001; sif alpha mode 0100600");
        // The first block of `beta` is gone, and those of `alpha` lie right before it.
        let (first, inode) = (volume.block("beta", 0), volume.inode_at("alpha"));
        volume.edit(&format!("sif beta block[0] 0; sif beta block[1] 0; freeb {}", first + 1));
        volume.zero(inode, 256);
        let found = volume.fix_with_consent();
        assert!(!has_part_of(&found["beta"], &volume.files["alpha"]));
    });
}

#[test]
fn a_file_that_points_at_another_users_blocks_gets_no_copy() {
    each_case(&[EXT2, EXT4, UNSUMMED], &[("alpha", "beta"), ("beta", "big")], |volume, (thief, victim)| {
        volume.prepare(&format!("sif {thief} uid 1000; sif {victim} uid 1001"));
        let (own, word) = (volume.block(thief, 0), if volume.stat(thief, "Flags:") == 0 { 0 } else { 5 });
        volume.edit(&format!("sif {thief} block[{word}] {}; freeb {own} 5", volume.block(victim, 0)));
        let found = volume.others_intact(volume.fix_at_a_loss(thief), &[thief]);
        assert!(!has_part_of(&found[*thief], &volume.files[*victim]));
    });
}

#[test]
fn blocks_that_two_users_claim_equally_well_go_to_neither() {
    each(&[EXT2, UNSUMMED], |volume| {
        ["beta", "empty"].iter().for_each(|path| fs::write(volume.path(path), &volume.files[*path]).unwrap());
        volume.prepare("write beta one; write empty gap; write empty two; write empty three; write empty four");
        volume.edit("copy_inode one two; copy_inode one four; kill_file one; unlink one");
        volume.edit(&format!("setb {} 5; sif two uid 1000; sif four uid 1001", volume.block("two", 0)));
        let found = volume.fix_at_a_loss("/two");
        assert!(["two", "four"].iter().all(|path| !has_part_of(&found[*path], &volume.files["beta"])));
        holder(&lost_and_found(volume, &found), &volume.files["beta"]);
    });
}

#[test]
fn a_folder_that_points_at_another_folders_block_gets_its_own_back() {
    each(BOTH, |volume| {
        let word = if volume.stat("vacant", "Flags:") == 0 { 0 } else { 5 };
        volume.edit(&format!("sif docs/deep block[{word}] {}", volume.block("docs", 0)));
        volume.assert_fix_restores();
    });
}

#[test]
fn an_entry_that_leads_to_another_users_file_is_removed() {
    each(&[EXT2], |volume| {
        volume.prepare("sif docs uid 1000; sif docs/note uid 1000; sif docs/plan uid 1000; sif beta uid 1001");
        volume.edit("ln beta docs/revived");
        assert_eq!(volume.fix_at_a_loss("/docs/revived"), volume.files);
    });
}

#[test]
fn a_deleted_name_does_not_come_back_for_another_users_file() {
    each(&[EXT2], |volume| {
        volume.prepare("sif docs uid 1000; sif beta uid 1001; ln beta docs/old; unlink docs/old");
        volume.remove_name("beta");
        let found = volume.others_intact(volume.fix(), &["beta"]);
        assert!(holder(&found, &volume.files["beta"]).starts_with("lost+found/#") && found.len() == 1);
    });
}

#[test]
fn a_name_whose_inode_is_gone_does_not_get_a_nameless_file() {
    // The bitmap has lost the entry's inode as well, or was written before the nameless file was made.
    each_case(&[EXT2], &[false, true], |volume, &is_stale| {
        let (nameless, entry, own) = (volume.inode("beta"), volume.entry_at("docs", "note"), volume.inode("docs/note"));
        let is_free = |inode: &u64| *inode > 11 && volume.ask(&format!("testi <{inode}>")).contains("not in use");
        volume.set_word(entry, (0..8).map(|bit| nameless ^ 1 << bit).find(is_free).unwrap());
        volume.remove_name("beta");
        let forgotten = if is_stale { nameless } else { own };
        volume.edit(&format!("clri <{own}>; freei <{forgotten}>"));
        let found = volume.fix_with_consent();
        assert!(found.get("docs/note").is_none_or(|data| *data != volume.files["beta"]));
    });
}

#[test]
fn a_name_does_not_get_a_nameless_file_that_is_one_bit_away_by_chance() {
    // The entry is newer than its inode, where a file was deleted before. Or too many names are lost for flipped bits.
    each_case(&[EXT2], &[true, false], |volume, &was_deleted| {
        let (nameless, entry) = (volume.inode("beta"), volume.entry_at("docs", "note"));
        let is_free = |inode: &u64| *inode > 11 && volume.ask(&format!("testi <{inode}>")).contains("not in use");
        let stored = (0..8).rev().map(|bit| nameless ^ 1 << bit).find(is_free).unwrap();
        volume.set_word(entry, stored);
        volume.remove_name("beta");
        match was_deleted {
            true => drop(volume.edit(&format!("sif <{stored}> dtime 1700000000"))),
            false => volume.remove_name("alpha"),
        }
        let found = volume.fix_with_consent();
        assert!(found.get("docs/note").is_none_or(|data| *data != volume.files["beta"]));
    });
}

#[test]
fn a_name_that_is_one_bit_from_its_own_file_does_not_get_the_nameless_one() {
    each(&[EXT2], |volume| {
        let names = ["alpha", "beta", "big", "empty", "sparse"];
        let mut pairs = names.into_iter().flat_map(|own| names.map(|other| (own, other)));
        let is_near = |(own, other): &(&str, &str)| (volume.inode(own) ^ volume.inode(other)).count_ones() == 1;
        let (own, other) = pairs.find(is_near).unwrap();
        let (inode, entries) = (volume.inode(own), [own, other].map(|name| volume.entry_at("/", name)));
        volume.set_word(entries[0], inode ^ 1 << 20);
        volume.set_word(entries[1], inode);
        assert!(volume.fix_with_consent()[own] == volume.files[own]);
    });
}

#[test]
fn a_hole_is_not_filled_from_the_file_that_has_taken_its_block() {
    each(&[EXT2], |volume| {
        volume.prepare("sif docs/note uid 1000; sif docs/note mode 0100600");
        let (secret, taken) = (volume.block("docs/note", 0), volume.block("beta", 1));
        volume.edit(&format!("sif docs/note block[0] {taken}; sif beta block[1] 0"));
        volume.fix_at_a_loss("/beta");
        assert_ne!(volume.block("beta", 1), secret);
    });
}

#[test]
fn data_that_is_taken_for_a_table_of_pointers_is_not_cleared() {
    each(&[EXT2], |volume| {
        fs::write(volume.path("short"), vec![7; 14 * BLOCK as usize]).unwrap();
        volume.prepare("write short short");
        volume.edit(&format!("sif short block[IND] {}", volume.block("beta", 1)));
        assert_eq!(volume.fix()["beta"], volume.files["beta"]);
    });
}
