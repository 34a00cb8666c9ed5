//! Volumes that no table lists, and tables that lie over a volume.

use std::ops::Range;

use crate::disk::{Disk, MIB};

pub const FAT16: &str = "mkfs.fat volume && mcopy -i volume file :: && mmd -i volume ::A ::B";
pub const FAT32: &str = "mkfs.fat -F 32 -s 1 volume && mcopy -i volume file :: && mmd -i volume ::A ::B";
pub const EXT: &str = "mke2fs -t ext4 -b 1024 volume && debugfs -w -R 'write file file' volume";
const EXFAT: &str = "mkfs.exfat volume";
const NTFS: &str = "mkntfs -F -Q volume";
const SWAP: &str = "mkswap volume";

/// A disk without a table. Each volume has its first byte, its length in MiB, and the command that makes it.
pub fn with(mebibytes: u64, volumes: &[(u64, u64, &str)]) -> Disk {
    let disk = Disk::blank(512);
    disk.resize(mebibytes * MIB);
    for (start, len, maker) in volumes {
        disk.shell(&format!(
            "seq 90000 > file && rm -f volume && truncate -s {len}M volume && {maker} \
             && dd if=volume of=image bs=64K oflag=seek_bytes seek={start} conv=notrunc,sparse"
        ));
    }
    disk
}

fn places(volumes: &[(u64, u64, &str)]) -> Vec<Range<u64>> {
    volumes.iter().map(|&(start, len, _)| start..start + len * MIB).collect()
}

fn listed(disk: &Disk) -> Vec<Range<u64>> {
    let mut listed = Vec::from_iter(disk.partitions().into_iter().map(|(_, bytes)| bytes));
    listed.sort_by_key(|it| it.start);
    listed
}

/// The check names each volume, a plain fix asks, and one with consent lists them and leaves them as they are.
#[track_caller]
fn assert_lists(disk: &Disk, options: &str, label: &str, volumes: &[Range<u64>]) {
    let before = disk.bytes();
    disk.expect(4, &format!("check{options}"));
    assert!(disk.expect(4, &format!("fix{options}")).contains("--allow-loss") && disk.bytes() == before);
    let text = disk.expect(1, &format!("fix -y{options}"));
    assert_eq!(listed(disk), volumes, "{text}");
    assert_eq!(disk.listing()[0], format!("label: {label}"));
    assert_eq!(if label == "gpt" { disk.gpt_complaint() } else { disk.mbr_complaint() }, None);
    assert!(volumes.iter().all(|it| disk.read(it.clone()) == before[it.start as usize..it.end as usize]));
    disk.expect(0, "fix -y");
}

#[test]
fn a_wiped_table_lists_each_kind_of_volume_again() {
    let volumes = [(MIB, 36, FAT32), (40 * MIB, 8, EXT), (48 * MIB, 8, EXFAT), (60 * MIB, 4, NTFS)];
    for junk in [0, 0x5A] {
        let disk = with(64, &volumes);
        disk.fill(0..2048, junk);
        let text = disk.expect(4, "check");
        assert!(text.contains("the lost volume at byte 41943040 (ext): clean"), "{text}");
        assert_lists(&disk, "", "dos", &places(&volumes));
        assert!(disk.listing().concat().matches("type=7").count() == 2);
    }
}

#[test]
fn volumes_on_cylinders_are_found_and_other_places_on_request() {
    let volumes = [(63 * 512, 4, FAT16), (16_065 * 512, 4, EXT), ((2 * 16_065 + 63) * 512, 1, SWAP)];
    assert_lists(&with(20, &volumes), "", "dos", &places(&volumes));
    let odd = [(5001 * 512, 4, EXT)];
    let disk = with(12, &odd);
    assert!(disk.expect(8, "check").contains("-E search"));
    assert_lists(&disk, " mbr -E every_sector", "dos", &places(&odd));
}

#[test]
fn more_than_four_become_logical_or_get_a_gpt() {
    for (starts, label) in [([1, 3, 6, 9, 12, 14], "dos"), ([1, 3, 5, 7, 9, 11], "gpt")] {
        let volumes = starts.map(|start| (start * MIB, 2, FAT16));
        assert_lists(&with(16, &volumes), "", label, &places(&volumes));
    }
}

#[test]
fn a_gpt_without_headers_or_without_tables_is_made_again() {
    let volumes = [(MIB, 4, FAT16), (6 * MIB, 4, EXT)];
    let end = 12 * MIB;
    for lost in [[512..MIB, 11 * MIB..end], [1024..MIB, 11 * MIB..end - 512]] {
        let disk = with(12, &volumes);
        disk.shell("printf 'label: gpt\n1MiB,4MiB\n6MiB,4MiB\n' | sfdisk image");
        lost.into_iter().for_each(|it| disk.fill(it, 0));
        assert_lists(&disk, "", "gpt", &places(&volumes));
    }
}

#[test]
fn a_volume_is_found_by_its_backup() {
    for (len, maker, lost) in [(36, FAT32, 512), (8, EXFAT, 512), (28, EXT, 2048), (8, NTFS, 512)] {
        let volumes = [(MIB, 2, FAT16), (4 * MIB, len, maker)];
        let disk = with(44, &volumes);
        disk.fill(4 * MIB..4 * MIB + lost, 0);
        disk.expect(1, "fix -y");
        assert_eq!(listed(&disk), places(&volumes), "{maker}");
        disk.expect(0, "check");
    }
}

