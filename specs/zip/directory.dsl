// What cannot be kept, and the central directory that lists the rest.

// Losses

set unlisted: Header;
rule for (h, _, _, _, _, _) in recovered, not (h, _) in paired => h in unlisted;

set unplaced: Record;
rule for c in doubted, not (_, c) in paired => c in unplaced;

// The rest of `unplaced` is junk, or the remains of a record whose entry the scan has found.
set lost_records: Record;
rule for c in unplaced, (c, _) in partner or is_legible(c)
    and not exists(h in unlisted, (h, _, _, c.info.crc) in sound) => c in lost_records;

set lost_headers: Header;
rule for h in found, not (h, _, _, _, _, _) in recovered, h in strays => h in lost_headers;

label lost_name(c: Record) = if is_whole(c) { "{record_name(c)}" } else { "{header_name(c.partner)}" };
asset "{lost_name(c)}": for c in lost_records => size c.info.size;
asset "{header_name(h)}": for h in lost_headers => size h.info.size;

// Where the directory has holes, bytes between entries may be what is left of one that has lost both descriptions.

set starts: int;
rule for Fault.Holes in faults, (h, _, _, _, _, _) in entries() => address(h) in starts;
rule for Fault.Holes in faults, h in found => address(h) in starts;
rule for Fault.Holes in faults, c in lost_records, defined(header_of(c)) => address(header_of(c)) in starts;
rule for Fault.Holes in faults => DIRECTORY in starts;

view ends() {
    for Fault.Holes in faults => BASE;
    for Fault.Holes in faults, (h, _, data, packed, size, crc) in entries() => entry_end(h, data + packed, packed, size, crc);
}

fn is_blank(start, end) = is_zero(file[start..end]);
fn is_prefix(end) = is_program() or holds(address(header_of(Record @ DIRECTORY)) == end and defined(BY_END));
fn is_harmless(start, end) = end - start < 30 and not has(start, HEADER) or start == 0 and is_prefix(end)
    or end == DIRECTORY and (IS_SIGNED or not defined(BY_END) and is_blank(start, end));

relation nameless(int, int);
rule for start in ends(), start < DIRECTORY, not start in starts, let end = min(p in starts, p > start => p),
    not is_harmless(start, end) => (start, end) in nameless;

// Without an end record, the new directory takes the place of all that follows the last record. That may be a comment
// or another program's data, unless it is only the start of what was cut off.
fn is_stump(start) = is_blank(start, SIZE) or SIZE - start < 46 and has(start, RECORD)
    or SIZE - start < 98 and has(start, END_64) or holds(is_blank(start + 22, SIZE)) or SIZE - start < 22;
fn records_end(c: Record) = if record_end(c) <= SIZE { record_end(c) }
    else if SIZE - address(c) < 1024 or leads_to_header(c, BASE) and SIZE - address(c) < 4096 { SIZE }
    else { address(c) + 46 };
rule for not defined(END), DIRECTORY < SIZE,
    let start = if size(records) > 0 { records_end(max(c in records => c)) } else { DIRECTORY }, not is_stump(start)
    => (start, SIZE) in nameless;

asset "anything in bytes {start}-{end - 1}": for (start, end) in nameless => size end - start;

fn losses() = size(lost_records) + size(lost_headers) + size(nameless);

stage "directory";

constraint something_left "no entry can be read": losses() == 0 or size(kept) > 0 else refuse;

fn needs_rebuilding() = Fault.Holes in faults or size(unlisted) + size(unplaced) + losses() > 0;

label trouble() =
    if not defined(END) and size(records) == 0 { "is missing" }
    else if not defined(END) { "is cut off, or has no end record" }
    else if Fault.Holes in faults or size(unplaced) > size(lost_records) { "is damaged" }
    else if size(unlisted) > 0 { "lacks {entry_count(size(unlisted))}" }
    else { "lists {entry_count(losses())} that cannot be read" };

constraint directory "the central directory {trouble()}":
    for needs_rebuilding() => accounts_for(file[DIRECTORY..TAIL]) and not needs_rebuilding()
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
    else { "; the modes of {size(unlisted)} are lost, so files and links become files that all may read" };

// The new directory is put together after the end of the file, since it copies from the old one.

action append(part: bytes) {
    let at = image_size();
    resize(at + len(part));
    (bytes[len(part)] @ at) = part;
}

