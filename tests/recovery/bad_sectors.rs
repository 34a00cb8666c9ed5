//! Sectors that a kernel's device mapper makes unreadable: on a device, and under an image file.

use std::fs;

use crate::files::assert_same;
use crate::programs::REPAIR;
use crate::uml;
use crate::volume::{FAT16, Volume};

/// Makes /dev/dm-0 of a file, with an error for the page at each of some bytes, which ascend.
fn failing(volume: &Volume, file: &str, bad: &[u64]) -> String {
    let (mut table, mut done) = (String::new(), 0);
    for sector in bad.iter().map(|at| at / 4096 * 8) {
        table += &format!("{done} {} linear /dev/loop0 {done}\n{sector} 8 error\n", sector - done);
        done = sector + 8;
    }
    let sectors = fs::metadata(volume.path(file)).unwrap().len() / 512;
    fs::write(volume.path("table"), format!("{table}{done} {} linear /dev/loop0 {done}\n", sectors - done)).unwrap();
    format!(
        "mount -t devtmpfs dev /dev || true; losetup /dev/loop0 {file}; /sbin/dmsetup create --noudevsync bad <table\n"
    )
}

/// Runs each line of `repair` in the kernel, and gives what they print, each with its exit code.
fn outputs(volume: &Volume, setup: &str, lines: &[&str]) -> Option<Vec<String>> {
    let run = |(index, line)| format!("c=0; {REPAIR} {line} >said{index} 2>&1 || c=$?; echo exit $c >>said{index}\n");
    let script = format!("{setup}{}sync", String::from_iter(lines.iter().enumerate().map(run)));
    let said = |index| fs::read_to_string(volume.path(&format!("said{index}"))).unwrap();
    let modules = ["drivers/block/loop", "drivers/md/dm-mod"];
    uml::run_script(volume.folder(), &modules, 300, &script).then(|| (0..lines.len()).map(said).collect())
}

#[track_caller]
fn assert_says(output: &str, words: &[&str]) {
    assert!(words.iter().all(|words| output.contains(words)), "{output}");
}

/// A page of the first table, one of a file, and one of free space.
fn bad_pages(volume: &Volume) -> [u64; 3] {
    [volume.find(b"\xF8\xFF\xFF"), volume.find(&volume.files["big"][819_200..819_300]), 30 << 20]
}

fn assert_only_big_has_a_hole(volume: &Volume) {
    let mut expected = volume.files.clone();
    expected.get_mut("big").unwrap()[819_200..][..4096].fill(0);
    assert_same(&volume.read_back(FAT16, "copy"), &expected);
    assert_same(&volume.read("out"), &expected);
}

#[test]
fn a_failing_device_is_copied_and_never_written() {
    let volume = Volume::new(FAT16);
    let (before, setup) = (volume.bytes(), failing(&volume, "image", &bad_pages(&volume)));
    let lines = ["check /dev/dm-0", "fix -y /dev/dm-0", "fix /dev/dm-0 -y -o copy", "extract /dev/dm-0 out"];
    let Some(said) = outputs(&volume, &setup, &lines) else { return };
    assert_says(&said[0], &["the check depends on them", "exit 4"]);
    assert_says(&said[1], &["not repaired in place", "--output COPY", "exit 8"]);
    assert_says(&said[2], &["/big has zeros in place of 4096 bytes", "12288 bytes cannot be read, in 3", "exit 1"]);
    assert!(!said[2].contains("recorded only there"), "{}", said[2]);
    assert_says(&said[3], &["partial       2500000 /big", "6 whole", "exit 4"]);
    assert_only_big_has_a_hole(&volume);
    assert!(volume.bytes() == before);
}

#[test]
fn a_copy_that_finds_holes_is_kept_and_names_them() {
    let volume = Volume::new(FAT16);
    let setup = failing(&volume, "image", &bad_pages(&volume)[1..]);
    let Some(said) = outputs(&volume, &setup, &["fix /dev/dm-0 -o copy", "extract /dev/dm-0 out"]) else { return };
    assert_says(&said[0], &["/big has zeros in place of 4096 bytes", "have holes", "exit 4"]);
    assert_only_big_has_a_hole(&volume);
}

#[test]
fn an_image_file_on_a_failing_disk_is_read_around_its_faults() {
    let volume = Volume::new(FAT16);
    volume
        .shell("mkdir holder mount && cp --sparse=never image holder && mke2fs -q -t ext4 -b 4096 -d holder disk 64M");
    let on_disk = |at: u64| {
        let block = volume.shell(&format!("debugfs -R 'bmap image {}' disk 2>/dev/null", at / 4096));
        4096 * block.trim().parse::<u64>().unwrap()
    };
    let [table, file, _] = bad_pages(&volume);
    let setup = failing(&volume, "disk", &[table, file].map(on_disk)) + "mount -r /dev/dm-0 mount\n";
    let Some(said) = outputs(&volume, &setup, &["fix -y mount/image -o copy", "extract mount/image out"]) else {
        return;
    };
    assert_says(&said[0], &["take them from their copy", "/big has zeros in place of 4096 bytes", "exit 1"]);
    assert_says(&said[1], &["partial       2500000 /big", "exit 4"]);
    assert_only_big_has_a_hole(&volume);
}
