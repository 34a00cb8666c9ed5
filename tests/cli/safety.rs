//! Interrupted fixes, journals, locks and broken output streams.

use std::fs::File;

use crate::sandbox::{BROKEN, Sandbox};

/// An image whose fix writes near its start and a mebibyte in. A limit on file size fails the second write.
pub fn interrupt(options: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("far.dsl", "root A: u8 @ 0; root B: u8 @ 0x100000; external A = 1; external B = 2;");
    sandbox.write("far.img", vec![0; 2 << 20]);
    let (code, text) = sandbox.run(&format!("ulimit -f 100; repair fix far.img far.dsl {options} >/dev/null"));
    assert!(code == 8 && text.contains("writing stopped part of the way: File too large"), "{text}");
    assert!(text.ends_with("`repair fix` finishes the fix, or `repair undo` restores the original.\n"), "{text}");
    assert_eq!([0, 1 << 20].map(|at| sandbox.read("far.img")[at]), [1, 0]);
    sandbox
}

#[test]
fn an_interrupted_fix_blocks_checks_until_it_is_finished() {
    for (options, journal) in [("", "far.img.1.undo"), ("--undo-file mine", "mine")] {
        let sandbox = interrupt(options);
        let unfinished = format!(
            "repair: far.img: a fix or an undo was interrupted, so it may be half-written (journal \"{journal}\")\n\
             `repair fix` finishes the fix; `repair undo` restores the original.\n"
        );
        for line in ["check far.img", "check far.img far.dsl", "fix -n far.img far.dsl", "fix -o b far.img far.dsl"] {
            sandbox.unchanged_by(|| sandbox.expect(&format!("repair {line}"), 8, &unfinished));
        }
        let finished = format!(
            "far.img: finished an interrupted fix. `repair undo` takes it back, from {journal}.\nfar.img: clean.\n"
        );
        sandbox.expect("repair fix far.img far.dsl", 1, &finished);
        sandbox.expect("repair undo far.img", 0, &format!("far.img: restored from {journal}.\n"));
        assert!(sandbox.read("far.img") == vec![0; 2 << 20]);
    }
}

#[test]
fn an_interrupted_fix_can_be_undone() {
    let sandbox = interrupt("");
    sandbox.expect("repair undo far.img", 0, "far.img: restored from far.img.1.undo.\n");
    assert!(sandbox.read("far.img") == vec![0; 2 << 20]);
}

#[test]
fn without_a_journal_nothing_is_written() {
    let sandbox = Sandbox::new();
    let message = "repair: broken.img: cannot write the undo journal \"broken.img.1.undo\", so nothing was changed: \
                   File too large (os error 27)\nChoose a place for it with --undo-file.\n";
    sandbox.expect("ulimit -f 4; repair fix -y broken.img filesystem.dsl >/dev/null", 8, message);
    assert_eq!(sandbox.read("broken.img"), BROKEN);
}

#[test]
fn undo_refuses_an_image_that_has_changed() {
    let sandbox = Sandbox::new();
    let nothing = "repair: broken.img: there is no fix to undo\n\
                   If its journal is elsewhere, name that with --undo-file.\n";
    sandbox.expect("repair undo broken.img", 8, nothing);
    assert_eq!(sandbox.run("repair fix -y broken.img filesystem.dsl").0, 1);
    sandbox.write("broken.img", [b"N", &sandbox.read("broken.img")[1..]].concat());
    let stale =
        "repair: broken.img: the journal \"broken.img.1.undo\" is out of date: the image has changed since the fix\n";
    sandbox.unchanged_by(|| sandbox.expect("repair undo broken.img", 8, stale));
}

#[test]
fn a_locked_image_is_refused() {
    let sandbox = Sandbox::new();
    let holder = File::open(sandbox.path("broken.img")).unwrap();
    holder.lock_shared().unwrap();
    assert_eq!(sandbox.run("repair check broken.img filesystem.dsl").0, 4);
    let message = "repair: broken.img: another program has locked it\n";
    sandbox.unchanged_by(|| sandbox.expect("repair fix -y broken.img filesystem.dsl", 8, message));
}

#[test]
fn a_closed_pipe_changes_no_exit_code() {
    let sandbox = Sandbox::new();
    for (arguments, code) in [("check", 4), ("check --json", 4), ("check --help", 0), ("fix -y", 1), ("mend", 16)] {
        let (_, closed) = std::io::pipe().unwrap();
        let mut shell = sandbox.shell(&format!("repair {arguments} broken.img filesystem.dsl"));
        assert_eq!(shell.stdout(closed.try_clone().unwrap()).stderr(closed).status().unwrap().code(), Some(code));
    }
}

#[test]
fn a_report_that_cannot_be_written_is_a_failure() {
    let message = "repair: cannot write the report: File too large (os error 27)\n";
    Sandbox::new().expect("ulimit -f 0; repair check broken.img filesystem.dsl >report", 8, message);
}
