//! Whole reports and plans, for the classic example and for specs of a line or two.

use crate::sandbox::{BROKEN, Sandbox};

const REPORT: &str = "\
Errors:
  block 1 is in more than one chain
  and 2 more that may follow from the above

";

const PLAN: &str = "\
Damage, and its repair:
  block 1 is in more than one chain
    -> set Block.next from 1 to -1 (a guess: no other repair gives up less)
  and 2 derived values, such as counts and checksums, are brought up to date

Lost by this repair, or put at risk:
  the relation next loses (2, 1)

";

fn next_fields(image: &[u8]) -> Vec<i32> {
    image[24..].chunks(16).map(|block| i32::from_le_bytes(*block.first_chunk().unwrap())).collect()
}

#[track_caller]
fn fix(sandbox: &Sandbox, options: &str, code: i32, verdict: &str) {
    let line = format!("repair fix {options} broken.img filesystem.dsl");
    sandbox.expect(&line, code, &format!("{PLAN}broken.img: {verdict}\n"));
}

#[test]
fn a_check_a_dry_run_and_a_fix_without_consent_write_nothing() {
    let sandbox = Sandbox::new();
    assert_eq!(next_fields(BROKEN), [1, -5, 1, -1]);
    sandbox.unchanged_by(|| {
        let checked = format!("{REPORT}broken.img: 3 errors. `repair fix --dry-run` shows what a fix would do.\n");
        for threads in ["", "--threads 1", "--threads 3"] {
            sandbox.expect(&format!("repair check broken.img filesystem.dsl {threads}"), 4, &checked);
        }
        for options in ["-n", "-ny", "-ny -o copy.img"] {
            fix(
                &sandbox,
                options,
                4,
                "damaged. A fix would make 3 changes. To go ahead, put --allow-loss in place of --dry-run.",
            );
        }
        for options in ["", "-o copy.img"] {
            let verdict =
                "nothing was written, since the repair discards data, or may alter it. Add --allow-loss to go ahead.";
            fix(&sandbox, options, 4, verdict);
        }
    });
}

#[test]
fn a_fix_repairs_once_and_undo_takes_it_back() {
    let sandbox = Sandbox::new();
    sandbox.unchanged_by(|| {
        fix(&sandbox, "-y", 1, "repaired with 3 changes. `repair undo` takes it back, from broken.img.1.undo.");
        assert_eq!(next_fields(&sandbox.read("broken.img")), [1, -1, -1, -2]);
        for verb in ["check", "fix", "fix -n"] {
            let line = format!("repair {verb} broken.img filesystem.dsl");
            sandbox.unchanged_by(|| sandbox.expect(&line, 0, "broken.img: clean.\n"));
        }
        sandbox.expect("repair undo broken.img", 0, "broken.img: restored from broken.img.1.undo.\n");
    });
}

#[test]
fn a_copy_is_repaired_in_place_of_the_image() {
    let sandbox = Sandbox::new();
    fix(&sandbox, "-y -o copy.img", 1, "left as it is. copy.img is a copy with 3 changes.");
    assert_eq!(
        (sandbox.read("broken.img"), next_fields(&sandbox.read("copy.img"))),
        (BROKEN.into(), vec![1, -1, -1, -2])
    );
    sandbox.expect(
        "repair fix copy.img filesystem.dsl -o again.img",
        0,
        "copy.img: clean. again.img is an exact copy.\n",
    );
    assert_eq!(sandbox.read("again.img"), sandbox.read("copy.img"));
    let exists = "repair: broken.img: \"copy.img\" already exists, and is never overwritten\n";
    sandbox.unchanged_by(|| sandbox.expect("repair fix -y -o copy.img broken.img filesystem.dsl", 8, exists));
}

#[test]
fn notes_pass_a_check_and_pending_work_does_not() {
    let sandbox = Sandbox::new();
    let spec = "root A: u8[2] @ 0;
                pending constraint replayed \"the log is not replayed\": A[0] == 0;
                note constraint total \"the total is stale\": A[1] == 0;";
    sandbox.write("a.dsl", spec);
    let notes = "Notes:\n  the total is stale\n\n";
    sandbox.write("a.img", [0, 1]);
    sandbox.expect("repair check a.img a.dsl", 0, &format!("{notes}a.img: clean, 1 note.\n"));
    assert_eq!(["fix -n", "fix", "fix"].map(|verb| sandbox.run(&format!("repair {verb} a.img a.dsl")).0), [0, 1, 0]);
    assert_eq!(sandbox.read("a.img"), [0, 0]);

    sandbox.write("a.img", [1, 1]);
    let pending = "Pending work:\n  the log is not replayed\n\n";
    let verdict = "a.img: 1 pending task, 1 note. `repair fix --dry-run` shows what a fix would do.\n";
    sandbox.expect("repair check a.img a.dsl", 4, &format!("{pending}{notes}{verdict}"));
}

#[test]
fn many_alike_are_folded_unless_verbose() {
    let sandbox = Sandbox::new();
    sandbox.write("a.img", [0; 500]);
    sandbox.write("a.dsl", "root A: u8[500] @ 0; external ones \"{i} is unset\": for i in 0..500 => A[i] = 1;");
    let (_, folded) = sandbox.run("repair fix -n a.img a.dsl");
    assert!(
        folded.contains("\n  1 is unset\n    -> set A from 0 to 1\n  ... and 498 more of this kind\n\nAdd --verbose"),
        "{folded}"
    );
    let (_, verbose) = sandbox.run("repair fix -nv a.img a.dsl");
    assert_eq!([&folded, &verbose].map(|text| text.matches("is unset").count()), [2, 1000]);
}

#[test]
fn a_refusal_writes_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write("a.img", [0]);
    sandbox.write("a.dsl", "root A: u8 @ 0; constraint known \"the version is unknown\": A == 1 else refuse;");
    let text = "Errors:\n  the version is unknown\n\n\
                a.img: 1 error. The spec forbids a repair, so nothing was written.\n";
    sandbox.unchanged_by(|| sandbox.expect("repair fix -y a.img a.dsl", 4, text));
}

#[test]
fn a_fix_that_misses_its_deadline_writes_nothing() {
    let sandbox = Sandbox::new();
    sandbox
        .unchanged_by(|| sandbox.expect("repair fix -y --deadline 0 broken.img filesystem.dsl", 8, "repair: broken.img: the deadline passed before the work was done\nNothing was written. Give it a later --deadline.\n"));
    assert_eq!(sandbox.run("repair fix -y --deadline 3600 broken.img filesystem.dsl").0, 1);
}

#[test]
fn an_explanation_is_part_of_the_json_document() {
    let (_, text) = Sandbox::new().run("repair fix -n --explain --json broken.img filesystem.dsl");
    let document: serde_json::Value = serde_json::from_str(&text).unwrap();
    let first = &document["plan"]["explanations"][0];
    assert_eq!((&first["constraint"], &first["candidates"][0]["chosen"]), (&"one_predecessor".into(), &true.into()));
    assert_eq!(first["candidates"][0]["action"], document["plan"]["changes"][0]["action"]);
}
