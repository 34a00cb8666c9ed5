// Pages and room for the repairs that add something.

fn is_freelist_sound() = size(contested) + size(free_twice) == 0 and not defined(lost_trunk())
    and link_from(last_trunk()) == 0
    and all(t in trunks => trunk(t).leaves <= MOST_LEAVES and all(k in 0..leaf_count(t) => is_page(leaf(t, k))));
set reusable: int;
rule for IS_IN_REPAIR, is_freelist_sound(), size(relics) == 0 => 0 in reusable;

// A pool hands nothing out twice, but a page may be freed and used again. So each comes with a number of its own.
fn page_in(ticket) = ticket & U32;
pool tickets "pages" grow after last {
    let t = H.first_trunk;
    let end = ceil_div(image_size(), PAGE) + 1;
    let p = if t == 0 or size(reusable) == 0 { min(q in end..end + 3, q != LOCK_PAGE, not is_map(q) => q) }
        else if trunk(t).leaves > 0 { leaf(t, trunk(t).leaves - 1) } else { t };
    if p >= end {
        resize(p * PAGE);
        H.page_count = p;
    } else {
        if p == t { H.first_trunk = trunk(t).next; } else { trunk(t).leaves = trunk(t).leaves - 1; }
        H.free_count = max(H.free_count - 1, 0);
        fill(page(p), 0);
    }
    give ((last ?? 0) >> 32) + 1 << 32 | p;
};

action free_page(p) {
    release(p);
    H.free_count = H.free_count + 1 & U32;
}

// The pages of a cell's overflow chain, which must be whole.
action free_chain(at) {
    for does_spill(at, kind_at(at)), i in 0..pages_needed(at), let p = nth_overflow(at, kind_at(at), i)
        { free_page(p); }
}

fn gap(p) = content(p) - pointer_at(p, cell_count(p));
fn free_bytes(p) = gap(p) + head(p).fragments + sum((_, f) in freeblocks(p) => f.size);

// Makes a page sound again after cells have left it.
action tidy(p) {
    head(p).content = next_start(p, base(p)) - base(p) & 0xFFFF;
    if not adds_up(p, kind(p)) { pack(p); }
    fill(span(pointer_at(p, cell_count(p)), gap(p)), 0);
}

// Puts a pointer at k, to new room where the contents then start.
action open_slot(p, k, size) {
    if gap(p) < size + 2 { pack(p); need(gap(p) >= size + 2); }
    let at = content(p) - size;
    if k < cell_count(p) { insert(pointers(p, cell_count(p) + 1), k, 1); }
    cell_pointer(pointer_at(p, k)) = at - base(p);
    head(p).cells = cell_count(p) + 1;
    head(p).content = at - base(p);
}

// A cell of an index may go to any height. In a branch it gets a child.
fn size_on(p, from) = max(4, cell_len(from, kind_at(from)) - child_len(kind_at(from)) + child_len(kind(p)));
action add_cell(p, k, from, child_page) {
    let start = from + child_len(kind_at(from));
    let length = from + cell_len(from, kind_at(from)) - start;
    let size = size_on(p, from);
    open_slot(p, k, size);
    span(content(p) + child_len(kind(p)), length) = span(start, length);
    if not is_leaf(kind(p)) { page_number(content(p)) = child_page; }
}

action add_divider(p, k, child_page, id) {
    open_slot(p, k, 4 + len_of_varint(id));
    page_number(content(p)) = child_page;
    write_varint(content(p) + 4, id);
}
