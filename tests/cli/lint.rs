//! `repair lint`, and what a build without Z3 says.

use crate::json::document;
use crate::pages::{follow, section};
use crate::sandbox::Sandbox;

const LAYOUT: &str = "struct R { a: u8, b: u8 } root rs: R[4] @ 0; root x: u8 @ 8; root y: u8 @ 9;
    set on: 0..4; rule for i in 0..4, rs[i].a != 0 => i in on;";

/// The findings, apart from what the layout leaves unused, each with `!` if it is a fault.
fn findings(rest: &str) -> Vec<String> {
    let sandbox = Sandbox::new();
    sandbox.write("test.dsl", format!("{LAYOUT}\n{rest}"));
    let document = document(&sandbox, "lint test.dsl");
    let all = document["lint"]["findings"].as_array().unwrap_or_else(|| panic!("{document}"));
    assert_eq!(document["exit_code"], if all.iter().any(|it| it["is_fault"] == true) { 4 } else { 0 });
    assert!(all.iter().all(|it| it["change"].as_str().is_some_and(|change| !change.is_empty())), "{document}");
    let serious = all.iter().filter(|it| it["kind"] != "unused" && it["kind"] != "unconstrained");
    serious
        .map(|it| format!("{}{}", it["kind"].as_str().unwrap(), if it["is_fault"] == true { "!" } else { "" }))
        .collect()
}

#[test]
fn the_example_of_the_lint_page_is_true() {
    assert_eq!(follow(&Sandbox::new(), section(include_str!("../../docs/inspect.md"), "Lint")), 1);
}

#[test]
fn the_classic_example_always_ends() {
    let (code, text) = Sandbox::new().run("repair lint filesystem.dsl");
    assert!(code == 0 && text.ends_with("0 faults, 2 warnings. Repair always ends.\n"), "{text}");
}

#[test]
fn shipped_specs_and_examples_have_no_fault_and_nothing_unused() {
    let examples =
        ["cache", "queue", "flights"].map(|name| format!("{}/examples/{name}/{name}.dsl", env!("CARGO_MANIFEST_DIR")));
    for spec in repair_api::Spec::built_in_names().into_iter().chain(examples.iter().map(String::as_str)) {
        let (code, text) = Sandbox::new().run(&format!("repair lint {spec}"));
        assert!(code == 0 && !text.contains("nothing uses"), "{text}");
    }
}

#[test]
fn constraints_that_undo_each_other_are_a_fault() {
    for pair in [
        "constraint p: x > 10; constraint q: x < 5;",
        "constraint p: x == y + 1; constraint q: y == x + 1;",
        "constraint p: x == 1; constraint q: x != 1;",
        "external x = y + 1; external y = x + 1;",
        "constraint p: for r in rs => r.a < r.b; constraint q: for s in rs => s.b <= s.a;",
        "constraint p: size(on) >= 2; constraint q: size(on) <= 1;",
        "constraint p: 1 in on; constraint q: 1 not in on;",
    ] {
        assert_eq!(findings(pair), ["cycle!"], "{pair}");
    }
}

/// Whether the graph shows that repair ends, for a spec without findings.
fn always_ends(rest: &str) -> bool {
    assert_eq!(findings(rest), [""; 0], "{rest}");
    let sandbox = Sandbox::new();
    sandbox.write("test.dsl", format!("{LAYOUT}\n{rest}"));
    document(&sandbox, "lint test.dsl")["lint"]["always_ends"] == true
}

#[test]
fn a_cycle_that_the_planner_weighs_is_no_finding() {
    for spec in [
        "constraint p: x < 10; constraint q: x % 2 == 0;",
        "constraint p: x <= y; constraint q: y <= x;",
        "constraint sorted: for i in 0..3 => rs[i].b <= rs[i + 1].b;",
    ] {
        assert!(!always_ends(spec), "{spec}");
    }
}

#[test]
fn sound_linked_structures_have_no_finding() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/repair-engine/tests/engine/structures");
    let (_, text) = Sandbox::new().run(&format!("for spec in '{folder}'/*.dsl; do repair lint \"$spec\"; done"));
    assert!(text.lines().count() > 5 && text.lines().all(|line| line.ends_with(": 0 faults, 0 warnings.")), "{text}");
}

