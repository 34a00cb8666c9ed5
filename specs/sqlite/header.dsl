// The first 100 bytes, and the geometry that they give.

struct Header size 100 {
    magic: bytes[16],
    page_size: u16be,
    write_version: u8,
    read_version: u8,
    reserved: u8,
    fractions: bytes[3],
    change_counter: u32be,
    page_count: u32be,
    first_trunk: u32be,
    free_count: u32be,
    schema_cookie: u32be,
    schema_format: u32be,
    largest_root: u32be @ 52,
    encoding: u32be,
    incremental_vacuum: u32be @ 64,
    // These are reserved, and zero. A fix keeps notes there while it is planned.
    touched: u32be[4] @ 72,
    is_inserting: u32be,
    valid_for: u32be,
}

root H: Header @ 0;

const MAGIC = "SQLite format 3\0";
const FRACTIONS = "\x40\x20\x20";

// Whether the fixed bytes on both sides of the versions are right.
const IS_NAMED = H.magic == MAGIC and H.fractions == FRACTIONS;

const PAGE = if H.page_size == 1 { 65536 } else { H.page_size };
const USABLE = PAGE - H.reserved;
const FILE_PAGES = image_size() / PAGE;
const LOCK_PAGE = (1 << 30) / PAGE + 1;

set pages = 1..FILE_PAGES + 1;

fn base(p) = (p - 1) * PAGE;
fn page_of(at) = at / PAGE + 1;
fn page(p) = span(base(p), USABLE);
fn page_number(at) = u32be @ at;
fn is_page_size(n) = is_power_of_two(n) and n in 512..65537;

// Whether a pointer may lead there.
fn is_page(p) = p in 2..FILE_PAGES + 1 and p != LOCK_PAGE and not is_map(p);
fn if_page(p) = if is_page(p) { p } else { 0 };

// Without the header, a b-tree page still shows its usable size: its contents add up to that, and end there.
view plain_extents(start) {
    for let h = head_at(start), is_kind(h.kind), 2 * h.cells < content_of(h), k in 0..h.cells,
        let at = (u16be @ pointers_at(h, h.kind) + 2 * k)
        => (at, max(4, body(start + at, h.kind) - start - at + payload(start + at, h.kind)));
    for at in steps(b in (nonzero(head_at(start).first_freeblock) ?? 65536)..65536 => (Freeblock @ start + b).next)
        => (at, (Freeblock @ start + at).size);
}
fn nonzero(n) = if n != 0 { n } else { undefined };
fn implied_end(start) = {
    let h = head_at(start);
    let end = content_of(h) + h.fragments + sum((_, n) in plain_extents(start) => n);
    if is_kind(h.kind) and 2 * h.cells < content_of(h) and end in 480..65537 and size_for(end) - end < 256
        and if h.cells == 0 { is_leaf(h.kind) } else { max((at, n) in plain_extents(start) => at + n) == end } { end }
        else { undefined }
};
fn size_for(usable) = min(n in 9..17, 1 << n >= usable => 1 << n);

const WITNESSES = 64;
fn witnessed(size) = min(k in 0..WITNESSES, holds(size_for(implied_end(k * size)) == size) => implied_end(k * size));

// If the first page is lost: the second or the third is a b-tree page with cells, or after zeros, several early ones.
fn has_later_pages() = exists(n in 9..17, image_size() % (1 << n) == 0, k in 1..3,
    holds(is_kind(head_at(k << n).kind) and head_at(k << n).cells > 0 and size_for(implied_end(k << n)) == 1 << n))
    or exists(n in 9..17, image_size() % (1 << n) == 0, is_zero(span(0, 100)),
        count(k in 1..8, holds(is_kind(head_at(k << n).kind) and size_for(implied_end(k << n)) == 1 << n)) > 2);

patch geometry "the header gives pages of {PAGE} bytes with {H.reserved} reserved, but no page agrees":
    for not holds(is_page_size(PAGE) and USABLE >= 480 and is_kind(kind(1)) and adds_up(1, kind(1))),
        not holds(is_page_size(PAGE) and size_for(USABLE) == PAGE and implied_end(0) == USABLE),
        not (is_page_size(PAGE)
            and exists(k in 1..WITNESSES, holds(implied_end(k * PAGE) == USABLE and size_for(USABLE) == PAGE))),
        let usable = min(n in 9..17, defined(witnessed(1 << n)) => witnessed(1 << n))
    => not defined(usable)
    mend "make that {size_for(usable)} and {size_for(usable) - usable}"
        likely "the contents of a b-tree page end there" {
        H.page_size = if size_for(usable) == 65536 { 1 } else { size_for(usable) };
        H.reserved = size_for(usable) - usable;
        H.change_counter = (H.change_counter + 1) & U32;
        H.valid_for = (H.valid_for + 1) & U32;
    };

require "the header gives an impossible page size, and no page shows the right one":
    is_page_size(PAGE) and USABLE >= 480;
