// Block groups: their descriptors, and the blocks that the layout reserves.

struct Group size 64 {
    block_bitmap_low: u32le,
    inode_bitmap_low: u32le,
    table_low: u32le,
    free_clusters_low: u16le,
    free_inodes_low: u16le,
    directories_low: u16le,
    flags: u16le,
    inodes_uninit: flag(flags, 0),
    blocks_uninit: flag(flags, 1),
    block_sum_low: u16le @ 0x18,
    inode_sum_low: u16le,
    unused_low: u16le,
    checksum: u16le,

    block_bitmap_high: u32le,
    inode_bitmap_high: u32le,
    table_high: u32le,
    free_clusters_high: u16le,
    free_inodes_high: u16le,
    directories_high: u16le,
    unused_high: u16le,
    block_sum_high: u16le @ 0x38,
    inode_sum_high: u16le,

    block_bitmap: join(block_bitmap_low, block_bitmap_high if WIDE),
    inode_bitmap: join(inode_bitmap_low, inode_bitmap_high if WIDE),
    table: join(table_low, table_high if WIDE),
    free_clusters: join(free_clusters_low, free_clusters_high if WIDE),
    free_inodes: join(free_inodes_low, free_inodes_high if WIDE),
    directories: join(directories_low, directories_high if WIDE),
    unused: join(unused_low, unused_high if WIDE),      // inodes at the end of the table that were never used
    block_sum: join(block_sum_low, block_sum_high if WIDE),
    inode_sum: join(inode_sum_low, inode_sum_high if WIDE),
}

const DESCRIPTOR = descriptor_size_in(S);
const PER_BLOCK = BLOCK / DESCRIPTOR;
const DESCRIPTOR_BLOCKS = ceil_div(GROUPS, PER_BLOCK);
const TABLE_BLOCKS = ceil_div(GROUP_INODES * INODE_SIZE, BLOCK);
const META_BG = S.meta_bg;
const FLEX_BG = S.flex_bg;
const LAZY = CHECKSUMS or S.uninit_bg;

// With meta_bg, only this many blocks of descriptors follow the superblock. Each later one lies among its groups.
const LISTED = if META_BG { S.first_meta_group } else { DESCRIPTOR_BLOCKS };

fn group_start(g) = FIRST_BLOCK + g * GROUP_BLOCKS;
fn group_end(g) = min(group_start(g + 1), BLOCKS);
fn super_block(g) = if g == 0 { 1024 / BLOCK } else { group_start(g) };

// Sparse backups are in the groups whose numbers are powers of 3, 5 or 7.
fn has_super(g) = g == 0 or
    if S.sparse_super2 { g == S.backup_groups[0] or g == S.backup_groups[1] }
    else { not S.sparse_super or 3486784401 % g == 0 or 6103515625 % g == 0 or 13841287201 % g == 0 };

fn after_super(g) = super_block(g) + int(has_super(g));
fn is_listed(g) = not META_BG or g / PER_BLOCK < LISTED;
fn header_end(g) = after_super(g) +
    if is_listed(g) { if has_super(g) { LISTED + (if META_BG { 0 } else { S.spare_descriptors }) } else { 0 } }
    else { int(g % PER_BLOCK in [0, 1, PER_BLOCK - 1]) };

fn descriptor_in(host, g) =
    Group @ after_super(host) * BLOCK + (if is_listed(g) { g } else { g % PER_BLOCK }) * DESCRIPTOR;
const DESCRIPTORS = after_super(0) * BLOCK;
fn descriptor(g) = if is_listed(g) { Group @ DESCRIPTORS + g * DESCRIPTOR }
    else { descriptor_in(g - g % PER_BLOCK, g) };

fn spare_descriptor(g, second: bool) = {
    let host = if not is_listed(g) { g - g % PER_BLOCK + (if second { PER_BLOCK - 1 } else { 1 }) }
        else if S.sparse_super2 { S.backup_groups[int(second)] } else if second { 3 } else { 1 };
    if host in 1..GROUPS { descriptor_in(host, g) } else { undefined }
};

