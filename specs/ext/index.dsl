// Hash indexes. A directory reads the same without its index, so a broken one is set aside while the names
// are repaired, and then built again.

struct IndexRoot size 8 { zero: u32le, hash: u8, length: u8, levels: u8, flags: u8 }
struct IndexList size 8 { limit: u16le, count: u16le }
struct IndexEntry size 8 { hash: u32le, block: u32le }       // the first one has the list's header for a hash

// Marks a directory whose index is set aside, in a field that must otherwise be zero. No finished repair leaves it.
const AWAITS_INDEX = 0x58444E49;

enum Hash { Legacy, HalfMd4, Tea, Stored = 6 }

fn index_root(at) = IndexRoot @ at + 24;
fn index_list(at, logical) = IndexList @ at + (if logical == 0 { 32 } else { 8 });
fn index_entry(list: IndexList, k) = IndexEntry @ address(list) + 8 * k;

fn is_index_list(at, logical) = {
    let list = index_list(at, logical);
    list.limit == (at + BLOCK - address(list)) / 8 - int(CHECKSUMS) and list.count in 1..list.limit + 1
        and (logical == 0 or word(at) == 0 and record_length(Entry @ at) == BLOCK)
};

fn is_index_root(d, at) = {
    let top = index_root(at);
    top.zero == 0 and top.length == 8 and top.flags & 1 == 0 and top.levels < 2 + int(S.large_dir)
        and (if stores_hashes(d) { top.hash == Hash.Stored } else { top.hash <= Hash.Tea })
        and record_length(Entry @ at) == 12 and record_length(Entry @ at + 12) == BLOCK - 12 and is_index_list(at, 0)
};

set indexed: inodes;
rule for d in unusual, d in directories, inode(d).is_indexed => d in indexed;

// A directory, a logical block, how many levels of index lie from it to the names, the least and the greatest
// hash below it, the kind of hash, and the slot that leads here.
relation index(directory: int, logical: int, levels: int, least: int, most: int, hash: int, slot: int);
rule for d in indexed, (d, at, _, 0) in areas, is_index_root(d, at)
    => (d, 0, index_root(at).levels + 1, 0, U32, index_root(at).hash, 0) in index;
rule for (d, logical, levels, least, most, hash, _) in index, levels - 1 in 0..3, (d, at, _, logical) in areas,
    is_index_list(at, logical),
    let list = index_list(at, logical), k in 0..list.count, let x = index_entry(list, k)
    => (d, x.block & 0x0FFFFFFF, levels - 1, if k == 0 { least } else { x.hash & 0xFFFFFFFE },
        if k + 1 < list.count { index_entry(list, k + 1).hash }
        else { most }, hash, address(x) & low_bits(62)) in index;

set broken_indexes: inodes;
rule for d in indexed, not exists((d, 0, _, _, _, _, 0) in index) => d in broken_indexes;
rule for d in indexed, (.directory = d, .logical) in areas, count((.directory = d, .logical) in index) != 1
    => d in broken_indexes;
rule for (d, logical, levels, least, most, _, _) in index, least > most or not exists((d, at, _, logical) in areas,
    if levels > 0 { is_index_list(at, logical) } else { not CHECKSUMS or not is_index_block(inode(d), logical, at) })
        => d in broken_indexes;

// The hashes

const SIGNED_NAMES = not S.has_unsigned_hash;
const HAS_HASH_SEED = exists(part in S.hash_seed => part != 0);
const SEED_A = if HAS_HASH_SEED { S.hash_seed[0] } else { 0x67452301 };
const SEED_B = if HAS_HASH_SEED { S.hash_seed[1] } else { 0xEFCDAB89 };
const SEED_C = if HAS_HASH_SEED { S.hash_seed[2] } else { 0x98BADCFE };
const SEED_D = if HAS_HASH_SEED { S.hash_seed[3] } else { 0x10325476 };

fn lower_case(b) = if b in 'A'..'Z' + 1 { b + 32 } else { b };
fn letter(b, folds: bool) = { let c = if folds { lower_case(b) } else { b }; if SIGNED_NAMES { signed(c) } else { c } };

// Word `k` of the part of a name from `from` on. What is missing is made from the length that is left.
// Its four letters are folded at once: a sum sets a byte's top bit from `A` on, and another from past `Z`.
fn name_word(e: Entry, folds: bool, from, k) = {
    let left = e.name_length - from;
    let bits = 8 * max(min(left - 4 * k, 4), 0);
    let stored = if bits > 0 { (u32be @ address(e) + 8 + from + 4 * k) >> 32 - bits } else { 0 };
    let letters = if folds { stored | ((stored + 0x3F3F3F3F) & ~(stored + 0x25252525) & 0x80808080) >> 2 }
    else { stored };
    ((left *% 0x01010101 << bits) +% letters -% (if SIGNED_NAMES { (letters & 0x80808080) << 1 } else { 0 })) & U32
};

