//! Pointers into an image, and specs that need a host.

use repair_engine::{Error, Options};
use repair_store::Slice;

use crate::harness::{check, compile, repair};

const LIST: &str = "
    struct Node { next: ptr(Node), key: u64le }
    root first: ptr(Node)[2] @ 0;
    set keys: int;
    rule for p in first, p != 0, let q = p.next, holds(q.key > 0) => q.key in keys;";

fn image(words: &[u64]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

#[test]
fn a_pointer_is_followed_unless_it_is_null() {
    let verdict = check(LIST, &image(&[16, 32, 32, 5, 0, 7]));
    assert!(verdict.is_clean());
    assert_eq!(verdict.model["keys"], [[7]]);
}

#[test]
fn a_pointer_out_of_the_image_is_repaired_to_null_and_to_nothing_near() {
    for wild in [33, 48, 1 << 63, u64::MAX] {
        let broken = image(&[16, wild, 32, 5, 0, 7]);
        assert!(check(LIST, &broken).findings.iter().any(|finding| finding.name == "first:pointer"));
        assert_eq!(repair(LIST, &broken).image, image(&[16, 0, 32, 5, 0, 7]));
    }
}

#[test]
fn a_host_s_function_can_dictate_a_field() {
    let text =
        "extern fn mix(b: bytes, n): u64; root name: bytes[8] @ 0; root sum: u64le @ 8; external sum = mix(name, 1);";
    assert_eq!(repair(text, &image(&[77, 1])).image[..8], image(&[77]));
    let unhosted = repair_engine::plan(&compile(text), &Slice::new(&[0; 16]), &Options::default());
    assert!(matches!(unhosted, Err(Error::MissingFunction(name)) if name == "mix"));
}

#[test]
fn a_file_has_no_heap() {
    let spec = compile(&format!("{LIST} heap nodes: Node;"));
    let error = repair_engine::check(&spec, &Slice::new(&[0; 48]), &Options::default()).unwrap_err();
    assert!(error.to_string().contains("only a running program has one"), "{error}");
}
