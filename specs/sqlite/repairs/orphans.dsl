// Repairs for ../orphans.dsl and ../statements.dsl.

action put_back(tree, top, c) {
    graft(tree, top, c);
    touch(tree);
    own_free_space();
}

repair orphan
    mend "put it back" likely "its rows suit that tree best, and no other row has their keys"
        { need(found >= CERTAIN or is_touched(tree) and shortfall() <= 0); put_back(tree, top, c); }
    mend "put it back" guess "its rows suit that tree best, but may have been deleted, or be another table's"
        { put_back(tree, top, c); };

// A change to the schema may move its rows, by whose addresses this round knows the trees.
const COOKIE = H.schema_cookie;
fn is_schema_as_found() = H.schema_cookie == COOKIE;

action add_object(d: Desk) {
    insert_row(1, d);
    put_away(d);
    H.schema_cookie = H.schema_cookie + 1 & U32;
}

// CREATE TABLE lost_and_found[_n]([origin,id,]c0,c1,...)
const CREATE_TABLE = "CREATE TABLE ";
const ORIGIN = "origin,id,";
action put_lost_name(d: Desk, n) {
    put_text(d, LOST);
    if n != 0 { put_text(d, "_"); put_digits(d, n); }
}
action add_lost_table(top, n, has_origin: bool, width) {
    let ticket = take tickets;
    let d = desk_at(ticket);
    let title = len(LOST) + if n == 0 { 0 } else { 1 + digits_in(n) };
    let sql = len(CREATE_TABLE) + title + 1 + len(ORIGIN) * int(has_origin) + sum(k in 0..width => 2 + digits_in(k));
    let id = next_rowid(1);
    start_cell(d, Kind.TableLeaf, id, 4 + len_of_varint(text_serial(sql)), WIDTH * (5 + 2 * title + sql) + 4);
    put_serial(d, text_serial(5));
    put_text(d, "table");
    for _ in 0..2 { put_serial(d, text_serial(title)); put_lost_name(d, n); }
    put_value(d, 4, 0, 0, top);
    put_serial(d, text_serial(sql));
    put_text(d, CREATE_TABLE);
    put_lost_name(d, n);
    put_text(d, "(");
    if has_origin { put_text(d, ORIGIN); }
    for k in 0..width { put_text(d, "c"); put_digits(d, k); put_letter(d, if k + 1 < width { ',' } else { ')' }); }
    add_object(d);
}

repair lost_and_found rescue "make the table lost_and_found" likely "such rows are kept there" {
    let ticket = take tickets;
    let top = page_in(ticket);
    let n = if exists((word(LOST), _) in object_names) { top } else { 0 };
    let width = max(widest(), 1);
    start_page(top, Kind.TableLeaf);
    add_lost_table(top, n, true, width);
};

// Copies a cell to lost_and_found, after the name of its table or else the number of its page, and its rowid.
action take_in(d: Desk, top, tree, at) {
    let record = record_at(at);
    let room = room_at(at);
    let header = header_size(record);
    let types = header - varint_len(record);
    let values = payload(at, kind_at(at)) - header;
    let origin = if tree == SCHEMA { 4 } else { field_of(tree, Column.Name)[0] };
    let old = if kind_at(at) == Kind.TableLeaf { rowid(at, Kind.TableLeaf) } else { 0 };
    let serial = if kind_at(at) == Kind.TableLeaf { serial_for(old) } else { 0 };
    let id = next_rowid(top);
    start_cell(d, Kind.TableLeaf, id, len_of_varint(origin) + 1 + types,
        serial_size(origin) + serial_size(serial) + values);
    for k in 0..2, let is_named = k == 0 and tree != SCHEMA, let its = if k == 0 { origin } else { serial },
        let from = if is_named { record_at(tree) } else { 0 }, let its_room = if is_named { room_at(tree) } else { 0 },
        let offset = if is_named { column(tree, Column.Name)[0] } else if k == 0 { page_of(at) } else { old }
        { put_value(d, its, from, its_room, offset); }
    let to = d.type;
    copy_in(d, to, record, room, header - types, types);
    put_bytes(d, record, room, header, values);
    insert_row(top, d);
}

