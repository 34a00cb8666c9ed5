// Finding the page that a wrong pointer should lead to.

// An orphan is a whole b-tree page that nothing leads to, not even another such page.
set stray_nodes: pages;
set stray_children: pages;
rule for p in strays, is_kind(kind(p)), adds_up(p, kind(p)) => p in stray_nodes;
rule for p in stray_nodes, not is_leaf(kind(p)), (_, at) in slots(p), page_number(at) in pages
    => page_number(at) in stray_children;

// Roots that are really the one child of such a page which is not lost with it.
set demoted: pages;
rule for p in stray_nodes, not is_leaf(kind(p)), cell_count(p) > 0,
    count((_, at) in slots(p), not page_number(at) in strays) == 1,
    (_, at) in slots(p), page_number(at) in roots, page_number(at) != 1 => page_number(at) in demoted;

// The number of values in a row or an entry tells most trees apart.
fn shape(top) = min(let c = top, let first = first_cell(c) => columns(body(first, kind(c) | 8))) ?? 0;
fn shape_beside(at) = {
    let p = page_of(at);
    let nearest = min(let k = index_of(at) ?? cell_count(p), j in max(k - 4, 0)..min(k + 4, cell_count(p)) + 1, j != k,
        holds(is_calm(child(p, j)))
        => max(j - k, k - j) << 32 | child(p, j)) & U32;
    if is_table(kind(p)) { shape(nearest) ?? 0 }
    else { columns(body(cell(p, 0), Kind.IndexBranch)) ?? 0 }
};

relation orphans(page: int, kind: int, height: int, shape: int, first: int, last: int);
rule for c in stray_nodes, not c in stray_children
    => (c, kind(c), descend(c, false)[1] ?? descend(c, true)[1] ?? 1, shape(c), first_cell(c) ?? 0,
        last_cell(c) ?? 0) in orphans;

// How well a subtree suits a pointer: 0 if its keys rule it out, and at least `GOOD` if they and its shape agree.
const GOOD = 6;
fn last_class(at) = { let record = body(at, kind_at(at)); class(byte(record + header_size(record) - 1)) };
fn ends_alike(a, b) = holds(last_class(a) == last_class(b));
fn is_mapped_to(c, parent) = holds(HAS_MAPS and entry(c).parent == parent);
fn fit(at, tree, low, high, own_shape, c, its_shape, first, last) = {
    let is_alike = own_shape == its_shape or own_shape == 0;
    let from = rowid(first, Kind.TableLeaf);
    let to = rowid(last, Kind.TableLeaf);
    8 * int(is_mapped_to(c, page_of(at))) + if first == 0 or last == 0 { 0 }
    else if is_table(kind(c)) { if from < low or to > high { 0 }
        else { 3 + 3 * int(is_alike) + int(from == low) + 2 * int(to == high) } }
    else if not is_alike { 0 }
    else { 1 + (if low != 0 and high != 0 or ends_alike(first, max(low, high)) { 5 }
        else { 2 }) * int(all(k in 0..2 => holds(is_between(low, if k == 0 { first } else { last }, high,
        tree)))) }
};

// Roots were mostly made in the order of their rows.
fn fit_as_root(tree, c) =
    5 - min(4, count((other, top, _) in trees, other != tree, other != SCHEMA, top in pages, top != c,
    (top < c) != (rowid(other, Kind.TableLeaf) < rowid(tree, Kind.TableLeaf))));

// Pointers in doubt: holes, and those to a page that has other claims on it or lies outside its bounds.
relation doubts(at: int, tree: int, wanted: int, height: int, low: int, high: int, shape: int);
rule for (at, tree, wanted, height, low, high) in holes
    => (at, tree, wanted, height, low, high, if at == tree { 0 } else { shape_beside(at) }) in doubts;
rule for size(contested) + size(disordered) + size(demoted) > 0, (at, tree, p, height, low, high) in nodes(),
    p in contested or p in disordered or p in demoted
    => (at, tree, kind(p), height, low, high, if at == tree { 0 } else { shape_beside(at) }) in doubts;

// An index would drop the rows of a table WITHOUT ROWID as entries too many. Digests tell the two apart later.
fn may_be_rows(its_shape) = exists((table, its_shape) in widths, not has_rowid(table),
    is_touched(table) or exists((.tree = table) in holes));

// A pointer, an orphan, and their fit. With too many pairs, chance would match some.
relation offers(at: int, orphan: int, score: int);
rule for size(doubts) * size(orphans) <= 1 << 18, (at, tree, wanted, height, low, high, own_shape) in doubts,
    at != SCHEMA,
    (c, its_kind, its_height, its_shape, first, last) in orphans,
    if at == tree { is_table(its_kind) == is_table(wanted) } else { its_kind == wanted and its_height == height },
    not (tree in indexes and may_be_rows(its_shape)),
    let score = (if at == tree { fit_as_root(tree, c) }
        else { fit(at, tree, low, high, own_shape, c, its_shape, first, last) }) ?? 0, score > 0
    => (at, c, score) in offers;
