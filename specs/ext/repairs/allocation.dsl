// Repairs for ../allocation.dsl.

action mark(b, bit) {
    let g = (b - FIRST_BLOCK) / GROUP_BLOCKS;
    let at = int(descriptor(g).block_bitmap) * BLOCK + (b - group_start(g)) / 8;
    byte(at) = byte(at) & ~(1 << (b - group_start(g)) % 8) | bit << (b - group_start(g)) % 8;
}

// What the bitmap calls free comes first. A damaged one may leave only blocks that are blank.
pool free_clusters "free clusters" = for doubts in 0..2, c in clusters, not c in claimed, not c in reserved,
    not c in promised, is_block(c << CLUSTER_SHIFT),
    if doubts == 0 { not is_marked(c << CLUSTER_SHIFT) }
    else { is_marked(c << CLUSTER_SHIFT) and is_blank(c << CLUSTER_SHIFT) } => c;

pool free_inodes "free inodes" = for doubts in 0..2, i in FIRST_INODE..INODES + 1, not i in taken, not i in named,
    not i in mentioned, not i in fast_inodes, int(is_inode_marked(i)) == doubts, has_table(group_of(i)) => i;

repair uninit_group mend "start its bitmap" likely "files have blocks there"
    { descriptor(g).blocks_uninit = false; fill(block(descriptor(g).block_bitmap), 0); };

repair last_group mend "start its bitmap" likely "e2fsck expects one"
    { d.blocks_uninit = false; fill(block(d.block_bitmap), 0); };