require "the file is cut short inside its first page": FILE_PAGES > 0;
require "the database has file format {H.read_version}, which this spec does not cover":
    H.read_version <= 2 or H.write_version <= 2 or not IS_NAMED;

external magic "the header does not start with the name of the format": H.magic = MAGIC;
external fractions "the payload fractions are not 64, 32 and 32": H.fractions = FRACTIONS;

// 1 stands for a rollback journal, and 2 for a write-ahead log. SQLite takes 0 for 1. It reads a file with a later
// write version, but must not write to it.
const IS_READ_ONLY = IS_NAMED and H.write_version > 2;

external write_version "the write version {H.write_version} is not a known one":
    for not IS_NAMED, H.write_version not in 1..3 => H.write_version = 1 + int(H.read_version == 2 or wal);
external read_version "the read version {H.read_version} is not a known one":
    for H.read_version > 2 or H.read_version == 0 and not IS_NAMED
    => H.read_version = 1 + int(H.write_version == 2 or wal);

constraint read_only "write version {H.write_version} allows no change to this database; repair a dump of it":
    for IS_READ_ONLY => not IS_IN_REPAIR else refuse;

// The page count holds only while `valid_for` equals the change counter; otherwise the file's size does. The file
// may go on after the last page.

// While a fix is planned, `valid_for` holds a mark.
const IN_REPAIR = H.change_counter ^ U32;
const IN_REPAIR_WITH_SUMS = IN_REPAIR ^ 1;
const IS_IN_REPAIR = H.valid_for in [IN_REPAIR, IN_REPAIR_WITH_SUMS];

// It also has a bit for each tree that it has changed.
fn mark_of(tree) = if tree == SCHEMA { 0 } else { rowid(tree, Kind.TableLeaf) };
fn is_touched(tree) = IS_IN_REPAIR and holds(H.touched[mark_of(tree) >> 5 & 3] >> (mark_of(tree) & 31) & 1 == 1);
// The last bit also says that the file was cut short.
const CUT_MARK = 1 << 31;
const WAS_CUT_SHORT = IS_IN_REPAIR and H.touched[3] & CUT_MARK != 0;
external notes "the header still has the notes of the fix": for IS_IN_REPAIR, k in 0..4 => H.touched[k] = 0;

const IS_COUNTED = H.page_count != 0 and (H.valid_for == H.change_counter or IS_IN_REPAIR);
const IS_CUT_SHORT = IS_COUNTED and H.page_count > FILE_PAGES;
const STATED_PAGES = if IS_COUNTED { min(H.page_count, FILE_PAGES) } else { FILE_PAGES };

fn last_page() = max(max(p in max(1, STATED_PAGES - 2)..STATED_PAGES + 1, p == 1 or is_page(p) => p),
    max(p in STATED_PAGES + 1..FILE_PAGES + 1, p in used => p) ?? 1);

external page_count "the header counts {H.page_count} pages, but the database has {last_page()}":
    for IS_COUNTED or image_size() % PAGE != 0 => H.page_count = last_page();
note external stale_page_count "the last writer did not keep the page count":
    for not IS_COUNTED => H.page_count = last_page();
note external valid_for "the page count is not marked as valid": H.valid_for = H.change_counter;

stage "header";

// SQLite reads the low byte, and takes 0 for 1. The formats before 4 ignore DESC.
fn mentions_desc() = exists((_, word("desc")) in words);

constraint schema_format "the schema format {H.schema_format} is not a known one":
    for H.schema_format & 0xFF not in 1..5
    => H.schema_format & 0xFF == 0 and (size(objects) == 0 or IS_NAMED and not mentions_desc());

// The schema shows the encoding. Without one, the first text on each page votes.
fn vote(p) = min(n in 0..8, let at = cell(p, 0), let it = field_of(at, n), holds(it[0] >= 17 and it[0] & 1 == 1)
    => 4 * n + encoding_at(payload_at(at, kind(p), it[1]))) & 3;
fn likeliest_encoding() = encoding(min(row in objects => row)) ?? if IS_NAMED { undefined } else {
    max(e in 1..4 => 4 * count(p in stray_nodes, is_leaf(kind(p)), head(p).cells > 0, holds(vote(p) == e)) + 3 - e) & 3
        ^ 3
};

constraint text_encoding "the header gives text encoding {H.encoding}, but the text is in another":
    for let found = likeliest_encoding() ?? 0, found != 0, found != if IS_NAMED { ENCODING } else { H.encoding }
        => false;

constraint vacuum_on "the header says that there are no pointer maps, but page 2 is one":
    for H.largest_root == 0, STARTS_WITH_MAP => not 2 in strays;

constraint vacuum_off "the header says that there are pointer maps, but page 2 is not one":
    for H.largest_root != 0, FILE_PAGES > 1 => STARTS_WITH_MAP or STATED_PAGES == 1 and not 2 in used;
