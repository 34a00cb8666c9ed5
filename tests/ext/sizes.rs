//! Volumes that are larger than their file, their partition or their device.

use std::fs::{self, File};

use crate::files::assert_same;
use crate::mount::can_mount;
use crate::programs::{REPAIR, run};
use crate::raw::{BLOCK, SUPERBLOCK};
use crate::volume::{EXT2, EXT4, UNSUMMED, Volume, each, each_case};

const KINDS: &[&str] = &[
    EXT2,
    EXT4,
    UNSUMMED,
    "ext4 -g 256 -N 1024 -O meta_bg,^resize_inode,^has_journal",
    "ext2 -g 256 -N 1024 -O sparse_super2",
    "ext4 -N 256 -O bigalloc,^has_journal -C 4096",
];
/// Within the last group, between two, and within a group's first blocks.
const FREE_ENDS: &[u64] = &[(4 << 20) - 512, 3073 * BLOCK, 3074 * BLOCK];
const START: usize = 1 << 20;

fn cut(volume: &Volume, size: u64) {
    File::options().write(true).open(volume.path("image")).unwrap().set_len(size).unwrap();
}

/// Runs a fix on the image as the first of two partitions, and shows that it writes nowhere else.
fn fix_in_partition(volume: &Volume, code: i32, options: &[&str]) -> String {
    let image = volume.bytes();
    fs::write(volume.path("disk"), [&[0; START][..], &image, &[7; START]].concat()).unwrap();
    fs::write(volume.path("table"), format!("2048,{}\n{},1024\n", image.len() / 512, 2048 + image.len() / 512))
        .unwrap();
    assert_eq!(run(volume.folder(), "sh", &["-c", "sfdisk -q disk < table"]).code, 0);
    let before = fs::read(volume.path("disk")).unwrap();
    let outcome = run(volume.folder(), REPAIR, &[&["fix", "disk"], options].concat());
    assert_eq!(outcome.code, code, "{}", outcome.text);
    let (after, end) = (fs::read(volume.path("disk")).unwrap(), START + image.len());
    assert!(before[..START] == after[..START] && before[end..] == after[end..]);
    fs::write(volume.path("image"), &after[START..end]).unwrap();
    outcome.text
}

#[track_caller]
fn assert_fits(volume: &Volume) {
    assert!(volume.word(SUPERBLOCK + 4) * BLOCK <= volume.bytes().len() as u64);
    volume.assert_clean();
    volume.assert_backups_agree();
}

#[test]
fn a_file_that_lacks_only_free_space_grows_unasked() {
    each_case(KINDS, FREE_ENDS, |volume, &size| {
        cut(volume, size);
        volume.expect_no_write(4, &["check"]);
        volume.expect(1, &["fix"]);
        assert_eq!(volume.bytes().len(), 4 << 20);
        assert_fits(volume);
        assert_same(&volume.read_back(), &volume.files);
        volume.expect(0, &["undo"]);
        assert_eq!(volume.bytes().len() as u64, size);
    });
}

#[test]
fn a_volume_that_lacks_only_free_space_shrinks_to_its_partition_unasked() {
    each_case(KINDS, FREE_ENDS, |volume, &size| {
        cut(volume, size);
        fix_in_partition(volume, 1, &[]);
        assert_fits(volume);
        assert_same(&volume.read_back(), &volume.files);
    });
}

#[test]
fn a_volume_shrinks_to_its_device_and_a_copy_of_that_grows() {
    each(if can_mount() { &[EXT4] } else { &[] }, |volume| {
        cut(volume, 3500 * BLOCK);
        let script = format!(
            "DEVICE=$(losetup -f --show image) || exit 99; trap 'losetup -d $DEVICE' EXIT; \
             {REPAIR} fix -o copy $DEVICE; {REPAIR} fix --undo-file undo $DEVICE"
        );
        let outcome = run(volume.folder(), "sh", &["-c", &script]);
        assert_eq!(outcome.code, 1, "{}", outcome.text);
        assert_fits(volume);
        assert_same(&volume.read_back(), &volume.files);
        assert_eq!(fs::metadata(volume.path("copy")).unwrap().len(), 4 << 20);
    });
}

