// Node 0 is the head, with the least key and the greatest height.
struct Node { key: u32le, height: u32le, next: u32le[3] ref nodes null 0 }
const N = image_size() / 20;
root node: Node[N] @ 0;
set nodes = 1..N;

relation on_level(int, int);
rule for level in 0..3 => (level, 0) in on_level;
rule for (level, n) in on_level, node[n].next[level] in nodes => (level, node[n].next[level]) in on_level;

asset "key {node[n].key}": for n in nodes => size 4 named (node[n].key, node[n].height);

constraint ordered: for (level, n) in on_level, let next = node[n].next[level]
    => next == 0 or next in nodes and node[n].key < node[next].key and level < node[next].height;
constraint found: for n in nodes, level in 0..node[n].height => (level, n) in on_level;