repair foundling
    rescue "keep its rows as table lost_and_found_{c}" likely "no table has a place for them" {
        need(stays(c) and is_first_of_shape(c));
        let width = min(max((at) in rows_below(c) => values_in(at) ?? 1), MOST_VALUES);
        touch_all();
        add_lost_table(c, c, false, max(width, 1));
    }
    rescue "copy its rows to lost_and_found" likely "no table has a place for them" {
        need(not stays(c) and is_schema_as_found());
        let top = root_page(shelter());
        let ticket = take tickets;
        for (at) in rows_below(c), holds(not does_spill(at, kind_at(at)) or is_whole(at))
            { take_in(desk_at(ticket), top, SCHEMA, at); }
        put_away(desk_at(ticket));
        for (c, p) in subtrees { fill(page(p), 0); }
    };

// Statements

// Where two of the three names of a table agree, or the statement of an index and the name of a table do.
action copy_name(row, to, from, n) { for k in 0..n { row_byte(row, to + k) = row_byte(row, from + k); } }
action retitle(row, n, t) {
    let quotes = int(is_quote(initial(t)));
    let in_sql = column(row, Column.Sql)[0] + WIDTH * (start(t) + quotes);
    let in_row = column(row, n)[0];
    let size = column(row, n)[1];
    need(size == WIDTH * (length(t) - 2 * quotes));
    if holds(name_in(row, Column.Name) == name_in(row, Column.Table))
        or n == Column.Table and is_index(row) and not exists((spelling(t), _) in table_names)
        { copy_name(row, in_sql, in_row, size); }
    else { copy_name(row, in_row, in_sql, size); }
}

repair statement
    mend "make its names agree" guess "they have the same length, and one may be damaged" {
        let t = row.titles;
        need((row, Flaw.Title) in flaws and is_schema_as_found());
        for n in Column.Name..Column.Table + int(not is_type(row, Type.Trigger)), not is_titled(row, n),
            let token = t + 2 * int(n == Column.Table and is_index(row)) { retitle(row, n, token); }
        H.schema_cookie = H.schema_cookie + 1 & U32;
    }
    discard "move the row to lost_and_found" likely "SQLite opens no database that has it" {
        need(is_schema_as_found() and not exists((_, Flaw.Title) in flaws, (row, Flaw.Table) in flaws,
            not (row, Flaw.Title) in flaws));
        let p = page_of(row);
        let top = root_page(shelter());
        let ticket = take tickets;
        for n in 0..cell_count(p), let k = cell_count(p) - 1 - n, let at = cell(p, k),
            at == row or exists((at, Flaw.Table) in flaws, (row, Flaw.Table) in flaws, size(flaws) == size(malformed)) {
            take_in(desk_at(ticket), top, SCHEMA, at);
            if at in indexes { free_tree(at, 0); }
            free_chain(at);
            remove_cell(p, k);
        }
        put_away(desk_at(ticket));
        tidy(p);
        H.schema_cookie = H.schema_cookie + 1 & U32;
    };

repair automatic_index mend "add it, empty" likely "its entries follow from the table" {
    need(is_schema_as_found());
    let root_ticket = take tickets;
    let ticket = take tickets;
    let d = desk_at(ticket);
    let its = letters_in(table, Column.Name);
    let from = column(table, Column.Name)[0];
    let title = len(AUTOMATIC) + its + 1 + digits_in(n);
    let id = next_rowid(1);
    start_page(page_in(root_ticket), Kind.IndexLeaf);
    start_cell(d, Kind.TableLeaf, id, 3 + len_of_varint(text_serial(title)) + len_of_varint(text_serial(its)),
        WIDTH * (5 + title + its) + 4);
    for serial in [text_serial(5), text_serial(title), text_serial(its)] { put_serial(d, serial); }
    put_text(d, "index");
    put_text(d, AUTOMATIC);
    for k in 0..2 {
        put_bytes(d, record_at(table), room_at(table), from, WIDTH * its);
        if k == 0 { put_text(d, "_"); put_digits(d, n); }
    }
    put_value(d, 4, 0, 0, page_in(root_ticket));
    put_serial(d, 0);
    set_mark(id);
    add_object(d);
};
