// Repairs for ../freelist.dsl.

// Old versions of SQLite reject a trunk that is quite full.
const ROOM = MOST_LEAVES - 6;

fn node_of(p) = if p in owned { p } else { page_of(chain.owner(p)) };

repair trunk_link
    mend "link it to page {lost_trunk()}" likely "that is a trunk, and lists only pages that nothing uses"
        { let found = lost_trunk(); link_from(t) = found; }
    mend "end it there" likely "what follows is no trunk" { link_from(t) = 0; };

// A tree that has a free page may be older than the list.
action drop_bad_leaves(t) {
    for n in 0..leaf_count(t), let k = leaf_count(t) - 1 - n, is_bad_leaf(t, k) {
        let last = trunk(t).leaves - 1;
        if is_in_use(leaf(t, k)) { touch_page(node_of(leaf(t, k))); }
        leaf(t, k) = leaf(t, last);
        trunk(t).leaves = last;
    }
}

repair trunk_count mend "count them again" likely "those are pages that nothing uses"
        { trunk(t).leaves = leaf_count(t) + min(hidden_leaves(t), max(shortfall(), 0)); };

repair free_leaf
    mend "take them off the list" likely "no tree has them, or the list is too long, or lacks other pages" {
        need(not exists(k in 0..leaf_count(t), is_in_use(leaf(t, k))) or shortfall() < 0 or size(strays) > 0);
        drop_bad_leaves(t);
    }
    mend "take them off the list" guess "what is in use counts for more, but may hold deleted rows"
        { drop_bad_leaves(t); };

action release(p) {
    let t = H.first_trunk;
    if t != 0 and trunk(t).leaves < ROOM {
        leaf(t, trunk(t).leaves) = p;
        trunk(t).leaves = trunk(t).leaves + 1;
    } else {
        trunk(p).next = t;
        trunk(p).leaves = 0;
        H.first_trunk = p;
    }
}

fn repeats_rows(p) = not is_table(kind(p)) and exists(index in derivable,
    holds(key_width(index) == values_in(cell(p, 0))),
    all((_, at) in cells(p) => holds(digest_at(index, at) in row_digests)));
fn holds_data(p) = not is_zero(page(p)) and not p in doubles
    and not (p in stray_nodes and (kind(p) == Kind.TableBranch or head(p).cells == 0 or repeats_rows(p)));

repair leak
    mend "put on the freelist" likely "there are no rows to lose"
        { need(not exists(q in p..run_end(p), holds_data(q))); for q in p..run_end(p) { release(q); } }
    discard "put on the freelist, giving up any rows there"
        likely "no pointer lacks such a page" { for q in p..run_end(p) { release(q); } touch_all(); };

action new_root(tree, wanted) {
    let ticket = take tickets;
    start_page(page_in(ticket), wanted | 8);
    set_root_page(tree, page_in(ticket));
    touch(tree);
}

repair missing_root
    mend "make it anew" likely "its entries follow from the table" { need(tree in derivable); new_root(tree, wanted); }
    discard "make it empty" likely "no unowned page belongs there" { new_root(tree, wanted); };
