// Repairs for ../keys.dsl.

// Later rounds put its children back by their rowids.
repair outdated_branch mend "make it anew" guess "its children hold all the rows, and the freelist may be right" {
    touch_page(p);
    if p in roots { start_page(p, Kind.TableLeaf); } else { fill(page(p), 0); }
};

repair divider mend "make it {last_rowid(left)}" likely "that is the last rowid on its left" {
    let last = last_rowid(left);
    let at = cell(p, k);
    if at + 4 + len_of_varint(last) <= next_start(p, at + 1) { write_varint(at + 4, last); }
    else { remove_cell(p, k); insert_divider(p, k, left, last); }
    touch_page(p);
};
