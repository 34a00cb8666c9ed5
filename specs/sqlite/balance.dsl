// Putting a tree back into shape after a loss: rowids in order, and no page empty.

stage "rowids";

// A rowid is out of place if the page is in order without it. The bounds stand in for missing neighbours.
fn least_for(p, k, low) = if k > 0 { key(p, k - 1) + 1 } else { low };
fn greatest_for(p, k, high) = if k + 1 < cell_count(p) { key(p, k + 1) - 1 } else { high };
fn is_out_of_place(p, k, low, high) = not holds(key(p, k) >= max(low, least_for(p, k, low))
    and key(p, k) <= min(high, greatest_for(p, k, high)));
fn has_gap(p, k, low, high) = holds(max(low, least_for(p, k, low)) <= min(high, greatest_for(p, k, high)));
fn odd_one(p, low, high) = min(k in 0..cell_count(p), is_out_of_place(p, k, low, high), has_gap(p, k, low, high) => k);

constraint rowid_order "the rowids of {place(p)} are out of order":
    for p in disordered, not p in spoiled, not p in misread, not p in contested,
        size(wrong_dividers) + size(wrong_pointers) + size(found_cells) == 0,
        (.tree, .page = p, .low, .high) in links, let k = odd_one(p, low, high)
    => not exists(j in 0..cell_count(p), is_out_of_place(p, j, low, high));

stage "shape";

// Only a root leaf, and page 1, may have no cells.
constraint empty_page "{place(c)} has no cells":
    for (at, tree, c, height, _, _) in nodes(), c in intricate, head(c).cells == 0, not c in unsound, c != 1, at != tree
        or height > 0,
        let p = page_of(at), let k = position(at), at == tree or holds(cell_count(p) > 0 and child(p, k) == c),
        let below = child(c, 0)
    => false;
