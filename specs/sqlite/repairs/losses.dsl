// Repairs for ../losses.dsl.

// No page is gone with a branch, and none is a free page with deleted rows, if every page is accounted for.
fn are_strays_whole() = not IS_CUT_SHORT and shortfall() <= 0
    and count(p in strays, not p in stray_nodes, not exists((.at, .tree) in holes, holds(target(at, tree) == p)))
        == sum(p in stray_nodes, (_, at) in cells(p), does_spill(at, kind(p)) => pages_needed(at));

// A branch of a table holds nothing that its children do not tell. Later rounds put those back.
fn has_orphans(tree, low, high) = are_strays_whole() and count((.kind = k, .shape = its, .first, .last) in orphans,
    is_table(k), first != 0, last != 0, rowid(first, k | 8) >= low, rowid(last, k | 8) <= high,
    if tree == SCHEMA { is_schema_row(first) } else { holds(its == tree.widths) }) > 1;
fn has_rival(tree) = exists((.at = other, .tree = other) in holes, other != tree, holds(other.widths == tree.widths));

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

action drop_bad_cells(p) {
    touch_page(p);
    for n in 0..cell_count(p), let k = cell_count(p) - 1 - n, (p, k) in bad_cells { remove_cell(p, k); }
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
    mend "drop what is damaged" likely "its entries follow from the table, or its children are still there" {
        need(tree_of(p) in derivable or kind(p) == Kind.TableBranch and are_strays_whole());
        drop_bad_cells(p);
    }
    discard "give the cell the size of its record, which may garble its values" guess "either size suits the page"
        { touch_page(p); need(size(p.bad_cells) == 1); restore_size(p, cell(p, p.bad_cells)); }
    discard "drop what is damaged, and keep the page's other cells" likely "SQLite cannot read it" {
        touch_page(p);
        for n in 0..cell_count(p), let k = cell_count(p) - 1 - n, (p, k) in bad_cells {
            if kind(p) == Kind.IndexBranch and holds(child(p, k) in owned and not child(p, k) in owned_twice
                and defined(last_cell(child(p, k)))) { replace_divider(p, k); }
            else { remove_cell(p, k); }
        }
    }
    discard "drop what is damaged, with the pages below it" likely "SQLite cannot read it" { drop_bad_cells(p); };

repair torn_row
    mend "drop it" likely "its entries follow from the table"
        { need(tree_of(p) in derivable); touch_page(p); remove_cell(p, k); }
    discard "drop it" likely "no unowned pages complete it"
        { touch_page(p); if is_leaf(kind(p)) { remove_cell(p, k); } else { replace_divider(p, k); } }
    discard "drop it, with the pages below it"
        likely "no unowned pages complete it" { touch_page(p); remove_cell(p, k); };

action clear_ruin(p) { if holds(is_ruin(p)) and p != 1 { fill(page(p), 0); } }

action take_out(p, k) {
    let c = child(p, k);
    if cell_count(p) > 0 { remove_child(p, k); } else if p in roots { start_page(p, kind(p) | 8); }
    else { fill(page(p), 0); }
    clear_ruin(c);
}

// Empty pages, down to a leaf, keep the dividers around them in place.
action fill_in(at, height) {
    let c = page_number(at);
    let is_reused = holds(is_ruin(c) and kind(c) != Kind.IndexLeaf);
    for h in 0..height + 1 {
        let lower_page = page_number(at);
        if h == 0 and is_reused { fill(page(c), 0); }
        else { let ticket = take tickets; page_number(at) = page_in(ticket); }
        let p = page_number(at);
        start_page(p, kind_for(false, h));
        if h > 0 { child(p, 0) = lower_page; }
    }
}

repair lost_page
    mend "take it out" likely "its entries follow from the table, or its children are still there" {
        need(tree in derivable or wanted == Kind.TableBranch and has_orphans(tree, low, high));
        if wanted == Kind.IndexLeaf and holds(is_ruin(c)) { fill_in(at, 0); } else { take_out(p, k); }
        touch(tree);
    }
    discard "give up {contents(tree, wanted, low, high)}, but for any that other pages hold"
        likely "no unowned page belongs there" {
        if is_table(wanted) or tree in indexes { take_out(p, k); } else { fill_in(at, height); }
        touch(tree);
    };

repair lost_root
    mend "start it again" likely "its entries follow from the table, or its children are still there" {
        need(tree in derivable or is_table(wanted) and has_orphans(tree, LEAST, GREATEST) and not has_rival(tree));
        start_page(p, wanted | 8);
        touch(tree);
    }
    discard "give up {contents(tree, wanted, LEAST, GREATEST)}, but for any that other pages hold"
        likely "no unowned page belongs there" { start_page(p, wanted | 8); touch(tree); };
