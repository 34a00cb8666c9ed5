// Bitmaps and counters, and the room that repairs may take.

fn first_cluster(g) = cluster_of(group_start(g));
fn clusters_in(g) = ceil_div(group_end(g) - group_start(g), CLUSTER_BLOCKS);
fn group_at(b) = (b - FIRST_BLOCK) / GROUP_BLOCKS;
fn first_inode_of(g) = g * GROUP_INODES + 1;

fn has_block_bitmap(g) = may_hold(g, descriptor(g).block_bitmap, 1) and not (LAZY and descriptor(g).blocks_uninit);
fn has_inode_bitmap(g) = may_hold(g, descriptor(g).inode_bitmap, 1) and not (LAZY and descriptor(g).inodes_uninit);
fn bitmap_word(b, k) = i64le @ int(b) * BLOCK + 8 * k;
fn bitmap_bit(b, k) = byte(int(b) * BLOCK + k / 8) >> k % 8 & 1 == 1;

fn is_marked(b) = holds({
    let g = group_at(b);
    is_block(b) and has_block_bitmap(g) and bitmap_bit(descriptor(g).block_bitmap, cluster_of(b) - first_cluster(g))
});
// A bitmap that was lost or is out of date no longer agrees with its group's count.
fn has_whole_inode_bitmap(g) =
    holds(descriptor(g).free_inodes == GROUP_INODES - sum(has_inode_bitmap(g), k in 0..ceil_div(GROUP_INODES, 64)
        => ones(bitmap_word(descriptor(g).inode_bitmap, k) & low_bits(GROUP_INODES - 64 * k))));
fn has_whole_block_bitmap(g) = holds(descriptor(g).free_clusters == clusters_in(g) - sum(has_block_bitmap(g),
    (k, _, bits) in words_of(g) => ones(bitmap_word(descriptor(g).block_bitmap, k) & low_bits(bits))));

// Where part of a bitmap is lost, a clear bit is no evidence.
set torn: groups;
rule for size(strays) > 0, g in groups, has_block_bitmap(g), not has_whole_block_bitmap(g),
    count((k, first, bits) in words_of(g), bitmap_word(descriptor(g).block_bitmap, k) == 0,
        bits_of_claimed(first, bits) != 0) > 1 => g in torn;
fn is_free(b) = not is_marked(b) and not (is_block(b) and group_at(b) in torn);

fn is_inode_marked(i) = holds(i in inodes and has_inode_bitmap(group_of(i))
    and bitmap_bit(descriptor(group_of(i)).inode_bitmap, (i - 1) % GROUP_INODES));

fn bits_of_claimed(first, bits) = sum(c in first..first + bits, c in claimed => 1 << (c - first));
fn bits_of_reserved(first, bits) = sum(c in first..first + bits, c in reserved => 1 << (c - first));
fn bits_of_taken(first, bits) = sum(i in first..first + bits, i in taken => 1 << (i - first));
fn claimed_in(g) = count(c in first_cluster(g)..first_cluster(g) + clusters_in(g), c in claimed);

// A word of a block bitmap, the cluster of its lowest bit, and how many of its bits stand for clusters. The rest are
// ones.
view words_of(g) { for k in 0..BLOCK / 8 => (k, first_cluster(g) + 64 * k, max(min(clusters_in(g) - 64 * k, 64), 0)); }
view bitmap_words() { for g in groups, claimed_in(g) > 0, (k, first, bits) in words_of(g) => (k, first, bits); }
fn right_word(first, bits) = bits_of_claimed(first, bits) | bits_of_reserved(first, bits) | ~low_bits(bits);

set strays: blocks;
rule for not BIGALLOC, g in groups, has_block_bitmap(g), let bitmap = descriptor(g).block_bitmap,
    (k, first, bits) in words_of(g),
    let extra = bitmap_word(bitmap, k) & ~right_word(first, bits), extra != 0, j in 0..64, extra >> j & 1 == 1
    => first + j in strays;

set stray_heads: blocks;
rule for b in strays, not b - 1 in strays => b in stray_heads;

// Among many, one that fits proves nothing.
fn few_strays() = size(stray_heads) in 1..65;

// A name that comes back later must not lead to a new file.
set mentioned: int;
rule for size(unnamed) > 0, b in strays, tiles(b * BLOCK, (b + 1) * BLOCK), e in tiled(b * BLOCK, (b + 1) * BLOCK)
    => e.inode in mentioned;

// A group without a bitmap is taken to hold only its own tables, and those of groups that have none either.
set hosts: groups;
rule for LAZY, h in groups, not descriptor(h).blocks_uninit, (first, len) in fixtures(h),
    g in group_at(first)..group_at(first + len - 1) + 1 => g in hosts;

stage "bitmaps";

constraint uninit_group "group {g} is marked as never used, but is in use":
    for LAZY, g in groups, descriptor(g).blocks_uninit => claimed_in(g) == 0 and g not in hosts;

pending constraint last_group "a resize has left the last group without a bitmap":
    for LAZY, let g = GROUPS - 1, claimed_in(g) == 0, let d = descriptor(g) => not d.blocks_uninit;

external block_bitmap
    "the bitmap is wrong about blocks {first << CLUSTER_SHIFT} to {(first + 64 << CLUSTER_SHIFT) - 1}":
    for g in groups, has_block_bitmap(g), let bitmap = descriptor(g).block_bitmap, (k, first, bits) in words_of(g)
    => bitmap_word(bitmap, k) = right_word(first, bits);

external inode_bitmap "the bitmap is wrong about inodes {first} to {first + 63}":
    for g in groups, has_inode_bitmap(g), let bitmap = descriptor(g).inode_bitmap, k in 0..BLOCK / 8, let first =
        first_inode_of(g) + 64 * k,
        let bits = max(min(GROUP_INODES - 64 * k, 64), 0)
    => bitmap_word(bitmap, k) = bits_of_taken(first, bits) | ~low_bits(bits);

// Counters

set counted_directories: inodes;
rule for (i, n) in used_inodes(), n.kind == Directory => i in counted_directories;

// A bad block may lie under a backup.
fn reserved_in(g) = count(c in first_cluster(g)..first_cluster(g) + clusters_in(g), c in reserved)
    - (if size(contested) == 0 { 0 }
        else { count(c in first_cluster(g)..first_cluster(g) + clusters_in(g), c in contested, c in reserved) });

external free_clusters "group {g} has the wrong count of free blocks": for g in groups
    => descriptor(g).free_clusters = max(clusters_in(g) - claimed_in(g) - reserved_in(g), 0);
external free_inodes "group {g} has the wrong count of free inodes": for g in groups
    => descriptor(g).free_inodes = GROUP_INODES - count(i in first_inode_of(g)..first_inode_of(g + 1), i in taken);
external directory_count "group {g} has the wrong count of directories": for g in groups
    => descriptor(g).directories = count(i in first_inode_of(g)..first_inode_of(g + 1), i in counted_directories);

// The kernel works these out when it mounts the volume, and seldom writes them back.
note external free_total "the superblock has a stale count of free blocks":
    S.free_blocks = sum(g in groups => descriptor(g).free_clusters) << CLUSTER_SHIFT;
note external free_inode_total "the superblock has a stale count of free inodes":
    S.free_inodes = sum(g in groups => descriptor(g).free_inodes);
