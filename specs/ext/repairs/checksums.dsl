// Repairs for ../checksums.dsl.

// The external constraints are witnesses as they stand. These blocks may be too damaged for those to reach.
evidence node_witness "a block of the extent tree of {path(i)} has the wrong checksum":
    for CHECKSUMS, i in deep, let n = inode(i), (parent, _) in nodes(i, n), parent.depth > 0, k in 0..parent.entries,
        let b = branch(parent, k).block, is_usable(b), let length = 12 + 12 * NODE_CAPACITY
    => word(b * BLOCK + length) == crc32c(inode_seed(i, n), span(b * BLOCK, length));

evidence index_witness "a block of the index of {path(d)} has the wrong checksum":
    for CHECKSUMS, d in indexed, (d, at, BLOCK, logical) in areas, let list =
        index_list(at, logical), list.count <= BLOCK / 8 - 5
    => stored_leaf_sum(at) == index_checksum(d, at, list);

evidence attribute_witness "attribute block {b} has the wrong checksum":
    for CHECKSUMS, i in attributed, let b = inode(i).attributes, is_usable(b)
    => (AttributeBlock @ b * BLOCK).checksum == attribute_checksum(b);

// Any checksum can be met by some size, but the data suggests one.
evidence size_witness "{path(i)} has a size that is not where its data ends":
    for i in stale_inodes, i in regular, let n = inode(i) => size_in_blocks(n) == written_blocks(i, n)
    mend "end it there" proven "the checksum matches again"
    { n.size = likely_size(i, n); need(has_long_sum(n) and inode_error(i, n) == 0); };
