// Where rows and indexes disagree, and which of the two is right.

// Rows that only their indexes still have

fn rowid_in(index, at) = {
    let found = field_of(at, key_width(index) - 1);
    if found[0] in 1..10 and found[0] != FLOAT { integer(found[0], word_at(record_at(at), room_at(at), found[1])) }
    else { undefined }
};

// Entries without a row, in an index that no repair has touched. A cut leaves the other entries as they were.
relation traces(table: int, rowid: int, index: int, entry: int);
rule for (index, p, k) in surplus, index in derivable, not is_touched(index) or WAS_CUT_SHORT and shortfall() <= 0,
    (index, table) in indexed, has_rowid(table), let at = cell(p, k), let id = rowid_in(index, at),
    holds(values_in(at) == key_width(index)), defined(id) => (table, id, index, at) in traces;

// One index against its table tells nothing of which is out of date. Several that agree do.
fn witnesses(table) = count((index, table) in indexed, index in derivable, not is_touched(index));

// The entry that has a value of such a row, and the number of the value in it.
fn trace_of(table, id, position) =
    min((table, id, index, at) in traces, (.index, .number, .position) in copies => at << 16 | number);
fn is_alias(table, position) =
    exists((table, c) in aliases, count((table, other, _) in declared, other < c, other in valued) == position);

relation restorable(table: int, rowid: int);
rule for (.table, .rowid = id) in traces,
    is_touched(table) or witnesses(table) > 1 and count((.table, .rowid = id) in traces) == witnesses(table),
    all(position in 0..table.widths => is_alias(table, position) or defined(trace_of(table, id, position))),
    has_no_row(root_page(table), id, id) => (table, id) in restorable;

// Rows that SQLite moves stay behind on the page that it frees. Where an entry has no row, that copy may be the last.
relation relics(page: int, table: int, cell: int);
rule for IS_IN_REPAIR, size(traces) > 0, p in free, not p in trunks, kind(p) == Kind.TableLeaf, adds_up(p, kind(p)),
    (_, at) in cells(p), holds(is_cell(p, at, kind(p)) and not does_spill(at, kind(p))),
    let id = rowid(at, kind(p)), (table, id, index, _) in traces, not (table, id) in restorable,
    not is_confirmed(index, table), row_digest(index, at, kind(p)) in entry_digests => (p, table, at) in relics;
set relic_pages: pages;
rule for (p, _, _) in relics => p in relic_pages;

// Another index, whole, agrees with the table.
fn is_confirmed(index, table) =
    exists((other, table) in indexed, other in derivable, not is_touched(other), not other in unequal);

// Rows that cannot stay

enum Cause { Deleted, Misplaced, Unlawful, Duplicate }
relation outcasts(page: int, index: int, cause: int);

// An old version of a page brings back rows that all the indexes have dropped.
rule for size(strays) == 0, (index, row) in missing, (index, table) in indexed, has_rowid(table), witnesses(table) > 1,
    count((other, row) in missing, other in derivable, not is_touched(other)) == witnesses(table),
    not exists((.table, .rowid = rowid(row, Kind.TableLeaf)) in traces)
    => (page_of(row), index_of(row), Cause.Deleted) in outcasts;

// In a table WITHOUT ROWID, a divider is at fault if its neighbours are in order. In a leaf, the rows beyond its bounds
// are. Failing those, of two rows out of order it is the second, unless that follows the one before them.
fn is_before(tree, a, b) = a == 0 or b == 0 or holds(compare(tree, a, b) < 0);
set wrong_bounds: int;
rule for (tree, _, a, b, Clash.Order) in clashes, tree in tables, at in [a, b], kind_at(at) == Kind.IndexBranch,
    let p = page_of(at), let k = index_of(at), let left = last_cell(child(p, k)) ?? 0,
    let right = first_cell(child(p, k + 1)) ?? 0, is_before(tree, left, right) => at in wrong_bounds;
rule for at in wrong_bounds => (page_of(at), index_of(at), Cause.Misplaced) in outcasts;

relation beyond(page: int, index: int);
rule for (.tree, .page = p, .clash = Clash.Order) in clashes, (.page = p, .low, .high) in links,
    (k, at) in cells(p), side in 0..2, let edge = if side == 0 { low } else { high }, not edge in wrong_bounds,
    not is_before(tree, if side == 0 { edge } else { at }, if side == 0 { at } else { edge }) => (p, k) in beyond;
rule for (p, k) in beyond, tree_of(p) in tables => (p, k, Cause.Misplaced) in outcasts;
rule for (tree, p, a, b, Clash.Order) in clashes, tree in tables, size(p.beyond) == 0, page_of(a) == page_of(b),
    let k = index_of(a) ?? 0
    => (p, k + int(not is_before(tree, if k > 0 { cell(p, k - 1) } else { 0 }, b)), Cause.Misplaced) in outcasts;

