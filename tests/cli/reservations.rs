//! What a spec leaves to others: wrapped images, files beside the image, and its own reservations.

use std::fs::File;

use rustix::fs::{FlockOperation, fcntl_lock};

use crate::sandbox::Sandbox;

const TOY: &str = "root n: u8[2] @ 0; external n[1] = n[0];";

fn toy(more: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("toy.dsl", format!("{TOY} {more}"));
    sandbox.write("a.db", [1, 1]);
    sandbox
}

#[test]
fn the_advice_about_a_wrapped_image_works() {
    let sandbox = Sandbox::new();
    sandbox.must("mkfs.fat -C raw.img 1440");
    let packers = [("gzip", "a gzip"), ("xz", "an xz"), ("zstd", "a Zstandard"), ("bzip2", "a bzip2")];
    let packed = packers.map(|(packer, name)| (format!("{packer} < raw.img > FILE"), format!("{name} file")));
    let formats = [("qcow2", "qcow2"), ("vmdk", "VMDK"), ("vdi", "VDI"), ("vpc", "VHD"), ("vhdx", "VHDX")];
    let converted = formats
        .map(|(format, name)| (format!("qemu-img convert -O {format} raw.img FILE"), format!("a {name} virtual disk")));
    for (wrap, name) in packed.into_iter().chain(converted) {
        sandbox.must(&format!("rm -f FILE IMAGE && {wrap}"));
        let (code, text) = sandbox.run("repair check FILE");
        assert!(code == 8 && text.starts_with(&format!("repair: FILE: it is {name}, ")), "{text}");
        let advice = text.split_once(" first: ").unwrap().1;
        assert!(sandbox.run("repair fix FILE fat").1.ends_with(advice));
        sandbox.must(advice);
        sandbox.must("cmp -n 1474560 raw.img IMAGE");
    }
}

#[test]
fn a_file_beside_the_image_forbids_a_verdict() {
    let sandbox = toy(r#"beside "-wal" "its log is open"; beside "-journal" "it is hot": (bytes[3] @ 0) == "HOT";"#);
    sandbox.must("touch a.db-wal && echo cold > a.db-journal && ln -s a.db link");
    sandbox.expect("repair check a.db toy.dsl", 0, "a.db: clean.\n");
    sandbox.write("a.db", [1, 2]);
    let cases = [
        ("a.db", "a.db-wal", "its log is open"),
        ("a.db", "a.db-journal", "it is hot"),
        ("link", "a.db-journal", "it is hot"),
        ("link", "link-wal", "its log is open"),
    ];
    for (image, other, message) in cases {
        sandbox.write(other, "HOT");
        sandbox.unchanged_by(|| {
            for verb in ["check", "fix -y", "fix -o copy"] {
                let refusal = format!("repair: {image}: {message} (\"{other}\")\n");
                sandbox.expect(&format!("repair {verb} {image} toy.dsl"), 8, &refusal);
            }
        });
        sandbox.write(other, "");
    }
}

#[test]
fn a_record_lock_counts_as_use() {
    let sandbox = toy("");
    let file = File::options().write(true).open(sandbox.path("a.db")).unwrap();
    fcntl_lock(&file, FlockOperation::LockExclusive).unwrap();
    let (code, text) = sandbox.run("repair check --json a.db toy.dsl");
    assert!(code == 8 && text.contains("\"in_use\""), "{text}");
}

#[test]
fn a_fix_keeps_out_those_who_take_record_locks() {
    let sandbox = toy("");
    let image = repair_api::Image::open(sandbox.path("a.db"), repair_api::Access::Write).unwrap();
    // Closing another descriptor must not let go of it.
    sandbox.read("a.db");
    let file = File::open(sandbox.path("a.db")).unwrap();
    assert!(fcntl_lock(&file, FlockOperation::NonBlockingLockShared).is_err());
    drop(image);
    fcntl_lock(&file, FlockOperation::LockShared).unwrap();
}

#[test]
fn reservations_are_shown_and_do_not_fail() {
    let sandbox = toy(r#"unchecked "the rest"; unchecked "page {n[0]}" when n[0] > 1;"#);
    sandbox.expect("repair check a.db toy.dsl", 0, "a.db: not checked: the rest.\na.db: clean.\n");
    sandbox.write("a.db", [2, 2]);
    let both = "a.db: not checked: the rest.\na.db: not checked: page 2.\na.db: clean.\n";
    sandbox.expect("repair fix a.db toy.dsl", 0, both);
    let json: serde_json::Value = serde_json::from_str(&sandbox.run("repair check --json a.db toy.dsl").1).unwrap();
    assert_eq!(json["unchecked"][1]["message"], "page 2");
}
