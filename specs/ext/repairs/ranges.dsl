// Mapping and unmapping ranges of a file. These read no set, so one script may use them again and again.

// Extent trees. The root is at level 0.

fn node_for(n: Inode, logical, level) =
    fold(node = root_node(n), _ in 0..level => node_in(branch(node, entry_for(node, logical)).block));
fn is_full_from(n: Inode, logical, level) = all(below in level..root_node(n).depth + 1,
    let node = node_for(n, logical, below) => node.entries == node.capacity);

// Files mostly grow at their ends, so a node that is split there stays full.
action split_node(parent: Node, logical) {
    let k = entry_for(parent, logical);
    let full = node_in(branch(parent, k).block);
    let kept = if entry_for(full, logical) == full.entries - 1 { full.entries - 1 } else { full.entries / 2 };
    let moved = full.entries - kept;
    let c = take free_clusters;
    let b = c << CLUSTER_SHIFT;
    fill(block(b), 0);
    start_node(node_in(b), NODE_CAPACITY, full.depth);
    span(b * BLOCK + 12, 12 * moved) = span(address(extent(full, kept)), 12 * moved);
    node_in(b).entries = moved;
    full.entries = kept;
    insert(Branch[parent.entries + 1] @ address(branch(parent, 0)), k + 1, 1);
    parent.entries = parent.entries + 1;
    branch(parent, k + 1).logical = extent(node_in(b), 0).logical;
    branch(parent, k + 1).block = b;
}

// Each branch on the way to a block starts where its node does, and goes if that is empty.
action tidy_branches(n: Inode, logical) {
    let depth = root_node(n).depth;
    for up in 0..depth {
        let parent = node_for(n, logical, depth - 1 - up);
        let k = entry_for(parent, logical);
        let child = node_in(branch(parent, k).block);
        if child.entries == 0 { remove_entry(parent, k); }
        else { branch(parent, k).logical = extent(child, 0).logical; }
    }
    if root_node(n).entries == 0 { root_node(n).depth = 0; }
}

// `unwritten` is LONGEST or 0.
action insert_extent(n: Inode, logical, b, blocks_long, unwritten) {
    let x = extent(leaf_for(n, logical), entry_for(leaf_for(n, logical), logical));
    if holds(logical_end(x) == logical and x.start + length(x) == b and x.coded_length - length(x) == unwritten
        and length(x) + blocks_long < LONGEST) {
        x.coded_length = x.coded_length + blocks_long;
    } else {
        if is_full_from(n, logical, 0) { deepen(n); }
        for level in 0..root_node(n).depth {
            if is_full_from(n, logical, level + 1) { split_node(node_for(n, logical, level), logical); }
        }
        add_extent(n, logical, b, blocks_long + unwritten);
        tidy_branches(n, logical);
    }
}

fn next_start(n: Inode, logical) = min(level in 0..root_node(n).depth + 1, let node = node_for(n, logical, level),
    k in 0..node.entries, extent(node, k).logical > logical => extent(node, k).logical);

// Takes `from..end` out of the extent that holds `from`.
action cut_extent(n: Inode, from, end) {
    let leaf = leaf_for(n, from);
    let k = entry_for(leaf, from);
    let x = extent(leaf, k);
    if holds(from in x.logical..logical_end(x)) {
        let rest = logical_end(x) - end;
        let rest_start = x.start + end - x.logical;
        let unwritten = x.coded_length - length(x);
        if x.logical < from { set_length(x, from - x.logical); } else { remove_entry(leaf, k); tidy_branches(n, from); }
        if rest > 0 { insert_extent(n, end, rest_start, rest, unwritten); }
    }
}

// Tables of pointers. A slot at depth 0 is in the inode.

fn tables_above(logical) = int(logical >= 12) + int(logical >= first_below(1)) + int(logical >= first_below(2));
fn slot_at(n: Inode, logical, depth) = {
    let level = tables_above(logical) - 1;
    fold(slot = address(n.map) + 48 + 4 * level, k in 0..depth
        => slot_below(slot, (logical - first_below(level)) / reach(level - k)))
};

// The next block that has a slot, or may have one.
fn next_slot(n: Inode, logical) = {
    let level = tables_above(logical) - 1;
    let skipped = first(depth in 0..level + 1, not holds(is_block(word(slot_at(n, logical, depth))))
        => POINTERS * reach(level - depth)) ?? 1;
    logical + skipped - (logical - first_below(level)) % skipped
};

// Either kind

action unmap_range(n: Inode, from, end) {
    if n.has_extents {
        for logical in steps(p in from..end => next_start(n, p)) { cut_extent(n, logical, end); }
    } else {
        for logical in steps(p in from..min(end, largest_size(n) / BLOCK) => next_slot(n, p)),
            let slot = slot_for(n, logical), defined(slot) { word(slot) = 0; }
    }
}

action map_range(n: Inode, from, b, blocks_long, unwritten) {
    if n.has_extents {
        insert_extent(n, from, b, blocks_long, unwritten);
    } else {
        for logical in from..from + blocks_long {
            for depth in 0..tables_above(logical) {
                if word(slot_at(n, logical, depth)) == 0 { add_table(slot_at(n, logical, depth)); }
            }
            word(slot_for(n, logical)) = b + logical - from;
        }
    }
}
