// Checksums. A wrong one is first taken as a witness, and rewritten only after all other repairs.

fn inode_seed(i, n: Inode) = crc32c(SEED, le64(i | n.generation << 32));
fn has_long_sum(n: Inode) = INODE_SIZE > 128 and n.extra_size >= 4;

fn inode_checksum(i, n: Inode) = {
    let at = address(n);
    let head = crc32c(inode_seed(i, n), span(at, 0x7C));
    if INODE_SIZE == 128 { crc32c(head, le32(word(at + 0x7C) & ~0xFFFF)) }
    else { crc32c(head, le64((i64le @ at + 0x7C) & (if has_long_sum(n) { 0xFFFFFFFF0000 } else { ~0xFFFF })), span(at + 0x84, INODE_SIZE - 0x84)) }
};
fn inode_error(i, n: Inode) =
    (inode_checksum(i, n) ^ n.sum_low ^ (if has_long_sum(n) { n.sum_high << 16 } else { 0 })) & (if has_long_sum(n) { U32 } else { 0xFFFF });

set stale_inodes: inodes;
rule for CHECKSUMS, (i, n) in stored_inodes(), inode_error(i, n) != 0, not is_zero(span(address(n), 128)) => i in stale_inodes;

fn node_length(node: Node) = 12 + 12 * node.capacity;
fn node_checksum(i, node: Node) = crc32c(inode_seed(i, inode(i)), span(address(node), node_length(node)));
fn stored_node_sum(node: Node) = word(address(node) + node_length(node));

fn leaf_checksum(d, at) = crc32c(inode_seed(d, inode(d)), span(at, BLOCK - 12));
fn stored_leaf_sum(at) = word(at + BLOCK - 4);

fn index_length(at, list: IndexList) = address(list) - at + 8 * list.count;
fn index_checksum(d, at, list: IndexList) =
    crc32c(inode_seed(d, inode(d)), span(at, index_length(at, list)), span(at + BLOCK - 8, 4), le32(0));

fn attribute_checksum(b) = sum_around(crc32c(SEED, le64(b)), b * BLOCK, BLOCK, 16);

// Whether the checksum that covers a slot of an inode's map is right.
fn is_confirmed(i, slot) = CHECKSUMS and {
    let node = Node @ slot - slot % BLOCK;
    if slot - address(inode(i)) in 0..128 { inode_error(i, inode(i)) == 0 }
    else { inode(i).has_extents and holds(node_checksum(i, node) == stored_node_sum(node)) }
};

// Thirty-two bits that match again are proof. So many failures at once have another cause than stray bits.
const MOST_SUSPECTS = 10000;

evidence inode_bit "inode {i} has one flipped bit":
    for size(stale_inodes) <= MOST_SUSPECTS, i in stale_inodes, let n = inode(i), INODE_SIZE > 128,
        let bit = flipped_bit((n.sum_low | n.sum_high << 16) ^ inode_checksum(i, n), INODE_SIZE)
    => not defined(bit)
    mend "flip it back: the checksum matches again" { flip(address(n), bit); };

// The generation goes into the sum twice, the first time as part of the seed.
fn generation_error(bit) = fold(r = 0, k in 0..INODE_SIZE / 4 + 1 => crc32c(r, le32(int(k == 0 or k == 1 + 0x64 / 4) << bit)));

evidence generation_bit "the generation of inode {i} has one flipped bit":
    for size(stale_inodes) <= MOST_SUSPECTS, i in stale_inodes, let n = inode(i), has_long_sum(n), bit in 0..32
    => inode_error(i, n) != generation_error(bit)
    mend "flip it back: the checksum matches again" { n.generation = n.generation ^ 1 << bit; };

evidence node_bit "a block of the extent tree of inode {i} has one flipped bit":
    for CHECKSUMS, i in deep, let n = inode(i), (parent, _) in nodes(i, n), parent.depth > 0, k in 0..parent.entries,
        let b = branch(parent, k).block, is_usable(b), let length = 12 + 12 * NODE_CAPACITY,
        let error = word(b * BLOCK + length) ^ crc32c(inode_seed(i, n), span(b * BLOCK, length)), error != 0,
        let bit = flipped_bit(error, length)
    => not defined(bit)
    mend "flip it back: the checksum matches again" { flip(b * BLOCK, bit); };

