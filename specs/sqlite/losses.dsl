// What cannot be found again is taken out of its tree.

fn position(at) = if at == address(head(page_of(at))) + 8 { cell_count(page_of(at)) } else { index_of(at) };

// Holes that nothing fills, in pages whose cells are right.
fn is_lost(at, tree, wanted) = not defined(true_kind(at, tree, wanted)) and size(at.heirs) == 0
    and (at == tree or not page_of(at) in misread and not is_bad_slot(at));
fn is_bad_slot(at) = page_of(at) in spoiled and holds(position(at) < cell_count(page_of(at)))
    and is_bad(page_of(at), at);

// Of two pointers to one cell, or two cells that overlap, the one whose key is out of place goes.
fn overlaps(p, k, j) = j != k and has_cell(p, j) and cell(p, j) < end_of(p, cell(p, k))
    and cell(p, k) < end_of(p, cell(p, j));
fn must_go(p, k) = not has_cell(p, k) or exists(j in 0..cell_count(p), overlaps(p, k, j),
    if is_in_place(p, k) == is_in_place(p, j) { j < k } else { is_in_place(p, j) });

relation bad_cells(page: int, index: int);
rule for p in spoiled, not p in misread, not exists((p, _) in found_cells),
    not exists((p, _) in wrong_dividers),
    (k, at) in cells(p), is_bad(p, at), must_go(p, k) => (p, k) in bad_cells;

stage "losses";

constraint bad_cells "{place(p)} has {several(size(p.bad_cells))} that cannot be read, or in the place of another":
    for p in spoiled => size(p.bad_cells) == 0;
label several(n) = if n == 1 { "a cell" } else { "{n} cells" };

constraint torn_row "{row(at)} has lost part of its overflow chain or of its record":
    for at in torn, let p = page_of(at), let k = index_of(at) => not defined(k);

constraint lost_page "page {target(at, tree)}, {pointer_name(at, tree)}, is missing or in ruins":
    for (at, tree, wanted, height, low, high) in holes, at != tree, is_lost(at, tree, wanted),
        let p = page_of(at), let k = position(at), let c = page_number(at)
    => not defined(k) or not is_kind(kind(p));

constraint lost_root "page {target(tree, tree)}, the root of {name(tree)}, is in ruins":
    for (.at = tree, .tree, .wanted) in holes, is_lost(tree, tree, wanted), let p = target(tree, tree),
        holds(is_ruin(p))
    => false;
