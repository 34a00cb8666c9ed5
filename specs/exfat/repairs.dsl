// Evidence that only this format has, and the repairs that need room.

// The checksum of a set is weak, so it only confirms a value that something else points to.
fn set_byte(f: Entry, i) = part(f, i / 32).bytes[i % 32];
fn sum_with(f: Entry, at, width, value: u64) = fold(a = 0, i in 0..32 * (f.count + 1) => if i in 2..4 { a }
    else { turn(16, a, if i - at in 0..width { value >> 8 * (i - at) & 255 } else { set_byte(f, i) }) });
fn written_len(f: Entry, parts) =
    first(i in 0..15 * parts, records(u16le, part(f, 2 + i / 15).bytes)[1 + i % 15] == 0 => i) ?? 15 * parts;
fn is_adrift(f: Entry) = not is_allocated(f, part(f, 1)) or part(f, 1).first not in marked;
view rivals(f: Entry) {
    for let s = part(f, 1), s.len != s.valid_len, at in [40, 56] => (at, 8, if at == 40 { s.len } else { s.valid_len });
    for is_adrift(f), h in heads => (52, 4, u64(h));
    for is_adrift(f), n in [0, 1, 3], n < 3 or part(f, 1).len > 0
        => (if n == 0 { 52 } else { 33 }, if n == 0 { 4 } else { 1 }, u64(n));
    (35, 1, u64(written_len(f, f.count - 1)));
}
repair true_fields mend "put that back" proven "the checksum matches again"
    { for i in 0..width { set_byte(f, at + i) = value >> 8 * i & 255; } };

// A name that is made up has 12 units.
action clear_name(f: Entry) { fill(part(f, 2).bytes, 0); part(f, 2).kind = Name; part(f, 1).name_len = 12; }
fn is_own(f: Entry, k) = holds(is_listed(part(f, k)) and part(f, k) not in files);
fn is_name(f: Entry, k) =
    is_own(f, k) and (part(f, k).kind == Name or holds(sum_with(f, 32 * k, 2, 0xC1) == f.checksum));
repair whole_set mend "make a set of what is left" likely "a set has one shape" {
    let s = part(f, 1); let parts = first(k in 2..20, k == 19 or not is_name(f, k) => k - 2);
    if is_whole(f) { f.attributes = if is_folder(f) { 0x10 } else { 0x20 }; }
    else if not is_own(f, 1) or not is_own(f, 2) { f.kind = Unused; f.count = 0; }
    else {
        let most = if s.name_parts == parts { f.count } else { 0 };     // junk in a name may look like a vendor's entry
        if s.kind != Stream { s.kind = Stream; if s.flags & ~2 != 1 { s.flags = if is_linked(s) { 1 } else { 3 }; } }
        for k in 2..2 + parts, part(f, k).kind != Name { part(f, k).kind = Name; part(f, k).flags = 0; }
        if written_len(f, parts) == 0
            { clear_name(f); part(f, 2).bytes[2..26] = to_utf16("{address(f) / 32 & END:08X}.CHK"); }
        if s.name_parts != max(parts, 1) { s.name_len = written_len(f, parts); }
        if f.kind != File and f.count not in 2..19 { fill(f.bytes[4..32], 0); }
        f.kind = File;
        f.count = first(k in 2 + s.name_parts..257,
            k > most or not (is_own(f, k) and part(f, k).kind - Kind.Vendor in 0..2) => k - 1);
    }
};

// Clusters at the end are the least likely to hold what is not rescued yet. Slots go by their addresses over 32.
pool spare "free clusters" = for k in 0..B.clusters + 64, let c = B.clusters - 62 - k + k % 64 * 2, c in clusters,
    c not in marked, c not in used or c in overreached and c not in shared => c;
set overreached: clusters;
rule for f in unsealed, f not in broken, let e = part(f, 1), is_flat(e), not is_allocated(f, e), c in extent(e)
    => c in overreached;
view room(c) { for e in slots(c)[0..CLUSTER / 32 - 1], not e.in_use, e not in files => address(e) / 32; }
pool root_slots "free entries in the root" = for c in chain(ROOT), n in room(c) => n grow {
    let c = take spare; fill(cluster(c), 0); FAT[chain(ROOT).last] = c; FAT[c] = END; for n in room(c) { give n; }
};

action place(e: Entry, kind, usual, len) {
    let end = usual + spanned(len);
    let is_free = end <= B.root_cluster and not exists((f, t) in owners, f != e, (_, c) in run(t), c in usual..end);
    fill(e.bytes, 0); e.kind = kind; e.len = len; e.first = usual;
    if not is_free { let c = take needed(e) from spare; e.first = c; fill(bytes[len] @ address(cluster(c)), 0); }
    for c in extent(e) { FAT[c] = if c + 1 < e.first + needed(e) { c + 1 } else { END }; }
    if kind == Kind.UpCase { e.table_sum = 0xE619D30D; for i in 0..len / 2 { listed(e, i) = usual_unit(i); } }
}
action install(kind, usual, len) {
    let old = min(c in chain(ROOT), e in slots(c), e.kind == kind, e not in files => e);
    for (kind, e) in tables, e != old { e.in_use = false; }
    if defined(old) { place(old, kind, usual, len); }
    else { let n = take root_slots; place(Entry @ 32 * n, kind, usual, len); }
}
repair has_bitmap mend "name it again" likely "formatters put it first" { install(Kind.Bitmap, 2, BITMAP_LEN); };
repair has_up_case mend "write the recommended one" likely "only the comparison of names depends on it"
    { install(Kind.UpCase, USUAL_TABLE, 5836); };

