//! Records, names, dot entries and hash indexes.

use crate::files::{assert_same, holder};
use crate::raw::BLOCK;
use crate::tree::crowded_path;
use crate::volume::{BOTH, EXT2, EXT4, UNSUMMED, Volume, each, each_case, each_edit};

const LENGTH: u64 = 4;
const NAME_LENGTH: u64 = 6;
const KIND: u64 = 7;
const NAME: u64 = 8;

#[test]
fn a_wrong_field_of_a_record_is_restored() {
    let cases: [(&str, u64, &[u8]); _] = [
        ("note", LENGTH, &[0, 0]),
        ("note", LENGTH, &[13, 0]),
        ("note", LENGTH, &[0xF0, 0xFF]),
        ("note", LENGTH, &[24, 0]),
        ("plan", LENGTH, &[8, 0]),
        ("..", LENGTH, &[7, 0]),
        (".", LENGTH, &[0, 0]),
        ("note", NAME_LENGTH, &[0]),
        ("note", NAME_LENGTH, &[200]),
        ("note", KIND, &[2]),
        ("deep", KIND, &[1]),
        ("note", KIND, &[99]),
        ("note", 0, &[0xFF, 0xFF]),
        ("deep", 0, &[0xFF, 0xFF]),
        (".", 0, &[12]),
        (".", 0, &[0]),
        ("..", 0, &[11]),
        ("..", 0, &[0xFF, 0xFF]),
        (".", NAME, b"x"),
        ("..", NAME, b"xy"),
    ];
    each_case(BOTH, &cases, |volume, (name, field, bytes)| {
        volume.write(volume.entry_at("docs", name) + field, bytes);
        volume.assert_fix_restores();
    });
}

#[test]
fn a_second_name_that_a_record_covers_comes_back() {
    each(BOTH, |volume| {
        volume.prepare("mkdir pair; ln alpha pair/one; ln alpha pair/two; ln beta pair/six; sif alpha links_count 3; sif beta links_count 2");
        volume.write(volume.entry_at("pair", "one") + LENGTH, &[24, 0]);
        volume.assert_fix_keeps_all();
    });
}

#[test]
fn a_slash_or_a_zero_in_a_name_is_replaced() {
    each_case(&[EXT2], b"/\0", |volume, byte| {
        volume.write(volume.entry_at("docs", "note") + NAME + 1, &[*byte]);
        let rest = volume.others_intact(volume.fix(), &["docs/note"]);
        assert_eq!(holder(&rest, &volume.files["docs/note"]), "docs/n.te");
    });
}

#[test]
fn a_damaged_name_is_not_given_up_to_supply_a_dangling_entry() {
    each(&[EXT2], |volume| {
        volume.edit("ln alpha spare");
        volume.set_word(volume.entry_at("/", "spare"), 99_999);
        volume.write(volume.entry_at("docs", "note") + NAME + 1, b"/");
        assert_eq!(holder(&volume.fix_at_a_loss("/spare"), &volume.files["docs/note"]), "docs/n.te");
    });
}

#[test]
fn two_files_with_one_name_are_both_kept() {
    each(BOTH, |volume| {
        volume.write(volume.entry_at("docs", "plan") + NAME, b"note");
        let rest = volume.others_intact(volume.fix(), &["docs/plan"]);
        assert!(holder(&rest, &volume.files["docs/plan"]).starts_with("docs/"), "{:?}", rest.keys());
    });
}

#[test]
fn a_second_entry_with_the_same_name_and_inode_is_removed() {
    each(BOTH, |volume| {
        volume.edit("ln docs/note docs/also");
        volume.write(volume.entry_at("docs", "also") + NAME, b"note");
        volume.assert_fix_keeps_all();
    });
}

#[test]
fn names_that_differ_only_in_case_are_parted_where_case_is_ignored() {
    each(&["ext4 -N 256 -O casefold"], |volume| {
        volume.prepare("sif docs flags 0x40080000");
        volume.write(volume.entry_at("docs", "plan") + NAME, b"NOTE");
        let rest = volume.others_intact(volume.fix(), &["docs/plan"]);
        assert_ne!(holder(&rest, &volume.files["docs/plan"]), "docs/NOTE");
    });
}

#[test]
fn the_files_of_an_overwritten_block_are_kept() {
    let cases = [("docs", 0, false), ("docs", 0, true), ("many", 2, false), ("many", 2, true), ("/", 0, true)];
    each_case(BOTH, &cases, |volume, &(folder, logical, is_junk)| {
        let damage = if is_junk { Volume::scramble } else { Volume::zero };
        damage(volume, volume.block_at(folder, logical), BLOCK);
        let found = volume.fix();
        for (path, contents) in &volume.files {
            assert!(found.values().any(|kept| kept == contents), "{path} is lost");
        }
    });
}

#[test]
fn a_hole_in_a_directory_is_closed() {
    each_edit(BOTH, &["punch lost+found 3 4", "punch lost+found 0 0", "punch vacant 0"], Volume::assert_fix_keeps_all);
}

#[test]
fn a_missing_place_for_the_checksum_is_made() {
    each(&[EXT4], |volume| {
        let (last, end) = (volume.entry_at("docs", "plan"), volume.block_at("docs", 0) + BLOCK);
        volume.write(last + LENGTH, &(end - last).to_le_bytes()[..2]);
        volume.zero(end - 12, 12);
        volume.assert_fix_restores();
    });
}

#[test]
fn a_broken_index_costs_no_name() {
    // The reserved word, the hash, the length, the depth, the limit, the count, then blocks and a hash.
    let bytes = [
        (24, 9),
        (28, 7),
        (28, 2),
        (29, 3),
        (30, 1),
        (32, 5),
        (34, 0),
        (34, 2),
        (36, 0),
        (36, 99),
        (44, 1),
        (43, 0xFF),
    ];
    each_case(BOTH, &bytes, |volume, &(offset, value)| {
        volume.write(volume.block_at("many", 0) + offset, &[value]);
        volume.assert_fix_keeps_all();
    });
}

#[test]
fn an_overwritten_root_of_an_index_costs_no_name() {
    each_case(BOTH, &[Volume::zero, Volume::scramble], |volume, damage| {
        damage(volume, volume.block_at("many", 0), BLOCK);
        volume.assert_fix_keeps_all();
    });
}

#[test]
fn an_index_that_no_longer_leads_to_its_names_is_noticed() {
    each_edit(&[EXT2, UNSUMMED], &["ssv hash_seed random"], Volume::assert_fix_keeps_all);
}

#[test]
fn an_index_without_its_flag_costs_no_name() {
    each_edit(&[EXT4], &["sif many flags 0x80000"], Volume::assert_fix_keeps_all);
}

#[test]
fn a_name_for_a_deleted_file_is_removed() {
    each_case(BOTH, &["alpha".into(), crowded_path(7)], |volume, path| {
        volume.edit(&format!("kill_file {path}; sif {path} links_count 0"));
        let mut expected = volume.files.clone();
        expected.remove(path);
        assert_same(&volume.fix_with_consent(), &expected);
    });
}
