//! `repair prove`.

use serde_json::Value;

use crate::pages::{follow, section};
use crate::sandbox::Sandbox;

const LAYOUT: &str = "struct R { a: u8, b: u8 } root rs: R[3] @ 0; root x: u8 @ 6; root y: u8 @ 7;";
const SET: &str = "set on: 0..3; rule for i in 0..3, rs[i].a != 0 => i in on;";

/// The exit code, and the worst claim.
fn prove(sandbox: &Sandbox, rest: &str) -> (i32, String) {
    sandbox.write("test.dsl", format!("{LAYOUT}\n{rest}"));
    let (code, text) = sandbox.run("repair prove test.dsl --json");
    let document: Value = serde_json::from_str(&text).expect(&text);
    (code, document["proof"]["claims"][0]["message"].as_str().expect(&text).into())
}

#[test]
fn the_examples_of_the_manual_are_true() {
    assert_eq!(follow(&Sandbox::new(), section(include_str!("../../docs/inspect.md"), "Prove")), 2);
    assert_eq!(follow(&Sandbox::new(), section(include_str!("../../docs/tutorial.md"), "A sound file")), 9);
}

#[test]
fn a_clash_through_arithmetic_is_refuted_with_its_smallest_set() {
    for (spec, clash) in [
        ("constraint p: x + y == 10; constraint other: y != 3; constraint q: x * 2 > 25;", "`p`, `q`"),
        ("constraint p: x + y == 511;", "`p`"),
        (
            "constraint p: x < y; constraint q: y < 9; constraint r: x > 9; constraint s: x % 2 == 1; constraint t: x & 1 == 0;",
            "`s`, `t`",
        ),
        (
            "constraint p: sum(r in rs => r.a) == 100; constraint other: x > 0; constraint q: for r in rs => r.a % 3 == 0;",
            "`p`, `q`",
        ),
        (
            &format!("{SET} constraint p: for i in on => rs[i].b > 5; constraint q: for r in rs => r.a + r.b < 6;"),
            "`q`, `p`",
        ),
    ] {
        let (code, message) = prove(&Sandbox::new(), spec);
        let named = Vec::from_iter(message.split('`').skip(1).step_by(2).map(|name| format!("`{name}`")));
        assert!(code == 4 && named.join(", ") == clash, "{spec}: {message}");
    }
}

#[test]
fn a_constraint_that_cannot_fail_is_refuted() {
    for spec in ["constraint p: x < 256;", &format!("{SET} constraint p: for i in on => rs[i].a > 0;")] {
        assert_eq!(prove(&Sandbox::new(), spec), (4, "no image violates `p`".into()), "{spec}");
    }
}

#[test]
fn a_planted_hole_gives_an_image_that_fix_fails_on() {
    for spec in [
        r#"constraint p: x < 10 mend "clear it" { if x != 173 { x = 0; } };"#,
        r#"constraint p: x < 10 mend "cap it" { x = if y == 99 { 10 } else { 9 }; };"#,
        "external x = rs[0].a + rs[1].a; constraint p: rs[0].a > 200 else refuse; const A = rs[1].a; constraint q: A > 100 else refuse;",
        r#"constraint p: x == 1 mend "set" { x = 1; if rs[0].a == 77 { y = 0; } };
            constraint q: y == 1 mend "set" { y = 1; if rs[0].a == 77 { x = 0; } };"#,
        "const N = y; constraint p: x * 2 == N or N != 77 and x == 0;",
    ] {
        let sandbox = Sandbox::new();
        let (code, message) = prove(&sandbox, spec);
        assert_eq!(code, 4, "{spec}: {message}");
        if !spec.starts_with("external") {
            let (code, text) = sandbox.run("repair fix -y unrepairable.img test.dsl");
            assert!(code == 4 && text.contains("so nothing was written"), "{spec}: {text}");
        }
    }
}

