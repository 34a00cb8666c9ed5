//! `repair infer`. The cache example tests it on a real program.

use crate::pages::follow;
use crate::sandbox::{BROKEN, CLASSIC, Sandbox};

fn classic() -> Sandbox {
    let (sandbox, mut healthy) = (Sandbox::new(), BROKEN.to_vec());
    for (block, next) in [1_i32, -1, 3, -1].into_iter().enumerate() {
        healthy[24 + 16 * block..][..4].copy_from_slice(&next.to_le_bytes());
    }
    sandbox.write("healthy.img", healthy);
    let is_kept = |line: &&str| !line.contains("one_predecessor") && !line.contains("size(next.b)");
    sandbox.write("rules.dsl", Vec::from_iter(CLASSIC.lines().filter(is_kept)).join("\n"));
    sandbox
}

#[test]
fn the_examples_of_the_infer_page_are_true() {
    assert_eq!(follow(&classic(), include_str!("../../docs/infer.md")), 2);
}

#[test]
fn a_draft_drives_no_repair_until_it_is_accepted() {
    let sandbox = classic();
    sandbox.must("repair infer rules.dsl healthy.img -o drafts.dsl && repair check healthy.img drafts.dsl");
    sandbox.unchanged_by(|| assert_eq!(sandbox.run("repair fix -y broken.img drafts.dsl").0, 4));
    sandbox.must("sed 's/^draft //' drafts.dsl > accepted.dsl");
    assert_eq!(sandbox.run("repair fix -y broken.img accepted.dsl").0, 1);
    sandbox.must("repair check broken.img filesystem.dsl");
}

#[test]
fn what_a_draft_is_built_on_is_no_loss() {
    let sandbox = Sandbox::new();
    sandbox.write("list.dsl", "struct N { next: i8 null -1 } root ns: N[4] @ 0; constraint last: ns[3].next == -1;");
    sandbox.write("list.img", [1, 2, 3, 0xFF]);
    sandbox.write("loop.img", [1, 2, 3, 3]);
    sandbox.must("repair infer list.dsl list.img -o drafts.dsl");
    assert_eq!(sandbox.run("repair fix loop.img drafts.dsl").0, 1);
}

#[test]
fn records_that_rules_find_are_objects_and_imports_are_written_out() {
    let sandbox = Sandbox::new();
    sandbox.write("node.dsl", "struct Node { next: u8 null 0, prev: u8 null 0 }");
    sandbox.write(
        "list.dsl",
        r#"import "node.dsl"; struct List { first: u8 null 0, len: u8 } root L: List @ 0; set nodes: Node;
        rule for L.first != 0 => (Node @ L.first) in nodes; rule for n in nodes, n.next != 0 => (Node @ n.next) in nodes;"#,
    );
    let healthy = [6, 3, 4, 6, 0, 2, 2, 0];
    sandbox.write("list.img", healthy);
    sandbox.must("mkdir out && repair infer list.dsl list.img -o out/list.dsl && repair check list.img out/list.dsl");
    for (at, value, caught_by) in [(5, 6, "node_next_inverse"), (1, 2, "list_len_count"), (4, 6, "node_next_acyclic")] {
        let mut image = healthy;
        image[at] = value;
        sandbox.write("bad.img", image);
        let (code, text) = sandbox.run("repair check -v bad.img out/list.dsl");
        assert!(code == 4 && text.contains(caught_by), "{text}");
    }
}

#[test]
fn bad_input_is_named_and_nothing_is_written() {
    let sandbox = classic();
    sandbox.write("cut.trace", b"repair trace\n\x01\x09\0\0");
    sandbox.write("later.trace", b"repair trace\n\x07");
    sandbox.unchanged_by(|| {
        for (arguments, cause) in [
            ("healthy.img broken.img -o out.dsl", "broken.img: it is not healthy"),
            ("healthy.img missing.img -o out.dsl", "missing.img: no such file"),
            ("cut.trace -o out.dsl", "cut.trace: the trace is damaged or cut short at byte 14"),
            ("later.trace -o out.dsl", "of version 7"),
            ("healthy.img -o rules.dsl", "already exists"),
        ] {
            let (code, text) = sandbox.run(&format!("repair infer rules.dsl {arguments}"));
            assert!(code == 8 && text.contains(cause), "{arguments}: {text}");
        }
    });
}
