// Quota files: a tree of four levels over the bytes of an id, whose leaves hold what each id uses.

enum Owner { User, Group, Project }

struct QuotaHeader size 32 { magic: u32le, version: u32le, grace: u32le[2], blocks: u32le @ 20, first_free: u32le,
    first_with_room: u32le }
struct Usage size 72 { id: u32le, inodes: i64le @ 24, bytes: i64le @ 48, whole: bytes[72] @ 0 }

fn is_quota_file(owner, i) = holds(defined(first_word(i)) and {
    let header = QuotaHeader @ block_of(inode(i), 0) * BLOCK;
    header.magic == quota_magic(owner) or header.version == 1 and header.blocks * 1024 == inode(i).size
});
fn quota_inode(owner, stored, usual) = if not S.quota or stored == 0 { 0 }
    else if is_quota_file(owner, stored) { stored } else { usual };
const USER_QUOTA = quota_inode(Owner.User, S.user_quota, 3);
const GROUP_QUOTA = quota_inode(Owner.Group, S.group_quota, 4);
const PROJECT_QUOTA = quota_inode(Owner.Project, S.project_quota, 0);

fn quota_file(owner) = if owner == Owner.User { USER_QUOTA } else if owner == Owner.Group { GROUP_QUOTA }
    else { PROJECT_QUOTA };
fn quota_magic(owner) = if owner == Owner.User { 0xD9C01F11 } else if owner == Owner.Group { 0xD9C01927 }
    else { 0xD9C03F14 };
view owners() { for S.quota, owner in 0..3, quota_file(owner) != 0 => owner; }

// The tree has blocks of 1 KiB on any volume.
fn quota_at(owner, k) = block_of(inode(quota_file(owner)), k * 1024 / BLOCK) * BLOCK + k * 1024 % BLOCK;
fn quota_header(owner) = QuotaHeader @ quota_at(owner, 0);
fn is_quota_block(owner, k) = holds(k in 1..quota_header(owner).blocks and defined(quota_at(owner, k)));
fn has_quota_header(owner) = holds({
    let header = quota_header(owner);
    quota_file(owner) in live and header.magic == quota_magic(owner) and header.version == 1
        and header.blocks in 2..int(inode(quota_file(owner)).size) / 1024 + 1
        and header.first_free < header.blocks and header.first_with_room < header.blocks
});

// An owner, a block of its file, and the block's level. Those of level 4 hold records.
relation quota_tree(owner: int, block: int, level: int);
rule for owner in owners(), has_quota_header(owner) => (owner, 1, 0) in quota_tree;
rule for (owner, k, level) in quota_tree, level + 1 in 1..5, is_quota_block(owner, k), let at =
    quota_at(owner, k), slot in 0..256, word(at + 4 * slot) != 0
    => (owner, word(at + 4 * slot), level + 1) in quota_tree;

relation usages(owner: int, id: int, usage: Usage);
rule for (owner, k, 4) in quota_tree, is_quota_block(owner, k), u in Usage[14] @ quota_at(owner, k) + 16,
    not is_zero(u.whole)
    => (owner, u.id, u) in usages;

fn id_of(owner, n: Inode) = if owner == Owner.User { n.user } else if owner == Owner.Group { n.group }
    else if INODE_SIZE >= 160 and n.extra_size >= 32 { n.project } else { 0 };

// The inode that holds a value is charged to the file that has the attribute.
relation charges(owner: int, id: int, inode: int);
rule for owner in owners(), i in live, not is_system(i), not inode(i).is_value
    => (owner, id_of(owner, inode(i)), i) in charges;

fn charged_inodes(i) = 1 + if S.ea_inode
    { count((first, _, end) in lists(inode(i)), a in listed(first, end), has_value_inode(a)) } else { 0 };
fn charged_bytes(i, n: Inode) = (if i in miscounted and n.links > 0 { counted_sectors(i, n) } else { int(n.sectors) })
    * (if HUGE_FILES and n.counts_blocks { BLOCK } else { 512 });

fn quota_slot(owner, id, level) =
    fold(slot = quota_at(owner, 1) + 4 * (id >> 24), below in 1..level + 1
        => quota_at(owner, word(slot)) + 4 * (id >> (24 - 8 * below) & 0xFF));

stage "quota files";

constraint quota_file "the quota file in inode {quota_file(owner)} is damaged": for owner in owners()
    => has_quota_header(owner) and all((owner, k, _) in quota_tree => is_quota_block(owner, k))
        and all((owner, id, u) in usages
            => holds(address(u) - quota_at(owner, word(quota_slot(owner, id, 3))) in 0..1024));

constraint project_file "inode {S.project_quota} does not hold the quotas of projects":
    not S.quota or S.project_quota == PROJECT_QUOTA;

stage "quota records";

constraint quota_record "the quota file in inode {quota_file(owner)} has no record for id {id}":
    for (owner, id, _) in charges, not exists((owner, id, _) in usages), has_quota_header(owner) => false;

stage "quota usage";

fn bytes_of(owner, id) = sum((owner, id, i) in charges => charged_bytes(i, inode(i)));
fn inodes_of(owner, id) = sum((owner, id, i) in charges => charged_inodes(i));

constraint quota_bytes "the quota file in inode {quota_file(owner)} is wrong about the space that id {id} uses":
    for (owner, id, u) in usages => u.bytes == bytes_of(owner, id);

// The kernel counts links that hold their target inline, and e2fsck 1.47.0 does not. Both counts pass.
constraint quota_inodes "the quota file in inode {quota_file(owner)} is wrong about the inodes that id {id} uses":
    for (owner, id, u) in usages, let counted = inodes_of(owner, id)
    => u.inodes == counted or S.inline_data
        and u.inodes == counted - count((owner, id, i) in charges, inode(i).is_inline, inode(i).kind == Link);

external user_quota "the superblock names an impossible inode for user quotas": S.user_quota = USER_QUOTA;
external group_quota "the superblock names an impossible inode for group quotas": S.group_quota = GROUP_QUOTA;
external project_quota "the superblock names an impossible inode for project quotas": S.project_quota = PROJECT_QUOTA;
