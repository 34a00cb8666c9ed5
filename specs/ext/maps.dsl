// Block maps: extent trees and tables of pointers, read as runs of blocks.

const EXTENTS = S.extents;

// Extent trees

struct Node size 12 { magic: u16le, entries: u16le, capacity: u16le, depth: u16le, generation: u32le }
struct Extent size 12 { logical: u32le, coded_length: u16le, high: u16le, low: u32le, start: join(low, high) }
struct Branch size 12 { logical: u32le, low: u32le, high: u16le, unused: u16le, block: join(low, high) }

const NODE_MAGIC = 0xF30A;
const NODE_CAPACITY = (BLOCK - 12) / 12;
const LONGEST = 32768;      // a longer code marks blocks that were never written
const NO_LIMIT = 1 << 32;

fn root_node(n: Inode) = Node @ address(n.map);
fn node_in(b) = Node @ b * BLOCK;
fn extent(node: Node, k) = Extent @ address(node) + 12 + 12 * k;
fn branch(node: Node, k) = Branch @ address(node) + 12 + 12 * k;
fn length(x: Extent) = if x.coded_length > LONGEST { x.coded_length - LONGEST } else { x.coded_length };
fn logical_end(x: Extent) = x.logical + length(x);
fn limit_of(node: Node, k, limit) = if k + 1 < node.entries { extent(node, k + 1).logical } else { limit };

fn is_node(node: Node, room) =
    node.magic == NODE_MAGIC and node.capacity in room - 2..room + 1 and node.entries <= node.capacity
        and node.depth <= 5;
fn has_root(n: Inode) = is_node(root_node(n), 4);
fn has_tree(n: Inode) = n.has_extents and has_map(n) and has_root(n);
fn is_child(b, parent: Node) = is_usable(b) and is_node(node_in(b), NODE_CAPACITY)
    and node_in(b).depth == parent.depth - 1;
fn is_inside(x: Extent) = x.coded_length != 0 and x.start > FIRST_BLOCK and x.start + length(x) <= BLOCKS;

// An inode, a node below its root, the logical block at which the next node takes over, and the slot that leads here.
relation branches(inode: int, node: Node, limit: int, slot: int);
rule for i in deep, let n = inode(i), has_tree(n), let parent = root_node(n), k in 0..parent.entries,
    let b = branch(parent, k).block, is_child(b, parent)
    => (i, node_in(b), limit_of(parent, k, NO_LIMIT), address(branch(parent, k))) in branches;
rule for (i, parent, limit, _) in branches, parent.depth > 0, k in 0..parent.entries, let x =
    branch(parent, k), is_child(x.block, parent)
    => (i, node_in(x.block), limit_of(parent, k, limit), address(x) & low_bits(62)) in branches;

view nodes(i, n: Inode) {
    for has_tree(n) => (root_node(n), NO_LIMIT);
    for has_tree(n) and root_node(n).depth > 0, (i, node, limit, _) in branches => (node, limit);
}

// Tables of pointers. A table of level 0 points to data.

const POINTERS = BLOCK / 4;
fn pointer(n: Inode, k) = word(address(n.map) + 4 * k);
fn has_pointers(n: Inode) = not n.has_extents and has_map(n);
fn has_only_pointers(n: Inode) = all(k in 0..15 => pointer(n, k) == 0 or is_block(pointer(n, k)));
fn reach(level) = if level == 0 { 1 } else if level == 1 { POINTERS } else { POINTERS * POINTERS };
fn first_below(level) = 12 + (if level > 0 { POINTERS } else { 0 }) + (if level > 1 { POINTERS * POINTERS } else { 0 });
fn has_tables(n: Inode) = pointer(n, 12) | pointer(n, 13) | pointer(n, 14) != 0;
fn is_deep(n: Inode) = has_map(n) and if n.has_extents { root_node(n).depth > 0 } else { has_tables(n) };

set pointing: inodes;
rule for (i, n) in used_inodes(), has_pointers(n) => i in pointing;

// An inode, a table's block, its level, its first logical block, and the slot that leads here.
relation tables(inode: int, block: int, level: int, logical: int, slot: int);
rule for i in deep, let n = inode(i), has_pointers(n), level in 0..3, is_usable(pointer(n, 12 + level))
    => (i, pointer(n, 12 + level), level, first_below(level), address(n.map) + 48 + 4 * level) in tables;
