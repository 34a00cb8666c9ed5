// Pages that no tree leads to. They go back to the tree that they suit best, or else to lost_and_found.

// The column types of a table, and the classes of a row's values, tell most tables apart.
fn class_at(at, n) = class(field_of(at, n)[0]);
fn suits_types(table, at) = holds(all((table, c, _) in declared, (c, position) in positions, position in 0..16,
    let found = class_at(at, position), found != Class.Null
    => affinity(c) == Affinity.Blob or found == if affinity(c) == Affinity.Text { Class.Text } else { Class.Number }));
fn looks_like(a, b) = holds(columns(record_at(a)) == columns(record_at(b))
    and all(n in 0..min(columns(record_at(a)), 16), let x = class_at(a, n), let y = class_at(b, n)
        => x == y or x == Class.Null or y == Class.Null));
fn may_hold(table, at) = holds(values_in(at) <= table.widths)
    and not exists((table, reach, least, packed) in laws,
        offence(table, reach, least, packed, record_at(at), room_at(at)) >= 0)
    and holds(all((table, c) in aliases
        => field_of(at, count((table, other, _) in declared, other < c, other in valued))[0] <= 0));

// An index that no repair has touched knows which rows its table has.
fn is_indexed(table, at) = exists((index, table) in indexed, index in unequal,
    row_digest(index, at, kind_at(at)) in entry_digests);
fn has_witness(table) = exists((index, table) in indexed, index in derivable, not is_touched(index));

fn is_schema_row(at) = holds(columns(record_at(at)) == 5 and exists(k in 0..4, is_type(at, k)));

// With an index as witness, a score is at least `CERTAIN`. Pages that the freelist has lost hold deleted rows.
const CERTAIN = 32;
fn score(tree, top, c, its_shape, first) = {
    let is_alike = looks_like(first, first_cell(top));
    if tree == SCHEMA { 2 * CERTAIN * int(is_schema_row(first) and (is_touched(tree) or shortfall() <= 0)) }
    else if tree in indexes { 2 * CERTAIN * int(tree in derivable
        and exists((_, at) in cells(page_of(first)), holds(digest_at(tree, at) in row_digests))) }
    else if not may_hold(tree, first) or holds(its_shape < key_width(tree)) { 0 }
    else if is_indexed(tree, first) { CERTAIN }
    else if has_witness(tree) or not (is_touched(tree) or is_alike and shortfall() <= 0) { 0 }
    else if not (holds(its_shape == tree.widths) or is_alike or suits_types(tree, first)) { 0 }
    else { 1 + 12 * int(is_mapped_to(c, top)) + 8 * int(is_touched(tree)) + 4 * int(holds(its_shape == tree.widths))
        + 2 * int(suits_types(tree, first)) + int(is_alike) }
};

// No row of the table has a rowid in that range. An old divider may still lie in it.
fn has_no_row(top, low, high) = {
    let left = walk_to(top, height_of(top), path_to_rowid(top, 0, low))[0];
    let right = walk_to(top, height_of(top), path_to_rowid(top, 0, high))[0];
    holds(not exists(p in [left, right], k in 0..cell_count(p), key(p, k) >= low, key(p, k) <= high)
        and (left == right or exists((.page = left, .high = end) in links, (.page = right, .low = end +% 1) in links)))
};

relation suitors(orphan: int, tree: int, score: int);
rule for size(orphans) > 0, are_trees_whole(), size(orphans) * size(trees) <= 1 << 20,
    (c, its_kind, _, its_shape, first, last) in orphans, first != 0, last != 0, (tree, top, rowids) in trees,
    (rowids == 1) == is_table(its_kind), not tree in malformed, let found = score(tree, top, c, its_shape, first) ?? 0,
    found > 0, rowids == 0 or has_no_row(top, rowid(first, Kind.TableLeaf), rowid(last, Kind.TableLeaf))
    => (c, tree, found) in suitors;

// Tall ones go first, since they fit only between pages of their own height.
relation grafts(turn: int, orphan: int, tree: int, top: int, score: int);
rule for (c, tree, found) in suitors, not exists((c, other, its) in suitors, other != tree, its >= found),
    (.page = c, .height) in orphans, (tree, top, _) in trees => (-height, c, tree, top, found) in grafts;

