//! A disk is never taken for a volume, nor a volume for a disk, whatever it was before.

use crate::disk::{Disk, SFDISK_MBR, SGDISK};

#[track_caller]
fn assert_detects(disk: &Disk, spec: &str) {
    let text = disk.repair("check --json").text;
    assert_eq!(serde_json::from_str::<serde_json::Value>(&text).unwrap()["spec"], spec, "{text}");
}

#[test]
fn a_volume_is_one_even_on_a_former_disk_and_without_its_first_sector() {
    let makers = [
        ("mkfs.fat -I --mbr=y image && mmd -i image ::A ::B", "fat"),
        ("truncate -s 40M image && mkfs.fat -I -F 32 -s 1 image", "fat"),
        ("mke2fs -F -t ext4 -E nodiscard image", "ext"),
    ];
    for (before, (maker, spec)) in
        ["true", SGDISK, SFDISK_MBR].into_iter().flat_map(|it| makers.map(|maker| (it, maker)))
    {
        let disk = Disk::made_by(before, 512);
        disk.shell(maker);
        assert_detects(&disk, spec);
        disk.fill(11..24, 0);
        assert_detects(&disk, spec);
        disk.fill(0..if spec == "ext" { 2048 } else { 512 }, 0);
        assert_detects(&disk, spec);
    }
}

#[test]
fn a_disk_is_one_even_with_the_remains_of_a_volume() {
    let makers = ["mkfs.fat image", "mke2fs -F image"];
    for (before, (label, spec)) in makers.into_iter().flat_map(|it| [(it, ("dos", "mbr")), (it, ("gpt", "gpt"))]) {
        let disk = Disk::blank(512);
        disk.shell(before);
        disk.shell(&format!("printf 'label: {label}\n1MiB,4MiB\n' | sfdisk --wipe never image"));
        disk.shell("mkfs.fat --offset 2048 image 4096");
        assert_detects(&disk, spec);
        assert!(disk.expect(8, "fix fat").contains("it is a whole disk"));
    }
}

#[test]
fn a_gpt_is_one_without_its_primary_header_and_with_a_damaged_protective_partition() {
    for (at, byte) in [(450, 0xCE), (450, 0x83), (454, 9)] {
        let disk = Disk::made_by(SGDISK, 512);
        disk.fill(512..1024, 0);
        disk.write(at, &[byte]);
        assert_detects(&disk, "gpt");
    }
}

#[test]
fn an_mbr_outweighs_the_gpt_that_it_replaced() {
    let disk = Disk::made_by(SGDISK, 512);
    disk.write(0, &Disk::made_by("echo 2MiB,4MiB | sfdisk $DISK", 512).read(0..512));
    assert_detects(&disk, "mbr");
}

#[test]
fn the_backup_of_an_earlier_volume_does_not_outweigh_a_partition_whose_table_is_gone() {
    for (before, after) in [
        ("mke2fs -F image", "mkfs.fat --offset 2048 image 4096"),
        ("mke2fs -F -t ext4 image", "mke2fs -F -E offset=1048576 image 4096"),
    ] {
        let disk = Disk::blank(512);
        disk.shell(&format!("{before} && {after}"));
        disk.fill(0..2048, 0);
        disk.assert_refuses(8, "another volume starts at byte 1048576");
        disk.expect(0, "check --offset 1048576");
    }
}
