// Repairs for ../contents.dsl.

// Takes a cell out of a sound page. In a branch, the last entry on its left takes its place.
action drop_cell(p, k) {
    let at = cell(p, k);
    let left = page_number(at);
    free_chain(at);
    remove_cell(p, k);
    if not is_leaf(kind(p)) {
        let last = edge_cell(left, true);
        let giver = page_of(last);
        tidy(p);
        add_cell(p, k, last, left);
        remove_cell(giver, cell_count(giver) - 1);
        tidy(giver);
    }
}

// Frees all pages of a tree but one.
action free_tree(tree, kept) {
    for (.tree, .page = p) in links, p in owned {
        for (_, at) in cells(p), at in spilled, not at in broken { free_chain(at); }
    }
    for (.tree, .page = p) in links, p in owned, p != kept { fill(page(p), 0); free_page(p); }
}

// Rows

action evict(p, cause) {
    let tree = tree_of(p);
    let top = root_page(shelter());
    let ticket = take tickets;
    for n in 0..cell_count(p), let k = cell_count(p) - 1 - n, (p, k, cause) in outcasts {
        let at = cell(p, k);
        take_in(desk_at(ticket), top, tree, at);
        drop_cell(p, k);
    }
    need(exists((p, _, cause) in outcasts));
    put_away(desk_at(ticket));
    tidy(p);
    // Their entries are then no sign of lost rows.
    if cause in [Cause.Unlawful, Cause.Duplicate] { for (index, tree) in indexed { mark(index); } }
    advise_on(tree);
}

repair row_order discard "move to lost_and_found" likely "no search by key finds such a row"
    { evict(p, Cause.Misplaced); };
repair deleted_rows discard "move to lost_and_found" likely "such a row was deleted" { evict(p, Cause.Deleted); };
repair row_values discard "move to lost_and_found" likely "nothing tells the right value" { evict(p, Cause.Unlawful); };
repair unique_key discard "move to lost_and_found" guess "the other row may be the wrong one"
    { evict(p, Cause.Duplicate); };

view traced(table, id): (serial, entry, offset) {
    for position in 0..table.widths, let found = trace_of(table, id, position) ?? 0,
        let it = if found == 0 { (0, 0) } else { field_of(found >> 16, found & 0xFFFF) } => (it[0], found >> 16, it[1]);
}

repair lost_rows rescue "put them back from the indexes" likely "those hold all their columns" {
    let top = root_page(table);
    let ticket = take tickets;
    let d = desk_at(ticket);
    for (table, id) in restorable rank _turn by id {
        let types = sum((.serial) in traced(table, id) => len_of_varint(serial));
        let values = sum((.serial) in traced(table, id) => serial_size(serial));
        start_cell(d, Kind.TableLeaf, id, types, values);
        for (serial, at, offset) in traced(table, id), let record = if at == 0 { 0 } else { record_at(at) },
            let room = if at == 0 { 0 } else { room_at(at) } { put_value(d, serial, record, room, offset); }
        insert_row(top, d);
    }
    put_away(d);
    advise_on(table);
};

repair relic rescue "copy them to lost_and_found" guess "they may be old versions, or have been deleted" {
    let top = root_page(shelter());
    let ticket = take tickets;
    for (p, table, at) in relics { take_in(desk_at(ticket), top, table, at); }
    put_away(desk_at(ticket));
    fill(page(p), 0);
};

// Entries

action drop_surplus(index, p) {
    for n in 0..cell_count(p), let k = cell_count(p) - 1 - n, (index, p, k) in surplus { drop_cell(p, k); }
    tidy(p);
    own_free_space();
}

// The next round fills it again.
action empty_index(index) {
    let top = root_page(index);
    free_tree(index, top);
    start_page(top, Kind.IndexLeaf);
    own_free_space();
    mark(index);
}
fn is_emptied(index) = cell_count(root_page(index)) == 0 and is_leaf(kind(root_page(index)));

