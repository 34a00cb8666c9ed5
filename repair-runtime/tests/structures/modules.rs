//! The modules for structures in arrays. Node `n` has the key `n`, but for the spare ones, which have 0.

use repair_runtime::{Grade, Spec};

const USED: u32 = 15;
const NODES: u32 = 20;

const LAYOUT: &str = "
    struct Node { key: u32le, a: u32le ref nodes null 0, b: u32le ref nodes null 0, c: u32le ref nodes null 0, d: u32le }
    root node: Node[20] @ 0;
    set nodes = 1..20;";

type Nodes = [[u32; 5]; NODES as usize];

/// Gives each node its four other words. Those of node 0 are the head.
fn nodes(words: impl Fn(u32) -> [u32; 4]) -> Nodes {
    std::array::from_fn(|n| {
        let (n, [a, b, c, d]) = (n as u32, words(n as u32));
        [if n <= USED { n } else { 0 }, a, b, c, d]
    })
}

fn bytes(nodes: &Nodes) -> Vec<u8> {
    nodes.as_flattened().iter().flat_map(|word| word.to_le_bytes()).collect()
}

fn compile(text: &str) -> Result<Spec, String> {
    Spec::compile("test.dsl", &format!("{LAYOUT} {text}")).map_err(|error| error.to_string())
}

/// Any one word that is not 0 comes back exactly, whether it was cleared, wild or another node. Few need consent.
fn is_repaired(imports: &str, healthy: Nodes) {
    let spec = compile(imports).unwrap_or_else(|error| panic!("{error}"));
    assert!(spec.check(&bytes(&healthy)).unwrap().is_clean());
    let mut asked = 0;
    let words = (0..NODES as usize).flat_map(|n| (1..5).map(move |field| (n, field)));
    for (n, field) in words.filter(|&(n, field)| healthy[n][field] != 0) {
        let mut damaged = healthy;
        damaged[n][field] = [0, 0xDEAD_BEEF, healthy[n][field] % USED + 1][(n + field) % 3];
        let mut image = bytes(&damaged);
        let plan = spec.plan(&image).unwrap();
        plan.patch.apply(&mut image).unwrap();
        assert!(image == bytes(&healthy), "word {field} of node {n}: {plan:?}");
        asked += u32::from(plan.grade() == Grade::Discard);
    }
    assert!(asked <= 2, "{asked} repairs need consent");
}

/// `n`, or 0 if that is past `last`.
fn until(n: u32, last: u32) -> u32 {
    if n <= last { n } else { 0 }
}

#[test]
fn a_list_and_a_free_list() {
    let imports = r#"
        import "std:list"(nodes, node[_].key != 0, node[0].a, node[0].b, node[_].a, node[_].b) as used;
        import "std:free_list"(nodes, node[_].key == 0, node[0].c, node[_].a) as spare;
        external node[0].d = size(used::members);"#;
    let words = |n| match n {
        0 => [1, USED, USED + 1, USED],
        1..=USED => [until(n + 1, USED), n - 1, 0, 0],
        _ => [until(n + 1, NODES - 1), 0, 0, 0],
    };
    is_repaired(imports, nodes(words));
}

#[test]
fn a_ring() {
    let imports = r#"import "std:ring"(0..20, _ == 0 or node[_].key != 0, 0, node[_].a, node[_].b) as ring;"#;
    let words = |n| if n <= USED { [(n + 1) % (USED + 1), (n + USED) % (USED + 1), 0, 0] } else { [0; 4] };
    is_repaired(imports, nodes(words));
}

#[test]
fn a_hash_table() {
    let imports =
        r#"import "std:hash_table"(nodes, node[_].key != 0, 0..4, node[_].b, (node[_].key - 1) % 4, node[_].a) as t;"#;
    is_repaired(imports, nodes(|n| [if n == 0 { 0 } else { until(n + 4, USED) }, until(n + 1, 4), 0, 0]));
}

/// The perfect tree, with red leaves.
fn tree(n: u32) -> [u32; 4] {
    let bit = n & n.wrapping_neg();
    match n {
        0 => [8, 0, 0, 0],
        1..=USED if bit == 1 => [0, 0, n & !1 | 2, 1],
        1..=USED => [n - bit / 2, n + bit / 2, until(n & !bit | bit << 1, USED), 0],
        _ => [0; 4],
    }
}

#[test]
fn a_search_tree_with_parents() {
    let imports = r#"
        import "std:search_tree"(nodes, node[_].key != 0, node[0].a, node[_].key, node[_].a, node[_].b) as tree;
        import "std:parents"(nodes, tree::members, node[0].a, node[_].a, node[_].b, node[_].c) as up;"#;
    is_repaired(imports, nodes(|n| [tree(n)[0], tree(n)[1], tree(n)[2], 0]));
}

#[test]
fn a_red_black_tree() {
    let imports = r#"import "std:red_black"(
        nodes, node[_].key != 0, node[0].a, node[_].key, node[_].a, node[_].b, node[_].d) as tree;"#;
    is_repaired(imports, nodes(|n| [tree(n)[0], tree(n)[1], 0, tree(n)[3]]));
}

#[test]
fn a_heap() {
    let imports =
        r#"import "std:heap"(nodes, node[_].key != 0, node[_].key, 0..20, node[0].d, node[_].a, node[_].d) as h;"#;
    is_repaired(imports, nodes(|n| [until(n + 1, USED), 0, 0, if n == 0 { USED } else { until(n, USED).max(1) - 1 }]));
}

#[test]
fn no_name_of_a_spec_reaches_into_a_standard_module() {
    let text = r#"const n = 3; const NONE = 9; fn size(x) = 0; set members = 0..1;
        import "std:free_list"(nodes, node[_].key == 0, node[0].c, node[_].a) as spare;"#;
    let report = compile(text).unwrap().check(&bytes(&nodes(|_| [0; 4]))).unwrap();
    assert_eq!((report.findings[0].constraint.as_str(), report.findings[0].count), ("spare::found", 4));
}

#[test]
fn a_wrong_import_says_what_is_needed() {
    for (text, advice) in [
        (r#"import "std:lists"(nodes) as it;"#, "there are std:list, std:ring"),
        (r#"import "std:ring"(nodes) as it;"#, "its parameters are: nodes, is_member(_), start(), next(_), prev(_)"),
        (r#"import "std:ring"(nodes, true, 1, node[_].a, node[_].b);"#, "end it with `as name`"),
        (r#"import "std:free_list"(nodes, true, node[0].d, node[_].a) as it;"#, "`Node.d` has no value for"),
        (r#"import "std:free_list"(nodes, true, node[_].a, node[_].a) as it;"#, "`_` may stand only"),
        ("constraint c: pointer_to(node[0].a) == 4;", "only a spec with a heap"),
        ("constraint c: offset_of(n in Node => node[n.a].b) == 4;", "no fixed place"),
    ] {
        let error = compile(text).err().unwrap_or_default();
        assert!(error.contains(advice), "{text}: {error}");
    }
}
