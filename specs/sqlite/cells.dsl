// Varints, cells and records. A cell is its address, with the kind of its page.

// A varint has up to eight bytes of seven bits, most significant first, and then one of eight. A clear top bit ends it.

fn eight_bytes(at) = { let from = min(at, image_size() - 8); (i64be @ from) << 8 * (at - from) };

const ONES = 0x0101010101010101;
fn last_bytes(w) = ~w >> 7 & ONES;
fn seven_bits_each(w) = {
    let pairs = w & 0x007F007F007F007F | w >> 1 & 0x3F803F803F803F80;
    let fours = pairs & 0x00003FFF00003FFF | pairs >> 2 & 0x0FFFC0000FFFC000;
    fours & 0x0FFFFFFF | fours >> 4 & 0x00FFFFFFF0000000
};

fn varint_len(at) = len_in(eight_bytes(at));
fn len_in(w) = {
    let a = last_bytes(w);
    let b = a | a >> 8;
    let c = b | b >> 16;
    9 - ((c | c >> 32) *% ONES >> 56 & 15)
};

// Sizes never need the ninth byte.
fn short_len(w) = len_in(w);
fn short_value(w) = seven_bits_each(w >> (64 - 8 * len_in(w) & 63));
fn short_varint(at) = short_value(eight_bytes(at));
fn varint(at) = if varint_len(at) < 9 { short_varint(at) }
    else { seven_bits_each(eight_bytes(at)) << 8 | byte(at + 8) };

// Cells

enum Kind { IndexBranch = 2, TableBranch = 5, IndexLeaf = 10, TableLeaf = 13 }

fn is_kind(kind) = kind in [Kind.IndexBranch, Kind.TableBranch, Kind.IndexLeaf, Kind.TableLeaf];
fn is_leaf(kind) = kind & 8 != 0;
fn is_table(kind) = kind & 1 != 0;
fn kind_for(is_of_table: bool, height) =
    (if is_of_table { Kind.TableBranch } else { Kind.IndexBranch }) + 8 * int(height == 0);

//   table leaf:          size  rowid  payload  [first overflow page]
//   table branch:  child       rowid
//   index leaf:          size         payload  [first overflow page]
//   index branch:  child size         payload  [first overflow page]
fn child_len(kind) = 4 - (kind >> 1 & 4);
fn after_varint(at) = at + varint_len(at);
fn second_field(at, kind) = after_varint(at + child_len(kind));
fn rowid_at(at, kind) = if is_leaf(kind) { second_field(at, kind) } else { at + 4 };
fn rowid(at, kind) = varint(rowid_at(at, kind));
fn payload(at, kind) = if kind == Kind.TableBranch { 0 } else { min(short_varint(at + child_len(kind)), 0x7FFFFFFF) };
fn body(at, kind) = if kind == Kind.TableLeaf { after_varint(second_field(at, kind)) } else { second_field(at, kind) };

// How much of a payload stays in its cell.
const SPILL = USABLE - 4;
const LEAST_LOCAL = (USABLE - 12) * 32 / 255 - 23;
fn most_local(kind) = if is_table(kind) { USABLE - 35 } else { (USABLE - 12) * 64 / 255 - 23 };
fn does_spill(at, kind) = payload(at, kind) > most_local(kind);
fn local(at, kind) = {
    let even = LEAST_LOCAL + max(payload(at, kind) - LEAST_LOCAL, 0) % SPILL;
    if not does_spill(at, kind) { payload(at, kind) } else if even <= most_local(kind) { even } else { LEAST_LOCAL }
};

fn overflow_slot(at, kind) = body(at, kind) + local(at, kind);
fn cell_len(at, kind) = overflow_slot(at, kind) - at + 4 * int(does_spill(at, kind));
fn cell_size(at, kind) = max(cell_len(at, kind), 4);

// A record is a header and its values. The header is its own size, and a serial type for each value.

fn serial_size(serial) = if serial >= 12 { serial - 12 >> 1 } else { 0x88643210 >> 4 * (serial & 15) & 15 };

// The varint that ends with this byte, if one does.
fn serial_ending(at) = {
    let w = i64be @ at - 7;
    let earlier = last_bytes(w) & ~1;
    if w & 0x80 != 0 { 0 } else { seven_bits_each(w & (earlier & 0 -% earlier) -% 1) }
};

fn header_size(record) = short_varint(record);
fn record_size(record) = header_size(record)
    + sum(at in after_varint(record)..record + header_size(record) => serial_size(serial_ending(at)));
fn columns(record) = count(at in after_varint(record)..record + min(header_size(record), USABLE), byte(at) < 0x80);

// A header that goes on in overflow pages is checked with those.
fn is_record(at, kind) = {
    let record = body(at, kind);
    header_size(record) in varint_len(record)..payload(at, kind) + 1
        and (header_size(record) > local(at, kind) or record_size(record) == payload(at, kind))
};

fn is_inside(p, at, kind) = at - base(p) >= 8 and at - base(p) + cell_size(at, kind) <= USABLE;
fn is_cell(p, at, kind) = holds(is_inside(p, at, kind) and (kind == Kind.TableBranch or is_record(at, kind)));
