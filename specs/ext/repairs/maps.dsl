// Repairs for ../maps.dsl.

action remove_entry(node: Node, k) {
    remove(Extent[node.entries] @ address(extent(node, 0)), k, 1);
    node.entries = node.entries - 1;
}

action set_length(x: Extent, blocks_long)
    { x.coded_length = blocks_long + (if x.coded_length > LONGEST { LONGEST } else { 0 }); }

// Points a slot at a new block of zeros.
action add_table(slot) {
    let c = take free_clusters;
    fill(block(c << CLUSTER_SHIFT), 0);
    word(slot) = c << CLUSTER_SHIFT;
}

// Moves a full root's entries into a block of their own.
action deepen(n: Inode) {
    let top = root_node(n);
    let c = take free_clusters;
    let b = c << CLUSTER_SHIFT;
    fill(block(b), 0);
    span(b * BLOCK, 60) = n.map;
    node_in(b).capacity = NODE_CAPACITY;
    top.depth = top.depth + 1;
    top.entries = 1;
    branch(top, 0).block = b;
    branch(top, 0).unused = 0;
}

action add_extent(n: Inode, logical, b, coded_length) {
    if root_node(n).depth == 0 and root_node(n).entries == root_node(n).capacity { deepen(n); }
    let leaf = leaf_for(n, logical);
    let k = count(j in 0..leaf.entries, extent(leaf, j).logical < logical);
    need(leaf.entries < leaf.capacity);
    insert(Extent[leaf.entries + 1] @ address(extent(leaf, 0)), k, 1);
    leaf.entries = leaf.entries + 1;
    extent(leaf, k).logical = logical;
    extent(leaf, k).coded_length = coded_length;
    extent(leaf, k).start = b;
}

action map_block(n: Inode, logical, b) {
    if n.has_extents {
        let leaf = leaf_for(n, logical);
        let x = extent(leaf, entry_for(leaf, logical));
        if holds(logical_end(x) == logical and x.start + length(x) == b and x.coded_length < LONGEST) {
            x.coded_length = x.coded_length + 1;
        } else {
            add_extent(n, logical, b, 1);
        }
    } else {
        let top = address(n.map) + (if logical < first_below(1) { 48 } else { 52 });
        if logical >= 12 and word(top) == 0 { add_table(top); }
        if logical >= first_below(1) {
            let middle = slot_below(top, (logical - first_below(1)) / POINTERS);
            if word(middle) == 0 { add_table(middle); }
        }
        word(slot_for(n, logical)) = b;
    }
    n.size = max(n.size, (logical + 1) * BLOCK);
}

action add_block(n: Inode, logical) {
    if logical % CLUSTER_BLOCKS != 0 {
        map_block(n, logical, block_of(n, logical - 1) + 1);
    } else {
        let c = take free_clusters;
        map_block(n, logical, c << CLUSTER_SHIFT);
    }
}

action truncate(i, n: Inode, keep) {
    for (slot, logical, _) in slots(i, n), logical >= keep { word(slot) = 0; }
    for (node, _) in nodes(i, n), node.depth == 0 {
        node.entries = count(k in 0..node.entries, extent(node, k).logical < keep);
        for k in 0..node.entries, let x = extent(node, k), logical_end(x) > keep { set_length(x, keep - x.logical); }
    }
}

action point_from(slot, b, blocks_long) { for k in 0..blocks_long { word(slot + 4 * k) = b + k; } }

fn is_likely_entry(node: Node, k, depth) = if depth == 0 { is_inside(extent(node, k)) }
    else { is_usable(branch(node, k).block) };

// Deleted extents may linger behind the live ones, but not in order, and so may those that moved to the next node.
action rebuild_header(node: Node, room, depth, limit) {
    let likely = min(k in 0..room, not is_likely_entry(node, k, depth) or extent(node, k).logical >= limit
        or k > 0 and extent(node, k).logical <= extent(node, k - 1).logical => k) ?? room;
    let entries = if node.entries in 1..likely + 1 { node.entries } else { likely };
    start_node(node, room, depth);
    node.entries = entries;
}

action map_strays(i, n: Inode) { empty_map(n); add_extent(n, 0, run_for(i, 0, size_in_blocks(n)), size_in_blocks(n)); }

