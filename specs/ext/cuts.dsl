// What a volume loses with the end of its image. See size.dsl.

fn has_tables_left(g) = holds({
    let d = descriptor(g);
    header_end(g) < ROOM and d.block_bitmap < ROOM and d.inode_bitmap < ROOM and d.table + TABLE_BLOCKS <= ROOM
});

action shrink(kept_groups, end) {
    let descriptor_blocks = ceil_div(kept_groups, PER_BLOCK);
    let kept = min(kept_in(S), BLOCKS) * 1000 / BLOCKS * end / 1000;
    S.blocks_low = end & U32;
    S.kept_low = kept & U32;
    if WIDE { S.blocks_high = end >> 32; S.kept_high = kept >> 32; }
    S.inodes = kept_groups * GROUP_INODES;
    S.overhead = 0;
    if S.resize_inode
        { S.spare_descriptors = min(S.spare_descriptors + DESCRIPTOR_BLOCKS - descriptor_blocks, POINTERS); }
    if META_BG { S.first_meta_group = min(LISTED, descriptor_blocks); }
    for S.sparse_super2, g in S.backup_groups, g >= kept_groups { g = 0; }
    note_cut(end, BLOCKS);
}

// Keys, attributes and fast commits may depend on an inode's number.
fn may_renumber(i) = not (S.stable_inodes or inode(i).is_value or is_system(i) or HAS_FAST_COMMITS);

// A device or a partition cannot grow. The groups that have lost their tables go whole.
patch large_volume "the volume has {BLOCKS} blocks, and only {ROOM} fit": fits_image(S)
    mend "end it there" likely "the image cannot grow" {
        let kept_groups = min(g in groups, not has_tables_left(g) => g) ?? GROUPS;
        let end = min(ROOM, group_start(kept_groups));
        let kept_inodes = kept_groups * GROUP_INODES;
        need(kept_groups > 0 and not exists(c in cluster_of(end)..cluster_of(ROOM), c in claimed));
        need(size(taken) <= kept_inodes and all(i in live, i > kept_inodes => may_renumber(i)));
        shrink(kept_groups, end);
    };

require "the image has {image_size()} bytes, but the volume has {BLOCKS * BLOCK}, and would lose files that are still \
    there if it were made to fit; enlarge the partition, or copy it to a file and repair that. For a file of less than \
    a quarter of that size, run `ddrescue --extend-outfile={BLOCKS * BLOCK} IMAGE COPY MAP`, and go on with \
    COPY and `--map MAP`": fits_image(S);

const HAS_SHRUNK = CUT > 0 and CUT_END > BLOCKS;
const CUT_GROUPS = if HAS_SHRUNK { min(ceil_div(CUT_END - FIRST_BLOCK, GROUP_BLOCKS), U32 / GROUP_INODES) } else { 0 };

// In a file that has grown, blocks without data are as good as before. The journal may have restored a directory's.
fn is_missed(i, n: Inode, b, is_written: bool) = HAS_SHRUNK
    or is_written and i != JOURNAL and i != BAD_BLOCKS and (n.kind == Regular or is_blank(b));

// An inode, a stretch of its blocks that is gone, and whether that held data.
relation cut_runs(inode: int, logical: int, blocks: int, data: int);
view mapped(i, n: Inode) {
    for (node, _) in nodes(i, n), node.depth == 0, k in 0..node.entries, let x = extent(node, k)
    => (x.logical, int(x.start), length(x), x.coded_length <= LONGEST);
    for (slot, logical, is_data) in slots(i, n), is_data => (logical, word(slot), 1, true);
}
rule for CUT > 0, i in live, let n = inode(i), (logical, start, blocks_long, is_written) in mapped(i, n),
    start + blocks_long in CUT + 1..CUT_END + 1, let kept = max(CUT - start, 0),
    exists(b in start + kept..start + blocks_long => is_missed(i, n, b, is_written))
    => (i, logical + kept, blocks_long - kept, int(is_written and not is_system(i))) in cut_runs;
set cut_files: inodes;
rule for (.inode = i) in cut_runs => i in cut_files;

// With flex_bg, a group's inodes outlive it. One that has moved leaves its new number behind.
const MOVED = 0x45564F4D;
fn new_number(i) = if inode(i).generation == MOVED and inode(i).mode == 0 { inode(i).version } else { undefined };

stage "cut groups";

constraint homeless_inode "inode {old} belongs to group {g}, which is gone":
    for HAS_SHRUNK, g in GROUPS..CUT_GROUPS, old in first_inode_of(g)..first_inode_of(g) + (below_mark(g) ?? 0)
    => not seems_live(old);

stage "cut names";

constraint cut_inode "{entry_path(d, e)} has its inode in a group that is gone":
    for HAS_SHRUNK, (d, e) in entries(), e.inode > INODES => e.inode > CUT_GROUPS * GROUP_INODES;

stage "cut files";

constraint cut_file "{path(i)} had {sum((i, _, n, _) in cut_runs => n)} blocks past the end of the image":
    for i in cut_files => false;

// A journal that lacks blocks is replaced later, and that loses nothing.
constraint cut_journal "the journal had part of its map past the end of the image":
    for CUT > 0, JOURNAL in live, (node, _) in nodes(JOURNAL, LOG), node.depth > 0
    => not exists(k in 0..node.entries, branch(node, k).block in CUT..CUT_END);
constraint cut_journal_table "the journal had a table of pointers past the end of the image":
    for CUT > 0, JOURNAL in live, (slot, _, is_data) in slots(JOURNAL, LOG), not is_data
    => word(slot) not in CUT..CUT_END;

// Tables that lie in another group must not pass for a file's lost data.
view places_of(d: Group) { (int(d.block_bitmap), 1); (int(d.inode_bitmap), 1); (int(d.table), TABLE_BLOCKS); }
constraint cut_group "the tables of group {g}, which is gone, are still allocated":
    for HAS_SHRUNK, g in GROUPS..CUT_GROUPS, let d = descriptor(g), holds(d.table < BLOCKS) => not d.table in strays;

pending constraint cut_noted "blocks {CUT} to {CUT_END - 1} were past the end of the image": CUT == 0;
