// A red-black tree whose nodes name no parent. Slot 0 holds the top in place of a key.
struct Node { key: u32le, low: u32le ref nodes null 0, high: u32le ref nodes null 0, red: u32le }
const N = image_size() / 16;
root top: u32le @ 0 ref nodes null 0;
root node: Node[N] @ 0;
set nodes = 1..N;
fn is_red(n) = n != 0 and node[n].red != 0;

// A node, the bounds on its key, and the black nodes above it.
relation at(nodes, int, int, int);
fn fits(n, least, end) = node[n].key in least..end;
fn past(n, blacks) = blacks + int(not is_red(n));
rule for top in nodes => (top, 0, 1 << 32, 0) in at;
rule for (n, least, end, blacks) in at, fits(n, least, end), node[n].low in nodes, past(n, blacks) in 0..64
    => (node[n].low, least, node[n].key, past(n, blacks)) in at;
rule for (n, least, end, blacks) in at, fits(n, least, end), node[n].high in nodes, past(n, blacks) in 0..64
    => (node[n].high, node[n].key + 1, end, past(n, blacks)) in at;
set reached: nodes;
rule for (n, _, _, _) in at => n in reached;
set depths: 0..65;
rule for (n, _, _, blacks) in at, node[n].low == 0 or node[n].high == 0 => past(n, blacks) in depths;

asset "key {node[n].key}": for n in nodes => size 4 named (node[n].key);

constraint starts: top in nodes and not is_red(top);
constraint children: for n in reached => node[n].low in 0..N and node[n].high in 0..N;
constraint sorted: for (n, least, end, _) in at => fits(n, least, end);
constraint found: for n in nodes => n in reached;
constraint colour: for n in reached => node[n].red <= 1;
constraint reds_apart: for n in reached, is_red(n) => not is_red(node[n].low) and not is_red(node[n].high);
constraint even: size(depths) <= 1;
