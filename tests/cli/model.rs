//! `repair model`.

use serde_json::json;

use crate::json::document;
use crate::pages::{follow, section};
use crate::sandbox::Sandbox;

const CLASSIC: &str = "model broken.img filesystem.dsl";

#[test]
fn the_examples_of_the_model_page_are_true() {
    let sandbox = Sandbox::new();
    sandbox.unchanged_by(|| assert_eq!(follow(&sandbox, section(include_str!("../../docs/inspect.md"), "Model")), 2));
}

#[test]
fn every_kind_of_answer_is_in_the_json() {
    let asked = format!("{CLASSIC} --show next --eval 'size(used)' --eval 'D.block[9].next' --at 41 --why '3 in used'");
    let model = &document(&Sandbox::new(), &asked)["model"];
    assert_eq!(model["relations"][0]["tuples"], json!([[0, 1], [2, 1]]));
    assert_eq!((&model["values"][0]["value"], &model["values"][1]["value"]), (&json!("3"), &json!(null)));
    let place = json!({"field": "Block.next", "start": 40, "end": 44, "bits": 32, "hex": "fbffffff"});
    assert_eq!(model["offsets"][0]["fields"], json!([place]));
    let why = &model["explanations"][0];
    assert_eq!((&why["holds"], why["rules"].as_array().unwrap().len()), (&json!(false), 2));
}

#[test]
fn a_derivation_in_a_cycle_leads_back_to_the_bytes() {
    let sandbox = Sandbox::new();
    sandbox.write("ring.img", [1, 2, 3, 1]);
    let layout = "root next: u8[4] @ 0;";
    let by_rules = "set seen: int; rule for n in seen => next[n] in seen; rule next[0] in seen;";
    let by_walk = "walk seen(int) over n in 0..4 step next[n] until false; rule seen(7) from next[0];";
    for model in [by_rules, by_walk] {
        sandbox.write("ring.dsl", format!("{layout} {model}"));
        let answer = document(&sandbox, "model ring.img ring.dsl --why '3 in seen'");
        let steps = answer["model"]["explanations"][0]["steps"].as_array().unwrap();
        let path = Vec::from_iter(steps.iter().map(|step| (step["fact"].clone(), step["reads"][0]["start"].clone())));
        assert_eq!(path, [3, 2, 1].map(|node| (json!(format!("{node} in seen")), json!(node - 1))), "{model}");
        assert_eq!(steps[2]["premises"], json!([]));
    }
}

#[test]
fn a_graph_has_the_objects_and_their_pairs() {
    let (code, graph) = Sandbox::new().run(&format!("repair {CLASSIC} --dot --show used,next"));
    assert!(code == 0 && graph.starts_with("digraph {") && graph.contains(r#"label = "2, used""#), "{graph}");
    assert_eq!(graph.matches(r#"[ label = "next" ]"#).count(), 2);
}

#[test]
fn bytes_of_the_image_stay_text() {
    let sandbox = Sandbox::new();
    sandbox.write("name.img", "\x1b[2J");
    sandbox.write("name.dsl", "root name: bytes[4] @ 0;");
    sandbox.expect("repair model name.img name.dsl --eval name", 0, "Values:\n  name = \\x1b[2J\n");
}

#[test]
fn a_question_that_makes_no_sense_is_refused_with_its_cause() {
    for (question, code, cause) in [
        ("--show usd", 16, "no set or relation that rules fill is called `usd`"),
        ("--at 88", 16, "byte 88 lies outside the image"),
        ("--why '1 < 2'", 16, "is not of the form `x in set`"),
        ("--why 'D.block[9].next in used'", 16, "is undefined"),
        ("--eval 'size(usd)'", 8, "did you mean `used`"),
    ] {
        let (found, text) = Sandbox::new().run(&format!("repair {CLASSIC} {question}"));
        assert!(found == code && text.contains(cause), "{question}: {text}");
    }
}