action append_record(h: Header, old: Record, packed, size, crc) {
    let at = image_size();
    let offset = address(h) - BASE;
    let is_wide = max(offset, max(packed, size)) >= WIDE;
    resize(at + 46);
    let c = Record @ at;
    (bytes[6] @ at) = "PK\x01\x02\x1E\x03";                    // made by version 3.0, on Unix
    (bytes[26] @ address(c.info)) = bytes[26] @ address(h.info);
    c.info.crc = crc;
    c.attributes = if header_name(h)[h.info.name_len - 1] == '/' { 0x41ED0010 } else { 0x81A40000 };
    if holds(header_of(old) == h and old.info.crc == crc) {
        c.made_by = old.made_by;
        c.attributes = old.attributes;
    }
    append(header_name(h));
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
    for b in blocks(header_extra(h)), not b.id in [0, ZIP64, PADDING] { append(bytes[4 + b.len] @ address(b)); }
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
    is_whole(c) and record_name(c) == header_name(h) and describes(c, h, source, packed, size, crc);

fn data_end() = max((h, _, data, packed, size, crc) in entries() => entry_end(h, data + packed, packed, size, crc));

action rebuild() {
    // What lies before the old directory stays. It may be a signature, or the remains of a lost entry.
    let start = if defined(END) or size(records) > 0 or size(kept) == 0 or IS_SIGNED { DIRECTORY }
        else { data_end() };
    for h in kept {
        for (h, c) in agreed {
            if is_whole(c) { append(file[address(c)..record_end(c)]); }
            else { append_record(h, c, record_packed(c), record_size(c), c.info.crc); }
        }
        for (h, source, _, packed, size, crc) in recovered, let c = h.paired {
            if holds(can_copy(c, h, source, packed, size, crc)) { append(file[address(c)..record_end(c)]); }
            else { append_record(h, c, packed, size, crc); }
        }
    }
    append_end(size(kept), start, image_size() - SIZE);
    let len = image_size() - SIZE;
    (bytes[len] @ start) = bytes[len] @ SIZE;
    resize(start + len);
}

// The end records of a directory that is right

constraint end_record "the end record does not describe the central directory":
    for not needs_rebuilding()
    => E.magic == END_32 and gives(E.disk, 0xFFFF, 0) and gives(E.directory_disk, 0xFFFF, 0)
        and is_count(E.count_here, size(records)) and is_count(E.count, size(records))
        and gives(E.size, WIDE, TAIL - DIRECTORY) and gives(E.offset, WIDE, DIRECTORY - BASE)
    mend "rewrite it" likely "the directory lists every entry" { describe_32(E, size(records), DIRECTORY, TAIL - DIRECTORY); };

constraint end_record_64 "the ZIP64 end record or its locator does not describe the central directory":
    for IS_64, not needs_rebuilding()
    => E64.magic == END_64 and E64.rest == address(L) - TAIL - 12 and E64.disk == 0 and E64.directory_disk == 0
        and E64.count_here == size(records) and E64.count == size(records)
        and E64.size == TAIL - DIRECTORY and E64.offset == DIRECTORY - BASE
        and L.magic == LOCATOR and L.disk == 0 and L.offset == TAIL - BASE
    mend "rewrite them" likely "the directory lists every entry" {
        describe_64(E64, L, size(records), DIRECTORY, TAIL - DIRECTORY);
    };

constraint disk_count "the ZIP64 locator counts {L.disks} disks": for IS_64, not needs_rebuilding() => L.disks == 1;

constraint comment "the archive's comment is cut off": for not needs_rebuilding() => comment_end(END) <= SIZE
    mend "end it with the file" likely "nothing follows it" { E.comment_len = SIZE - END - 22; };

constraint trailer "{SIZE - comment_end(END)} bytes follow the archive, and readers do not look for it so far back":
    for not needs_rebuilding() => END >= END_AREA
    mend "cut them off" likely "they are blank" { need(is_blank(comment_end(END), SIZE)); resize(comment_end(END)); }
    discard "cut them off" { resize(comment_end(END)); };

// These name the losses. One new directory leaves them all out, so the stage before does their work.
stage "losses";

constraint data "the data of {lost_name(c)} is damaged or missing": for c in lost_records => false
    discard "write a directory without it" { rebuild(); };

constraint unlisted_data "{header_name(h)} {fate(h)}": for h in lost_headers => false
    discard "write a directory without it" { rebuild(); };
label fate(h: Header) = if after(h) == SIZE { "is cut off" } else { "is damaged" };

constraint remains "bytes {start}-{end - 1} belong to no entry that can be found": for (start, end) in nameless => false
    discard "write a directory without them" { rebuild(); };
