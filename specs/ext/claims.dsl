// Who owns which clusters, and what is done when two claim one.

// With bigalloc, the extents of one logical cluster share it, and the first of them claims it.
fn first_claimed(n: Inode, logical, start) = cluster_of(start)
    + int(BIGALLOC and exists(l in logical - logical % CLUSTER_BLOCKS..logical
        => holds(cluster_of(block_of(n, l)) == cluster_of(start))));

// A block of an inode's map, and the slot that leads to it.
view limbs() {
    for (i, node, _, slot) in branches => (i, address(node) / BLOCK, slot);
    for (i, b, _, _, slot) in tables => (i, b, slot);
}

set claimed: clusters repeated shared;
rule for (_, n, logical, start, blocks_long, _) in all_runs(),
    c in first_claimed(n, logical, start)..cluster_after(start, blocks_long) => c in claimed;
rule for (_, b, _) in limbs() => cluster_of(b) in claimed;
rule for b in attribute_blocks => cluster_of(b) in claimed;
rule for is_usable(RESIZE_TABLE) => cluster_of(RESIZE_TABLE) in claimed;

set contested: clusters;
rule for not S.shared_blocks, c in shared => c in contested;
rule for (_, first, bits) in bitmap_words(), let both = bits_of_claimed(first, bits) & bits_of_reserved(first, bits),
    both != 0,
    k in 0..64, both >> k & 1 == 1 => first + k in contested;

// The least rank keeps a cluster: first what cannot move, then the blocks of maps, then data. Among equals, that
// with the most support comes first. The slot only makes ranks differ.
enum Claim { Layout, BadBlock, System, Map, Data }
fn rank(i, claim, support, slot) =
    (if i == BAD_BLOCKS { Claim.BadBlock } else if is_system(i) { Claim.System }
        else { claim }) << 56 | (15 - support) << 52 | slot;
fn data_rank(i, n: Inode, logical, start, blocks_long, slot) =
    rank(i, Claim.Data, support(i, n, logical, start, blocks_long, slot), slot);
fn limb_rank(i, b, slot) = rank(i, Claim.Map, limb_support(i, inode(i), b, slot), slot);
fn claim_of(rank) = rank >> 56;
fn support_of(rank) = 15 - (rank >> 52 & 15);
fn is_tie(a, b) = a >> 52 == b >> 52;

relation rivals(cluster: int, rank: int, inode: int);
rule for size(contested) > 0, i in live, let n = inode(i), (logical, start, blocks_long, slot, _) in runs(i, n),
    exists(c in cluster_of(start)..cluster_after(start, blocks_long), c in contested), let own =
        data_rank(i, n, logical, start, blocks_long, slot),
    c in first_claimed(n, logical, start)..cluster_after(start, blocks_long), c in contested => (c, own, i) in rivals;
rule for (i, b, slot) in limbs(), cluster_of(b) in contested => (cluster_of(b), limb_rank(i, b, slot), i) in rivals;
rule for c in contested, c in reserved or c == cluster_of(RESIZE_TABLE) or c << CLUSTER_SHIFT in attribute_blocks
    => (c, 0, 0) in rivals;

fn is_best_claim(i, n: Inode, logical, start, blocks_long, slot) = cluster_of(start) in contested
    and all((cluster_of(start), other, _) in rivals, other & low_bits(52) != slot
        => data_rank(i, n, logical, start, blocks_long, slot) >> 52 < other >> 52);

// Blocks of directories, maps and attributes that something else claims too.
set overlaid: clusters;
rule for size(contested) > 0, (.at, .logical) in areas, logical >= 0, cluster_of(at / BLOCK) in contested
    => cluster_of(at / BLOCK) in overlaid;
rule for size(contested) > 0, (_, b, _) in limbs(), cluster_of(b) in contested => cluster_of(b) in overlaid;
rule for b in attribute_blocks, cluster_of(b) in contested => cluster_of(b) in overlaid;

// Where nothing shows which of two owners it belongs to, neither keeps it.
fn is_among_equals(i, j) = have_same_readers(inode(i), inode(j)) or claim_of(rank(i, Claim.Data, 0, 0)) != Claim.Data;
fn must_yield(c, own, i) =
    c in contested and exists((c, other, j) in rivals, other < own or is_tie(own, other) and not is_among_equals(i, j));

// A copy is made only of what may well be the file's own, and is nobody else's secret.
fn may_copy(c, own, i) = not c in contested or all((c, other, j) in rivals, other != own, other >> 52 <= own >> 52 =>
    if claim_of(other) == Claim.BadBlock or claim_of(own) == Claim.System { true }
    else if claim_of(other) < claim_of(own) { support_of(own) > UNSUPPORTED }
    else { is_tie(own, other) and is_among_equals(i, j) and (claim_of(own) == Claim.Map or not i in directories) });

