// Directories: arrays of 32-byte slots, each free, an entry, or a part of a long name.

struct Slot size 32 {
    name: bytes[11],
    attributes: u8,
    is_volume: flag(attributes, 3),
    is_directory: flag(attributes, 4),
    case: u8,
    is_encrypted: flag(case, 0),
    has_no_short_name: flag(case, 5),   // unless it is encrypted
    created_tenths: u8,
    created_time: u16le,
    created_date: u16le,
    read_date: u16le,
    first_high: u16le,
    written_time: u16le,
    written_date: u16le,
    first_low: u16le,
    size: u32le,
    first: join(first_low, first_high if WIDTH == 32) ref clusters null 0,

    // The same bytes as a part of a long name
    mark: u8 @ 0,
    part: bits(mark, 0, 6),
    begins: flag(mark, 6),
    units1: bytes[10] @ 1,
    name_sum: u8 @ 13,
    units2: bytes[12] @ 14,
    units3: bytes[4] @ 28,

    whole: bytes[32] @ 0,
}

const UNUSED = 0;       // this slot and all after it
const DELETED = 0xE5;
const LONG = 0x0F;
const DOT = ".          ";
const DOT_DOT = "..         ";

// The root has no entry of its own, so the boot sector stands in for one.
const ROOT = Slot @ 0;
const ROOT_SLOTS = B.root_slots;
const FIXED_ROOT = table_at(B, B.tables);

// What a slot is

fn is_free(s: Slot) = s.mark == UNUSED or s.mark == DELETED;

// Short names hold no zero bytes, and long names no cluster. So either is known when its attributes are damaged.
fn is_long(s: Slot) = s.attributes == LONG and (s.first_low == 0 or s.name[2] < ' ' or s.size > VOLUME)
    or s.first_low == 0 and s.part in 1..21 and s.name[1] != 0 and s.name[2] == 0
        and (s.name[3] != 0 and s.name[4] == 0 or s.name[5] == 0xFF and s.name[6] == 0xFF);

// Likewise a dot entry is known by its place and its target when its name is damaged.
fn is_dot(s: Slot) = s.name == DOT or s.name == DOT_DOT
    or s.is_directory and address(s) >= DATA and offset_in_cluster(s) < 64 and {
        let head = first_slot(cluster_of(s));
        head.first == cluster_of(s) and (s == head or head.name == DOT and count(b in s.name, b == ' ') >= 5)
    };

fn is_date(d) = d == 0 or d & 31 != 0 and (d >> 5) & 15 in 1..13;

// Damage to a few bytes spoils at most three of these; random bytes spoil most.
fn oddities(s: Slot) =
    int(not has_legal_name(s)) + int(s.attributes >= 0x40) + int(s.case & ~0x18 != 0)
    + int(s.first == 1 or s.first >= STATED_CLUSTERS + 2) + int(s.size > VOLUME) + int(s.is_directory and s.size != 0)
    + int(not is_date(s.created_date)) + int(not is_date(s.read_date)) + int(not is_date(s.written_date))
    + int(s.written_time >> 11 >= 24);

// In a sector of junk, a slot that is only a little odd is junk too. Repairing it as an entry would write
// into what may be a file's data.
fn is_junk(s: Slot) = not has_sound_core(s) and not is_workable(s) and (oddities(s) >= 4 or oddities(s) >= 2
    and count(t in Slot[16] @ address(s) & ~511, not is_free(t), not is_long(t), oddities(t) >= 4) >= 3);

// Dates count for nothing against these.
fn has_sound_core(s: Slot) = s.attributes < 0x40 and s.case & ~0x18 == 0
    and s.size <= (if s.is_directory { 0 } else { VOLUME }) and has_legal_name(s);

// Readers look at no more than this, and some writers keep things of their own in the other fields.
fn is_workable(s: Slot) = (has_legal_name(s) or s.case == 0x20) and if s.first == 0 { s.size == 0 } else {
    s.first in clusters and if s.is_directory { s.size == 0 }
        else { s.size <= VOLUME and if s.size <= CLUSTER { FAT[s.first] >= LAST } else { FAT[s.first] in clusters } }
};

