//! Journals that debugfs writes: their replay, and their damage.

use std::fs;

use crate::e2fsprogs::{format, settle};
use crate::files::assert_same;
use crate::mount::{Mount, can_mount};
use crate::raw::{BLOCK, SUPERBLOCK};
use crate::volume::{EXT3, EXT4, UNSUMMED, Volume, each, each_case, each_edit};

const MAGIC: [u8; 4] = [0xC0, 0x3B, 0x39, 0x98];
const NARROW: &str = "ext4 -N 256 -O ^64bit";
const WIDE_UNSUMMED: &str = "ext4 -N 256 -O ^metadata_csum";

// Fields of the journal's superblock.
const START: u64 = 0x1C;
const INCOMPATIBLE: u64 = 0x28;
const FAST_BLOCKS: u64 = 0x54;

/// Tags of 32 and 64 bits, with each kind of checksum and with none.
const KINDS: [(&str, &str); 8] = [
    (EXT3, "jo"),
    (WIDE_UNSUMMED, "jo"),
    (EXT3, "jo -c"),
    (WIDE_UNSUMMED, "jo -c"),
    (NARROW, "jo -c -v 2"),
    (EXT4, "jo -c -v 2"),
    (NARROW, "jo -c -v 3"),
    (EXT4, "jo -c -v 3"),
];

fn each_kind(kinds: &[(&str, &str)], test: impl Fn(&mut Volume, &str)) {
    for (options, open) in kinds {
        each_case(&[options], &[open], |volume, open| test(volume, open));
    }
}

impl Volume {
    /// A command that logs `byte` as the whole of some blocks of `big`.
    fn logging(&self, blocks: &[u64], byte: u8) -> String {
        fs::write(self.path(&format!("{byte}s")), vec![byte; blocks.len() * BLOCK as usize]).unwrap();
        let blocks = Vec::from_iter(blocks.iter().map(|&logical| self.block("big", logical).to_string()));
        format!("jw -b {} {byte}s", blocks.join(","))
    }

    fn expected_block(&mut self, logical: usize) -> &mut [u8] {
        self.files.get_mut("big").unwrap().chunks_mut(BLOCK as usize).nth(logical).unwrap()
    }

    fn log_at(&self, position: u64) -> u64 {
        self.block_at("<8>", position)
    }

    /// The replay is only pending work, and gives the expected files, as that of e2fsck does.
    #[track_caller]
    fn assert_replays(&self) {
        let peer = self.copy();
        settle(peer.folder());
        assert_same(&peer.read_back(), &self.files);
        self.assert_only_pending();
        self.assert_fix_keeps_all();
    }
}

#[test]
fn committed_transactions_are_replayed_in_order() {
    each_kind(&KINDS, |volume, open| {
        let (first, second, unfinished) =
            (volume.logging(&[0, 1, 2], 1), volume.logging(&[1], 2), volume.logging(&[2, 3], 3));
        volume.edit(&format!("{open}; {first}; {second}; {unfinished} -c; jc"));
        [1, 2, 1].into_iter().enumerate().for_each(|(logical, byte)| volume.expected_block(logical).fill(byte));
        volume.assert_replays();
    });
}

#[test]
fn a_revoked_block_is_replayed_only_from_later_transactions() {
    // With the oldest checksums, debugfs writes revokes that e2fsck itself does not replay.
    each_kind(&[&KINDS[..2], &KINDS[4..]].concat(), |volume, open| {
        let (first, later) = (volume.logging(&[0, 1, 2], 1), volume.logging(&[2], 2));
        let revoked = format!("{},{}", volume.block("big", 1), volume.block("big", 2));
        let unfinished = format!("jw -r {} -c", volume.block("big", 0));
        volume.edit(&format!("{open}; {first}; jw -r {revoked}; {later}; {unfinished}; jc"));
        volume.expected_block(0).fill(1);
        volume.expected_block(2).fill(2);
        volume.assert_replays();
    });
}

#[test]
fn a_block_that_starts_like_the_log_is_unescaped() {
    each_kind(&KINDS, |volume, open| {
        let command = volume.logging(&[0], 1);
        let block = MAGIC.repeat(256);
        fs::write(volume.path("1s"), &block).unwrap();
        volume.edit(&format!("{open}; {command}; jc"));
        volume.expected_block(0).copy_from_slice(&block);
        volume.assert_replays();
    });
}

#[test]
fn a_transaction_with_several_descriptors_is_replayed() {
    each_kind(&[KINDS[2], KINDS[7]], |volume, open| {
        let blocks = Vec::from_iter(0..140);
        volume.edit(&format!("{open}; {}; jc", volume.logging(&blocks, 1)));
        (0..140).for_each(|logical| volume.expected_block(logical).fill(1));
        volume.assert_replays();
    });
}