fn legacy_hash(e: Entry, folds: bool) = fold(h = (0x12A3FE2D, 0x37ABE8F9), b in name(e) => {
    let mixed = (h[1] +% (h[0] ^ letter(b, folds) * 7152373)) & U32;
    (if mixed >> 31 == 1 { mixed - 0x7FFFFFFF } else { mixed }, h[0])
})[0] << 1 & U32;

fn tea_half(x, y, sum, a, b) = (x +% (((y << 4) +% a) ^ (y +% sum) ^ ((y >> 5) +% b))) & U32;
fn tea_hash(e: Entry, folds: bool) = fold(h = (SEED_A, SEED_B), part in 0..ceil_div(e.name_length, 16) => {
    let mixed = fold(m = h, turn in 1..17 => {
        let first = tea_half(m[0], m[1], turn * 0x9E3779B9, name_word(e, folds, 16 * part, 0),
            name_word(e, folds, 16 * part, 1));
        (first, tea_half(m[1], first, turn * 0x9E3779B9, name_word(e, folds, 16 * part, 2),
            name_word(e, folds, 16 * part, 3)))
    });
    ((h[0] +% mixed[0]) & U32, (h[1] +% mixed[1]) & U32)
})[0];

fn md4_step(pass, a, x, y, z, w, by) = rotate(a +% w +%
    (if pass == 0 { z ^ x & (y ^ z) } else if pass == 1 { (x & y) +% ((x ^ y) & z) +% 0x5A827999 }
        else { (x ^ y ^ z) +% 0x6ED9EBA1 }), by);
fn md4_steps(pass, a0, b0, c0, d0, w0, w1, w2, w3) = {
    let a = md4_step(pass, a0, b0, c0, d0, w0, 3);
    let d = md4_step(pass, d0, a, b0, c0, w1, "\x07\x05\x09"[pass]);
    let c = md4_step(pass, c0, d, a, b0, w2, "\x0B\x09\x0B"[pass]);
    (a, md4_step(pass, b0, c, d, a, w3, "\x13\x0D\x0F"[pass]), c, d)
};
fn md4_pass(pass, a, b, c, d, w0, w1, w2, w3, w4, w5, w6, w7) = {
    let half = md4_steps(pass, a, b, c, d, w0, w1, w2, w3);
    md4_steps(pass, half[0], half[1], half[2], half[3], w4, w5, w6, w7)
};
fn md4_block(a, b, c, d, w0, w1, w2, w3, w4, w5, w6, w7) = {
    let p = md4_pass(0, a, b, c, d, w0, w1, w2, w3, w4, w5, w6, w7);
    let q = md4_pass(1, p[0], p[1], p[2], p[3], w1, w3, w5, w7, w0, w2, w4, w6);
    let r = md4_pass(2, q[0], q[1], q[2], q[3], w3, w7, w2, w6, w1, w5, w0, w4);
    ((a +% r[0]) & U32, (b +% r[1]) & U32, (c +% r[2]) & U32, (d +% r[3]) & U32)
};
fn md4_hash(e: Entry, f: bool) = fold(h = (SEED_A, SEED_B, SEED_C, SEED_D), part in 0..ceil_div(e.name_length, 32) => {
    let at = 32 * part;
    md4_block(h[0], h[1], h[2], h[3], name_word(e, f, at, 0), name_word(e, f, at, 1), name_word(e, f, at, 2),
        name_word(e, f, at, 3),
        name_word(e, f, at, 4), name_word(e, f, at, 5), name_word(e, f, at, 6), name_word(e, f, at, 7))
})[1];

// The greatest even hash stands for the end of a directory, so no name has it.
fn name_hash(e: Entry, hash, folds: bool) = min(0xFFFFFFFC, ~1 &
    if hash == Hash.HalfMd4 { md4_hash(e, folds) } else if hash == Hash.Tea { tea_hash(e, folds) }
    else if hash == Hash.Legacy { legacy_hash(e, folds) } else { word(address(e) + room_for(e.name_length)) });

// Folding any letter beyond ASCII takes Unicode's tables, so such names are not checked where case is ignored.
relation misfiled_entries(directory: int, entry: Entry, hash: int);
rule for (d, logical, 0, least, most, hash, _) in index, let folds = d in casefolded, (d, at, length, logical) in areas,
    e in tiled(at, at + length), is_name(e, at + length), not holds(name_hash(e, hash, folds) in least..most + 1),
    not (folds and exists(b in name(e) => b >= 0x80)) => (d, e, hash) in misfiled_entries;
set misfiled: inodes;
rule for (d, _, _) in misfiled_entries => d in misfiled;
