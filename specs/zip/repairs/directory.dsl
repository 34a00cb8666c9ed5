// Repairs for ../directory.dsl.

import "../../appending.dsl";

repair directory
    mend "write a new one, of {entry_count(size(kept))}" likely "each entry's own record is left" {
        need(losses() == 0 and size(unlisted) == 0);
        rebuild();
    }
    rescue "write a new one, of {entry_count(size(kept))}{lost_modes()}" likely "each entry's own header describes it" {
        need(losses() == 0);
        rebuild();
    }
    discard "write a new one, of the {entry_count(size(kept))} left{lost_modes()}"
        likely "each entry's own header describes it" { rebuild(); };

// Only its record says that an entry is a program, a link, or private.
label lost_modes() = if size(unlisted) == 0 { "" }
    else { "; the modes of {size(unlisted)} are lost, so files and links become files that only their owner may read" };

action append_record(h: Header, old: Record, packed, size, crc) {
    let at = image_size();
    let offset = address(h) - BASE;
    let is_wide = max(offset, max(packed, size)) >= WIDE;
    resize(at + 46);
    let c = Record @ at;
    (bytes[6] @ at) = "PK\x01\x02\x1E\x03";                    // made by version 3.0, on Unix
    (bytes[26] @ address(c.info)) = bytes[26] @ address(h.info);
    c.info.crc = crc;
    c.attributes = if h.name[h.info.name_len - 1] == '/' { 0x41C00010 } else { 0x81800000 };
    if holds(header_of(old) == h and old.info.crc == crc) {
        c.made_by = old.made_by;
        c.attributes = old.attributes;
    }
    append(h.name);
    if is_wide {
        let block = image_size();
        resize(block + 28);
        (bytes[4] @ block) = "\x01\0\x18\0";
        (u64le @ block + 4) = size;
        (u64le @ block + 12) = packed;
        (u64le @ block + 20) = offset;
        c.info.version = max(c.info.version, 45);
    }
    c.info.size = if is_wide { WIDE } else { size };
    c.info.packed = if is_wide { WIDE } else { packed };
    c.offset = if is_wide { WIDE } else { offset };
    // Padding aligns the data, and has no use here.
    for b in blocks(h.extra), not b.id in [0, ZIP64, PADDING] { append(bytes[4 + b.len] @ address(b)); }
    c.info.extra_len = image_size() - at - 46 - c.info.name_len;
}

action append_end(count, start, size) {
    if IS_64 or count >= 0xFFFF or max(start, size) >= WIDE {
        let at = image_size();
        resize(at + 76);
        (End64 @ at).made_by = 0x031E;
        (End64 @ at).version = 45;
        describe_64(End64 @ at, Locator @ at + 56, count, start, size);
    }
    let at = image_size();
    resize(at + 22);
    describe_32(End @ at, count, start, size);
    if defined(END) {
        (End @ at).comment_len = min(E.comment_len, SIZE - END - 22);
        append(file[END + 22..SIZE]);
    }
}

fn can_copy(c: Record, h: Header, source: Info, packed, size, crc) =
    is_whole(c) and c.name == h.name and describes(c, h, source, packed, size, crc);

fn data_end() = max((h, _, data, packed, size, crc) in entries() => entry_end(h, data + packed, packed, size, crc));

action rebuild() {
    // What lies before the old directory stays. It may be a signature, or the remains of a lost entry.
    let start = if defined(END) or size(records) > 0 or size(kept) == 0 or IS_SIGNED { DIRECTORY }
        else { data_end() };
    for h in kept {
        for (h, c) in agreed {
            if is_whole(c) { append(file[address(c)..c.end]); }
            else { append_record(h, c, c.packed, c.size, c.info.crc); }
        }
        for (h, source, _, packed, size, crc) in recovered, let c = h.paired {
            if holds(can_copy(c, h, source, packed, size, crc)) { append(file[address(c)..c.end]); }
            else { append_record(h, c, packed, size, crc); }
        }
    }
    append_end(size(kept), start, image_size() - SIZE);
    move_tail(SIZE, start);
}

repair end_record mend "rewrite it" likely "the directory lists every entry"
    { describe_32(E, size(records), DIRECTORY, TAIL - DIRECTORY); };

repair end_record_64 mend "rewrite them" likely "the directory lists every entry" {
    describe_64(E64, L, size(records), DIRECTORY, TAIL - DIRECTORY);
};

repair comment mend "end it with the file" likely "nothing follows it" { E.comment_len = SIZE - END - 22; };

repair trailer
    mend "cut them off" likely "they are blank" { need(is_blank(comment_end(END), SIZE)); resize(comment_end(END)); }
    discard "cut them off" { resize(comment_end(END)); };

repair data discard "write a directory without it" { rebuild(); };

repair unlisted_data discard "write a directory without it" { rebuild(); };

repair remains discard "write a directory without them" { rebuild(); };