/// Every image that the solver finds goes to the real check too, so this also compares the two.
#[test]
fn sound_specs_are_proved_whatever_they_are_made_of() {
    for spec in [
        "constraint p: x / 3 - y % 5 > 2 and (x << 2 | y) ^ 7 != 40;",
        "const TOTAL = rs[0].a; constraint p: x + y == TOTAL and x <= y and x % 8 == 0;",
        "unique p: for r in rs => (r.a);",
        "external x = crc16(0, bytes[6] @ 0) & 0xFF; external y = crc32_msb(1, le16(x)) >> 24;",
        r#"constraint p: bytes[2] @ 0 == "ok";"#,
        "external x = fold(s = 0, r in rs => (s * 3 + r.a) % 251);",
        "external y = max(r in rs => r.b) - min(r in rs => r.b);",
        r#"constraint p: count(at in steps(p in 0..6 => p + (u8 @ p))) <= 2 mend "end it" { rs[0].a = 0; };"#,
        r#"set seen: 0..3 repeated twice; rule for r in rs, r.a in 1..3 => r.a in seen;
            constraint p: size(twice) == 0 mend "clear" { for r in rs { r.a = 0; } };"#,
        r#"walk w(int) over i in 0..3 step rs[i].a until rs[i].a == 9; rule w(0) from 0; rule for x == 1 => w(1) from 2;
            constraint p: for k in 0..2 => w(k).end == stop mend "cut" { for r in rs { r.a = 9; } };
            external y = w(0).len;"#,
    ] {
        let (code, message) = prove(&Sandbox::new(), spec);
        assert_eq!(code, 0, "{spec}: {message}");
    }
}

#[test]
fn an_edge_that_no_image_takes_is_pruned() {
    let sandbox = Sandbox::new();
    prove(
        &sandbox,
        r#"constraint small: x < 10 mend "clear it" { x = 0; }; constraint odd: x != 3 mend "raise it" { x = 20; };"#,
    );
    let (_, text) = sandbox.run("repair prove test.dsl -v");
    assert!(text.contains("constraint:\n  odd -> small\n\nPruned:\n  small -> odd\n"), "{text}");
}

#[test]
fn what_cannot_be_decided_is_named() {
    let spec = r#"pool free "slots" = for i in 0..3, rs[i].a == 0 => i; constraint p: x < 3 mend "take" { let i = take free; x = i; };"#;
    let (code, message) = prove(&Sandbox::new(), &format!("{spec} constraint q: rs[0].a == 0 else refuse;"));
    assert!(code == 8 && message.contains("`p`") && message.contains("pool"), "{message}");
}

#[test]
fn nothing_in_the_shipped_specs_and_examples_is_refuted() {
    let examples =
        ["cache", "queue", "flights"].map(|name| format!("{}/examples/{name}/{name}.dsl", env!("CARGO_MANIFEST_DIR")));
    for spec in ["ext", "fat"].into_iter().chain(examples.iter().map(String::as_str)) {
        let (code, text) = Sandbox::new().run(&format!("repair prove {spec} --effort 1 --rows 3"));
        assert!(code != 4 && !text.contains("disagree") && !text.contains("error"), "{text}");
    }
}

#[test]
fn a_tree_that_hands_down_the_bounds_on_its_keys_is_proved() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "tree.dsl",
        "struct Node { key: u8, left: u8 ref nodes null 0, right: u8 ref nodes null 0 }
        root node: Node[4] @ 0; set nodes = 1..4; relation between(nodes, int, int);
        fn fits(n, low, high) = low < node[n].key and node[n].key < high;
        rule for node[0].left in nodes => (node[0].left, 0, 256) in between;
        rule for (n, low, high) in between, fits(n, low, high), node[n].left in nodes
            => (node[n].left, low, node[n].key) in between;
        rule for (n, low, high) in between, fits(n, low, high), node[n].right in nodes
            => (node[n].right, node[n].key, high) in between;
        constraint ordered: for (n, low, high) in between => fits(n, low, high);",
    );
    let (code, text) = sandbox.run("repair prove tree.dsl");
    assert!(code == 0 && text.contains("every image has a repair"), "{text}");
}
