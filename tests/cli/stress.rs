//! The verb `stress`.

use serde_json::{Value, json};

use crate::pages::{follow, section};
use crate::sandbox::Sandbox;

pub fn with_healthy_image() -> Sandbox {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.run("repair fix -y -o healthy.img broken.img filesystem.dsl").0, 1);
    sandbox
}

#[test]
fn the_examples_of_its_page_are_true() {
    assert_eq!(follow(&with_healthy_image(), section(include_str!("../../docs/test.md"), "Stress")), 2);
}

#[test]
fn it_writes_nothing_and_gives_one_result_on_any_number_of_threads() {
    let sandbox = with_healthy_image();
    sandbox.unchanged_by(|| {
        let [one, three] =
            [1, 3].map(|n| sandbox.run(&format!("repair stress -v healthy.img filesystem.dsl --threads {n}")));
        assert!(one.0 == 4 && one == three, "{one:?}");
    });
}

#[test]
fn json_counts_the_cases_that_it_lists() {
    let (code, text) = with_healthy_image().run("repair stress --json --seed 5 healthy.img filesystem.dsl");
    let document: Value = serde_json::from_str(&text).unwrap();
    assert_eq!((code, &document["status"], &document["stress"]["seed"]), (4, &json!("holes"), &json!(5)));
    let list = |key: &str| document["stress"][key].as_array().unwrap();
    for row in list("fields") {
        for verdict in ["undetected", "exact", "repaired", "rescued", "concealed", "loss", "not_repairable", "rejected"]
        {
            let cases = list("cases").iter().filter(|case| case["field"] == row["field"] && case["verdict"] == verdict);
            assert_eq!(row[verdict], cases.count());
        }
    }
    assert!(list("cases").iter().any(|case| case["verdict"] == "loss" && case["reason"].is_string()));
}

#[test]
fn without_holes_it_exits_0() {
    let (code, text) = with_healthy_image().run("repair stress healthy.img filesystem.dsl --field Entry.name");
    assert_eq!(code, 0, "{text}");
}

#[test]
fn bad_requests_are_refused_by_name_and_write_nothing() {
    let sandbox = with_healthy_image();
    sandbox.unchanged_by(|| {
        for (arguments, code, words) in [
            ("broken.img filesystem.dsl", 8, "it is not healthy"),
            ("healthy.img filesystem.dsl --field Blok", 16, "no field or struct called \"Blok\""),
            ("healthy.img filesystem.dsl --case Block.next@25:ones -o new.img", 16, "no case called"),
            ("healthy.img filesystem.dsl --case Block.next@24:ones -o healthy.img", 8, "exists"),
            ("healthy.img filesystem.dsl -o new.img", 16, "--case"),
            ("healthy.img filesystem.dsl --samples 0", 16, "--samples"),
            ("healthy.img filesystem.dsl --budget soon", 16, "a number of seconds"),
            ("healthy.img filesystem.dsl --budget 0", 8, "a larger --budget"),
            ("healthy.img filesystem.dsl --checker-timeout 1", 16, "<CHECKER>"),
            ("healthy.img filesystem.dsl -- ./absent", 8, "cannot run `./absent`"),
            ("healthy.img filesystem.dsl -- false", 8, "the checker rejects the healthy image: `false` exits 1"),
        ] {
            let (actual, text) = sandbox.run(&format!("repair stress {arguments}"));
            assert!(actual == code && text.contains(words), "{arguments} exited {actual}:\n{text}");
        }
    });
}

#[test]
fn at_a_terminal_it_shows_progress_and_can_be_cancelled() {
    let sandbox = Sandbox::new();
    sandbox.write("zeros.img", vec![0; 1 << 20]);
    sandbox.write("zeros.dsl", "root v: u8[image_size()] @ 0; external for x in v => x = 0;");
    let mut session = crate::session::Session::start(&sandbox, "repair stress zeros.img zeros.dsl --samples 2000");
    session.wait_for("stressing: ");
    session.interrupt();
    let report = session.wait_for("zeros.img: ");
    assert!(report.contains("Cases by field"), "{report}");
    assert_eq!(session.end("cancelled"), Some(32));
}

