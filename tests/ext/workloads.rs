//! Seeded workloads on sparse volumes of several GiB. A kernel works on each until the power is cut, the volume is
//! repaired, and the kernel works on it again and unmounts it.
//!
//! `EXT_FIRST_SEED` and `EXT_SEEDS` choose other workloads, or more. The moment of a cut also depends on the
//! scheduler, so the folder of a workload that fails is kept.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::{FileExt, MetadataExt, symlink};
use std::path::{Path, PathBuf};

use fastrand::Rng;
use rustix::fs::{SeekFrom, lgetxattr, llistxattr, seek};

use crate::e2fsprogs::{complaint, format};
use crate::mount::{Mount, can_mount};
use crate::programs::{REPAIR, must, run};
use crate::volume::fails;
use crate::writers::{Session, has_guest};

const GIB: u64 = 1 << 30;

/// Options for mke2fs, and for mount.
type Kind = (&'static str, &'static str);

const ON_HOST: [Kind; 20] = [
    ("ext4 -b 4096", "defaults"),
    ("ext4", "nodelalloc"),
    ("ext4 -b 4096 -O ^has_journal", "defaults"),
    ("ext3", "data=journal"),
    ("ext4 -O inline_data,ea_inode", "defaults"),
    ("ext4 -b 4096 -O orphan_file,metadata_csum_seed,large_dir,ea_inode", "discard"),
    ("ext2 -b 4096 -I 128", "defaults"),
    ("ext4 -b 4096 -O bigalloc -C 65536", "defaults"),
    ("ext4 -b 2048 -O ^metadata_csum,^64bit,uninit_bg", "data=writeback,journal_async_commit"),
    ("ext4 -O meta_bg,^resize_inode,^flex_bg", "dioread_lock"),
    ("ext4 -b 4096 -O fast_commit", "defaults"),
    ("ext4 -b 4096 -O encrypt,stable_inodes", "test_dummy_encryption"),
    ("ext3 -b 4096 -I 128 -O ^filetype,^dir_index", "data=writeback"),
    ("ext4 -O bigalloc,inline_data,^metadata_csum -C 4096 -I 1024", "journal_checksum"),
    ("ext4 -O ^has_journal,^metadata_csum,uninit_bg,inline_data,ea_inode", "nodelalloc"),
    ("ext4 -b 4096 -O sparse_super2,^huge_file,^dir_nlink,^large_file", "data=journal"),
    ("ext4 -b 2048 -O ^extent,^64bit,orphan_file", "nombcache"),
    ("ext2", "defaults"),
    ("ext4 -b 4096 -I 512 -O inline_data -E stride=16,stripe_width=48", "data=writeback,noauto_da_alloc"),
    ("ext4 -I 128 -O ea_inode,^metadata_csum,^flex_bg", "defaults"),
];

/// These start small. Most outgrow their spare descriptor blocks, and so turn to meta_bg.
const IN_GUEST: [Kind; 8] = [
    ("ext4 -O quota,project,ea_inode -E resize=400000", "prjquota"),
    ("ext3 -b 4096 -O quota", "usrquota"),
    ("ext4 -O ^metadata_csum,^64bit,uninit_bg -E resize=400000", "defaults"),
    ("ext4 -b 4096 -O quota,orphan_file", "nodelalloc"),
    ("ext4 -b 2048 -O ^resize_inode,^flex_bg", "data=journal"),
    ("ext4 -b 4096 -O quota,^has_journal", "defaults"),
    ("ext4 -O meta_bg,^resize_inode,quota", "data=writeback"),
    ("ext3 -E resize=400000", "defaults"),
];

#[test]
fn workloads_of_this_machine_s_kernel_raise_no_alarm() {
    if can_mount() {
        each_workload(&ON_HOST, 8, |size| size, |session, _| session.on_host());
    }
}

#[test]
fn workloads_with_quotas_and_online_resizing_raise_no_alarm() {
    if can_mount() && has_guest() {
        each_workload(&IN_GUEST, 1, |_| 150 << 20, |session, size| session.in_guest(size));
    }
}

fn each_workload(kinds: &[Kind], quick: u64, first_size: fn(u64) -> u64, write: impl Fn(&Session, u64)) {
    let number = |name, usual| std::env::var(name).map_or(usual, |text| text.parse().unwrap());
    let first = number("EXT_FIRST_SEED", 0);
    let (mut failures, mut tally) = (Vec::new(), BTreeMap::<_, usize>::new());
    for seed in first..first + number("EXT_SEEDS", quick) {
        let (features, options) = kinds[seed as usize % kinds.len()];
        println!("\n== seed {seed}: {features}, mounted with {options}");
        let kept = tempfile::tempdir().unwrap();
        let (folder, size) = (kept.path(), Rng::with_seed(seed).u64(2 * GIB..5 * GIB) & !0xFFF);
        let is_journalled = !features.starts_with("ext2") && !features.contains("^has_journal");
        let has_failed = fails(|| {
            // A short journal comes round often.
            let journal = if is_journalled { "-J size=4" } else { "" };
            format(folder, first_size(size), &format!("{features} -N 4096 {journal}"));
            File::options().write(true).open(folder.join("image")).unwrap().set_len(size).unwrap();
            write(&Session { folder, options, seed: 2 * seed, ends_in_power_cut: true }, size * 3 / 4);
            *tally.entry(recover(folder, is_journalled)).or_default() += 1;
            write(&Session { folder, options, seed: 2 * seed + 1, ends_in_power_cut: false }, size);
            // Now and then the kernel itself gets a block count wrong.
            let (text, checked) = (complaint(folder), run(folder, REPAIR, &["check", "-v", "image"]));
            if let Some(text) = text {
                assert!(
                    text.contains("i_blocks is") && checked.text.contains("[block_count"),
                    "{text}{}",
                    checked.text
                );
                *tally.entry("miscounted by the kernel at the end").or_default() += 1;
            } else {
                assert_eq!(checked.text, "image: clean.\n");
            }
        });
        if has_failed {
            failures.push(format!("seed {seed}, in {}", kept.keep().display()));
        }
    }
    println!("{tally:#?}");
    assert!(failures.is_empty(), "failed on {failures:#?}");
}