rule for (i, b, level, logical, _) in tables, level - 1 in 0..2, k in 0..POINTERS, let slot =
    b * BLOCK + 4 * k, is_usable(word(slot))
    => (i, word(slot), level - 1, (logical + k * reach(level)) & low_bits(62), slot & low_bits(62)) in tables;

// Each slot that may hold a pointer, the first logical block below it, and whether it points to data.
view own_slots(n: Inode) {
    for has_pointers(n), k in 0..15 => (address(n.map) + 4 * k, if k < 12 { k } else { first_below(k - 12) }, k < 12);
}
view slots(i, n: Inode) {
    for (slot, logical, is_data) in own_slots(n) => (slot, logical, is_data);
    for has_pointers(n) and has_tables(n), (i, b, level, logical, _) in tables, k in 0..POINTERS
        => (b * BLOCK + 4 * k, logical + k * reach(level), level == 0);
}

// A run's first logical block, its first block, its length, its slot, and whether it was ever written.
view runs_in(node: Node) {
    for node.depth == 0, k in 0..node.entries, let x = extent(node, k), is_inside(x)
        => (x.logical, x.start, length(x), address(x), x.coded_length <= LONGEST);
}
view runs(i, n: Inode) {
    for (node, _) in nodes(i, n), (logical, start, long, slot, is_written) in runs_in(node)
    => (logical, start, long, slot, is_written);
    for (slot, logical, is_data) in slots(i, n), is_data and is_block(word(slot))
    => (logical, word(slot), 1, slot, true);
}

// The same for all inodes at once, so that each table of inodes or pointers is read a single time.
view all_nodes() {
    for (i, n) in used_inodes(), has_tree(n) => (i, n, root_node(n), NO_LIMIT);
    for (i, node, limit, _) in branches, let n = inode(i) => (i, n, node, limit);
}
view all_slots() {
    for (i, n) in used_inodes(), (slot, logical, is_data) in own_slots(n) => (i, n, slot, logical, is_data);
    for (i, b, 0, logical, _) in tables, let n = inode(i), k in 0..POINTERS
    => (i, n, b * BLOCK + 4 * k, logical + k, true);
    for (i, b, level, logical, _) in tables, level > 0, k in 0..POINTERS
    => (i, inode(i), b * BLOCK + 4 * k, logical + k * reach(level), false);
}
view all_runs() {
    for (i, n, node, _) in all_nodes(), (logical, start, long, _, is_written) in runs_in(node)
    => (i, n, logical, start, long, is_written);
    for (i, n, slot, logical, is_data) in all_slots(), is_data and is_block(word(slot))
    => (i, n, logical, word(slot), 1, true);
}

// One logical block. These read no set, so that they work before there is a model.

fn entry_for(node: Node, logical) =
    max(k in 0..min(node.entries, NODE_CAPACITY), k == 0 or extent(node, k).logical <= logical => k);
fn leaf_for(n: Inode, logical) =
    fold(node = root_node(n), _ in 0..min(root_node(n).depth, 5)
        => node_in(branch(node, entry_for(node, logical)).block));
fn mapped_by_extents(n: Inode, logical) = {
    let leaf = leaf_for(n, logical);
    let x = extent(leaf, entry_for(leaf, logical));
    if leaf.magic == NODE_MAGIC and logical in x.logical..logical_end(x) { x.start + logical - x.logical }
    else { undefined }
};

fn slot_below(slot, k) = if is_block(word(slot)) { word(slot) * BLOCK + 4 * (k % POINTERS) } else { undefined };
fn slot_for(n: Inode, logical) = {
    let level = int(logical >= first_below(1)) + int(logical >= first_below(2));
    if logical < 12 { address(n.map) + 4 * logical }
    else { fold(slot = address(n.map) + 48 + 4 * level, k in 0..level + 1
        => slot_below(slot, (logical - first_below(level)) / reach(level - k))) }
};

fn block_of(n: Inode, logical) = {
    let b = if n.has_extents { mapped_by_extents(n, logical) } else { word(slot_for(n, logical)) };
    if is_block(b) { b } else { undefined }
};

// Editing

action start_node(node: Node, room, depth) {
    node.magic = NODE_MAGIC;
    node.entries = 0;
    node.capacity = room;
    node.depth = depth;
}