#[test]
fn a_log_that_wraps_around_is_replayed() {
    // The end of the ring falls behind a descriptor, among the copies, and behind a commit block.
    each_case(&[EXT3], &[1023, 1022, 1020], |volume, &start| {
        volume.edit(&format!("jo; {}; {}; jc", volume.logging(&[0, 1], 1), volume.logging(&[2], 2)));
        let log = Vec::from_iter((1..8).map(|position| volume.read(volume.log_at(position), BLOCK)));
        (1..8).for_each(|position| volume.zero(volume.log_at(position), BLOCK));
        for (position, block) in (start..1024).chain(1..).zip(log) {
            volume.write(volume.log_at(position), &block);
        }
        volume.write(volume.log_at(0) + START, &(start as u32).to_be_bytes());
        [1, 1, 2].into_iter().enumerate().for_each(|(logical, byte)| volume.expected_block(logical).fill(byte));
        volume.assert_replays();
    });
}

#[test]
fn the_volume_is_judged_as_it_will_be_after_the_replay() {
    each(&[EXT3, EXT4], |volume| {
        let block = volume.block("docs", 0);
        fs::write(volume.path("sound"), volume.read(block * BLOCK, BLOCK)).unwrap();
        volume.edit(&format!("jo; jw -b {block} sound; jc"));
        volume.scramble(block * BLOCK, BLOCK);
        volume.assert_replays();

        fs::write(volume.path("blank"), [0; BLOCK as usize]).unwrap();
        volume.edit(&format!("jo; jw -b {} blank; jc", volume.block("vacant", 0)));
        assert!(volume.expect(4, &["check", "-v"]).contains("/vacant"));
        volume.assert_fix_keeps_all();
    });
}

#[test]
fn a_transaction_with_a_wrong_checksum_ends_the_log() {
    // Each transaction has a descriptor, a copy and a commit block.
    for ((options, open), position, offset) in
        [(KINDS[2], 5, 99), (KINDS[5], 6, 16), (KINDS[7], 6, 16), (KINDS[7], 4, 99)]
    {
        each(&[options], |volume| {
            volume.edit(&format!("{open}; {}; {}; jc", volume.logging(&[0], 1), volume.logging(&[1], 2)));
            volume.flip(volume.log_at(position) + offset, 0);
            volume.expected_block(0).fill(1);
            assert_same(&volume.fix_with_consent(), &volume.files);
        });
    }
}

#[test]
fn committed_transactions_behind_a_damaged_one_are_not_dropped_in_silence() {
    each_case(&[EXT4], &[(1, 99), (3, 16)], |volume, &(position, offset)| {
        volume.edit(&format!("jo -c; {}; {}; jc", volume.logging(&[0], 1), volume.logging(&[1], 2)));
        volume.scramble(volume.log_at(position) + offset, 4);
        let report = volume.expect(4, &["check"]);
        assert!(report.contains("Errors:"), "{report}");
        volume.others_intact(volume.fix_with_consent(), &["big"]);
    });
}

#[test]
fn a_damaged_copy_is_left_out() {
    each_kind(&KINDS[5..], |volume, open| {
        volume.edit(&format!("{open}; {}; jc", volume.logging(&[0, 1], 1)));
        volume.scramble(volume.log_at(2), 64);
        volume.expected_block(1).fill(1);
        assert_same(&volume.fix_at_a_loss("journal"), &volume.files);
    });
}

#[test]
fn a_log_is_replayed_without_the_flag_that_asks_for_it() {
    each(&[EXT3, EXT4], |volume| {
        volume.edit(&format!("jo; {}; jc; feature -needs_recovery", volume.logging(&[0], 1)));
        volume.expected_block(0).fill(1);
        assert_same(&volume.fix_with_consent(), &volume.files);
    });
}

#[test]
fn a_log_is_found_without_its_inode() {
    each(&[EXT3, EXT4], |volume| {
        volume.edit(&format!("jo; {}; jc; clri <8>", volume.logging(&[0], 1)));
        volume.expected_block(0).fill(1);
        volume.assert_fix_keeps_all();
    });
}

#[test]
fn an_empty_journal_that_is_broken_is_replaced_without_loss() {
    let cases = [
        "zap_block -f <8> 0",
        "zap_block -f <8> -p 0x55 -o 12 -l 12 0",
        "clri <8>",
        "sif <8> size 4096",
        "sif <8> mode 040700",
        "sif <8> links_count 0",
        "punch <8> 500 510",
        "zap_block -f <8> 0; clri <8>",
        "ssv journal_inum 0",
        "ssv journal_inum 12",
        "feature needs_recovery",
    ];
    each_edit(&[EXT3, EXT4], &cases, |volume| {
        volume.assert_fix_keeps_all();
        assert!(volume.ask("stats -h").contains("has_journal"));
    });
}