#[test]
fn a_file_that_was_cut_is_named_and_keeps_its_start() {
    each_case(KINDS, &["file", "partition"], |volume, &holder| {
        fs::write(volume.path("film"), crate::files::contents("film", 1_500_000)).unwrap();
        volume.prepare("write film film");
        cut(volume, volume.block_at("film", 1400));
        let refusal =
            if holder == "file" { volume.expect_no_write(4, &["fix"]) } else { fix_in_partition(volume, 4, &[]) };
        assert!(refusal.contains("/film had"), "{refusal}");
        if holder == "file" {
            volume.expect(1, &["fix", "-y"])
        } else {
            fix_in_partition(volume, 1, &["-y"])
        };
        assert_fits(volume);
        let rest = volume.others_intact(volume.read_back(), &["film"]);
        let (kept, lost) = rest["film"].split_at(1400 * BLOCK as usize);
        assert!(volume.files["film"].starts_with(kept) && lost.iter().all(|&byte| byte == 0));
    });
}

#[test]
fn an_empty_journal_that_was_cut_is_replaced_unasked() {
    for (options, holder) in
        ["ext2", "ext4 -O ^flex_bg,^has_journal"].into_iter().flat_map(|it| [(it, "file"), (it, "partition")])
    {
        println!("\n== {options}, {holder}");
        let volume = Volume::filled_to(12 << 20, &format!("{options} -g 512 -E resize=16384"));
        // So that it lies behind the files.
        volume.must("tune2fs -J size=4,location=6000 image");
        cut(&volume, volume.block_at("<8>", 3000));
        let _ = if holder == "file" { volume.expect(1, &["fix"]) } else { fix_in_partition(&volume, 1, &[]) };
        assert_fits(&volume);
        assert_same(&volume.read_back(), &volume.files);
        assert!(volume.ask("stats -h").contains("has_journal"));
    }
}

#[test]
fn a_file_whose_inode_was_cut_is_named() {
    each_case(&[EXT2], &["file", "partition"], |volume, &holder| {
        volume.prepare("copy_inode empty <250>; seti <250>; ln <250> far");
        cut(volume, 3000 * BLOCK);
        let refusal =
            if holder == "file" { volume.expect_no_write(4, &["fix"]) } else { fix_in_partition(volume, 4, &[]) };
        assert!(refusal.contains("/far"), "{refusal}");
        if holder == "file" {
            volume.expect(1, &["fix", "-y"])
        } else {
            fix_in_partition(volume, 1, &["-y"])
        };
        assert_fits(volume);
        assert!(volume.others_intact(volume.read_back(), &["far"]).is_empty());
    });
}

#[test]
fn inodes_that_outlive_their_group_get_other_numbers() {
    // These have so few inodes to a group that the files reach into the last one.
    each(&["ext4 -g 512 -N 128", "ext4 -g 512 -N 128 -O ^metadata_csum,uninit_bg"], |volume| {
        fs::write(volume.path("text"), "text").unwrap();
        let fillers = Vec::from_iter((0..50).map(|number| format!("write /dev/null filler-{number}")));
        let removals = Vec::from_iter((0..50).map(|number| format!("rm filler-{number}")));
        let far = "mkdir far; mkdir far/inner; write text far/file; ln far/file second; sif second links_count 2";
        volume.prepare(&format!("{}; {far}; {}", fillers.join("; "), removals.join("; ")));
        assert!(volume.inode("far") > 112);
        cut(volume, 3500 * BLOCK);
        fix_in_partition(volume, 1, &[]);
        assert_fits(volume);
        assert_same(&volume.read_back(), &volume.files);
        assert_eq!(volume.inode("second"), volume.inode("far/file"));
    });
}

#[test]
fn a_volume_does_not_shrink_past_inodes_that_must_keep_their_numbers() {
    each(&[&format!("{EXT4} -O stable_inodes")], |volume| {
        volume.prepare("copy_inode empty <250>; seti <250>; ln <250> far");
        cut(volume, 3000 * BLOCK);
        assert!(fix_in_partition(volume, 8, &["-y"]).contains("copy it to a file"));
        volume.expect(1, &["fix"]);
        assert_same(&volume.read_back(), &volume.files);
    });
}
