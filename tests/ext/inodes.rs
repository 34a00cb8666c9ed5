//! The fields of inodes, and inodes that are gone.

use crate::files::assert_same;
use crate::raw::MAP;
use crate::volume::{BOTH, EXT2, EXT4, Volume, each, each_case, each_edit};

const INLINE: &[&str] = &["ext4 -N 256 -O inline_data"];

#[test]
fn counts_are_recomputed() {
    let cases = [
        "sif alpha links_count 5",
        "sif alpha links_count 0",
        "sif twin links_count 1",
        "sif docs links_count 9",
        "sif docs links_count 0",
        "sif <2> links_count 0",
        "sif big blocks 2",
        "sif alpha blocks 0",
        "sif short-link blocks 2",
        "sif docs blocks 88",
    ];
    each_edit(BOTH, &cases, Volume::assert_fix_restores);
}

#[test]
fn fields_with_one_right_value_get_it() {
    let cases = [
        "sif alpha dtime 1600000000",
        "sif alpha faddr 7",
        "sif alpha extra_isize 3",
        "sif alpha file_acl 99999",
        "sif pipe size 5",
        "sif terminal flags 0x10",
        "sif docs size 5",
        "sif many size 1024",
        "sif short-link size 3",
        "sif short-link size 300",
        "sif long-link size 9",
        "sif long-link size 2000",
    ];
    each_edit(BOTH, &cases, Volume::assert_fix_restores);
}

#[test]
fn a_wrong_mode_is_restored_from_the_entry_and_the_contents() {
    let cases = [
        "sif alpha mode 0644",
        "sif alpha mode 040644",
        "sif alpha mode 020644",
        "sif alpha mode 0120644",
        "sif docs mode 0100755",
        "sif docs mode 0170755",
        "sif <2> mode 0100755",
        "sif short-link mode 0100777",
        "sif long-link mode 040777",
    ];
    each_edit(BOTH, &cases, Volume::assert_fix_restores);
}

#[test]
fn a_directory_whose_mode_says_regular_file_keeps_every_path() {
    each_case(BOTH, &["docs", "docs/deep", "many", "vacant"], |volume, path| {
        volume.write(volume.inode_at(path), &0o100755_u16.to_le_bytes());
        volume.assert_fix_keeps_all();
    });
}

#[test]
fn a_wrong_flag_is_put_right() {
    let (encrypted, indexed, imagic, extents, inline, casefolded) = (11, 12, 13, 19, 28, 30);
    let on_file = [encrypted, indexed, imagic, extents, inline, casefolded].map(|flag| ("beta", flag));
    let on_others =
        [("docs", indexed), ("docs", extents), ("docs", inline), ("sparse", extents), ("short-link", extents)];
    each_case(BOTH, &[&on_file[..], &on_others].concat(), |volume, (path, flag)| {
        volume.edit(&format!("sif {path} flags {}", volume.stat(path, "Flags:") ^ 1 << flag));
        volume.assert_fix_restores();
    });
}

#[test]
fn an_impossible_size_comes_to_cover_the_data() {
    each_edit(BOTH, &["sif beta size 0x7000000000001388"], Volume::assert_fix_keeps_all);
    each_edit(BOTH, &["sif beta size 0", "sif beta size 1500"], |volume| {
        assert_same(&volume.fix_at_a_loss("/beta"), &volume.files);
    });
}

#[test]
fn a_checksum_confirms_the_size_that_the_data_suggests() {
    each_case(&[EXT4], &[0, 0xFFFF_FFFF, 0x5A17_C3E9], |volume, size| {
        volume.set_word(volume.inode_at("beta") + 4, *size);
        volume.assert_fix_restores();
    });
}

#[test]
fn a_large_file_turns_its_feature_on() {
    let volume = Volume::filled(EXT2);
    volume.edit("sif empty size 0x100000000; feature -large_file; unlink empty");
    assert!(volume.expect(4, &["check", "-v"]).contains("large_file"));
    volume.expect(1, &["fix"]);
    volume.assert_clean();
}

#[test]
fn so_does_a_large_resize_inode() {
    let volume = Volume::blank();
    crate::e2fsprogs::format(volume.folder(), 32 << 20, "ext2 -b 4096 -E resize=1000000");
    volume.edit("feature -large_file");
    volume.expect(1, &["fix"]);
    volume.assert_clean();
}

#[test]
fn a_link_without_a_target_is_given_up() {
    each(BOTH, |volume| {
        volume.zero(volume.inode_at("short-link") + MAP, 60);
        assert_eq!(volume.others_intact(volume.fix_at_a_loss("short-link"), &["short-link"]).len(), 0);
    });
}

#[test]
fn a_deleted_inode_gets_a_time_of_deletion() {
    each(&[EXT2, EXT4], |volume| {
        let inode = format!("<{}>", volume.inode("alpha"));
        volume.prepare("rm alpha");
        volume.edit(&format!("sif {inode} dtime 0"));
        volume.assert_fix_keeps_all();
    });
}

#[test]
fn inline_data_survives_wrong_flags_and_sizes() {
    let cases = [
        "feature -inline_data",
        "sif small flags 0",
        "sif small flags 0x10080000",
        "sif docs/deep flags 0",
        "sif docs/deep size 999",
        "sif docs/deep block[0] 11",
        "sif small blocks 8",
    ];
    each_edit(INLINE, &cases, Volume::assert_fix_restores);
}

#[test]
fn inline_data_gets_back_the_attribute_that_it_needs() {
    each_case(INLINE, &["tiny", "docs/deep"], |volume, path| {
        volume.zero(volume.inode_at(path) + 160, 96);
        assert_same(&volume.fix(), &volume.files);
    });
}

#[test]
fn a_broken_inline_directory_keeps_its_files() {
    each(INLINE, |volume| {
        volume.set_word(volume.inode_at("docs/deep") + MAP + 8, 0x0104_0003);
        volume.assert_fix_keeps_all();
    });
}

#[test]
fn a_directory_is_known_by_its_contents_where_entries_have_no_kinds() {
    each_edit(&["ext2 -N 256 -O ^filetype"], &["sif docs mode 0100755"], Volume::assert_fix_keeps_all);
}

#[test]
fn an_extent_at_the_very_end_of_a_file_s_range_is_moved_back_or_cut() {
    each_edit(&[EXT4], &["sif alpha block[3] 0xfffffffd"], Volume::assert_fix_keeps_all);
    each_edit(&[EXT4], &["sif alpha block[3] 0xfffffffd; sif alpha size 9000"], |volume| {
        // The file is then too long to read back.
        volume.expect(1, &["fix", "--allow-loss"]);
        volume.assert_peer_accepts();
    });
}
