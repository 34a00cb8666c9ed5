// An entry's header, descriptor and record, each put right from the others.

// An entry takes more than a unit, so two that do not overlap never start in the same one.
const UNIT = max(16, SIZE >> 30);
set units: 0..SIZE / UNIT + 1 repeated shared_units;
rule for (h, _, data, packed, _, _) in entries(), u in address(h) / UNIT..(data + packed) / UNIT => u in units;

constraint overlap "{entry(h)} overlaps another entry":
    for size(shared_units) > 0, h in kept => not address(h) / UNIT in shared_units else refuse;

constraint undecided "the two descriptions of {entry(h)} differ, and its data cannot be read to tell which is right":
    for (h, c) in paired, (h, _, size, crc) in sound, not is_readable(h.info), not is_readable(c.info), is_whole(c)
    => is_alike(h.info, c.info) and crc == c.info.crc and not holds(size != record_size(c)) else refuse;

// A bit that has flipped changes the CRC by what becomes of a single 1 in the steps after it. In more than 128 KiB,
// other damage would too often look the same.
fn crc_step(state) = state >> 1 ^ (state & 1) * 0xEDB88320;
fn flipped_bit(data: bytes, crc) = {
    let change = crc ^ crc_of(data);
    let bits = if len(data) <= 128 << 10 { 8 * len(data) } else { 0 };
    fold(s = (crc_step(1), -1), k in 0..bits => (crc_step(s[0]), if s[0] == change { bits - 1 - k } else { s[1] }))[1]
};
relation flips(Record, int);
rule for size(spoiled) in 1..9, c in spoiled, c.info.method == STORED, record_packed(c) == record_size(c),
    let bit = flipped_bit(spoiled_data(c), c.info.crc), bit >= 0 => (c, bit) in flips;
fn spoiled_data(c: Record) = span(data_start(header_of(c)), record_packed(c));

constraint flipped "a bit has flipped in the data of {record_name(c)}": for (c, bit) in flips => false
    mend "flip it back" likely "the CRC then matches" {
        let data = spoiled_data(c);
        data[bit / 8] = data[bit / 8] ^ 1 << bit % 8;
    };
constraint crc "the data of {record_name(c)} is damaged": for c in spoiled, not (c, _) in flips => false
    else advise "{record_name(c)} is left as it is. unzip extracts what there is of it; then `zip -d` can remove it";

// The next round finds the entry by its header, and makes a new record.
action erase(c: Record) { fill(bytes[46] @ address(c), 0); }

stage "lengths";

constraint record_length "the lengths in the record at byte {c} do not lead to the next":
    for c in records => not has_wrong_length(c)
    mend "take the length of the name from the local header" likely "the record then ends where the next begins" {
        if lacks_name_bytes(c) { c.info.name_len = c.info.name_len + slack(c); }
    }
    mend "correct the length of the extra field" likely "its blocks then end where the next record begins" {
        let len = c.info.extra_len + slack(c);
        if c.comment_len + slack(c) != 0 and is_well_formed(bytes[len] @ address(c) + 46 + c.info.name_len) {
            c.info.extra_len = len;
        }
    }
    mend "correct the length of the comment" likely "the record then ends where the next begins" {
        if leads_to_header(c, BASE) { c.comment_len = c.comment_len + slack(c); }
    }
    mend "erase it, to be made again" likely "the local header has all but its attributes" { erase(c); };

stage "entries";

// Stores a value in the 32-bit field at `at`, or in its slot.
action put(at, extra: bytes, n, value) {
    if not holds(widened(u32le @ at, extra, n) == value) {
        if holds(slot(extra, n) == value) { (u32le @ at) = WIDE; }
        else if (u32le @ at) == WIDE and defined(slot(extra, n)) { slot(extra, n) = value; }
        else { (u32le @ at) = value; }
    }
}

action state(i: Info, extra: bytes, packed, size, crc) {
    i.crc = crc;
    put(address(i) + 18, extra, 0, size);
    put(address(i) + 14, extra, packed_slot(i), packed);
}

constraint header "the local header of {entry(h)} is damaged":
    for (h, source, data, packed, size, crc) in recovered
    => accounts_for(file[address(h)..data]) and h.magic == HEADER and data_start(h) == data
        and is_alike(h.info, source)
        and (if h.info.is_streamed { source.is_streamed or defined(descriptor_len(data + packed, packed, size, crc)) }
            else { states(h.info, header_extra(h), packed, size, crc) })
    mend "rewrite it from what is left" likely "{agreement(source)}" {
        if source != h.info {
            let c = h.paired;
            h.info.version = source.version;
            h.info.flags = source.flags;
            h.info.method = source.method;
            h.info.modified = source.modified;
            // A name that is still in its place may be the sound one.
            let is_in_place = h.magic == HEADER and data_start(h) == data and h.info.name_len == source.name_len;
            if record_names(c, h) and not is_in_place {
                h.info.name_len = source.name_len;
                h.info.extra_len = data - address(h) - 30 - source.name_len;
                header_name(h) = record_name(c);
            }
            if h.magic != HEADER and h.info.extra_len == source.extra_len and not is_well_formed(header_extra(h)) {
                header_extra(h) = record_extra(c);
            }
        }
        h.magic = HEADER;
        if not h.info.is_streamed { state(h.info, header_extra(h), packed, size, crc); }
        else if not is_sound(h) { state(h.info, header_extra(h), 0, 0, 0); }
    };

