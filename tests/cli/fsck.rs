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

/// Runs the peer and the binary under its name on copies of an image, and gives the exit code on which they agree.
#[track_caller]
fn shared_code(sandbox: &Sandbox, name: &str, option: &str) -> i32 {
    sandbox.must("rm -f ours.img* && cp cut.img ours.img && cp cut.img theirs.img");
    let (expected, said) = sandbox.run(&format!("{name} {option} theirs.img"));
    let (code, text) = sandbox.run(&format!("bin/{name} {option} ours.img"));
    assert_eq!(code, expected, "{name} {option}:\n{text}\n{said}");
    if !option.contains('n') {
        sandbox.must("repair check ours.img");
    }
    code
}

#[test]
fn after_a_power_cut_the_exit_code_is_that_of_e2fsck() {
    let sandbox = linked();
    let orphan = "write data gone; sif gone links_count 0; unlink gone; ssv last_orphan 12";
    let cases = [
        ("ext4", "jo; jw -b 3000 data; jc", [0, 0, 0, 0]),
        ("ext3", &format!("{orphan}; feature needs_recovery"), [0, 0, 0, 0]),
        ("ext4", "ssv free_blocks_count 5; feature needs_recovery", [0, 0, 0, 1]),
        ("ext2", "ssv state 0", [0, 1, 1, 1]),
        ("ext2", "freei <11>; ssv state 0", [4, 1, 1, 1]),
    ];
    sandbox.write("data", [1; 1024]);
    for (kind, commands, codes) in cases {
        sandbox.write("commands", commands.replace("; ", "\n").as_bytes());
        sandbox.must(&format!("rm -f cut.img && mke2fs -q -t {kind} -b 1024 -O ^orphan_file cut.img 4M"));
        sandbox.must("debugfs -w -f commands cut.img");
        let found = ["-n", "-p", "-y", "-fp"].map(|option| shared_code(&sandbox, &format!("fsck.{kind}"), option));
        assert_eq!(found, codes, "{commands}");
    }
}

#[test]
fn after_a_power_cut_the_exit_code_is_that_of_fsck_fat() {
    let sandbox = linked();
    sandbox.must("mkfs.fat -C cut.img 512");
    let mut image = sandbox.read("cut.img");
    // The flag that a mount sets.
    image[0x25] |= 1;
    sandbox.write("cut.img", &image);
    assert_eq!(["-n", "-a", "-p", "-y"].map(|option| shared_code(&sandbox, "fsck.vfat", option)), [1; 4]);
}

/// A volume that a host has mounted under multi-mount protection. Gives the place of the number that the host counts up.
fn held_volume(sandbox: &Sandbox) -> usize {
    sandbox.must("mke2fs -q -t ext4 -b 1024 -O ^metadata_csum,^metadata_csum_seed,mmp held.img 4M");
    let mut image = sandbox.read("held.img");
    let at = 1024 * usize::from(u16::from_le_bytes([image[1024 + 0x168], image[1024 + 0x169]])) + 4;
    image[at..at + 4].copy_from_slice(&[77, 0, 0, 0]);
    // needs_recovery
    image[1024 + 0x60] |= 4;
    sandbox.write("held.img", &image);
    at
}

#[test]
fn a_dead_host_s_volume_is_taken_over() {
    let sandbox = linked();
    held_volume(&sandbox);
    let image = sandbox.read("held.img");
    assert_eq!(sandbox.run("bin/fsck.ext4 -n held.img").0, 0);
    let (code, text) = sandbox.run("bin/fsck.ext4 -pv held.img");
    assert!(code == 0 && text.contains("silent for 11 seconds"), "{text}");
    sandbox.expect("repair check held.img", 0, "held.img: clean.\n");
    sandbox.must("e2fsck -fn held.img && repair undo held.img");
    assert!(sandbox.read("held.img") == image);
}

#[test]
fn a_live_host_s_volume_is_left_alone_and_progress_signals_do_no_harm() {
    let sandbox = linked();
    let at = held_volume(&sandbox);
    let mut image = sandbox.read("held.img");
    let (code, text) = sandbox.run(&format!(
        "bin/fsck.ext4 -y held.img 2>said & until grep -qs waiting said; do sleep 0.1; done; kill -USR1 $!; kill -USR2 $!
        printf N | dd of=held.img bs=1 seek={at} conv=notrunc; wait $!"
    ));
    assert!(code == 4 && text.contains("a host has the volume mounted"), "{code}: {text}");
    image[at] = b'N';
    assert!(sandbox.read("held.img") == image);
}
