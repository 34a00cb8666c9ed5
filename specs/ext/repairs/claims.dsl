// Repairs for ../claims.dsl.

repair false_table discard "clear the pointer" { word(slot) = 0; };

repair shared_limb
    mend "give it a copy" guess "the block may be the other's" {
        need(may_copy(cluster_of(b), own, i));
        let c = take free_clusters;
        block(c << CLUSTER_SHIFT) = block(b);
        if inode(i).has_extents { (Branch @ slot).block = c << CLUSTER_SHIFT; }
        else { word(slot) = c << CLUSTER_SHIFT; }
    }
    discard "give up what it maps" { if inode(i).has_extents { (Branch @ slot).block = 0; } else { word(slot) = 0; } };

repair wild_pointer
    mend "clear the pointer" likely "it lies beyond the end" { need(logical >= size_in_blocks(n)); word(slot) = 0; }
    discard "leave a hole" { word(slot) = 0; };

repair wild_extent
    mend "map the unowned blocks that fill its gap" likely "the block count agrees" {
        let gap = min(limit_of(node, k, limit), size_in_blocks(n)) - end_before(node, k);
        need(gap == missing_blocks(i, n) and (k > 0 or node == root_node(n)));
        x.logical = end_before(node, k);
        x.coded_length = gap;
        x.start = run_for(i, x.logical, gap);
    }
    mend "remove it" likely "it lies beyond the end" {
        need(k == node.entries - 1
            and (x.logical >= size_in_blocks(n) or missing_blocks(i, n) == 0 and x.coded_length == 0));
        remove_entry(node, k);
    }
    discard "leave a hole" {
        let last = node.entries - 1;
        for j in 0..last + 1 - k, not (is_inside(extent(node, last - j)) and is_aligned(extent(node, last - j)))
        { remove_entry(node, last - j); }
    };

repair moved_extent mend "move it to the gap before it" likely "it fills it exactly"
    { x.logical = end_before(node, k); };

repair last_extent mend "move it there" likely "its data ends where the size says" { x.logical = right; };

repair branch_key
    mend "follow the branch" likely "only the branch's checksum matches" {
        need(node.depth == 0 and is_confirmed(i, slot) and not is_confirmed(i, address(node) + 12));
        extent(node, 0).logical = (Branch @ slot).logical;
    }
    mend "follow the node" likely "a branch only repeats its node"
    { (Branch @ slot).logical = extent(node, 0).logical; };

repair extent_order
    mend "swap two that do not overlap" likely "each keeps its place in the file" {
        need(node.depth == 0 and k > 0 and logical_end(extent(node, k)) <= extent(node, k - 1).logical);
        let at = address(extent(node, k - 1));
        for w in 0..3 { let kept = word(at + 4 * w); word(at + 4 * w) = word(at + 12 + 4 * w);
            word(at + 12 + 4 * w) = kept; }
    }
    discard "shorten the earlier one" {
        need(node.depth == 0 and k > 0 and extent(node, k - 1).logical < extent(node, k).logical
            and logical_end(extent(node, k)) <= limit);
        set_length(extent(node, k - 1), extent(node, k).logical - extent(node, k - 1).logical);
    }
    discard "remove the later one" { remove_entry(node, k); };

repair split_cluster mend "move its blocks to the first" likely "their contents go with them" {
    let moved = min(length(x), CLUSTER_BLOCKS - x.logical % CLUSTER_BLOCKS);
    need(not cluster_of(to) in contested);
    span(to * BLOCK, moved * BLOCK) = span(x.start * BLOCK, moved * BLOCK);
    if moved < length(x) { split_extent(n, x, moved); }
    extent(leaf_for(n, logical), entry_for(leaf_for(n, logical), logical)).start = to;
};

action split_extent(n: Inode, x: Extent, kept) {
    let rest = x.coded_length - kept;
    set_length(x, kept);
    add_extent(n, x.logical + kept, x.start + kept, rest);
}

repair shared_table mend "give it a copy" guess "the data may be the other's" {
    let first = take POINTERS from free_clusters;
    for k in 0..POINTERS { block(first + k) = block(word(b * BLOCK + 4 * k)); }
    for k in 0..POINTERS { word(b * BLOCK + 4 * k) = first + k; }
};

repair shared_data
    discard "take the block off the list of bad blocks" { need(i == BAD_BLOCKS); word(slot) = 0; }
    mend "give it a copy" guess "the data may be the other's" {
        need(all(c in first..end => may_copy(c, own, i)));
        let clusters_long = cluster_after(start, blocks_long) - cluster_of(start);
        let c = take clusters_long from free_clusters;
        let b = (c << CLUSTER_SHIFT) + start % CLUSTER_BLOCKS;
        span(b * BLOCK, blocks_long * BLOCK) = span(start * BLOCK, blocks_long * BLOCK);
        if n.has_extents { (Extent @ slot).start = b; } else { word(slot) = b; }
    }
    mend "halve the extent" likely "no free stretch is long enough for a copy" {
        let spare = take free_clusters;
        need(n.has_extents and blocks_long >= 2 * CLUSTER_BLOCKS and all(c in first..end => may_copy(c, own, i)));
        split_extent(n, Extent @ slot, round_up(logical + blocks_long / 2, CLUSTER_BLOCKS) - logical);
    }
    discard "keep the blocks before those" {
        let kept = min(c in first..end, must_yield(c, own, i) => c << CLUSTER_SHIFT) - start;
        need(n.has_extents and kept > 0 and support_of(own) > UNSUPPORTED);
        set_length(Extent @ slot, kept);
    }
    discard "leave a hole" { if n.has_extents { (Extent @ slot).start = 0; } else { word(slot) = 0; } };

fn likely_size(i, n: Inode) = {
    let written = written_blocks(i, n);
    if written == 0 { 0 } else if ceil_div(n.size_low, BLOCK) == written { n.size_low }
    else { (written - 1) * BLOCK + (unpadded(block_of(n, written - 1)) ?? BLOCK) }
};

repair file_size
    discard "give up what lies beyond a link's one block" { need(n.kind == Link); truncate(i, n, 1); }
    mend "make the size cover its data" likely "a crash kept it from growing"
        { need(CRASHED); n.size = likely_size(i, n); need(n.size < largest_size(n)); }
    mend "clear the upper half of the size" likely "the lower half fits its data"
        { need(n.size_high != 0 and ceil_div(n.size_low, BLOCK) == written_blocks(i, n)); n.size_high = 0; }
    mend "make the size cover its data" guess "zeros usually pad the last block"
    { n.size = likely_size(i, n); need(n.size < largest_size(n)); }
    discard "give up its last block" { truncate(i, n, largest_size(n) / BLOCK - 1); };

repair journal
    mend "make a new one" likely "it was empty" { need(not S.needs_recovery); make_journal(); }
    discard "make a new one" { make_journal(); }
    mend "shorten it" likely "it was empty" { need(not S.needs_recovery); shorten_journal(); }
    discard "go on without one" { delete(JOURNAL); S.has_journal = false; outdate_backups(); };