// How many clusters at its start are surely its own.
fn sure(f: Entry, e: Entry) = min(needed(e), min((i, c) in run(e), loses(e, c) or FAT[c] == BAD and not is_flat(e)
    or c not in marked and if is_flat(e) { f in unsealed } else { i > 0 and FAT[c] == 0 }
    or size(lost_folders) > 0 and (f, e) in folders and not is_flat(e) and i >= listing_len(e) => i)
    ?? count((_, _) in run(e)));
fn last_sure(f: Entry, e: Entry) = first(let n = sure(f, e), (i, c) in chain(e), i == n - 1 => c);
action link_up(h) { let last = h + stray_len(h) - 1;
    for c in h..last + 1 { FAT[c] = if c == last { END } else { c + 1 }; } }
// Among several lost chains, a length proves nothing. The data must end with the size, or show no end at an end mark.
fn may_end(e: Entry, c) = { let s = cluster(c); let used = (e.len - 1) % CLUSTER + 1; size(heads) == 1
    or if is_zero(s[CLUSTER - 4..CLUSTER]) { s[used - 1] != 0 and is_zero(s[used..CLUSTER]) } else { FAT[c] == END } };
view rests(f: Entry, e: Entry) { for let n = needed(e) - sure(f, e), (h, length, end) in strays,
    e == ROOT or length == n, (h in lost_folders) == ((f, e) in folders), h not in named, h in loose or FAT[end] == END,
    if e == ROOT { slots(last_sure(f, e))[CLUSTER / 32 - 1].kind != End } else { h in lost_folders or may_end(e, end) }
    => h; }
repair allocation
    rescue "remove this second entry" likely "both have the same clusters, size and time of creation"
        { need(is_second(f, e)); for k in 0..f.count + 1 { part(f, k).in_use = false; } }
    mend "link it to the unowned chain that completes it" guess "no other has what it lacks, or it comes next" {
        let last = last_sure(f, e);
        let h = max(let n = count(_ in rests(f, e)), h in rests(f, e), h == last + 1 or n == 1 => h);
        FAT[last] = h; if h in loose { link_up(h); }
    }
    mend "end it where its own clusters end" guess "nothing shows where it went on" {
        let n = sure(f, e);
        if n > 0 and not is_flat(e) { FAT[last_sure(f, e)] = END; }
        if e != ROOT and n == 0 { e.first = 0; if e.kind == Stream { e.flags = 1; } }
        if e != ROOT and (e.len > n * CLUSTER or (f, e) in folders) { e.len = n * CLUSTER; }
        if f in files { part(f, 1).valid_len = min(part(f, 1).valid_len, part(f, 1).len); }
        if starts_set(f) { f.checksum = set_sum(f); }
    };
repair same_name fresh n "give it another first character" { name(f)[0] = if n < 10 { '0' + n } else { 0x2460 + n }; };

action new_set(f: Entry, first, n, flat: bool, is_directory: bool) {
    fill(bytes[96] @ address(f), 0); f.kind = File; f.count = 2; f.is_directory = is_directory;
    for at in [10, 14, 18] { f.bytes[at] = 0x21; }      // 1980-01-01
    let s = part(f, 1); s.kind = Stream; s.flags = 1 + 2 * int(flat); s.first = first; s.len = n * CLUSTER;
    s.valid_len = s.len; clear_name(f);
    part(f, 2).bytes[2..26] = to_utf16(if first not in heads { "FOUND.{first % 1000000:06}" }
        else if is_directory { "{first:08X}.DIR" } else { "{first:08X}.CHK" });
    s.name_hash = name_hash(f); f.checksum = set_sum(f);
}
pool found "free entries in a FOUND folder": Entry grow {
    let n = take 3 from root_slots; let c = take spanned(4096) from spare;
    new_set(Entry @ 32 * n, c, spanned(4096), true, true);
    for d in c..c + spanned(4096) { fill(cluster(d), 0); for k in 0..CLUSTER / 96 { give slots(d)[3 * k]; } }
};

action adopt(h) { let f = take found; new_set(f, h, stray_len(h), h in loose, h in lost_folders); }
repair lost_folder mend "keep it in a FOUND folder" likely "it is marked, and no entry leads to it" { adopt(h); };
repair lost_data mend "keep it in a FOUND folder" likely "it is marked, and no entry leads to it" { adopt(h); };