/// The checker accepts the healthy image and the next `quick` ones, and then hangs until it is killed.
fn until_the_checker_hangs(quick: usize, options: &str, last_act: &str) -> (i32, Value) {
    let sandbox = Sandbox::new();
    sandbox.write("v.img", [0; 30]);
    let roots = "root a: u8[10] @ 0; root b: u8[10] @ 10; root c: u8[10] @ 20;";
    sandbox.write("v.dsl", format!("{roots} constraint any: for k in 0..10 => a[k] + b[k] + c[k] < 999;"));
    sandbox.write(
        "checker",
        format!("echo >>asked; [ $(wc -l <asked) -le {} ] || {{ {last_act}; sleep 600; }}", quick + 1),
    );
    sandbox.must("mkdir scratch");
    let line = format!("TMPDIR=scratch repair stress --json --threads 1 v.img v.dsl {options} -- sh checker");
    let (code, text) = sandbox.run(&line);
    sandbox.must("rmdir scratch");
    (code, serde_json::from_str(&text).unwrap_or_else(|_| panic!("{text}")))
}

#[test]
fn a_budget_is_shared_out_among_the_fields() {
    let (code, document) = until_the_checker_hangs(6, "--budget 4", ":");
    let counts = Vec::from_iter(document["stress"]["fields"].as_array().unwrap().iter().map(|it| &it["undetected"]));
    assert!(code == 0 && counts == [2, 2, 2] && document["stress"]["untried"].as_u64() > Some(50), "{document}");
}

#[test]
fn a_budget_that_leaves_a_field_without_a_case_is_inconclusive() {
    let (code, document) = until_the_checker_hangs(2, "--budget 2", ":");
    assert_eq!((code, &document["status"]), (8, &json!("inconclusive")));
}

#[test]
fn a_cancelled_run_keeps_its_cases_and_blames_no_checker() {
    let (code, document) = until_the_checker_hangs(4, "", "kill -INT $PPID");
    let verdicts = Vec::from_iter(document["stress"]["cases"].as_array().unwrap().iter().map(|it| &it["verdict"]));
    assert!(code == 32 && verdicts == ["undetected"; 4], "{document}");
}

#[test]
fn a_checker_that_hangs_or_dies_or_floods_objects() {
    for (last_act, words) in [
        (":", "`sh` does not end in 2 s"),
        ("kill -KILL $$", "`sh` dies of signal: 9"),
        ("yes | head -c 1000000; exit 3", "`sh` exits 3: y y y"),
    ] {
        let (code, document) = until_the_checker_hangs(0, "--case a@0:ones --checker-timeout 2", last_act);
        let (case, reason) =
            (&document["stress"]["cases"][0], document["stress"]["cases"][0]["reason"].as_str().unwrap());
        assert!(
            code == 4 && case["verdict"] == "rejected" && reason.starts_with(words) && reason.len() < 300,
            "{case}"
        );
    }
}

#[test]
fn the_checker_gets_the_repaired_image_as_one_argument_that_no_shell_reads() {
    let sandbox = with_healthy_image();
    let name = "-a $(touch oops); b.img";
    sandbox.write(name, sandbox.read("healthy.img"));
    let run =
        |rest: &str| sandbox.run(&format!("repair stress './{name}' filesystem.dsl --case Block.next@24:zeros {rest}"));
    run("-o damaged.img");
    sandbox.run("repair fix -y -o fixed.img damaged.img filesystem.dsl");
    let (_, text) = run("-- cp {} seen.img");
    assert!(text.contains("1 loss") && sandbox.read("seen.img") == sandbox.read("fixed.img"), "{text}");
    let (_, text) = run("-- cmp healthy.img");
    assert!(text.contains("Fixed, and rejected") && text.contains(&format!("healthy.img {name} differ")), "{text}");
    assert!(!sandbox.path("oops").exists());
}

#[test]
fn without_a_terminal_a_long_run_logs_its_progress() {
    let sandbox = with_healthy_image();
    let (_, text) = sandbox.run("repair stress healthy.img filesystem.dsl --case Entry.name@0:ones -- sh -c 'cmp -s healthy.img $0 || sleep 10'");
    assert!(text.starts_with("stressing: 1 case: 1 undetected\n"), "{text}");
}
