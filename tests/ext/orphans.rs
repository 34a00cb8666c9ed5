//! Files that were being deleted or truncated.

use crate::files::assert_same;
use crate::raw::{BLOCK, SUPERBLOCK};
use crate::volume::{BOTH, EXT2, EXT3, EXT4, Volume, each, each_case, each_edit};

const ORPHAN_FILE: &[&str] = &["ext4 -N 256 -O orphan_file"];

/// Deletes files as far as the kernel does while they are open. The last one leads to `end`.
fn delete_while_open(volume: &mut Volume, paths: &[&str], end: u64) {
    let mut next = end;
    for path in paths {
        let inode = volume.inode(path);
        volume.edit(&format!(
            "sif {path} links_count 0; sif {path} dtime @{next}; unlink {path}; ssv last_orphan {inode}"
        ));
        volume.files.remove(*path);
        next = inode;
    }
}

#[test]
fn deletions_are_finished() {
    each(&[EXT2, EXT3, EXT4], |volume| {
        delete_while_open(volume, &["big", "sparse", "long-link", "empty"], 0);
        volume.assert_only_pending();
        volume.assert_fix_keeps_all();
    });
}

#[test]
fn a_truncation_is_finished() {
    let cases = [("big", 0), ("big", 5000), ("big", 280_000), ("sparse", 0), ("sparse", 9000)];
    each_case(&[EXT3, EXT4], &cases, |volume, &(path, size)| {
        volume.edit(&format!("sif {path} size {size}; ssv last_orphan {}", volume.inode(path)));
        volume.files.get_mut(path).unwrap().truncate(size);
        volume.assert_only_pending();
        volume.assert_fix_keeps_all();
        assert!(volume.stat(path, "Blockcount:") <= size as u64 / 512 + 8);
    });
}

#[test]
fn a_list_that_loops_or_leads_nowhere_ends() {
    each_case(BOTH, &[true, false], |volume, &loops| {
        let end = if loops { volume.inode("beta") } else { 99_999 };
        delete_while_open(volume, &["alpha", "beta"], end);
        volume.assert_fix_keeps_all();
    });
}

#[test]
fn a_list_that_starts_nowhere_is_emptied() {
    each_edit(
        BOTH,
        &["ssv last_orphan 99999", "ssv last_orphan 2", "ssv last_orphan 200"],
        Volume::assert_fix_restores,
    );
}

#[test]
fn orphans_that_fell_off_the_list_are_freed() {
    each(BOTH, |volume| {
        delete_while_open(volume, &["alpha", "beta"], 0);
        volume.edit("ssv last_orphan 0");
        assert_same(&volume.fix_with_consent(), &volume.files);
    });
}

#[test]
fn deletions_in_the_orphan_file_are_finished() {
    each(&["ext4 -N 256 -O orphan_file,^metadata_csum"], |volume| {
        let list = format!("<{}>", volume.word(SUPERBLOCK + 0x280));
        volume.set_word(volume.block_at(&list, 1) + 40, volume.inode("big"));
        volume.edit("sif big links_count 0; unlink big; feature orphan_present");
        volume.files.remove("big");
        volume.assert_only_pending();
        volume.assert_fix_keeps_all();
    });
}

#[test]
fn a_damaged_orphan_file_costs_no_file() {
    each(ORPHAN_FILE, |volume| {
        let list = format!("<{}>", volume.word(SUPERBLOCK + 0x280));
        volume.zero(volume.block_at(&list, 1), BLOCK);
        volume.assert_fix_restores();
        volume.scramble(volume.block_at(&list, 1), BLOCK);
        assert_same(&volume.fix_with_consent(), &volume.files);
        volume.edit(&format!("clri {list}"));
        volume.assert_fix_keeps_all();
    });
}