// Evidence. Blocks that the bitmap calls allocated, but that nothing owns, are where a damaged map once led.

fn size_in_blocks(n: Inode) = if n.size < 1 << 48 { ceil_div(int(n.size), BLOCK) } else { 0 };
fn is_blank(b) = is_zero(block(b));
fn is_doubtful(b) = not is_usable(b) or b in strays or cluster_of(b) in contested
    or not CRASHED and is_free(b) and is_blank(b);
fn is_one_bit_from(a, b) = is_power_of_two(a ^ b);

// Files that were written one after another lie one after another.
fn follows_neighbour(i, logical, b, blocks_long) =
    logical == 0 and holds(block_of(inode(i - 1), size_in_blocks(inode(i - 1)) - 1) == b - 1)
    or logical + blocks_long == size_in_blocks(inode(i)) and holds(block_of(inode(i + 1), 0) == b + blocks_long);

fn suits(i, logical, b) = inode(i).kind != Directory or is_directory_block(i, logical, b);

fn stray_for_pointer(i, n: Inode, slot, logical) = {
    let before = word(slot - 4) + 1;
    let behind = word(slot + 4) - 1;
    let is_first = slot % BLOCK == 0;
    if is_first and slot / BLOCK + 1 in strays { slot / BLOCK + 1 }
    else if logical > 0 and not is_first and before in strays { before }
    else if behind in strays and (logical == 0 or is_first or word(slot) != before) { behind }
    else if logical > 0 and holds(block_of(n, logical - 1) + 1 in strays) { block_of(n, logical - 1) + 1 }
    else if not few_strays() { undefined }
    else { min(b in strays, logical == 0
        and (n.kind == Directory and is_own_dot(i, b * BLOCK) or follows_neighbour(i, 0, b, 1) and word(slot + 4) == 0)
        or is_free(word(slot)) and (size(strays) == 1 or is_one_bit_from(b, word(slot))
            and (word(slot) != 0 or missing_blocks(i, n) == 1)) => b) }
};

// A lost table once led to a whole stretch of blocks. An empty slot is part of that only in a file without holes.
fn lost_run(i, n: Inode, slot, logical, b) = {
    let slots_left = if logical < 12 { 12 - logical } else { POINTERS - (logical - 12) % POINTERS };
    let room = min(min(slots_left, size_in_blocks(n) - logical), stray_run(b));
    let is_full = n.sectors >= size_in_blocks(n) * (BLOCK / 512);
    min(k in 1..room, let old = word(slot + 4 * k),
        not ((if old == 0 { is_full } else { is_doubtful(old) }) and suits(i, logical + k, b + k)) => k) ?? room
};

stage "roots";

// The kernel leaves stale bits in a branch's unused field, so a branch may also read as a sound extent.
fn starts_node(x: Branch) = is_usable(x.block) and is_node(node_in(x.block), NODE_CAPACITY);
fn holds_branches(node: Node) = starts_node(branch(node, 0)) and (not is_inside(extent(node, 0))
    or branch(node, 0).block in strays
    and extent(node_in(branch(node, 0).block), 0).logical == branch(node, 0).logical);
fn likely_depth(node: Node) = {
    let child = node_in(branch(node, 0).block);
    if not holds_branches(node) { 0 } else if holds_branches(child)
        or not is_inside(extent(child, 0)) { 1 + child.depth } else { 1 }
};

// Without its header, a root reads as pointers. Those would lead to unowned blocks from the first on.
fn has_headless_root(n: Inode) = is_zero(n.map) and not has_no_blocks(n)
    or holds(not pointer(n, 0) in strays and extent(root_node(n), 0).logical < size_in_blocks(n)
    and (if likely_depth(root_node(n)) > 0 { branch(root_node(n), 0).block }
        else { extent(root_node(n), 0).start }) in strays);

// A first branch that leads to no child is damage either way. This only says whether the root is to blame.
fn has_wrong_depth(top: Node) = likely_depth(top) != top.depth
    and (likely_depth(top) > 0 or is_inside(extent(top, 0)) and extent(top, 0).start in strays);

constraint extent_root "the root of the extent tree of {path(i)} is damaged":
    for i in unusual, let n = inode(i), n.has_extents and has_map(n), let top = root_node(n)
    => has_root(n)
        and (top.depth == 0 or top.entries > 0 and (is_child(branch(top, 0).block, top) or not has_wrong_depth(top)));

