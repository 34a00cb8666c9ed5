// Repairs for ../keys.dsl.

repair divider mend "make it {last_rowid(left)}" likely "that is the last rowid on its left" {
    let last = last_rowid(left);
    let at = cell(p, k);
    if at + 4 + len_of_varint(last) <= next_start(p, at + 1) { write_varint(at + 4, last); }
    else { remove_cell(p, k); insert_divider(p, k, left, last); }
    touch_page(p);
};
