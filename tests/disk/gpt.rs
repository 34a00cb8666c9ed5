//! Each kind of damage to a GPT.

use std::ops::Range;

use crate::disk::{Disk, MIB, PARTED_GPT, SFDISK_GPT, SFDISK_MBR, SGDISK, SIZE, sector_sizes};

const TABLE: u64 = 16_384;
/// The primary table starts at 512 KiB, after a boot loader.
const MOVED: &str = "sgdisk -j 1024 -n 1:1M:+3M -n 2:4M:+4M $DISK";
const HYBRID: &str = "sgdisk -n 1:1M:+3M -n 2:4M:+4M -h 2 $DISK";

/// The MBR, the primary header and table, and the backup table and header.
pub fn structures(disk: &Disk) -> [Range<u64>; 5] {
    let (sector, last) = (disk.sector, SIZE - disk.sector);
    [446..512, sector..2 * sector, 2 * sector..2 * sector + TABLE, last - TABLE..last, last..SIZE]
}

fn crc32(bytes: &[u8]) -> [u8; 4] {
    let step = |crc: u32, _| crc >> 1 ^ ((crc & 1) * 0xEDB8_8320);
    (!bytes.iter().fold(!0, |crc, &byte| (0..8).fold(crc ^ u32::from(byte), step))).to_le_bytes()
}

/// Sets a number in both tables, as a careless writer would.
fn set_in_tables(disk: &Disk, at: u64, value: u64) {
    let [_, primary, first, second, backup] = structures(disk);
    for (header, table) in [(primary.start, first), (backup.start, second)] {
        disk.write(table.start + at, &value.to_le_bytes());
        disk.write(header + 88, &crc32(&disk.read(table)));
        disk.fill(header + 16..header + 20, 0);
        disk.write(header + 16, &crc32(&disk.read(header..header + 92)));
    }
}

#[test]
fn healthy_tables_are_clean_and_list_the_partitions_that_sfdisk_does() {
    let usual = sector_sizes().iter().flat_map(|&sector| [SGDISK, SFDISK_GPT, PARTED_GPT].map(|it| (it, sector)));
    let small = "printf 'label: gpt\ntable-length: 6\n1MiB,\n' | sfdisk --no-tell-kernel $DISK";
    for (script, sector) in usual.chain([MOVED, HYBRID, small, "parted -s $DISK mklabel gpt"].map(|it| (it, 512))) {
        let disk = Disk::made_by(script, sector);
        crate::parts::assert_clean_with_the_peers_partitions(&disk, "gpt");
    }
}

#[test]
fn any_one_header_and_any_one_table_are_enough() {
    for &sector in sector_sizes() {
        let disk = Disk::made_by(SGDISK, sector).marked();
        let [_, primary, first, second, backup] = structures(&disk);
        let pairs = [(&primary, &first), (&primary, &second), (&backup, &first), (&backup, &second)];
        for ((header, table), byte) in pairs.into_iter().zip([0, 0xA5, 0xFF, 0]) {
            disk.assert_restores(|disk| disk.fill(header.clone(), byte));
            disk.assert_restores(|disk| disk.fill(table.clone(), byte));
            disk.assert_restores(|disk| [header, table].into_iter().for_each(|it| disk.fill(it.clone(), byte)));
        }
    }
}

#[test]
fn a_disk_whose_start_was_zeroed_comes_back() {
    for (script, &sector) in [SFDISK_GPT, PARTED_GPT].into_iter().zip(sector_sizes()) {
        let disk = Disk::made_by(script, sector).marked();
        let listing = disk.listing();
        disk.fill(0..MIB, 0);
        disk.expect(1, "fix");
        assert_eq!((disk.gpt_complaint(), disk.listing()), (None, listing));
    }
}

#[test]
fn checksums_undo_damage_to_both_copies() {
    let disk = Disk::made_by(SGDISK, 512);
    let [_, primary, first, second, backup] = structures(&disk);
    disk.assert_restores(|disk| [primary.start + 41, backup.start + 60].into_iter().for_each(|at| disk.flip(at, 3)));
    disk.assert_restores(|disk| [first.start + 33, second.start + 34].into_iter().for_each(|at| disk.flip(at, 1)));
    for [one, other] in [[&first, &second], [&second, &first]] {
        disk.assert_restores(|disk| {
            disk.fill(one.start..one.start + 512, 0xEE);
            disk.fill(other.start + 1024..other.start + 2048, 0xEE);
        });
    }
    disk.assert_restores(|disk| drop(disk.shell("wipefs --all --force image")));
}