repair surplus_entries
    mend "take out" likely "the index is damaged, or the rows have been moved"
        { need(is_touched(index) and not is_emptied(index)); drop_surplus(index, p); }
    discard "take out, though it may be the last trace of a row or a value" likely "SQLite goes by the table"
        { need(not is_emptied(index)); drop_surplus(index, p); }
    discard "make the index anew, without what may be the last trace of a row" likely "SQLite goes by the table"
        { need(not is_emptied(index)); empty_index(index); };

view wanted_values(index, row): (serial, record, room, offset) {
    for j in 0..key_width(index), (index, j, c, position) in copies, let it = copied(row, kind_at(row), c, position)
    => (if it[1] == 0 { serial_for(it[3]) } else { it[0] }, it[1], it[2], it[3]);
}

// Eight bytes of the order of a value. It only saves searching, and so need not be exact.
fn rough_order(index, row, j, k) = min((index, j, c, position) in copies,
    let it = copied(row, kind_at(row), c, position), let its = traits_of(index, j),
    let w = if it[1] == 0 { it[3] } else { word_at(it[1], it[2], it[3] + 8 * k) },
    let n = min(serial_size(it[0]) - 8 * k, 8),
    let case = 0x20 * ONES * int(its >> 1 == Collation.NoCase)
    => 0 -% (its & 1) ^ if it[1] == 0 { w } else if it[0] == 0 or k > 0 and n <= 0 or it[0] in 12..14 { LEAST }
        else if it[0] < 12 { number(it[0], w)[0] } else { (w | case) >> 64 - 8 * n << 64 - 8 * n ^ LEAST }) ?? 0;

action add_missing(index) {
    let top = root_page(index);
    let ticket = take tickets;
    let d = desk_at(ticket);
    for (index, row) in missing, let a = rough_order(index, row, 0, 0), let b = rough_order(index, row, 0, 1),
        let c = rough_order(index, row, 0, 2), let e = rough_order(index, row, 1, 0),
        let types = sum((.serial) in wanted_values(index, row) => len_of_varint(serial)),
        let values = sum((.serial) in wanted_values(index, row) => serial_size(serial)) rank _turn by (a, b, c, e) {
        start_cell(d, Kind.IndexLeaf, 0, types, values);
        for (serial, record, room, offset) in wanted_values(index, row) { put_value(d, serial, record, room, offset); }
        insert_entry(index, top, d);
    }
    put_away(d);
}

// An index that is whole, and lacks a row, may be the only sign that its page is out of date.
repair missing_entries
    mend "add the entries" likely "the index has lost them, or another index has the rows"
        { need(is_touched(index) or is_confirmed(index, table)); add_missing(index); }
    mend "add the entries" guess "the table may be the one that is out of date, with deleted rows or old values"
        { add_missing(index); };

repair index_order
    mend "take out the entries that are on the wrong page" likely "its entries follow from the table" {
        need(size(index.overlong) > 0);
        for (index, p) in overlong {
            for n in 0..cell_count(p), let k = cell_count(p) - 1 - n, (p, k) in beyond { drop_cell(p, k); }
            tidy(p);
        }
        own_free_space();
        mark(index);
    }
    mend "make it anew" likely "its entries follow from the table" { empty_index(index); };

// Roots

// Where the number of a page is stored.
fn pointer_to(q) =
    if q in owned { min((.at, .page = q) in links => at) }
    else if q in chain { link_slot(chain.owner(q), min((i, p) in chain(chain.owner(q)), p == q => i)) }
    else if q == H.first_trunk { address(H) + 32 }
    else if q in trunks { base(trunks.before(q)) }
    else { min(t in trunks, k in 0..leaf_count(t), leaf(t, k) == q => base(t) + 8 + 4 * k) };

repair root_place mend "let the two change places" likely "auto-vacuum cannot move a root" {
    let top = largest_root();
    let end = image_size();
    for (.tree, .top) in trees { set_root_page(tree, q); }
    page_number(pointer_to(q)) = top;
    resize(end + USABLE);
    span(end, USABLE) = page(q);
    page(q) = page(top);
    page(top) = span(end, USABLE);
    resize(end);
};
