// Inode tables that no descriptor leads to. An inode does not hold its own number, but a directory's first block does,
// and a checksum covers it. From the number follows where the table starts.

// The register that so many zero bytes turn into this one.
fn crc32c_before(register, zeros) =
    fold(r = register, _ in 0..8 * zeros => if r >> 31 == 1 { (r ^ 0x82F63B78) << 1 | 1 } else { r << 1 });

fn looks_used(n: Inode) = is_kind(n.kind) and n.links > 0 and n.deleted_at == 0 and n.changed_at != 0
    and n.fragment == 0 and not is_junk(n);
fn holds_inodes(b) = holds(exists(k in 0..BLOCK / INODE_SIZE => looks_used(Inode @ b * BLOCK + k * INODE_SIZE)));

fn own_number(n: Inode) =
    if n.kind == Directory and not n.is_inline and is_dot(Entry @ block_of(n, 0) * BLOCK)
        { word(block_of(n, 0) * BLOCK) }
    else if CHECKSUMS and has_long_sum(n) and address(n) % BLOCK == 0
        { crc32c_before(inode_error(0, n), 8 + INODE_SIZE) }
    else { undefined };

// With flex_bg, the tables of several groups lie together from the first of them on.
const FLEX_GROUPS = if FLEX_BG { 1 << S.log_flex } else { 1 };
fn flex_leader(g) = g - g % FLEX_GROUPS;
fn usual_host(g) = min(flex_leader(g) + (g % FLEX_GROUPS) * (TABLE_BLOCKS + 2) / GROUP_BLOCKS, g);

// The journal holds copies of inodes, in order too.
fn may_be_table(g, b) = may_hold(g, b, TABLE_BLOCKS) and not exists(x in b..b + TABLE_BLOCKS => is_log_head(x * BLOCK));

// The inodes in one group's blocks that show whose they are: their group, and where its table would start.
view sightings_in(host) {
    for b in header_end(host)..min(group_end(host) + TABLE_BLOCKS, BLOCKS), k in 0..BLOCK / INODE_SIZE,
        let n = Inode @ b * BLOCK + k * INODE_SIZE, holds(looks_used(n)), let i = own_number(n) ?? 0, i in inodes,
        let start = address(n) - (i - 1) % GROUP_INODES * INODE_SIZE, start % BLOCK == 0
    => (group_of(i), start / BLOCK, i);
}

// Most inodes decide, and then the earliest place.
fn merit(inodes_seen, b) = min(inodes_seen, 0x7FFF) << 48 | low_bits(48) - b;
fn place_of(merit) = low_bits(48) - (merit & low_bits(48));

// The journal's inode lies in the first table, so that one is needed before the replay.
relation first_sightings(table: int, inode: int);
rule for not has_table(0), (g, b, i) in sightings_in(0), g == 0 => (b, i) in first_sightings;
set first_sites: int;
rule for (b, _) in first_sightings => b in first_sites;

patch first_table "the descriptor of group 0 does not lead to its inode table, which lies at block {b}":
    for not has_table(0), let b = place_of(max(site in first_sites, may_be_table(0, site)
        => merit(count((site, _) in first_sightings), site))) ?? 0
    => b == 0
    mend "point to it" likely "the inodes there show their numbers" { descriptor(0).table = b; };

fn has_own_table(g) = {
    let d = descriptor(g);
    has_table(g) and (is_settled(g, d.table, TABLE_BLOCKS) or looks_like_table(d.table)
        and not exists(h in 0..g, has_table(h), descriptor(h).table - d.table in 1 - TABLE_BLOCKS..TABLE_BLOCKS))
};

// A place may be possible and still wrong: the inodes that the descriptor counts are not there.
fn lacks_inodes(g) = if g == 0 { not ROOT in directories }
    else { descriptor(g).free_inodes < GROUP_INODES
        and not exists(i in first_inode_of(g)..first_inode_of(g + 1), i in live) };

set searched: groups;
set tableless: groups;
rule for g in groups, not has_own_table(g) or lacks_inodes(g) and not is_vouched(descriptor(g), g)
    and not holds(best_spare(g).table == descriptor(g).table) => g in tableless;
rule for g in tableless, host in [g, usual_host(g), usual_host(g) + 1], host <= g => host in searched;

relation sightings(group: int, table: int, inode: int);
rule for host in searched, (g, b, i) in sightings_in(host), g in tableless => (g, b, i) in sightings;
relation sites(group: int, table: int);
rule for (g, b, _) in sightings => (g, b) in sites;

// Blocks that files claim hold only copies.
fn found_table(g) = place_of(max((g, b) in sites, may_be_table(g, b),
    not exists(c in cluster_of(b)..cluster_after(b, TABLE_BLOCKS), c in claimed),
    not exists(h in groups, not h in tableless, descriptor(h).table - b in 1 - TABLE_BLOCKS..TABLE_BLOCKS)
    => merit(count((g, b, _) in sightings), b)));
