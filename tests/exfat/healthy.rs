//! What is left alone.

use std::fs;
use std::os::unix::fs::{MetadataExt, symlink};

use crate::files;
use crate::programs::{REPAIR, must, run};
use crate::volume::Volume;

#[test]
fn every_size_of_sector_and_cluster() {
    for (sector, cluster) in [(512, "512"), (512, "4K"), (512, "128K"), (4096, "4K"), (2048, "32K")] {
        Volume::new(sector, cluster).inspect(|volume| volume.assert_left_alone());
    }
}

#[test]
fn vendor_entries_and_their_clusters() {
    let Some(mut volume) = Volume::usual() else { return };
    // The last set of a folder gets an extension, and an allocation of one cluster. A GUID entry follows it.
    let (set, cluster) = (volume.entry("letter.txt"), 2002_u32);
    volume.put(set + 1, &[4]);
    volume.put(set + 96, &[0xE0, 0, 7]);
    volume.put(set + 128, &[0xE1, 3, 7]);
    volume.put(set + 148, &[cluster.to_le_bytes(), 100_u32.to_le_bytes()].concat());
    volume.put(set + 160, &[0xA0, 0, 0, 0, 0, 0, 7]);
    volume.put(volume.cluster(2) + 2000 / 8, &[1]);
    volume.put(volume.cluster(2002), b"the vendor's own");
    [set, set + 160].into_iter().for_each(|entry| volume.seal(entry));
    volume.assert_left_alone();
}

#[test]
fn bytes_that_no_reader_looks_at() {
    let Some(mut volume) = Volume::usual() else { return };
    let (set, trip) = (volume.entry("notes.txt"), volume.cluster(volume.first_cluster("trip")));
    volume.put(trip + 2048, &[0xC1; 64]);
    volume.put(volume.link("trip", 0), &[9, 0, 0, 0]);
    volume.put(112, &[0xFF]);
    // Room that was set aside and never written
    volume.put(set + 40, &[0; 8]);
    volume.seal(set);
    volume.assert_left_alone();
}

#[test]
fn it_answers_to_the_name_of_its_peer() {
    let folder = tempfile::tempdir().unwrap();
    symlink(REPAIR, folder.path().join("fsck.exfat")).unwrap();
    let Some(mut volume) = Volume::usual() else { return };
    volume.put(106, &[2]);
    fs::write(folder.path().join("image"), &volume.bytes).unwrap();
    let program = folder.path().join("fsck.exfat");
    let codes = ["-n", "-p", "-n"].map(|option| run(folder.path(), program.to_str().unwrap(), &[option, "image"]).code);
    assert_eq!(codes, [4, 1, 0]);
}

#[test]
fn extract_gives_the_files_that_the_driver_wrote() {
    let Some(volume) = Volume::usual() else { return };
    let folder = tempfile::tempdir().unwrap();
    let mut bytes = volume.bytes.clone();
    // 2020-02-29 13:14:17.5, in a zone that is 5 hours 30 minutes behind UTC.
    let entry = volume.entry("first.log");
    let stamp = (40_u32 << 25) | (2 << 21) | (29 << 16) | (13 << 11) | (14 << 5) | 8;
    bytes[entry + 12..entry + 16].copy_from_slice(&stamp.to_le_bytes());
    (bytes[entry + 21], bytes[entry + 23]) = (150, 0x80 | (128 - 22));
    let mut volume = Volume { bytes, ..volume };
    volume.seal(entry);
    fs::write(folder.path().join("image"), &volume.bytes).unwrap();
    must(folder.path(), REPAIR, &["extract", "image", "out"]);
    files::assert_same(&files::read(&folder.path().join("out")), &volume.written);
    let first = fs::metadata(folder.path().join("out/first.log")).unwrap();
    assert_eq!((first.mtime(), first.mtime_nsec()), (1_582_982_057 + 19_800, 500_000_000));
}
