// A superblock that is gone with all its backups. A volume of one group never had any. Its geometry follows from the
// descriptors and the inodes, if its groups have the usual size and it fills the image.

fn descriptors_at(size) = max(2048, size);

// A directory whose first block gives the number that its place in the first table does.
fn is_anchor(size, table, inode_size, i) = holds({
    let n = Inode @ table * size + (i - 1) * inode_size;
    let at = size * (if n.has_extents { int(extent(root_node(n), 0).start) } else { pointer(n, 0) });
    n.kind == Directory and n.links > 0 and n.size % size == 0 and n.sectors_low * 512 - n.size in 0..2 * size
        and word(at) == i and is_dot(Entry @ at) and is_dot_dot(Entry @ at + 12)
});

// An anchor's number, the table's block and the sizes of an inode and a block are kept in one value.
fn anchor(i, table, inode_size, log) = i << 48 | table << 16 | inode_size << 4 | log;
fn described_anchor() = min(log in 0..7, let size = 1024 << log, let table = word(descriptors_at(size) + 8),
    holds(word(descriptors_at(size)) in 2..table), inode_size in [128, 256, 512, 1024], i in 2..256,
    is_anchor(size, table, inode_size, i) => anchor(i, table, inode_size, log));

// The descriptor of a single group can be made anew too. Its table lies near the start.
fn undescribed_anchor() = min(log in 0..3, let size = 1024 << log, image_size() <= (8 * size + 1) * size,
    table in 4..320, inode_size in [128, 256], i in [2, 11, 12, 13, 14, 15], is_anchor(size, table, inode_size, i)
    => anchor(i, table, inode_size, log));

const ANCHOR = if holds(S.magic == MAGIC) or defined(BACKUP) { undefined }
    else { described_anchor() ?? undescribed_anchor() };

// With extents comes flex_bg, which leaves room for the bitmaps of 16 groups.
action describe_only_group(at, table, n: Inode) {
    let room = if n.has_extents and table >= 34 { 16 } else { 1 };
    fill(span(at, 128), 0);
    word(at) = table - 2 * room;
    word(at + 4) = table - room;
    word(at + 8) = table;
}

// In the name of the last mount point. A patch cannot ask for consent, so it leaves this for a constraint that does.
const MADE_UP = 0x54534F4C;
fn origin_mark() = word(address(S) + 0x88);
fn anchor_mark() = word(address(S) + 0x8C);

patch lost_superblock "the superblock is gone, and so are its backups": for defined(ANCHOR) => S.magic == MAGIC
    mend "work out the sizes of blocks and groups" likely "they lead from the descriptors to a directory" {
        let size = 1024 << (ANCHOR & 15);
        let at = descriptors_at(size);
        let table = ANCHOR >> 16 & U32;
        let inode_size = ANCHOR >> 4 & 0xFFF;
        if not defined(described_anchor())
            { describe_only_group(at, table, Inode @ table * size + ((ANCHOR >> 48) - 1) * inode_size); }

        let first = int(size == 1024);
        let per_group = min(8 * size, 65528);
        let fitting = ceil_div(image_size() / size - first, per_group);
        let is_wide = word(at + 32) == 0 and (word(at + 64) != 0 or word(at + 0x38) != 0);
        let width = 32 << int(is_wide);
        // A formatter leaves out a last group that is too small.
        let total = fitting - int(word(at + (fitting - 1) * width + 8) == 0);
        let spares = word(at) - at / size - ceil_div(total * width, size);
        need(word(at + (total - 1) * width + 8) != 0 and (total * width % size == 0 or word(at + total * width) == 0));
        need(total == 1 or word(at + 8) == word((first + per_group + 1) * size + 8)
            or word((word(at) - 1) * size) == word(at) - 1 + per_group);

        fill(S.whole, 0);
        S.magic = MAGIC;
        S.revision = 1;
        S.log_block = ANCHOR & 15;
        S.log_cluster = ANCHOR & 15;
        S.first_block = first;
        S.blocks_low = min(image_size() / size, first + total * per_group);
        S.blocks_per_group = per_group;
        S.clusters_per_group = per_group;
        S.inodes_per_group = 8 * size;
        S.inodes = 8 * size * total;
        S.inode_size = inode_size;
        S.first_inode = 11;
        S.is_64bit = is_wide;
        S.descriptor_size = if is_wide { width } else { 0 };
        S.spare_descriptors = spares;
        S.resize_inode = spares > 0;
        S.sparse_super = true;
        origin_mark() = MADE_UP;
        anchor_mark() = ANCHOR >> 48;
        need(has_geometry(S));
    };

