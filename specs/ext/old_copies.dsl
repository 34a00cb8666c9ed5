// Copies stay in the log until it comes round again, and the latest of a block is a witness to it.

// Without the journal's superblock, the log is all of the journal but its first block.
const OLD_FIRST = if JOURNAL_READS { J.first } else { 1 };
const OLD_RING = if JOURNAL_READS { RING } else { min(size_in_blocks(LOG), BLOCKS) - 1 ?? 0 };

// Where its pointers are lost, the later copies must not be overlooked. A formatter puts each table before its blocks.
fn usual_log_at(k) = if has_pointers(LOG) and pointer(LOG, 12) == pointer(LOG, 0) + 12 and k >= 12 {
    BLOCK * (pointer(LOG, 0) + k + 1 + (if k < first_below(1) { 0 } else { 2 + (k - first_below(1)) / POINTERS }))
} else { undefined };
fn old_at(position) = { let k = OLD_FIRST + position % OLD_RING; log_at(k) ?? usual_log_at(k) };

set old_descriptors: int;
rule for size(dead_names) + size(unnamed) + size(short_of_names) > 0 or not ROOT in live, position in 0..OLD_RING,
    let h = Header @ old_at(position), holds(h.magic == LOG_MAGIC and h.kind == Logged.Descriptor)
    => position in old_descriptors;

// A block, a transaction counted from the next, and the copy's address.
relation old_copies(block: int, transaction: int, source: int);
rule for size(old_descriptors) > 0, position in old_descriptors, let h = Header @ old_at(position),
    (tag, k) in tags(address(h)), not tag.is_escaped, let source = old_at(position + 1 + k),
    holds(target_of(tag) in blocks), defined(source)
    => (target_of(tag), (h.transaction - (if JOURNAL_READS { J.transaction } else { 0 })) & U32, source) in old_copies;
fn latest_copy(b) =
    { let latest = max((b, t, _) in old_copies => t); max((b, latest, source) in old_copies => source) };
fn logged_inode(i) = { let at = address(inode(i)); Inode @ latest_copy(at / BLOCK) + at % BLOCK };

// Nothing shows any more whether these were in use. Deleting a file leaves a time in its inode, and these have none.
set effaced: inodes;
rule for size(old_copies) > 0, g in groups, has_table(g), not has_whole_inode_bitmap(g),
    let is_marked_well = is_vouched(descriptor(g), g), i in first_inode_of(g)..first_inode_of(g + 1),
    i == ROOT or i >= FIRST_INODE, not i in live, not (is_marked_well and is_past_mark(i)), let n = inode(i),
    holds(n.mode | n.links | n.deleted_at == 0 or is_junk(n)) => i in effaced;

// The journal is started afresh only when its copies have served.
stage "old copies";

constraint journal_head "the journal's superblock is damaged": for JOURNAL != 0, has_whole_journal() => JOURNAL_READS;