#[test]
fn without_a_header_or_a_table_nothing_is_invented() {
    for (lost, words) in [([1, 4], "both headers"), ([2, 3], "both copies")] {
        let disk = Disk::made_by(SGDISK, 512);
        lost.into_iter().for_each(|it| disk.fill(structures(&disk)[it].clone(), 0));
        disk.assert_refuses(8, words);
    }
}

#[test]
fn the_backup_moves_to_the_end_of_a_larger_or_smaller_disk() {
    for &sector in sector_sizes() {
        for (size, lost) in
            [(2 * SIZE, None), (2 * SIZE, Some(1)), (2 * SIZE, Some(4)), (SIZE - MIB / 2, None), (SIZE + 4096, None)]
        {
            let disk = Disk::made_by(SGDISK, sector).marked();
            let (partitions, contents) = (disk.partitions(), disk.read(MIB..11 * MIB));
            lost.into_iter().for_each(|it| disk.fill(structures(&disk)[it].clone(), 0));
            disk.resize(size);
            assert!(disk.gpt_complaint().is_some());
            assert!(disk.expect(1, "fix").contains("move the backup to the end"));
            assert_eq!((disk.gpt_complaint(), disk.partitions()), (None, partitions));
            assert_eq!(disk.number(sector + 48, 8), (size - TABLE) / sector - 2, "the last usable sector");
            assert!(disk.read(MIB..11 * MIB) == contents);
            assert!(disk.expect(0, "check").starts_with("image: partition 1"));
        }
    }
}

#[test]
fn the_backup_of_an_earlier_table_is_not_believed() {
    let (disk, earlier) = (Disk::made_by(SGDISK, 512), Disk::blank(512));
    earlier.resize(2 * SIZE);
    earlier.shell("printf 'label: gpt\n2MiB,\n' | sfdisk image");
    disk.write(SIZE, &earlier.read(SIZE..2 * SIZE));
    let partitions = disk.partitions();
    disk.fill(512..1024, 0);
    disk.assert_asks("which are not blank");
    disk.expect(1, "fix -y");
    assert_eq!((disk.gpt_complaint(), disk.partitions()), (None, partitions));
}

#[test]
fn a_partition_that_an_image_has_hidden_is_named_and_its_record_kept() {
    for script in [SGDISK, SFDISK_MBR] {
        let (disk, image) = (Disk::blank(512), Disk::made_by(script, 512));
        disk.resize(2 * SIZE);
        disk.shell("printf 'label: gpt\n1MiB,4MiB\n16MiB,2MiB\n20MiB,1MiB\n' | sfdisk image");
        disk.shell("mkfs.fat --offset 32768 image 2048");
        disk.write(0, &image.bytes());
        let (before, text) = (disk.bytes(), disk.expect(4, "fix"));
        assert!(text.contains("at byte 16777216") && !text.contains("20971520") && disk.bytes() == before, "{text}");
    }
}

#[test]
fn a_backup_alone_is_not_written_over_what_the_disk_now_holds() {
    let disk = Disk::made_by(SGDISK, 512);
    disk.shell("mkfs.fat --offset 2048 image 3072");
    disk.fill(MIB + 510..MIB + 512, 0);
    let listing = disk.listing();
    disk.shell("seq 9000 > notes && tar -cf - notes | dd of=image conv=notrunc");
    disk.assert_asks("which may be a boot loader or a file");
    disk.expect(1, "fix -y");
    assert_eq!((disk.gpt_complaint(), disk.listing()), (None, listing));
}

#[test]
fn a_boot_loader_that_was_written_over_the_table_is_given_up_only_with_consent() {
    let disk = Disk::made_by(SGDISK, 512);
    disk.fill(8192..40_960, b'B');
    disk.assert_asks("may be a boot loader");
}

#[test]
fn the_backup_from_before_the_disk_grew_is_not_believed() {
    let disk = Disk::made_by(SGDISK, 512);
    let (mbr, old_backup) = (disk.read(0..512), disk.read(SIZE - MIB..SIZE));
    disk.resize(2 * SIZE);
    disk.shell("echo 16MiB, | sfdisk --append image");
    let partitions = disk.partitions();
    disk.write(0, &mbr);
    disk.write(SIZE - MIB, &old_backup);
    disk.fill(512..1024, 0);
    disk.expect(1, "fix");
    assert_eq!((disk.gpt_complaint(), disk.partitions()), (None, partitions));
}