// The rest

relation subtrees(orphan: int, page: int);
rule for size(orphans) > 0, (.page = c) in orphans => (c, c) in subtrees;
rule for (c, p) in subtrees, not is_leaf(kind(p)), (_, at) in slots(p), page_number(at) in stray_nodes,
    kind(page_number(at)) & 0xF7 == kind(p), size(orphans) * size(stray_nodes) <= 1 << 32
    => (c, page_number(at)) in subtrees;
view rows_below(c) {
    for (c, p) in subtrees, kind(p) != Kind.TableBranch, (_, at) in cells(p), is_cell(p, at, kind(p)) => (at);
}

// An index that has lost pages leaves entries behind, which its table repeats.
fn is_spare(its_shape, first) = first != 0 and exists((.index, .width = its_shape) in compared,
    holds(digest_at(index, first) in row_digests)
        or is_touched(index) and not may_be_rows(its_shape));

// A write that went to the wrong place leaves a second copy of a leaf. But where a table may be gone from the schema,
// or has room for them, the same rows may be its own.
fn cell_bytes(p, k) = span(cell(p, k), cell_len(cell(p, k), kind(p)));
set doubles: pages;
rule for size(orphans) > 0, are_trees_whole(), size(orphans) * size(trees) <= 1 << 12, size(lost_tables) == 0,
    not is_touched(SCHEMA), (c, its_kind, 0, its_shape, first, _) in orphans, first != 0,
    not exists((.orphan = c) in suitors), (tree, top, rowids) in trees, (rowids == 1) == is_table(its_kind),
    rowids == 1 or holds(its_shape == shape(top)),
    let found = walk_to(top, height_of(top), path_to_cell(tree, top, 0, first)), let p = found[0], let from = found[1],
    holds(from + cell_count(c) <= cell_count(p)
        and all(k in 0..cell_count(c) => cell_bytes(c, k) == cell_bytes(p, from + k))) => c in doubles;

// If the freelist lacks as many pages as are astray, they are free. After a cut, it may lack others.
set foundlings: pages;
rule for size(strays) > shortfall() or WAS_CUT_SHORT, are_trees_whole(),
    (c, its_kind, _, its_shape, first, _) in orphans, not c in doubles,
    is_table(its_kind) or not is_spare(its_shape, first), count((_) in rows_below(c)) in 1..if is_table(its_kind)
        { GREATEST } else { MOST_ENTRIES } => c in foundlings;

// A piece of a table becomes a table, where it lies. Other rows are copied.
const LOST = "lost_and_found";
const MOST_LOST_TABLES = 32;
set lost_tables: int;
rule for table in tables, holds(letters_in(table, Column.Name) >= len(LOST)
    and hash_of(table, Column.Name, 0, len(LOST)) == word(LOST)) => table in lost_tables;
fn lost_name(p) = with_digits(with_letter(word(LOST), '_'), p);
fn stays(c) = is_table(kind(c)) and (not is_leaf(kind(c)) or size(lost_tables) < MOST_LOST_TABLES)
    and not exists((lost_name(c), _) in object_names);

// The cells that must leave their trees, or that have none.
set homeless: int;
rule for c in foundlings, not stays(c), (at) in rows_below(c) => at in homeless;
rule for row in malformed, is_schema_whole() => row in homeless;
rule for (p, k, _) in outcasts => cell(p, k) in homeless;
rule for (_, _, at) in relics => at in homeless;

const MOST_VALUES = 1998;
fn widest() = min(max(at in homeless => values_in(at) ?? 1), MOST_VALUES);
fn shelter() = min(table in lost_tables, is(table.titles + 2, "origin"), holds(table.widths >= widest() + 2) => table);

stage "grafts";

constraint orphan "nothing leads to page {c}, which belongs to {name(tree)}":
    for (_, c, tree, top, found) in grafts => false;

stage "shelter";

constraint lost_and_found "there is no table for rows that have no place":
    for IS_IN_REPAIR, size(homeless) > 0, are_trees_whole() => defined(shelter());
