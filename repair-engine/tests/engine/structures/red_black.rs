//! A left-leaning red-black tree, as `red_black.dsl` lays it out.

pub const RED: usize = 3;

fn is_red(nodes: &[[u32; 4]], at: u32) -> bool {
    nodes[at as usize][RED] == 1
}

/// Lifts the child on one side, 1 or 2.
fn lift(nodes: &mut [[u32; 4]], at: usize, side: usize) -> usize {
    let child = nodes[at][side] as usize;
    nodes[at][side] = std::mem::replace(&mut nodes[child][3 - side], at as u32);
    nodes[child][RED] = std::mem::replace(&mut nodes[at][RED], 1);
    child
}

fn insert(nodes: &mut [[u32; 4]], mut at: usize, new: usize) -> u32 {
    if at == 0 {
        return new as u32;
    }
    let side = 1 + usize::from(nodes[new][0] > nodes[at][0]);
    nodes[at][side] = insert(nodes, nodes[at][side] as usize, new);
    if is_red(nodes, nodes[at][2]) && !is_red(nodes, nodes[at][1]) {
        at = lift(nodes, at, 2);
    }
    if is_red(nodes, nodes[at][1]) && is_red(nodes, nodes[nodes[at][1] as usize][1]) {
        at = lift(nodes, at, 1);
    }
    if is_red(nodes, nodes[at][1]) && is_red(nodes, nodes[at][2]) {
        for turned in [at as u32, nodes[at][1], nodes[at][2]] {
            nodes[turned as usize][RED] ^= 1;
        }
    }
    at as u32
}

/// Links the nodes of these slots, which have their keys, in this order.
pub fn link(nodes: &mut [[u32; 4]], slots: impl IntoIterator<Item = u32>) {
    let mut top = 0;
    for new in slots {
        nodes[new as usize][RED] = 1;
        top = insert(nodes, top, new as usize) as usize;
        nodes[top][RED] = 0;
    }
    nodes[0][0] = top as u32;
}
