//! Nothing that e2fsprogs makes raises an alarm.

use std::fs;

use crate::e2fsprogs::{complaint, format, index, settle};
use crate::tree;
use crate::volume::{BOTH, EXT2, EXT4, UNSUMMED, Volume, each, each_case, fails};

const MIB: u64 = 1 << 20;

/// Checks a volume with a varied tree for each set of options, before and after its directories are indexed.
#[track_caller]
fn assert_all_clean(size: u64, matrix: &[impl AsRef<str>]) {
    let volume = Volume::blank();
    tree::varied(&volume.path("source"));
    fs::write(volume.path("value"), [b'v'; 600]).unwrap();
    fs::write(volume.path("bad"), Vec::from_iter((5000..5300).map(|block| format!("{block}\n"))).concat()).unwrap();
    let check = |options: &str| {
        println!("\n== {options}");
        fs::write(volume.path("image"), "").unwrap();
        format(volume.folder(), size, options);
        // mke2fs gets some counts wrong, such as those of quotas.
        if complaint(volume.folder()).is_none() {
            volume.assert_clean();
        }
        volume.edit(tree::SPECIAL_FILES);
        if !options.contains("-r 0") {
            volume.edit("ea_set alpha user.colour red; ea_set docs user.größe 1; ea_set -f value beta user.long");
            volume.edit("ea_set -f value short-link trusted.long; ea_set -f value pipe trusted.long");
        }
        volume.edit("sif beta uid 70000; sif docs gid 5; rm big; rmdir vacant");
        index(volume.folder());
        volume.assert_clean();
    };
    let options = matrix.iter().map(AsRef::as_ref);
    let failed = Vec::from_iter(options.filter(|options| fails(|| check(options))));
    assert!(failed.is_empty(), "failed on {failed:#?}");
}

#[test]
fn every_block_size() {
    let sizes = (10..=16).map(|shift| 1 << shift);
    let matrix = sizes.flat_map(|size| ["ext2", "ext4"].map(|kind| format!("{kind} -b {size} -N 512")));
    assert_all_clean(160 * MIB, &Vec::from_iter(matrix));
}

#[test]
fn inode_sizes_and_old_formats() {
    let matrix = [
        "ext2 -r 0 -I 128",
        "ext2 -I 128 -O ^filetype,^dir_index,^sparse_super,^resize_inode",
        "ext3 -I 128",
        "ext4 -I 128",
        "ext4 -I 1024",
        "ext4 -b 4096 -I 4096 -N 256",
        "ext4 -O ^extent,^64bit",
        "ext4 -O ^has_journal,^huge_file,^dir_nlink,^extra_isize",
    ];
    assert_all_clean(32 * MIB, &matrix);
}

#[test]
fn layouts_of_groups() {
    let matrix = [
        "ext4 -O ^64bit,^flex_bg",
        "ext4 -E desc_size=128",
        "ext4 -g 256 -O meta_bg,^resize_inode",
        "ext4 -g 512 -O meta_bg,^resize_inode,^sparse_super,^flex_bg",
        "ext4 -g 1024 -O meta_bg,^resize_inode -E desc_size=1024",
        "ext2 -g 264 -O meta_bg,^resize_inode",
        "ext4 -O sparse_super2",
        "ext4 -O sparse_super2 -E num_backup_sb=1",
        "ext4 -O sparse_super2 -E num_backup_sb=0,packed_meta_blocks=1",
        "ext4 -g 512 -O sparse_super2,meta_bg,^resize_inode",
        "ext4 -g 1000 -N 200 -G 2",
        "ext4 -g 2056 -N 20000 -G 256",
        "ext4 -E packed_meta_blocks=1,lazy_itable_init=0",
        "ext2 -E stride=13,stripe_width=39",
        "ext2 -m 50 -E resize=4000000",
        "ext2 -l bad",
        "ext4 -l bad -g 5000",
    ];
    assert_all_clean(32 * MIB, &matrix);
}

#[test]
fn clusters() {
    let matrix = [
        "ext4 -O bigalloc -C 2048",
        "ext4 -O bigalloc -C 16384",
        "ext4 -O bigalloc -b 4096 -C 65536",
        "ext4 -O bigalloc -b 4096 -C 4096",
        "ext4 -O bigalloc,meta_bg,^resize_inode -C 4096 -g 256",
        "ext4 -O bigalloc,^flex_bg,^metadata_csum,inline_data,quota -C 4096 -g 2048",
    ];
    assert_all_clean(64 * MIB, &matrix);
}

