// An order book. Each open order is in a hash index by id, and in a red-black tree by price and age.
// The other slots are on a free list. Slot 0 is never used, so 0 stands for no order.

struct Order {
    id: u64le,                          // 0 in a free slot
    owner: u32le,
    price: u32le,
    quantity: u32le,
    next: u32le ref slots null 0,       // the next older order of the same bucket, or the next free slot
    parent: u32le ref slots null 0,
    left: u32le ref slots null 0,
    right: u32le ref slots null 0,
    red: u32le,
}
struct Book {
    last_id: u64le,
    len: u64le,
    top: u32le ref slots null 0,
    free: u32le ref slots null 0,
    order: Order[N],
    bucket: u32le[N] ref slots null 0,
}

const N = (image_size() - 24) / 44;
root B: Book @ 0;

set slots = 1..N;
fn at(n) = B.order[n];
fn is_open(n) = at(n).id != 0;

asset "order {at(n).id}": for n in slots, is_open(n) => size 20 named (at(n).id, at(n).owner, at(n).price);

constraint terms "order {at(n).id} has no valid terms":
    for n in slots, is_open(n) => at(n).id in 1..1 << 40 and at(n).price in 1..1 << 22 and at(n).quantity > 0;
constraint issued "order {at(n).id} has an id that is yet to come": for n in slots => at(n).id <= B.last_id;
external len "the book counts {B.len} orders": B.len = count(n in slots, is_open(n));

// The index. Ids fall along a chain, so it cannot loop, no id comes twice, and what a link leads to can be found.

fn home(n) = (((at(n).id *% 0x9E3779B97F4A7C15) >> 32 & 0xFFFFFFFF) *% N) >> 32;

set indexed: slots;
rule for b in 0..N, B.bucket[b] in slots => B.bucket[b] in indexed;
rule for n in slots, is_open(n), at(n).next in slots => at(n).next in indexed;

constraint bucket "bucket {b} starts with an order that does not belong there":
    for b in 0..N, let first = B.bucket[b] => first == 0 or first in slots and is_open(first) and home(first) == b;
constraint chain "the chain goes astray after order {at(n).id}":
    for n in slots, is_open(n), let older = at(n).next
    => older == 0 or older in slots and at(older).id in 1..at(n).id and home(older) == home(n);
constraint found "order {at(n).id} is not in the index": for n in slots, is_open(n) => n in indexed;

// The tree. A place is an order, the bounds on its key, and the number of black orders above it.

fn key(n) = at(n).price << 40 | at(n).id;
fn fits(n, least, end) = key(n) in least..end;
fn is_red(n) = n != 0 and at(n).red != 0;
fn past(n, blacks) = blacks + int(at(n).red == 0);

relation place(slots, int, int, int);
rule for B.top in slots => (B.top, 1, 1 << 62, 0) in place;
rule for (n, least, end, blacks) in place, fits(n, least, end), at(n).left in slots, past(n, blacks) in 0..64
    => (at(n).left, least, key(n), past(n, blacks)) in place;
rule for (n, least, end, blacks) in place, fits(n, least, end), at(n).right in slots, past(n, blacks) in 0..64
    => (at(n).right, key(n) + 1, end, past(n, blacks)) in place;
set ranked: slots;
rule for (n, _, _, _) in place => n in ranked;
set depths: 0..64;
rule for (n, _, _, blacks) in place, at(n).left == 0 or at(n).right == 0, past(n, blacks) in 0..64
    => past(n, blacks) in depths;

fn is_child(child, n) = child == 0 or child in slots and at(child).parent == n;

constraint top "the tree has no proper top": is_child(B.top, 0) and not is_red(B.top);
constraint children "a child of order {at(n).id} does not link back to it":
    for n in slots, is_open(n) => is_child(at(n).left, n) and is_child(at(n).right, n);
constraint sorted "order {at(n).id} is out of place in the tree": for (n, least, end, _) in place => fits(n, least, end);
constraint listed "order {at(n).id} is not in the tree": for n in slots, is_open(n) => n in ranked;
constraint colour "order {at(n).id} is red, and so is a child":
    for n in slots, is_open(n), at(n).red != 0 => at(n).red == 1 and not is_red(at(n).left) and not is_red(at(n).right);
constraint balanced "paths through the tree differ in their black orders": size(depths) <= 1;

// The free list.

set spare: slots;
rule for B.free in slots => B.free in spare;
rule for n in spare, at(n).next in slots => at(n).next in spare;

constraint recycled "slot {n} is on the free list while it is in use, or lost while it is not":
    for n in slots => if is_open(n) { n not in spare } else { n in spare };
constraint onward "the free list goes astray after slot {n}":
    for n in slots, not is_open(n), let older = at(n).next
    => older == 0 or older != n and older in slots and not is_open(older);
constraint ends "the free list does not end": B.free == 0 or exists(n in spare, at(n).next == 0);
constraint blank "slot {n} is free, but not empty":
    for n in slots, not is_open(n) => (at(n).price | at(n).quantity | at(n).parent | at(n).left | at(n).right) == 0;
