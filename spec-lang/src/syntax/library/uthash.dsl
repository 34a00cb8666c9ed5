// A table of uthash, with its default hash function and no Bloom filter. `key` gives the bytes of an element's key.
// The table and its buckets are untyped allocations.
module(records, Record, is_member(r), head(), handle(r), key(r));

struct Head { first: i64le ref nodes null 0 }
struct Handle {
    tbl: i64le,
    prev: i64le ref nodes null 0,           // these two point to elements, in the program's order
    next: i64le ref nodes null 0,
    hh_prev: i64le ref handles null 0,      // and these to handles, in the chain of a bucket
    hh_next: i64le ref handles null 0,
    key: i64le,
    keylen: u32le,
    hashv: u32le,
}
struct Table size 64 {
    buckets: i64le,
    num_buckets: u32le,
    log2_num_buckets: u32le,
    num_items: u32le,
    tail: i64le @ 24 ref handles,
    hho: i64le,
    signature: u32le @ 56,
}
struct Bucket size 16 { hh_head: i64le ref handles null 0, count: u32le }

const OFFSET = offset_of(r in Record => handle(r));
set nodes: int;
rule for r in records => address(r) in nodes;
set handles: int;
rule for r in records => address(r) + OFFSET in handles;
fn element(h) = Record @ h - OFFSET;
fn at(n) = handle(Record @ n);
fn hh(h) = handle(element(h));

asset "the element at 0x{n:X}": for n in nodes, is_member(Record @ n) => size 1 named (key(Record @ n));

// Bob Jenkins's lookup2.
const WORD = 0xFFFFFFFF;
fn stir(a, b, c, shifted) = (a -% b -% c ^ shifted) & WORD;
fn round(a0, b0, c0, p, q, r) = {
    let a = stir(a0, b0, c0, (c0 & WORD) >> p);
    let b = stir(b0, c0, a, a << q);
    (a, b, stir(c0, a, b, b >> r))
};
fn mix(a, b, c) = {
    let s = round(a, b, c, 13, 8, 13);
    let t = round(s[0], s[1], s[2], 12, 16, 5);
    round(t[0], t[1], t[2], 3, 10, 15)
};
fn word(k: bytes, i) = (k[i] ?? 0) | (k[i + 1] ?? 0) << 8 | (k[i + 2] ?? 0) << 16 | (k[i + 3] ?? 0) << 24;
fn hash(k: bytes) = {
    let s = fold(s = (0x9E3779B9, 0x9E3779B9, 0xFEEDBEEF), i in 0..len(k) / 12
        => mix(s[0] +% word(k, 12 * i), s[1] +% word(k, 12 * i + 4), s[2] +% word(k, 12 * i + 8)));
    let rest = len(k) / 12 * 12;
    mix(s[0] +% word(k, rest), s[1] +% word(k, rest + 4), s[2] +% len(k) +% (word(k, rest + 8) << 8))[2]
};

// Every element points to the table. Its size tells it from an array of buckets.
set tables: int;
rule for n in nodes, is_member(Record @ n), defined(Table @ at(n).tbl), not defined(bytes[65] @ at(n).tbl)
    => at(n).tbl in tables;
fn table() = Table @ min(t in tables => t);
fn buckets_of(t: Table) = Bucket[t.num_buckets] @ t.buckets;
fn is_sound(t: Table) = holds(t.num_buckets == 1 << t.log2_num_buckets) and defined(buckets_of(t));
set buckets: int;
rule for t in tables, is_sound(Table @ t), b in 0..(Table @ t).num_buckets => b in buckets;
fn bucket(b) = buckets_of(table())[b];
relation homes(handles, int);
rule for h in handles, is_member(element(h)), size(buckets) > 0
    => (h, hash(key(element(h))) & (size(buckets) - 1)) in homes;

set members: nodes;
rule for head().first in nodes => head().first in members;
rule for n in members, at(n).next in nodes => at(n).next in members;
relation chains(int, handles);
rule for b in buckets, holds(bucket(b).hh_head in handles) => (b, bucket(b).hh_head) in chains;
rule for (b, h) in chains, hh(h).hh_next in handles => (b, hh(h).hh_next) in chains;

constraint sized "the table has no {(Table @ t).num_buckets} buckets": for t in tables => is_sound(Table @ t);
constraint one_table "the elements point to {size(tables)} tables": size(tables) == int(size(members) > 0);

constraint starts "the head does not point to the first element":
    head().first == 0 or head().first in nodes and at(head().first).prev == 0;
constraint linked_back "nothing points back to the element at 0x{n:X}": for n in members, let after = at(n).next
    => if after == 0 { table().tail == n + OFFSET } else { after in nodes and at(after).prev == n };
constraint found "the element at 0x{n:X} is missing from the order":
    for n in nodes, is_member(Record @ n) => n in members;
constraint belongs "the element at 0x{n:X} is wrongly in the order":
    for n in nodes, not is_member(Record @ n) => n not in members;

fn is_next(link, before) = link == 0 or link in handles and hh(link).hh_prev == before;
constraint bucket_starts "nothing points back to bucket {b}": for b in buckets => is_next(bucket(b).hh_head, 0);
constraint chained_back "the chain goes astray after the element at 0x{h - OFFSET:X}":
    for (b, h) in chains => is_next(hh(h).hh_next, h);
constraint at_home "the element at 0x{h - OFFSET:X} does not belong in bucket {b}":
    for (b, h) in chains => (h, b) in homes;
constraint chained "the element at 0x{h - OFFSET:X} is missing from bucket {b}":
    for (h, b) in homes => (b, h) in chains;

external owned: for n in members => at(n).tbl = address(table());
external hashed: for n in members => at(n).hashv = hash(key(Record @ n));
external key_pointer: for n in members => at(n).key = pointer_to(key(Record @ n));
external key_length: for n in members => at(n).keylen = len(key(Record @ n));
external bucket_count: for b in buckets => bucket(b).count = size(b.chains);
external item_count: for t in tables => (Table @ t).num_items = size(members);
external handle_offset: for t in tables => (Table @ t).hho = OFFSET;
external signed: for t in tables => (Table @ t).signature = 0xA0111FE1;
