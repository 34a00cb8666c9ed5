//! Whatever is wrong with the input is named, with the right exit code, and nothing is written.

use crate::sandbox::Sandbox;

#[track_caller]
fn refused(sandbox: &Sandbox, arguments: &str, message: &str) {
    sandbox.unchanged_by(|| {
        for verb in ["check", "fix -y", "fix -y -o copy.img"] {
            sandbox.expect(&format!("repair {verb} {arguments}"), 8, &format!("repair: {message}\n"));
        }
    });
}

#[test]
fn an_empty_image() {
    let sandbox = Sandbox::new();
    sandbox.write("a.img", "");
    for arguments in ["a.img", "a.img fat", "a.img filesystem.dsl"] {
        refused(&sandbox, arguments, "a.img: it is empty");
    }
}

#[test]
fn a_spec_that_needs_a_host() {
    let sandbox = Sandbox::new();
    sandbox.write("hashed.dsl", "extern fn hash(n): int; root n: u8[2] @ 0; external n[1] = hash(n[0]) & 255;");
    let missing = "the spec needs the function `hash`, which the program that owns the data must supply\n\
        Write it as a plain `fn`, or check from inside that program with repair-runtime.";
    refused(&sandbox, "broken.img hashed.dsl", missing);
}

#[test]
fn a_truncated_image() {
    let sandbox = Sandbox::new();
    sandbox.must("mkfs.fat -C a.img 1440 && truncate -s 10000 a.img && truncate -s 50 broken.img");
    let cut = "the image is cut short before the root directory ends; copy the rest of the volume's 1474560 bytes";
    refused(&sandbox, "a.img", &format!("a.img: {cut}"));
    refused(
        &sandbox,
        "broken.img filesystem.dsl",
        "broken.img: the image is too small: it has 50 bytes, and D needs 88 from byte 0",
    );
}

#[test]
fn a_random_image() {
    let sandbox = Sandbox::new();
    let noise = (1..1u64 << 18).map(|at| (at.wrapping_pow(3).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 56) as u8);
    sandbox.write("a.img", noise.collect::<Vec<_>>());
    let unknown = "a.img: its format is not one that a built-in spec knows\n\
                   If you have a spec for it, name that after the image. \
                   If it is a disk that has lost its partition table, name mbr and add -E search.";
    refused(&sandbox, "a.img", unknown);
    refused(&sandbox, "a.img fat", "a.img: not a FAT image");
}

#[test]
fn foreign_volumes_are_refused_by_name() {
    let sandbox = Sandbox::new();
    sandbox.must("truncate -s 4M a.img b.img && mkntfs --force --fast a.img && mkfs.exfat b.img");
    refused(&sandbox, "a.img", "a.img: it is an NTFS volume, which no built-in spec covers");
    refused(&sandbox, "a.img fat", "a.img: not a FAT image: it is an NTFS volume");
    refused(&sandbox, "b.img fat", "b.img: not a FAT image: it is an exFAT volume");
}

#[test]
fn the_spec_of_another_format_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.must("truncate -s 4M ext.img fat.img && mke2fs -t ext4 ext.img && mkfs.fat fat.img");
    refused(&sandbox, "ext.img fat", "ext.img: not a FAT image: it is an ext2, ext3 or ext4 volume");
    refused(&sandbox, "fat.img ext", "fat.img: not an ext image: it is a FAT volume");
}

#[test]
fn a_path_that_is_no_image() {
    let sandbox = Sandbox::new();
    sandbox.must("mkdir folder && mkfifo fifo");
    refused(&sandbox, "missing.img", "missing.img: no such file");
    refused(&sandbox, "folder", "folder: it is a folder, not a file or a block device");
    refused(&sandbox, "fifo", "fifo: it is a pipe, not a file or a block device");
    sandbox.expect("repair undo missing.img", 8, "repair: missing.img: no such file\n");
}