fn wild_pointers(b) = count(k in 0..POINTERS, word(b * BLOCK + 4 * k) != 0, not is_block(word(b * BLOCK + 4 * k)));

stage "shared tables";

constraint false_table "{path(i)} takes another file's data for a table of pointers":
    for (i, b, _, _, slot) in tables, cluster_of(b) in contested, word(slot) == b => wild_pointers(b) < POINTERS / 4;

stage "shared nodes";

constraint shared_limb "a block of the map of {path(i)} belongs to something else too":
    for (i, b, slot) in limbs(), cluster_of(b) in contested, let own = limb_rank(i, b, slot)
    => not must_yield(cluster_of(b), own, i);

stage "entries of maps";

set wild: inodes;
rule for (i, _, slot, _, is_data) in all_slots(),
    word(slot) != 0 and not (if is_data { is_block(word(slot)) } else { is_usable(word(slot)) })
    => i in wild;
rule for (i, _, node, _) in all_nodes(), node.depth == 0, k in 0..node.entries, let x =
    extent(node, k), not (is_inside(x) and is_aligned(x))
    => i in wild;

constraint wild_pointer "{path(i)} points outside the volume for its block {logical}":
    for i in wild, let n = inode(i), (slot, logical, is_data) in slots(i, n), word(slot) != 0, not is_block(word(slot))
        or not is_data
    => is_usable(word(slot));

constraint wild_extent "an extent of {path(i)} is empty or lies outside the volume":
    for i in wild, let n = inode(i), (node, limit) in nodes(i, n), node.depth == 0, k in 0..node.entries, let x =
        extent(node, k)
    => is_inside(x) and is_aligned(x);

stage "order of maps";

// A gap before the extent that it fills exactly shows where it belongs.
fn fills_gap(n: Inode, node: Node, k, limit) =
    end_before(node, k) + length(extent(node, k)) == min(limit_of(node, k, limit), size_in_blocks(n));

constraint moved_extent "an extent of {path(i)} has the wrong place in the file":
    for i in misshapen, let n = inode(i), (node, limit) in nodes(i, n), node.depth == 0, k in 0..node.entries, let x =
        extent(node, k),
        k > 0 or node == root_node(n), x.logical != end_before(node, k), not i in orphans,
        logical_end(x) >= NO_LIMIT or not is_confirmed(i, address(x))
    => not fills_gap(n, node, k, limit);

// The size of a file with holes shows where its last block belongs. One bit apart, either may be the wrong one.
constraint last_extent "the last extent of {path(i)} lies beyond its end":
    for i in misshapen, not i in orphans, let n = inode(i), (node, limit) in nodes(i, n), node.depth == 0,
        limit == NO_LIMIT, node.entries > 1,
        let x = extent(node, node.entries - 1), is_inside(x), not is_confirmed(i, address(x)), let right =
            size_in_blocks(n) - length(x),
        right in end_before(node, node.entries - 1) + 1..x.logical, not is_one_bit_from(right, x.logical)
    => unpadded(x.start + length(x) - 1) != n.size % BLOCK;

constraint branch_key "a branch of the extent tree of {path(i)} disagrees with its node about where it starts":
    for (i, node, _, slot) in branches, node.entries > 0 => (Branch @ slot).logical == extent(node, 0).logical;

stage "overlaps in maps";

fn is_in_order(node: Node, k, limit) = {
    let x = extent(node, k);
    if node.depth == 0 { x.logical >= end_before(node, k) and logical_end(x) <= limit }
    else { (k == 0 or x.logical > extent(node, k - 1).logical) and x.logical < limit }
};

constraint extent_order "the extents of {path(i)} overlap, or are out of order":
    for i in misshapen, let n = inode(i), (node, limit) in nodes(i, n), k in 0..node.entries
    => is_in_order(node, k, limit);

constraint split_cluster "{path(i)} maps one logical cluster to two places":
    for BIGALLOC, i in live, let n = inode(i), (node, _) in nodes(i, n), node.depth == 0, k in 0..node.entries, let x =
        extent(node, k),
        is_inside(x), let logical = x.logical, let before =
            max(l in logical - logical % CLUSTER_BLOCKS..logical, defined(block_of(n, l)) => l),
        defined(before), let to = block_of(n, before) + logical - before
    => x.start == to;

stage "shared stretches";

// The rank that a run had when the round began, since the repairs of its neighbours take support away.
fn claim_at(slot, start, blocks_long) = min(c in cluster_of(start)..cluster_after(start, blocks_long), c in contested,
    (c, own, _) in rivals, own & low_bits(52) == slot => own);

fn needs_copy(i, slot) =
    holds({ let own = claim_at(slot, word(slot), 1); must_yield(word(slot), own, i) and may_copy(word(slot), own, i) });