// Where a slot is

fn cluster_of(s: Slot) = (address(s) - DATA) / CLUSTER + 2;
fn offset_in_cluster(s: Slot) = (address(s) - DATA) & (CLUSTER - 1);
fn first_slot(c) = if c in clusters { Slot @ cluster_at(c) } else { undefined };
fn beside(s: Slot, n) = Slot @ address(s) + 32 * n;
fn parent(s: Slot) = if address(s) < DATA { ROOT } else { chain.owner(cluster_of(s)) };

fn after(s: Slot) =
    if address(s) < DATA { if address(s) + 32 < FIXED_ROOT + 32 * ROOT_SLOTS { beside(s, 1) } else { undefined } }
    else if offset_in_cluster(s) + 32 < CLUSTER { beside(s, 1) }
    else { first_slot(FAT[cluster_of(s)]) };

fn before(s: Slot) =
    if address(s) < DATA { if address(s) > FIXED_ROOT { beside(s, -1) } else { undefined } }
    else if offset_in_cluster(s) > 0 { beside(s, -1) }
    else { Slot @ cluster_at(chain.before(cluster_of(s))) + CLUSTER - 32 };

fn starts_with_dot(c) = holds(first_slot(c).name == DOT and first_slot(c).first == c);
fn parent_link(c) = beside(first_slot(c), 1).first;

// File data is not read as slots on the word of one bit.
fn is_folder(e: Slot) = e.is_directory and e.first != 0 and (e.size == 0 or starts_with_dot(e.first));

// A crash can come before a folder's new cluster is cleared. What a deleted file left there is not the folder's.
view slots_from(c, first) { for s in Slot[CLUSTER / 32 - first] @ cluster_at(c) + 32 * first, not is_free(s) => s; }

fn has_entries_from(c, first) = exists(s in slots_from(c, first), oddities(s) == 0 or s.first != 0 and is_workable(s));
fn cleared_sectors(c) = min(k in 1..CLUSTER / 512, beside(first_slot(c), 16 * k - 1).mark == UNUSED => k);
fn is_half_cleared(c) = WAS_IN_USE and holds(FAT[c] >= LAST
    and exists(_ in slots_from(c, 16 * cleared_sectors(c))) and not has_entries_from(c, 16 * cleared_sectors(c)));
fn own_slots(c) = if is_half_cleared(c) { 16 * cleared_sectors(c) } else { CLUSTER / 32 };

// The tree

set folders: Slot;
set entries: Slot;
set long_slots: Slot;
set junk_slots: Slot;
set misplaced_dots: Slot;
set gapped: Slot;                   // folders with something after an end mark
set cut_short: Slot;                // those where it is in use
relation areas(folder: Slot, at: int, slots: int);

rule ROOT in folders;
rule for e in entries, e.is_directory, is_folder(e) => e in folders;

rule for WIDTH < 32 => (ROOT, FIXED_ROOT, ROOT_SLOTS) in areas;
rule for d in folders, c in chain(d) => (d, cluster_at(c), own_slots(c)) in areas;

rule for (d, at, n) in areas, s in Slot[n] @ at, not is_free(s), is_long(s) => s in long_slots;
rule for (d, at, n) in areas, s in Slot[n] @ at, not is_free(s), not is_long(s), not is_dot(s), oddities(s) < 2
    => s in entries;
rule for (d, at, n) in areas, s in Slot[n] @ at, not is_free(s), not is_long(s), not is_dot(s), oddities(s) >= 2,
    not is_junk(s)
    => s in entries;
rule for (d, at, n) in areas, s in Slot[n] @ at, not is_free(s), not is_long(s), not is_dot(s), oddities(s) >= 2,
    is_junk(s)
    => s in junk_slots;
rule for (d, at, n) in areas, s in Slot[n] @ at, not is_free(s), not is_long(s), is_dot(s),
    d == ROOT or address(s) - cluster_at(d.first) not in 0..64
    => s in misplaced_dots;
