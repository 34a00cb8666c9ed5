//! Specs whose constraints are basic propositions under `and`, `or` and `not`.

use super::{Case, Random};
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
pub fn arbitrary(random: &Random) -> Case {
    let nodes = random.between(1, 9);
    let constraints: Vec<String> = (0..random.between(1, 4)).map(|index| constraint(random, index)).collect();
    Case { text: spec(nodes, &constraints), image: image(random, nodes) }
}

/// Constraints that the image satisfies.
pub fn healthy(random: &Random) -> Case {
    let nodes = random.between(2, 9);
    let (image, wanted) = (image(random, nodes), random.between(2, 5));
    let holds = |constraint: &String| {
        oracle::check(&harness::compile(&spec(nodes, std::slice::from_ref(constraint))), &image).unwrap().is_clean()
    };
    let constraints: Vec<String> = (0..).map(|index| constraint(random, index)).filter(holds).take(wanted).collect();
    Case { text: spec(nodes, &constraints), image }
}

/// A healthy case with some of its bytes overwritten, so that a repair is known to exist.
pub fn satisfiable(random: &Random) -> Case {
    let mut case = healthy(random);
    let other = image(random, case.image.len() / NODE);
    for _ in 0..random.between(2, case.image.len()) {
        let at = random.below(other.len());
        case.image[at] = other[at];
    }
    case
}

fn spec(nodes: usize, constraints: &[String]) -> String {
    format!("const N = {nodes};\n{MODEL}\n{}", constraints.join("\n"))
}

fn image(random: &Random, nodes: usize) -> Vec<u8> {
    let small = |limit| random.below(limit) as u8;
    let link = || if random.one_in(3) { 0xFF } else { small(nodes) };
    (0..nodes).flat_map(|_| [small(4), small(3), small(8).wrapping_sub(2), small(6), link(), link()]).collect()
}

fn constraint(random: &Random, index: usize) -> String {
    let (rows, variables): (_, &[&str]) = match random.below(8) {
        0 => ("", &[]),
        1 => ("for (v, w) in next => ", &["v", "w"]),
        2 => ("for v in live, w in red => ", &["v", "w"]),
        3 => ("for v in nodes => ", &["v"]),
        4 => ("for v in red => ", &["v"]),
        _ => ("for v in live => ", &["v"]),
    };
    format!("constraint c{index}: {rows}{};", body(random, variables, random.below(4)))
}

fn body(random: &Random, variables: &[&str], depth: usize) -> String {
    let part = || body(random, variables, random.below(depth));
    match random.below(5) {
        _ if depth == 0 => proposition(random, variables),
        0 => format!("not ({})", part()),
        1 | 2 => format!("({}) and ({})", part(), part()),
        _ => format!("({}) or ({})", part(), part()),
    }
}

fn proposition(random: &Random, variables: &[&str]) -> String {
    let op = random.pick(&["==", "!=", "<", "<=", ">", ">="]);
    let (set, relation) = (random.pick(&["live", "red"]), random.pick(&["next", "child"]));
    if variables.is_empty() {
        return format!("size({set}) {op} {}", random.below(5));
    }
    let (v, w) = (random.pick(variables), random.pick(variables));
    let bound = if random.one_in(3) { format!("node[{w}].rank + 1") } else { random.below(5).to_string() };
    match random.below(9) {
        0 | 1 => format!("node[{v}].weight {op} {bound}"),
        2 => format!("{v}.ranked {op} {}", random.below(5)),
        3 => format!("size({set}) {op} {}", random.below(5)),
        4 => format!("size({v}.{relation}) {op} {}", random.below(2)),
        5 => format!("size({relation}.{v}) {op} {}", random.below(3)),
        6 => format!("{v} in {set}"),
        7 => format!("{v} in {w}.{relation}"),
        _ => format!("({v}, {w}) in {relation}"),
    }
}
