// Adding to a b-tree. Where a page lacks room it is split, after as many of those above it as lack room for a divider.

fn has_room_for_divider(p) = free_bytes(p) >= 2 + if is_table(kind(p)) { 13 } else { 13 + most_local(kind(p)) };

// A root keeps its page, so its cells move down.
action deepen(top) {
    let ticket = take tickets;
    let p = page_in(ticket);
    let n = pointer_at(top, cell_count(top)) - address(head(top));
    let branch = kind(top) & 7;
    page(p) = page(top);
    span(base(p), n) = span(address(head(top)), n);
    start_page(top, branch);
    child(top, 0) = p;
}

// Splits child k of a branch near the place where something is to go. `id` is the rowid, if that is a row.
action split(parent, k, near, id) {
    let ticket = take tickets;
    let new = page_in(ticket);
    let p = child(parent, k);
    let n = cell_count(p);
    let has_rows = kind(p) == Kind.TableLeaf;
    let kept = if has_rows { near } else { max(1, min(near, n - 2)) };
    let moved = kept + int(not has_rows);
    start_page(new, kind(p));
    if has_rows and near == 0 { let first = key(p, 0); add_divider(parent, k, new, first - 1); } else {
        for i in moved..n, let at = cell(p, i), let its_child = page_number(at)
            { add_cell(new, i - moved, at, its_child); }
        if has_rows { let last = if near == n { key(p, n - 1) } else { id }; add_divider(parent, k, p, last); }
        else { let at = cell(p, kept); add_cell(parent, k, at, p); }
        child(parent, k + 1) = new;
        if not is_leaf(kind(p)) { child(new, n - moved) = child(p, n); child(p, n) = child(p, kept); }
        head(p).cells = kept;
        tidy(p);
    }
}

// Splits the lowest page on a path whose parent has room.
action make_room(top, levels, path, id) {
    let found = fold(s = (top, path, 0, 0), _ in 0..levels => {
        let next = step_down(s[0], s[1]);
        if has_room_for_divider(s[0]) { (next[0], next[1], s[0], s[1]) } else { (next[0], next[1], s[2], s[3]) }
    });
    let parent = found[2];
    let rest = found[3];
    if parent == 0 { deepen(top); } else {
        let k = rest % (cell_count(parent) + 1);
        let near = step_down(parent, rest)[1] % (cell_count(child(parent, k)) + 1);
        split(parent, k, near, id);
    }
}

// A split changes the path, so each caller looks for it again until the cell is in.
const MOST_SPLITS = 3 * DEEPEST;
fn splits(attempt) = if attempt == 0 { 1 } else { MOST_SPLITS };

action try_cell(top, path, from, id) {
    let levels = height_of(top);
    let p = walk_to(top, levels, path)[0];
    let k = walk_to(top, levels, path)[1];
    if free_bytes(p) >= size_on(p, from) + 2 { add_cell(p, k, from, 0); H.is_inserting = 0; }
    else { make_room(top, levels, path, id); }
}

action insert_row(top, d: Desk) {
    let id = rowid(draft_cell(d), Kind.TableLeaf);
    H.is_inserting = 1;
    for attempt in 0..2 { if H.is_inserting == 1 { for _ in 0..splits(attempt) { if H.is_inserting == 1 {
        let path = path_to_rowid(top, 0, id);
        try_cell(top, path, draft_cell(d), id);
    } } } }
    need(H.is_inserting == 0);
}

action insert_entry(tree, top, d: Desk) {
    H.is_inserting = 1;
    for attempt in 0..2 { if H.is_inserting == 1 { for _ in 0..splits(attempt) { if H.is_inserting == 1 {
        let path = path_to_entry(tree, top, 0, draft_cell(d));
        try_cell(top, path, draft_cell(d), 0);
    } } } }
    need(H.is_inserting == 0);
}

fn next_rowid(top) = (rowid(edge_cell(top, true), Kind.TableLeaf) ?? 0) + 1;

// Grafting: a whole subtree becomes the neighbour of a page of its own height, whose keys all lie on one side of it.

// In an index, the subtree gives up its nearest entry as the divider.
action attach(tree, p, k, c) {
    let other = child(p, k);
    let side = min(s in 0..2, let left = if s == 0 { other } else { c }, let right = if s == 0 { c } else { other },
        holds(compare_cells(tree, edge_cell(left, true), edge_cell(right, false)) < 0) => s);
    let left = if side == 0 { other } else { c };
    let near = edge_cell(c, side == 1);
    if is_table(kind(p)) { let last = rowid(edge_cell(left, true), Kind.TableLeaf); add_divider(p, k, left, last); }
    else {
        let giver = page_of(near);
        add_cell(p, k, near, left);
        remove_cell(giver, side * (cell_count(giver) - 1));
        tidy(giver);
    }
    child(p, k + 1) = if side == 0 { c } else { other };
}

action graft(tree, top, c) {
    let height = height_of(c);
    let first = edge_cell(c, false);
    let last = edge_cell(c, true);
    if is_leaf(kind(top)) and cell_count(top) == 0 {
        let branch = kind(top) & 7;
        start_page(top, branch);
        child(top, 0) = c;
    } else {
        need(if is_table(kind(top)) { has_no_row(top, rowid(first, Kind.TableLeaf), rowid(last, Kind.TableLeaf)) }
            else { sum(at in [first, last] => path_to_entry(tree, top, 0, at) * if at == first { 1 } else { -1 }) == 0
                or first == last });
        for _ in height_of(top)..height + 1 { deepen(top); }
        H.is_inserting = 1;
        for attempt in 0..2 { if H.is_inserting == 1 { for _ in 0..splits(attempt) { if H.is_inserting == 1 {
            let path = path_to_cell(tree, top, height + 1, last);
            let levels = height_of(top) - height - 1;
            let p = walk_to(top, levels, path)[0];
            let k = walk_to(top, levels, path)[1];
            if has_room_for_divider(p) { attach(tree, p, k, c); H.is_inserting = 0; }
            else { make_room(top, levels, path, 0); }
        } } } }
        need(H.is_inserting == 0);
    }
}
