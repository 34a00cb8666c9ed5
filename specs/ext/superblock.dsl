// The superblock: geometry and features.

struct Super size 1024 {
    inodes: u32le,
    blocks_low: u32le,
    kept_low: u32le,
    free_low: u32le,
    free_inodes: u32le,
    first_block: u32le,
    log_block: u32le,
    log_cluster: u32le,
    blocks_per_group: u32le,
    clusters_per_group: u32le,
    inodes_per_group: u32le,
    mounted_at: u32le,
    written_at: u32le,
    magic: u16le @ 0x38,
    state: u16le,
    is_unmounted: flag(state, 0),
    has_errors: flag(state, 1),
    creator: u32le @ 0x48,
    revision: u32le,
    first_inode: u32le @ 0x54,
    inode_size: u16le,
    group: u16le,

    compatible: u32le,
    imagic_inodes: flag(compatible, 1),
    has_journal: flag(compatible, 2),
    ext_attr: flag(compatible, 3),
    resize_inode: flag(compatible, 4),
    dir_index: flag(compatible, 5),
    sparse_super2: flag(compatible, 9),
    fast_commit: flag(compatible, 10),
    stable_inodes: flag(compatible, 11),
    orphan_file: flag(compatible, 12),

    incompatible: u32le,
    filetype: flag(incompatible, 1),
    needs_recovery: flag(incompatible, 2),
    journal_dev: flag(incompatible, 3),
    meta_bg: flag(incompatible, 4),
    extents: flag(incompatible, 6),
    is_64bit: flag(incompatible, 7),
    mmp: flag(incompatible, 8),
    flex_bg: flag(incompatible, 9),
    ea_inode: flag(incompatible, 10),
    csum_seed: flag(incompatible, 13),
    large_dir: flag(incompatible, 14),
    inline_data: flag(incompatible, 15),
    encrypt: flag(incompatible, 16),
    casefold: flag(incompatible, 17),

    read_only: u32le,
    sparse_super: flag(read_only, 0),
    large_file: flag(read_only, 1),
    huge_file: flag(read_only, 3),
    uninit_bg: flag(read_only, 4),
    dir_nlink: flag(read_only, 5),
    quota: flag(read_only, 8),
    bigalloc: flag(read_only, 9),
    metadata_csum: flag(read_only, 10),
    shared_blocks: flag(read_only, 14),
    orphan_present: flag(read_only, 16),

    uuid: bytes[16],
    spare_descriptors: u16le @ 0xCE,
    journal_uuid: bytes[16],
    journal_inode: u32le,
    journal_device: u32le,
    first_orphan: u32le,
    hash_seed: u32le[4],
    default_hash: u8,
    descriptor_size: u16le @ 0xFE,
    first_meta_group: u32le @ 0x104,
    created_at: u32le,
    journal_map: bytes[60],
    journal_size_high: u32le,
    journal_size_low: u32le,
    blocks_high: u32le,
    kept_high: u32le,
    free_high: u32le,
    least_extra: u16le,
    wanted_extra: u16le,
    flags: u32le,
    has_unsigned_hash: flag(flags, 1),
    mmp_interval: u16le @ 0x166,
    mmp_block: i64le,
    log_flex: u8 @ 0x174,
    checksum_type: u8,
    user_quota: u32le @ 0x240,
    group_quota: u32le,
    overhead: u32le,
    backup_groups: u32le[2],
    project_quota: u32le @ 0x26C,
    seed: u32le,
    encoding: u16le @ 0x27C,
    encoding_flags: u16le,
    orphan_inode: u32le,
    checksum: u32le @ 0x3FC,

    free_blocks: join(free_low, free_high if WIDE),
    whole: bytes[1024] @ 0,
}

const MAGIC = 0xEF53;
const S = Super @ 1024;

