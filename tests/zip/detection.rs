//! What is an archive, and what only holds one.

use std::fs;

use crate::archive::{ADJUSTED, Archive, HEADER, ZIP};
use crate::programs::{REPAIR, must, run};

#[test]
fn a_volume_that_holds_an_archive_at_its_end_is_no_archive() {
    let archive = Archive::by(ZIP);
    let volumes = [("mkfs.fat -C image 400", "fat"), ("mke2fs -q image 1000", "ext")];
    for (command, spec) in volumes {
        must(archive.folder(), "sh", &["-c", &format!("rm -f image && {command}")]);
        let (path, len) = (archive.folder().join("image"), archive.healthy.len());
        let healthy = fs::read(&path).unwrap();
        // A volume that has lost its signature is known by weaker signs, as an archive that has is.
        for (after, wiped) in [(0, 0..0), (300, 0..0), (300, if spec == "fat" { 0..16 } else { 1080..1082 })] {
            let mut bytes = healthy.clone();
            bytes[healthy.len() - after - len..][..len].copy_from_slice(&archive.healthy);
            bytes[wiped].fill(0);
            fs::write(&path, bytes).unwrap();
            let text = run(archive.folder(), REPAIR, &["check", "--json", "image"]).text;
            assert_eq!(serde_json::from_str::<serde_json::Value>(&text).unwrap()["spec"], spec, "{text}");
        }
    }
}

#[test]
fn a_file_with_an_archive_in_its_middle_is_no_archive() {
    let archive = Archive::by(ADJUSTED);
    let text = archive.damage(|bytes| bytes.extend([b'x'; 70_000])).expect(8, &["fix", "--allow-loss"]);
    assert!(text.contains("not one that a built-in spec knows"), "{text}");
}

#[test]
fn a_tar_archive_that_is_cut_inside_one_is_no_archive() {
    let archive = Archive::by(ZIP);
    must(archive.folder(), "tar", &["-cf", "a.tar", "stub", "a.zip"]);
    let tar = fs::read(archive.folder().join("a.tar")).unwrap();
    let text = archive.damage(|bytes| *bytes = tar[..1536 + archive.directory() + 99].into()).expect(8, &["fix", "-y"]);
    assert!(text.contains("a tar archive"), "{text}");
}

#[test]
fn an_archive_is_known_without_its_first_bytes_and_its_end() {
    let archive = Archive::by(ZIP);
    let cut = archive.place(HEADER, "last.txt");
    archive.damage(|bytes| (bytes[..40].fill(0), bytes.truncate(cut + 99)).0);
    archive.assert_fix_loses("bytes 0-", &["first.txt", "last.txt"]);
}