#[test]
fn a_journal_that_the_superblock_disowns_costs_no_file() {
    each_edit(&[EXT3, EXT4], &["feature -has_journal"], Volume::assert_fix_keeps_all);
}

#[test]
fn a_broken_journal_with_work_in_it_is_given_up_only_with_consent() {
    each(&[EXT3, EXT4], |volume| {
        volume.edit(&format!("jo; {}; jc; zap_block -f <8> 0", volume.logging(&[0], 1)));
        assert_same(&volume.fix_at_a_loss("journal"), &volume.files);
    });
}

#[test]
fn an_unknown_feature_of_the_journal_is_refused() {
    each(&[UNSUMMED], |volume| {
        volume.flip(volume.log_at(0) + INCOMPATIBLE + 2, 4);
        volume.assert_refused("incompat 0x1000");
    });
}

#[test]
fn an_external_journal_is_refused() {
    let volume = Volume::filled(EXT4);
    volume.edit("ssv journal_inum 0; ssv journal_uuid random; ssv journal_dev 0x700");
    volume.assert_refused("external journal");

    let journal = Volume::blank();
    format(journal.folder(), 4 << 20, "ext2 -O none,journal_dev");
    journal.assert_refused("external journal");
}

/// The blocks that differ, with their new contents.
fn changes(old: &[u8], new: &[u8]) -> impl Iterator<Item = (u64, Vec<u8>)> {
    let pairs = (0..).zip(old.chunks(BLOCK as usize).zip(new.chunks(BLOCK as usize)));
    pairs.filter(|(_, (old, new))| old != new).map(|(block, (_, new))| (block, new.to_vec()))
}

#[test]
fn a_transaction_may_grow_the_volume() {
    each(&[EXT3, EXT4], |volume| {
        let grown = volume.copy();
        grown.must("resize2fs -f image 6M");
        settle(grown.folder());
        grown.edit("feature needs_recovery");
        fs::File::options().write(true).open(volume.path("image")).unwrap().set_len(6 << 20).unwrap();
        let new = grown.bytes();
        let (blocks, copies): (Vec<_>, Vec<_>) =
            changes(&volume.bytes(), &new).map(|(block, copy)| (block.to_string(), copy)).unzip();
        // debugfs logs no block past the end, so the log is written in the grown volume, and copied.
        fs::write(grown.path("copies"), copies.concat()).unwrap();
        grown.edit(&format!("jo; jw -b {} copies; jc", blocks.join(",")));
        changes(&new, &grown.bytes())
            .filter(|(block, _)| *block > 2)
            .for_each(|(block, log)| volume.write(block * BLOCK, &log));
        volume.edit("feature needs_recovery");
        volume.assert_replays();
        assert_eq!(volume.word(SUPERBLOCK + 4), 6 << 10);
    });
}

#[test]
fn a_transaction_does_not_write_past_a_volume_that_stays_as_it_is() {
    each(&[EXT3], |volume| {
        volume.write(4 << 20, &[7; 1 << 16]);
        volume.edit(&format!("jo; {}; jc", volume.logging(&[0], 1)));
        // The target in the first tag.
        volume.write(volume.log_at(1) + 12, &4100_u32.to_be_bytes());
        volume.assert_only_pending();
        volume.assert_fix_keeps_all();
        assert_eq!(volume.read(4100 * BLOCK, 4), [7; 4]);
    });
}

#[test]
fn the_kernel_mounts_a_new_journal() {
    if !can_mount() {
        return;
    }
    let formats = [
        EXT3,
        "ext4 -N 256 -O fast_commit",
        "ext4 -N 256 -O fast_commit,orphan_file,bigalloc -C 4096",
        "ext4 -N 256 -O fast_commit,^extent,^64bit,^metadata_csum",
    ];
    let cases = ["zap_block -f <8> 0", "zap_block -f <8> 0; clri <8>", "zap_block -f <8> 0; sif <8> size 1048576"];
    each_edit(&formats, &cases, |volume| {
        assert_same(&volume.fix_with_consent(), &volume.files);
        assert!(volume.ask("stats -h").contains("has_journal"));
        fs::write(Mount::new(volume.folder(), "image", "defaults").top.join("new"), "text").unwrap();
        volume.assert_clean();
    });
}

#[test]
fn fast_commits_leave_room_for_the_log() {
    each(&["ext4 -N 256 -O fast_commit"], |volume| {
        volume.flip(volume.log_at(0) + FAST_BLOCKS + 2, 0);
        volume.assert_fix_restores();
    });
}
