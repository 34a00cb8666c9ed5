// The allocation tables. The model follows the first; the others are evidence.

const LINK_BITS = min(WIDTH, 28);   // FAT32 reserves the top four bits
const END = (1 << LINK_BITS) - 1;
const LAST = END - 7;               // this and above end a chain
const BAD = END - 8;
const FREE = 0;
const TABLES = B.tables;
const TABLE_USED = table_used(B);

set clusters = 2..CLUSTERS + 2;

root FAT: bits(LINK_BITS, WIDTH)[CLUSTERS + 2] @ table_at(B, 0) ref clusters null END;
root SPARE: bits(LINK_BITS, WIDTH)[CLUSTERS + 2] @ table_at(B, min(1, TABLES - 1));

fn table(k) = bytes[TABLE_USED] @ table_at(B, k);
fn cluster_at(c) = DATA + (c - 2) * CLUSTER;
fn cluster(c) = bytes[CLUSTER] @ cluster_at(c);

const TABLES_DIFFER = TABLES > 1 and table(0) != table(1);

mirror tables_agree "allocation table {k + 1} differs from the first": for k in 1..TABLES => table(k) = table(0);

// Where the tables disagree, a link to the next cluster or an end mark is believed more than anything else.
fn is_likely(link, c) = link == c + 1 or link >= LAST;
fn is_allocated(c) = FAT[c] != FREE and (SPARE[c] != FREE or is_likely(FAT[c], c));
fn is_blank(c) = cluster(c)[0..16] == "\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0";

// Some links in a stretch of junk look right by chance, so the stretch is judged as a whole.
fn is_wild(link) = link == 1 or link in CLUSTERS + 2..BAD;
view stretch(k) { for c in max(32 * k, 2)..min(32 * k + 32, CLUSTERS + 2) => c; }

evidence table_junk "the first table holds junk from cluster {32 * k} on":
    for TABLES_DIFFER, k in 0..ceil_div(CLUSTERS + 2, 32), count(c in stretch(k), is_wild(FAT[c])) >= 3
    => exists(c in stretch(k), is_wild(SPARE[c]))
    mend "take that stretch from the second table" likely "the second table has only possible links there"
    { for c in stretch(k) { FAT[c] = SPARE[c]; } };

constraint half_allocated "cluster {c} is allocated in the second table only":
    for c in clusters, TABLES_DIFFER, FAT[c] == FREE, is_likely(SPARE[c], c), not is_blank(c) => FAT[c] == SPARE[c];

// The first two entries hold no links.

external first_entry "the table's first entry is 0x{FAT[0]:X}, not the media byte":
    for FAT[0] < END - 0xF => FAT[0] = END - 0xFF + B.media;

const UNMOUNTED = if WIDTH == 12 { 0 } else { 1 << (LINK_BITS - 1) };
const NO_ERRORS = UNMOUNTED >> 1;

note external second_entry "the table's second entry is 0x{FAT[1]:X}, not an end mark":
    for FAT[1] | UNMOUNTED | NO_ERRORS < LAST => FAT[1] = END;
pending external table_dirty "the table says that the volume was not unmounted":
    for FAT[1] & UNMOUNTED != UNMOUNTED => FAT[1] = FAT[1] | UNMOUNTED;

fn top_byte(k, c) = (u8 @ table_at(B, k) + 4 * c + 3);
external reserved_bits "the reserved bits of cluster {c} are set in the first table only":
    for TABLES_DIFFER, WIDTH == 32, c in 0..CLUSTERS + 2, top_byte(0, c) > 15, top_byte(1, c) <= 15
    => top_byte(0, c) = top_byte(0, c) & 15;

set free: clusters;
rule for c in clusters, FAT[c] == FREE => c in free;

// A cluster that looks free may belong to a file in a folder that is not yet rescued. Blank ones at the
// end of the volume are the least likely to.
fn from_end(k) = CLUSTERS + 1 - k;
fn is_spare(c) = c in free and SPARE[c] == FREE and not c in chain;

pool free_clusters "free clusters" = for k in 0..CLUSTERS, let c = from_end(k), is_spare(c) => c;
pool spare_clusters "blank clusters" = for k in 0..min(CLUSTERS, 1024), let c = from_end(k), is_spare(c), is_blank(c) => c
    grow { let c = take free_clusters; give c; };
