// The allocation tables. The model follows the active one, which is mostly the first; its mirrors are evidence.

const LINK_BITS = min(WIDTH, 28);   // FAT32 reserves the top four bits
const END = (1 << LINK_BITS) - 1;
const LAST = END - 7;               // this and above end a chain
const BAD = END - 8;
const FREE = 0;
const FORGOTTEN = 1;                // no legal link; a repair marks with it those that no table has kept
const TABLES = if is_mirrored(B) { B.tables } else { 1 };    // those in use
const TABLE_USED = table_used(B);

set clusters = 2..CLUSTERS + 2;

fn table_start(k) = table_at(B, active_table(B) + k);

root FAT: bits(LINK_BITS, WIDTH)[CLUSTERS + 2] @ table_start(0) ref clusters null END;
root SPARE: bits(LINK_BITS, WIDTH)[CLUSTERS + 2] @ table_start(min(1, TABLES - 1));

fn table(k) = bytes[TABLE_USED] @ table_start(k);
fn cluster_at(c) = DATA + (c - 2) * CLUSTER;
fn cluster(c) = bytes[CLUSTER] @ cluster_at(c);

const TABLES_DIFFER = TABLES > 1 and table(0) != table(1);

mirror tables_agree "allocation table {k + 1} differs from the first": for k in 1..TABLES => table(k) = table(0);

// Where the tables disagree, a link to the next cluster or an end mark is believed more than anything else.
fn is_likely(link, c) = link == c + 1 or link >= LAST;
// Whether a cluster's data counts as a loss when it is given up.
fn is_allocated(c) = FAT[c] != FREE and (SPARE[c] != FREE or is_likely(FAT[c], c)) and not (free_lost and c in lost);
fn is_forgotten(c) = FAT[c] == FORGOTTEN and SPARE[c] == FORGOTTEN;
fn is_blank(c) = cluster(c)[0..16] == "\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0";

constraint half_allocated "cluster {c} is allocated in the second table only":
    for c in clusters, TABLES_DIFFER, FAT[c] == FREE, is_likely(SPARE[c], c), not is_blank(c) => FAT[c] == SPARE[c];

// A table may go on past the last cluster, and holds anything there. Only a file that lies there shows that
// the volume is longer.
const ROOM = min(min(table_size(B) * 8 / WIDTH, BAD - 1) - 2, (image_size() - DATA) / CLUSTER);

fn is_used_past_end(c) = c in CLUSTERS + 2..ROOM + 2
    and all(k in 0..TABLES => is_likely(link_in(table_start(k), WIDTH, c) & END, c));

action take_room() {
    let is_all = ROOM == (image_size() - DATA) / CLUSTER;
    set_sectors(B, (if is_all { image_size() } else { cluster_at(ROOM + 2) }) / SECTOR);
}

patch boot_size "the boot sector says that the volume ends before some of its files":
    for exists(c in CLUSTERS + 2..min(ROOM + 2, CLUSTERS + 65538), is_used_past_end(c))
    => not exists(e in entries, is_used_past_end(e.first) or holds(is_used_past_end(FAT[chain(e).last])))
    mend "let it fill the image" likely "the tables were made for that size" {
        if is_snug(table_size(B), ROOM, WIDTH, CLUSTER)
            and exists(c in CLUSTERS + 2..ROOM + 2, link_in(table_start(0), WIDTH, c) == FREE) { take_room(); }
    }
    mend "let it fill the image" guess "nothing shows where it ended" { take_room(); };

// The first two entries hold no links.

external first_entry "the table's first entry is 0x{FAT[0]:X}, not the media byte":
    for let usual = END - 0xFF + B.media, FAT[0] < END - 0xF or SPARE[0] == usual => FAT[0] = usual;

const UNMOUNTED = if WIDTH == 12 { 0 } else { 1 << (LINK_BITS - 1) };
const NO_ERRORS = UNMOUNTED >> 1;

note external second_entry "the table's second entry is 0x{FAT[1]:X}, not an end mark":
    for FAT[1] | UNMOUNTED | NO_ERRORS < LAST => FAT[1] = END;
pending external table_dirty "the table says that the volume was not unmounted":
    for FAT[1] & UNMOUNTED != UNMOUNTED => FAT[1] = FAT[1] | UNMOUNTED;

// Linux and Windows say so, each in its own place. FatFs does not.
const WAS_IN_USE = IS_EXTENDED and EXTENSION.dirty
    or FAT[1] & UNMOUNTED != UNMOUNTED and FAT[1] | UNMOUNTED | NO_ERRORS >= LAST;

external padding "the tables differ in the half byte after their last link":
    for TABLES_DIFFER, WIDTH == 12, STATED_CLUSTERS % 2 == 1, let k = TABLE_USED - 1,
        table(0)[k] >> 4 != table(1)[k] >> 4
    => table(0)[k] = table(0)[k] & 15;

fn top_byte(k, c) = (u8 @ table_start(k) + 4 * c + 3);
external reserved_bits "the reserved bits of cluster {c} are set in the first table only":
    for TABLES_DIFFER, WIDTH == 32, c in 0..CLUSTERS + 2, top_byte(0, c) > 15, top_byte(1, c) <= 15
    => top_byte(0, c) = top_byte(0, c) & 15;

set free: clusters;
rule for c in clusters, FAT[c] == FREE => c in free;
