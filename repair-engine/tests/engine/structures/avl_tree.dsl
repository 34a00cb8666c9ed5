// A search tree in which the heights of two siblings differ by at most one. Node 0 stands for no node.
struct Node { key: u32le, left: u32le ref nodes null 0, right: u32le ref nodes null 0, height: u32le }
const N = image_size() / 16;
root top: u32le @ 0 ref nodes null 0;
root node: Node[N] @ 0;
set nodes = 1..N;

relation bounded(nodes, int, int);
fn fits(n, low, high) = node[n].key in low + 1..high;
rule for top in nodes => (top, 0, 1 << 32) in bounded;
rule for (n, low, high) in bounded, fits(n, low, high), node[n].left in nodes => (node[n].left, low, node[n].key) in bounded;
rule for (n, low, high) in bounded, fits(n, low, high), node[n].right in nodes => (node[n].right, node[n].key, high) in bounded;
set reached: nodes;
rule for (n, _, _) in bounded => n in reached;

asset "key {node[n].key}": for n in nodes => size 4 named (node[n].key);

fn height(n) = if n == 0 { 0 } else { node[n].height };
constraint ordered: for (n, low, high) in bounded => fits(n, low, high);
constraint measured: for n in reached => node[n].height == 1 + max(height(node[n].left), height(node[n].right));
constraint balanced: for n in reached => height(node[n].left) - height(node[n].right) in -1..2;
constraint found: for n in nodes => n in reached;
