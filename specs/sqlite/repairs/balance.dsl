// Repairs for ../balance.dsl.

action remove_child(p, k) {
    if k == cell_count(p) { let left = child(p, k - 1); child(p, k) = left; remove_cell(p, k - 1); }
    else { remove_cell(p, k); }
}

// A divider of an index is an entry too. The last entry on its left can take its place.
action replace_divider(p, k) {
    let left = child(p, k);
    let last = last_cell(left);
    need(left in owned and is_cell(page_of(last), last, Kind.IndexLeaf));
    remove_cell(p, k);
    insert_cell(p, k, last, left);
    remove_cell(page_of(last), cell_count(page_of(last)) - 1);
}

// Takes child k out, and moves the divider beside it down to the edge of `into`, in the next child. In a branch,
// `below` goes with it.
action merge(p, k, into, below) {
    let d = max(k - 1, 0);
    let sibling = child(p, if k > 0 { d } else { 1 });
    let end = cell_count(into);
    let from = cell(p, d);
    let right = child(into, end);
    need(into in owned and not into in spoiled and is_cell(p, from, kind(p)));
    if k == 0 { insert_cell(into, 0, from, below); } else { insert_cell(into, end, from, right); }
    if k > 0 and not is_leaf(kind(into)) { child(into, end + 1) = below; }
    child(p, d + 1) = sibling;
    remove_cell(p, d);
}

// Takes the empty child k out.
action join_neighbour(p, k) {
    let empty = child(p, k);
    let below = child(empty, 0);
    let sibling = child(p, if k > 0 { k - 1 } else { 1 });
    need(sibling in owned and not sibling in spoiled);
    pack(sibling);
    merge(p, k, sibling, below);
    fill(page(empty), 0);
}

// Gives the empty child k the divider beside it, whose place the nearest cell of the next child takes.
action rotate_into(p, k) {
    let d = max(k - 1, 0);
    let empty = child(p, k);
    let sibling = child(p, if k > 0 { d } else { 1 });
    let near = if k > 0 { cell_count(sibling) - 1 } else { 0 };
    let left = child(p, d);
    let from = cell(p, d);
    let inner = if k > 0 { child(sibling, near + 1) } else { child(empty, 0) };
    need(not p in spoiled and sibling in owned and cell_count(sibling) > 1);
    insert_cell(empty, 0, from, inner);
    if not is_leaf(kind(empty)) { let outer = child(sibling, near); if k > 0 { child(sibling, near + 1) = outer; }
        else { child(empty, 1) = outer; } }
    remove_cell(p, d);
    pack(p);
    insert_cell(p, d, cell(sibling, near), left);
    remove_cell(sibling, near);
}

action set_rowid(p, k, n) {
    need(len_of_varint(n) == varint_len(rowid_at(cell(p, k), kind(p))));
    write_varint(rowid_at(cell(p, k), kind(p)), n);
    touch_page(p);
}

repair rowid_order
    mend "restore the rowid {least_for(p, k, low)}" likely "its neighbours leave no other" {
        need(is_leaf(kind(p)) and least_for(p, k, low) == greatest_for(p, k, high)
            and count(j in 0..cell_count(p), is_out_of_place(p, j, low, high), has_gap(p, j, low, high)) == 1);
        set_rowid(p, k, least_for(p, k, low));
    }
    mend "sort its cell pointers" guess "the rowids differ, and all belong on this page" {
        need(all(i in 0..cell_count(p)
            => key(p, i) >= low and key(p, i) <= high and not exists(j in 0..i, key(p, j) == key(p, i))));
        for (i, at) in cells(p), let rank = count(j in 0..cell_count(p), key(p, j) < key(p, i))
            { cell_pointer(pointer_at(p, rank)) = at - base(p); }
        touch(tree);
    }
    discard "give the cell that is out of place an unused rowid" guess "nothing tells which it had"
        { need(is_leaf(kind(p))); set_rowid(p, k, if k > 0 { max(low, least_for(p, k, low)) }
            else { min(high, greatest_for(p, k, high)) }); }
    discard "drop the cells that are out of place" likely "no search by rowid finds them" {
        touch(tree);
        if defined(k) and key(p, k) >= low and key(p, k) <= high { remove_cell(p, k); } else {
            for n in 0..cell_count(p), let i = cell_count(p) - 1 - n,
                key(p, i) < low or key(p, i) > high
                    or exists(j in 0..i, key(p, j) >= key(p, i), key(p, j) <= high) { remove_cell(p, i); }
        }
    };

repair empty_page
    mend "move its only child up" likely "a root may be a leaf"
        { need(at == tree and below in owned); page(c) = page(below); fill(page(below), 0); touch(tree); }
    mend "join it with its neighbour" likely "it holds no rows of its own"
        { need(at != tree and (kind(c) == Kind.TableBranch or tree in indexes)); join_neighbour(p, k); touch(tree); }
    mend "join it with its neighbour" guess "whatever it held is gone"
        { need(at != tree and kind(c) != Kind.TableLeaf); join_neighbour(p, k); touch(tree); }
    mend "give it a cell of its neighbour" likely "it holds no rows of its own"
        { need(at != tree and (kind(c) == Kind.TableBranch or tree in indexes)); rotate_into(p, k); touch(tree); }
    mend "give it a cell of its neighbour" guess "whatever it held is gone"
        { need(at != tree and kind(c) != Kind.TableLeaf); rotate_into(p, k); touch(tree); }
    mend "take it out" likely "its entries follow from the table"
        { need(at != tree and tree in derivable); touch(tree); remove_child(p, k); }
    discard "take it out, with whatever it held"
        likely "SQLite cannot read past it" { need(at != tree); touch(tree); remove_child(p, k); };
