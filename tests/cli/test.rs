//! The verb `test`.

use serde_json::{Value, json};

use crate::json::document;
use crate::pages::{follow, section};
use crate::sandbox::Sandbox;
use crate::stress::with_healthy_image;

/// One file of up to four bytes. `copy` follows `stamp`, and nothing backs up the name or the length.
const SPEC: &str = r#"
    struct File { magic: u8, name: u8, length: u8, double: u8, stamp: u8, copy: u8, pad: u8, data: bytes[4] }
    root F: File @ 0;
    require "the magic is {F.magic}": F.magic == 7;
    constraint fits "it is too long": F.length <= 4 discard "empty it" { F.length = 0; };
    constraint named: F.name != 0 rescue "name it" { F.name = '_'; };
    constraint padded: F.pad < 128 mend "clear it" { F.pad = 0; };
    external F.double = 2 * F.length;
    external F.copy = F.stamp;
    asset "file {F.name}": size F.length holds F.data[0..F.length];"#;
const IMAGE: [u8; 11] = [7, b'a', 3, 6, 9, 9, 1, 10, 11, 12, 13];

fn with_cases(text: impl AsRef<[u8]>) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("file.dsl", SPEC);
    sandbox.write("file.img", IMAGE);
    sandbox.write("file.cases.toml", text);
    sandbox
}

fn case(name: &str, damage: &str, rest: &str) -> String {
    format!("[[case]]\nname = '{name}'\nimage = 'file.img'\ndamage = {damage}\n{rest}\n")
}

fn results(sandbox: &Sandbox) -> Vec<Value> {
    let document = document(sandbox, "test file.dsl");
    let cases = document["test"]["cases"].as_array().unwrap_or_else(|| panic!("{document}"));
    let expected = if cases.iter().all(|it| it["passed"] == true) { ("cases_pass", 0) } else { ("cases_fail", 4) };
    assert_eq!((&document["status"], &document["exit_code"]), (&json!(expected.0), &json!(expected.1)));
    cases.clone()
}

#[test]
fn the_example_of_its_page_is_true() {
    assert_eq!(follow(&with_healthy_image(), section(include_str!("../../docs/test.md"), "Test")), 1);
}

#[test]
fn the_tutorial_s_file_system_is_repaired_without_a_script() {
    assert_eq!(follow(&Sandbox::new(), section(include_str!("../../docs/tutorial.md"), "A file system")), 7);
}

#[test]
fn each_built_in_spec_passes_its_cases() {
    for name in repair_api::Spec::built_in_names() {
        let spec = format!("{}/specs/{name}/{name}.dsl", env!("CARGO_MANIFEST_DIR"));
        let (code, text) = Sandbox::new().run(&format!("repair test '{spec}'"));
        assert!(code == 0 && text.ends_with(" passed, 0 failed.\n"), "{text}");
    }
}

#[test]
fn each_expectation_is_met_by_its_own_verdicts_and_no_others() {
    let verdicts = [
        ("undetected", "{ at = 7, flip = '01' }", &["clean"][..]),
        ("exact", "'File.double@3:ones'", &["exact", "nothing lost"]),
        ("repaired", "'File.pad@6:top'", &["nothing lost"]),
        ("rescued", "'File.name@1:zeros'", &["nothing lost"]),
        ("concealed", "{ at = 4, bytes = '63' }", &[]),
        ("loss", "'File.length@2:ones'", &["loss"]),
        ("not_repairable", "'File.magic@0:low'", &["refused"]),
    ];
    let expectations = ["clean", "exact", "nothing lost", "loss", "refused"];
    let pairs = Vec::from_iter(verdicts.iter().flat_map(|verdict| expectations.map(|expect| (verdict, expect))));
    let cases =
        pairs.iter().map(|((name, damage, _), it)| case(&format!("{name} {it}"), damage, &format!("expect = '{it}'")));
    let results = results(&with_cases(String::from_iter(cases)));
    assert_eq!(results.len(), pairs.len());
    for (((verdict, _, met), expect), result) in pairs.iter().zip(results) {
        assert!(result["verdict"] == *verdict && result["passed"] == met.contains(expect), "{result}");
    }
}

