//! Disks that were cut short, and volumes that are longer than their partitions.

use crate::disk::{Disk, MIB};
use crate::search::{FAT16, with};

const LABELS: [&str; 2] = ["dos", "gpt"];

fn disk(label: &str, maker: &str, script: &str) -> Disk {
    let disk = with(32, &[(MIB, 24, maker)]);
    disk.shell(&format!("printf 'label: {label}\n{script}\n' | sfdisk image"));
    disk
}

#[track_caller]
fn assert_fits(disk: &Disk, label: &str) {
    assert_eq!(if label == "gpt" { disk.gpt_complaint() } else { disk.mbr_complaint() }, None);
    let bytes = disk.partitions()[0].1.clone();
    std::fs::write(disk.folder().join("volume"), disk.read(bytes)).unwrap();
    disk.shell("fsck.fat -n volume");
    disk.expect(0, "fix -y");
}

#[test]
fn a_disk_that_lacks_only_free_space_is_made_to_fit_unasked() {
    for (label, size) in LABELS.into_iter().flat_map(|label| [(label, 20 * MIB), (label, 3 * MIB)]) {
        let disk = disk(label, FAT16, "1MiB,24MiB");
        disk.fill(2 * MIB..25 * MIB, b'o');
        disk.resize(size);
        disk.expect(1, "fix");
        assert_fits(&disk, label);
        disk.shell("mtype -i volume ::file | cmp - file");
    }
}

#[test]
fn the_files_that_were_cut_are_named_and_nothing_is_written_unasked() {
    for label in LABELS {
        let disk = disk(label, &format!("{FAT16} && seq 2000000 > film && mcopy -i volume film ::"), "1MiB,24MiB");
        disk.resize(12 * MIB);
        assert!(disk.expect(4, "check").contains("/film goes on past the end"));
        disk.assert_asks("/film");
        disk.expect(1, "fix -y");
        assert_fits(&disk, label);
        disk.shell("mtype -i volume ::file | cmp - file && mtype -i volume ::film | cmp -n 10000000 - film");
    }
}

#[test]
fn a_partition_of_which_nothing_is_left_is_erased_with_consent() {
    for label in LABELS {
        let disk = disk(label, FAT16, "1MiB,24MiB\n26MiB,4MiB");
        disk.resize(20 * MIB);
        disk.assert_asks("none of it is left");
        disk.expect(1, "fix -y");
        assert_fits(&disk, label);
    }
}

#[test]
fn the_image_grows_for_a_volume_that_no_spec_can_shorten() {
    for label in LABELS {
        let disk = disk(label, "mkntfs -F -Q volume", "1MiB,24MiB");
        let partitions = disk.partitions();
        disk.resize(20 * MIB);
        disk.assert_asks("with zeros");
        disk.expect(1, "fix -y");
        assert_eq!(disk.partitions(), partitions);
        disk.expect(0, "check");
    }
}

#[test]
fn a_partition_grows_to_hold_its_volume_if_there_is_room_and_else_the_volume_shrinks() {
    for label in LABELS {
        for (script, end) in [("1MiB,16MiB", 25 * MIB), ("1MiB,16MiB\n20MiB,4MiB", 17 * MIB)] {
            let disk = disk(label, FAT16, script);
            disk.expect(1, "fix");
            assert_eq!(disk.partitions()[0].1, MIB..end);
            assert_fits(&disk, label);
        }
    }
}
