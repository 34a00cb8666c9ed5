// The trees: the free list, the main database, the named ones in its leaves, and those of a key's many duplicates.

// `database` is the tree itself, or the one whose duplicates it holds. `width` is 0 unless they are packed.
relation trees(tree: Tree, database: Tree, width: int);
relation tree_pages(page: int, tree: Tree, database: Tree, width: int);
// Each pointer to a page of a tree. Its place is a node of a branch, or the tree itself.
relation links(place: int, page: int, tree: Tree, database: Tree, width: int);

// Two of three signs are enough to know a damaged page by. Each has its own number in its header.
fn flags_for(h: Page, width) = if is_branch(h) { BRANCH } else if width > 0 { LEAF | PACKED } else { LEAF };
fn has_bounds(h: Page, width) = h.lower > HEADER and h.lower <= h.upper and (h.upper <= PAGE or width == 1);
fn is_tree_page(p, width) = holds({ let h = page(p);
    int(h.number == p) + int(h.flags == flags_for(h, width)) + int(has_bounds(h, width)) >= 2 });
fn is_sound(h: Page, size, is_branch: bool, width) = h.lower % 2 == 0 and if width > 0 and not is_branch
    { are_packed(size, width, h.keys, h.upper) } else { fill_up(h, size, is_branch, h.keys, h.upper) };

// Nothing is read from a page until its nodes add up.
view nodes(h: Page) { for k in 0..h.keys => (k, node(h, k)); }
fn is_readable(p, width) = is_tree_page(p, width) and is_sound(page(p), PAGE, is_branch(page(p)), width);
fn holds_tree(n: Node) = n.flags & (TREE | BIG) == TREE and n.len == 48;
fn duplicate_width(t: Tree, database: Tree) =
    if int(t.width != 0) + int(t.flags & FIXED_DUPLICATES != 0) + int(database.flags & FIXED_DUPLICATES != 0) >= 2
    { min(t.width, PAGE) } else { 0 };

fn is_empty(t: Tree) = t.root != 0
    and int(t.root == NO_PAGE) + int(t.depth == 0) + int(t.entries == 0) + int(t.leaves == 0) >= 3;

rule for t in [address(M.free), address(M.main)] => (Tree @ t, Tree @ t, 0) in trees;
rule for (t, d, width) in trees, not is_empty(t) => (address(t), t.root, t, d, width) in links;
rule for (_, p, t, d, width) in links, is_readable(p, width) => (p, t, d, width) in tree_pages;
rule for (p, t, d, width) in tree_pages, is_branch(page(p)), (_, n) in nodes(page(p))
    => (n.at, n.child, t, d, width) in links;
rule for (p, t, t, _) in tree_pages, t == M.main, not is_branch(page(p)), (_, n) in nodes(page(p)), holds_tree(n),
    n.flags & DUPLICATES == 0, not t.has_duplicates => (Tree @ n.data, Tree @ n.data, 0) in trees;
rule for (p, t, t, _) in tree_pages, t != M.free, t.has_duplicates, not is_branch(page(p)), (_, n) in nodes(page(p)),
    holds_tree(n) => (Tree @ n.data, t, duplicate_width(Tree @ n.data, t)) in trees;

fn sorts_duplicates(t: Tree) = t != M.free and t.has_duplicates;
view records() { for (p, t, t, _) in tree_pages, not is_branch(page(p)), (_, n) in nodes(page(p)) => (t, n); }

// A value too large for a node lies in a run of overflow pages. It keeps them all if it shrinks.
relation overflows(node: Node, tree: Tree);
rule for (t, n) in records(), n.flags & BIG != 0 => (n, t) in overflows;
fn first_page(n: Node) = (Big @ n.data).first;
fn pages_needed(n: Node) = ceil_div(HEADER + n.len, PAGE);
fn is_run(p) = holds({ let h = page(p);
    if h.flags == OVERFLOW { h.number == p or h.span in 1..image_size() / PAGE - p + 1 and h.width == 0 }
    else { h.number == p and h.flags != BRANCH and h.flags & ~PACKED != LEAF and not has_bounds(h, 0) } });
// Where its header and its node disagree, only the pages that both claim.
fn sure_len(n: Node) = max(min(page(first_page(n)).span, pages_needed(n)), 1);
view run(n: Node) {
    for is_run(first_page(n)), p in first_page(n)..min(first_page(n) + sure_len(n), image_size() / PAGE) => p;
}

relation sub_pages(node: Node, tree: Tree, width: int);
fn sub_page(n: Node) = Page @ n.data;
rule for (p, t, t, _) in tree_pages, sorts_duplicates(t), not is_branch(page(p)), (_, n) in nodes(page(p)),
    n.flags == DUPLICATES, n.len > HEADER => (n, t, sub_width(n, t)) in sub_pages;
fn sub_width(n: Node, t: Tree) = { let h = sub_page(n);
    if int(t.flags & FIXED_DUPLICATES != 0) + int(h.flags & PACKED != 0)
        + int(are_packed(n.len, h.width, h.keys, h.upper)) >= 2 { max(h.width, 1) } else { 0 } };

// Pages and sub-pages whose nodes do not add up.
relation unsound(page: Page, size: int, tree: Tree, width: int);
rule for (_, p, t, d, width) in links, not (p, t, d, width) in tree_pages, is_tree_page(p, width)
    => (page(p), PAGE, t, if is_branch(page(p)) { 0 } else { width }) in unsound;
rule for (n, t, width) in sub_pages, not is_sound(sub_page(n), n.len, false, width)
    => (sub_page(n), n.len, t, width) in unsound;

set used: pages repeated shared;
rule for (_, p, _, _, width) in links, is_tree_page(p, width) => p in used;
rule for (n, _) in overflows, p in run(n) => p in used;

// What each tree really has.
fn values_of(n: Node, t: Tree) = if not sorts_duplicates(t) or n.flags & DUPLICATES == 0 { 1 }
    else if holds_tree(n) { keys_in(Tree @ n.data) } else { sub_page(n).keys };
fn keys_in(t: Tree) = sum((p, t, _, _) in tree_pages, not is_branch(page(p)) => page(p).keys);
fn entries_in(t: Tree) = if not sorts_duplicates(t) { keys_in(t) }
    else { sum((p, t, _, _) in tree_pages, not is_branch(page(p)), (_, n) in nodes(page(p)) => values_of(n, t)) };
fn height(p) = descend(p, false)[1];

// A named database's record is the data of a node, whose key is the name.
fn node_of(data) = first((_, n) in nodes(page(page_of(data))), n.data == data => n);
label name_of(t: Tree) = if t == M.free { "the free list" } else if t == M.main { "the main database" }
    else { "database {node_of(address(t)).key}" };
label tree_name(t: Tree) = if (t, t, 0) in trees { name_of(t) }
    else { "the set of duplicates of {node_of(address(t)).key} in {name_of(min((t, d, _) in trees => d))}" };
label place_name(place, t: Tree) = if is_root(place, t) { "the root of {tree_name(t)}" }
    else { "a child of page {page_of(place)} in {tree_name(t)}" };
label page_name(h: Page, t: Tree) = if h.at % PAGE == 0 { "page {page_of(h.at)} of {tree_name(t)}" }
    else { "the sub-page of {node_of(h.at).key} in page {page_of(h.at)} of {tree_name(t)}" };
