//! The backups of the superblock and the descriptors, after repairs that outdate them.

use crate::files::assert_same;
use crate::programs::run;
use crate::raw::{BLOCK, DESCRIPTORS, number_after};
use crate::volume::{EXT2, EXT3, EXT4, Volume, each, each_edit};

impl Volume {
    /// dumpe2fs finds the same size, features and places through each backup.
    #[track_caller]
    pub fn assert_backups_agree(&self) {
        let layout = |dump: &str| {
            let keys = ["Block count", "Inode count", "features", "bitmap at", "table at", "Journal inode"];
            let lines = dump.lines().filter(|line| keys.iter().any(|key| line.contains(key)));
            Vec::from_iter(lines.map(|line| line.split(", csum").next().unwrap().to_owned()))
        };
        let primary = self.must("dumpe2fs image");
        let size = number_after(&primary, "Block size:");
        for line in primary.lines().filter(|line| line.contains("Backup superblock")) {
            let at = number_after(line, "superblock at");
            // It fails in the end, since a backup has stale checksums of the bitmaps.
            let options = [format!("-osuperblock={at}"), format!("-oblocksize={size}")];
            let backup = run(self.folder(), "dumpe2fs", &[&options[0], &options[1], "image"]).text;
            assert_eq!(layout(&backup), layout(&primary), "at block {at}");
        }
    }
}

#[test]
fn a_new_journal_is_found_through_a_backup() {
    each_edit(&[EXT3, EXT4], &["zap_block -f <8> 0; punch <8> 500 510"], |volume| {
        volume.assert_fix_keeps_all();
        let map = |group: u64| volume.read((1 + 1024 * group) * BLOCK + 0x10C, 68);
        assert_eq!([map(1), map(3)], [map(0), map(0)]);
    });
}

#[test]
fn a_feature_that_is_turned_off_is_off_in_the_backups() {
    each_edit(&[&format!("{EXT4} -O orphan_file")], &["clri <12>"], |volume| {
        volume.assert_fix_keeps_all();
        assert!(!volume.ask("stats -h").contains("orphan_file"));
        volume.assert_backups_agree();
    });
}

#[test]
fn a_bitmap_that_has_moved_is_found_through_a_backup() {
    each(&[EXT2], |volume| {
        // In every copy, so that nothing shows where the bitmaps of group 2 were.
        [0, 1, 3].iter().for_each(|group| volume.scramble((2 + 1024 * group) * BLOCK + 64, 8));
        volume.assert_fix_keeps_all();
        volume.assert_backups_agree();
        volume.zero(DESCRIPTORS, BLOCK);
        assert_same(&volume.fix(), &volume.files);
    });
}

#[test]
fn other_repairs_leave_the_backups_alone() {
    each(&[EXT4], |volume| {
        volume.zero(1025 * BLOCK, 2 * BLOCK);
        volume.remember();
        volume.assert_clean();
        volume.edit("freei alpha");
        volume.assert_fix_restores();
    });
}
