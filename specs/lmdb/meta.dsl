// The two meta pages. Transactions write them in turn, and the later one names the trees.

const MAGIC = 0xBEEFC0DE;
struct Meta {
    page: Page, magic: u32le, version: u32le, _map_address: u64le, map_size: u64le, free: Tree, main: Tree,
    last_page: i64le, transaction: u64le,
    page_size = free.width,
}

// Three of four signs are enough to know a damaged one by.
fn is_meta(at, size) = holds({ let m = Meta @ at; int(m.magic == MAGIC) + int(m.version == 1)
    + int(m.page.flags == META) + int(m.page_size == size and m.page.number == int(at != 0)) >= 3 });
const SECOND = first(shift in 9..17, is_meta(1 << shift, 1 << shift) => 1 << shift);
const PAGE = SECOND ?? first(shift in 9..17, (Meta @ 0).page_size == 1 << shift => 1 << shift);
fn meta(slot) = Meta @ slot * PAGE;

set pages = 2..image_size() / PAGE;
fn page(p) = Page @ (if p in pages { p * PAGE } else { undefined });
fn page_of(at) = at / PAGE;
// A branch whose flags are damaged still leads to a page.
fn is_branch(h: Page) = h.flags & 3 == BRANCH
    or h.flags & 3 != LEAF and holds(page(node(h, 0).child).number == node(h, 0).child and node(h, 0).key_len == 0);

// The leaf at the left or the right edge below a page, and how many levels that takes.
const DEEPEST = 32;
fn descend(top, is_right: bool) = fold(s = (top, 1), _ in 0..DEEPEST * int(is_branch(page(top))) => {
    let h = page(s[0]);
    if is_branch(h) { (node(h, if is_right { h.keys - 1 } else { 0 }).child, s[1] + 1) } else { s } });

// A record of the free list has a transaction for its key, and for its data a count and the pages that this freed.
fn data_of(n: Node) = if n.flags & BIG != 0 { page((Big @ n.data).first).at + HEADER } else { n.data };
fn freed_by(n: Node) = u64le @ n.at + 8;
fn freed_count(n: Node) = i64le @ data_of(n);
fn freed(n: Node, k) = i64le @ data_of(n) + 8 + 8 * k;
fn latest_record(m: Meta) = { let h = page(descend(m.free.root, true)[0]); node(h, h.keys - 1) };

// A transaction frees the roots of the one before. That shows which is the later, even if a number is damaged.
fn replaces(new: Meta, old: Meta) = holds({ let n = latest_record(new);
    (freed_by(n) == new.transaction or freed_by(n) - 1 == old.transaction
        or new.transaction -% old.transaction != 1 and old.transaction -% new.transaction != 1)
    and freed_count(n) < n.len / 8 and old.main.root != NO_PAGE
    and all(top in [old.main.root, old.free.root], top != NO_PAGE
        => exists(k in 0..min(freed_count(n), image_size() / 8), freed(n, k) == top)) });
const SLOT = if not is_meta(PAGE, PAGE) { if is_meta(0, PAGE) { 0 } else { undefined } }
    else if not is_meta(0, PAGE) or replaces(meta(1), meta(0)) { 1 } else if replaces(meta(0), meta(1)) { 0 }
    else { int(meta(1).transaction > meta(0).transaction) };
const M = meta(SLOT);
const EARLIER = meta(1 - SLOT);
