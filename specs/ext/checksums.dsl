// Checksums. A wrong one is first taken as a witness, and rewritten only after all other repairs.

fn inode_seed(i, n: Inode) = crc32c(SEED, le64(i | n.generation << 32));
fn has_long_sum(n: Inode) = INODE_SIZE > 128 and n.extra_size >= 4;

fn inode_checksum(i, n: Inode) = {
    let at = address(n);
    let head = crc32c(inode_seed(i, n), span(at, 0x7C));
    if INODE_SIZE == 128 { crc32c(head, le32(word(at + 0x7C) & ~0xFFFF)) }
    else { crc32c(head, le64((i64le @ at + 0x7C) & (if has_long_sum(n) { 0xFFFFFFFF0000 } else { ~0xFFFF })),
        span(at + 0x84, INODE_SIZE - 0x84)) }
};
fn inode_error(i, n: Inode) =
    (inode_checksum(i, n) ^ n.sum_low ^ (if has_long_sum(n) { n.sum_high << 16 } else { 0 })) & (if has_long_sum(n)
        { U32 } else { 0xFFFF });

set stale_inodes: inodes;
rule for CHECKSUMS, (i, n) in stored_inodes(), inode_error(i, n) != 0, not is_zero(span(address(n), 128))
    => i in stale_inodes;

fn node_length(node: Node) = 12 + 12 * node.capacity;
fn node_checksum(i, node: Node) = crc32c(inode_seed(i, inode(i)), span(address(node), node_length(node)));
fn stored_node_sum(node: Node) = word(address(node) + node_length(node));

fn leaf_checksum(d, at) = crc32c(inode_seed(d, inode(d)), span(at, BLOCK - 12));
fn stored_leaf_sum(at) = word(at + BLOCK - 4);

// What the seed adds to a leaf's checksum. It is the same for all blocks of one directory, and outlives its inode.
fn seal_of(sum, at) = sum ^ crc32c(0, span(at, BLOCK - 12));
relation stray_leaves(seal: int, block: int);
rule for CHECKSUMS, size(unnamed) > 0, b in strays, let at = b * BLOCK, span(at + BLOCK - 12, 8) == TAIL_MARK,
    not is_dot(Entry @ at) => (seal_of(stored_leaf_sum(at), at), b) in stray_leaves;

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

// A blank tail holds no checksum, and is no witness.
set stale_leaves: int;
rule for CHECKSUMS, (d, at, length, logical) in areas, logical >= 0, length < BLOCK,
    stored_leaf_sum(at) != leaf_checksum(d, at), word(at + length + 4) | stored_leaf_sum(at) != 0
    => at in stale_leaves;

external inode_checksum "{path(i)} has the wrong checksum":
    for i in stale_inodes, let n = inode(i), has_long_sum(n) => n.sum = inode_checksum(i, n);
external short_inode_checksum "{path(i)} has the wrong checksum":
    for i in stale_inodes, let n = inode(i), not has_long_sum(n) => n.sum_low = inode_checksum(i, n) & 0xFFFF;

external node_checksum "a block of the extent tree of {path(i)} has the wrong checksum":
    for CHECKSUMS, (.inode = i, .node) in branches => stored_node_sum(node) = node_checksum(i, node);

external directory_checksum "a block of {path(d)} has the wrong checksum":
    for size(stale_leaves) > 0, (.directory = d, .at) in areas, at in stale_leaves
    => stored_leaf_sum(at) = leaf_checksum(d, at);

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