fn block_size(s: Super) = 1024 << s.log_block;
fn blocks_in(s: Super) = s.blocks_low + (if s.is_64bit { s.blocks_high << 32 } else { 0 });
fn kept_in(s: Super) = s.kept_low + (if s.is_64bit { s.kept_high << 32 } else { 0 });
fn groups_in(s: Super) = ceil_div(blocks_in(s) - s.first_block, s.blocks_per_group);
fn inode_size_in(s: Super) = if s.revision == 0 { 128 } else { s.inode_size };
fn first_inode_in(s: Super) = if s.revision == 0 { 11 } else { s.first_inode };
fn descriptor_size_in(s: Super) = if s.is_64bit { s.descriptor_size } else { 32 };

const BLOCK = block_size(S);
const BLOCKS = blocks_in(S);
const FIRST_BLOCK = S.first_block;
const GROUP_BLOCKS = S.blocks_per_group;
const GROUPS = groups_in(S);
const INODES = S.inodes;
const GROUP_INODES = S.inodes_per_group;
const INODE_SIZE = inode_size_in(S);
const FIRST_INODE = first_inode_in(S);

// Space is handed out in clusters. Without bigalloc a cluster is one block.
const CLUSTER_SHIFT = S.log_cluster - S.log_block;
const CLUSTER_BLOCKS = 1 << CLUSTER_SHIFT;
const CLUSTER = BLOCK << CLUSTER_SHIFT;
const BIGALLOC = CLUSTER_SHIFT > 0;

const WIDE = S.is_64bit;
const CHECKSUMS = S.metadata_csum;
const SEED = if S.csum_seed { S.seed } else { crc32c(U32, S.uuid) };

// The spec has no clock, and a time must not look like an inode's number.
const NOW = max(S.written_at, INODES + 1);

set groups = 0..GROUPS;
set blocks = 0..BLOCKS;
set clusters = 0..ceil_div(BLOCKS, CLUSTER_BLOCKS);
set inodes = 1..INODES + 1;

fn block(b) = bytes[BLOCK] @ b * BLOCK;
fn is_block(b) = b in FIRST_BLOCK + 1..BLOCKS;
fn cluster_of(b) = b >> CLUSTER_SHIFT;
fn cluster_after(b, n) = cluster_of(b + n - 1) + 1;

// Which copy to believe

fn has_geometry(s: Super) = s.log_block <= 6 and s.revision <= 1
    and (if s.bigalloc { s.log_cluster - s.log_block in 0..20 } else { s.log_cluster == s.log_block })
    and s.clusters_per_group in 8..8 * block_size(s) + 1 and s.clusters_per_group % 8 == 0
    and s.blocks_per_group == s.clusters_per_group << (s.log_cluster - s.log_block)
    and s.first_block == int(s.log_cluster == 0) and blocks_in(s) in s.first_block + 2..1 << 48
    and is_power_of_two(inode_size_in(s)) and inode_size_in(s) in 128..block_size(s) + 1
    and s.inodes_per_group in block_size(s) / inode_size_in(s)..8 * block_size(s) + 1
    and s.inodes == groups_in(s) * s.inodes_per_group and first_inode_in(s) in 11..s.inodes + 1
    and is_power_of_two(descriptor_size_in(s)) and descriptor_size_in(s) in 32 << int(s.is_64bit)..1025
    and s.spare_descriptors <= block_size(s) / 4 and (s.log_flex < 32 or not s.flex_bg)
    and (not s.meta_bg or s.first_meta_group <= ceil_div(groups_in(s) * descriptor_size_in(s), block_size(s)));

fn super_checksum(s: Super) = crc32c(U32, s.whole[0..0x3FC]);
fn is_sealed(s: Super) = s.metadata_csum and s.checksum == super_checksum(s);
fn is_sound(s: Super) = holds(s.magic == MAGIC and has_geometry(s) and (is_sealed(s) or not s.metadata_csum));
fn fits_image(s: Super) = blocks_in(s) * block_size(s) <= image_size();
fn copy_in(s: Super, g) = (s.first_block + g * s.blocks_per_group) * block_size(s);