constraint leaf_root "the root of the extent tree of {path(i)} holds branches, but is marked as a leaf":
    for i in miscounted, let n = inode(i), has_tree(n), let top = root_node(n), top.depth == 0, top.entries > 0
    => likely_depth(top) == 0;

stage "wrong targets";

// A table that another file claims too may be that file's data.
constraint stray_pointer "{path(i)} has a pointer beyond its end, which its block count does not include":
    for i in miscounted, let n = inode(i), has_pointers(n), (slot, logical, _) in slots(i, n), word(slot) != 0,
        logical >= size_in_blocks(n), n.size > 0 or has_no_blocks(n), n.size < 1 << 48, not i in orphans,
        slot - address(n) in 0..128 or not cluster_of(slot / BLOCK) in contested
    => not is_doubtful(word(slot)) and is_marked(word(slot));

// A free block with old data in it, one bit away from the unowned one that follows on.
fn is_misled(n: Inode, logical, b) = not CRASHED and is_free(b) and few_strays()
    and holds(block_of(n, logical - 1) + 1 in strays and is_one_bit_from(b, block_of(n, logical - 1) + 1));

// A pointer that runs on with its neighbours has no flipped bit. A table lies right behind the data before it.
// The volume's own files are made in one piece.
fn is_own_target(i, n: Inode, slot, logical, is_data: bool, b, blocks_long) =
    blocks_long == 1 and word(slot) != 0 and is_one_bit_from(b, word(slot))
        and not (is_data and (continues(n, logical, word(slot)) or leads_to(n, logical + 1, word(slot) + 1)))
    or is_system(i) and (continues(n, logical, b) or word(slot - 4) + 1 == b or slot == (b - 1) * BLOCK)
    or if is_data { is_own_run(i, n, logical, b, blocks_long) } else { continues(n, logical, b) };

// Somebody else's file has the block that would lie next to this one's. Its pointer may be wrong, and the unowned block
// its own.
fn may_be_swapped(i, n: Inode, logical, b, blocks_long) = holds({
    let usual = if logical > 0 { block_of(n, logical - 1) + 1 } else { block_of(n, blocks_long) - blocks_long };
    usual != b and cluster_of(usual) in claimed
        and exists((j, other, _, start, long, _) in all_runs(), usual in start..start + long,
        j in regular and not have_same_readers(n, other))
});

// A table that a deleted file left behind lists blocks that others have now.
fn leads_to_owned(b) = is_block(word(b * BLOCK)) and cluster_of(word(b * BLOCK)) in claimed;

constraint wrong_pointer "{path(i)} points away from its block {logical}":
    for size(strays) > 0, i in pointing, let n = inode(i), i != BAD_BLOCKS, (slot, logical, is_data) in slots(i, n),
        logical < size_in_blocks(n),
        if word(slot) == 0 { i in miscounted and counted_sectors(i, n) < n.sectors }
        else { is_doubtful(word(slot)) or is_misled(n, logical, word(slot)) },
        not (is_system(i) and is_usable(word(slot)) and not cluster_of(word(slot)) in contested),
        slot - address(n) in 0..128 or not is_doubtful(slot / BLOCK), let b = stray_for_pointer(i, n, slot, logical),
        holds(b != word(slot) and if is_data { suits(i, logical, b) } else { not leads_to_owned(b) }),
        not (is_data and word(slot) != 0 and is_best_claim(i, n, logical, word(slot), 1, slot)),
        let blocks_long = if is_data { lost_run(i, n, slot, logical, b) } else { 1 },
        let is_own = is_own_target(i, n, slot, logical, is_data, b, blocks_long)
    => not (is_own or may_adopt(i) and (blocks_long == 1 or is_only_loser(i))
        and not may_be_swapped(i, n, logical, b, blocks_long));

// Most stretches are short.
fn stray_end(b, most) = min(x in b..min(b + most, BLOCKS + 1), not x in strays => x);
fn stray_run(b) = (stray_end(b, 16) ?? stray_end(b, 512) ?? stray_end(b, LONGEST) ?? b + LONGEST) - b;
fn is_stray_run(b, n) = b in strays and not b - 1 in strays and stray_run(b) == n;

