//! When a command is started again, and when it is not.

use serde_json::{Value, json};

use super::{supervised, with_job};
use crate::json::document;

#[test]
fn a_command_that_succeeds_is_run_once_as_if_unsupervised() {
    let sandbox = with_job("cat; echo \"$0 $WORD\" >&3; grep -E 'Sig(Blk|Ign)' /proc/self/status; ls /proc/self/fd");
    let setting = "trap '' HUP INT XFSZ; exec 3>&1; echo input | WORD=word";
    let alone = sandbox.run(&format!("{setting} sh job"));
    assert!(alone.1.starts_with("input\njob word\nSigBlk"), "{alone:?}");
    sandbox.unchanged_by(|| assert_eq!(sandbox.run(&format!("{setting} {}", supervised(""))), alone));
    sandbox.expect("repair run data k.dsl -- printf '%s,' -y --json -- ''", 0, "-y,--json,--,,");
}

#[test]
fn death_by_signal_or_exit_code_leads_to_repair_and_restart() {
    for (death, words) in [("kill -SEGV $$", "died of SIGSEGV"), ("exit 3", "exited with code 3")] {
        let sandbox = with_job(&format!("[ $(cat data) = k ] || {death}; echo served"));
        sandbox.write("data", "x");
        let (code, text) = sandbox.run(&supervised(""));
        assert!(
            code == 0 && text.starts_with(&format!("repair: the command {words}.\nDamage, and its repair:\n")),
            "{text}"
        );
        let end = "data: repaired with 1 change. The journal is data.1.undo.\nrepair: restart 1, in 0.1 s.\nserved\n";
        assert!(text.ends_with(end), "{text}");
        sandbox.expect("repair undo data >/dev/null; cat data", 0, "x");
    }
}

#[test]
fn only_the_command_writes_to_standard_output() {
    let sandbox = with_job("echo ran; printf x >data; exit 1");
    sandbox.expect(&format!("{} 2>/dev/null", supervised("--max-restarts 1")), 8, "ran\nran\n");
}

#[test]
fn a_failure_that_is_not_the_states_is_retried_once_and_then_explained() {
    let sandbox = with_job("echo ran; exit 1");
    let round = "ran\nrepair: the command exited with code 1.\nrepair: data: nothing is wrong with it.\n";
    let end = "repair: giving up: the command fails, though nothing is wrong with data.\n\
               The cause lies elsewhere, or in something that the spec does not cover.\n";
    sandbox.unchanged_by(|| {
        sandbox.expect(&supervised(""), 8, &format!("{round}repair: restart 1, in 0.1 s.\n{round}{end}"));
        sandbox.expect(&supervised("--retries 0"), 8, &format!("{round}{end}"));
    });
}

#[test]
fn a_stale_note_does_not_pass_for_damage() {
    let sandbox = with_job("exit 1");
    sandbox.write("k.dsl", "root A: u8 @ 0; note external A = 0;");
    sandbox.unchanged_by(|| assert_eq!(document(&sandbox, &supervised("")[7..])["error"]["kind"], "nothing_to_repair"));
}

#[test]
fn restarts_back_off_up_to_a_limit_and_leave_the_state_repaired() {
    let sandbox = with_job("printf x >data; exit 1");
    let (code, text) = sandbox.run(&supervised("--delay 0.01"));
    let delays: Vec<_> = text.lines().filter_map(|line| line.strip_prefix("repair: restart ")).collect();
    assert_eq!(delays, ["1, in 0.01 s.", "2, in 0.02 s.", "3, in 0.04 s.", "4, in 0.08 s.", "5, in 0.16 s."]);
    assert!(code == 8 && text.contains("giving up: the command keeps failing."), "{text}");
    assert_eq!(sandbox.read("data"), b"k");
}

#[test]
fn long_runs_reset_the_limit() {
    let sandbox = with_job("echo >>runs; [ $(wc -l <runs) = 4 ] || { sleep 0.05; exit 1; }");
    sandbox.must(&supervised("--max-restarts 1 --reset-after 0.05 --delay 0"));
}

#[test]
fn json_is_one_document_that_lists_the_failures() {
    let sandbox =
        with_job("echo noise; echo >>runs; case $(wc -l <runs) in 1) exit 7;; 2) echo x >data; kill -9 $$; esac");
    let (code, text) = sandbox.run(&format!("{} 2>noise", supervised("--json")));
    let document: Value = serde_json::from_str(&text).expect(&text);
    assert_eq!((code, &document["status"], sandbox.read("noise")), (0, &json!("succeeded"), b"noise\n".repeat(3)));
    let [first, second] = &document["failures"].as_array().unwrap()[..] else { panic!("{text}") };
    assert_eq!(*first, json!({"exit_code": 7, "signal": null, "state": "clean", "plan": null, "written": null}));
    assert_eq!((&second["signal"], &second["state"]), (&json!(9), &json!("repaired")));
    assert_eq!((&second["plan"]["grade"], &second["written"]), (&json!("recompute"), &document["written"]));
}

#[test]
fn mistakes_are_reported_before_anything_runs() {
    let sandbox = with_job("touch ran");
    sandbox.write("typo.dsl", "root A: u9 @ 0;");
    for (arguments, code, words) in [
        ("data k.dsl -- ./nothing", 8, "cannot start \"./nothing\": No such file"),
        ("data k.dsl -- ./data", 8, "cannot start \"./data\": Permission denied"),
        ("data typo.dsl -- sh job", 8, "typo.dsl:1:9"),
        ("k.dsl data -- sh job", 8, "The arguments look swapped"),
        ("data -- sh job", 8, "its format is not one that a built-in spec knows"),
        (". k.dsl -- sh job", 8, "it is a folder"),
        ("data k.dsl sh job", 16, "Usage"),
        ("data k.dsl --", 16, "COMMAND"),
        ("--delay=-1 data k.dsl -- sh job", 16, "a number of seconds"),
        ("--keep-journals 0 data k.dsl -- sh job", 16, "--keep-journals"),
    ] {
        sandbox.unchanged_by(|| {
            let (actual, text) = sandbox.run(&format!("repair run {arguments}"));
            assert!(actual == code && text.contains(words), "{arguments}: {actual}: {text}");
        });
    }
}