#[test]
fn a_disk_that_the_protective_partition_cannot_span() {
    let disk = Disk::made_by(SGDISK, 512);
    disk.resize(3 << 40);
    disk.expect(1, "fix");
    disk.fill(0..MIB, 0);
    disk.expect(1, "fix");
    assert_eq!((disk.gpt_complaint(), disk.number(446 + 12, 4)), (None, u32::MAX.into()));
}

#[test]
fn unknown_bytes_at_the_end_are_overwritten_only_with_consent() {
    let disk = Disk::made_by(SGDISK, 512);
    disk.fill(2 * SIZE - 8192..2 * SIZE, b'R');
    let before = disk.bytes();
    assert!(disk.expect(4, "fix").contains("--allow-loss") && disk.bytes() == before);
    disk.expect(1, "fix -y");
    assert_eq!(disk.gpt_complaint(), None);
}

#[test]
fn the_footer_of_a_fixed_vhd_is_not_part_of_the_disk() {
    let disk = Disk::made_by(SGDISK, 512);
    disk.shell("qemu-img convert -O vpc -o subformat=fixed,force_size image vhd && mv vhd image");
    disk.expect(0, "check");
    disk.assert_restores(|disk| disk.fill(SIZE - 512..SIZE, 0));
}

#[test]
fn a_boot_loader_in_the_usual_place_of_the_table_is_kept() {
    let disk = Disk::made_by(MOVED, 512);
    let table = 1024 * 512..1024 * 512 + TABLE;
    disk.fill(1024..table.start, b'B');
    disk.assert_restores(|disk| disk.fill(512..1024, 0));
    disk.assert_restores(|disk| disk.write(512 + 72, &2_u64.to_le_bytes()));
    disk.assert_restores(|disk| disk.fill(table.clone(), 0xFF));
    disk.assert_restores(|disk| [512..1024, table.clone()].into_iter().for_each(|it| disk.fill(it, 0)));

    // Nothing shows any more which of these bytes were the table's.
    disk.fill(512..1024, 0);
    disk.fill(table, 0xFF);
    let before = disk.bytes();
    assert!(disk.expect(4, "fix").contains("may be a boot loader") && disk.bytes() == before);
}

#[test]
fn the_primary_wins_after_half_an_update() {
    let disk = Disk::made_by(SGDISK, 512);
    let old = disk.read(SIZE - MIB..SIZE);
    disk.shell("sfdisk --delete image 9");
    disk.assert_restores(|disk| disk.write(SIZE - MIB, &old));
}

#[test]
fn the_protective_mbr_is_restored_and_a_hybrid_one_kept() {
    for script in [SGDISK, HYBRID] {
        let disk = Disk::made_by(script, 512);
        for (at, byte) in [(450, 0xEF), (454, 9), (510, 0)] {
            disk.assert_restores(|disk| disk.write(at, &[byte]));
        }
        // No reader looks at the boot flag or the size.
        for (at, byte) in [(446, 7), (461, 0x40)] {
            let healthy = disk.bytes();
            disk.write(at, &[byte]);
            assert!(disk.expect(0, "check").contains("1 note"));
            disk.expect(1, "fix");
            assert!(disk.bytes() == healthy);
        }
    }
    let disk = Disk::made_by(HYBRID, 512);
    disk.flip(462 + 12, 0);
    assert!(disk.gpt_complaint().is_some() && disk.expect(4, "fix").contains("matches none"));
    disk.expect(1, "fix -y");
    assert_eq!(disk.gpt_complaint(), None);
}

#[test]
fn partitions_that_overlap_or_stray_are_reported_and_left() {
    let faults = [
        (40, 8192, "partition 2 overlaps another"),
        (32, 5, "partition 1 lies outside the usable sectors"),
        (40, 100, "partition 1 ends before it starts"),
        (128 + 40, u64::MAX, "partition 2 lies outside the usable sectors"),
    ];
    for (at, value, words) in faults {
        let disk = Disk::made_by(SGDISK, 512);
        set_in_tables(&disk, at, value);
        disk.assert_refuses(4, words);
    }
}

#[test]
fn a_cut_partition_whose_contents_are_unknown_is_shortened_only_with_consent() {
    let disk = Disk::made_by(SGDISK, 512);
    disk.resize(10 * MIB);
    disk.assert_asks("partition 9 ends at sector 22527, but the disk has 20480 sectors");
    disk.expect(1, "fix -y");
    assert_eq!(disk.gpt_complaint(), None);
}