// The seed of the checksums, from one that is known to cover this directory.
fn seed_from(d) = SEED ^ if has_long_sum(inode(d)) { crc32c_before(inode_error(d, inode(d)), 8 + INODE_SIZE) } else {
    let at = block_of(inode(d), size_in_blocks(inode(d)) - 1) * BLOCK;
    crc32c_before(stored_leaf_sum(at) ^ leaf_checksum(d, at), 8 + BLOCK - 12)
};

fn was_written(n: Inode) = looks_used(n)
    or is_kind(n.kind) and n.links == 0 and n.deleted_at != 0 and n.deleted_at - n.changed_at in -60..60;

// Past its last inode, a bitmap holds only ones. A zeroed sector may hide where they start.
fn padded_from(used) = {
    let at = int(descriptor(0).inode_bitmap) * BLOCK;
    let k = min(k in used / 8..BLOCK - 8, (i64le @ at + k) == -1 => k);
    if holds(word(at) & RESERVED_BITS == RESERVED_BITS and k % 512 != 0) { 8 * k } else { 0 }
};

// The next table or the root directory follows the first table. Failing that, the counts and the bitmap tell.
fn inodes_in_first_table() = {
    let d = descriptor(0);
    let per_block = BLOCK / INODE_SIZE;
    let most = min(d.table + TABLE_BLOCKS, BLOCKS);
    let end = min(b in int(d.table)..most,
        is_log_head(b * BLOCK) or holds(is_dot(Entry @ b * BLOCK) and is_dot_dot(Entry @ b * BLOCK + 12)) => b) ?? most;
    let slots = (end - d.table) * per_block;
    let written = max(i in 1..slots + 1, was_written(inode_in(0, i - 1)) => i) ?? 0;
    let counted = d.free_inodes + 10 + count(k in 10..written, looks_used(inode_in(0, k)));
    if GROUPS > 1 and descriptor(1).table - d.table in 1..TABLE_BLOCKS + 1
        { (descriptor(1).table - d.table) * per_block }
    else if holds(word(end * BLOCK) == ROOT) { slots }
    else { min(slots, round_up(max(max(d.unused + written, counted), padded_from(written)), max(per_block, 8))) }
};

patch lost_features "the features of the volume are not known": for origin_mark() == MADE_UP => anchor_mark() == 0
    mend "work them out" likely "the inodes and the descriptors show them" {
        let d = anchor_mark();
        let n = inode(d);
        let has_sums = n.sum_low != 0 or has_long_sum(n) and n.sum_high != 0;
        let seed = if has_sums { seed_from(d) } else { crc32c(0, span(address(n), INODE_SIZE)) };
        anchor_mark() = 0;
        S.inodes_per_group = inodes_in_first_table();
        S.inodes = S.inodes_per_group * GROUPS;
        S.written_at = n.changed_at;
        S.is_unmounted = true;
        (u16le @ address(S) + 0x36) = 0xFFFF;       // no check after some number of mounts
        (u16le @ address(S) + 0x3C) = 1;            // go on after errors

        S.filetype = (Entry @ block_of(n, 0) * BLOCK).kind != 0;
        S.extents = n.has_extents or WIDE;
        S.flex_bg = S.extents or not is_packed(descriptor(0));
        S.log_flex = if S.flex_bg { 4 } else { 0 };
        S.huge_file = S.extents;
        S.dir_nlink = S.extents;
        S.large_file = true;
        S.ext_attr = true;
        S.dir_index = true;
        S.default_hash = Hash.HalfMd4;
        S.flags = 1;
        S.has_journal = looks_used(inode(8)) and inode(8).size >= SHORTEST_LOG * BLOCK;
        S.journal_inode = if S.has_journal { 8 } else { 0 };
        S.needs_recovery = S.has_journal;
        S.uninit_bg = not has_sums and descriptor(0).checksum != 0;
        S.metadata_csum = has_sums;
        S.checksum_type = int(has_sums);

        // The journal repeats the UUID. Otherwise any will do that gives the same seed.
        let log = Journal @ block_of(inode(8), 0) * BLOCK;
        if S.has_journal and is_log_head(address(log) ?? 0) { S.uuid = log.uuid; }
        if is_zero(S.uuid) or has_sums and crc32c(U32, S.uuid) != seed {
            for k in 0..3 { word(address(S.uuid) + 4 * k) = crc32c(seed, le32(k)); }
            word(address(S.uuid) + 12) = crc32c_before(seed, 4) ^ crc32c(U32, S.uuid[0..12]);
        }
        seal_superblock();
    };
