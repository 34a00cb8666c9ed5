//! State that is missing, shared, half-written or beyond repair; and its journals.

use std::fs::{self, File};

use super::{Service, supervised, with_job};
use crate::safety::interrupt;
use crate::sandbox::BROKEN;

#[test]
fn state_need_not_exist_yet() {
    let sandbox = with_job("[ -e data ] || { printf x >data; exit 1; }; cat data");
    fs::remove_file(sandbox.path("data")).unwrap();
    sandbox.expect(&format!("{} 2>/dev/null", supervised("")), 0, "k");
    for command in ["false", "sh -c ': >new; false'"] {
        let (code, text) = sandbox.run(&format!("repair run new k.dsl -- {command}"));
        assert!(code == 8 && text.contains("new: it is missing or empty, so there is nothing to check."), "{text}");
        assert!(text.ends_with("giving up: the command fails without having written new.\n"), "{text}");
    }
}

#[test]
fn a_state_that_is_only_sized_is_no_state_yet() {
    let sandbox = with_job("[ -e again ] || { touch again; exit 1; }");
    sandbox.write("k.dsl", "root A: u8 @ 0; format \"k\" signature A == 'k'; constraint known: A == 'k';");
    sandbox.write("data", "\0\0\0");
    sandbox.must(&supervised("--check-first"));
    sandbox.write("data", "\0\0x");
    let (code, text) = sandbox.run(&supervised("--check-first"));
    assert!(code == 8 && text.contains("not a k image"), "{text}");
}

#[test]
fn a_spec_that_can_never_run_is_refused_before_the_start() {
    let sandbox = with_job("touch started");
    sandbox.write("k.dsl", "extern fn secret(n): int; root A: u8 @ 0; external A = secret(1);");
    let (code, text) = sandbox.run(&supervised(""));
    assert!(code == 8 && text.contains("secret") && !sandbox.path("started").exists(), "{text}");
}

#[test]
fn a_format_is_detected_once_the_state_exists() {
    let sandbox = with_job(
        "[ -e card ] || { mkfs.fat -C card 1024 >/dev/null; printf '\\1' | dd of=card bs=1 seek=600 conv=notrunc; }
         fsck.fat -n card >/dev/null",
    );
    let (code, text) = sandbox.run("repair run -y card -- sh job");
    assert!(code == 0 && text.contains("card: repaired with"), "{text}");
}

#[test]
fn a_loss_needs_consent() {
    let sandbox = with_job("repair check broken.img filesystem.dsl >/dev/null");
    let (code, text) = sandbox.run("repair run broken.img filesystem.dsl -- sh job");
    assert!(
        code == 4 && text.contains("Lost by this repair") && text.ends_with("--allow-loss to go ahead.\n"),
        "{text}"
    );
    assert_eq!(sandbox.read("broken.img"), BROKEN);
    sandbox.must("repair run -y broken.img filesystem.dsl -- sh job");
}

#[test]
fn state_beyond_repair_ends_the_run() {
    let sandbox = with_job("echo ran; exit 1");
    sandbox.write("k.dsl", "root A: u8 @ 0; constraint zero: A == 0 else refuse;");
    let (code, text) = sandbox.run(&supervised(""));
    assert!(code == 4 && text.matches("ran").count() == 1 && text.contains("The spec forbids a repair"), "{text}");
}

#[test]
fn state_is_repaired_before_the_first_start_only_on_request() {
    let sandbox = with_job("cat data");
    sandbox.write("data", "x");
    sandbox.expect(&supervised(""), 0, "x");
    sandbox.expect(&format!("{} 2>/dev/null", supervised("--check-first")), 0, "k");
}

#[test]
fn a_command_never_starts_on_half_a_fix() {
    let (code, text) = interrupt("").run("repair run far.img far.dsl -- repair check far.img far.dsl");
    assert!(code == 0 && text.starts_with("repair: far.img: finished an interrupted fix"), "{text}");
    assert!(text.ends_with("far.img: clean.\n") && !text.contains("restart"), "{text}");
}

#[test]
fn journals_do_not_pile_up_even_across_supervisors() {
    let sandbox = with_job("printf x >data; exit 1");
    sandbox.run("printf x >data; repair fix data k.dsl --undo-file mine");
    sandbox.must("ln -s k.dsl data.0.undo");
    sandbox.run(&supervised("--delay 0"));
    sandbox.expect("echo *.undo", 0, "data.0.undo data.5.undo data.6.undo data.7.undo\n");
    sandbox.run(&supervised("--max-restarts 0 --keep-journals 1"));
    sandbox.expect("echo *.undo mine*", 0, "data.0.undo data.8.undo mine\n");
}

#[test]
fn nothing_is_repaired_under_another_writer() {
    let sandbox = with_job("[ $(cat data) = k ] && [ ! -e fail ]");
    sandbox.write("data", "x");
    let reader = File::open(sandbox.path("data")).unwrap();
    let mut writer = Service::start(&sandbox, "sh -c 'exec 3>>data; echo open; exec sleep 600'");
    writer.wait_for("open");
    let (code, text) = sandbox.run(&supervised("--grace 0.1"));
    let words = format!("data: it is damaged, but was not repaired, since process {} (", writer.child.id());
    assert!(code == 8 && text.contains(&words) && sandbox.read("data") == b"x", "{text}");
    sandbox.must(&supervised("--ignore-writers"));

    // A writer is no obstacle while there is nothing to repair.
    let (_, text) = sandbox.run(&format!("touch fail; {}; rm fail", supervised("")));
    assert!(text.contains("the command fails, though nothing is wrong"), "{text}");

    sandbox.write("data", "x");
    let mut waiting = Service::start(&sandbox, &supervised("--grace 600"));
    waiting.wait_for("repair: the command exited");
    drop(writer);
    assert_eq!(waiting.end().0, Some(0));
    drop(reader);
}
