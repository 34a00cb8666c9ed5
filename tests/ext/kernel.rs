//! Volumes that the kernel has written to. Each test sets up one situation; `workloads` has the random ones.

use std::fs::{self, File};
use std::os::unix::fs::{FileExt, symlink};
use std::path::Path;

use rustix::fs::{FallocateFlags, XattrFlags, fallocate, setxattr, syncfs};

use crate::activity::largest_size;
use crate::e2fsprogs::{format, settle};
use crate::files::{self, Files, assert_same, contents};
use crate::mount::{Mount, can_mount};
use crate::tree;
use crate::volume::{Volume, fails};

const JOURNALLED: [(&str, &str); 7] = [
    ("ext3", "data=journal"),
    ("ext4", "defaults"),
    ("ext4 -O ^metadata_csum,^64bit,uninit_bg", "journal_checksum"),
    ("ext4 -b 4096 -O orphan_file,metadata_csum_seed,large_dir", "defaults"),
    ("ext4 -O inline_data,ea_inode", "defaults"),
    ("ext4 -O bigalloc -C 8192", "defaults"),
    ("ext4 -g 512 -O meta_bg,^resize_inode", "defaults"),
];

/// The image, as a power cut would leave it once all is synced.
fn snapshot(volume: &Volume, mount: &Mount) -> Volume {
    let files = files::read(&mount.top);
    // The first sync may leave the freeing of blocks to a later transaction.
    (0..2).for_each(|_| syncfs(File::open(&mount.top).unwrap()).unwrap());
    let mut copy = volume.copy();
    copy.files = files;
    copy
}

#[track_caller]
fn each_mounted(kinds: &[(&str, &str)], test: impl Fn(&Volume, Mount)) {
    if !can_mount() {
        return;
    }
    let failed = kinds.iter().filter(|(options, mount_options)| {
        println!("\n== {options}, mounted with {mount_options}");
        let volume = Volume::blank();
        format(volume.folder(), 16 << 20, &format!("{options} -N 1024"));
        fails(|| test(&volume, Mount::new(volume.folder(), "image", mount_options)))
    });
    let failed = Vec::from_iter(failed);
    assert!(failed.is_empty(), "failed on {failed:#?}");
}

/// Makes, moves, shortens and deletes things, so that directories and maps have the marks of use.
fn work(top: &Path) {
    tree::plain(top);
    for number in 0..500 {
        fs::write(top.join(format!("many/größe-{number:060}")), contents("more", number)).unwrap();
    }
    tree::islands(&top.join("islands"), 400, 4096);
    syncfs(File::open(top).unwrap()).unwrap();
    (0..500).step_by(3).for_each(|number| fs::remove_file(top.join(format!("many/größe-{number:060}"))).unwrap());
    fs::rename(top.join("docs/deep"), top.join("many/deep")).unwrap();
    fs::remove_dir(top.join("vacant")).unwrap();
    symlink("x".repeat(80), top.join("middling-link")).unwrap();

    let open = |path| File::options().write(true).open(top.join(path)).unwrap();
    open("big").set_len(20_000).unwrap();
    open("tiny").set_len(9000).unwrap();
    // Not every format allows these.
    let _ = fallocate(open("alpha"), FallocateFlags::KEEP_SIZE, 0, 100_000);
    let _ = fallocate(open("islands"), FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE, 9000, 900_000);
    for path in ["alpha", "beta", "docs"] {
        setxattr(top.join(path), "user.short", b"red", XattrFlags::empty()).unwrap();
        setxattr(top.join(path), "user.längër", &[7; 400], XattrFlags::empty()).unwrap();
    }
    for path in ["alpha", "beta", "docs", "big"] {
        let _ = setxattr(top.join(path), "user.huge", &[9; 20_000], XattrFlags::empty());
    }
}

/// Our repair keeps what that of e2fsck does, and what the kernel showed.
#[track_caller]
fn assert_recovers(snapshot: &Volume) {
    let peer = snapshot.copy();
    settle(peer.folder());
    snapshot.assert_only_pending();
    let found = snapshot.fix();
    assert_same(&found, &peer.read_back());
    // debugfs misreads the length of inline data.
    let starts = |files: &Files| {
        Files::from_iter(snapshot.files.iter().map(|(path, written)| {
            (path.clone(), files[path].iter().chain(&[0; 9000]).take(written.len()).copied().collect())
        }))
    };
    assert_same(&starts(&found), &snapshot.files);
}

