// A hash table with chains. The number of slots and of entries take the place of node 0.
struct Node { key: u32le, next: u32le ref nodes null 0 }
const N = u32le @ 0;
const BUCKETS = N / 4;
root length: u32le @ 4;
root node: Node[N] @ 0;
root bucket: u32le[BUCKETS] @ 8 * N ref nodes null 0;
set nodes = 1..N;
fn is_used(n) = node[n].key != 0;
fn home(n) = node[n].key % BUCKETS;

relation chained(int, nodes);
rule for b in 0..BUCKETS, bucket[b] in nodes => (b, bucket[b]) in chained;
rule for (b, n) in chained, node[n].next in nodes => (b, node[n].next) in chained;

asset "key {node[n].key}": for n in nodes, is_used(n) => size 4 named (node[n].key);

constraint ends: for b in 0..BUCKETS => bucket[b] == 0 or exists(n in b.chained, node[n].next == 0);
constraint belongs: for (b, n) in chained => is_used(n) and home(n) == b;
constraint found: for n in nodes, is_used(n) => (home(n), n) in chained;
external for n in nodes, not is_used(n) => node[n].next = 0;
external length = count(n in nodes, is_used(n));
