// The entries, as `repair extract` writes them.

import "../dos_time.dsl";

const UNIX = 3;
const TIMES = 0x5455;

// Only a record that was made on Unix has a mode, and only an extra block has a time with a zone.
fn mode_of(h: Header) = {
    let own = min((h, c) in agreed, c.made_by >> 8 == UNIX, c.attributes >> 16 != 0 => c.attributes >> 16);
    if holds(name_of(h)[len(name_of(h)) - 1] == '/') { 0x4000 | (own ?? 0x1ED) & 0xFFF } else { own ?? 0x1A4 }
};
fn time_of(h: Header) = min(b in blocks(h.extra), b.id == TIMES, b.len >= 5, (u8 @ address(b) + 4) & 1 == 1
    => (i32le @ address(b) + 5) * 1_000_000_000) ?? dos_time(h.info.modified, 0);

extract "{entry(h)}": for (h, i, at, packed, size, crc) in entries()
    => (.id = address(h), .size = size, .mode = mode_of(h), .modified = time_of(h),
        .partial = not (is_readable(i) and unpacks_to(i, bytes[packed] @ at, size, crc)))
    holds for is_readable(i) => plain(i, bytes[packed] @ at);