#[test]
fn features() {
    let matrix = [
        "ext4 -O ^metadata_csum",
        "ext4 -O ^metadata_csum,uninit_bg",
        "ext4 -O ^metadata_csum,^64bit,uninit_bg,^flex_bg",
        "ext4 -O metadata_csum_seed,orphan_file",
        "ext4 -O inline_data",
        "ext2 -O inline_data -I 1024",
        "ext4 -O quota",
        "ext4 -O quota,project,ea_inode -b 4096",
        "ext2 -O quota -E quotatype=grpquota",
        "ext4 -O casefold,encrypt,verity,stable_inodes",
        "ext4 -O large_dir,fast_commit",
    ];
    assert_all_clean(32 * MIB, &matrix);
}

#[test]
fn multi_mount_protection() {
    // Any other tool would wait for many seconds before writing.
    let volume = Volume::blank();
    format(volume.folder(), 8 * MIB, "ext4 -O mmp");
    volume.assert_clean();
    // A checksum would show the next write to be damage.
    format(volume.folder(), 8 * MIB, "ext4 -O mmp,^metadata_csum");
    volume.assert_clean();
    let sequence = volume.word(1024 + 0x168) * 1024 + 4;
    // The mark of a running e2fsck.
    volume.set_word(sequence, 0xE24D_4D50);
    assert!(volume.expect_no_write(4, &["fix", "--allow-loss"]).contains("clear_mmp"));
}

#[test]
fn every_hash_with_and_without_sign() {
    let volume = Volume::blank();
    tree::varied(&volume.path("source"));
    format(volume.folder(), 8 * MIB, "ext4 -N 256");
    for hash in ["legacy", "half_md4", "tea"] {
        for (sign, seed) in [(1, "random"), (2, "random"), (1, "null")] {
            println!("{hash}, flags {sign}, seed {seed}");
            let copy = volume.copy();
            copy.edit(&format!("ssv def_hash_version {hash}; ssv flags {sign}; ssv hash_seed {seed}"));
            index(copy.folder());
            assert!(copy.ask("htree names").contains("Indirect levels: 1"));
            copy.assert_clean();
        }
    }
}

#[test]
fn directories_that_ignore_case() {
    let formats = ["ext4 -O casefold", "ext4 -O casefold -E encoding_flags=strict"];
    each(&formats, |volume| {
        let names =
            (0..60).map(|number| format!("mknod Mixed-CASE-{number}-{} p", ["Name", "Größe", "ÉTÉ"][number % 3]));
        volume.edit(&format!("sif vacant flags 0x40080000; cd vacant; {}", Vec::from_iter(names).join("; ")));
        index(volume.folder());
        assert!(volume.ask("htree vacant").contains("Root node dump"));
        volume.assert_clean();
    });
}

#[test]
fn after_resizing() {
    let formats = [EXT2, EXT4, "ext4 -g 256 -O meta_bg,^resize_inode", "ext4 -g 1024 -O sparse_super2"];
    each_case(&formats, &[&["9M"][..], &["70M", "6M"]], |volume, sizes| {
        for size in *sizes {
            volume.must(&format!("resize2fs -f image {size}"));
            // resize2fs leaves some volumes damaged.
            settle(volume.folder());
            volume.assert_clean();
        }
    });
}

#[test]
fn after_tuning() {
    let tune = |volume: &mut Volume, line: &&str| {
        volume.must(line);
        volume.assert_clean();
    };
    let lines = ["tune2fs -U random -L label -m 0 image", "tune2fs -Q usrquota,prjquota image", "tune2fs -I 512 image"];
    each_case(&[EXT2], &lines, tune);
    let lines = [
        "tune2fs -U random image",
        "tune2fs -O ^metadata_csum image",
        "tune2fs -O ^has_journal image",
        "tune2fs -O metadata_csum_seed -U random image",
        "resize2fs -s image",
    ];
    each_case(&[EXT4], &lines, tune);
    each_case(&[UNSUMMED], &["tune2fs -O metadata_csum image", "resize2fs -b image"], tune);
    each_case(&[EXT2], &["tune2fs -j image", "tune2fs -O extent,huge_file,dir_nlink image"], tune);
}

#[test]
fn what_an_earlier_volume_left_behind_is_not_brought_back() {
    // The same UUID makes even the old checksums right.
    each_case(BOTH, &[EXT4, UNSUMMED, "ext4 -b 4096", "ext4 -O sparse_super2,^resize_inode"], |volume, options| {
        let options = options.replace("-E resize=16384", "");
        format(volume.folder(), 4 * MIB, &format!("{options} -E nodiscard,lazy_itable_init=1,lazy_journal_init=1"));
        volume.assert_clean();
    });
}
