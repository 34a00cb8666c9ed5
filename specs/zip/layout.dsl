// The structures of PKWARE's APPNOTE. A file is its entries, the central directory, and the end records.

const SIZE = image_size();
root file: bytes[SIZE] @ 0;

const HEADER = "PK\x03\x04";
const DESCRIPTOR = "PK\x07\x08";
const RECORD = "PK\x01\x02";
const END_64 = "PK\x06\x06";
const LOCATOR = "PK\x06\x07";
const END_32 = "PK\x05\x06";
const SIGNATURE = "PK\x05\x05";
const SPLIT = "PK\x07\x08PK\x03\x04";

const STORED = 0;
const DEFLATED = 8;
const BZIP2 = 12;
// In place of a value that ZIP64 holds elsewhere.
const WIDE = 0xFFFFFFFF;

// What a header and a record have in common.
struct Info {
    version: u16le,
    flags: u16le,
    is_encrypted: flag(flags, 0),
    is_streamed: flag(flags, 3),        // the CRC and the sizes follow the data, in a descriptor
    is_utf8: flag(flags, 11),
    method: u16le,
    modified: u32le,
    crc: u32le,
    packed: u32le,
    size: u32le,
    name_len: u16le,
    extra_len: u16le,
}

struct Header {
    magic: bytes[4],
    info: Info,
    name = bytes[info.name_len] @ address(self) + 30,
    extra = bytes[info.extra_len] @ address(self) + 30 + info.name_len,
    data = address(self) + 30 + info.name_len + info.extra_len,
    size = size_in(info, extra),
    packed = packed_in(info, extra),
}

struct Record {
    magic: bytes[4],
    made_by: u16le,
    info: Info,
    comment_len: u16le,
    disk: u16le,
    internal: u16le,
    attributes: u32le,
    offset: u32le,
    name = bytes[info.name_len] @ address(self) + 46,
    extra = bytes[info.extra_len] @ address(self) + 46 + info.name_len,
    end = address(self) + 46 + info.name_len + info.extra_len + comment_len,
    size = size_in(info, extra),
    packed = packed_in(info, extra),
}

struct Descriptor32 { crc: u32le, packed: u32le, size: u32le }
struct Descriptor64 { crc: u32le, packed: u64le, size: u64le }

struct End64 {
    magic: bytes[4],
    rest: u64le,
    made_by: u16le,
    version: u16le,
    disk: u32le,
    directory_disk: u32le,
    count_here: u64le,
    count: u64le,
    size: u64le,
    offset: u64le,
}
struct Locator { magic: bytes[4], disk: u32le, offset: u64le, disks: u32le }

// The comment follows.
struct End {
    magic: bytes[4],
    disk: u16le,
    directory_disk: u16le,
    count_here: u16le,
    count: u16le,
    size: u32le,
    offset: u32le,
    comment_len: u16le,
}

// A self-extractor.
fn is_program() = has(0, "MZ") or has(0, "\x7FELF") or has(0, "#!");

fn comment_end(at) = at + 22 + (End @ at).comment_len;

// Extra fields: blocks, and perhaps a few bytes of padding.

struct Block { id: u16le, len: u16le }
const ZIP64 = 1;
const PADDING = 0xD935;

fn end_of(s: bytes) = address(s) + len(s);
fn block_end(b: Block) = address(b) + 4 + b.len;
view blocks(extra: bytes) {
    for p in steps(p in address(extra)..end_of(extra) - 3 => block_end(Block @ p)) => Block @ p;
}
fn is_well_formed(extra: bytes) = holds(all(b in blocks(extra) => block_end(b) <= end_of(extra)));

// The ZIP64 block has a slot for each field that says WIDE, in this order: size, packed, offset.
fn slot(extra: bytes, n) = {
    let block = Block @ min(b in blocks(extra), b.id == ZIP64 => address(b));
    (u64le[block.len / 8] @ address(block) + 4)[n]
};
fn widened(value, extra: bytes, n) = if value == WIDE { int(slot(extra, n)) } else { value };
fn packed_slot(i: Info) = int(i.size == WIDE);
fn offset_slot(i: Info) = packed_slot(i) + int(i.packed == WIDE);

fn size_in(i: Info, extra: bytes) = widened(i.size, extra, 0);
fn packed_in(i: Info, extra: bytes) = widened(i.packed, extra, packed_slot(i));
fn record_offset(c: Record) = widened(c.offset, c.extra, offset_slot(c.info));

fn states(i: Info, extra: bytes, packed, size, crc) =
    holds(i.crc == crc and packed_in(i, extra) == packed and size_in(i, extra) == size);

// Descriptors. Nothing says reliably which of the four kinds follows, so the values must.

fn unsigned_len(at, packed, size, crc) = {
    let wide = Descriptor64 @ at;
    let narrow = Descriptor32 @ at;
    if holds(wide.crc == crc and wide.packed == packed and wide.size == size) { 20 }
    else if narrow.crc == crc and narrow.packed == packed and narrow.size == size { 12 }
    else { undefined }
};
fn descriptor_len(at, packed, size, crc) = {
    let signed = 4 + unsigned_len(at + 4, packed, size, crc);
    if has(at, DESCRIPTOR) and defined(signed) { signed } else { unsigned_len(at, packed, size, crc) }
};

// Where an entry ends, whose data ends at `at`. A damaged descriptor is left out.
fn entry_end(h: Header, at, packed, size, crc) = {
    let len = descriptor_len(at, packed, size, crc);
    if h.info.is_streamed and defined(len) { at + len } else { at }
};

// Data

// bzip2 can pack a gigabyte into a kilobyte, which would take too long for the size of the file.
fn is_readable(i: Info) = not i.is_encrypted
    and (i.method in [STORED, DEFLATED] or i.method == BZIP2 and i.size <= 3000 * (i.packed + 100));
fn unpacked(i: Info, data: bytes) = if i.method == BZIP2 { bunzip2(data) } else { inflate(data) };
fn plain(i: Info, data: bytes) = if i.method == STORED or len(data) == 0 { data } else { unpacked(i, data) };
fn has_known_method(i: Info) = i.method in [0..21, 93..100];
fn is_alike(a: Info, b: Info) = a.method == b.method and a.is_encrypted == b.is_encrypted;

// Counts these bytes as read. A repair needs consent to overwrite bytes that no check accounts for.
fn accounts_for(s: bytes) = defined(crc32(0, s));

fn crc_of(data: bytes) = crc32(~0, data) ^ 0xFFFFFFFF;
fn unpacks_to(i: Info, data: bytes, size, crc) = holds(
    if i.method == STORED or len(data) == 0 { len(data) == size and crc_of(data) == crc }
    else { unpacked(i, data).len == size and unpacked(i, data).crc32 == crc });
