//! `repair extract` gives the files as a repair would leave them, and says how far each can be trusted.

use std::fs;
use std::os::unix::fs::MetadataExt;

use crate::files::{assert_same, holder, others_intact};
use crate::volume::{ALL, EXT2, EXT4, FAT16, FAT32, Volume};

const STAMPED: &str = "chmod 444 README.TXT && touch -d '2020-02-29 13:14:16' README.TXT docs/deep";

#[test]
fn a_healthy_volume_comes_out_as_it_went_in() {
    for format in ALL {
        let volume = Volume::prepared(STAMPED, format);
        volume.shell(if format.starts_with("mkfs.fat") { "mattrib -i image +r ::README.TXT" } else { "true" });
        let before = volume.bytes();
        assert!(volume.expect(0, "extract image out").contains("7 whole, 0 suspect, 0 partial. Wrote 7 to out."));
        assert_same(&volume.read("out"), &volume.files);
        let [file, folder] = ["out/README.TXT", "out/docs/deep"].map(|path| fs::metadata(volume.path(path)).unwrap());
        assert_eq!(
            (file.mode() & 0o777, file.mtime(), folder.mtime()),
            (0o444, 1_582_982_056, 1_582_982_056),
            "{format}"
        );
        assert!(volume.bytes() == before);
    }
}

#[test]
fn links_holes_and_modes_are_kept() {
    let script = format!(
        "ln big docs/again && ln -s ../tiny.c docs/near && ln -s {} far && truncate -s 9M sparse && echo end >>sparse \
         && truncate -s 12M sparse && chmod 6750 tiny.c && chmod 500 docs/deep",
        "x".repeat(200)
    );
    for format in [EXT2, EXT4] {
        let volume = Volume::prepared(&script, format);
        volume.shell("debugfs -w -R 'sif sparse size 12582912' image && debugfs -w -R 'mknod pipe p' image");
        assert!(volume.expect(0, "extract image out").contains("/pipe is not written: it is a device, a pipe"));
        assert_same(&volume.read("out"), &volume.files);
        let stat = |path: &str| fs::metadata(volume.path("out").join(path)).unwrap();
        assert_eq!(stat("big").ino(), stat("docs/again").ino());
        assert!(stat("sparse").blocks() < 100);
        assert_eq!((stat("tiny.c").mode() & 0o7777, stat("docs/deep").mode() & 0o7777), (0o750, 0o500));
        volume.shell("chmod -R u+w source out");
    }
}

#[test]
fn nobody_gains_a_right_that_an_access_list_withheld() {
    const USER: u32 = 2;
    let volume = Volume::new(EXT4);
    // The rights of a named user, the group, the mask and the others.
    let cases = [("big", [6, 0, 6, 0], 0o600), ("short", [0, 4, 4, 4], 0o600), ("tiny.c", [6, 4, 6, 4], 0o644)];
    for (path, [named, group, mask, others], _) in cases {
        let entries = [(1, 6), (USER, named), (4, group), (16, mask), (32, others)];
        let words = entries.into_iter().flat_map(|(tag, rights)| [tag | rights << 16, 1234]);
        fs::write(volume.path("list"), Vec::from_iter([2].into_iter().chain(words).flat_map(u32::to_le_bytes)))
            .unwrap();
        volume.shell(&format!(
            "debugfs -w -R 'ea_set -f list {path} system.posix_acl_access' image \
             && debugfs -w -R 'sif {path} mode 01006{mask}{others}' image"
        ));
    }
    volume.expect(0, "extract image out");
    for (path, _, mode) in cases {
        assert_eq!(fs::metadata(volume.path("out").join(path)).unwrap().mode() & 0o777, mode, "{path}");
    }
}

#[test]
fn paths_choose_files_and_a_list_writes_nothing() {
    let volume = Volume::new(EXT4);
    let list = volume.expect(0, "extract --list image /docs/deep tiny.c");
    let names = Vec::from_iter(list.lines().filter_map(|line| Some(line.strip_prefix("whole")?.trim_start())));
    assert_eq!(names, ["/docs/", "/docs/deep/", "4096 /docs/deep/Résumé of the year.pdf", "5 /tiny.c"]);
    assert!(volume.expect(0, "extract image out --list").contains("7 files"));
    assert!(volume.expect(8, "extract image out /docs/none").contains("`repair extract --list` names its files"));
    assert!(!volume.path("out").exists());
    volume.expect(0, "extract image out docs/note");
    assert_eq!(Vec::from_iter(volume.read("out").into_keys()), ["docs/", "docs/note"]);
}