rule for (d, at, n) in areas, s in Slot[n] @ at, s.mark != UNUSED, address(s) > at, beside(s, -1).mark == UNUSED
    => d in gapped;
rule for (d, at, n) in areas, let s = Slot @ at + 32 * (n - 1), s.mark == UNUSED, holds(after(s).mark != UNUSED)
    => d in gapped;
rule for d in gapped, last_in_use(d) > min((d, at, n) in areas, s in Slot[n] @ at, s.mark == UNUSED => position(d, s))
    => d in cut_short;

fn last_in_use(d: Slot) = if exists((d, at, n) in areas, s in Slot[n] @ at, not is_free(s))
    { max((d, at, n) in areas, s in Slot[n] @ at, not is_free(s) => position(d, s)) } else { 0 };

fn position(d: Slot, s: Slot) =
    if address(s) < DATA { address(s) }
    else { min((i, c) in chain(d), c == cluster_of(s) => i) * CLUSTER + offset_in_cluster(s) };

// With the wrong geometry every repair would land on file data. One folder that names its own cluster proves it
// right, though cluster 2 says nothing of the size of a cluster.
fn has_folder_from(least) = exists(d in folders, d != ROOT, d.first >= least, starts_with_dot(d.first))
    or exists(h in stray_folders, h >= least);
fn is_displaced(d: Slot) = exists(k in -256..256, let s = Slot @ cluster_at(d.first) + 512 * k,
    holds(s.name == DOT and s.first == d.first));
fn has_header(k) = (u16le @ table_start(k)) >= 0xFFF0;

// Blank space would pass for an empty volume.
fn tables_are_elsewhere() = size(entries) == 0 and not has_header(0) and not has_header(TABLES - 1)
    and exists(k in 1..129, is_table_start(512 * k));

view dotless_folders() { for d in folders, d != ROOT, not is_cut_off(d.first), not starts_with_dot(d.first) => d; }
fn folders_disagree() = count(d in dotless_folders(), not holds(is_blank(d.first))) >= 2
    or exists(d in dotless_folders(), is_displaced(d));
fn tables_disagree() = WIDTH < 32 and (bytes[3] @ FIXED_ROOT) == table(0)[0..3] and has_header(TABLES)
    or not has_header(TABLES - 1) and size(stray_heads) + size(junk_slots) > 0 and size(entries) <= size(junk_slots);
fn root_disagrees() = WIDTH < 32 and size(junk_slots) > 0
    and (size(junk_slots) > 16 or ROOT_SLOTS not in [112, 224, 512]);
fn misfits(unit) = count(e in entries, not e.is_directory, e.size != 0, chain(e).end == stop,
    chain(e).len != ceil_div(e.size, unit));
fn sizes_disagree() = misfits(CLUSTER) >= (if table_size(B) > 2 * TABLE_USED + CLUSTER { 1 } else { 2 })
    and not exists(e in entries, chain(e).len > 1, chain(e).len == needed(e))
    and exists(k in 0..8, let unit = SECTOR << k, (VOLUME - DATA) / unit <= table_size(B) * 8 / 12,
        2 * misfits(unit) < misfits(CLUSTER));

constraint geometry "the folders and tables are not where the boot sector says, so its geometry must be wrong; \
    {forget_boot()}":
    has_folder_from(3) or not (folders_disagree() or sizes_disagree()
        or not has_folder_from(2) and (tables_disagree() or tables_are_elsewhere() or root_disagrees()))
    else refuse;

pending constraint half_cleared "{path(d)} has a cluster that was not cleared to its end":
    for WAS_IN_USE, d in folders, c in chain(d) => not is_half_cleared(c);

constraint junk "{path(parent(s))} has a slot that is not an entry": for s in junk_slots => false;
constraint misplaced_dot "{path(parent(s))} has a dot entry in the wrong place": for s in misplaced_dots => false;
constraint hidden_entries "{path(d)} has entries after its end mark": for d in cut_short => false;

asset "an unreadable entry in {path(parent(s))}, at byte {s},": for s in junk_slots => size 32 holds s.whole;
