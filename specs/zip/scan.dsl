// Finding entries without the central directory. The scan goes from header to header and never looks into data whose
// extent it knows, since that may hold another archive.

// The first match from `start` on, or else `limit`.
fn next(magic: bytes, start, limit) = {
    let index = find(span(start, limit - start), magic);
    if defined(index) { start + index } else if defined(start) { limit } else { undefined }
};

fn is_header(p) = holds({
    let h = Header @ p;
    h.magic == HEADER and has_known_method(h.info) and len(h.name) in 1..4097
});

// Whether an entry may end here.
fn is_boundary(p) = p in SIZE - 3..SIZE + 1 or has(p, HEADER) or has(p, RECORD) or has(p, END_32) or has(p, END_64);

fn stream(h: Header) = unpacked(h.info, file[h.data..SIZE]);
fn is_packed(h: Header) = h.info.method != STORED and is_readable(h.info);

// Where data that began at `start` ends, if this "PK" starts its descriptor or follows one that has no signature.
fn described_end(start, p) =
    if holds(has(p, DESCRIPTOR) and (u32le @ p + 8) == (p - start) & WIDE) { p }
    else if not is_boundary(p) { undefined }
    else if holds((Descriptor64 @ p - 20).packed == p - 20 - start) { p - 20 }
    else if (Descriptor32 @ p - 12).packed == p - 12 - start { p - 12 }
    else { undefined };

fn described_len(start) = described_end(start, max(p in steps(p in start..SIZE + 1
    => if defined(described_end(start, p)) { undefined } else { next("PK", p + 1, SIZE) }) => p)) - start;

// Damaged data may run on through other entries, and still come to an end.
fn ends_well(h: Header) = {
    let end = h.data + stream(h).used;
    defined(room_for_descriptor(end)) or stream(h).crc32 in [h.info.crc, u32le @ end, u32le @ end + 4]
};

// How long the data is, as far as the header and what follows it show.
fn extent(h: Header) = {
    let start = h.data;
    let packed = h.packed;
    let size = h.size;
    let is_plain = is_readable(h.info) and h.info.method == STORED;
    if not h.info.is_streamed and holds(is_boundary(start + packed) and (packed == size or not is_plain)) { packed }
    else if holds(is_packed(h) and ends_well(h)) { stream(h).used }
    else if h.info.is_streamed { described_len(start) }
    else if is_packed(h) { undefined }
    else if not is_plain { len(bytes[packed] @ start) }
    else if unpacks_to(h.info, bytes[packed] @ start, packed, h.info.crc) { packed }
    else if unpacks_to(h.info, bytes[size] @ start, size, h.info.crc) { size }
    else { undefined }
};

fn is_cut(h: Header) = holds(
    if is_packed(h) { (h.info.is_streamed or h.data + h.packed > SIZE) and stream(h).is_cut }
    else { not h.info.is_streamed and h.data + h.packed > SIZE
        and (h.packed == h.size or not is_readable(h.info)) });

// The length of a descriptor that may be damaged: the least after which something else begins.
fn room_for_descriptor(at) = min(len in [0, 12, 16, 20, 24], is_boundary(at + len) => len);

// Where the scan goes on.
fn after(h: Header) = {
    let end = h.data + extent(h);
    if defined(end) { end + (room_for_descriptor(end) ?? 0) }
    else if is_cut(h) { SIZE }
    else if is_header(h.data) { min(next(END_32, h.data, SIZE) + 22, SIZE) }
    else { address(h) + 4 }
};

// The next header, or the end of the inner archive that it lies in.
fn resync(start, limit) = {
    let header = next(HEADER, start, limit);
    let end = End @ next(END_32, header, limit);
    if holds(address(end) < limit and address(end) - end.size - end.offset in 1..header + 1) { address(end) }
    else { header }
};

// `after`, for the usual entry that the next header follows. Steps are taken one at a time, so it pays to keep them
// light.
fn after_usual(p) = {
    let h = Header @ p;
    let end = if not is_header(p) { undefined }
        else if h.info.is_streamed { if is_packed(h) { h.data + stream(h).used + 16 } else { undefined } }
        else if h.info.method != STORED or h.info.packed == h.info.size { h.data + h.info.packed }
        else { undefined };
    if has(end, HEADER) and (not h.info.is_streamed or has(end - 16, DESCRIPTOR)) { end } else { undefined }
};
view usual_run(start, limit) { for p in steps(p in start..limit => after_usual(p)) => p; }

fn after_run(start, limit) = {
    let last = max(p in usual_run(start, limit) => p);
    if is_header(last) { after(Header @ last) } else { resync(last + 1, limit) }
};

view headers_in(start, limit) {
    for run in steps(p in start..limit => after_run(p, limit)), p in usual_run(run, limit), is_header(p) => Header @ p;
}

// What an entry's data is, by its header and its descriptor alone: its size and CRC, if the data bears them out.
fn vouched(h: Header, packed) = {
    let data = bytes[packed] @ h.data;
    let at = end_of(data) + (if has(end_of(data), DESCRIPTOR) { 4 } else { 0 });
    let is_wide = holds(room_for_descriptor(end_of(data)) >= 20);
    let size = if is_packed(h) { unpacked(h.info, data).len } else { packed };
    let crc = if is_packed(h) { unpacked(h.info, data).crc32 } else { crc_of(data) };
    if is_readable(h.info) {
        if crc == h.info.crc or crc == (Descriptor32 @ at).crc and (crc != 0 or at > end_of(data)) { (size, crc) }
        else { undefined }
    }
    else if not h.info.is_streamed { (h.size, h.info.crc) }
    else if is_wide { (int((Descriptor64 @ at).size), (Descriptor64 @ at).crc) }
    else { ((Descriptor32 @ at).size, (Descriptor32 @ at).crc) }
};

// No CRC shows that empty or opaque data starts where the header says.
fn is_orderly(h: Header) = is_well_formed(h.extra) and next(HEADER, address(h) + 4, h.data) == h.data;
