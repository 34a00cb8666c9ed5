// Repairs for ../copies.dsl.

repair flipped mend "flip it back" likely "the CRC then matches" {
    let data = spoiled_data(c);
    data[bit / 8] = data[bit / 8] ^ 1 << bit % 8;
};

// The next round finds the entry by its header, and makes a new record.
action erase(c: Record) { fill(bytes[46] @ address(c), 0); }

repair record_length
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

repair header mend "rewrite it from what is left" likely "{agreement(source)}" {
    if source != h.info {
        let c = h.paired;
        h.info.version = source.version;
        h.info.flags = source.flags;
        h.info.method = source.method;
        h.info.modified = source.modified;
        // A name that is still in its place may be the sound one.
        let is_in_place = h.magic == HEADER and h.data == data and h.info.name_len == source.name_len;
        if record_names(c, h) and not is_in_place {
            h.info.name_len = source.name_len;
            h.info.extra_len = data - address(h) - 30 - source.name_len;
            h.name = c.name;
        }
        if h.magic != HEADER and h.info.extra_len == source.extra_len and not is_well_formed(h.extra) {
            h.extra = c.extra;
        }
    }
    h.magic = HEADER;
    if not h.info.is_streamed { state(h.info, h.extra, packed, size, crc); }
    else if not is_sound(h) { state(h.info, h.extra, 0, 0, 0); }
};

label agreement(source: Info) =
    if is_readable(source) { "the data has that CRC and that size" }
    else { "the data ends where the next entry begins" };

repair descriptor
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
            state(h.info, h.extra, packed, size, crc);
        }
    };

repair record
    mend "rewrite its record from the local header" likely "{agreement(source)}" {
        c.magic = RECORD;
        if c.info.is_encrypted != source.is_encrypted { c.info.flags = source.flags; }
        c.info.method = source.method;
        state(c.info, c.extra, packed, size, crc);
        put(address(c) + 42, c.extra, offset_slot(c.info), address(h) - BASE);
    }
    mend "erase its record, to be made again" likely "the local header has all but its attributes" { erase(c); };

repair name
    rescue "call it {entry(h)}" likely "the other name has bytes that no name has" {
        need(is_clear(c, h));
        settle_name(c, h);
    }
    mend "call it {entry(h)}" guess "no checksum covers a name" { settle_name(c, h); };

repair features mend "follow its other description" likely "the data can be read without them" {
    let wrong = if is_odd(c.info) { c.info } else { h.info };
    let right = if is_odd(c.info) { h.info } else { c.info };
    wrong.version = right.version;
    wrong.flags = right.flags;
};

repair encoding mend "make them agree" likely "the name's own bytes decide" {
    h.info.is_utf8 = misfits(name_of(h)) == 0;
    c.info.is_utf8 = h.info.is_utf8;
};

repair disk mend "set it to 0" likely "it is in this file" { c.disk = 0; };

// Any block of such a field may be junk. It becomes padding unless it holds sizes, times, owners, a name or a key's
// strength.
action trim_blocks(extra: bytes) {
    for b in blocks(extra) {
        b.len = min(b.len, end_of(extra) - address(b) - 4);
        if not b.id in [0, ZIP64, 0x000A, 0x5455, 0x7875, 0x7075, 0x9901] { b.id = PADDING; }
    }
}

repair header_extra mend "end it with the field" likely "the data starts there" { trim_blocks(h.extra); };

repair record_extra mend "end it with the field" likely "the record's lengths lead to the next"
    { trim_blocks(c.extra); };
