// The order of keys. A program may set a comparison of its own, and the file does not say so.

option standard_order "hold keys to LMDB's own order, since the program sets no comparison of its own";

// Integers have their low byte first, so they compare from the end, as reversed keys do.
fn has_backward_duplicates(t: Tree) = t.flags & (REVERSE_DUPLICATES | INTEGER_DUPLICATES) != 0;
fn is_backwards(t: Tree, database: Tree) = if t != database { has_backward_duplicates(database) }
    else { t == M.free or t.flags & (REVERSE_KEY | INTEGER_KEY) != 0 };
fn in_order(key: bytes, backwards: bool) = [i in 0..len(key) => key[if backwards { len(key) - 1 - i } else { i }]];
fn precedes(a: bytes, b: bytes, backwards: bool) = if not backwards { a < b }
    else if len(a) == 8 and len(b) == 8 { (u64le @ a) < (u64le @ b) }
    else if len(a) == 4 and len(b) == 4 { (u32le @ a) < (u32le @ b) } else { in_order(a, true) < in_order(b, true) };

fn key(h: Page, k, width) = if width > 0 { bytes[width] @ h.at + HEADER + k * width } else { node(h, k).key };
fn least_key(top, width) = key(page(descend(top, false)[0]), 0, width);
fn greatest_key(top, width) = { let h = page(descend(top, true)[0]); key(h, h.keys - 1, width) };

// The keys below a node of a branch start at its key, or later, and end before the next node's. The first has no key.
fn is_between(h: Page, k, top, width, backwards: bool) = holds(
    (k == 0 or not precedes(least_key(top, width), node(h, k).key, backwards))
    and (k + 1 == h.keys or precedes(greatest_key(top, width), node(h, k + 1).key, backwards)));

relation misordered(page: Page, key: int, tree: Tree, width: int);
rule for (p, t, d, width) in tree_pages, let h = page(p), not is_branch(h), k in 1..h.keys,
    not holds(precedes(key(h, k - 1, width), key(h, k, width), is_backwards(t, d)))
    => (h, k, t, width) in misordered;
rule for (p, t, d, width) in tree_pages, let h = page(p), is_branch(h), (k, n) in nodes(h), n.child in used,
    n.child not in contested, not is_between(h, k, n.child, width, is_backwards(t, d))
    => (h, k, t, width) in misordered;
rule for (n, t, width) in sub_pages, let h = sub_page(n), (h, n.len, t, width) not in unsound, k in 1..h.keys,
    not holds(precedes(key(h, k - 1, width), key(h, k, width), has_backward_duplicates(t)))
    => (h, k, t, width) in misordered;
