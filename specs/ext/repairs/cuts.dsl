// Repairs for ../cuts.dsl.

// The block count goes down by as much, so that it still shows any other loss.
action unmap_cut(i, n: Inode) {
    for (i, logical, blocks_long, _) in cut_runs {
        unmap_range(n, logical, logical + blocks_long);
        n.sectors = if BIGALLOC or n.counts_blocks { 0 } else { max(int(n.sectors) - blocks_long * (BLOCK / 512), 0) };
    }
}

repair cut_file
    mend "do without them" likely "they held nothing of the user's"
        { need(not exists((i, _, _, 1) in cut_runs)); unmap_cut(i, inode(i)); }
    discard "leave holes there" { unmap_cut(i, inode(i)); };

repair homeless_inode
    mend "give it another number" likely "the inode is sound" {
        let i = take free_inodes;
        let n = inode(old);
        restore(i, n);
        if has_own_dot(old, n) { word(block_of(n, 0) * BLOCK) = i; }
        n.mode = 0;
        n.generation = MOVED;
        n.version = i;
    }
    discard "give it up" { inode(old).mode = 0; };

repair cut_inode
    mend "point to its new number" likely "the inode has moved" { e.inode = new_number(e.inode); }
    discard "remove the entry" { unlink(e); };

repair cut_journal mend "do without it" likely "it held nothing of the user's" {
    node.entries = min(k in 0..node.entries, branch(node, k).block in CUT..CUT_END => k);
    LOG.sectors = 0;
    if root_node(LOG).entries == 0 { empty_map(LOG); }
};

repair cut_journal_table mend "do without it" likely "it held nothing of the user's"
    { word(slot) = 0; LOG.sectors = 0; };

repair cut_group mend "free them" likely "nothing uses them"
    { for (at, n) in places_of(d), b in at..at + n, b in strays { mark(b, 0); } };

repair cut_noted mend "go on without them" likely "the files that lay there are listed" {
    // Blocks of descriptors that have become spare.
    for HAS_SHRUNK and S.resize_inode, k in 0..min(ceil_div(CUT_GROUPS, PER_BLOCK) - DESCRIPTOR_BLOCKS, SPARES)
        { fill(block(spare_block(k)), 0); }
    note_cut(0, 0);
};
