//! The binary linked as `fsck.TYPE`, by itself and under the real fsck(8).

use crate::sandbox::Sandbox;
use crate::session::Session;

/// fsck(8) looks for its checkers in the path.
const FSCK: &str = "env PATH=\"$PWD/bin\" \"$(command -v fsck)\" -T";

fn linked() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.must("mkdir bin && for type in ext2 ext3 ext4 fat vfat msdos xfs; do ln -s \"$(command -v repair)\" bin/fsck.$type; done");
    sandbox
}

/// A volume whose only file claims 5,000 bytes, and has lost its one cluster.
fn lossy_volume(sandbox: &Sandbox) -> Vec<u8> {
    sandbox.must("mkfs.fat -C card.img 512 && : >a.txt && MTOOLS_SKIP_CHECK=1 mcopy -i card.img a.txt ::A.TXT");
    let mut image = sandbox.read("card.img");
    let entry = image.windows(11).position(|name| name == b"A       TXT").unwrap();
    image[entry + 26..entry + 32].copy_from_slice(&[0xF0, 0x0E, 0x88, 0x13, 0, 0]);
    sandbox.write("card.img", &image);
    image
}

#[test]
fn fsck_finds_the_type_and_passes_its_options() {
    let sandbox = linked();
    for kind in ["ext2", "ext3", "ext4"] {
        sandbox.must(&format!("rm -f disk.img && mke2fs -q -t {kind} disk.img 4M"));
        sandbox.expect(&format!("{FSCK} -C0 -a -f \"$PWD/disk.img\""), 0, "disk.img: clean.\n");
        for repair in ["-p", "-a", "-y", "-fy", "-v", ""] {
            sandbox.must("debugfs -w -R 'sif <2> links_count 9' disk.img");
            sandbox.unchanged_by(|| assert_eq!(sandbox.run(&format!("{FSCK} -n {repair} \"$PWD/disk.img\"")).0, 4));
            let (code, text) = sandbox.run(&format!("{FSCK} {repair} \"$PWD/disk.img\""));
            assert!(code == 1 && text.contains("`repair undo` takes it back"), "{repair}: {text}");
            sandbox.must("e2fsck -fn disk.img");
        }
    }
}

#[test]
fn only_y_by_itself_discards_data() {
    let sandbox = linked();
    let image = lossy_volume(&sandbox);
    for careful in ["-p", "-a", "-p -y", "-y -a", ""] {
        let (code, text) = sandbox.run(&format!("{FSCK} {careful} \"$PWD/card.img\""));
        assert!(code == 4 && text.contains("the repair discards data"), "{careful}: {text}");
    }
    // Nobody watches the console of a machine that is starting.
    assert_eq!(Session::start(&sandbox, "bin/fsck.vfat -a card.img").end("nothing was written"), Some(4));
    let mut attended = Session::start(&sandbox, "bin/fsck.fat -r card.img");
    attended.wait_for("[y/N]");
    attended.press("n\n");
    assert_eq!(attended.end("nothing was written"), Some(4));
    assert!(sandbox.read("card.img") == image);

    assert_eq!(sandbox.run("bin/fsck.msdos -y -C -1 --undo-file mine.undo card.img").0, 1);
    sandbox.must("fsck.fat -n card.img && repair undo --undo-file mine.undo card.img");
    assert!(sandbox.read("card.img") == image);
}

#[test]
fn a_wrong_type_or_a_foreign_option_is_refused() {
    let sandbox = linked();
    lossy_volume(&sandbox);
    sandbox.must("cp filesystem.dsl xfs");
    let cases = [
        ("fsck.ext4 -y card.img", 8, "it is a FAT volume"),
        ("fsck.xfs -y broken.img", 16, "there is no spec called \"xfs\""),
        ("fsck.vfat -c -y card.img", 16, "Usage: fsck.vfat"),
    ];
    for (line, code, words) in cases {
        sandbox.unchanged_by(|| {
            let (actual, text) = sandbox.run(&format!("bin/{line}"));
            assert!(actual == code && text.contains(words), "{line}: {actual}: {text}");
        });
    }
}
