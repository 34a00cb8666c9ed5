//! What the table of a heap with a million allocations costs: `cargo bench -p repair-runtime`.

use std::hint::black_box;
use std::time::Instant;

use repair_runtime::{Arena, Setup, Spec, State};

const NODES: usize = 1_000_000;
const SPEC: &str = "
    struct Node { next: ptr(Node), key: u64le }
    root first: ptr(Node) @ 0;
    heap nodes: Node;
    constraint sorted: for n in nodes, n.next != 0 => n.key > n.next.key;";

fn timed<T>(what: &str, count: usize, work: impl FnOnce() -> T) -> T {
    let (start, result) = (Instant::now(), work());
    println!("{what:<44}{:>8.0} ns each", start.elapsed().as_secs_f64() * 1e9 / count as f64);
    result
}

fn push(state: &mut State, key: u64) -> u64 {
    let (node, first) = (state.allocate(16, state.kind("Node").unwrap()).unwrap(), state.arena().to_vec());
    state.write(node, 16).unwrap().copy_from_slice(&[&first[..], &key.to_le_bytes()].concat());
    state.write(0, 8).unwrap().copy_from_slice(&node.to_le_bytes());
    node
}

fn main() {
    let setup = Setup::new(&Spec::compile("list.dsl", SPEC).unwrap());
    let mut state = State::new(setup, Arena::zeroed(8).unwrap()).unwrap();
    let kind = state.kind("Node").unwrap();
    state.begin().unwrap();
    let mut nodes =
        timed("Allocate and link a node", NODES, || Vec::from_iter((0..NODES).map(|key| push(&mut state, key as u64))));
    timed("The first commit, for each node", NODES, || state.commit().unwrap());
    timed("A full check, for each node", NODES, || assert!(state.check().unwrap().is_clean()));
    timed("A checked commit of one new node", 10_000, || {
        for key in NODES..NODES + 10_000 {
            state.begin().unwrap();
            push(&mut state, key as u64);
            assert!(state.commit().unwrap().is_clean());
        }
    });
    println!("Kept for checks: {} bytes for each node", state.statistics().kept_bytes / NODES);
    fastrand::Rng::with_seed(1).shuffle(&mut nodes);
    timed("Resolve a pointer, in random order", NODES, || {
        nodes.iter().for_each(|&node| assert!(black_box(state.resolve(node, kind)).is_ok()))
    });
    timed("Free a node, in random order", NODES, || nodes.iter().for_each(|&node| state.free(node).unwrap()));
}
