//! Specs whose constraints are basic propositions under `and`, `or` and `not`.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::Case;
use crate::{harness, oracle};

const NODE: usize = 6;
const MODEL: &str = "\
struct Node { state: u8, is_live: flag(state, 0), colour: u8, weight: i8, rank: u8, left: i8 null -1, right: i8 null -1 }
root node: Node[N] @ 0;
set nodes = 0..N;
set live: nodes;
set red: nodes;
relation ranked(nodes, int);
relation next(nodes, nodes);
relation child(nodes, nodes);
rule for v in nodes, node[v].is_live => v in live;
rule for v in nodes, node[v].colour == 1 => v in red;
rule for v in nodes => (v, node[v].rank) in ranked;
rule for v in nodes, node[v].left in nodes => (v, node[v].left) in next;
rule for v in nodes, node[v].right in nodes => (v, node[v].right) in child;";

/// Any constraints, even contradictory ones, and any image.
pub fn arbitrary() -> impl Strategy<Value = Case> {
    ((1..=9_usize).prop_flat_map(image), vec(constraint(), 1..=4)).prop_map(|(image, it)| case(image, &it))
}

/// Constraints that an image satisfies, and that image with up to `most_faults` bytes overwritten.
/// So a repair is known to exist.
pub fn satisfiable(most_faults: usize) -> impl Strategy<Value = Case> {
    let images = (2..=9_usize).prop_flat_map(|nodes| [image(nodes), image(nodes)]);
    let faults = vec(any::<Index>(), most_faults.min(2)..=most_faults);
    (images, vec(constraint(), 1..=16), faults).prop_map(|([mut image, other], constraints, faults)| {
        let holds = |constraint: &String| {
            let Case { text, image } = case(image.clone(), std::slice::from_ref(constraint));
            oracle::check(&harness::compile(&text), &image).unwrap().is_clean()
        };
        let constraints = Vec::from_iter(constraints.into_iter().filter(holds).take(5));
        faults.iter().map(|fault| fault.index(other.len())).for_each(|at| image[at] = other[at]);
        case(image, &constraints)
    })
}

fn case(image: Vec<u8>, constraints: &[String]) -> Case {
    let lines = constraints.iter().enumerate().map(|(index, it)| format!("\nconstraint c{index}: {it};"));
    Case { text: format!("const N = {};\n{MODEL}{}", image.len() / NODE, String::from_iter(lines)), image }
}

fn image(nodes: usize) -> impl Strategy<Value = Vec<u8>> {
    let link = || prop_oneof![1 => Just(-1), 2 => 0..nodes as i8];
    let node = (0..4_i8, 0..3_i8, -2..6_i8, 0..6_i8, link(), link()).prop_map(<[i8; NODE]>::from);
    vec(node, nodes).prop_map(|nodes| nodes.into_iter().flatten().map(i8::cast_unsigned).collect())
}

fn constraint() -> impl Strategy<Value = String> {
    let over =
        |rows: &'static str, variables| body(proposition(variables)).prop_map(move |it| format!("for {rows} => {it}"));
    prop_oneof![
        1 => body(size()),
        1 => over("v in nodes", &["v"]),
        3 => over("v in live", &["v"]),
        1 => over("v in red", &["v"]),
        1 => over("(v, w) in next", &["v", "w"]),
        1 => over("v in live, w in red", &["v", "w"]),
    ]
}

fn body(proposition: impl Strategy<Value = String> + 'static) -> impl Strategy<Value = String> {
    proposition.prop_recursive(3, 6, 2, |part| {
        prop_oneof![
            1 => part.clone().prop_map(|it| format!("not ({it})")),
            4 => (part.clone(), "and|or", part).prop_map(|(a, op, b)| format!("({a}) {op} ({b})")),
        ]
    })
}

const COMPARISON: &str = "==|!=|<|<=|>|>=";

fn size() -> impl Strategy<Value = String> {
    ("live|red", COMPARISON, 0..5).prop_map(|(set, op, n)| format!("size({set}) {op} {n}"))
}

fn proposition(variables: &'static [&'static str]) -> impl Strategy<Value = String> {
    let parts = (select(variables), select(variables), "live|red", "next|child", COMPARISON, 0..5);
    let about_nodes = (0..8, parts).prop_map(|(form, (v, w, set, relation, op, n))| match form {
        0 => format!("{v} in {set}"),
        1 => format!("node[{v}].weight {op} {n}"),
        2 => format!("node[{v}].weight {op} node[{w}].rank + 1"),
        3 => format!("{v}.ranked {op} {n}"),
        4 => format!("size({v}.{relation}) {op} {}", n % 2),
        5 => format!("size({relation}.{v}) {op} {}", n % 3),
        6 => format!("{v} in {w}.{relation}"),
        _ => format!("({v}, {w}) in {relation}"),
    });
    prop_oneof![8 => about_nodes, 1 => size()]
}