/// Repairs the image after a power cut, and holds that against what `e2fsck -p` does. Gives the kind of outcome.
fn recover(folder: &Path, is_journalled: bool) -> &'static str {
    let peer = &folder.join("peer");
    fs::create_dir(peer).unwrap();
    must(folder, "cp", &["image", "peer"]);
    must(folder, "cp", &["image", "cut"]);
    symlink(REPAIR, folder.join("fsck.ext4")).unwrap();
    let ours = |option| run(folder, folder.join("fsck.ext4").to_str().unwrap(), &[option, "image"]);

    let found = ours("-nv");
    let [looked, preened] = ["-n", "-p"].map(|option| run(peer, "e2fsck", &[option, "image"]));
    let fixed = ours("-p");
    if preened.code > 1 && fixed.code > 1 {
        assert_eq!(ours("-y").code, 1);
        assert_eq!(complaint(folder), None);
        return "mended with consent, which e2fsck needs too";
    }
    assert!(fixed.code <= 1, "e2fsck -p mends it:\n{}\n{}", preened.text, fixed.text);
    assert_eq!(complaint(folder), None, "{}", fixed.text);
    // e2fsck 1.47.0 drops a whole journal if stale fast commits lie behind it.
    if preened.code > 1 || preened.text.contains("while recovering journal") {
        println!("{}", preened.text);
        return "mended, though e2fsck -p gives up";
    }
    // With a journal, e2fsck -p trusts the kernel and looks no further.
    let checked = run(peer, "e2fsck", &["-fn", "image"]);
    if checked.code != 0 && !checked.text.contains("Orphan file") {
        println!("{}", checked.text);
        return "mended, though e2fsck -p leaves errors";
    }
    if is_journalled {
        assert!(!found.text.contains("Errors:"), "{}", found.text);
        let (files, expected) = (inventory(folder), inventory(peer));
        let differing = files.keys().chain(expected.keys()).filter(|path| files.get(*path) != expected.get(*path));
        assert_eq!(Vec::from_iter(differing), [] as [&PathBuf; 0]);
    }
    // e2fsck also makes a full check if the backup of the superblock differs.
    let is_forced = looked.text.contains("check forced") || preened.text.contains("check forced");
    // With an orphan file, the backup differs unless an online resize has rewritten it.
    if !(is_journalled && is_forced || found.text.contains("[orphans_listed")) {
        assert_eq!([found.code, fixed.code], [looked.code, preened.code], "{}{}", preened.text, found.text);
    }
    if is_journalled { "only pending work" } else { "mended without a journal" }
}

/// A digest of all that the kernel shows of each file, by path.
fn inventory(folder: &Path) -> BTreeMap<PathBuf, u64> {
    let mount = Mount::new(folder, "image", "ro");
    let (mut found, mut folders) = (BTreeMap::new(), vec![mount.top.clone()]);
    while let Some(parent) = folders.pop() {
        for path in fs::read_dir(parent).unwrap().map(|entry| entry.unwrap().path()) {
            folders.extend(path.symlink_metadata().unwrap().is_dir().then(|| path.clone()));
            found.insert(path.strip_prefix(&mount.top).unwrap().into(), digest(&path));
        }
    }
    found
}

fn digest(path: &Path) -> u64 {
    let (mut hasher, status, mut buffer) = (DefaultHasher::new(), path.symlink_metadata().unwrap(), [0; 1 << 14]);
    (status.ino(), status.mode(), status.nlink(), status.uid(), status.gid(), status.len()).hash(&mut hasher);
    fs::read_link(path).ok().hash(&mut hasher);
    let mut names = buffer;
    let len = llistxattr(path, &mut names).unwrap();
    for name in names[..len].split(|&byte| byte == 0) {
        (name, lgetxattr(path, name, &mut buffer).ok().map(|len| &buffer[..len])).hash(&mut hasher);
    }
    // An encrypted file does not open. Of the others, the start of each stretch of data stands for the rest.
    if let Some(file) = status.is_file().then(|| File::open(path).ok()).flatten() {
        let _ = rustix::fs::fadvise(&file, 0, None, rustix::fs::Advice::Random);
        let mut end = 0;
        while let Ok(start) = seek(&file, SeekFrom::Data(end)) {
            // The kernel finds no hole in an inline file that has been made longer.
            end = seek(&file, SeekFrom::Hole(start)).unwrap_or(status.len());
            let stretch = &mut buffer[..(end - start).min(1024) as usize];
            file.read_exact_at(stretch, start).unwrap();
            (start, stretch).hash(&mut hasher);
        }
    }
    hasher.finish()
}