label agreement(source: Info) =
    if is_readable(source) { "the data has that CRC and that size" } else { "the data ends where the next entry begins" };

constraint descriptor "the data descriptor of {entry(h)} is damaged or missing":
    for (h, source, data, packed, size, crc) in recovered, h.info.is_streamed, source.is_streamed, let at = data + packed
    => defined(descriptor_len(at, packed, size, crc))
    mend "rewrite it" likely "{agreement(source)}" {
        let room = room_for_descriptor(at);
        let first = if room in [16, 24] { at + 4 } else { at };
        if first > at { (bytes[4] @ at) = DESCRIPTOR; }
        if room >= 20 {
            let it = Descriptor64 @ first;
            it.crc = crc; it.packed = packed; it.size = size;
        } else if room > 0 {
            let it = Descriptor32 @ first;
            it.crc = crc; it.packed = packed; it.size = size;
        }
    }
    // The check of a password depends on that flag.
    mend "put its values into the local header" likely "{agreement(source)}" {
        if not source.is_encrypted {
            h.info.is_streamed = false;
            for (h, c) in paired { c.info.is_streamed = false; }
            state(h.info, header_extra(h), packed, size, crc);
        }
    };

fn describes(c: Record, h: Header, source: Info, packed, size, crc) = holds(c.magic == RECORD and header_of(c) == h
    and is_alike(c.info, source) and states(c.info, record_extra(c), packed, size, crc));

constraint record "the central directory is wrong about {entry(h)}":
    for (h, source, _, packed, size, crc) in recovered, (h, c) in paired, slack(c) == 0
    => describes(c, h, source, packed, size, crc)
    mend "rewrite its record from the local header" likely "{agreement(source)}" {
        c.magic = RECORD;
        if c.info.is_encrypted != source.is_encrypted { c.info.flags = source.flags; }
        c.info.method = source.method;
        state(c.info, record_extra(c), packed, size, crc);
        put(address(c) + 42, record_extra(c), offset_slot(c.info), address(h) - BASE);
    }
    mend "erase its record, to be made again" likely "the local header has all but its attributes" { erase(c); };

constraint name "{header_name(h)} is called {record_name(c)} in the central directory":
    for (h, c) in paired, is_sound(h), slack(c) == 0 or record_names(c, h) => header_name(h) == record_name(c)
    rescue "call it {entry(h)}" likely "the other name has bytes that no name has" {
        need(is_clear(c, h));
        settle_name(c, h);
    }
    mend "call it {entry(h)}" guess "no checksum covers a name" { settle_name(c, h); };

// Android reads past all of these, and a change would break an APK's signature.
stage "details";

view details() { for not IS_SIGNED, (h, c) in listed() => (h, c); }

// Writers differ in what they put into these. Readers give up only at a later version, or at the flags for patches,
// strong encryption and masked headers.
fn is_odd(i: Info) = i.version & 0xFF > 45 or i.flags & 0x2060 != 0;

constraint features "{entry(h)} asks for features that it does not use":
    for (h, c) in details(), is_readable(c.info), is_alike(h.info, c.info) => is_odd(h.info) == is_odd(c.info)
    mend "follow its other description" likely "the data can be read without them" {
        let wrong = if is_odd(c.info) { c.info } else { h.info };
        let right = if is_odd(c.info) { h.info } else { c.info };
        wrong.version = right.version;
        wrong.flags = right.flags;
    };

// A name in ASCII reads the same either way.
constraint encoding "only one description of {entry(h)} says that its name is UTF-8":
    for (h, c) in details(), is_alike(h.info, c.info), is_odd(h.info) == is_odd(c.info)
    => h.info.is_utf8 == c.info.is_utf8 or not has_high_byte(name_of(h))
    mend "make them agree" likely "the name's own bytes decide" {
        h.info.is_utf8 = misfits(name_of(h)) == 0;
        c.info.is_utf8 = h.info.is_utf8;
    };

constraint disk "{entry(h)} is said to start on disk {c.disk}":
    for (h, c) in details() => c.disk == 0 or c.disk == 0xFFFF and defined(slot(record_extra(c), 0))
    mend "set it to 0" likely "it is in this file" { c.disk = 0; };

// Any block of such a field may be junk. It becomes padding unless it holds sizes, times, owners, a name or a key's strength.
action trim_blocks(extra: bytes) {
    for b in blocks(extra) {
        b.len = min(b.len, end_of(extra) - address(b) - 4);
        if not b.id in [0, ZIP64, 0x000A, 0x5455, 0x7875, 0x7075, 0x9901] { b.id = PADDING; }
    }
}

constraint header_extra "an extra block in the local header of {entry(h)} is too long":
    for not IS_SIGNED, (h, _, data, _, _, _) in entries(), data_start(h) == data
    => is_well_formed(header_extra(h))
    mend "end it with the field" likely "the data starts there" { trim_blocks(header_extra(h)); };

constraint record_extra "an extra block in the record of {entry(h)} is too long":
    for (h, c) in details(), slack(c) == 0 => is_well_formed(record_extra(c))
    mend "end it with the field" likely "the record's lengths lead to the next" { trim_blocks(record_extra(c)); };
