// What cannot be kept, and the central directory that lists the rest.

// Losses

set unlisted: Header;
rule for (.header = h) in recovered, not (h, _) in paired => h in unlisted;

set unplaced: Record;
rule for c in doubted, not (_, c) in paired => c in unplaced;

// The rest of `unplaced` is junk, or the remains of a record whose entry the scan has found.
set lost_records: Record;
rule for c in unplaced, (c, _) in partner or is_legible(c)
    and not exists(h in unlisted, (h, _, _, c.info.crc) in sound) => c in lost_records;

set lost_headers: Header;
rule for h in found, not (.header = h) in recovered, h in strays, not h in cut_off => h in lost_headers;

label lost_name(c: Record) = if is_whole(c) { "{c.name}" } else { "{c.partner.name}" };
asset "{lost_name(c)}": for c in lost_records => size c.info.size;
asset "{h.name}": for h in lost_headers => size h.info.size;

// Where the directory has holes, bytes between entries may be what is left of one that has lost both descriptions.

set starts: int;
rule for Fault.Holes in faults, (h, _, _, _, _, _) in entries() => address(h) in starts;
rule for Fault.Holes in faults, h in found => address(h) in starts;
rule for Fault.Holes in faults, c in lost_records, defined(header_of(c)) => address(header_of(c)) in starts;
rule for Fault.Holes in faults => DIRECTORY in starts;

view ends() {
    for Fault.Holes in faults => BASE;
    for Fault.Holes in faults, (h, _, data, packed, size, crc) in entries()
    => entry_end(h, data + packed, packed, size, crc);
}

fn is_blank(start, end) = is_zero(file[start..end]);
fn is_prefix(end) = is_program() or holds(address(header_of(Record @ DIRECTORY)) == end and defined(BY_END));
fn is_harmless(start, end) = end - start < 30 and not has(start, HEADER) or start == 0 and is_prefix(end)
    or end == DIRECTORY and (IS_SIGNED or not defined(BY_END) and is_blank(start, end));

relation nameless(start: int, end: int);
rule for start in ends(), start < DIRECTORY, not start in starts, let end = min(p in starts, p > start => p),
    not is_harmless(start, end) => (start, end) in nameless;

// Without an end record, the new directory takes the place of all that follows the last record. That may be a comment
// or another program's data, unless it is only the start of what was cut off.
fn is_stump(start) = is_blank(start, SIZE) or SIZE - start < 46 and has(start, RECORD)
    or SIZE - start < 98 and has(start, END_64) or holds(is_blank(start + 22, SIZE)) or SIZE - start < 22;
fn records_end(c: Record) = if c.end <= SIZE { c.end }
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
    for needs_rebuilding() => accounts_for(file[DIRECTORY..TAIL]) and not needs_rebuilding();

// The end records of a directory that is right

constraint end_record "the end record does not describe the central directory":
    for not needs_rebuilding()
    => E.magic == END_32 and gives(E.disk, 0xFFFF, 0) and gives(E.directory_disk, 0xFFFF, 0)
        and is_count(E.count_here, size(records)) and is_count(E.count, size(records))
        and gives(E.size, WIDE, TAIL - DIRECTORY) and gives(E.offset, WIDE, DIRECTORY - BASE);

constraint end_record_64 "the ZIP64 end record or its locator does not describe the central directory":
    for IS_64, not needs_rebuilding()
    => E64.magic == END_64 and E64.rest == address(L) - TAIL - 12 and E64.disk == 0 and E64.directory_disk == 0
        and E64.count_here == size(records) and E64.count == size(records)
        and E64.size == TAIL - DIRECTORY and E64.offset == DIRECTORY - BASE
        and L.magic == LOCATOR and L.disk == 0 and L.offset == TAIL - BASE;

constraint disk_count "the ZIP64 locator counts {L.disks} disks": for IS_64, not needs_rebuilding() => L.disks == 1;

constraint comment "the archive's comment is cut off": for not needs_rebuilding() => comment_end(END) <= SIZE;

constraint trailer "{SIZE - comment_end(END)} bytes follow the archive, and readers do not look for it so far back":
    for not needs_rebuilding() => END >= END_AREA;

// These name the losses. One new directory leaves them all out, so the stage before does their work.
stage "losses";

constraint data "the data of {lost_name(c)} is damaged or missing": for c in lost_records => false;

constraint unlisted_data "{h.name} {fate(h)}": for h in lost_headers => false;
label fate(h: Header) = if after(h) == SIZE { "is cut off" } else { "is damaged" };

constraint remains "bytes {start}-{end - 1} belong to no entry that can be found": for (start, end) in nameless
    => false;
