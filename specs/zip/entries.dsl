// Which entries there are. Most records agree with their headers and their data. Only if some do not, or some are
// missing, is the space between those entries scanned.

// Records

fn header_of(c: Record) = Header @ BASE + record_offset(c);
fn is_record(p) = holds(p + 46 <= TAIL and (has(p, RECORD) or leads_to_header(Record @ p, BASE)));

// Where the next record starts, whatever the lengths in this one say.
fn following(p) = {
    let end = (Record @ p).end;
    let found = next(RECORD, p + 4, TAIL);
    if holds(end == TAIL or end < TAIL and has(end, RECORD)) { end }
    else if holds(has(end, SIGNATURE) and end + 6 + (u16le @ end + 4) == TAIL) { end }
    else if holds(end < found and (is_record(end) or end > SIZE - 4 and file[end] == 'P')) { end }
    else { found }
};

// Steps are taken one at a time, so those up to the first fault are kept light.
set leading: Record;
rule for p in steps(p in DIRECTORY..TAIL - 45 => if (Record @ p).magic == RECORD { (Record @ p).end }
    else { undefined }),
    has(p, RECORD) => (Record @ p) in leading;

set records: Record;
rule for c in leading => c in records;
rule for let last = if size(leading) > 0 { address(max(c in leading => c)) } else { DIRECTORY },
    p in steps(p in last..TAIL => following(p)), is_record(p) => (Record @ p) in records;

// How many bytes lie between a record and the next.
fn slack(c: Record) = following(address(c)) - c.end;

// Its name, its extra field and its comment can be believed.
fn is_whole(c: Record) = c.info.name_len > 0
    and (slack(c) == 0 or slack(c) > 0 and c.comment_len == 0 and is_well_formed(c.extra));

// One of its lengths is wrong, and no record after it is missing.
fn has_wrong_length(c: Record) = slack(c) != 0 and (defined(END) or following(address(c)) < TAIL)
    and (slack(c) < 46 or lacks_name_bytes(c));
fn lacks_name_bytes(c: Record) =
    holds(header_of(c).magic == HEADER and header_of(c).info.name_len == c.info.name_len + slack(c));

// Where the next entry starts, if the directory is in the order of the file.
fn next_header(c: Record) = {
    let p = following(address(c));
    if holds(slack(c) == 0 and is_record(p)) { address(header_of(Record @ p)) }
    else { next(HEADER, address(header_of(c)) + 30 + c.info.name_len + c.packed, DIRECTORY) }
};

// Records that agree with their headers and their data

fn descriptions_agree(c: Record, h: Header, end, packed, size, crc) =
    c.magic == RECORD and h.magic == HEADER and h.name == c.name and is_alike(h.info, c.info)
        and end <= DIRECTORY and if h.info.is_streamed { end > h.data + packed }
            else { states(h.info, h.extra, packed, size, crc) };

fn agrees(c: Record, h: Header, packed, size, crc) = holds({
    let data = bytes[packed] @ h.data;
    let end = entry_end(h, end_of(data), packed, size, crc);
    descriptions_agree(c, h, end, packed, size, crc)
        and (size > 0 and is_readable(c.info) or is_boundary(end) and is_orderly(h))
        and (not is_readable(c.info) or unpacks_to(c.info, data, size, crc))
});

set unproven: Record;
rule for c in records, not agrees(c, header_of(c), c.packed, c.size, c.info.crc) => c in unproven;

// Only the data is wrong. Readers still extract what there is of it, so the entry stays.
fn is_spoiled(c: Record, h: Header, packed, size, crc) = holds({
    let end = entry_end(h, h.data + packed, packed, size, crc);
    descriptions_agree(c, h, end, packed, size, crc) and is_readable(c.info) and size > 0 and is_orderly(h)
        and (is_boundary(end) or end == next_header(c) or IS_SIGNED and next_header(c) == DIRECTORY)
});

set spoiled: Record;
rule for c in unproven, is_spoiled(c, header_of(c), c.packed, c.size, c.info.crc) => c in spoiled;

set doubted: Record;
rule for c in unproven, not c in spoiled => c in doubted;

relation agreed(header: Header, record: Record);
rule for c in records, not c in doubted => (header_of(c), c) in agreed;

// What is wrong with the directory as a whole

