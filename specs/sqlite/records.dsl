// The values in a record: where they lie, how they compare, and their digests.
//
// A payload starts in its cell, and may go on in overflow pages. So a record is known by its address and its room:
// how many of its bytes lie in the cell.

const WHOLE = 1 << 31;
fn room_as(at, kind) = if does_spill(at, kind) { local(at, kind) } else { WHOLE };
fn record_at(at) = body(at, kind_at(at));
fn room_at(at) = room_as(at, kind_at(at));

// The address of a byte of the payload; of the byte after one; and how many follow an offset in one piece.
fn spot(record, room, offset) = if offset < room { record + offset } else if offset > image_size() { undefined } else {
    base(fold(p = page_number(record + room), _ in 0..(offset - room) / SPILL => next_page(p))) + 4
        + (offset - room) % SPILL
};
fn following(record, room, at) = if at + 1 == record + room { base(page_number(at + 1)) + 4 }
    else if at + 1 == limit(page_of(at)) { base(next_page(page_of(at))) + 4 } else { at + 1 };
fn in_piece(room, offset) = if offset < room { room - offset } else { SPILL - (offset - room) % SPILL };
fn payload_at(at, kind, offset) = spot(body(at, kind), room_as(at, kind), offset);

fn word_at(record, room, offset) = if offset + 8 <= room { eight_bytes(record + offset) }
    else { fold(w = 0, k in 0..min(room, 8) => w << 8 | (byte(spot(record, room, offset + k)) ?? 0)) };

// Fields. A cursor is the offset of a serial type, and that of its value.

fn first_field(record) = (varint_len(record), header_size(record));
fn serial_at(record, room, offset) = short_value(word_at(record, room, offset));
fn next_field(record, room, type, value) =
    (type + short_len(word_at(record, room, type)), value + serial_size(serial_at(record, room, type)));

// A record of another tree may have too few values, and a damaged one may give any size. Such a value reads as NULL.
fn if_possible(serial, room) = serial * int(serial_size(serial) <= if room == WHOLE { USABLE } else { image_size() });
fn serial_in(record, room, type) =
    if type < header_size(record) { if_possible(serial_at(record, room, type), room) } else { 0 };

// The serial type of a value and its offset. A row that is older than a column lacks its value.
const ABSENT = -1;
fn field(record, room, n) = {
    let header = header_size(record);
    let found = fold(s = first_field(record), _ in 0..n
        => if s[0] < header { next_field(record, room, s[0], s[1]) } else { s });
    (if found[0] < header { serial_at(record, room, found[0]) } else { ABSENT }, found[1])
};
fn field_of(at, n) = field(record_at(at), room_at(at), n);

fn values_in(at) = count(let record = record_at(at), let room = room_at(at),
    k in varint_len(record)..min(header_size(record), LONGEST_HEADER), byte(spot(record, room, k)) < 0x80);
const LONGEST_HEADER = 98307;

// Numbers

const LEAST = -0x7FFFFFFFFFFFFFFF - 1;
const GREATEST = 0x7FFFFFFFFFFFFFFF;
const FLOAT = 7;

fn integer(serial, w) = {
    let unused = 64 - 8 * serial_size(serial) & 63;
    if serial >= 8 { serial - 8 } else { ((w ^ LEAST) >> unused) -% (LEAST >> unused) }
};
fn serial_for(n) = min(serial in 1..7, serial == 6 or (if n < 0 { ~n } else { n }) >> 8 * serial_size(serial) - 1 == 0
    => serial);

// Integers and floats compare by value. So a number is its whole part, and a rest that orders floats with the same.
fn float(w) = {
    let exponent = (w >> 52 & 0x7FF) - 1023;
    let digits = w << 10 & GREATEST | 1 << 62;
    let whole = if exponent < 0 { 0 } else if exponent > 62 { GREATEST } else { digits >> 62 - exponent };
    let rest = if exponent in 0..63 and digits << exponent << 2 == 0 { 0 } else { w & GREATEST };
    if w >= 0 { (whole, rest) } else if exponent > 62 { (LEAST, 0x43E0 * (1 << 48) - rest) } else { (-whole, -rest) }
};
fn number(serial, w) = if serial == FLOAT { float(w) } else { (integer(serial, w), 0) };

// Text

enum Encoding { Utf8 = 1, Utf16le, Utf16be }

// SQLite reads the low two bits, and takes 0 for UTF-8.
const ENCODING = max(H.encoding & 3, Encoding.Utf8);
const WIDTH = min(ENCODING, 2);

fn unit(first, second) =
    if WIDTH == 1 { first } else if ENCODING == Encoding.Utf16le { second << 8 | first } else { first << 8 | second };
fn unit_at(record, room, offset) =
    unit(byte(spot(record, room, offset)), byte(spot(record, room, offset + WIDTH - 1)));
fn lower(c) = if c in 'A'..'Z' + 1 { c | 0x20 } else { c };

