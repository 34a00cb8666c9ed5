// The reserved inodes: the list of bad blocks, the resize inode, and those that must stay empty.

const BAD_BLOCKS = 1;
const BOOT_LOADER = 5;
const RESIZE = 7;

fn is_role(i) = i == JOURNAL or i == USER_QUOTA or i == GROUP_QUOTA;
fn is_bad_block_list(n: Inode) = n.mode | n.user_low | n.group_low | n.links | n.attributes_low == 0
    and not n.is_inline and not n.has_extents;

// The resize inode holds the spare blocks behind each copy of the descriptors. Its double-indirect block
// lists those of the first copy, and each of these lists its backups.

const SPARES = if S.resize_inode and not META_BG { S.spare_descriptors } else { 0 };
const RESIZER = inode(RESIZE);
const RESIZE_TABLE = if S.resize_inode and holds(is_block(pointer(RESIZER, 13))) { pointer(RESIZER, 13) } else { 0 };
const RESIZE_SIZE = (POINTERS * POINTERS + POINTERS + 12) * BLOCK;

set backups: groups;
rule for SPARES > 0, g in 1..GROUPS, has_super(g) => g in backups;
relation backup_order(place: int, offset: int);
rule for g in backups, let place = count(h in 0..g, h in backups), place < POINTERS
    => (place, g * GROUP_BLOCKS) in backup_order;

fn spare_block(k) = super_block(0) + 1 + DESCRIPTOR_BLOCKS + k;
fn listed_spare(slot) = {
    let k = (slot - DESCRIPTOR_BLOCKS) & (POINTERS - 1);
    if k < SPARES { spare_block(k) } else { 0 }
};
fn backups_listed() = min(size(backups), POINTERS);
fn resize_sectors() = (1 + SPARES * (1 + backups_listed())) * (CLUSTER / 512);

fn has_resize_table() = is_usable(RESIZE_TABLE)
    and all(slot in 0..POINTERS => word(RESIZE_TABLE * BLOCK + 4 * slot) == listed_spare(slot));

stage "reserved inodes";

constraint bad_block_inode "the list of bad blocks is damaged":
    for has_table(0) => is_bad_block_list(inode(BAD_BLOCKS));

// An unused inode must not seem to own anything. Growing into meta_bg leaves the resize inode a file without blocks.
fn is_unused(i, n: Inode) = (n.mode == 0 or i == RESIZE and n.kind == Regular)
    and n.sectors_low | n.sectors_high | n.attributes_low == 0 and is_zero(n.map) and not is_junk(n)
    and n.flags & ~0xFF == 0 and n.size < largest_size(n) and (n.links == 0 or i not in [3, 4, 8]);

constraint reserved_inode "inode {i} is reserved and unused, but not empty":
    for i in 3..FIRST_INODE, not i in live, not (i == RESIZE and S.resize_inode), has_table(group_of(i)), let n =
        inode(i)
    => is_unused(i, n);

constraint resize_inode "the resize inode is damaged": for S.resize_inode, has_table(0)
    => RESIZER.kind == Kind.Regular and RESIZER.links > 0 and RESIZER.flags & ~0xFF == 0 and RESIZER.attributes_low == 0
        and RESIZER.sectors == resize_sectors()
        and RESIZER.size in RESIZE_SIZE - POINTERS * POINTERS * BLOCK..largest_size(RESIZER)
        and (SPARES == 0 or RESIZER.size >= RESIZE_SIZE)
        and is_zero(RESIZER.map[0..52]) and pointer(RESIZER, 14) == 0 and has_resize_table();

constraint resize_backups "spare descriptor block {spare_block(k)} does not list its backups":
    for k in 0..SPARES, let at = spare_block(k) * BLOCK
    => all((place, offset) in backup_order => word(at + 4 * place) == (spare_block(k) + offset) & U32)
        and is_zero(span(at + 4 * backups_listed(), BLOCK - 4 * backups_listed()));
