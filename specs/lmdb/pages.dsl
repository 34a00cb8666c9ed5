// A page of a tree: a header, pointers in the order of their keys, a gap, and nodes that fill the rest exactly.
// A few duplicates of one key lie in a sub-page, which has the same layout and is the data of a node.

const BRANCH = 1; const LEAF = 2; const OVERFLOW = 4; const META = 8; const DIRTY = 0x10; const PACKED = 0x20;
const SUB_PAGE = 0x40;
const HEADER = 16;
struct Page size HEADER {
    number: i64le, width: u16le, flags: u16le, lower: u16le, upper: u16le,
    span: u32le @ 12,       // in the first of a run of overflow pages
    at = address(self), keys = max(lower - HEADER, 0) / 2,
}

const BIG = 1; const TREE = 2; const DUPLICATES = 4;
struct Node size 8 {
    len: u32le, flags: u16le, key_len: u16le,
    child_low: u32le @ 0, child_high: u16le, child: join(child_low, child_high) ref pages,       // in a branch
    at = address(self), key = bytes[key_len] @ address(self) + 8, data = address(self) + 8 + key_len,
}
struct Big { first: i64le ref pages }

const REVERSE_KEY = 2; const SORTS_DUPLICATES = 4; const INTEGER_KEY = 8; const FIXED_DUPLICATES = 0x10;
const INTEGER_DUPLICATES = 0x20; const REVERSE_DUPLICATES = 0x40;
const NO_PAGE = -1;
struct Tree {
    width: u32le, flags: u16le, depth: u16le, branches: u64le, leaves: u64le, overflows: u64le, entries: u64le,
    root: i64le ref pages null NO_PAGE,
    has_duplicates = flags & SORTS_DUPLICATES != 0,
}

fn pointer(h: Page, k) = u16le @ h.at + HEADER + 2 * k;
fn node(h: Page, k) = Node @ h.at + pointer(h, k);
fn node_size(n: Node, is_branch: bool) =
    9 + n.key_len + (if is_branch { 0 } else if n.flags & BIG != 0 { 8 } else { n.len }) & ~1;

// Each node starts where another ends, so a hash of the ends cancels one of the starts, and nothing needs sorting.
fn weight(offset) = { let x = offset *% 0x2545F4914F6CDD1D; (x ^ x >> 29) *% x >> 20 };
fn weight_of(h: Page, offset, is_branch: bool) =
    weight(offset + node_size(Node @ h.at + offset, is_branch)) - weight(offset);
fn fill_up(h: Page, size, is_branch: bool, keys, upper) = holds(keys > 0 and HEADER + 2 * keys <= upper and upper < size
    and sum(k in 0..keys => weight_of(h, pointer(h, k), is_branch)) == weight(size + 1 & ~1) - weight(upper));

// Duplicates of a fixed width are packed after the header. `lower` and `upper` move as if each had a pointer.
fn packed_upper(size, width, keys) = size - keys * (width - 2);
fn are_packed(size, width, keys, upper) = keys > 0 and HEADER + keys * width <= size
    and upper == packed_upper(size, width, keys);

// The nodes as they lie, without a look at the pointers.
view laid(h: Page, size, is_branch: bool) {
    for offset in steps(o in h.upper..size - 7 => o + node_size(Node @ h.at + o, is_branch)) => offset;
}
