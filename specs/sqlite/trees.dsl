// B-trees. A branch has a child to the left of each cell, which is a divider, and one more in its header.

fn slot(p, k) = if k < cell_count(p) { cell(p, k) } else { address(head(p)) + 8 };
fn child(p, k) = page_number(slot(p, k));
view slots(p) { for k in 0..cell_count(p) + 1, slot(p, k) - base(p) in 8..USABLE - 3 => (k, slot(p, k)); }

// The page that so many steps down the left or the right edge lead to, and how many steps it took to reach a leaf.
const DEEPEST = 20;
fn edge_child(p, is_right: bool) = child(p, if is_right { cell_count(p) } else { 0 });
fn descend(top, is_right: bool) = fold(s = (top, 0), _ in 0..DEEPEST => if is_leaf(kind(s[0])) { s } else {
    let c = edge_child(s[0], is_right);
    if is_page(c) and kind(c) & 0xF7 == kind(top) { (c, s[1] + 1) } else { undefined }
});
fn edge_leaf(top, is_right: bool) = { let p = descend(top, is_right)[0]; if is_leaf(kind(p)) { p } else { undefined } };

// All leaves lie equally deep. Any pointer may be wrong, so the edges of the first children vote on how deep.
relation soundings(top: int, way: int, height: int);
rule for (.top) in trees, top in pages, is_kind(kind(top)) and not is_leaf(kind(top)),
    way in 0..2 * min(cell_count(top) + 1, 8),
    let c = child(top, way / 2), holds(is_page(c) and kind(c) & 0xF7 == kind(top)), let end =
        descend(c, way % 2 == 1), holds(is_leaf(kind(end[0])))
    => (top, way, end[1] + 1) in soundings;
fn height_of_root(top) = if not holds(top in pages and is_kind(kind(top)) and not is_leaf(kind(top))) { 0 }
    else { max((top, _, h) in soundings => 32 * count((top, _, h) in soundings) + h) % 32 ?? 1 };

// Rowids lie above the divider on their left, and at most at the one on their right. In an index the bounds
// are the dividers' addresses, or 0.
fn bound(p, k, above) =
    (if is_table(kind(p)) { rowid(cell(p, k), Kind.TableBranch) +% above } else { cell(p, k) }) ?? 0;
fn low_of(p, k, low) = if k == 0 { low } else { bound(p, k - 1, 1) };
fn high_of(p, k, high) = if k == cell_count(p) { high } else { bound(p, k, 0) };

// Every pointer: where it lies, its tree, its page, the kind and height that this must have, and its bounds.
// The slot of a root is its tree.
relation links(at: int, tree: int, page: int, wanted: int, height: int, low: int, high: int);
rule for (tree, top, rowids) in trees, let height = height_of_root(top)
    => (tree, tree, top, kind_for(rowids == 1, height), height, LEAST * rowids, GREATEST * rowids) in links;
rule for (_, tree, p, wanted, height, low, high) in links, height - 1 in 0..DEEPEST + 1, leads_to_page(tree, p, wanted),
    (k, at) in slots(p)
    => (at & GREATEST, tree, page_number(at), kind_for(is_table(wanted), height - 1) & 15, height - 1,
        low_of(p, k, low),
        high_of(p, k, high)) in links;

fn leads_to_page(tree, p, wanted) = (is_page(p) or p == 1 and tree == SCHEMA) and kind(p) == wanted;
fn target(at, tree) = if at != tree { page_number(at) } else if tree == SCHEMA { 1 } else { root_page(tree) };

view nodes() { for (at, tree, p, wanted, height, low, high) in links, leads_to_page(tree, p, wanted)
    => (at, tree, p, height, low, high); }

set owned: pages repeated owned_twice;
rule for (_, _, p, _, _, _) in nodes() => p in owned;

// Pointers that lead to no page of the right kind.
relation holes(at: int, tree: int, wanted: int, height: int, low: int, high: int);
rule for (at, tree, p, wanted, height, low, high) in links, not leads_to_page(tree, p, wanted)
    => (at, tree, wanted, height, low, high) in holes;

fn tree_of(p) = min((.tree, .page = p, .wanted) in links, leads_to_page(tree, p, wanted) => tree);

label place(p) = "page {p} of {name(tree_of(p))}";
label pointer_name(at, tree) = if at == tree { "the root of {name(tree)}" }
    else { "a child of page {page_of(at)} of {name(tree)}" };
label rows(tree, low, high) = if low == LEAST and high == GREATEST { "the rows of {name(tree)}" }
    else if low == LEAST { "the rows up to {high} of {name(tree)}" }
    else if high == GREATEST { "the rows from {low} on of {name(tree)}" }
    else { "rows {low} to {high} of {name(tree)}" };

// What the user owns. A damaged page may misstate what it holds, so the repairs that give up its rows say so
// themselves.

fn is_settled(p) = not p in unsound and not p in contested and not p in disordered;

// A row of the schema may move, so a table goes by its rowid.
relation owners(table: int, rowid: int);
rule for table in tables => (table, rowid(table, Kind.TableLeaf)) in owners;

asset "{name(tree)}": for (tree, id) in owners => size 1 named (id);
asset "the page with {rows(tree, first_rowid(p), last_rowid(p))}":
    for p in owned, kind(p) == Kind.TableLeaf, head(p).cells > 0, is_settled(p), let tree = tree_of(p), tree in tables
    => size sum((_, at) in cells(p) => payload(at, Kind.TableLeaf)) named (tree.owners, first_rowid(p));