#[test]
fn consent_and_words_and_damage_that_does_not_fit_fail_a_case() {
    let table = [
        ("'File.length@2:ones'", "expect = 'loss'\nconsent = false", "the fix asks for consent"),
        ("'File.double@3:ones'", "expect = 'exact'\nconsent = true", "does not ask for consent"),
        ("'File.length@2:ones'", "expect = 'loss'\nreports = 'too long [fits]'", ""),
        ("'File.magic@0:low'", "expect = 'refused'\nreports = 'the magic is 6'", ""),
        ("'File.magic@0:low'", "expect = 'refused'\nreports = 'too long'", "the words `too long`: the magic is 6"),
        ("'File.magic@1:low'", "expect = 'refused'", "`File.magic@1:low` names no field"),
        ("{ at = 10, bytes = '0000' }", "expect = 'clean'", "it reaches byte 11, of an image of 11"),
        ("{ at = 0, len = 2, from = 0x7FFFFFFFFFFFFFFF }", "expect = 'clean'", "it reaches byte"),
        ("[{ size = 2 }, 'File.pad@6:top']", "expect = 'clean'", "it reaches byte 6, of an image of 2"),
        ("{ size = 0x7FFFFFFFFFFFFFFF }", "expect = 'clean'", "more than 1 GiB"),
        ("{ at = 0, bytes = '07' }", "expect = 'clean'", "it changes no byte"),
    ];
    let cases = table.iter().enumerate().map(|(index, (damage, rest, _))| case(&index.to_string(), damage, rest));
    let results = results(&with_cases(String::from_iter(cases)));
    assert_eq!(results.len(), table.len());
    for ((.., words), result) in table.iter().zip(results) {
        assert!(
            result["failure"].as_str().map_or(words.is_empty(), |it| !words.is_empty() && it.contains(words)),
            "{result}"
        );
    }
}

#[test]
fn json_says_which_bytes_differ() {
    let results = results(&with_cases(case("pad", "'File.pad@6:top'", "expect = 'exact'")));
    let difference = json!({ "field": "File.pad", "start": 6, "end": 7, "healthy": "01", "found": "00" });
    assert_eq!((&results[0]["differences"], &results[0]["line"]), (&json!([difference]), &json!(2)));
    assert_eq!(results[0]["actions"], json!([{ "message": "clear it" }]));
}

#[test]
fn steps_are_done_in_order_and_the_result_can_be_written_out() {
    let steps = "[{ at = 0, text = 'AB' }, { at = 2, len = 2, from = 0 }, { at = 3, flip = '03 ff' }, { size = 13 },
        { at = 11, len = 1, fill = 0xEE }, { at = 7, bytes = '01 0203' }, { case = 'File.pad@6:ones', seed = 9 }]";
    let sandbox =
        with_cases(case("all", steps, "expect = 'refused'") + &case("other", "{ size = 1 }", "expect = 'loss'"));
    let verdict = "file.dsl: 1 case: 1 passed, 0 failed. out.img is a copy with that damage.\n";
    sandbox.expect("repair test file.dsl --case all -o out.img", 0, verdict);
    assert_eq!(sandbox.read("out.img"), [b'A', b'B', b'A', b'A', 0xF6, 9, 0xFF, 1, 2, 3, 13, 0xEE, 0]);
    sandbox.unchanged_by(|| {
        assert_eq!(sandbox.run("repair test file.dsl --case all -o file.img").0, 8);
        assert_eq!(sandbox.run("repair test file.dsl --case none -o new.img").0, 16);
        assert_eq!(sandbox.run("repair test file.dsl").0, 4);
    });
}