// If many rows break a rule, the statement is the likelier to be wrong.
rule for size(unlawful) <= MOST_CELLS, (p, k, _) in unlawful => (p, k, Cause.Unlawful) in outcasts;

// Of two rows with one unique key, the one that comes later in its table goes.
set duplicates: int;
rule for (index, _, _, b, Clash.Duplicate) in clashes, index in derivable, not index in unequal,
    not exists((.tree = index, .clash = Clash.Order) in clashes) => digest_at(index, b) in duplicates;
rule for size(duplicates) > 0, (index, table) in indexed, exists((.tree = index, .clash = Clash.Duplicate) in clashes),
    (row) in rows_of(table), row_digest(index, row, kind_at(row)) in duplicates
    => (page_of(row), index_of(row), Cause.Duplicate) in outcasts;

relation troubled(cause: int, page: int);
rule for (p, _, cause) in outcasts, cause != Cause.Unlawful => (cause, p) in troubled;
rule for (p, _, _) in unlawful => (Cause.Unlawful, p) in troubled;

// Words

const MOST_NAMED = 20;
label row_name(at) = if kind_at(at) == Kind.TableLeaf { "{rowid(at, Kind.TableLeaf)}" }
    else { "{index_of(at)} on page {page_of(at)}" };
label plural(n) = if n == 1 { "row" } else { "rows" };
label outcast_rows(p, cause) = cat(plural(count((p, _, cause) in outcasts)),
    join(k in 0..cell_count(p), (p, k, cause) in outcasts or cause == Cause.Unlawful and exists((p, k, _) in unlawful)
        => " {row_name(cell(p, k))}"), " of ", name(tree_of(p)));
label missing_rows(index) = if size(index.missing) > MOST_NAMED { "{size(index.missing)} rows" }
    else { cat(plural(size(index.missing)), join((index, row) in missing => " {row_name(row)}")) };
label entry_count(n) = if n == 1 { "an entry" } else { "{n} entries" };
label reindex(table) = cat("Run `REINDEX main.", quoted(table), ";`");

stage "misplaced rows";

constraint row_order "the primary key is out of order, or is there twice, in {outcast_rows(p, Cause.Misplaced)}":
    for (Cause.Misplaced, p) in troubled => false;

stage "lost rows";

constraint lost_rows "{name(table)} lacks {size(table.restorable)} rows that its indexes have":
    for table in tables => size(table.restorable) == 0;

stage "relics";

constraint relic "free page {p} has copies of rows that an index lists and their table lacks":
    for p in relic_pages => false;

stage "deleted rows";

constraint deleted_rows "no index has {outcast_rows(p, Cause.Deleted)}, so page {p} is out of date":
    for (Cause.Deleted, p) in troubled => false;

stage "entries";

relation surplus_pages(index: int, page: int);
rule for (index, p, _) in surplus, index in mendable => (index, p) in surplus_pages;

constraint surplus_entries "{place(p)} has {entry_count(count((index, p, _) in surplus))} that no row gives":
    for (index, p) in surplus_pages => false;

constraint missing_entries "{name(index)} lacks {missing_rows(index)} of {name(table)}":
    for index in mendable, (index, table) in indexed => size(index.missing) == 0;

stage "order";

relation overlong(index: int, page: int);
rule for (.tree, .page = p) in clashes, tree in derivable, size(p.beyond) > 0 => (tree, p) in overlong;

constraint index_order "{name(index)} is out of order":
    for index in mendable, size(index.missing) == 0, size(index.surplus_pages) == 0
    => not exists((.tree = index, .clash = Clash.Order) in clashes);

stage "values";

constraint row_values "NOT NULL or the type of a column forbids a value in {outcast_rows(p, Cause.Unlawful)}":
    for (Cause.Unlawful, p) in troubled => false;

stage "duplicates";

constraint unique_key "another row has the unique key of {outcast_rows(p, Cause.Duplicate)}":
    for (Cause.Duplicate, p) in troubled => false;

constraint index_contents "{name(index)} is out of order, or does not agree with {name(table)}":
    for (index, table) in indexed, not index in mendable
    => not index in unequal and not index in overfull and not exists((.tree = index) in clashes)
    else advise "{reindex(table)}";

// With auto-vacuum, roots come before all other pages. Only a repair puts one elsewhere.
stage "roots";

constraint root_place "page {largest_root()} is a root, but page {q} is not":
    for IS_IN_REPAIR, HAS_MAPS, size(strays) == 0, are_trees_whole(),
        let q = min(p in 2..largest_root(), is_page(p), not p in roots => p) => not defined(q);
