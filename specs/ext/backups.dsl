// The backups of the superblock and the descriptors. Stale ones are legal, so only a repair that outdates them has
// them looked at. It leaves a memo (size.dsl).

action outdate_backups() { if not HAS_MEMO { note_cut(0, 0); } }

// The kernel sets these in the primary alone: extents and recovery; large files, many links and orphans.
fn is_current(copy: Super) = is_sound(copy) and same_layout(copy, S) and copy.uuid == S.uuid
    and copy.compatible == S.compatible and (copy.incompatible ^ S.incompatible) & ~0x44 == 0
    and (copy.read_only ^ S.read_only) & ~0x10022 == 0 and copy.journal_map == S.journal_map;
fn backup_in(g) = Super @ group_start(g) * BLOCK;

// A group that holds a copy of the descriptors, and each group that it describes.
view described(host) {
    for is_listed(host) and has_super(host), g in 0..min(LISTED * PER_BLOCK, GROUPS) => g;
    for not is_listed(host) and host % PER_BLOCK in [1, PER_BLOCK - 1], let first = host - host % PER_BLOCK,
        g in first..min(first + PER_BLOCK, GROUPS) => g;
}

stage "backups";

// Backups may lie on bad blocks.
note constraint backup_descriptors "the backup of the descriptors in group {host} is out of date":
    for HAS_MEMO, host in 1..GROUPS, not exists(b in group_start(host)..header_end(host), cluster_of(b) in claimed)
    => all(g in described(host) => same_places(descriptor_in(host, g), descriptor(g)));

note constraint backup_superblock "the backup of the superblock in group {g} is out of date":
    for HAS_MEMO, g in 1..GROUPS, has_super(g), not first_cluster(g) in claimed, let copy = backup_in(g)
    => is_current(copy);

note constraint backups_due "the repair may have outdated the backups": not HAS_MEMO;
