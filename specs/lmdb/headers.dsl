// The header, the pointers and the nodes each tell how a page is filled, so any two of them give the third.

fn lowest(h: Page) = min(k in 0..h.keys => pointer(h, k));
fn keys_by_upper(h: Page, size, width) =
    if width == 0 { count(_ in laid(h, size, is_branch(h))) } else { (size - h.upper) / (width - 2) };
fn upper_by_keys(h: Page, size, width) = if width == 0 { lowest(h) } else { packed_upper(size, width, h.keys) };
fn would_add_up(h: Page, size, width, keys, upper) =
    holds(if width == 0 { fill_up(h, size, is_branch(h), keys, upper) } else { are_packed(size, width, keys, upper) });

// Often either field could be the wrong one. The tree's total then decides, which counts a sub-page as it stands.
fn values_in(h: Page, t: Tree, keys) =
    if sorts_duplicates(t) and h.at % PAGE == 0 { sum(k in 0..keys => stated_values(node(h, k))) } else { keys };
fn explains(h: Page, t: Tree, keys) = holds(if is_branch(h) { keys >= h.keys }
    else { entries_in(t) - (if h.at % PAGE == 0 { 0 } else { h.keys }) + values_in(h, t, keys) == t.entries });

// Packed keys add up under almost any width, so something else must vouch for that.
fn is_usual_width(h: Page, t: Tree, width) = if h.at % PAGE == 0 { h.width == width and t.width == width }
    else { exists((n, t, width) in sub_pages, n.data != h.at) or exists((_, t, width) in trees)
        or exists((_, n) in nodes(parent(h.at)), n.flags == 0, n.len == width) };

relation true_bounds(page: Page, tree: Tree, keys: int, upper: int);
view readings(h: Page, size, width) {
    for let keys = keys_by_upper(h, size, width) ?? 0, would_add_up(h, size, width, keys, h.upper) => (keys, h.upper);
    for h.lower % 2 == 0, let upper = upper_by_keys(h, size, width) ?? 0, would_add_up(h, size, width, h.keys, upper)
        => (h.keys, upper);
}
relation possible_bounds(page: Page, tree: Tree, keys: int, upper: int, merit: int);
rule for (h, size, t, width) in unsound, page_of(h.at) not in contested, (keys, upper) in readings(h, size, width),
    width == 0 or is_usual_width(h, t, width) and explains(h, t, keys)
    => (h, t, keys, upper, int(explains(h, t, keys))) in possible_bounds;
rule for (h, t, keys, upper, merit) in possible_bounds, count((h, t, _, _, m) in possible_bounds, m >= merit) == 1
    => (h, t, keys, upper) in true_bounds;

fn is_pointed_at(h: Page, offset) = exists(k in 0..h.keys, pointer(h, k) == offset);
fn is_laid(h: Page, size, offset) = exists(other in laid(h, size, is_branch(h)), other == offset);

// Of two pointers to one node, the wrong one is where the node that has none would be in order.
fn twin(h: Page, t: Tree, offset) = { let wanted = (Node @ h.at + offset).key;
    let backwards = if h.at % PAGE == 0 { is_backwards(t, min((t, d, _) in trees => d)) }
        else { has_backward_duplicates(t) };
    first(k in 0..h.keys, count(j in 0..h.keys, pointer(h, j) == pointer(h, k)) > 1,
        k <= int(is_branch(h)) or precedes(node(h, k - 1).key, wanted, backwards),
        k + 1 == h.keys or precedes(wanted, node(h, k + 1).key, backwards) => k) };

// One pointer is wrong if the page adds up once that leads to the node that has none.
relation true_pointers(page: Page, tree: Tree, key: int, offset: int);
rule for (h, size, t, 0) in unsound, page_of(h.at) not in contested, has_bounds(h, 0), h.lower % 2 == 0,
    not exists((h, t, _, _, _) in possible_bounds), holds(keys_by_upper(h, size, 0) == h.keys),
    let offset = first(o in laid(h, size, is_branch(h)), not is_pointed_at(h, o) => o) ?? 0, offset != 0,
    let k = first(j in 0..h.keys, not is_laid(h, size, pointer(h, j)) => j) ?? twin(h, t, offset) ?? -1, k >= 0,
    holds(sum(j in 0..h.keys => weight_of(h, if j == k { offset } else { pointer(h, j) }, is_branch(h)))
        == weight(size + 1 & ~1) - weight(h.upper))
    => (h, t, k, offset) in true_pointers;