#[test]
fn swapped_arguments() {
    let sandbox = Sandbox::new();
    let message = "cannot use \"broken.img\" as a spec: it is not UTF-8 text (see byte 5)\n\
                   The arguments look swapped: the image comes first, then the spec.";
    refused(&sandbox, "filesystem.dsl broken.img", message);
    refused(&sandbox, "fat broken.img", message);
    let message = "filesystem.dsl: its format is not one that a built-in spec knows\n\
                   That looks like a spec: the image comes first, then the spec.";
    refused(&sandbox, "filesystem.dsl", message);
}

#[test]
fn a_path_that_is_no_spec() {
    let sandbox = Sandbox::new();
    sandbox.must("mkdir folder.dsl && mkfifo fifo.dsl");
    sandbox.write("binary.dsl", b"const A\xFF");
    sandbox.write("empty.dsl", "// To do.\n");
    sandbox.write("huge.dsl", "// é\n".repeat(1 << 20));
    let causes = [
        ("missing.dsl", "no such file"),
        ("folder.dsl", "it is a folder"),
        ("fifo.dsl", "it is not an ordinary file"),
        ("binary.dsl", "it is not UTF-8 text (see byte 7)"),
        ("empty.dsl", "it states no constraint"),
        ("huge.dsl", "it is larger than 4 MiB"),
    ];
    for (name, cause) in causes {
        refused(&sandbox, &format!("broken.img {name}"), &format!("cannot use \"{name}\" as a spec: {cause}"));
    }
    let names = repair_api::Spec::built_in_names().join(", ");
    refused(
        &sandbox,
        "broken.img fat33",
        &format!("there is no spec called \"fat33\"; the built-in ones are: {names}"),
    );
}

#[test]
fn a_spec_nested_ten_thousand_deep() {
    let sandbox = Sandbox::new();
    for (open, close) in [("(", ")"), ("not ", ""), ("(1 + ", ")")] {
        sandbox.write("deep.dsl", format!("const A = {}1{};", open.repeat(10_000), close.repeat(10_000)));
        sandbox.unchanged_by(|| {
            let (code, text) = sandbox.run("repair fix -y broken.img deep.dsl");
            assert!(code == 8 && text.contains("deep.dsl:1:") && text.contains("nest") && text.len() < 2000, "{text}");
        });
    }
}

#[test]
fn usage_errors_exit_16_and_help_exits_0() {
    let sandbox = Sandbox::new();
    for arguments in ["", "check", "mend a", "fix a b c", "check a --threads 0", "fix a -o b --undo-file c"] {
        let (code, text) = sandbox.run(&format!("repair {arguments} >/dev/null"));
        assert!(code == 16 && text.contains("--help"), "{arguments}: {text}");
    }
    for arguments in ["--help", "fix -h", "help undo"] {
        let (code, text) = sandbox.run(&format!("repair {arguments} 2>/dev/null"));
        assert!(code == 0 && text.contains("Exit codes"), "{arguments}: {text}");
    }
    sandbox.expect("repair --version", 0, concat!("repair ", env!("CARGO_PKG_VERSION"), "\n"));
}

#[test]
fn control_characters_never_reach_the_terminal() {
    let sandbox = Sandbox::new();
    sandbox.write("name.img", b"\x1B[2J\n\xFF");
    sandbox.write("name.dsl", "root N: bytes[6] @ 0; constraint named \"it is called {N}\": N == \"abcdef\";");
    sandbox.write("escape.dsl", "const A = \x1B[2J; // \x1B[2J\n");
    let (_, text) = sandbox.run("repair check name.img name.dsl");
    assert!(text.contains(r"it is called \x1b[2J\n\xff"), "{text}");
    refused(&sandbox, "'a\x1B[2J\nb'", r"a\x1b[2J\nb: no such file");
    for arguments in ["broken.img escape.dsl", "broken.img '\x1B[2J'", "broken.img '\x1B[2J.dsl'", "'--\x1B[2J\r'"] {
        let (code, text) = sandbox.run(&format!("repair check {arguments}"));
        assert!(code >= 8 && !text.contains(['\x1B', '\r']), "{text:?}");
    }
}
