//! Each kind of damage to an MBR and its extended partition.

use crate::disk::{Disk, MIB, PARTED_MBR, SFDISK_MBR, sector_sizes};

const SLOT: [u64; 4] = [446, 462, 478, 494];
const START: u64 = 8;
const SECTORS: u64 = 12;

/// Where each table of the extended partition is.
pub fn tables(disk: &Disk) -> Vec<u64> {
    let next = |&table: &u64| Some(disk.number(table + SLOT[1] + START, 4)).filter(|&link| link != 0);
    std::iter::successors(Some(6 * MIB), |table| next(table).map(|link| 6 * MIB + link * disk.sector)).collect()
}

fn set(disk: &Disk, at: u64, value: u64) {
    disk.write(at, &(value as u32).to_le_bytes());
}

#[test]
fn healthy_tables_are_clean_and_list_the_partitions_that_sfdisk_does() {
    let usual = sector_sizes().iter().flat_map(|&sector| [SFDISK_MBR, PARTED_MBR].map(|it| (it, sector)));
    let others = [
        "parted -s $DISK mklabel msdos",
        "echo 1MiB,512KiB | sfdisk $DISK",
        "echo label: dos | sfdisk $DISK",
        "printf '63,4000,7\n,,E\n' | sfdisk $DISK",
        "parted -s $DISK mklabel msdos mkpart extended 1MiB 100%",
        "printf ',,E\n8MiB,1MiB\n3MiB,1MiB\n5MiB,1MiB\n' | sfdisk $DISK",
        "parted -s $DISK mklabel msdos mkpart extended 1MiB 100% mkpart logical 8MiB 9MiB mkpart logical 3MiB 4MiB",
    ];
    for (script, sector) in usual.chain(others.map(|it| (it, 512))) {
        crate::parts::assert_clean_with_the_peers_partitions(&Disk::made_by(script, sector), "mbr");
    }
}

#[test]
fn slots_that_readers_pass_over_hold_anything() {
    let disk = Disk::made_by(SFDISK_MBR, 512);
    // A partition that was deleted by its kind alone, and junk behind a link.
    disk.write(SLOT[3], &disk.read(SLOT[0]..SLOT[1]));
    disk.write(SLOT[3] + 4, &[0]);
    let table = tables(&disk)[1];
    disk.fill(table + SLOT[2]..table + 510, 0xF6);
    assert!(disk.expect(0, "fix -y").contains("partition 7"));
}

#[test]
fn marks_and_links_are_restored() {
    for (script, &sector) in sector_sizes().iter().flat_map(|sector| [(SFDISK_MBR, sector), (PARTED_MBR, sector)]) {
        let disk = Disk::made_by(script, sector).marked();
        let tables = tables(&disk);
        assert_eq!(tables.len(), 3);
        disk.assert_restores(|disk| disk.fill(510..512, 0));
        disk.assert_restores(|disk| disk.flip(SLOT[0], 2));
        disk.assert_restores(|disk| set(disk, SLOT[2] + SECTORS, 1 << 20));
        disk.assert_restores(|disk| tables.iter().for_each(|table| disk.fill(table + 510..table + 512, 0)));
        for link in [0, 1 << 30, 1] {
            disk.assert_restores(|disk| set(disk, tables[1] + SLOT[1] + START, link));
        }
    }
}

#[test]
fn a_chain_that_cannot_be_followed_is_cut_only_with_consent() {
    let disk = Disk::made_by(SFDISK_MBR, 512);
    let (healthy, tables) = (disk.bytes(), tables(&disk));
    disk.write(tables[2] + SLOT[1], &disk.read(tables[0] + SLOT[1]..tables[0] + SLOT[2]));
    disk.expect(4, "fix");
    disk.expect(1, "fix -y");
    assert!(disk.bytes() == healthy);
}

#[test]
fn a_destroyed_table_is_not_passed_over() {
    for (index, words) in [(0, "is gone"), (1, "where no further table is")] {
        let disk = Disk::made_by(SFDISK_MBR, 512);
        let table = tables(&disk)[index];
        disk.fill(table..table + 512, 0);
        disk.assert_refuses(4, words);
    }
}

#[test]
fn partitions_that_overlap_or_stray_are_reported_and_left() {
    let tables = tables(&Disk::made_by(SFDISK_MBR, 512));
    let faults = [
        (SLOT[0] + SECTORS, 6145, "partition 2 overlaps another"),
        (SLOT[1] + SECTORS, 4097, "partition 3 overlaps another"),
        (tables[0] + SLOT[0] + SECTORS, 4200, "partition 6 overlaps another"),
        (SLOT[2] + SECTORS, 12_287, "partition 7 does not lie inside the extended partition"),
    ];
    for (at, value, words) in faults {
        let disk = Disk::made_by(SFDISK_MBR, 512);
        set(&disk, at, value);
        disk.assert_refuses(4, words);
    }
}
