//! The verb `stress`.

use serde_json::{Value, json};

use crate::pages::follow;
use crate::sandbox::Sandbox;

fn with_healthy_image() -> Sandbox {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.run("repair fix -y -o healthy.img broken.img filesystem.dsl").0, 1);
    sandbox
}

#[test]
fn the_examples_of_its_page_are_true() {
    assert!(follow(&with_healthy_image(), include_str!("../../docs/stress.md")) > 2);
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
        for verdict in ["undetected", "exact", "repaired", "rescued", "loss", "not_repairable"] {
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
    let mut session = crate::session::Session::start(&sandbox, "repair stress zeros.img zeros.dsl --samples 20000");
    session.wait_for("stressing: ");
    session.interrupt();
    assert_eq!(session.end("cancelled"), Some(32));
}