#[test]
fn images_are_found_from_the_file_and_unpacked_and_a_bad_one_fails_only_its_cases() {
    let sandbox = with_cases("");
    sandbox.must("mkdir sub && gzip <file.img >sub/good.gz && : >sub/empty && cp broken.img sub/foreign");
    sandbox.write("sub/damaged", [&IMAGE[..3], &[0], &IMAGE[4..]].concat());
    let cases = ["good.gz", "empty", "foreign", "damaged"]
        .map(|it| format!("[[case]]\r\nname = '{it}'\r\nimage = '{it}'\r\nexpect = 'clean'\r\n"));
    sandbox.write("sub/windows.toml", format!("\u{FEFF}{}", cases.concat()));
    let (code, text) = sandbox.run("repair test file.dsl --cases sub/windows.toml");
    let words = [
        "it is empty",
        "cannot be checked: the magic is",
        "windows.toml:14]\n    its image is not healthy",
        "1 passed, 3",
    ];
    assert!(code == 4 && words.iter().all(|words| text.contains(words)), "{text}");
}

#[test]
fn a_bad_file_is_refused_with_its_line() {
    let damaged = |damage| case("a", damage, "expect = 'exact'");
    let with_image = |image| format!("image = '{image}'\n[[case]]\nname = 'a'\nexpect = 'clean'");
    let sandbox = with_cases("");
    sandbox.must("mkfifo pipe && cp file.img junk.gz && gzip <file.img | head -c 20 >cut.gz");
    for (file, words) in [
        (String::new(), ":1: there is no `[[case]]`"),
        ("\n[[case]\n".into(), ":2: "),
        ("[[cases]]".into(), ":1: unknown field `cases`"),
        ("[[case]]\nname = 'a'\nexpect = 'clean'".into(), ":2: this case has no `image`"),
        (case("a", "[]", "expect = 'exact'"), ":2: this case has no `damage`"),
        (case("a", "[]", ""), ":1: missing field `expect`"),
        (case("a", "[]", "expect = 'fine'"), ":5: unknown variant `fine`, expected one of `clean`"),
        (case("a", "[]", "expect = 'clean'\nconsent = true"), "`consent` means nothing"),
        (case("a", "[]", "expect = 'clean'").repeat(2), ":7: the case on line 2 has this name too"),
        (damaged("3"), ":4: damage is a name like"),
        (damaged("{ at = 1, bytes = '00', fill = 0 }"), ":4: damage is a name like"),
        (damaged("{ at = 1, byte = '00' }"), ":4: unknown field `byte`"),
        (damaged("{ at = -1, bytes = '00' }"), ":4: invalid value"),
        (damaged("{ at = 1, bytes = '0é0' }"), ":4: `0é0` is not pairs of hexadecimal digits"),
        (damaged("{ size = 0 }"), ":4: an image cannot have the `size` 0"),
        (damaged("\"File.pad@6:\\u001b\""), ":4: `File.pad@6:\\x1b` is not FIELD@ADDRESS:WAY"),
        (with_image("absent"), ":3: cannot read the image absent: no such file"),
        (with_image("pipe"), "pipe: it is not an ordinary file"),
        (with_image("junk.gz"), "cannot read the image junk.gz"),
        (with_image("cut.gz"), "cannot read the image cut.gz"),
    ] {
        for file in [format!("\u{FEFF}{}", file.replace('\n', "\r\n")), file] {
            sandbox.write("file.cases.toml", &file);
            let (code, text) = sandbox.run("repair test file.dsl");
            assert!(
                code == 8 && text.starts_with("repair: file.cases.toml:") && text.contains(words),
                "{file}\n{text}"
            );
        }
    }
    sandbox.write("file.cases.toml", b"\xFF\xFE[\0[\0");
    sandbox.expect("repair test file.dsl", 8, "repair: file.cases.toml: it is not UTF-8 text (see byte 0)\n");
    let error = &document(&sandbox, "test fat")["error"];
    assert!(error["kind"] == "cases" && error["hint"].as_str().unwrap().contains("--cases"), "{error}");
}

#[test]
fn an_outside_checker_can_fail_a_case() {
    let sandbox = with_cases(case("pad", "'File.pad@6:top'", "expect = 'nothing lost'"));
    assert_eq!(sandbox.run("repair test file.dsl -- test -s").0, 0);
    let (code, text) = sandbox.run("repair test file.dsl -- cmp file.img");
    assert!(code == 4 && text.contains("but the checker objects: `cmp` exits 1: file.img file.img differ"), "{text}");
}
