//! Interrupted fixes, full disks, files cut short, journals, locks and broken output streams.

use std::fs::File;
use std::io::Read;
use std::process::Stdio;

use repair_api::{Access, Image, Options, Settings, Spec};
use repair_store::Redo;

use crate::sandbox::{BROKEN, Sandbox};
use crate::session::Session;
use crate::skip::skip;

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

/// A service has died between the two writes of a commit. Recomputing the double would take it back.
fn half_committed() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("pair.dsl", "root A: u8 @ 0; root B: u8 @ 1; external B = 2 * A;");
    sandbox.write("pair", [1, 2]);
    let path = sandbox.path("pair").canonicalize().unwrap();
    let mut redo =
        Redo::new(&path, File::options().read(true).write(true).open(&path).unwrap(), Settings::default(), false);
    redo.rebase(&[1, 2]).unwrap();
    redo.commit(2, &[3, 6], std::iter::once(0..2), true).unwrap();
    sandbox.write("pair", [1, 6]);
    sandbox
}

#[test]
fn an_interrupted_commit_blocks_checks_until_a_fix_or_the_supervisor_finishes_it() {
    let sandbox = half_committed();
    let unfinished = "repair: pair: a commit was interrupted, so it may be half-written (log \"pair.redo\")\n\
                      `repair fix` finishes the commit, and so does its program when it opens the file.\n";
    for line in ["check pair pair.dsl", "fix -n pair pair.dsl", "fix -o copy pair pair.dsl"] {
        sandbox.unchanged_by(|| sandbox.expect(&format!("repair {line}"), 8, unfinished));
    }
    let finished = "pair: finished an interrupted commit, from pair.redo.\npair: clean.\n";
    sandbox.expect("repair fix pair pair.dsl", 1, finished);
    assert!(sandbox.read("pair") == [3, 6] && !sandbox.path("pair.redo").exists());

    let sandbox = half_committed();
    let (code, text) = sandbox.run("repair run pair pair.dsl -- true");
    assert!(code == 0 && text.starts_with("repair: pair: finished an interrupted commit"), "{text}");
    assert_eq!(sandbox.read("pair"), [3, 6]);
}

#[test]
fn without_a_journal_nothing_is_written() {
    let sandbox = Sandbox::new();
    let message = "repair: broken.img: cannot write the undo journal \"broken.img.1.undo\", so nothing was changed: \
                   File too large (os error 27)\nChoose a place for it with --undo-file.\n";
    sandbox.expect("ulimit -f 4; repair fix -y broken.img filesystem.dsl >/dev/null", 8, message);
    assert_eq!(sandbox.read("broken.img"), BROKEN);
}

/// The exit codes of `lines`, run in turn on a disk of 64 pages that only they can see. It holds the sparse `image`,
/// whose fix fills 40 pages, and `ballast` of so many more. `None` if the system allows no such mount.
fn on_a_small_disk(ballast: usize, lines: &[&str]) -> Option<(Vec<i32>, String)> {
    let sandbox = Sandbox::new();
    sandbox.write(
        "marks.dsl",
        "struct Page { mark: u8, rest: bytes[4095] } struct All { page: Page[40] } root A: All @ 0;
        external for page in A.page => page.mark = 1;",
    );
    let mount = "unshare --map-root-user --mount sh -c 'mount -t tmpfs -o size=256k none small";
    if sandbox.run(&format!("mkdir small && [ $(getconf PAGESIZE) = 4096 ] && {mount}'")).0 != 0 {
        skip("cannot mount a small disk");
        return None;
    }
    sandbox.write("original", vec![0; 1 << 20]);
    let prepare = format!("cd small; truncate -s 1M image; head -c {} /dev/zero >ballast", ballast * 4096);
    let steps = String::from_iter(lines.iter().map(|line| format!("; {line} >/dev/null; echo $? >>../codes")));
    let (_, errors) = sandbox.run(&format!("{mount}; {prepare}{steps}'"));
    let codes = String::from_utf8(sandbox.read("codes")).unwrap();
    Some((codes.lines().map(|code| code.parse().unwrap()).collect(), errors))
}