#[test]
fn the_change_that_a_finding_names_removes_it() {
    let pairs = "relation e(int, int); rule for i in on => (rs[i].a, i) in e; external for (i, j) in e => rs[i].b = j;";
    let both = "external for i in on => rs[i].b = 1; external for i in 0..4, i > x";
    for (kind, before, after) in [
        ("cycle", "external x = y; external y = x;", "external x = y;"),
        ("cycle", r#"constraint p: x > 0 mend "a" { x = 0; };"#, r#"constraint p: x > 0 mend "a" { x = 1; };"#),
        (
            "cycle",
            r#"constraint p: for r in rs => r.b < 9 mend "a" { r.b = 0; }; constraint q: for s in rs => s.b != 0;"#,
            r#"constraint p: for r in rs => r.b < 9 mend "a" { r.b = 1; }; constraint q: for s in rs => s.b != 0;"#,
        ),
        ("written_twice!", "external for i in on => x = i;", "external x = max(i in on => i);"),
        ("written_twice", pairs, &format!("{pairs} unique u: for (i, j) in e => (i);")),
        ("written_twice", &format!("{both} => rs[i].b = 2;"), &format!("{both} and i not in on => rs[i].b = 2;")),
    ] {
        assert_eq!(findings(before), [kind], "{before}");
        assert_eq!(findings(after), [""; 0], "{after}");
    }
}

#[test]
fn a_mend_may_store_a_forbidden_value_that_ends_its_row_or_is_replaced() {
    for spec in [
        r#"constraint p: for i in on => rs[i].a in 1..9 mend "drop it" { rs[i].a = 0; };"#,
        r#"constraint p: x > 0 mend "twice" { x = 0; x = y + 1; };"#,
    ] {
        assert_eq!(findings(spec), [""; 0], "{spec}");
    }
}

#[test]
fn repairs_that_go_one_way_or_only_remove_are_no_cycle() {
    for spec in [
        "constraint p: x < 10; external y = x;",
        "constraint p: for r in rs => r.b < 9;",
        "constraint p: size(on) <= 2; external x = size(on);",
        "constraint p: for i in on => i == 0 or i - 1 not in on;",
    ] {
        assert!(always_ends(spec), "{spec}");
    }
}

#[test]
fn a_constraint_over_constants_has_no_repair() {
    assert_eq!(findings("const N = x; constraint p: N > 0;"), ["unrepairable!"]);
    assert_eq!(findings("const N = x; constraint p: N > 0 else refuse;"), [""; 0]);
    assert_eq!(findings(r#"const N = x; constraint p: N > 0 mend "set it" { x = 1; };"#), [""; 0]);
}

#[test]
fn externals_that_write_one_place_are_found_unless_their_rows_exclude_each_other() {
    for (spec, expected) in [
        ("external x = y; external x = size(on);", &["written_twice!"][..]),
        ("external for i in on => x = i;", &["written_twice!"]),
        ("external for i in on => rs[i].b = 1; external for i in 0..4, i > x => rs[i].b = 2;", &["written_twice"]),
        ("external for i in on => rs[i].b = 1; external for j in 0..4, j not in on => rs[j].b = 2;", &[]),
        (
            "relation e(int, int); rule (0, x) in e; external for (i, j) in e => rs[i].b = 1; external for (i, j) in e => rs[j].b = 2;",
            &["written_twice"],
        ),
        ("external for x & 1 == 0 => x = x | 1; external for x & 2 == 0 => x = x | 2;", &[]),
        ("external for x != 255 => x = y;", &[]),
        ("external for y < 5 => x = 1; external for y >= 5 => x = 2;", &[]),
    ] {
        assert_eq!(findings(spec), expected, "{spec}");
    }
}

#[test]
fn what_only_unused_things_use_is_unused_too() {
    let sandbox = Sandbox::new();
    let spec = "struct S { word: u8, on: flag(word, 0), _pad: u8, open: u8 } root s: S @ 0; constraint c: s.on;
        const K = 1; fn f() = K; set t: int; rule f() in t;";
    sandbox.write("test.dsl", spec);
    let document = document(&sandbox, "lint test.dsl");
    let messages = Vec::from_iter(document["lint"]["findings"].as_array().unwrap().iter().map(|it| &it["message"]));
    let unused = ["constant `K`", "function `f`", "set `t`"].map(|it| format!("nothing uses the {it}"));
    assert_eq!(messages, [&unused[0], &unused[1], &unused[2], "nothing constrains S.open"]);
}

#[cfg(not(feature = "smt"))]
#[test]
fn without_a_solver_the_feature_is_named_and_nothing_is_written() {
    let sandbox = Sandbox::new();
    let spec =
        "struct S { a: u16le, b: u16le } root s: S @ 0; constraint c: s.a * s.b == 391 and s.a > 1 and s.b > s.a;";
    sandbox.write("test.dsl", spec);
    sandbox.write("test.img", [100, 0, 200, 0]);
    sandbox.unchanged_by(|| {
        for (line, code) in [("repair fix -y test.img test.dsl", 4), ("repair prove test.dsl", 8)] {
            let (found, text) = sandbox.run(line);
            assert!(found == code && text.contains("`smt`"), "{text}");
        }
    });
}

#[test]
fn what_a_module_uses_or_lends_is_not_unused() {
    let sandbox = Sandbox::new();
    sandbox.write("m.dsl", "module(at); root n: u8 @ at; fn twice() = 2 * n;");
    sandbox.write("a.dsl", r#"import "m.dsl"(3) as m; constraint small: m::twice() < 9;"#);
    let (_, text) = sandbox.run("repair lint a.dsl");
    assert!(text.starts_with("a.dsl: 0 faults, 0 warnings."), "{text}");
}
