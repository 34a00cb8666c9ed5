// A binary search tree whose nodes name their parents. The top and the number of entries take the place of node 0.
struct Node {
    key: u32le,
    left: u32le ref nodes null 0,
    right: u32le ref nodes null 0,
    parent: u32le ref nodes null 0,
}
const N = image_size() / 16;
root top: u32le @ 0 ref nodes null 0;
root length: u32le @ 4;
root node: Node[N] @ 0;
set nodes = 1..N;

// A node, and the range that its key must lie in.
relation bounded(nodes, int, int);
rule for top in nodes => (top, 1, 1 << 32) in bounded;
rule for (n, least, end) in bounded, node[n].key in least..end, node[n].left in nodes
    => (node[n].left, least, node[n].key) in bounded;
rule for (n, least, end) in bounded, node[n].key in least..end, node[n].right in nodes
    => (node[n].right, node[n].key + 1, end) in bounded;
set reached: nodes;
rule for (n, _, _) in bounded => n in reached;

asset "key {node[n].key}": for n in nodes, node[n].key != 0 => size 4 named (node[n].key);

fn hangs_from(child, n) = child == 0 or child in nodes and node[child].parent == n;
constraint starts: hangs_from(top, 0);
constraint parents: for n in reached => hangs_from(node[n].left, n) and hangs_from(node[n].right, n);
constraint sorted: for (n, least, end) in bounded => node[n].key in least..end;
constraint found: for n in nodes, node[n].key != 0 => n in reached;
external length = size(reached);