// Backups are sought where the primary puts them, then where each usual geometry would. Groups of any other size are
// tried only if a descriptor shows the size of a block.
fn usual_copy(log, shift, g) = (int(log + shift == 0) + g * (min(8192 << log, 65528) << shift)) << (10 + log);
fn is_backup(at, g) = is_sound(Super @ at) and copy_in(Super @ at, g) == at;
fn usual_backup() =
    min(g in [1, 3, 5, 7], log in 0..7, shift in 0..9, let at = usual_copy(log, shift, g), is_backup(at, g) => at);
fn unusual_backup() = min(log in 0..7, let first = max(2048, 1024 << log),
    holds(word(first) in 1..word(first + 4) and word(first + 8) in word(first + 4) + 1..image_size() >> (10 + log)),
    eighths in 32..min(1024 << log, 8192), let at = (int(log == 0) + 8 * eighths) << (10 + log), is_backup(at, 1)
    => at);
const BACKUP = Super @ (
    if is_sound(S) and is_sealed(S) { undefined }
    else if holds(is_backup(copy_in(S, 1), 1)) { copy_in(S, 1) }
    else if is_sound(S) { undefined }
    else { usual_backup() ?? unusual_backup() });

// Every tool that changes one of these rewrites the backups, if later. Without a checksum they are the only witness.
fn same_layout(a: Super, b: Super) = a.whole[0x14..0x2C] == b.whole[0x14..0x2C] and blocks_in(a) == blocks_in(b)
    and inode_size_in(a) == inode_size_in(b) and first_inode_in(a) == first_inode_in(b)
    and a.is_64bit == b.is_64bit and a.meta_bg == b.meta_bg and a.bigalloc == b.bigalloc
    and a.sparse_super == b.sparse_super and a.sparse_super2 == b.sparse_super2 and a.metadata_csum == b.metadata_csum
    and a.spare_descriptors == b.spare_descriptors;

// The last group's bitmap has ones for what lies past the end of the volume.
fn is_padding(start, end) = holds(is_blank(end - 1) and all(c in cluster_after(start, 0)..cluster_after(end, 0)
    => bitmap_bit(descriptor(GROUPS - 1).block_bitmap, c - first_cluster(GROUPS - 1))));

// A power cut in an online resize leaves the backups behind the primary, or ahead of it, and a volume that has shrunk
// to one group has none. Damage does not change two fields so that they agree.
fn is_resized() = S.whole[0x14..0x2C] == BACKUP.whole[0x14..0x2C] and {
    let other = blocks_in(BACKUP);
    S.inodes != BACKUP.inodes
        or S.meta_bg and not BACKUP.meta_bg and not S.resize_inode and S.first_meta_group == DESCRIPTOR_BLOCKS
        or BLOCKS != other and fits_image(S)
            and (S.needs_recovery or (BLOCKS < other) == is_padding(min(BLOCKS, other), max(BLOCKS, other)))
};

// The root directory shows whether a copy's geometry is the volume's.
fn explains_volume(s: Super) = holds({
    let table = (1024 / block_size(s) + 1) * block_size(s);
    let top = Inode @ word(table + 8) * block_size(s) + inode_size_in(s);
    top.kind == Kind.Directory and top.links >= 2 and fits_image(s)
});
fn is_outvoted() = holds(BACKUP.uuid == S.uuid and BACKUP.created_at == S.created_at
    and not same_layout(S, BACKUP) and not is_resized() and explains_volume(BACKUP)
    and (not explains_volume(S) or same_layout(BACKUP, Super @ copy_in(BACKUP, 3)) or BACKUP.metadata_csum
        or S.sparse_super != BACKUP.sparse_super or S.meta_bg or S.sparse_super2 or S.is_64bit
        or blocks_in(BACKUP) * BLOCK == image_size() and blocks_in(S) != blocks_in(BACKUP)
        or first_inode_in(BACKUP) == 11 and first_inode_in(S) != 11));

action seal_superblock() { if S.metadata_csum { S.checksum = super_checksum(S); } }

