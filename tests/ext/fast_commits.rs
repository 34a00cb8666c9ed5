//! Fast commits that the kernel writes. A copy of the mounted image stands for a power cut.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::Path;

use rustix::fs::{FallocateFlags, fallocate, syncfs};

use crate::e2fsprogs::format;
use crate::files::{self, Files, assert_same, contents};
use crate::mount::{Mount, can_mount};
use crate::programs::run;
use crate::raw::{BLOCK, number_after};
use crate::tree;
use crate::volume::Volume;

const KINDS: [&str; 6] = [
    "",
    "-b 4096 -O orphan_file",
    "-O ^metadata_csum,^64bit,^flex_bg,uninit_bg -g 1024 -I 128",
    "-O inline_data",
    "-O bigalloc -C 4096",
    "-O ^extent,^64bit",
];

/// Runs `work` behind a full commit, on a filled volume. Gives the image as it is then, with the files that it shows.
/// Any program's `sync` makes a full commit, so this is repeated until a check reports `record`.
fn crashed(options: &str, record: &str, work: impl Fn(&Path)) -> Volume {
    let mut attempts = (0..5).map(|_| crashed_once(options, &work));
    let has_record = |volume: &Volume| volume.expect(4, &["check", "--verbose"]).contains(record);
    attempts.find(has_record).expect("the kernel makes no such fast commit")
}

fn crashed_once(options: &str, work: impl Fn(&Path)) -> Volume {
    let volume = Volume::blank();
    format(volume.folder(), 40 << 20, &format!("ext4 -N 512 -O fast_commit -J size=16,fast_commit_size=512 {options}"));
    let mount = Mount::new(volume.folder(), "image", "commit=600");
    tree::plain(&mount.top);
    (0..2).for_each(|_| syncfs(File::open(&mount.top).unwrap()).unwrap());
    work(&mount.top);
    let mut copy = volume.copy();
    copy.files = files::read(&mount.top);
    copy
}

/// Writes and syncs. If that changes the inode, it commits every change of names so far.
fn write(top: &Path, path: &str, at: u64, len: usize) {
    let file = File::options().write(true).create(true).truncate(false).open(top.join(path)).unwrap();
    file.write_all_at(&contents(&format!("new {path} {at}"), len), at).unwrap();
    file.sync_all().unwrap();
}

/// debugfs misreads the length of inline data.
fn mounted_files(volume: &Volume) -> Files {
    files::read(&Mount::new(volume.folder(), "image", "ro").top)
}

/// The replay is pending work, needs no consent, and gives what the kernel showed. `record` is among what it does.
#[track_caller]
fn assert_replays(record: &str, work: impl Fn(&Path)) {
    for options in KINDS.into_iter().filter(|_| can_mount()) {
        println!("\n== {options}");
        let volume = crashed(options, record, &work);
        volume.assert_only_pending();
        volume.fix();
        assert_same(&mounted_files(&volume), &volume.files);
    }
}

#[test]
fn new_files_come_back_as_with_e2fsck() {
    if !can_mount() {
        return;
    }
    let volume = crashed("-b 4096", "the new file new-0", |top| {
        (0..8).for_each(|number| write(top, &format!("docs/new-{number}"), 0, 9000));
        fs::hard_link(top.join("alpha"), top.join("docs/second")).unwrap();
        fs::rename(top.join("small"), top.join("docs/moved")).unwrap();
        write(top, "beta", 20_000, 5000);
    });
    assert!(volume.ask("logdump").contains("ADD_RANGE"));
    let peer = volume.copy();
    run(peer.folder(), "e2fsck", &["-y", "-E", "journal_only", "image"]);
    let found = volume.fix();
    assert_same(&found, &peer.read_back());
    assert_same(&found, &volume.files);
}