set faults: int;
enum Fault { Holes, Miscounted }
rule for not defined(END) or DIRECTORY < TAIL and not is_record(DIRECTORY) => Fault.Holes in faults;
rule for c in records, slack(c) != 0, not has_wrong_length(c) => Fault.Holes in faults;
rule for not counts(size(records)) or not holds(STATED_OFFSET + BASE == DIRECTORY) => Fault.Miscounted in faults;

// The scan

set settled: int;
rule for size(faults) + size(doubted) > 0, (h, _) in agreed => address(h) in settled;
rule for size(faults) + size(doubted) > 0 => DIRECTORY in settled;

view gap_starts() {
    for size(settled) > 0 => BASE;
    for size(settled) > 0, (h, c) in agreed, let packed = c.packed
        => entry_end(h, h.data + packed, packed, c.size, c.info.crc);
}

// Entries and gaps are also kept by page, so that many faults do not cost a search of all entries each.
fn page(p) = p >> 12;
relation settled_by_page(page: int, at: int);
rule for p in settled => (page(p), p) in settled_by_page;

fn next_settled(start) = {
    let near = min(n in page(start)..page(start) + 2, (n, p) in settled_by_page, p > start => p);
    near ?? min(p in settled, p > start => p)
};

relation gaps(start: int, end: int);
rule for start in gap_starts(), start < DIRECTORY, not start in settled => (start, next_settled(start)) in gaps;

relation gaps_by_page(page: int, start: int, end: int);
rule for (start, end) in gaps, n in page(start)..page(end) + 1 => (n, start, end) in gaps_by_page;

fn is_in_gap(start, end) = exists((page(start), a, b) in gaps_by_page, a <= start, end <= b);

// Where a record's data may start if its header is damaged, the likeliest first.
fn guessed_start(c: Record, n) = {
    let name_end = address(header_of(c)) + 30 + c.info.name_len;
    if n == 0 { header_of(c).data }
    else if n == 1 { name_end + header_of(c).info.extra_len }
    else if n == 2 { name_end + c.info.extra_len }
    else { next_header(c) - c.packed - (if c.info.is_streamed { "\x10\x0C\x18\x14"[n - 3] } else { 0 }) }
};

fn proves_place(c: Record) = holds(is_readable(c.info) and c.size > 0);

fn has_data_at(c: Record, start) = holds({
    let data = bytes[c.packed] @ start;
    has_known_method(c.info) and is_in_gap(start, end_of(data))
        and (proves_place(c) or is_whole(c) and fills_room(c, data))
        and (not is_readable(c.info) or unpacks_to(c.info, data, c.size, c.info.crc))
        and (not is_readable(c.info) or c.info.method == STORED or len(data) == 0
            or unpacked(c.info, data).used == len(data))
});

// Empty or opaque data must reach the next entry, unless a header in good order puts it there too.
fn fills_room(c: Record, data: bytes) = {
    let h = header_of(c);
    let room = next_header(c) - end_of(data);
    let descriptor = if c.info.is_streamed { descriptor_len(end_of(data), len(data), c.size, c.info.crc) } else { 0 };
    holds(room == descriptor) or holds(leads_to_header(c, BASE) and h.data == address(data) and is_orderly(h)
        and (h.packed == len(data) or c.info.is_streamed and room in [12, 16, 20, 24]))
};

relation located(record: Record, data: int);
rule for c in doubted, let n =
    min(n in 0..(if c.info.is_streamed { 7 } else { 4 }), has_data_at(c, guessed_start(c, n)) => n),
    defined(n) => (c, guessed_start(c, n)) in located;

set expected: Header;
rule for c in doubted, leads_to_header(c, BASE) => header_of(c) in expected;

set found: Header;
rule for h in expected, not address(h) in settled => h in found;
rule for (start, end) in gaps, h in headers_in(start, end), not h in expected,
    not exists((c, data) in located, proves_place(c), address(h) in data..data + c.packed) => h in found;

// Headers that their data bears out, with its length, its size and its CRC.
relation sound(header: Header, packed: int, size: int, crc: int);
rule for h in found, is_header(address(h)), let packed = extent(h), let it = vouched(h, packed), defined(it[0] + it[1]),
    is_readable(h.info) and it[0] > 0 or is_orderly(h), is_in_gap(address(h), h.data + packed)
    => (h, packed, it[0], it[1]) in sound;
fn is_sound(h: Header) = (.header = h) in sound;

// A record belongs to the header that has its name, or else to the one that it points to.

relation names(hash: int, header: Header);
rule for size(doubted) > 0, h in found, not h in expected => (crc_of(h.name), h) in names;

