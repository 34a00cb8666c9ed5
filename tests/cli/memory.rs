//! Running out of memory.

use serde_json::Value;

use crate::c;
use crate::sandbox::Sandbox;

const LEN: usize = 1 << 20;

/// An image whose fix writes ever longer runs, so that writing each needs more memory.
fn stairs() -> Sandbox {
    let sandbox = Sandbox::new();
    let rule = "external for step in 0..4, at in 0..(512 << step) => A[0x40000 * step + at] = 1;";
    sandbox.write("stairs.dsl", format!("root A: u8[{LEN}] @ 0; {rule}"));
    sandbox.write("image", vec![0; LEN]);
    sandbox
}

/// Runs a command that must give one whole document, and says whether it ran out of memory.
#[track_caller]
fn starves(sandbox: &Sandbox, line: &str, usual_code: i32) -> bool {
    let (code, text) = sandbox.run(line);
    let document: Value = serde_json::from_str(&text).unwrap_or_else(|_| panic!("`{line}` exited {code}:\n{text}"));
    assert_eq!(document["exit_code"], code);
    assert!(code == usual_code || code == 8 && document["error"]["kind"] == "memory", "`{line}`:\n{text}");
    code == 8
}

#[test]
fn under_any_cap_a_fix_succeeds_or_says_that_memory_ran_out() {
    let sandbox = stairs();
    let loads = |cap: &u32| sandbox.run(&format!("ulimit -c 0; (ulimit -v {cap}; repair --version); exit $?")).0 == 0;
    let least = (4096..).step_by(1024).take(1000).find(loads).unwrap();
    let fix = |cap| {
        format!("rm image*; truncate -s {LEN} image; ulimit -v {cap}; repair --json --threads 3 fix image stairs.dsl")
    };
    let failures = (least..).step_by(700).take(1000).take_while(|&cap| starves(&sandbox, &fix(cap), 1)).count();
    assert!((1..1000).contains(&failures));
    let words = "repair: image: out of memory\nAllow it more, or try --threads 1.\n";
    sandbox.write(
        "large.dsl",
        "root A: u8 @ 0; relation r(int, int); rule for a in 0..4000000 => (a, a * a) in r;
        constraint few: for a in 0..4000000 => size(a.r) == 1 + A;",
    );
    sandbox.expect(&format!("ulimit -v {}; repair check image large.dsl", least + 2048), 8, words);
}

#[test]
fn a_fix_or_an_undo_that_runs_out_after_any_write_can_be_finished_or_undone() {
    let sandbox = stairs();
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/starve.c");
    c::output(c::compiler().args(["-shared", "-fPIC", source, "-o"]).arg(sandbox.path("starve.so")));
    sandbox.must("repair fix image stairs.dsl -o fixed; test -f fixed");
    let (old, new, mut half_written) = (sandbox.read("image"), sandbox.read("fixed"), 0);
    for writes in 1.. {
        let starved = |verb| format!("WRITES={writes} LD_PRELOAD=./starve.so repair --json {verb}");
        if !starves(&sandbox, &starved("fix image stairs.dsl"), 1) {
            break;
        }
        if ![&old, &new].contains(&&sandbox.read("image")) {
            half_written += 1;
            assert_eq!(sandbox.run("repair check image stairs.dsl").0, 8);
        }
        if writes % 2 == 0 {
            assert!(sandbox.run("repair fix image stairs.dsl").0 <= 1 && sandbox.read("image") == new);
            starves(&sandbox, &starved("undo image"), 0);
        }
        sandbox.run("repair undo image");
        assert!(sandbox.read("image") == old);
    }
    assert!(half_written > 0);
}