#[test]
fn the_files_are_those_of_the_repaired_volume() {
    for format in [FAT16, FAT32] {
        let volume = Volume::new(format);
        volume.write(0, &[0; 512][..if format == FAT32 { 512 } else { 0 }]);
        volume.write(volume.find(b"\xF8\xFF\xFF") + 512, &[0; 512]);
        assert!(volume.expect(1, "extract image out").contains("The image is damaged"));
        assert_same(&volume.read("out"), &volume.files);
    }
}

#[test]
fn a_chain_that_has_lost_its_entry_is_suspect() {
    let volume = Volume::new(FAT16);
    volume.write(volume.find(b"README  TXT"), &[&[0xE5][..], &[0; 31]].concat());
    let text = volume.expect(4, "extract image out");
    assert!(text.contains("suspect         12288 /FOUND.000/") && text.contains("Kept, in a new place"), "{text}");
    assert!(holder(&volume.read("out"), &volume.files["README.TXT"]).ends_with(".CHK"));
}

#[test]
fn a_file_that_the_repair_cuts_is_partial_and_one_that_it_gives_up_is_named() {
    let volume = Volume::new(EXT2);
    let at = volume.find(&volume.files["docs/note"][8192..8300]);
    for edit in ["sif docs/note block[2] 0", &format!("freeb {}", at / 4096), "clri empty"] {
        volume.shell(&format!("debugfs -w -R '{edit}' image"));
    }
    volume.write(at, &[0; 4096]);
    let text = volume.expect(4, "extract image out");
    assert!(text.contains("/docs/note\n") && text.contains("/empty is only a name"), "{text}");
    assert!(volume.expect(4, "extract --list image").contains("whole         2500000 /big"));
    let found = others_intact(volume.read("out"), &volume.files, &["docs/note", "empty"]);
    assert_eq!(found["docs/note"][12_288..], volume.files["docs/note"][12_288..]);
}

#[test]
fn each_partition_gets_a_folder() {
    let (ext, fat) = (Volume::new(EXT4), Volume::new(FAT16));
    ext.shell(&format!(
        "truncate -s 60M disk && printf '2048,16M\\n40960,32M,6\\n' | sfdisk -q disk && \
         dd if=image of=disk bs=1M seek=1 conv=notrunc && dd if={} of=disk bs=1M seek=20 conv=notrunc",
        fat.path("image").display()
    ));
    ext.expect(0, "extract disk out");
    ["out/partition 1", "out/partition 2"].iter().for_each(|folder| assert_same(&ext.read(folder), &ext.files));
    ext.expect(0, "extract --partition 2 disk second");
    assert_same(&ext.read("second"), &fat.files);
    ext.shell("truncate -s 18M disk");
    assert!(ext.expect(4, "extract --list disk").contains("partition 2 is given up"));
}

const SHELF: &str = r#"
struct Book { title: bytes[4], start: u8, len: u8 }
root books: Book[3] @ 0;
constraint inside "{b.title} is too long": for b in books => b.start + b.len <= image_size() else refuse;
constraint even "{b.title} is odd": for b in books => b.len % 2 == 0 else refuse;
asset "{b.title}": for b in books => size b.len holds bytes[b.len] @ b.start;
"#;

#[test]
fn any_spec_gives_its_assets_even_without_a_repair() {
    let volume = Volume::prepared("true", "true");
    fs::write(volume.path("shelf.dsl"), SHELF).unwrap();
    fs::write(volume.path("image"), b"good\x12\x02odd!\x14\x03long\x14\x60abcde").unwrap();
    let text = volume.expect(4, "extract image out --spec shelf.dsl --verbose");
    for line in ["whole               2 /good", "suspect             3 /odd!", "partial             0 /long", "No full"]
    {
        assert!(text.contains(line), "{text}");
    }
    assert_eq!(Vec::from_iter(volume.read("out").into_values()), [&b"ab"[..], b"", b"cde"]);
}