#[test]
fn what_earlier_volumes_left_and_what_files_hold_is_not_listed() {
    // The backups of the first, and the header of the second.
    for earlier in [(2 * MIB, 30, EXT), (63 * 512, 30, FAT16)] {
        let volumes = [(MIB, 4, FAT16), (14 * MIB, 4, FAT16)];
        let disk = with(32, &[earlier, volumes[0], volumes[1]]);
        disk.fill(2 * MIB..2 * MIB + 4096, 0);
        disk.expect(1, "fix -y");
        assert_eq!(listed(&disk), places(&volumes));
    }
    let nested = [(MIB, 10, EXT), (6 * MIB, 2, FAT16)];
    assert_lists(&with(12, &nested), "", "dos", &places(&nested[..1]));
    assert_lists(&with(12, &nested), " -E prefer_inner", "dos", &places(&nested[1..]));

    let disk = with(1, &[(0, 4, FAT16)]);
    disk.shell("head -c 1047552 /dev/zero > pad && tar -b 1 -cf image pad volume");
    assert_eq!(disk.read(MIB + 510..MIB + 512), [0x55, 0xAA]);
    disk.assert_refuses(8, "built-in spec");
}

#[test]
fn a_deleted_partition_is_found_only_on_request() {
    let volumes = [(MIB, 4, FAT16), (6 * MIB, 4, EXT)];
    for label in ["dos", "gpt"] {
        let disk = with(12, &volumes);
        disk.shell(&format!("printf 'label: {label}\n1MiB,4MiB\n' | sfdisk image"));
        disk.expect(0, "fix -y");
        assert_lists(&disk, " -E search", label, &places(&volumes));
    }
}

#[test]
fn the_volumes_behind_an_installer_image_are_listed_again() {
    let volumes = [(MIB, 4, FAT16), (16 * MIB, 8, EXT)];
    for (earlier, label) in [("gpt", "gpt"), ("gpt", "dos"), ("dos", "gpt")] {
        let (disk, stick) = (with(32, &volumes[1..]), with(8, &volumes[..1]));
        disk.shell(&format!("printf 'label: {earlier}\n1MiB,15MiB\n16MiB,8MiB\n' | sfdisk image"));
        stick.shell(&format!("printf 'label: {label}\n1MiB,4MiB\n' | sfdisk image"));
        disk.write(0, &stick.bytes());
        assert_lists(&disk, "", label, &places(&volumes));
    }

    // A bootable CD, whose table lists itself.
    let disk = with(32, &volumes[1..]);
    disk.shell("seq 400000 > file && bsdtar --format iso9660 -cf cd file && dd if=cd of=image conv=notrunc");
    disk.write(446, &[0x80, 0, 1, 0, 0x17, 0, 0, 0, 0, 0, 0, 0, 0, 0x18, 0, 0]);
    disk.write(510, &[0x55, 0xAA]);
    assert_lists(&disk, "", "dos", &places(&volumes[1..]));
}

#[test]
fn a_destroyed_table_in_the_extended_partition_is_made_again() {
    let volumes = [(MIB, 2, FAT16), (4 * MIB, 2, EXT), (7 * MIB, 2, FAT16), (10 * MIB, 2, FAT16)];
    for table in [3, 6] {
        let disk = with(12, &volumes);
        disk.shell("printf '1MiB,2MiB\n3MiB,,E\n4MiB,2MiB\n7MiB,2MiB\n10MiB,2MiB\n' | sfdisk image");
        disk.fill(table * MIB..(table + 1) * MIB, 0);
        assert_lists(&disk, "", "dos", &places(&volumes));
    }
}

#[test]
fn an_empty_table_over_partitions_is_not_clean() {
    let volumes = [(MIB, 4, FAT16), (6 * MIB, 4, EXT)];
    for label in ["dos", "gpt"] {
        let disk = with(12, &volumes);
        disk.shell(&format!("echo 'label: {label}' | sfdisk image"));
        assert_lists(&disk, "", label, &places(&volumes));
        disk.shell(&format!("printf 'label: {label}\n2MiB,3MiB\n' | sfdisk image"));
        disk.assert_refuses(4, "lies across a volume at byte 1048576");
    }
}

#[test]
fn a_table_over_a_whole_volume_is_not_clean_and_the_volumes_spec_removes_it() {
    let ext = "e2fsck -fn image && debugfs -R 'cat file' image | cmp - file";
    let fat = "fsck.fat -n image && mtype -i image ::file | cmp - file";
    let volumes =
        [(EXT, "ext", ext), (FAT32, "fat", fat), (FAT16, "fat", fat), (EXFAT, "exfat", "fsck.exfat -n image")];
    for (maker, spec, judge) in volumes {
        for script in ["label: dos\n", "label: dos\n3MiB,\n", "label: gpt\n", "label: gpt\n3MiB,\n"] {
            println!("{maker}: {script}");
            let (disk, table) = (with(40, &[(0, 40, maker)]), with(40, &[]));
            table.shell(&format!("printf '{script}' | sfdisk image"));
            let sectors = if script.contains("gpt") { [0..34, 81_887..81_920] } else { [0..1, 0..0] };
            sectors.iter().for_each(|it| disk.write(512 * it.start, &table.read(512 * it.start..512 * it.end)));
            let text = disk.expect(4, "check");
            let is_named = text.contains(&format!("repair fix IMAGE {spec}`"));
            assert!(is_named || disk.json(4, "check")["spec"] == spec, "{text}");
            disk.expect(1, &format!("fix -y {spec}"));
            assert_eq!(disk.json(0, "check")["spec"], spec);
            disk.shell(judge);
        }
    }
}
