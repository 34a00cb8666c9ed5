// What must hold, in the order of repair, and what a repair must keep.

fn is_whole(f: Entry) = holds({ let s = part(f, 1); f.kind == File and s.kind == Stream and s.name_parts in 1..f.count
    and all(k in 2..f.count + 1 => part(f, k).kind == Name or k > 1 + s.name_parts and part(f, k).kind >= Vendor)
    and (part(f, f.count).cluster == f.cluster or is_listed(part(f, f.count))) });
fn is_folder(f: Entry) = { let s = part(f, 1);
    if f.is_directory { s.len == 0 or may_list(s.first) }
    else { s.len != 0 and s.len & CLUSTER - 1 == 0 and is_tidy(s.first) and has_files(s.first) } };
fn is_allocated(f: Entry, e: Entry) =
    e not in beaten and (not f.is_directory or f not in files or e.len & CLUSTER - 1 == 0)
    and if needed(e) == 0 { e.first == 0 } else if is_flat(e) { e.first in 2..B.clusters + 3 - needed(e) }
    else { holds(chain(e).end == stop and chain(e).len == needed(e)) };
// While entries are lost, they may be the rest of a folder whose chain ends in data, or of a root that is full.
fn listing_len(d: Entry) = 1 + (last((i, c) in chain(d), may_list(c) => i) ?? 0);
set astray: Entry;
rule for (f, d) in folders, f not in broken, not is_flat(d), not is_allocated(f, d) or size(lost_folders) > 0
    and (listing_len(d) < chain(d).len or d == ROOT and count(_ in rests(f, d)) == 1) => d in astray;

stage "bitmap"; constraint has_bitmap "the root names {size(Kind.Bitmap.tables)} bitmaps":
    size(Kind.Bitmap.tables) == 1;
stage "fields"; constraint true_fields "the checksum of {path(f)} asks for {value} at byte {at} of its entries":
    for f in unsealed, f not in broken, (at, width, value) in rivals(f) => sum_with(f, at, width, value) != f.checksum;
stage "sets"; constraint whole_set "the entries of {path(f)} are of the wrong kinds, or too few":
    for f in files, size(astray) == 0 or parent(f) not in astray
    => f not in broken and (f not in unsealed or f.is_directory == is_folder(f));
stage "allocations"; constraint allocation "{path(f)} has other clusters than its size needs, or another's":
    for (f, e) in owners, f not in broken
    => e not in astray and is_allocated(f, e) or e not in beaten and holds(chain(e).end == joined);
stage "case"; constraint has_up_case "the up-case table is missing or damaged":
    size(Kind.UpCase.tables) == 1 and holds(exists((Kind.UpCase, e) in tables, is_summed(e)));
stage "links"; constraint lost_link "the unowned chain at cluster {c} has no end":
    for c in followers => FAT[c] == END or FAT[c] in lost and (c in links or FAT[c] > c);
stage "folders"; constraint lost_folder "nothing owns the folder at cluster {h}": for h in lost_folders => h in named;
stage "data"; pending constraint lost_data "nothing owns the data at cluster {h}": for h in heads => not has_data(h);
stage "names"; unique same_name "{path(f)} has the name of another file":
    for f in files, f not in broken => (parent(f), folded(f));

// A folder is looked at closely only if its sets do not add up to its entries in use.
set untidy: Entry; set members: Entry;
fn is_special(d: Entry, e: Entry) = d == ROOT and ((e.kind, e) in tables or e.kind == Label and e.count <= 11);
fn starts_set(e: Entry) = e in files or e in optional;
rule for (_, d) in folders, sum((_, e) in entries(d), e.in_use, not is_special(d, e)
    => if starts_set(e) { -e.count } else { 1 }) != 0 => d in untidy;
rule for d in untidy, (_, f) in entries(d), starts_set(f), k in 0..f.count + 1, defined(part(f, k))
    => part(f, k) in members;
fn end_mark(d: Entry) = min((at, e) in entries(d), e.kind == End => at) ?? 1 << 62;
external stray_entry "{folder_path(d)}/ has an entry that is part of no set": for d in untidy, let end = end_mark(d),
    (at, e) in entries(d), at < end, e not in members, not is_special(d, e) => e.in_use = false;
external early_end "{folder_path(d)}/ has entries after its end mark": for (_, d) in folders, let end = end_mark(d),
    let last = max((at, e) in entries(d), at > end, e.in_use, e in files or is_special(d, e) => at) ?? 0, last > end,
    (at, e) in entries(d), at < last, e.kind == End => e.kind = Unused;

external legal_name "the name of {path(f)} has a forbidden character":
    for f in files, f not in broken, u in name(f), u in [0..32, '"', '*', '/', ':', '<', '>', '?', '\\', '|']
    => u = '_';
external dot_name "{path(f)} has a reserved name":
    for f in files, f not in broken, len(name(f)) in 1..3, all(u in name(f) => u == '.') => name(f)[0] = '_';
external name_end "the name of {path(f)} goes on past its length":
    for f in files, f not in broken, let n = part(f, 1).name_len, n % 15 != 0
    => (u16le @ name_bytes(f)[2 * n..2 * n + 2]) = 0;
external valid_len "{path(f)} has more valid bytes than bytes":
    for (f, e) in owners, e.kind == Stream, e.valid_len > e.len => e.valid_len = e.len;
external empty_run "{path(f)} is empty, but flat": for (f, e) in owners, e.kind == Stream, e.len == 0, e.flags == 3
    => e.flags = 1;
external name_hash "the name of {path(f)} does not match its hash":
    for f in files, f not in broken => part(f, 1).name_hash = name_hash(f);
external set_checksum "the entries of {path(f)} do not match their checksum":
    for f in unsealed, f not in broken => f.checksum = set_sum(f);
external table_chain "the FAT has no chain for {path(e)}":
    for (_, e) in tables, is_flat(e), c in extent(e) => FAT[c] = if c + 1 < e.first + needed(e) { c + 1 } else { END };
external fat_header "the FAT's entry {k} is 0x{FAT[k]:X}": for k in 0..2, FAT[k] >> 8 != END >> 8
    => FAT[k] = END - 7 + 7 * k;
external in_bitmap "cluster {c} is in use, but marked as free": for (c, mark) in bitmap(), c in used => mark = 1;
pending external leaked "cluster {c} is marked, but not in use": for size(lost) > 0, (c, mark) in bitmap(), c in lost
    => mark = 0;

fn true_len(f: Entry, e: Entry) =
    min(if f in unsealed and not is_allocated(f, e) { min(e.valid_len, e.len) } else { e.len }, B.clusters * CLUSTER);
// A crash in the midst of a rename leaves two entries for one file.
fn is_second(f: Entry, e: Entry) = e in beaten and f in files and f not in unsealed
    and exists((e.first, other, _) in claims, (g, other) in owners, g != f,
        other.bytes[20..32] == e.bytes[20..32], g.bytes[8..12] == f.bytes[8..12]);
asset "{path(f)}": for (f, e) in owners, f in files, e == part(f, 1), not is_second(f, e)
    => size (if (f, e) in folders { CLUSTER } else { true_len(f, e) }) named (name(f))
    holds for (f, e) not in folders, (i, c) in run(e), i * CLUSTER < true_len(f, e), not loses(e, c) => cluster(c);
asset "the unowned data at cluster {h}": for h in heads, h not in lost_folders, has_data(h)
    => size stray_len(h) * CLUSTER holds for c in stray(h), c in lost => cluster(c);
