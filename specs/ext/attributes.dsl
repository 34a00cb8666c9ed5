// Extended attributes: in the inode, in a block that inodes may share, and with values in inodes of their own.

struct AttributeBlock size 32 { magic: u32le, users: u32le, blocks: u32le, hash: u32le, checksum: u32le }
struct Attribute size 16 {
    name_length: u8,
    space: u8,
    value_offset: u16le,
    value_inode: u32le,
    value_size: u32le,
    hash: u32le,
}

const ATTRIBUTE_MAGIC = 0xEA020000;

fn attribute_name(a: Attribute) = span(address(a) + 16, a.name_length);
fn attribute_end(a: Attribute) = address(a) + round_up(16 + a.name_length, 4);

// A list ends with a zero word. Values lie behind it, at offsets from `base`.
view listed(first, end) {
    for p in steps(q in first..end - 3 => if word(q) != 0 { attribute_end(Attribute @ q) } else { undefined }),
        word(p) != 0, defined(Attribute @ p) => Attribute @ p;
}

fn inner_list(n: Inode) = address(n) + 132 + n.extra_size;
fn has_inner_list(n: Inode) = INODE_SIZE > 128 and n.extra_size in 4..INODE_SIZE - 132
    and word(inner_list(n) - 4) == ATTRIBUTE_MAGIC;
fn has_attribute_block(n: Inode) = S.ext_attr and is_usable(n.attributes) and {
    let header = AttributeBlock @ n.attributes * BLOCK;
    header.magic == ATTRIBUTE_MAGIC and header.blocks == 1
};

// The first attribute, the base of its list's values, and the end of both.
view lists(n: Inode) {
    for has_inner_list(n) => (inner_list(n), inner_list(n), address(n) + INODE_SIZE);
    for n.attributes != 0 and has_attribute_block(n)
    => (n.attributes * BLOCK + 32, n.attributes * BLOCK, (n.attributes + 1) * BLOCK);
}

set attribute_blocks: blocks;
relation attribute_users(block: int, inode: int);
rule for i in attributed, let n = inode(i), has_attribute_block(n) => n.attributes in attribute_blocks;
rule for i in attributed, let n = inode(i), has_attribute_block(n) => (n.attributes, i) in attribute_users;

set with_attributes: inodes;
rule for (i, n) in used_inodes(), n.attributes != 0 or has_inner_list(n) => i in with_attributes;

fn inline_rest(n: Inode) = if not has_inner_list(n) { undefined } else {
    min(a in listed(inner_list(n), address(n) + INODE_SIZE),
        holds(a.space == 7 and attribute_name(a) == "data" and a.value_inode == 0
        and (a.value_size == 0 or inner_list(n) + a.value_offset + a.value_size <= address(n) + INODE_SIZE)) => a)
};

// A digest of an encryption context, less the nonce that each file has of its own.
fn policy(i, n: Inode) =
    min((first, base, end) in lists(n), a in listed(first, end), holds(a.space == 9 and attribute_name(a) == "c"),
    let at =
        base + a.value_offset, holds(a.value_size == (if byte(at) == 1 { 28 } else { 40 }) and at + a.value_size <= end)
    => crc32c(U32, span(at, a.value_size - 16)));

// Value inodes

fn is_value_inode(v) = v in files and inode(v).is_value;
fn has_value_inode(a: Attribute) = a.value_inode != 0 and is_value_inode(a.value_inode);

// Lustre's value inodes name their one file in place of a hash and a count of users, and are not charged to it.
fn points_back(v, i) = inode(v).modified_at == i and inode(v).generation == inode(i).generation;
fn is_uncounted(a: Attribute, i) = a.value_inode != 0 and points_back(a.value_inode, i);

fn value_clusters(i, n: Inode) = if not (S.ea_inode and i in with_attributes) { 0 } else {
    sum((first, _, end) in lists(n), a in listed(first, end), has_value_inode(a), not is_uncounted(a, i)
        => ceil_div(a.value_size, CLUSTER))
};

relation value_users(value: int, inode: int);
rule for i in with_attributes, (first, _, end) in lists(inode(i)), a in listed(first, end), has_value_inode(a)
    => (a.value_inode, address(a)) in value_users;
set values: inodes;
rule for (v, _) in value_users, v in inodes => v in values;
fn counts_users(v) = not holds(points_back(v, inode(v).modified_at));

// Writers differ on whether the bytes of a name have a sign.
fn attribute_hash(a: Attribute, base, with_sign: bool) = {
    let named = fold(h = 0, b in attribute_name(a) => rotate(h, 5) ^ (if with_sign { signed(b) } else { b }) & U32);
    if a.value_inode != 0 { rotate(named, 16) ^ inode(a.value_inode).accessed_at }
    else { fold(h = named, k in 0..ceil_div(a.value_size, 4) => rotate(h, 16) ^ word(base + a.value_offset + 4 * k)) }
};

fn value_start(a: Attribute, base) = base + a.value_offset;
fn value_end(a: Attribute, base) = base + a.value_offset + round_up(a.value_size, 4);
fn has_value_here(a: Attribute) = a.value_inode == 0 and a.value_size > 0;

// The earlier of two attributes keeps a place.
fn has_room(a: Attribute, first, base, end) = attribute_end(a) + 4 <= end
    and a.name_length | a.space != 0 and not exists(b in attribute_name(a) => b == 0)
    and (first == base or a.value_inode != 0 or value_start(a, base) <= end)
    and (if a.value_inode != 0 { is_value_inode(a.value_inode) and a.value_size <= 1 << 24 }
        else { a.value_size == 0 or value_start(a, base) >= attribute_end(a) + 4 and value_end(a, base) <= end })
    and all(other in listed(first, address(a) + 3), has_value_here(other)
        => value_start(other, base) >= attribute_end(a) + 4
        and not (has_value_here(a) and value_start(a, base) < value_end(other, base)
            and value_start(other, base) < value_end(a, base)));

stage "attribute blocks";

constraint attribute_block "{path(i)} points to block {n.attributes} for its attributes, which holds none":
    for i in attributed, let n = inode(i) => has_attribute_block(n);

stage "attributes";

constraint attribute "an attribute of {path(i)} does not fit in its place":
    for i in with_attributes, (first, base, end) in lists(inode(i)), a in listed(first, end)
    => holds(has_room(a, first, base, end));

constraint attribute_users "attribute block {b} has the wrong count of users":
    for b in attribute_blocks, let header = AttributeBlock @ b * BLOCK => header.users == size(b.attribute_users);

// The kernel leaves the hashes stale while it deletes a file.
external attribute_hash "an attribute of {path(i)} has the wrong hash":
    for i in with_attributes, inode(i).links > 0, (first, base, end) in lists(inode(i)), a in listed(first, end),
        a.hash != 0 or first != base or a.value_inode != 0, holds(has_room(a, first, base, end)),
        not is_uncounted(a, i), a.hash != attribute_hash(a, base, false), a.hash != attribute_hash(a, base, true)
    => a.hash = attribute_hash(a, base, false);

external value_feature "attributes have values in inodes, but the volume lacks the ea_inode feature":
    for size(values) > 0 => S.ea_inode = true;
external value_users "inode {v} has the wrong count of attributes that use it":
    for v in values, counts_users(v) => inode(v).version = size(v.value_users);
external value_users_high "inode {v} has the wrong count of attributes that use it":
    for v in values, counts_users(v) => inode(v).changed_at = 0;
external value_links "inode {v} holds an attribute's value, but has the wrong link count":
    for v in values, not v in named => inode(v).links = 1;
