// One b-tree page: a header, cell pointers in the order of their keys, a gap, and then cells, freeblocks and fragments.

struct Head size 8 { kind: u8, first_freeblock: u16be, cells: u16be, content: u16be, fragments: u8 }
struct Freeblock { next: u16be, size: u16be }

fn head_at(start) = Head @ start + 100 * int(start == 0);
fn head(p) = head_at(base(p));
fn kind(p) = head(p).kind;
fn kind_at(at) = kind(page_of(at));
fn content_of(h: Head) = (h.content + 0xFFFF & 0xFFFF) + 1;
fn content(p) = base(p) + content_of(head(p));
fn limit(p) = base(p) + USABLE;

const MOST_CELLS = (USABLE - 8) / 6;
fn cell_count(p) = min(head(p).cells, MOST_CELLS);
fn pointers_at(h: Head, kind) = address(h) + 8 + child_len(kind);
fn pointer_at(p, k) = pointers_at(head(p), kind(p)) + 2 * k;
fn cell_pointer(at) = u16be @ at;
fn cell_as(p, kind, k) = base(p) + cell_pointer(pointers_at(head(p), kind) + 2 * k);
fn cell(p, k) = cell_as(p, kind(p), k);
fn end_of(p, at) = at + cell_size(at, kind(p));
fn has_cell(p, k) = k in 0..cell_count(p) and is_cell(p, cell(p, k), kind(p));

// Almost any bytes read as a cell of a branch, but few lead to a page of its tree.
fn is_likely_cell(p, at) =
    holds((is_leaf(kind(p)) or is_page(page_number(at)) and kind(page_number(at)) & 0xF7 == kind(p))
    and is_cell(p, at, kind(p)));

view cells(p) { for k in 0..cell_count(p) => (k, cell(p, k)); }
fn index_of(at) = min((k, other) in cells(page_of(at)), other == at => k);
view freeblocks(p) {
    for b in steps(b in (nonzero(head(p).first_freeblock) ?? USABLE)..USABLE - 3 => (Freeblock @ base(p) + b).next)
        => (base(p) + b, Freeblock @ base(p) + b);
}
view extents(p) {
    for (_, at) in cells(p), is_likely_cell(p, at) => (at, end_of(p, at));
    for (at, f) in freeblocks(p) => (at, min(at + f.size, limit(p)));
}

// Cells, freeblocks and fragments fill the content area exactly. Without fragments each starts where another ends, so
// a hash of the ends cancels one of the starts, and nothing needs sorting. With fragments this only adds up sizes.
fn weight(p, at) = { let x = at *% 0x2545F4914F6CDD1D; if head(p).fragments != 0 { at } else { (x ^ x >> 29) *% x } };
fn weight_between(p, at, end) = if at >= content(p) and end <= limit(p) { weight(p, end) -% weight(p, at) }
    else { undefined };
fn weight_of_cell(p, kind, k) = { let at = cell_as(p, kind, k); weight_between(p, at, at + cell_size(at, kind)) };

fn is_freeblock(p, at, f: Freeblock) =
    f.size >= 4 and (f.next == 0 or base(p) + f.next in at + f.size + 4..limit(p) - 3);
fn weight_for_cells(p) = weight_between(p, content(p), limit(p)) -% head(p).fragments
    -% sum((at, f) in freeblocks(p) => if is_freeblock(p, at, f) { weight_between(p, at, at + f.size) }
        else { undefined });

fn has_room(p, kind) = head(p).cells <= MOST_CELLS and pointers_at(head(p), kind) + 2 * head(p).cells <= content(p)
    and content(p) <= limit(p) and head(p).first_freeblock <= USABLE - 4;
fn adds_up(p, kind) =
    holds(has_room(p, kind) and sum(k in 0..cell_count(p) => weight_of_cell(p, kind, k)) == weight_for_cells(p));

// So where there are fragments, the bytes are marked. Beyond 4 GiB, only every few bytes are.
const GRAIN = image_size() / 0xFFFF0000 + 1;
set marks: 0..image_size() / GRAIN + 1 repeated marked_twice;
set fragmented: pages;
rule for p in owned, head(p).fragments != 0 => p in fragmented;
view occupied(p) {
    for not p in intricate, n in 0..cell_count(p), let at = cell(p, cell_count(p) - 1 - n)
    => (at, plain_end(at, kind(p)));
    for p in intricate, (_, at) in cells(p), holds(is_inside(p, at, kind(p))) => (at, end_of(p, at));
    for (at, f) in freeblocks(p) => (at, min(at + f.size, limit(p)));
}
rule for p in fragmented, (at, end) in occupied(p), m in (at + GRAIN - 1) / GRAIN..(end + GRAIN - 1) / GRAIN
    => m in marks;

set unsound: pages;
rule for p in intricate, not adds_up(p, kind(p)) => p in unsound;
rule for p in intricate, (_, at) in cells(p), not is_cell(p, at, kind(p)) => p in unsound;
rule for m in marked_twice => page_of(m * GRAIN) in unsound;