repair extent_root
    mend "make it empty" likely "it has no blocks"
    { need(has_no_blocks(n) or top.magic == NODE_MAGIC and top.entries == 0 and top.depth > 0); empty_map(n); }
    mend "rebuild its header from its entries" likely "they are in order, and inside the volume"
        { rebuild_header(top, 4, likely_depth(top), NO_LIMIT); need(top.entries > 0); }
    mend "map the unowned blocks that fit its size" likely "no other stretch fits as well"
        { map_strays(i, n); need(is_plainly_heir(i) or shows_owner(i, n, 0, block_of(n, 0), size_in_blocks(n))); }
    mend "map unowned blocks that fit its size" guess "they may be another file's" { map_strays(i, n); }
    discard "make it empty" { empty_map(n); };

repair leaf_root mend "give it the depth that its children show" likely "they are sound nodes"
    { top.depth = likely_depth(top); };

repair stray_pointer mend "clear it" likely "it leads to no block of its own" { word(slot) = 0; };

repair wrong_pointer
    mend "point to the unowned block that fits" likely "it is allocated, and lies where the others lead"
        { need(is_own or is_plainly_heir(i)); point_from(slot, b, blocks_long); }
    mend "point to an unowned block that fits" guess "others may fit as well"
        { point_from(slot, b, max(blocks_long, if is_data { running_on(i, n, slot, logical, b) ?? 1 } else { 1 })); };

// How many empty pointers of a table, from this one on, the unowned blocks behind the file's last would fill.
fn running_on(i, n: Inode, slot, logical, b) = {
    let most = min(min((BLOCK - slot % BLOCK) / 4, size_in_blocks(n) - logical), missing_blocks(i, n));
    if slot - address(n) in 0..128 or not continues(n, logical, b) or not is_only_loser(i) { undefined }
    else { min(k in 0..most, word(slot + 4 * k) != 0 or b + k not in strays => k) ?? most }
};

repair wrong_extent
    mend "point to the unowned blocks that fit" likely "no other stretch fits as well"
        { need(is_own_start(i, x, b) or is_plainly_heir(i)); x.start = b; }
    mend "point to unowned blocks that fit" guess "others may fit as well" { x.start = b; };

// For an extent of which nothing is left.
fn run_for(i, logical, n) = min(few_strays(), b in stray_heads, is_stray_run(b, n), suits(i, logical, b),
    may_adopt(i) or is_own_run(i, inode(i), logical, b, n), follows_neighbour(i, logical, b, n)
        or is_only_run(b, n) and not exists(j in miscounted, j != i => holds(missing_blocks(j, inode(j)) == n)) => b);

repair wrong_length mend "make it {right} blocks long" likely "the size and the block count agree"
    { x.coded_length = right; };

repair hidden_extent mend "count it again" likely "its blocks are allocated, and unowned"
    { node.entries = node.entries + 1; };

fn may_follow(b, parent: Node, x: Branch) =
    is_child(b, parent) and node_in(b).entries > 0 and extent(node_in(b), 0).logical == x.logical;

repair wrong_branch
    mend "point to the unowned node that fits" likely "it starts where the branch does" {
        x.block = min(b in strays, may_follow(b, node, x), if CHECKSUMS { is_confirmed(i, b * BLOCK + 12) }
            else { is_one_bit_from(b, x.block)
                or may_adopt(i) and count(other in strays, may_follow(other, node, x)) == 1 } => b);
    }
    mend "rebuild the node's header from its entries" likely "they start where the branch does" {
        need(x.block in strays and extent(node_in(x.block), 0).logical == x.logical);
        rebuild_header(node_in(x.block), NODE_CAPACITY, node.depth - 1, limit_of(node, k, limit));
        need(node_in(x.block).entries > 0);
    }
    mend "remove the empty node" likely "it maps nothing" { need(is_child(x.block, node)); remove_entry(node, k); }
    discard "keep the extents that follow the damage" {
        let leaf = node_in(x.block);
        let first = min(j in 0..NODE_CAPACITY, let y = extent(leaf, j), is_inside(y), y.start in strays,
            y.logical in x.logical..limit_of(node, k, limit) => j);
        need(x.block in strays and node.depth == 1);
        span(address(leaf) + 12, 12 * (NODE_CAPACITY - first)) =
            span(address(extent(leaf, first)), 12 * (NODE_CAPACITY - first));
        leaf.entries = 0;
        x.logical = extent(leaf, 0).logical;
        rebuild_header(leaf, NODE_CAPACITY, 0, limit_of(node, k, limit));
    }
    discard "remove the branch" { remove_entry(node, k); };

fn is_plainly_heir(i) = may_adopt(i) and is_only_loser(i) and size(stray_heads) == 1;
