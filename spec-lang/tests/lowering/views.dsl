struct Run { start: u8, len: u8 }
struct Node { deep: u8, first: u8, runs: Run[2] }
root nodes: Node[2] @ 0;
root data: bytes[4][8] @ 16;
set blocks = 0..8;

view runs(n: Node) {
    for n.deep == 0 => (n.first, 1);
    for n.deep != 0, r in n.runs => (r.start, r.len);
}
view starts(n: Node) { for (s, _) in runs(n) => s; }
view files() { for n in nodes => n; }

set used: blocks repeated twice;
rule for n in files(), (s, l) in runs(n), b in s..s + l => b in used;
set shared: 0..4;
rule for b in twice => b in shared;
set marks: 0..8;
rule for at in steps(p in 0..8 => p + data[p][0]) => at in marks;

constraint inside "starts at {s}": for n in files(), s in starts(n) => s in blocks
    mend "restart" { s = 0; };
external cleared: for s in starts(nodes[0]), s > 7 => s = 0;
expect for s in starts(nodes[0]) => s > 0;
suggest "shift": { for (s, l) in runs(nodes[0]) { s = s + l; note_start(s); } }
action note_start(s) { nodes[1].first = s; }
asset "file": for n in files() => size count(_ in starts(n)) holds for s in starts(n) => data[s];
