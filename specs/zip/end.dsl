// The end records, and where they say that the central directory is.

// A comment of up to 65,535 bytes follows the end record.
const END_AREA = max(0, SIZE - 22 - 0xFFFF);
const LAST_END = END_AREA + find_last(file[END_AREA..SIZE - 18], END_32);

// Its offsets count from the start of this file, which those of an inner archive do not.
fn is_evident(at) = holds((End @ at).offset + (End @ at).size == at)
    or holds(has(at - 76, END_64) and (Locator @ at - 20).offset == at - 76);

// It lies in an entry, or between entries, or its archive follows entries that have had no end record.
fn is_inner(at) = {
    let directory = at - (End @ at).size;
    let base = directory - (End @ at).offset;
    exists(h in headers_in(0, at), after(h) > at) or exists(_ in headers_in(at, SIZE))
        or leads_to_header(Record @ directory, base)
            and exists(h in headers_in(0, base), holds(extent(h) > 0)) and next(END_32, 0, base) == base
};

// Readers do not find an end record that more than a comment's worth of bytes follow.
fn distant_end() = {
    let at = find_last(file[0..END_AREA + 3], END_32);
    if has(at - (End @ at).size, RECORD) or is_evident(at) { if holds(is_inner(at)) { undefined } else { at } }
    else { undefined }
};

const END = if is_evident(LAST_END) or defined(LAST_END) and not holds(is_inner(LAST_END)) { LAST_END }
    else { max(at in max(1, END_AREA)..SIZE - 21, comment_end(at) == SIZE, is_evident(at) => at)
        ?? distant_end() };

const E = End @ END;
const L = Locator @ END - 20;
const E64 = End64 @ (
    if has(END - 76, END_64) { END - 76 }
    else if L.magic != LOCATOR { undefined }
    else if holds(L.offset < END - 76 and has(L.offset, END_64)) { int(L.offset) }
    else { END - 76 });
const IS_64 = defined(E64);

const STATED_COUNT = if IS_64 { int(E64.count) } else { E.count };
const STATED_SIZE = if IS_64 { int(E64.size) } else { E.size };
const STATED_OFFSET = if IS_64 { int(E64.offset) } else { E.offset };

// The directory lies from DIRECTORY up to TAIL.
const TAIL = if IS_64 { address(E64) } else { END ?? SIZE };
const BY_END = if holds(STATED_OFFSET + STATED_SIZE == TAIL) { STATED_OFFSET }
    else if holds(STATED_OFFSET < TAIL - STATED_SIZE and has(STATED_OFFSET, RECORD)) { STATED_OFFSET }
    else if has(TAIL - STATED_SIZE, RECORD) { TAIL - STATED_SIZE }
    else if STATED_OFFSET < TAIL and has(STATED_OFFSET, RECORD) { STATED_OFFSET }
    else { undefined };
const SCANNED = if has(BY_END, RECORD) { undefined } else { after(max(h in headers_in(0, TAIL) => h)) };
const DIRECTORY = if defined(BY_END) and not holds(SCANNED in BY_END + 1..TAIL) { BY_END }
    else { next(RECORD, SCANNED ?? 0, TAIL) };

// An APK has its signature in a block before the directory. It covers every other byte of the file.
const IS_SIGNED = has(DIRECTORY - 16, "APK Sig Block 42");

fn leads_to_header(c: Record, base) = holds({
    let h = Header @ base + record_offset(c);
    h.magic == HEADER and h.name == c.name
});

// What offsets count from. A prefix that was simply put before an archive has not changed them.
const SHIFT = DIRECTORY - STATED_OFFSET;
const BASE = if holds(SHIFT > 0 and not leads_to_header(Record @ DIRECTORY, 0)
    and (leads_to_header(Record @ DIRECTORY, SHIFT) or is_program() and is_prefix_alone())) { SHIFT } else { 0 };

// Bytes that were added between entries shift the later ones too.
fn is_prefix_alone() = not exists(_ in headers_in(0, SHIFT + 3))
    and exists(p in steps(p in DIRECTORY..TAIL => next(RECORD, p + 4, TAIL)), leads_to_header(Record @ p, SHIFT));

// Junk in an end record is unlikely to agree with itself as that of a split archive does.
fn is_last_part() = holds({
    let disk = if IS_64 { E64.disk } else { E.disk };
    let directory_disk = if IS_64 { E64.directory_disk } else { E.directory_disk };
    disk in 1..4096 and directory_disk <= disk and 46 * STATED_COUNT <= STATED_SIZE
        and (directory_disk < disk or STATED_OFFSET + STATED_SIZE == TAIL)
        and not leads_to_header(Record @ STATED_OFFSET, 0) and BASE == 0 and STATED_COUNT > 0
});

// With ZIP64, a field of the old end record may hold its greatest value in place of the true one.
fn gives(field, most, value) = field == value or IS_64 and field == most;

// Without ZIP64, some writers let the count wrap around.
fn is_count(field, count) = gives(field, 0xFFFF, count) or not IS_64 and field == count & 0xFFFF;
fn counts(count) = holds(is_count(E.count, count) and (not IS_64 or E64.count == count));