action restore_layout() {
    need(S.uuid == BACKUP.uuid);
    // The kernel changes these in the primary alone.
    let recovers = S.needs_recovery;
    let has_orphans = S.orphan_present;
    S.whole[0..0x0C] = BACKUP.whole[0..0x0C];
    S.whole[0x14..0x3A] = BACKUP.whole[0x14..0x3A];
    S.whole[0x3C..0x40] = BACKUP.whole[0x3C..0x40];
    S.whole[0x44..0x68] = BACKUP.whole[0x44..0x68];
    S.whole[0xC8..0xE8] = BACKUP.whole[0xC8..0xE8];
    S.whole[0xEC..0x178] = BACKUP.whole[0xEC..0x178];
    S.whole[0x240..0x3FC] = BACKUP.whole[0x240..0x3FC];
    S.group = 0;
    S.needs_recovery = recovers and S.has_journal;
    S.orphan_present = has_orphans and S.orphan_file;
    seal_superblock();
}

require "this is an external journal, not a file system; run `e2fsck -j` with it on the volume that it belongs to":
    not (holds(S.magic == MAGIC and S.journal_dev) and not defined(BACKUP));
// Partitioning a volume leaves its backups in place, and the first partition starts here.
const PARTITION = 1 << 20;
fn shows_partition() = has(PARTITION + 510, "\x55\xAA") and holds((u8 @ PARTITION) in [0xEB, 0xE9]) or holds({
    let inner = Super @ PARTITION + 1024;
    is_sound(inner) and inner.group == 0 and inner.uuid != BACKUP.uuid });
require "only a backup shows an ext volume here, and another volume starts at byte {PARTITION}; --offset chooses \
    that one":
    holds(S.magic == MAGIC or S.uuid == BACKUP.uuid) or not shows_partition();

patch superblock "the superblock is damaged": is_sound(S) and not is_outvoted()
    mend "undo the damage that its checksum shows"
    { solve(S.checksum == super_checksum(S)); need(is_sound(S) and is_sealed(S)); }
    mend "restore it from a backup, and keep its state" likely "the backup is sound" { restore_layout(); }
    mend "restore it from a backup" likely "the backup is sound" {
        S.whole = BACKUP.whole;
        S.needs_recovery = S.has_journal;
        // Every backup says that the volume is mounted. That is no sign of a crash.
        S.is_unmounted = true;
        S.group = 0;
        seal_superblock();
    }
    mend "work out its wrong fields from the others" likely "they then lead to the root directory" {
        S.magic = MAGIC;
        if not S.bigalloc {
            S.log_cluster = S.log_block;
            S.clusters_per_group = S.blocks_per_group;
        }
        S.first_block = int(S.log_cluster == 0);
        if S.inodes_per_group * groups_in(S) != S.inodes and S.inodes_per_group % 8 == 0 {
            S.inodes = S.inodes_per_group * groups_in(S);
        }
        need(has_geometry(S) and explains_volume(S));
        seal_superblock();
    };

import "lost_superblock.dsl";

require "the superblock is damaged, and there is no sound backup; if you know how the volume was made, run \
    `mke2fs -S` with the same options on a copy, and repair that": S.magic == MAGIC and has_geometry(S);

label feature(bits, known) = "0x{bits & ~known:X}";
require "the volume has features that the ext spec does not cover: compat {feature(S.compatible, 0x1E3F)}; \
    use a recent e2fsck": S.compatible & ~0x1E3F == 0;
require "the volume has features that the ext spec does not cover: incompat {feature(S.incompatible, 0x3E7D6)}; \
    use a recent e2fsck": S.incompatible & ~0x3E7D6 == 0;
require "the volume has features that the ext spec does not cover: ro_compat {feature(S.read_only, 0x1F77B)}; \
    use a recent e2fsck": S.read_only & ~0x1F77B == 0;
require "the volume's checksums are of type {S.checksum_type}, which the ext spec does not cover; use a recent e2fsck":
    not CHECKSUMS or S.checksum_type == 1;
require "the volume's names are in encoding {S.encoding}, which the ext spec does not cover; use a recent e2fsck":
    not S.casefold or S.encoding <= 1 and S.encoding_flags <= 1;
