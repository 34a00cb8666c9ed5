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

constraint blank "slot {s} is unused, but not empty":
    for s in slots => is_used(s) or (at(s).key | at(s).value | at(s).chain | at(s).used) == 0;

constraint next "the slot after {s} does not link back to it":
    for s in slots => at(s).next in slots and at(at(s).next).prev == s;
constraint whole "slot {s} is cut off from the ring": for s in slots => s in ring;

constraint bucket "bucket {b} starts with an entry that does not belong there":
    for b in slots, let first = C.bucket[b] => first == 0 or first in slots and is_used(first) and home(first) == b;
constraint chain "the chain goes astray after slot {s}":
    for s in slots, let later = at(s).chain
    => later == 0 or later in slots and is_used(later) and at(s).key < at(later).key and home(s) == home(later);

// The one policy: of two entries for a key, the one in the index stays.
fn is_other(t, s) = t in 1..N and at(t).key != at(s).key;
fn has_twin(s) = fold(t = C.bucket[home(s)], _ in 0..64 => if is_other(t, s) { at(t).chain } else { t }) in 1..N;
constraint twin "another slot has the key in slot {s}": for s in slots, is_used(s), s not in indexed => not has_twin(s)
    discard "drop it" { at(s).key = 0; at(s).value = 0; at(s).chain = 0; at(s).used = 0; };

constraint found "the key in slot {s} cannot be found": for s in slots, is_used(s) => s in indexed;

external len "the cache counts {C.len} entries": C.len = count(s in slots, is_used(s));
