// Who owns which cluster. An allocation is flat, which means contiguous, or follows the FAT. The bitmap marks both.

const END = 0xFFFFFFFF; const BAD = 0xFFFFFFF7; const BITMAP_LEN = ceil_div(B.clusters, 8);
set clusters = 2..B.clusters + 2;
root FAT: u32le[B.clusters + 2] @ B.fat_start * B.sector ref clusters null END;
fn cluster(c) = bytes[CLUSTER] @ HEAP + (if c in clusters { c - 2 } else { undefined }) * CLUSTER;
fn start(e: Entry) = if e == ROOT { B.root_cluster } else { e.first };
fn spanned(len: u64) = if len <= B.clusters * CLUSTER { ceil_div(len, CLUSTER) } else { B.clusters + 1 };
fn needed(e: Entry) = if e == ROOT { max(1, chain(e).len) } else { spanned(e.len) };
fn is_linked(e: Entry) = holds(fold(c = e.first, _ in 0..spanned(e.len) => FAT[c]) == END);
// Where the FAT has no chain for the bitmap or the up-case table, they lie as every formatter puts them.
fn is_flat(e: Entry) = e != ROOT and if e.kind in [Bitmap, UpCase] { not is_linked(e) }
    else { e.general_flags & 2 > 0 };
walk chain(Entry) over c in clusters step FAT[c] until FAT[c] == END;
view extent(e: Entry) { for e.first >= 2, c in e.first..min(e.first + spanned(e.len), B.clusters + 2) => c; }
view run(e: Entry) { for is_flat(e), c in extent(e) => (c - e.first, c); for (i, c) in chain(e) => (i, c); }

relation tables(kind: int, entry: Entry);
relation owners(file: Entry, data: Entry);
set used: clusters repeated shared; set marked: clusters;
const USUAL_TABLE = 2 + spanned(BITMAP_LEN);
fn is_summed(e: Entry) = e.len in 2..1 << 18 and add(32, 0, table(e)[0..e.len]) == e.table_sum;
fn bit(c, k) = (bits(1)[8 * CLUSTER] @ address(cluster(c)))[k];
// No checksum covers the bitmap. Away from its usual place it must have a chain, and mark itself and the root.
fn is_bitmap(e: Entry) = e.len in BITMAP_LEN..BITMAP_LEN + (1 << 25)
    and (e.first == 2 or is_linked(e) and all(c in [e.first, B.root_cluster] => (bit(e.first, c - 2) ?? 1) == 1));
rule for (c, ROOT) in listings, e in slots(c), e.kind in [Bitmap, UpCase], e not in files,
    holds(if e.kind == Bitmap { is_bitmap(e) } else { e.first == USUAL_TABLE and e.len == 5836 or is_summed(e) })
    => (e.kind, e) in tables;
rule (ROOT, ROOT) in owners;
rule for (_, e) in tables => (e, e) in owners;
rule for f in files => (f, part(f, 1)) in owners;
rule for f in files, k in 2 + part(f, 1).name_parts..f.count + 1, f not in broken, let e = part(f, k), e.kind >= Vendor,
    e.flags & 1 != 0 => (f, e) in owners;
rule for f in optional, k in 0..f.count + 1, let e = part(f, k), e.general_flags & 1 != 0 => (f, e) in owners;
rule for (_, e) in owners, start(e) != 0, not is_flat(e) => chain(e) from start(e);
view taken(e: Entry) { for (_, c) in run(e) => c; for holds(chain(e).end == joined) => FAT[chain(e).last] ?? start(e); }
rule for (_, e) in owners, c in taken(e) => c in used;
view bitmap() { for size(Kind.Bitmap.tables) == 1, (i, c) in run(Kind.Bitmap.tables), let n = 8 * CLUSTER,
    k in 0..min(n, B.clusters - n * i) => (2 + n * i + k, bit(c, k)); }
rule for (c, mark) in bitmap(), mark == 1 => c in marked;

// A shared cluster stays with the owner whose entry and chain are intact, and then with the one that was written last.
relation claims(cluster: int, data: Entry, merit: int); set beaten: Entry;
fn standing(f: Entry, e: Entry, c) = if f == ROOT and c == B.root_cluster { 7 }
    else if f in unsealed { int(e.len == e.valid_len) }
    else if if (f, e) in folders { not may_list(c) } else { is_tidy(c) and has_files(c) } { 0 }
    else if f == ROOT { 4 } else if f not in files { 2 } else if is_flat(e) { 6 } else { 5 * int(is_linked(e)) };
rule for size(shared) > 0, (f, e) in owners, c in taken(e), c in shared
    => (c, e, standing(f, e, c) << 32 | (u32le @ address(f) + 12)) in claims;
fn loses(e: Entry, c) = c in shared
    and exists((c, e, own) in claims, (c, other, merit) in claims, merit > own or merit == own and other < e);
rule for (c, e, _) in claims, loses(e, c) => e in beaten;
