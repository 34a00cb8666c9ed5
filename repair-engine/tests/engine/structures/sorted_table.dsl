// A hash table whose chains ascend by key. The rules and the constraints name their variables differently.
struct Entry { key: u32le, next: u32le ref entries null 0 }
const N = image_size() / 12;
root entry: Entry[N] @ 0;
root bucket: u32le[N] @ 8 * N ref entries null 0;
set entries = 1..N;
fn home(e) = entry[e].key % (N / 4 | 1);

set chained: entries;
rule for b in 0..N, bucket[b] in entries => bucket[b] in chained;
rule for e in chained, entry[e].next in entries => entry[e].next in chained;

asset "key {entry[e].key}": for e in entries => size 4 named (entry[e].key);

constraint starts: for k in 0..N, bucket[k] != 0 => bucket[k] in entries and home(bucket[k]) == k;
constraint ascends: for own in chained, let later = entry[own].next, later != 0
    => later in entries and home(later) == home(own) and entry[own].key < entry[later].key;
constraint found: for e in entries => e in chained;
