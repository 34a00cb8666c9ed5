// A ring that is linked both ways, through a sentinel in slot 0.
struct Node { key: u32le, prev: u32le ref slots, next: u32le ref slots }
const N = image_size() / 12;
root node: Node[N] @ 0;
set slots = 0..N;

set ring: slots;
rule 0 in ring;
rule for s in ring, node[s].next in slots => node[s].next in ring;

asset "key {node[s].key}": for s in 1..N => size 4 named (node[s].key);

constraint linked_back: for s in ring => node[s].next in slots and node[node[s].next].prev == s;
constraint found: for s in slots => s in ring;
