// Repairs for ../losses.dsl.

// Without its schema, a database has no tables left to keep.
action lose_from(tree) { need(tree != SCHEMA); touch(tree); }

// The only lost branch of an index can be made again from its orphans, if the order of all their entries is plain to
// see.
// Its own entries are lost, and the last of each child takes their place.
view index_orphans(height) { for (c, its_kind, h, _, first, last) in orphans, not is_table(its_kind), h == height
    => (c, first, last); }
action adopt_orphans(p, low, high) {
    let height = max((.kind = its_kind, .height = h) in orphans, not is_table(its_kind) => h);
    let some = min((c, _, _) in index_orphans(height) => c);
    let reversed = descending(edge_leaf(some, false));
    need(count((.wanted) in holes, not is_table(wanted)) == 1 and is_ruin(p)
        and count((_, _, _) in index_orphans(height)) > 1);
    need(exists((.at, .tree, .height = h) in holes, target(at, tree) == p, at == tree or h == height + 1));
    start_page(p, Kind.IndexBranch);
    for (c, first, last) in index_orphans(height) {
        let leaf = page_of(last);
        let rank = count((_, other, _) in index_orphans(height), is_between(other, first, 0, reversed));
        need(shape(c) == shape(some) and is_between(low, first, high, reversed)
            and all(k in 0..cell_count(leaf) => is_in_place(leaf, k)));
        need(rank == count((_, _, other) in index_orphans(height), is_between(other, first, 0, reversed)));
        if rank + 1 == count((_, _, _) in index_orphans(height)) { child(p, cell_count(p)) = c; } else {
            insert_cell(p, count((_, other) in cells(p), is_between(other, first, 0, reversed)), last, c);
            remove_cell(leaf, cell_count(leaf) - 1);
        }
    }
    need(cell_count(p) + 1 == count((_, _, _) in index_orphans(height)));
}

label contents(tree, wanted, low, high) = if is_table(wanted) { rows(tree, low, high) }
    else { "entries of {name(tree)}" };

// A record's header repeats the size that its cell gives.
action restore_size(p, at) {
    let size_at = at + child_len(kind(p));
    let length = min(n in 1..6, let record = if is_table(kind(p)) { after_varint(size_at + n) } else { size_at + n },
        holds(header_size(record) in 2..USABLE and len_of_varint(record_size(record)) == n) => n);
    let size = record_size(if is_table(kind(p)) { after_varint(size_at + length) } else { size_at + length });
    need(kind(p) != Kind.TableBranch and at in content(p)..limit(p));
    write_varint(size_at, size);
    need(adds_up(p, kind(p)) and is_cell(p, at, kind(p)));
    touch_page(p);
}

repair bad_cells
    mend "restore the size of the cell" likely "its record gives one with which the cells fill the page"
        { need(size(p.bad_cells) == 1 and not adds_up(p, kind(p))); restore_size(p, cell(p, p.bad_cells)); }
    mend "restore the rowid of the cell" likely "its neighbours leave no other, and the cells then fill the page" {
        let k = p.bad_cells;
        need(kind(p) == Kind.TableLeaf and has_cell(p, k - 1) and has_cell(p, k + 1)
            and key(p, k - 1) + 2 == key(p, k + 1)
            and cell(p, k) in content(p)..limit(p) - 9);
        write_varint(rowid_at(cell(p, k), kind(p)), key(p, k - 1) + 1);
        need(adds_up(p, kind(p)) and has_cell(p, k));
        touch_page(p);
    }
    discard "give the cell the size of its record, which may garble its values" guess "either size suits the page"
        { lose_from(tree_of(p)); need(size(p.bad_cells) == 1); restore_size(p, cell(p, p.bad_cells)); }
    discard "drop what is damaged, and keep the page's other cells" likely "SQLite cannot read it" {
        lose_from(tree_of(p));
        for n in 0..cell_count(p), let k = cell_count(p) - 1 - n, (p, k) in bad_cells {
            if kind(p) == Kind.IndexBranch and holds(child(p, k) in owned and not child(p, k) in owned_twice
                and defined(last_cell(child(p, k)))) { replace_divider(p, k); }
            else { remove_cell(p, k); }
        }
    }
    discard "drop what is damaged, with the pages below it" likely "SQLite cannot read it" {
        lose_from(tree_of(p));
        for n in 0..cell_count(p), let k = cell_count(p) - 1 - n, (p, k) in bad_cells { remove_cell(p, k); }
    };

repair torn_row
    discard "drop it" likely "no unowned pages complete it"
        { lose_from(tree_of(p)); if is_leaf(kind(p)) { remove_cell(p, k); } else { replace_divider(p, k); } }
    discard "drop it, with the pages below it"
        likely "no unowned pages complete it" { lose_from(tree_of(p)); remove_cell(p, k); };

repair lost_page
    discard "make it again from its children, without its own entries"
        likely "nothing owns them, and their keys belong there"
        { need(wanted == Kind.IndexBranch); adopt_orphans(c, low, high); touch(tree); }
    discard "give up the {contents(tree, wanted, low, high)} that it held" likely "no unowned page belongs there"
        { need(wanted == Kind.IndexLeaf and is_ruin(c) and kind(c) != wanted); start_page(c, wanted); touch(tree); }
    discard "give up the {contents(tree, wanted, low, high)} that it held" likely "no unowned page belongs there" {
        need(not is_table(wanted) and cell_count(p) > 0);
        merge(p, k, edge_leaf(child(p, if k > 0 { k - 1 } else { 1 }), k > 0), 0);
        touch(tree);
    }
    discard "give up {contents(tree, wanted, low, high)}" likely "no unowned page belongs there" {
        if cell_count(p) > 0 { remove_child(p, k); } else if p in roots { start_page(p, kind(p) | 8); }
        else { fill(page(p), 0); }
        touch(tree);
    };

repair lost_root
    discard "make it again from its children, without its own entries"
        likely "nothing owns them, and no other tree lacks a page"
        { need(not is_table(wanted)); adopt_orphans(p, 0, 0); touch(tree); }
    discard "make it empty" likely "no unowned page belongs there" { start_page(p, wanted | 8); touch(tree); };
