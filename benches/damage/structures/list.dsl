// A doubly linked list, and a singly linked one of the free nodes. The head takes the place of node 0.
struct Head { free: u32le ref nodes null 0, last: u32le ref nodes null 0, first: u32le ref nodes null 0 }
struct Node { key: u32le, prev: u32le ref nodes null 0, next: u32le ref nodes null 0 }
const N = image_size() / 12;
root H: Head @ 0;
root node: Node[N] @ 0;
root length: u32le @ 12 * N;
set nodes = 1..N;

set live: nodes;
rule for H.first in nodes => H.first in live;
rule for n in live, node[n].next in nodes => node[n].next in live;
set free: nodes;
rule for H.free in nodes => H.free in free;
rule for n in free, node[n].next in nodes => node[n].next in free;

asset "key {node[n].key}": for n in nodes, node[n].key != 0 => size 4 named (node[n].key);

fn points_back(next, n) = if next == 0 { H.last == n } else { next in nodes and node[next].prev == n };
constraint starts: points_back(H.first, 0);
constraint linked_back: for n in live => points_back(node[n].next, n);
constraint placed: for n in nodes
    => if node[n].key == 0 { n in free and n not in live } else { n in live and n not in free };
constraint free_list_ends: exists(n in free, node[n].next == 0) or H.free == 0;
external for n in free => node[n].prev = 0;
external length = size(live);
