// An LRU cache. Every slot is on one ring, most recently used first, and the used ones are in a hash index.
// Slot 0 holds no entry: it anchors the ring, and ends the chains of the index.

extern fn hash(key: u64): u64;

struct Slot {
    key: u64le,
    value: u64le,
    prev: u32le ref slots,
    next: u32le ref slots,
    chain: u32le ref slots null 0,      // the next entry of the same bucket, which has a greater key
    used: u32le,
}
struct Cache { len: u64le, slot: Slot[N], bucket: u32le[N] ref slots null 0 }

const N = (image_size() - 8) / 36;
root C: Cache @ 0;

set slots = 0..N;
fn at(s) = C.slot[s];
fn is_used(s) = s != 0 and at(s).used != 0;
fn home(s) = ((hash(at(s).key) >> 32) *% N) >> 32;

set ring: slots;
rule 0 in ring;
rule for s in ring, at(s).next in slots => at(s).next in ring;

// Keys ascend along a chain, so it cannot loop, and whatever a link leads to can be found.
set indexed: slots;
rule for b in slots, C.bucket[b] in 1..N => C.bucket[b] in indexed;
rule for s in slots, at(s).chain in 1..N => at(s).chain in indexed;

asset "the entry for key {at(s).key}": for s in slots, is_used(s) => size 16 named (at(s).key);

// Whether the neighbour links back.
fn next_agrees(s) = at(s).next in slots and at(at(s).next).prev == s;
fn prev_agrees(s) = at(s).prev in slots and at(at(s).prev).next == s;

action link(a, b) { at(a).next = b; at(b).prev = a; }
action clear(s) { at(s).key = 0; at(s).value = 0; at(s).chain = 0; at(s).used = 0; }

stage "links";

constraint blank "slot {s} is unused, but not empty":
    for s in slots => is_used(s) or (at(s).key | at(s).value | at(s).chain | at(s).used) == 0
    mend "mark it used, since the index has it" { if s in indexed { at(s).used = 1; } }
    mend "empty it" { clear(s); };

constraint next "the slot after {s} does not link back to it": for s in slots => next_agrees(s)
    mend "link it back" { if not prev_agrees(at(s).next) { link(s, at(s).next); } };

constraint prev "the slot before {s} does not link back to it": for s in slots => prev_agrees(s)
    mend "link it back" { if not next_agrees(at(s).prev) { link(at(s).prev, s); } };

constraint bucket "bucket {b} starts with an entry that does not belong there":
    for b in slots, let first = C.bucket[b] => first == 0 or first in slots and is_used(first) and home(first) == b
    mend "empty the bucket" { C.bucket[b] = 0; };

constraint chain "the chain goes astray after slot {s}":
    for s in slots, let later = at(s).chain
    => later == 0 or later in slots and is_used(later) and at(s).key < at(later).key and home(s) == home(later)
    mend "end it there" { at(s).chain = 0; };

stage "gaps";

// A link that was cut in both directions leaves no trace of who the neighbours were.
pool loose_ends "loose ends of the ring" = for s in slots, not next_agrees(s) => s;

constraint gap "slot {s} has lost its place in the ring":
    for s in slots => prev_agrees(s) or at(s).prev in slots and not next_agrees(at(s).prev)
    mend "join it to a loose end" { let end = take loose_ends; link(end, s); };

// The entry that follows `p` in the chain of bucket `b`, where 0 stands for the bucket itself.
fn after(b, p) = if p == 0 { C.bucket[b] } else { at(p).chain };
fn is_below(p, s) = p != 0 and at(p).key < at(s).key;

action index(s, steps) {
    let b = home(s);
    let p = fold(p = 0, _ in 0..steps => if is_below(after(b, p), s) { after(b, p) } else { p });
    let q = after(b, p);
    if q == 0 or at(s).key < at(q).key {
        if q != 0 { at(s).chain = q; }
        if p == 0 { C.bucket[b] = s; } else { at(p).chain = s; }
    }
}

constraint found "the key in slot {s} cannot be found": for s in slots, is_used(s) => s in indexed
    mend "index it" { index(s, 16); }
    mend "index it" { index(s, N); }
    discard "drop it, since another slot has that key" { clear(s); };

stage "ring";

// Swapping two links joins two rings into one.
constraint whole "{N - size(ring)} slots are cut off from the ring": size(ring) == N
    mend "put some back at the old end" {
        let first = min(s in slots, not s in ring => s);
        let last = at(first).prev;
        link(at(0).prev, first);
        link(last, 0);
    };

external len "the cache counts {C.len} entries": C.len = count(s in slots, is_used(s));
