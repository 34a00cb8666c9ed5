// The writes that repairs share. A later round puts the free space of a page right.

fn pointers(p, n) = u16be[n] @ pointer_at(p, 0);

action start_page(p, kind) {
    fill(span(address(head(p)), 12), 0);
    head(p).kind = kind;
    head(p).content = USABLE & 0xFFFF;
}

action remove_cell(p, k) {
    remove(pointers(p, cell_count(p)), k, 1);
    head(p).cells = cell_count(p) - 1;
}

fn is_room(p, at, length) = at >= pointer_at(p, cell_count(p) + 1)
    and not exists((_, other) in cells(p), other < at + length,
        other >= at or holds(end_of(p, other) > at and is_inside(p, other, kind(p))));
fn wall(p, k) = if k < cell_count(p) { min(cell(p, k), limit(p)) } else { limit(p) };
fn room_for(p, length) = if is_room(p, content(p) - length, length) and content(p) <= limit(p) { content(p) - length }
    else { max(k in 0..cell_count(p) + 1, is_room(p, wall(p, k) - length, length) => wall(p, k) - length) };

action add_pointer(p, k, at) {
    need(not exists((_, other) in cells(p), other in base(p) + 8..pointer_at(p, cell_count(p) + 1)));
    insert(pointers(p, cell_count(p) + 1), k, 1);
    cell_pointer(pointer_at(p, k)) = at - base(p);
    head(p).cells = cell_count(p) + 1;
    head(p).content = min(at, content(p)) - base(p);
    // A stale pointer there could bring back a cell that was dropped.
    if pointer_at(p, cell_count(p) + 1) <= next_start(p, base(p)) { cell_pointer(pointer_at(p, cell_count(p))) = 0; }
}

action pack(p) {
    head(p).content = USABLE & 0xFFFF;
    for k in 0..cell_count(p), let from = cell(p, k), let size = cell_size(from, kind(p)) rank _turn by -from {
        let to = content(p) - size;
        if to != from { span(to, size) = span(from, size); cell_pointer(pointer_at(p, k)) = to - base(p); }
        head(p).content = to - base(p);
    }
    head(p).first_freeblock = 0;
    head(p).fragments = 0;
}

// Copies a cell to another page of its tree, at any height, and gives it a child there if that is a branch.
action insert_cell(p, k, from, child_page) {
    let start = from + child_len(kind_at(from));
    let length = from + cell_len(from, kind_at(from)) - start;
    let at = room_for(p, max(4, child_len(kind(p)) + length));
    add_pointer(p, k, at);
    span(at + child_len(kind(p)), length) = span(start, length);
    if not is_leaf(kind(p)) { page_number(at) = child_page; }
}

action insert_divider(p, k, child_page, key) {
    let at = room_for(p, 4 + len_of_varint(key));
    add_pointer(p, k, at);
    page_number(at) = child_page;
    write_varint(at + 4, key);
}

action set_root_page(row, p) {
    let value = column(row, Column.RootPage);
    need(p >> max(8 * value[1] - 1, 0) == 0);
    for k in 0..value[1] { row_byte(row, value[0] + k) = p >> 8 * (value[1] - 1 - k) & 0xFF; }
    H.schema_cookie = (H.schema_cookie + 1) & U32;
}

action set_entry(p, role, parent) { entry(p).role = role; entry(p).parent = parent; }

fn len_of_varint(n) = if n in 0..0x4000 { 1 + int(n >= 0x80) } else { 1 + count(k in 1..9, n >> 7 * k != 0) };
action write_varint(at, n) {
    let length = len_of_varint(n);
    let high = if length == 9 { n >> 8 } else { n };
    for k in 0..length {
        byte(at + k) = if k == 8 { n & 0xFF }
            else { high >> 7 * (min(length, 8) - 1 - k) & 0x7F | 0x80 * int(k < length - 1) };
    }
}

action point(at, tree, p) { if at == tree { set_root_page(tree, p); } else { page_number(at) = p; } }