#[test]
fn an_unmounted_volume_is_clean() {
    each_mounted(
        &[&JOURNALLED[..], &[("ext2", "defaults"), ("ext4 -O ^has_journal", "defaults")]].concat(),
        |volume, mount| {
            work(&mount.top);
            drop(mount);
            volume.assert_clean();
        },
    );
}

#[test]
fn a_copy_of_an_idle_volume_has_only_pending_work() {
    each_mounted(&JOURNALLED, |volume, mount| {
        work(&mount.top);
        assert_recovers(&snapshot(volume, &mount));
    });
}

#[test]
fn a_copy_of_an_idle_volume_without_a_journal_has_no_error() {
    each_mounted(&[("ext2", "defaults"), ("ext4 -O ^has_journal", "defaults")], |volume, mount| {
        work(&mount.top);
        let snapshot = snapshot(volume, &mount);
        assert_same(&snapshot.refresh(), &snapshot.files);
    });
}

#[test]
fn files_that_are_deleted_but_open_are_pending_work() {
    each_mounted(&JOURNALLED, |volume, mount| {
        work(&mount.top);
        fs::create_dir(mount.top.join("gone")).unwrap();
        let paths = ["alpha", "big", "islands", "small", "gone"].map(|path| mount.top.join(path));
        let _open = paths.each_ref().map(|path| File::open(path).unwrap());
        paths.iter().for_each(|path| fs::remove_file(path).or_else(|_| fs::remove_dir(path)).unwrap());
        assert_recovers(&snapshot(volume, &mount));
    });
}

#[test]
fn a_value_inode_goes_with_the_last_file_that_uses_it() {
    each_mounted(
        &[("ext4 -O ea_inode", "defaults"), ("ext4 -O ea_inode,orphan_file -I 128", "defaults")],
        |volume, mount| {
            let mut open = Vec::new();
            // One value is shared with a file that stays, and one between two that go.
            for (path, byte) in [("stays", 1), ("a", 1), ("b", 2), ("c", 2), ("d", 3)] {
                let path = mount.top.join(path);
                open.push(File::create(&path).unwrap());
                setxattr(&path, "user.huge", &[byte; 9000], XattrFlags::empty()).unwrap();
            }
            ["a", "b", "c", "d"].iter().for_each(|path| fs::remove_file(mount.top.join(path)).unwrap());
            let snapshot = snapshot(volume, &mount);
            snapshot.assert_only_pending();
            assert_same(&snapshot.fix(), &snapshot.files);
            assert!(snapshot.ask("ea_list stays").contains("user.huge (9000)"));
        },
    );
}

#[test]
fn files_of_the_largest_size_are_healthy() {
    let kinds = ["ext3", "ext3 -b 4096", "ext4 -O ^huge_file", "ext4 -b 4096"].map(|kind| (kind, "defaults"));
    each_mounted(&kinds, |volume, mount| {
        let [sparse, mut full] = ["sparse", "full"].map(|path| File::create(mount.top.join(path)).unwrap());
        let largest = largest_size(&mut full);
        sparse.set_len(largest).unwrap();
        full.write_all_at(b"end", largest - 3).unwrap();
        drop((sparse, full, mount));
        volume.assert_clean();
    });
}

#[test]
fn a_user_s_own_lost_and_found_is_healthy() {
    each_mounted(&JOURNALLED[4..5], |volume, mount| {
        fs::remove_dir(mount.top.join("lost+found")).unwrap();
        fs::write(mount.top.join("lost+found"), "mine").unwrap();
        drop(mount);
        assert_eq!(volume.expect(0, &["check"]), "image: clean.\n");
        volume.expect_no_write(0, &["fix"]);
    });
}

#[test]
fn encrypted_files_raise_no_alarm() {
    each_mounted(&[("ext4 -O encrypt", "test_dummy_encryption")], |volume, mount| {
        work(&mount.top);
        let snapshot = snapshot(volume, &mount);
        drop(mount);
        volume.assert_clean();
        // Without the key, debugfs cannot read the files back.
        snapshot.assert_only_pending();
        snapshot.expect(1, &["fix"]);
        snapshot.assert_clean();
    });
}

#[test]
fn a_mounted_image_is_not_repaired() {
    each_mounted(&JOURNALLED[1..2], |volume, _mount| {
        assert!(volume.expect(8, &["fix"]).contains("mounted"));
    });
}
