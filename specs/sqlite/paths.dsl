// The way from a root to a key. These read the pages as they are, so repairs can use them on pages that they add.
//
// A path is one number. Its digits, lowest first, are the children to take, and then a place among the cells.

fn height_of(top) =
    fold(s = (top, 0), _ in 0..DEEPEST => if is_leaf(kind(s[0])) { s } else { (child(s[0], 0), s[1] + 1) })[1];

// The page that so many steps lead to, and the rest of the path.
fn step_down(p, path) = (child(p, path % (cell_count(p) + 1)), path / (cell_count(p) + 1));
fn walk_to(top, levels, path) = fold(s = (top, path), _ in 0..levels => step_down(s[0], s[1]));

// The page, the path so far, and the value of its next digit.
fn extended(p, path, weight, k) =
    (if is_leaf(kind(p)) { p } else { child(p, k) }, path + weight * k, weight * (cell_count(p) + 1));

fn path_to_rowid(top, height, id) = fold(s = (top, 0, 1), _ in 0..height_of(top) - height + 1
    => extended(s[0], s[1], s[2], count(k in 0..cell_count(s[0]), key(s[0], k) < id)))[1];

// The last cell is tried first, since entries are added in order.
fn place_among(tree, p, at) = fold(found = 0, pass in 0..2 => if found > 0 { found } else {
    max(k in max(cell_count(p) - 1, 0) * (1 - pass)..cell_count(p), holds(compare(tree, cell(p, k), at) < 0) => k + 1)
        ?? 0
});
fn path_to_entry(tree, top, height, at) = fold(s = (top, 0, 1), _ in 0..height_of(top) - height + 1
    => extended(s[0], s[1], s[2], place_among(tree, s[0], at)))[1];

fn path_to_cell(tree, top, height, at) = if is_table(kind(top)) { path_to_rowid(top, height, rowid(at, kind_at(at))) }
    else { path_to_entry(tree, top, height, at) };

// The first or the last cell below a page.
fn edge_cell(top, is_last: bool) = {
    let p = fold(q = top, _ in 0..height_of(top) => edge_child(q, is_last));
    if cell_count(p) == 0 { undefined } else { cell(p, if is_last { cell_count(p) - 1 } else { 0 }) }
};