const CHECK: &str = "repair check image ../marks.dsl";
const FIX: &str = "repair fix image ../marks.dsl";
const UNDO: &str = "repair undo image";
const IS_ORIGINAL: &str = "cmp image ../original";

#[test]
fn a_sparse_image_that_fills_its_disk_can_be_undone_or_finished() {
    let Some((codes, errors)) = on_a_small_disk(30, &[FIX, CHECK, FIX, UNDO, IS_ORIGINAL, CHECK]) else { return };
    assert_eq!(codes, [8, 8, 8, 0, 0, 4], "{errors}");
    assert!(errors.starts_with("repair: image: writing stopped part of the way: No space left on device"), "{errors}");
    let (codes, errors) = on_a_small_disk(30, &[FIX, "rm ballast", FIX, CHECK, UNDO, IS_ORIGINAL]).unwrap();
    assert_eq!(codes, [8, 0, 1, 0, 0, 0], "{errors}");
}

#[test]
fn a_journal_or_a_copy_that_fills_its_disk_leaves_nothing_behind() {
    let (named, copy) = (format!("{FIX} --undo-file mine"), format!("{FIX} -o copy"));
    let lines = [CHECK, &named, &copy, IS_ORIGINAL, "[ $(ls -A | wc -l) = 2 ]"];
    let Some((codes, errors)) = on_a_small_disk(60, &lines) else { return };
    assert_eq!(codes, [4, 8, 8, 0, 0], "{errors}");
    assert_eq!(errors.matches("No space left on device").count(), 2, "{errors}");
}

#[test]
fn a_file_cut_short_under_the_map_gets_no_verdict() {
    let sandbox = Sandbox::new();
    let spec =
        Spec::compile("zeros.dsl", "root A: u8[0x100000] @ 0; external for at in 0..0x100000 => A[at] = 0;").unwrap();
    // What is cut off would read as zeros, and hide the damage.
    for (len, parallel) in [(0, false), (5000, true), (0xF_FFFF, false)] {
        sandbox.write("image", [&[0; 0xF_FFFF][..], &[1]].concat());
        let settings = Settings { state_folder: None, ..Settings::default() };
        let mut image = Image::open_with(sandbox.path("image"), Access::Write, settings).unwrap();
        let options = Options { parallel, ..Options::default() };
        assert!(!image.check(&spec, &options).unwrap().is_clean());
        sandbox.must(&format!("truncate -s {len} image"));
        for error in [image.check(&spec, &options).err(), image.plan(&spec, &options).err()] {
            assert!(error.unwrap().to_string().ends_with("it was cut short while being read"));
        }
    }
}

#[test]
fn a_file_cut_short_at_the_question_is_not_written() {
    for options in ["", "-o copy"] {
        let sandbox = Sandbox::new();
        let mut session = Session::start(&sandbox, &format!("repair fix broken.img filesystem.dsl {options}"));
        session.wait_for("[y/N] ");
        sandbox.write("broken.img", "");
        sandbox.unchanged_by(|| {
            session.press("y\n");
            assert_eq!(session.end("it was cut short while being read"), Some(8));
        });
    }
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
fn a_file_that_a_container_has_mounted_under_another_name_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.must("mke2fs -q disk.img 1M && mkdir top && : >inner && cp $(command -v repair) .");
    let script = "mount --bind disk.img inner && mount -o loop inner top && echo ready && read line; umount top";
    let mut container = sandbox.shell(&format!("exec unshare --mount sh -c '{script}'"));
    let mut container = container.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    if container.stdout.take().unwrap().read(&mut [0; 6]).unwrap() == 0 {
        container.wait().unwrap();
        return skip("cannot mount a volume in a namespace of its own");
    }
    sandbox.must("chown 65534 . disk.img");
    // An ordinary user may not ask a loop device for its file.
    for user in ["", "setpriv --reuid 65534 --regid 65534 --clear-groups"] {
        for verb in ["check", "fix -y", "undo"] {
            let (code, text) = sandbox.run(&format!("{user} ./repair {verb} disk.img"));
            assert!(code == 8 && text.contains("mounted for writing at \"top\", as process"), "{user} {verb}: {text}");
        }
        assert_eq!(sandbox.run(&format!("{user} ./repair check broken.img filesystem.dsl")).0, 4);
    }
    container.wait().unwrap();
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