fn descriptor_checksum(d: Group, g) = {
    let before = span(address(d), 30);
    let behind = span(address(d) + 32, DESCRIPTOR - 32);
    if CHECKSUMS { crc32c(SEED, le32(g), before, le16(0), behind) & 0xFFFF }
    else { crc16(0xFFFF, S.uuid, le32(g), before, behind) }
};
fn is_vouched(d: Group, g) = LAZY and d.checksum == descriptor_checksum(d, g);

fn may_hold(g, b, n) =
    holds(if FLEX_BG { b in header_end(0)..BLOCKS - n + 1 } else { b in header_end(g)..group_end(g) - n + 1 });
fn is_placed(d: Group, g) = may_hold(g, d.block_bitmap, 1) and may_hold(g, d.inode_bitmap, 1)
    and may_hold(g, d.table, TABLE_BLOCKS) and d.block_bitmap != d.inode_bitmap
    and d.block_bitmap - d.table not in 0..TABLE_BLOCKS and d.inode_bitmap - d.table not in 0..TABLE_BLOCKS;
fn is_packed(d: Group) = d.inode_bitmap == d.block_bitmap + 1 and d.table == d.inode_bitmap + 1;
fn same_places(a: Group, b: Group) = a.block_bitmap == b.block_bitmap and a.inode_bitmap == b.inode_bitmap
    and a.table == b.table;

// Only the places are taken from a backup: its counts and flags are stale.
action take_places(d: Group, spare: Group) {
    d.block_bitmap = spare.block_bitmap;
    d.inode_bitmap = spare.inode_bitmap;
    d.table = spare.table;
}

fn overrules(spare: Group, d: Group, g) = holds(not same_places(d, spare) and is_placed(spare, g)
    and (not is_placed(d, g) or is_vouched(spare, g) or is_packed(spare) and not is_packed(d)
        or same_places(spare_descriptor(g, false), spare_descriptor(g, true))));

fn best_spare(g) = spare_descriptor(g, not holds(is_placed(spare_descriptor(g, false), g)));
fn is_misplaced(g) = {
    let d = descriptor(g);
    not (is_vouched(d, g) and is_placed(d, g)) and overrules(best_spare(g), d, g)
};

// This one leads to the journal. The others wait for its replay, which may bring new groups.
patch first_descriptor_places
    "the descriptor of group 0 disagrees with its backup about where the bitmaps and inodes are":
    not is_misplaced(0)
    mend "follow the backup" likely "these places never change" { take_places(descriptor(0), best_spare(0)); };

// What the layout reserves

view fixtures(g) {
    for let d = descriptor(g), may_hold(g, d.block_bitmap, 1) => (int(d.block_bitmap), 1);
    for let d = descriptor(g), may_hold(g, d.inode_bitmap, 1) => (int(d.inode_bitmap), 1);
    for let d = descriptor(g), may_hold(g, d.table, TABLE_BLOCKS) => (int(d.table), TABLE_BLOCKS);
    (group_start(g), min(header_end(g), BLOCKS) - group_start(g));
    for g == 0, holds(GUARD.magic == GUARD_MAGIC) => (S.mmp_block, 1);
}

set fixed: blocks repeated crowded;
set reserved: clusters;
rule for g in groups, (at, n) in fixtures(g), b in at..at + n => b in fixed;
rule for g in groups, (at, n) in fixtures(g), n > 0, c in cluster_of(at)..cluster_after(at, n) => c in reserved;

fn is_usable(b) = is_block(b) and not cluster_of(b) in reserved;
fn has_table(g) = may_hold(g, descriptor(g).table, TABLE_BLOCKS);
fn is_settled(g, b, n) = may_hold(g, b, n) and not exists(x in b..b + n, x in crowded);

fn looks_like_table(b) = count(k in 0..min(GROUP_INODES, 16), is_junk(Inode @ b * BLOCK + k * INODE_SIZE)) == 0;

stage "new superblock";

constraint made_up_superblock "the label, the options and perhaps the UUID of the volume are lost with its superblock":
    origin_mark() != MADE_UP;