set stale_leaves: int;
rule for CHECKSUMS, (d, at, length, logical) in areas, logical >= 0, length < BLOCK, stored_leaf_sum(at) != leaf_checksum(d, at)
    => at in stale_leaves;

evidence directory_bit "a block of {path(d)} has one flipped bit":
    for size(stale_leaves) <= MOST_SUSPECTS, at in stale_leaves, (d, at, _, _) in areas,
        let bit = flipped_bit(stored_leaf_sum(at) ^ leaf_checksum(d, at), BLOCK - 12)
    => not defined(bit)
    mend "flip it back: the checksum matches again" { flip(at, bit); };

// The sum of an index block also covers eight bytes of its tail.
evidence index_bit "a block of the index of {path(d)} has one flipped bit":
    for CHECKSUMS, d in indexed, (d, at, BLOCK, logical) in areas, let list = index_list(at, logical), list.count <= BLOCK / 8 - 5,
        let error = stored_leaf_sum(at) ^ index_checksum(d, at, list), error != 0, let bit = flipped_bit(error, index_length(at, list) + 8)
    => not holds(bit < 8 * index_length(at, list))
    mend "flip it back: the checksum matches again" { flip(at, bit); };

evidence attribute_bit "attribute block {b} has one flipped bit":
    for CHECKSUMS, i in attributed, let b = inode(i).attributes, is_usable(b),
        let error = (AttributeBlock @ b * BLOCK).checksum ^ attribute_checksum(b), error != 0, let bit = flipped_bit(error, BLOCK)
    => not defined(bit)
    mend "flip it back: the checksum matches again" { flip(b * BLOCK, bit); };

external inode_checksum "{path(i)} has the wrong checksum":
    for i in stale_inodes, let n = inode(i) => n.sum_low = inode_checksum(i, n) & 0xFFFF;
external inode_checksum_high "{path(i)} has the wrong checksum":
    for i in stale_inodes, let n = inode(i), has_long_sum(n) => n.sum_high = inode_checksum(i, n) >> 16;

external node_checksum "a block of the extent tree of {path(i)} has the wrong checksum":
    for CHECKSUMS, (i, node, _, _) in branches => stored_node_sum(node) = node_checksum(i, node);

external directory_checksum "a block of {path(d)} has the wrong checksum":
    for size(stale_leaves) > 0, (d, at, _, _) in areas, at in stale_leaves => stored_leaf_sum(at) = leaf_checksum(d, at);

external index_checksum "a block of the index of {path(d)} has the wrong checksum":
    for CHECKSUMS, d in indexed, (d, at, BLOCK, logical) in areas, is_index_list(at, logical)
    => stored_leaf_sum(at) = index_checksum(d, at, index_list(at, logical));

external attribute_checksum "attribute block {b} has the wrong checksum":
    for CHECKSUMS, b in attribute_blocks => (AttributeBlock @ b * BLOCK).checksum = attribute_checksum(b);

fn bitmap_checksum(b, bits) = crc32c(SEED, span(b * BLOCK, bits / 8)) & (if WIDE { U32 } else { 0xFFFF });

external block_bitmap_checksum "the block bitmap of group {g} has the wrong checksum":
    for CHECKSUMS, g in groups, has_block_bitmap(g)
    => descriptor(g).block_sum = bitmap_checksum(descriptor(g).block_bitmap, S.clusters_per_group);
external inode_bitmap_checksum "the inode bitmap of group {g} has the wrong checksum":
    for CHECKSUMS, g in groups, has_inode_bitmap(g)
    => descriptor(g).inode_sum = bitmap_checksum(descriptor(g).inode_bitmap, GROUP_INODES);

external descriptor_checksum "the descriptor of group {g} has the wrong checksum":
    for LAZY, g in groups => descriptor(g).checksum = descriptor_checksum(descriptor(g), g);

external superblock_checksum "the superblock has the wrong checksum": for CHECKSUMS => S.checksum = super_checksum(S);
