//! A directory has its hash index after a repair, and the index leads to every name.

use std::fs;

use crate::e2fsprogs;
use crate::mount::{Mount, can_mount};
use crate::raw::{BLOCK, number_after};
use crate::volume::Volume;

const FORMATS: [&str; 3] = ["ext2", "ext4", "ext4 -O ^metadata_csum"];
/// How many names fill an index of one level, and of two.
const DEPTHS: [(usize, u64); 2] = [(100, 0), (900, 1)];

fn name(number: usize) -> String {
    format!("{number}-ü{}", "n".repeat(number * 37 % 245))
}

fn mailbox(format: &str, hash: &str, count: usize) -> Volume {
    let mut volume = Volume::blank();
    fs::create_dir_all(volume.path("source/mail")).unwrap();
    (0..count).for_each(|number| fs::write(volume.path("source/mail").join(name(number)), "").unwrap());
    e2fsprogs::format(volume.folder(), 4 << 20, &format!("{format} -N 1024"));
    volume.edit(&format!("ssv def_hash_version {hash}"));
    e2fsprogs::index(volume.folder());
    volume.remember();
    volume
}

#[track_caller]
fn assert_index_leads_to_all(volume: &Volume, levels: u64) {
    assert_eq!(number_after(&volume.ask("htree mail"), "Indirect levels:"), levels);
    volume.assert_clean();
    if !can_mount() {
        return;
    }
    let names =
        Vec::from_iter(volume.read_back().into_keys().filter(|path| path.starts_with("mail/") && path != "mail/"));
    let mount = Mount::new(volume.folder(), "image", "errors=remount-ro");
    // Before any listing, so that each look-up goes through the index.
    let whole = names.iter().filter(|path| volume.files.contains_key(*path));
    whole.for_each(|path| assert!(mount.top.join(path).exists(), "the kernel does not find {path}"));
    assert_eq!(fs::read_dir(mount.top.join("mail")).unwrap().count(), names.len());
    (2000..2050).for_each(|number| fs::write(mount.top.join("mail").join(name(number)), "").unwrap());
    drop(mount);
    volume.assert_peer_accepts();
}

#[test]
fn an_index_is_built_again_whichever_block_is_lost() {
    for format in FORMATS {
        for (count, levels) in DEPTHS {
            let healthy = mailbox(format, "half_md4", count);
            let last = healthy.stat("mail", "Size:") / BLOCK - 1;
            // The root, part of a leaf, and the last leaf or node.
            for (logical, from) in [(0, 0), (3, 100), (last, 0)] {
                println!("{format}, {count} names, block {logical}");
                let volume = healthy.copy();
                volume.zero(volume.block_at("mail", logical) + from, BLOCK / 2);
                let kept = volume.fix_with_consent().keys().filter(|path| volume.files.contains_key(*path)).count();
                assert!(kept + 12 >= volume.files.len(), "{kept} of {} names are left", volume.files.len());
                assert_index_leads_to_all(&volume, levels);
            }
        }
    }
}

#[test]
fn every_kind_of_hash_is_filed_without_consent() {
    for hash in ["legacy", "half_md4", "tea"] {
        let volume = mailbox("ext4", hash, 100);
        volume.edit("ssv hash_seed random; ssv flags 2");
        volume.assert_fix_keeps_all();
        assert_index_leads_to_all(&volume, 0);
    }
}

#[test]
fn leaves_that_outnumber_the_names_stay_in_the_index() {
    let mut volume = mailbox("ext4", "half_md4", 900);
    volume.prepare(&Vec::from_iter((20..900).map(|number| format!("rm mail/{}", name(number)))).join("; "));
    volume.zero(volume.block_at("mail", 0) + 32, 32);
    volume.assert_fix_keeps_all();
    assert_index_leads_to_all(&volume, 1);
}

#[test]
fn a_directory_that_never_had_an_index_gets_none() {
    let volume = mailbox("ext2", "half_md4", 100);
    volume.edit("sif mail flags 0");
    volume.zero(volume.block_at("mail", 3), BLOCK);
    volume.fix_with_consent();
    assert_eq!(volume.stat("mail", "Flags:"), 0);
}

#[test]
fn one_misfiled_name_moves_and_the_index_stays() {
    let volume = mailbox("ext2", "half_md4", 900);
    let root = volume.read(volume.block_at("mail", 0), BLOCK);
    let is_short = |at: &u64| volume.read(at + 6, 1)[0] < 40;
    let entry = (1..100).map(|logical| volume.block_at("mail", logical)).find(is_short).unwrap();
    volume.write(entry + 8, b"x");
    assert_eq!(volume.fix().len(), volume.files.len());
    assert_eq!(volume.read(volume.block_at("mail", 0), BLOCK), root);
    assert_index_leads_to_all(&volume, 1);
}