relation astray(inode: int, extent: Extent);
rule for few_strays(), i in live, (node, _) in nodes(i, inode(i)), node.depth == 0, k in 0..node.entries, let x =
    extent(node, k),
    x.coded_length != 0, not is_inside(x) or is_doubtful(x.start)
        or not CRASHED and is_free(x.start + length(x) - 1) and x.start - 1 in strays,
    if is_inside(x) and cluster_of(x.start) in contested
    { not is_best_claim(i, inode(i), x.logical, x.start, length(x), address(x)) }
    else { not is_confirmed(i, address(x)) } => (i, x) in astray;

// Unless its neighbours place it, the run must be the only one of its length, and so must the extent.
fn is_only_run(b, n) = is_stray_run(b, n) and count(other in stray_heads, is_stray_run(other, n)) == 1;
fn follows_extent(x: Extent, b) = is_inside(x) and x.start + length(x) == b;
fn is_right_start(i, x: Extent, b) = stray_run(b) >= length(x) and suits(i, x.logical, b) and (b == x.start & U32
    or is_stray_run(b, length(x))
    and (follows_neighbour(i, x.logical, b, length(x)) or follows_extent(Extent @ address(x) - 12, b))
    or is_only_run(b, length(x)) and not (is_inside(x) and is_blank(b))
    and count((_, other) in astray, length(other) == length(x)) == 1);

fn is_own_start(i, x: Extent, b) =
    b == x.start & U32 or is_one_bit_from(b, x.start) or is_own_run(i, inode(i), x.logical, b, length(x));
fn fits_extent(i, x: Extent, b) =
    holds(b != x.start and (is_right_start(i, x, b) and (may_adopt(i) or is_own_start(i, x, b))
    or i in directories and is_stray_run(b, length(x)) and shows_owner(i, inode(i), x.logical, b, length(x))));

constraint wrong_extent "an extent of {path(i)} points away from its blocks":
    for (i, x) in astray, let b = min(b in stray_heads, fits_extent(i, x, b) => b) => not defined(b);

// The inode's block count and size are two more witnesses to an extent's length.
fn missing_blocks(i, n: Inode) = (int(n.sectors) - counted_sectors(i, n)) / (BLOCK / 512);

constraint wrong_length "an extent of {path(i)} has the wrong length":
    for not BIGALLOC, i in miscounted, not i in orphans, let n = inode(i), (node, limit) in nodes(i, n),
        node.depth == 0,
        k in 0..node.entries, let x = extent(node, k), is_block(x.start), not is_confirmed(i, address(x)),
        let room = min(limit_of(node, k, limit), size_in_blocks(n)) - x.logical,
        let counted = if is_inside(x) { length(x) } else { 0 }, let right = counted + missing_blocks(i, n),
        right in 1..min(room, LONGEST) + 1, right != length(x), counted not in 1..room + 1
            or right == room and not i in wild
    => right > counted and stray_run(x.start + counted) < right - counted and not (right == room and right < length(x));

fn starts_stray_node(x: Extent) =
    exists(b in strays, is_node(node_in(b), NODE_CAPACITY)
        => span(address(extent(node_in(b), 0)), 12) == span(address(x), 12));

constraint hidden_extent "the extent tree of {path(i)} leaves out an extent that its block count includes":
    for size(strays) > 0, i in miscounted, let n = inode(i), (node, limit) in nodes(i, n), node.entries < node.capacity,
        let x = extent(node, node.entries),
        x.logical < min(size_in_blocks(n), limit), missing_blocks(i, n) > 0, not is_confirmed(i, address(x)),
        node.entries == 0 or x.logical > extent(node, node.entries - 1).logical
    => not if node.depth == 0 { is_inside(x) and stray_run(x.start) >= length(x) and not starts_stray_node(x) }
        else { branch(node, node.entries).block in strays and is_child(branch(node, node.entries).block, node) };

constraint wrong_branch "a branch of the extent tree of {path(i)} does not lead to a node":
    for i in deep, let n = inode(i), (node, limit) in nodes(i, n), node.depth > 0, k in 0..node.entries, let x =
        branch(node, k)
    => is_child(x.block, node) and node_in(x.block).entries > 0;

// What follows is repaired after shared nodes and tables are parted, or a repair might write into another file.

fn is_aligned(x: Extent) = not BIGALLOC or (x.start - x.logical) % CLUSTER_BLOCKS == 0;
fn end_before(node: Node, k) = if k > 0 { logical_end(extent(node, k - 1)) } else { 0 };