// A large file with pointers would otherwise take a repair for each block.
constraint shared_table "{path(i)} shares {POINTERS} blocks with another file, from its block {logical} on":
    for size(contested) >= POINTERS, not BIGALLOC, (i, b, 0, logical, _) in tables, i != BAD_BLOCKS
    => not all(k in 0..POINTERS => needs_copy(i, b * BLOCK + 4 * k));

stage "shared data";

// A backup of the superblock or the descriptors may lie on a bad block: nothing depends on it.
fn is_backup_block(b) = { let g = (b - FIRST_BLOCK) / GROUP_BLOCKS; g > 0 and b < header_end(g) };

constraint shared_data "{path(i)} shares blocks with another file, or with the volume's own structures":
    for size(contested) > 0, i in live, let n = inode(i), (logical, start, blocks_long, slot, _) in runs(i, n),
        exists(c in cluster_of(start)..cluster_after(start, blocks_long), c in contested), i != BAD_BLOCKS
            or not is_backup_block(start),
        let own = claim_at(slot, start, blocks_long) ?? data_rank(i, n, logical, start, blocks_long, slot),
        let first = first_claimed(n, logical, start), let end = cluster_after(start, blocks_long)
    => not exists(c in first..end => must_yield(c, own, i));

// Sizes and block counts

// An inode, the first logical block of one of its tables, and how many blocks of data that lists.
relation listed_blocks(inode: int, logical: int, blocks: int);
rule for (i, b, 0, logical, _) in tables
    => (i, logical, count(k in 0..POINTERS, is_block(word(b * BLOCK + 4 * k)))) in listed_blocks;
fn direct_blocks(n: Inode) = count((slot, _, is_data) in own_slots(n), is_data and is_block(word(slot)));

fn owned_clusters(i, n: Inode) =
    (if not n.has_extents
        and not BIGALLOC { direct_blocks(n) + sum((i, _, blocks_long) in listed_blocks => blocks_long) }
    else { sum((logical, start, blocks_long, _, _) in runs(i, n)
        => cluster_after(start, blocks_long) - first_claimed(n, logical, start)) })
    + (if is_deep(n) { count((.inode = i) in branches) + count((.inode = i) in tables) } else { 0 })
    + int(n.attributes != 0 and has_attribute_block(n)) + value_clusters(i, n);
fn counted_sectors(i, n: Inode) =
    owned_clusters(i, n) * (if HUGE_FILES and n.counts_blocks { CLUSTER_BLOCKS } else { CLUSTER / 512 });

// A map that lies within its inode is counted in passing.
set recounted: inodes;
rule for (i, n) in used_inodes(), is_deep(n) or n.attributes != 0 or n.counts_blocks or S.ea_inode or BIGALLOC
    or n.sectors
    != BLOCK / 512 * (if n.has_extents { sum(has_tree(n), (_, _, long, _, _) in runs_in(root_node(n)) => long) }
        else { direct_blocks(n) }) => i in recounted;

set miscounted: inodes;
rule for i in recounted, let n = inode(i), n.sectors != counted_sectors(i, n), i != BAD_BLOCKS => i in miscounted;

external block_count "{path(i)} has the wrong block count":
    for i in miscounted, let n = inode(i), n.links > 0 or not i in orphans => n.sectors = counted_sectors(i, n);

fn written_blocks(i, n: Inode) =
    max((logical, _, blocks_long, _, is_written) in runs(i, n), is_written => logical + blocks_long) ?? 0;
// The least size that is too large. A file with pointers may end exactly where they do.
fn largest_size(n: Inode) =
    if n.has_extents { BLOCK * NO_LIMIT } else { BLOCK * (first_below(2) + POINTERS * POINTERS * POINTERS) + 1 };

// A verity file keeps its hashes past its end.
fn overruns(n: Inode, logical, blocks_long, is_written: bool) =
    is_written and (logical + blocks_long - 1) * BLOCK > n.size and not n.has_verity;

set misshapen: inodes;
rule for (i, n, logical, _, blocks_long, is_written) in all_runs(), overruns(n, logical, blocks_long, is_written)
    => i in misshapen;
rule for (i, n) in used_inodes(), n.size >= largest_size(n) => i in misshapen;
rule for (i, _, node, limit) in all_nodes(), node.entries > 1 or limit != NO_LIMIT
    or logical_end(extent(node, 0)) > limit,
    k in 0..node.entries, not is_in_order(node, k, limit) => i in misshapen;

stage "sizes";

constraint file_size "{path(i)} has a size of {n.size}, but its data ends in block {written_blocks(i, n) - 1}":
    for i in misshapen, let n = inode(i), n.kind != Directory, i != BAD_BLOCKS, not i in orphans
    => n.size < largest_size(n) and (n.has_verity or n.size >= (written_blocks(i, n) - 1) * BLOCK);

constraint journal "the journal is damaged": for JOURNAL != 0 => has_whole_journal();