require "the volume was made by the Hurd, whose inodes the ext spec does not cover; use e2fsck":
    S.creator != 1 or holds(BACKUP.creator != 1);

stage "superblock";

constraint revision "the superblock has features, but is of the first revision":
    S.revision > 0 or S.compatible | S.incompatible | S.read_only == 0;

constraint feature_mix "the superblock has features that do not go together":
    not (CHECKSUMS and S.uninit_bg or S.csum_seed and not CHECKSUMS or (WIDE or BIGALLOC) and not S.extents
        or S.casefold and S.encoding == 0 or S.meta_bg and S.resize_inode);

constraint spare_descriptors "blocks are set aside for resizing, but there is no resize inode":
    S.resize_inode or S.spare_descriptors == 0;

constraint kept_blocks "more than half of the volume is kept for the administrator":
    holds(kept_in(S) in 0..BLOCKS / 2 + 1);

fn is_extra_size(n) = n <= INODE_SIZE - 128 and n % 4 == 0;
external least_extra "the least size of an inode's extra fields is impossible":
    for INODE_SIZE > 128, not is_extra_size(S.least_extra) => S.least_extra = 32;
external wanted_extra "the wanted size of an inode's extra fields is impossible":
    for INODE_SIZE > 128, not is_extra_size(S.wanted_extra) => S.wanted_extra = 32;
external creator "the superblock names the wrong operating system": for S.creator == 1 => S.creator = BACKUP.creator;
external default_hash "the hash for new indexes is unknown": for S.dir_index, S.default_hash > 2 => S.default_hash = 1;

note external unmounted "the volume was not unmounted": S.is_unmounted = true;
pending external errors_seen "the kernel has noted errors on this volume": S.has_errors = false;

// Multi-mount protection

struct Guard size 1024 {
    magic: u32le,
    sequence: u32le,            // the host that has the volume counts it up
    interval: u16le @ 0x70,     // the most seconds between two counts
    checksum: u32le @ 0x3FC,
    body: bytes[0x3FC] @ 0,
}
const GUARD = if S.mmp and is_block(S.mmp_block) { Guard @ S.mmp_block * BLOCK } else { undefined };
const GUARD_MAGIC = 0x004D4D50;
const GUARD_IDLE = 0xFF4D4D50;
const LAST_SEQUENCE = 0xE24D4D4F;       // e2fsck writes the next one, and does not count
const GUARD_SEQUENCE = if holds(GUARD.magic == GUARD_MAGIC) { GUARD.sequence } else { GUARD_IDLE };
const GUARD_INTERVAL = min(max(max(S.mmp_interval, GUARD.interval), 5), 300);
const GUARD_WAIT = min(2 * GUARD_INTERVAL + 1, GUARD_INTERVAL + 60);

// A spec cannot wait. The command line watches `sequence`, at byte `at`, for `seconds`, and releases a dead host's
// hold.
pending constraint in_use_elsewhere
    "multi-mount protection says that a host has the volume mounted; unmount it there":
    for GUARD_SEQUENCE <= LAST_SEQUENCE, at in address(GUARD) + 4..address(GUARD) + 5,
        sequence in GUARD_SEQUENCE..GUARD_SEQUENCE + 1, seconds in GUARD_WAIT..GUARD_WAIT + 1
    => false else refuse;

pending constraint checked_elsewhere
    "multi-mount protection says that e2fsck has the volume; if no host runs it, use `tune2fs -f -E clear_mmp`":
    GUARD_SEQUENCE <= LAST_SEQUENCE or GUARD_SEQUENCE == GUARD_IDLE else refuse;

constraint guard_block "the multi-mount protection block is missing": not S.mmp or holds(GUARD.magic == GUARD_MAGIC);

external guard_checksum "the multi-mount protection block has the wrong checksum":
    for CHECKSUMS, holds(GUARD.magic == GUARD_MAGIC) => GUARD.checksum = crc32c(SEED, GUARD.body);