#[test]
fn names_are_made_moved_and_removed() {
    assert_replays("[fast_deletion]", |top| {
        let rename = |from: &str, to: &str| fs::rename(top.join(from), top.join(to)).unwrap();
        fs::create_dir_all(top.join("new/inner")).unwrap();
        fs::hard_link(top.join("alpha"), top.join("new/inner/second")).unwrap();
        rename("big", "new/big");
        rename("docs/note", "sparse");
        fs::remove_file(top.join("twin")).unwrap();
        write(top, "beta", 5000, 10);
        // More than a block holds, or an inode. Some leave a directory with an index, and some join it.
        for number in 0..30 {
            rename(&tree::crowded_path(number), &format!("docs/deep/{number:050}"));
        }
        rename("small", "many/small");
        fs::remove_dir(top.join("vacant")).unwrap();
        fs::remove_file(top.join("docs/plan")).unwrap();
        write(top, "beta", 5010, 20);
    });
}

#[test]
fn a_number_that_is_used_again_brings_nothing_of_its_earlier_file() {
    assert_replays("the new file again", |top| {
        for len in [40_000, 9000, 2000] {
            fs::remove_file(top.join("big")).unwrap();
            write(top, "big", 0, len);
        }
        fs::remove_file(top.join("big")).unwrap();
        write(top, "again", 30_000, 1000);
        fs::remove_dir(top.join("vacant")).unwrap();
        write(top, "vacant", 0, 3000);
    });
}

#[test]
fn ranges_are_added_and_deleted() {
    assert_replays("a fast commit writes /big", |top| {
        let open = |path| File::options().write(true).open(top.join(path)).unwrap();
        let hole = FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE;
        fallocate(open("sparse"), hole, 90_000, 1 << 20).unwrap();
        // With pointers, the one is not allowed and the other makes a full commit. On some kernels it always does.
        if fallocate(open("beta"), FallocateFlags::empty(), 0, 100_000).is_ok() {
            open("sparse").set_len(50_000).unwrap();
        }
        open("sparse").sync_all().unwrap();
        // Enough extents to split leaves, at their ends and within.
        for first in [1 << 20, (1 << 20) + 8192] {
            let file = open("alpha");
            (0..400).for_each(|island| file.write_all_at(b"island", first + island * 16384).unwrap());
            file.sync_all().unwrap();
        }
        fallocate(open("alpha"), hole, 2 << 20, 3 << 20).unwrap();
        (0..8).for_each(|number| fallocate(open("big"), hole, 20_000 + number * 30_000, 13_000).unwrap());
        write(top, "beta", 40_000, 5000);
        write(top, "beta", 70 << 20, 10);
        ["alpha", "big"].iter().for_each(|path| open(path).sync_all().unwrap());
    });
}

/// Three commits that each make a file, and the address of the name in one of them.
fn three_commits(name: &str) -> (Volume, u64) {
    let volume = crashed("", "the new file first", |top| {
        ["first", "second", "third"].iter().for_each(|path| write(top, path, 0, 3000))
    });
    let end = number_after(&volume.must("dumpe2fs -h image"), "Total journal blocks:");
    let place = (end - 511..end - 500).map(|block| volume.block_at("<8>", block)).find_map(|at| {
        Some(at + volume.read(at, BLOCK).windows(name.len()).position(|bytes| bytes == name.as_bytes())? as u64)
    });
    (volume, place.expect("the kernel has made no such fast commit"))
}

#[test]
fn a_torn_commit_is_left_out() {
    if can_mount() {
        let (mut volume, at) = three_commits("third");
        volume.flip(at, 0);
        volume.files.remove("third");
        volume.assert_only_pending();
        volume.assert_fix_keeps_all();
    }
}

#[test]
fn commits_behind_a_damaged_one_are_given_up_only_with_consent() {
    if can_mount() {
        let (mut volume, at) = three_commits("second");
        volume.flip(at, 0);
        volume.files.retain(|path, _| path != "second" && path != "third");
        assert_same(&volume.fix_at_a_loss("a fast commit is damaged"), &volume.files);
    }
}

#[test]
fn other_repairs_leave_alone_what_a_commit_has_taken() {
    if can_mount() {
        let (volume, _) = three_commits("first");
        // The resize inode needs a new block, before the commits are applied.
        volume.zero(volume.inode_at("<7>"), 128);
        assert_same(&volume.fix_with_consent(), &volume.files);
    }
}
