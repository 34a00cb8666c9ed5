// Repairs for ../layout.dsl.

// The pointers end before the first cell, and with one that leads to a cell.
fn longest_count(p) = fold(s = (0, limit(p)), k in 0..MOST_CELLS => {
    let at = cell(p, k);
    if pointer_at(p, k + 1) <= min(s[1], at) and is_cell(p, at, kind(p))
        and (k == 0 or at != cell(p, k - 1)) { (k + 1, min(s[1], at)) }
        else { s }
})[0];

repair cut_padding mend "fill the page up" likely "all that it holds lies before the cut" {
    resize(p * PAGE);
    if HAS_SUMS and stored_sum(p) != page_sum(p) { stored_sum(p) = tagged(stored_sum(p)); }
};

repair cut_leaf discard "keep the cells before the end" likely "the others are cut off" {
    let end = image_size();
    resize(p * PAGE);
    for n in 0..cell_count(p), let k = cell_count(p) - 1 - n, not holds(has_cell(p, k) and end_of(p, cell(p, k)) <= end)
        { remove_cell(p, k); }
    pack(p);
    tidy(p);
    touch_page(p);
};

repair page_header
    mend "change its kind" likely "its cells then fill it exactly"
        { need(is_other_kind(p)); head(p).kind = kind(p) ^ 8; touch_page(p); }
    mend "count {exact_count(p)} cells" likely "they fill it exactly"
        { need(is_miscounted(p)); head(p).cells = exact_count(p); touch_page(p); }
    mend "count the cells that further pointers lead to" guess "they do not lie in its free space" {
        need(not overruns(p));
        head(p).cells = min(k in cell_count(p)..MOST_CELLS + 1, not goes_on(p, k) => k);
        touch_page(p);
    }
    discard "end its pointers with the last that leads to a cell" likely "the others lie among its cells"
        { head(p).cells = longest_count(p); touch_page(p); };

repair cell_pointer mend "point it to the cell that no other leads to" likely "its key belongs there"
        { cell_pointer(pointer_at(p, k)) = lost_cell(p, k) - base(p); touch_page(p); };

action rebuild_free_space(p) {
    head(p).content = next_start(p, base(p)) - base(p) & 0xFFFF;
    head(p).first_freeblock = 0;
    head(p).fragments = 0;
    for n in 0..USABLE, let end = limit(p) - n, end - 1 in in_cells and not end in in_cells, let gap =
        next_start(p, end) - end {
        if gap < 4 {
            head(p).fragments = head(p).fragments + gap;
        } else {
            (Freeblock @ end).next = head(p).first_freeblock;
            (Freeblock @ end).size = gap;
            head(p).first_freeblock = end - base(p);
        }
    }
}

// Whether no row can hide in the space that the cells leave. The children of a table's branch would show as leaks.
fn hides_nothing(p) = kind(p) == Kind.TableBranch or size(p.loose) == 0
    or cell_count(p) > 0 and holds(all((p, at) in loose => at < next_start(p, base(p))) and was_freed(p, base(p)));

repair free_space
    mend "work it out again" likely "every cell is whole, and none overlap"
        { need(hides_nothing(p) or tree_of(p) in derivable); rebuild_free_space(p); touch_values(p); }
    mend "work it out again" guess "the records that no pointer leads to may have been deleted"
        { rebuild_free_space(p); touch_values(p); };