relation namesake(record: Record, header: Header);
rule for c in doubted, leads_to_header(c, BASE), header_of(c) in found => (c, header_of(c)) in namesake;
rule for c in doubted, not leads_to_header(c, BASE), defined(c.name),
    let h = min((crc_of(c.name), h) in names, h.name == c.name => h), defined(h)
    => (c, h) in namesake;

relation partner(record: Record, header: Header);
rule for (c, h) in namesake => (c, h) in partner;
rule for c in doubted, not (c, _) in namesake, holds(header_of(c) in found), not (_, header_of(c)) in namesake
    => (c, header_of(c)) in partner;

// A record that no header is left for gets one where it points, if nothing else lies there.
fn is_vacant(start, end) = is_in_gap(start, end) and not exists(h in found, address(h) < end, after(h) > start);

relation homes(record: Record, header: Header, data: int);
rule for (c, data) in located, let h = if (c, _) in partner { c.partner } else { header_of(c) },
    holds(data - address(h) - 30 - len(c.name) in 0..0x10000), next(HEADER, address(h) + 4, data) == data,
    (c, _) in partner or is_vacant(address(h), data + c.packed) => (c, h, data) in homes;

fn is_believed(c: Record, h: Header) = (c, h, _) in homes
    and (not is_sound(h) or proves_place(c) or is_readable(c.info) and not is_readable(h.info)
        or (c, h, h.data) in homes and is_readable(c.info) and (h, _, 0, _) in sound);

// The directory may lack entries. Otherwise, one that it does not list was deleted.
fn may_lack_entries() = Fault.Holes in faults or Fault.Miscounted in faults and not is_borne_out()
    or exists(c in doubted, not (c, _) in partner, not (.record = c) in homes);
fn is_borne_out() = size(records) > 0 and holds(STATED_SIZE == TAIL - DIRECTORY)
    and (counts(size(records)) or holds(STATED_OFFSET + BASE == DIRECTORY));

// A record whose data is damaged still shows that the headers in it are those of an inner archive.
set ruined: Record;
rule for c in doubted, not (.record = c) in homes, not exists((c, h) in partner, is_sound(h)), is_legible(c),
    not (.crc = c.info.crc) in sound => c in ruined;
fn is_inside(h: Header, c: Record) = holds(address(h) - address(header_of(c)) in 1..30 + c.packed);

set strays: Header;
rule for h in found, not (_, h) in partner, may_lack_entries(), not exists(c in ruined, is_inside(h, c)) => h in strays;

// The entries: the header, the description that is right, where the data starts, its length, its size and its CRC.

relation recovered(header: Header, source: Info, data: int, packed: int, size: int, crc: int);
rule for (c, h, data) in homes, is_believed(c, h), defined(c.size)
    => (h, c.info, data, c.packed, c.size, c.info.crc) in recovered;
rule for (h, packed, size, crc) in sound,
    if (_, h) in partner { not exists((c, h) in partner, is_believed(c, h)) } else { h in strays }
    => (h, h.info, h.data, packed, size, crc) in recovered;

view entries() {
    for (h, c) in agreed => (h, c.info, h.data, c.packed, c.size, c.info.crc);
    for (h, source, data, packed, size, crc) in recovered => (h, source, data, packed, size, crc);
}

relation paired(header: Header, record: Record);
rule for (c, h) in partner, (.header = h) in recovered => (h, c) in paired;
rule for (c, h, _) in homes, (.header = h) in recovered => (h, c) in paired;

view listed() {
    for (h, c) in agreed => (h, c);
    for (h, c) in paired => (h, c);
}

label entry_count(n) = if n == 1 { "1 entry" } else { "{n} entries" };

set kept: Header;
rule for (h, _) in agreed => h in kept;
rule for (.header = h) in recovered => h in kept;
rule for h in cut_off => h in kept;

fn size_of(h: Header) = if (h, _) in agreed { min((h, c) in agreed => c.size) }
    else if h in cut_off { max(h.size ?? 0, readable_len(h)) }
    else { min((.header = h, .size) in recovered => size) };
fn data_of(h: Header) = if (h, _) in agreed { bytes[min((h, c) in agreed => c.packed)] @ h.data }
    else if h in cut_off { span(h.data, 0) }
    else { bytes[min((.header = h, .packed) in recovered => packed)] @ min((.header = h, .data) in recovered => data) };

asset "{entry(h)}": for h in kept => size size_of(h) named (name_of(h))
    holds for not exists((h, c) in agreed, (c, _) in flips) => data_of(h);