stage "journal";

// The volume may have been written to since without its journal, and then a replay would undo that.
constraint unexpected_log "the journal holds {COMMITTED} transactions, but the volume is not marked as needing them":
    not HAS_LOG or AWAITS_FAST_COMMITS;

constraint lost_writes "some writes that the journal had committed cannot be read":
    not holds(JOURNAL_IS_SOUND and J.error == WRITES_LOST);

stage "inode tables";

constraint table_place "the inode table of group {g} is outside the group, or on another":
    for g in tableless, let d = descriptor(g) => has_own_table(g);

constraint moved_table "the descriptor of group {g} does not lead to its inode table, which lies at block {b}":
    for g in tableless, has_own_table(g), let d = descriptor(g), not (g, int(d.table)) in sites, let b = found_table(g)
    => not defined(b);

stage "block bitmaps";

// Nothing is known of the blocks of a group without a bitmap, and a zero would let repairs take them.
constraint block_bitmap_place "the block bitmap of group {g} is outside the group, or on something else":
    for g in groups, let d = descriptor(g) => is_settled(g, d.block_bitmap, 1);

stage "inode bitmaps";

constraint inode_bitmap_place "the inode bitmap of group {g} is outside the group, or on something else":
    for g in groups, let d = descriptor(g) => is_settled(g, d.inode_bitmap, 1);

// The mark of unused inodes. What lies past it may be left over from an earlier file system, so it stands
// until an entry or the bitmap contradicts it.

fn below_mark(g) = {
    let d = descriptor(g);
    if not LAZY or d.unused > GROUP_INODES { GROUP_INODES }
    else { max(if d.inodes_uninit { 0 } else { GROUP_INODES - d.unused },
        min(FIRST_INODE - 1 - g * GROUP_INODES, GROUP_INODES)) }
};
fn is_past_mark(i) = (i - 1) % GROUP_INODES >= below_mark(group_of(i));

action move_mark(g, used) {
    let d = descriptor(g);
    d.unused = GROUP_INODES - used;
    if d.inodes_uninit {
        d.inodes_uninit = false;
        fill(block(d.inode_bitmap), 0);
    }
}

stage "unused inodes";

constraint unused_mark "group {g} says that more of its inodes were never used than it can spare":
    for LAZY, g in groups, let d = descriptor(g)
    => d.unused <= GROUP_INODES
        and (below_mark(g) == 0 or not d.inodes_uninit and below_mark(g) == GROUP_INODES - d.unused);

constraint needless_mark "group {g} is marked as partly unused, but the volume keeps no such marks":
    for not LAZY, g in groups, let d = descriptor(g) => d.unused == 0 and not d.inodes_uninit;

// Every volume has a root, and marks its reserved inodes. With both gone, no bitmap is left to show what else was
// there.
const RESERVED_BITS = 0x3FF;
constraint wiped_start "the first inodes of the volume are overwritten, and so are the bitmaps that listed its files":
    for has_table(0), has_inode_bitmap(0), not ROOT in live, not holds(is_alive(ROOT, logged_inode(ROOT))),
        let at = int(descriptor(0).inode_bitmap) * BLOCK, let last = (min(i in files => i) ?? INODES + 1) - 1
    => word(at) & RESERVED_BITS == RESERVED_BITS or is_kind(inode(ROOT).kind) and not is_junk(inode(ROOT));

constraint hidden_inode "inode {i} is allocated, but lies among those that group {g} says were never used":
    for LAZY, g in groups, below_mark(g) < GROUP_INODES, not descriptor(g).inodes_uninit
        or not is_vouched(descriptor(g), g),
        let i = g * GROUP_INODES + below_mark(g) + 1, holds(bitmap_bit(descriptor(g).inode_bitmap, below_mark(g)))
    => not seems_live(i);

constraint hidden_file "{entry_path(d, e)} is among the inodes that its group says were never used":
    for LAZY, (d, e) in entries(), not is_plain_entry(e), e.inode in inodes, not e.inode in live, is_past_mark(e.inode)
    => not seems_live(e.inode);
