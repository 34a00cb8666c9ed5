//! `--json`.

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

/// The one document that the command prints, which must agree with its exit code.
pub fn document(sandbox: &Sandbox, arguments: &str) -> Value {
    let (code, text) = sandbox.run(&format!("repair --json {arguments}"));
    let document: Value = serde_json::from_str(&text).expect(&text);
    assert_eq!((&document["version"], &document["exit_code"]), (&json!(1), &json!(code)));
    document
}

#[test]
fn a_check_lists_violations() {
    let document = document(&Sandbox::new(), "check broken.img filesystem.dsl");
    assert_eq!((&document["status"], document["violations"].as_array().unwrap().len()), (&json!("violations"), 3));
    let first = &document["violations"][0];
    assert_eq!(first["constraint"], "one_predecessor");
    assert_eq!(first["message"], "block 1 is in more than one chain");
    assert_eq!(first["binding"], json!({"b": 1}));
    assert_eq!(document["violations"][1]["location"], json!({"field": "Block.next", "start": 72, "end": 76}));
}

#[test]
fn a_fix_gives_its_plan_and_its_journal() {
    let sandbox = Sandbox::new();
    let asked = document(&sandbox, "fix broken.img filesystem.dsl");
    assert_eq!((&asked["status"], &asked["written"]), (&json!("needs_consent"), &Value::Null));
    assert_eq!(
        (&asked["plan"]["end"], &asked["plan"]["effects"][0]["grade"]),
        (&json!("consistent"), &json!("discard"))
    );
    let fixed = document(&sandbox, "fix -y broken.img filesystem.dsl");
    assert_eq!((&fixed["status"], &fixed["plan"]), (&json!("repaired"), &asked["plan"]));
    assert_eq!(fixed["written"], json!({"journal": "broken.img.1.undo", "bytes": 88}));
    assert_eq!(document(&sandbox, "check broken.img filesystem.dsl")["violations"], json!([]));
    assert_eq!(document(&sandbox, "undo broken.img")["status"], "undone");
}

#[test]
fn errors_are_documents_too() {
    let sandbox = Sandbox::new();
    sandbox.write("typo.dsl", "root A: u9 @ 0;");
    for (arguments, kind) in [
        ("check", "usage"),
        ("check missing.img", "open"),
        ("check broken.img", "format"),
        ("check broken.img typo.dsl", "spec"),
        ("undo broken.img", "journal"),
    ] {
        assert_eq!(document(&sandbox, arguments)["error"]["kind"], kind);
    }
}

#[test]
fn names_are_lossless() {
    let sandbox = Sandbox::new();
    sandbox.write("name.dsl", "root N: bytes[3] @ 0; constraint named \"{N}\": N == \"abc\";");
    sandbox.must(r"printf 'a\n\377' > $(printf '\376')");
    let document = document(&sandbox, r"check $(printf '\376') name.dsl");
    assert_eq!(document["image_hex"], "fe");
    assert_eq!(document["violations"][0]["message"], "a\n\u{FFFD}");
    assert_eq!(document["violations"][0]["message_hex"], "610aff");
}

#[test]
fn a_list_is_complete_up_to_its_cap_and_the_count_is_true() {
    let sandbox = Sandbox::new();
    sandbox.write("zeros.img", vec![0; 100_005]);
    sandbox.write("ones.dsl", "root A: u8[100005] @ 0; constraint one: for i in 0..100005 => A[i] == 1;");
    let document = document(&sandbox, "check zeros.img ones.dsl");
    assert_eq!(document["violations"].as_array().unwrap().len(), 100_000);
    let count = json!({
        "constraint": "one", "severity": "error", "file": "ones.dsl", "line": 1, "count": 100_005, "listed": 100_000
    });
    assert_eq!(document["counts"], json!([count]));
}