// A character, and the address of the next.
fn read_unit(record, room, at) = {
    let second = if WIDTH == 1 { at } else { following(record, room, at) };
    (unit(byte(at), byte(second)), following(record, room, second))
};

// Order: NULL, then numbers, then text, then blobs.

enum Class { Null, Number, Text, Blob }
enum Collation { Binary, NoCase, RightTrim, Custom }

fn order(a, b) = int(a > b) - int(a < b);
fn class(serial) = if serial >= 12 { Class.Blob - (serial & 1) } else { int(serial in 1..10) };

// The k-th eight bytes of a string of n.
fn part(at, k, n) = eight_bytes(at + 8 * k) >> (8 * max(8 * k + 8 - n, 0) & 63);

fn compare_words(a, m, b, n) = min(k in 0..min(m, n) + 7 >> 3,
    let x = part(a, k, min(m, n)), let y = part(b, k, min(m, n)), x != y
    => 4 * k + 2 * int(x ^ LEAST > y ^ LEAST)) & 2 ?? order(m, n) + 1;

fn trimmed(record, room, offset, n) = fold(s = (spot(record, room, offset) ?? 0, 0), k in 0..n / WIDTH => {
    let next = read_unit(record, room, s[0]);
    (next[1], if next[0] == ' ' { s[1] } else { (k + 1) * WIDTH })
})[1];

// BINARY goes by bytes. The others go by code points, and NOCASE stops at a zero.
fn collated(collation, record, room, at) = if collation == Collation.Binary { (byte(at), following(record, room, at)) }
    else {
        let next = read_unit(record, room, at);
        (if next[0] in 0xD800..0xE000 { next[0] + 0x10000 } else if collation == Collation.NoCase { lower(next[0]) }
            else { next[0] }, next[1])
    };
fn compare_slowly(collation, a, a_room, i, a_len, b, b_room, j, b_len) = {
    let m = if collation == Collation.RightTrim { trimmed(a, a_room, i, a_len) } else { a_len };
    let n = if collation == Collation.RightTrim { trimmed(b, b_room, j, b_len) } else { b_len };
    let found = fold(s = (spot(a, a_room, i) ?? 0, spot(b, b_room, j) ?? 0, 0),
        _ in 0..min(m, n) / (if collation == Collation.Binary { 1 } else { WIDTH }) => if s[2] != 0 { s } else {
        let x = collated(collation, a, a_room, s[0]);
        let y = collated(collation, b, b_room, s[1]);
        (x[1], y[1], if x[0] | y[0] == 0 and collation == Collation.NoCase { 2 } else { order(x[0], y[0]) })
    })[2];
    if found & 1 == 0 { order(m, n) } else { found }
};

fn compare_numbers(x, v, y, w) = if x != FLOAT and y != FLOAT { order(integer(x, v), integer(y, w)) }
    else { order(2 * order(number(x, v)[0], number(y, w)[0]) + order(number(x, v)[1], number(y, w)[1]), 0) };

// A custom collation is taken for BINARY, which is only a guess.
fn compare_values(collation, x, a, a_room, i, y, b, b_room, j) = {
    let own = if x & 1 == 0 or collation == Collation.Custom { Collation.Binary } else { collation };
    if class(x) != class(y) or class(x) == Class.Null { order(class(x), class(y)) }
    else if x < 12 { compare_numbers(x, word_at(a, a_room, i), y, word_at(b, b_room, j)) }
    else if own == Collation.Binary and i + serial_size(x) <= a_room and j + serial_size(y) <= b_room
        { compare_words(a + i, serial_size(x), b + j, serial_size(y)) - 1 }
    else { compare_slowly(own, a, a_room, i, serial_size(x), b, b_room, j, serial_size(y)) }
};

// Digests. Equal values have the same, however they are stored.

fn mix(x) = { let y = x *% 0x2545F4914F6CDD1D; (y ^ y >> 32) *% 0x5851F42D4C957F2D };
fn part_digest(k, w) = mix(w +% k *% 0x1E3779B97F4A7C15);

fn spilled_digest(record, room, offset, n) = fold(s = (0, 0, spot(record, room, offset) ?? 0), k in 0..n => {
    let w = s[1] << 8 | byte(s[2]);
    let next = following(record, room, s[2]);
    if k & 7 == 7 or k == n - 1 { (s[0] +% part_digest(k >> 3, w), 0, next) } else { (s[0], w, next) }
})[0];

const NULL_DIGEST = 0x6E756C6C6E756C6C;
const STRING_DIGEST = 0x3C79AC492BA7B653;
fn value_digest(serial, record, room, offset) = {
    let n = serial_size(serial);
    if serial >= 12 {
        serial *% STRING_DIGEST +% if offset + n > room { spilled_digest(record, room, offset, n) }
            else { sum(k in 0..n + 7 >> 3 => part_digest(k, part(record + offset, k, n))) }
    } else if class(serial) == Class.Null { NULL_DIGEST }
    else if serial == FLOAT { let value = float(word_at(record, room, offset)); value[0] +% mix(value[1]) }
    else { integer(serial, word_at(record, room, offset)) }
};
