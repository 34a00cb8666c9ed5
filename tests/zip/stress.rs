//! The spec under `repair stress`, with unzip as a second judge.

use std::fs;

use crate::archive::{Archive, BSDTAR, ZIP64, writers};
use crate::programs::{REPAIR, must};

#[test]
fn no_damage_to_one_field_costs_an_entry_or_leaves_what_unzip_rejects() {
    let is_long = std::env::var("REPAIR_TEST_SCALE").is_ok();
    let mut faults = Vec::new();
    for writer in if is_long { writers() } else { [ZIP64, BSDTAR].map(String::from).into() } {
        let archive = Archive::by(&writer);
        fs::write(archive.folder().join("healthy.zip"), &archive.healthy).unwrap();
        let text = archive.repair(&["stress", "--json", "--samples", if is_long { "4" } else { "1" }]).text;
        let document: serde_json::Value = serde_json::from_str(&text).unwrap();
        let cases = document["stress"]["cases"].as_array().unwrap();
        assert!(cases.len() > 150, "{text}");
        for (index, case) in cases.iter().enumerate() {
            let (name, verdict) = (case["name"].as_str().unwrap(), case["verdict"].as_str().unwrap());
            // `file` is the whole archive. Of the rest, only the data may stay damaged, or be lost with consent.
            let is_data = case["field"] == "agrees";
            let is_left = is_data && case["reason"].as_str().is_some_and(|it| it.ends_with("[crc]"));
            if case["field"] == "file" || is_left {
                continue;
            } else if verdict == "not_repairable" || verdict == "loss" && !(is_data && case["grade"] == "discard") {
                faults.push(format!("{writer}: {case}"));
            }
            if verdict != "exact" && (is_long || index % 16 == 0) {
                fs::remove_file(archive.folder().join("a.zip")).unwrap();
                must(
                    archive.folder(),
                    "sh",
                    &["-c", r#""$0" stress healthy.zip --case "$1" -o a.zip; test -f a.zip"#, REPAIR, name],
                );
                archive.repair(&["fix", "--allow-loss"]);
                faults.extend(archive.objection().map(|objection| format!("{writer}: {case}: {objection}")));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
