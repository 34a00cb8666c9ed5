//! The volumes in a disk's partitions.

use std::ops::Range;

use repair_api::{Access, Error, Image, Loss, Options, PartState, Spec};
use serde_json::{Value, json};

use crate::disk::{Disk, MIB, SGDISK, sector_sizes};
use crate::programs::{REPAIR, run};

const FAT: Range<u64> = MIB..4 * MIB;
const EXT: Range<u64> = 4 * MIB..8 * MIB;

#[track_caller]
pub fn assert_clean_with_the_peers_partitions(disk: &Disk, spec: &str) {
    let document = disk.json(0, "check");
    assert_eq!((&document["spec"], &document["counts"]), (&json!(spec), &json!([])));
    let number = |value: &Value| value.as_u64().unwrap();
    let parts = document["parts"].as_array().into_iter().flatten();
    let parts = parts.map(|part| (number(&part["number"]), number(&part["start"])..number(&part["end"])));
    assert_eq!(Vec::from_iter(parts), disk.partitions());
}

/// A FAT volume with a file, an ext volume, and a swap area.
fn with_volumes(script: &str, sector: u64) -> Disk {
    let disk = Disk::made_by(script, sector);
    disk.shell(
        "mkfs.fat -C fat 3072 && seq 9000 > file && mcopy -i fat file :: && mke2fs -t ext4 ext 4M \
         && truncate -s 256K swap && mkswap swap",
    );
    for (name, at) in [("fat", FAT.start), ("ext", EXT.start), ("swap", 9 * MIB)] {
        disk.write(at, &std::fs::read(disk.folder().join(name)).unwrap());
    }
    disk
}

fn damage_fat(disk: &Disk) {
    disk.write(FAT.start + 21, &[1]);
}

fn damage_ext(disk: &Disk) {
    disk.flip(EXT.start + 1024 + 0x20, 1);
}

/// Junk in the root directory, which only a discard repairs.
fn ruin_a_slot(disk: &Disk) {
    let slot = disk.read(FAT).chunks(32).position(|slot| slot.starts_with(b"FILE    ")).unwrap() as u64 + 1;
    disk.write(FAT.start + 32 * slot, &Vec::from_iter((0..32).map(|it: u8| it.wrapping_mul(157) ^ 0x9C)));
}

fn states(document: &Value) -> Vec<&str> {
    document["parts"].as_array().unwrap().iter().map(|part| part["state"].as_str().unwrap()).collect()
}

#[test]
fn a_check_says_what_it_did_not_cover() {
    let expected = "image: partition 1 (fat): clean.\nimage: partition 2 (ext): clean.\n\
        image: partition 9: not checked: it is a swap area, which no built-in spec covers.\n\
        image: clean. 1 of 3 parts was not checked.\n";
    for &sector in sector_sizes() {
        assert_eq!(with_volumes(SGDISK, sector).expect(0, "check"), expected);
    }
}

#[test]
fn the_table_and_all_partitions_are_fixed_under_one_journal() {
    let logical = "printf '1MiB,3MiB,c\n4MiB,4MiB\n8MiB,,E\n9MiB,1MiB\n' | sfdisk --no-tell-kernel $DISK";
    for (script, &sector) in sector_sizes().iter().flat_map(|sector| [(SGDISK, sector), (logical, sector)]) {
        let disk = with_volumes(script, sector);
        let mut damaged = Vec::new();
        disk.assert_restores(|disk| {
            disk.fill(510..2 * sector, 0);
            damage_fat(disk);
            damage_ext(disk);
            damaged = disk.bytes();
            disk.expect(1, "fix -o copy");
        });
        disk.shell("cmp image copy && test ! -e image.2.undo");
        disk.expect(0, "undo");
        assert!(disk.bytes() == damaged);
    }
}

#[test]
fn a_logical_partition_is_fixed_where_the_repaired_table_puts_it() {
    let disk = with_volumes("true", 512);
    disk.shell("printf '1,,E\n512KiB,256KiB\n4MiB,4MiB\n' | sfdisk image");
    disk.assert_restores(|disk| {
        disk.flip(512 + 462 + 11, 6);
        damage_ext(disk);
    });
}

#[test]
fn places_count_from_the_start_of_the_image() {
    let disk = with_volumes(SGDISK, 512);
    damage_fat(&disk);
    for choice in ["", " --partition 1", " --offset 1048576"] {
        let document = disk.json(4, &format!("fix -n{choice}"));
        assert_eq!(document["violations"][0]["location"]["start"], FAT.start + 21);
        assert_eq!(document["plan"]["changes"][0]["writes"][0]["start"], FAT.start + 21);
        assert_eq!(
            document["violations"][0]["message"].as_str().unwrap().starts_with("partition 1: "),
            choice.is_empty()
        );
    }
}

#[test]
fn a_partition_that_would_lose_data_does_not_hold_up_the_others() {
    let disk = with_volumes(SGDISK, 512);
    ruin_a_slot(&disk);
    let only_junk = disk.bytes();
    assert_eq!(disk.json(4, "fix")["status"], "needs_consent");
    damage_ext(&disk);
    disk.flip(600, 0);
    let document = disk.json(4, "fix");
    assert_eq!(
        (&document["status"], states(&document)),
        (&json!("partly_repaired"), vec!["needs_consent", "damaged", "not_checked"])
    );
    assert!(disk.bytes() == only_junk);
    disk.expect(1, "fix -y");
    disk.shell("dd if=image of=fat bs=1M skip=1 count=3 && fsck.fat -n fat && mtype -i fat ::file | cmp - file");
}