fn best_offer(at) = max((at, _, score) in offers => score) ?? 0;

relation claims(at: int, page: int, score: int);
rule for (at, tree, wanted, _, low, high, own_shape) in doubts, let p =
    target(at, tree), holds(leads_to_page(tree, p, wanted))
    => (at, p, if at == SCHEMA { 99 } else if at == tree { fit_as_root(tree, p) }
        else { fit(at, tree, low, high, own_shape, p, shape(p), first_cell(p) ?? 0, last_cell(p) ?? 0) ?? 0 })
        in claims;

// Of two claims, the one with less to gain from an orphan stands.
fn strength(at, score) = 2 * score - best_offer(at) - 99 * int(score == 0);
fn is_outdone(at, p, score) = exists((other, p, its_score) in claims,
    strength(other, its_score) > strength(at, score) or strength(other, its_score) == strength(at, score)
        and other < at);
fn is_elsewhere(p, low, high) = is_table(kind(p)) and not p in unsound and head(p).cells > 0
    and holds(all(k in 0..cell_count(p) => key(p, k) < low or key(p, k) > high)
        and (first_rowid(p) > high or last_rowid(p) < low));

set wrong_pointers: int;
rule for (at, p, score) in claims, is_outdone(at, p, score) or p in free and best_offer(at) > score
    or p in demoted and best_offer(at) > 0
    => at in wrong_pointers;
rule for (at, p, 0) in claims, (.at, .low, .high) in doubts, is_elsewhere(p, low, high), low <= high,
    size(wrong_dividers) == 0,
    p in free or cell_count(p) > 1 or best_offer(at) > 0 => at in wrong_pointers;

// A wrong pointer in the schema can bring in old rows, whose claims count for nothing.
fn is_schema_in_doubt() = exists((.tree = SCHEMA) in holes)
    or exists((.at, .tree = SCHEMA) in doubts, at in wrong_pointers);

stage "claims";

constraint wrong_pointer "{pointer_name(at, tree)} is page {target(at, tree)}, which belongs elsewhere":
    for at in wrong_pointers, (.at, .tree) in doubts, tree == SCHEMA or not is_schema_in_doubt()
    => target(at, tree) == 0;

// Holes

// The page itself may be there still, with a wrong kind or in ruins.
fn is_ruin(p) = p == 1 and not 1 in owned or p in strays and not p in stray_nodes;
fn is_wiped(p) = is_zero(span(address(head(p)), 8));
fn reads_as(p, wanted) = holds(is_leaf(wanted) and head(p).cells == 0 and not is_wiped(p) and adds_up(p, wanted)
    or is_cell(p, cell_as(p, wanted, 0), wanted)
    and (is_leaf(wanted) or is_page(page_number(cell_as(p, wanted, 0)))
        and is_page(page_number(address(head(p)) + 8))));
fn true_kind(at, tree, wanted) = {
    let p = target(at, tree);
    if not is_ruin(p) { undefined } else if reads_as(p, wanted) { wanted }
    else if at == tree and reads_as(p, wanted ^ 8) { wanted ^ 8 }
        else { undefined }
};

fn is_sole(at, c) =
    not exists((other, c, _) in offers, other != at) and not exists((at, other, _) in offers, other != c);
fn is_convincing(at, tree, c, score) = not exists((_, c, better) in offers, better > score) and score == best_offer(at)
    and if holds(is_ruin(target(at, tree))) { score > GOOD + 2 }
    else { score >= GOOD or is_sole(at, c) and size(holes) == 1 };

// A pointer to a page that was cut off is right.
fn is_cut_off(p) = p > FILE_PAGES and (p <= H.page_count and IS_CUT_SHORT or WAS_CUT_SHORT);

relation heirs(at: int, orphan: int);
rule for (.at, .tree, .wanted) in holes, not defined(true_kind(at, tree, wanted)),
    not holds(is_cut_off(target(at, tree))),
    (at, c, score) in offers,
    is_convincing(at, tree, c, score) or at == tree and score == 5 and count((at, _, 5) in offers) == 1
        and not holds(is_ruin(target(at, tree)))
        and not exists((other, c, its_score) in offers, other != at, its_score >= 5)
    => (at, c) in heirs;

stage "children";

constraint page_kind "page {target(at, tree)}, {pointer_name(at, tree)}, is not marked as such a page":
    for (.at, .tree, .wanted) in holes, let right = true_kind(at, tree, wanted) => not defined(right);

constraint child_pointer "{pointer_name(at, tree)} is page {c}, but is given as {target(at, tree)}":
    for (at, c) in heirs, (.at, .tree) in holes, c == min((at, other) in heirs => other),
        at == min((other, c) in heirs => other)
    => target(at, tree) == c;
