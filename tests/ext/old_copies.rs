//! Inodes that come back from the journal, when little else is left of the volume's start.

use crate::e2fsprogs::format;
use crate::files;
use crate::mount::{Mount, can_mount};
use crate::raw::BLOCK;
use crate::tree;
use crate::volume::Volume;

#[test]
fn inodes_come_back_without_the_bitmaps_and_the_journal_s_superblock() {
    for options in ["ext4", "ext4 -O ^metadata_csum,^64bit,uninit_bg"].into_iter().filter(|_| can_mount()) {
        let mut original = Volume::blank();
        format(original.folder(), 24 << 20, &format!("{options} -N 512"));
        tree::plain(&Mount::new(original.folder(), "image", "defaults").top);
        std::fs::remove_file(Mount::new(original.folder(), "image", "defaults").top.join("beta")).unwrap();
        original.files = files::read(&Mount::new(original.folder(), "image", "ro").top);
        let (table, journal) = (original.inode_at("<1>"), original.block_at("<8>", 0));

        for (number, damage) in [Volume::zero, Volume::scramble].into_iter().enumerate() {
            for has_lost_journal_head in [false, true] {
                println!("\n== {options}, damage {number}, {has_lost_journal_head}");
                let volume = original.copy();
                damage(&volume, 0, table + 20 * BLOCK);
                if has_lost_journal_head {
                    damage(&volume, journal, BLOCK);
                }
                // A bitmap of junk may have free blocks pass for lost data.
                let rest = volume.others_intact(volume.fix_with_consent(), &[]);
                assert!(rest.keys().all(|path| number == 1 && path.starts_with("lost+found/")), "{:?}", rest.keys());
            }
        }
    }
}