#[test]
fn a_partition_that_cannot_be_repaired_or_checked_does_not_either() {
    let disk = with_volumes(SGDISK, 512);
    // A FAT32 volume is never repaired around tables that are not where it says.
    disk.shell(
        "truncate -s 64M image && sgdisk -e -d 1 -n 1:16M:+40M image && mkfs.fat -F 32 -s 1 --offset 32768 image 40960",
    );
    disk.shell("mmd -i image@@16M ::A ::B");
    [0, 3072].into_iter().for_each(|copy| disk.write(16 * MIB + copy + 14, &[40]));
    let before = disk.bytes();
    damage_ext(&disk);
    assert_eq!(states(&disk.json(4, "fix -y")), ["not_repairable", "damaged", "not_checked"]);
    assert!(disk.bytes() == before);
    assert_eq!(disk.json(4, "fix -y")["status"], "not_repairable");

    // The tables of this volume do not fit in its partition.
    let disk = with_volumes(SGDISK, 512);
    disk.shell("mkfs.fat -C -F 32 -s 1 large 400000 && dd if=large of=image bs=1M seek=1 count=3 conv=notrunc");
    let before = disk.bytes();
    assert!(disk.expect(8, "check").contains("partition 1 (fat): could not be checked: the image is cut short"));
    damage_ext(&disk);
    assert!(disk.expect(8, "fix -y").contains("repaired with") && disk.bytes() == before);
}

#[test]
fn partitions_that_overlap_or_run_past_the_end_are_never_written() {
    let disk = with_volumes("printf '1MiB,3MiB\n4MiB,4MiB\n9MiB,1MiB\n' | sfdisk $DISK", 512);
    damage_ext(&disk);
    for (sectors, why) in [(10_241_u32, "it overlaps partition 3"), (1 << 20, "it does not lie inside the image")] {
        disk.write(462 + 12, &sectors.to_le_bytes());
        let before = disk.bytes();
        damage_fat(&disk);
        assert!(disk.expect(4, "fix -y").contains(&format!("partition 2: not checked: {why}")));
        assert!(disk.expect(8, "fix -y --partition 2").contains(why));
        assert!(disk.bytes() == before);
    }
}

#[test]
fn a_partition_or_an_offset_can_be_chosen() {
    let disk = with_volumes(SGDISK, 512);
    damage_fat(&disk);
    disk.flip(600, 0);
    let others = disk.bytes();
    for choice in ["--partition 2", "--offset 4194304", "ext --partition 2"] {
        damage_ext(&disk);
        assert!(
            disk.expect(1, &format!("fix {choice}")).contains("not checked: anything outside bytes 4194304-8388607")
        );
        assert!(disk.bytes() == others);
    }
    assert!(disk.expect(8, "check --partition 3").contains("it has no part 3, only 1, 2, 9"));
    assert!(disk.expect(8, "check --partition 9").contains("it is a swap area"));
    assert!(disk.expect(8, "check --offset 99999999").contains("it has only 12582912 bytes"));
    disk.expect(16, "check --offset 0 --partition 1");
}

#[test]
fn a_repair_of_a_part_may_not_break_its_container() {
    let disk = with_volumes("true", 512);
    let spec =
        "root copy: u8 @ 0; part \"it\": 1 at 1 << 20 size 3 << 20; constraint sum: copy == (u8 @ (1 << 20) + 21);";
    std::fs::write(disk.folder().join("box.dsl"), spec).unwrap();
    damage_fat(&disk);
    disk.write(0, &[1]);
    assert_eq!(states(&disk.json(4, "fix box.dsl")), ["not_repairable"]);
}

#[test]
fn a_repair_may_not_change_the_size_of_a_part() {
    let disk = Disk::made_by(SGDISK, 512);
    disk.shell("echo text >note && zip -q a.zip note && dd if=a.zip of=image bs=1M seek=1 conv=notrunc");
    disk.shell("dd if=image of=alone bs=1M skip=1 count=3");
    assert!(run(disk.folder(), REPAIR, &["fix", "-y", "alone"]).text.contains("cut them off"));
    let before = disk.bytes();
    for choice in ["", " --partition 1"] {
        assert_eq!(disk.json(4, &format!("fix -y{choice}"))["status"], "not_repairable");
    }
    assert!(disk.bytes() == before);
}

#[test]
fn the_library_speaks_for_the_partitions_too() {
    let disk = with_volumes(SGDISK, 512);
    ruin_a_slot(&disk);
    let only_junk = disk.bytes();
    damage_ext(&disk);
    let (spec, options) = (Spec::detect(&only_junk).unwrap(), Options::default());
    let report = spec.check(&only_junk).unwrap();
    assert!(!report.is_clean() && report.parts[0].state == PartState::Damaged);

    let mut image = Image::open(disk.path(), Access::Write).unwrap();
    assert!(matches!(image.plan(&spec, &options).unwrap().apply(Loss::Refuse), Err(Error::WouldLose)));
    let mut fix = image.plan(&spec, &options).unwrap();
    fix.leave_out(Loss::Refuse);
    fix.apply(Loss::Refuse).unwrap();
    assert!(disk.bytes() == only_junk);
}
