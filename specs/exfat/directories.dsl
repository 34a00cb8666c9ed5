// Directories: entries of 32 bytes. A file is a set of them, which may run on into the next cluster.

enum Kind { End, Unused, Bitmap = 0x81, UpCase, Label, File = 0x85, Padding = 0xA1, Stream = 0xC0, Name, Vendor = 0xE0 }
struct Entry size 32 {
    kind: u8 enum Kind, in_use: flag(kind, 7), first: u32le @ 20, len: u64le, bytes: bytes[32] @ 0,
    count: u8 @ 1, checksum: u16le, attributes: u16le, is_directory: flag(attributes, 4),   // in a primary entry
    flags: u8 @ 1, name_len: u8 @ 3, name_hash: u16le, valid_len: u64le @ 8, table_sum: u32le @ 4,
    is_optional = kind in 0xA0..0xC0, general_flags = if is_optional { attributes } else { flags },
    cluster = (address(self) - HEAP) / CLUSTER + 2, name_parts = ceil_div(name_len, 15),
}
const ROOT = Entry @ 0;     // the root has no entry, so the boot sector stands in
fn slots(c) = records(Entry, cluster(c));
view entries(d: Entry) { for (i, c) in run(d), (c, d) in listings, k in 0..CLUSTER / 32
    => (i * CLUSTER + 32 * k, slots(c)[k]); }

// The entry `k` places after `e`, in a directory that is flat or follows the FAT.
fn ahead(e: Entry, k, flat: bool) = { let at = (address(e) - HEAP & CLUSTER - 1) + 32 * k;
    Entry @ (if flat or at < CLUSTER { address(e) + 32 * k }
        else { address(cluster(fold(c = e.cluster, _ in 0..at / CLUSTER => FAT[c]))) + at % CLUSTER }) };
fn part(f: Entry, k) = ahead(f, k, f.cluster in flat_listed);
stream rest(f: Entry, flat: bool) over k count f.count => ahead(f, k + 1, flat).bytes;
fn sum_in(f: Entry, flat: bool) = add(16, add(16, add(16, 0, f.bytes[0..2]), f.bytes[4..32]), rest(f, flat));
fn set_sum(f: Entry) = sum_in(f, f.cluster in flat_listed);

// Two of its first three entries are enough to know a damaged set by.
fn starts_file(f: Entry, flat: bool) = f.kind not in [Stream, Name] and holds({ let s = ahead(f, 1, flat);
    let signs = int(f.kind == File) + int(s.kind == Stream) + int(holds(ahead(f, 2, flat).kind == Name));
    signs == 3 or signs == 2 and (f.count in 2..19 or s.len == s.valid_len) });
fn is_tidy(c) = holds(all(e in slots(c)[0..16] => e.kind & 0x7F in [0..4, 5, 0x40, 0x41, 0x60, 0x61]));
fn has_files(c) = holds(exists(e in slots(c)[0..CLUSTER / 32 - 2], e.kind == File, starts_file(e, true)));
fn may_list(c) = is_tidy(c) or has_files(c);

relation folders(file: Entry, data: Entry);
relation listings(cluster: int, folder: Entry);
set flat_listed: clusters; set files: Entry; set unsealed: Entry; set broken: Entry; set optional: Entry;
walk tree(Entry) over c in clusters step FAT[c] until FAT[c] == END;
rule (ROOT, ROOT) in folders;
rule for (_, d) in folders, not is_flat(d) => tree(d) from start(d);
rule for (_, d) in folders, c in tree(d) => (c, d) in listings;
rule for (_, d) in folders, is_flat(d), c in extent(d),
    (c - d.first) * CLUSTER < d.valid_len or may_list(c) and slots(c)[0].kind != End => (c, d) in listings;
rule for (c, d) in listings, is_flat(d) => c in flat_listed;
rule for (c, d) in listings, let flat = is_flat(d), f in slots(c), f.kind not in [Stream, Name], starts_file(f, flat)
    => f in files;
// File data is not read as entries on the word of one bit.
rule for (c, up) in listings, let flat = is_flat(up), f in slots(c), f.is_directory, starts_file(f, flat),
    let d = ahead(f, 1, flat), may_list(d.first) or holds(sum_in(f, flat) == f.checksum)
    => (f, d) in folders;
rule for f in files, not holds(f.checksum == set_sum(f)) => f in unsealed;
rule for f in files, not is_whole(f) => f in broken;
rule for (c, _) in listings, e in slots(c), e.is_optional, e not in files,
    holds(e.checksum == set_sum(e)) or e.kind == Padding and e.count == 0 => e in optional;

fn is_listed(e: Entry) = holds(size(e.cluster.listings) > 0);
fn parent(e: Entry) = first((e.cluster, d) in listings => d);
label folder_path(d: Entry) = if d == ROOT { "" } else { path(first((f, d) in folders => f)) };
label shown(f: Entry) = if holds(name(f)[0] != 0) { utf16(name_text(f)) } else { "(no name)" };
label path(f: Entry) = if f in files { "{folder_path(parent(f))}/{shown(f)}" }
    else if f == ROOT { "/" } else { "the {f.kind} entry" };
