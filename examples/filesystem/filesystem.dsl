// A toy file system: a directory of files, each a chain of blocks.
const ENTRIES = 2;
const BLOCKS = 4;
struct Entry { name: bytes[8], first: i32le null -1 }
struct Block { next: i32le null -1, data: bytes[12] }
struct Disk  { dir: Entry[ENTRIES], block: Block[BLOCKS] }
root D: Disk @ 0;

set blocks = 0..BLOCKS partition used | free;
relation next(used, used);

rule for e in D.dir, e.first in blocks => e.first in used;
rule for b in used, D.block[b].next in blocks => (b, D.block[b].next) in next;
rule for (b, n) in next => n in used;
rule for b in blocks, not b in used => b in free;

constraint one_predecessor "block {b} is in more than one chain":
    for b in used => size(next.b) <= 1;

external for b in free => D.block[b].next = -2;
external for (i, j) in next => D.block[i].next = j;
external for b in used, size(b.next) == 0 => D.block[b].next = -1;
