// An index has one entry for each row of its table, and is in the order of its key.
//
// The digests of the entries must add up to those that the rows give. Only if they do not are they compared one by one.

// Order

fn traits_of(tree, j) = min((.tree, .number = j, .traits = found) in terms => found) ?? 0;

// 0, or the number of the first value that differs, counted from 1, with a sign.
fn compare_records(tree, width, has_traits, a, a_room, b, b_room) =
    fold(s = (first_field(a)[0], header_size(a), first_field(b)[0], header_size(b), 0), j in 0..width => {
        let its = if has_traits == 1 { traits_of(tree, j) } else { 0 };
        let x = next_field(a, a_room, s[0], s[1]);
        let y = next_field(b, b_room, s[2], s[3]);
        (x[0], x[1], y[0], y[1], if s[4] != 0 { s[4] } else {
            (j + 1) *% (1 - 2 * (its & 1)) *% compare_values(its >> 1,
                serial_in(a, a_room, s[0]), a, a_room, s[1], serial_in(b, b_room, s[2]), b, b_room, s[3])
        })
    })[4];

// A tree whose statement cannot be read is taken to be in ascending order.
fn key_width(tree) = min((.tree, .width) in keyed => width);
fn compare(tree, a, b) = compare_records(tree, key_width(tree) ?? min(columns(record_at(a)), 8), 1,
    record_at(a), room_at(a), record_at(b), room_at(b));

enum Clash { Order = 1, Duplicate }
fn clash(tree, width, unique, step, a) =
    if step != 0 and traits_of(tree, max(step, -step) - 1) >> 1 == Collation.Custom { 0 }
    else if step >= 0 { Clash.Order }
    else { Clash.Duplicate * int(all(j in 0..unique => field_of(a, j)[0] != 0)) };

// Leaves that the short cut finds in order, and the sum of their digests.
relation plain_sums(page: int, sum: int);
rule for are_trees_whole(), (.tree, .page = p) in holders(), kind(p) == Kind.IndexLeaf, not p in intricate,
    (tree, _, width, unique, has_traits) in keyed,
    let total = sum(k in 0..cell_count(p) => plain_entry_digest(tree, width, unique, has_traits,
        plain_record(cell_as(p, Kind.IndexLeaf, max(k - 1, 0)), Kind.IndexLeaf),
        plain_record(cell_as(p, Kind.IndexLeaf, k), Kind.IndexLeaf))), defined(total) => (p, total) in plain_sums;

// Neighbours in a leaf, and a leaf with the dividers around it, are all the neighbours in a tree.
relation clashes(tree: int, page: int, before: int, behind: int, clash: int);
rule for are_trees_whole(), (tree, p, low, high) in holders(), kind(p) == Kind.IndexLeaf,
    (tree, _, width, unique, has_traits) in keyed, let stride = if size(p.plain_sums) > 0 { cell_count(p) } else { 1 },
    k in steps(n in 0..cell_count(p) + 1 => n + stride), (k > 0 or low != 0) and (k < cell_count(p) or high != 0),
    let a = if k == 0 { low } else { cell_as(p, Kind.IndexLeaf, k - 1) },
    let b = if k == cell_count(p) { high } else { cell_as(p, Kind.IndexLeaf, k) },
    let a_kind = if k == 0 { Kind.IndexBranch } else { Kind.IndexLeaf },
    let b_kind = if k == cell_count(p) { Kind.IndexBranch } else { Kind.IndexLeaf },
    let step = compare_records(tree, width, has_traits,
        body(a, a_kind), room_as(a, a_kind), body(b, b_kind), room_as(b, b_kind)) ?? 0,
    step >= 0 or unique > 0 and -step > unique, let found = clash(tree, width, unique, step, a) ?? 0, found != 0
    => (tree, p, a, b, found) in clashes;

// What a row gives

relation indexed(index: int, table: int);
rule for (index, table, _) in definitions, index != table => (index, table) in indexed;
rule for size(unread) > 0, index in indexes, (name_in(index, Column.Table) ?? 0, table) in table_names,
    index in unread or table in unread => (index, table) in indexed;

set indexed_columns: int;
rule for (.column = c) in terms, c > 0, c.positions >= 0 => c in indexed_columns;
relation defaults(column: int, serial: int, value: int);
rule for c in indexed_columns, let found = default_of(c), defined(found[0]) and defined(found[1])
    => (c, found[0], found[1]) in defaults;

// Columns that some row lacks, and whose default is not known.
set vague: int;
rule for c in indexed_columns, not exists((.column = c) in defaults), let at = c.positions,
    exists((.tree = row_of(c), .page = p, .wanted) in links, wanted != Kind.TableBranch, p in owned,
        (_, row) in cells(p), holds(is_cell(p, row, kind(p)) and field_of(row, at)[0] == ABSENT)) => c in vague;

// The values of an entry that a row tells, and where they lie in it.
relation copies(index: int, number: int, column: int, position: int);
rule for (index, j, c, _) in terms, index in indexes, c != EXPRESSION, not c in vague,
    let at = if c == IN_ROWID { c } else { c.positions }, at != NOWHERE => (index, j, c, at) in copies;

relation compared(index: int, table: int, width: int, has_gaps: int);
rule for (index, table, width, _, _) in keyed, index != table
    => (index, table, width, int(count((.index) in copies) < width)) in compared;

fn has_custom_order(tree) = exists((.tree, .traits = its) in terms, its >> 1 == Collation.Custom);

// The indexes that follow from their tables in full.
set derivable: int;
rule for (.index, .has_gaps = 0) in compared, not index in partial, not has_custom_order(index) => index in derivable;

// A serial type, and a record with its room and an offset. A record of 0 makes the offset a number.
fn copied(row, kind, c, position) = {
    let found = field(body(row, kind), room_as(row, kind), position);
    let serial = min((.column = c, .serial = it) in defaults => it);
    let value = min((.column = c, .value = it) in defaults => it);
    if position == IN_ROWID { (1, 0, 0, rowid(row, kind)) }
    else if found[0] != ABSENT
        { (if_possible(found[0], room_as(row, kind)), body(row, kind), room_as(row, kind), found[1]) }
    else { (serial, if serial in 1..12 { 0 } else { record_at(row_of(c)) }, room_at(row_of(c)), value) }
};

fn row_digest(index, row, kind) = mix(index +% sum((index, j, c, position) in copies,
    let it = copied(row, kind, c, position)
    => part_digest(j, if it[1] == 0 { it[3] } else { value_digest(it[0], it[1], it[2], it[3]) }))) ?? 0;

fn entry_digest(index, width, has_gaps, record, room) = {
    let end = fold(s = (first_field(record)[0], header_size(record), index), j in 0..width => {
        let next = next_field(record, room, s[0], s[1]);
        (next[0], next[1], if has_gaps == 1 and not exists((.index, .number = j) in copies) { s[2] }
            else { s[2] +% part_digest(j, value_digest(serial_in(record, room, s[0]), record, room, s[1])) })
    });
    mix(end[2] +% end[0] -% header_size(record)) ?? 1
};
fn digest_at(index, at) =
    min((index, _, width, has_gaps) in compared => entry_digest(index, width, has_gaps, record_at(at), room_at(at)));

// Comparison

relation page_sums(index: int, page: int, sum: int);
rule for are_trees_whole(), (.tree, .page = p) in holders(), (tree, _, width, has_gaps) in compared, not tree in partial
    => (tree, p, (if has_gaps == 0 { p.plain_sums } else { undefined })
        ?? sum((_, at) in cells(p) => entry_digest(tree, width, has_gaps, record_at(at), room_at(at)))) in page_sums;
rule for are_trees_whole(), (.tree, .page = p) in holders(), (.index, .table = tree) in compared, not index in partial
    => (index, p, 0 -% (min((index, _, reach, numbers, first, last) in plain_indexes, not p in intricate
            => sum((_, row) in cells(p) => plain_row_digest(index, reach, numbers, first, last, row, kind(p))))
        ?? sum((_, row) in cells(p) => row_digest(index, row, kind(p))))) in page_sums;

set unequal: int;
rule for (.index) in compared, sum((.index, .sum = part) in page_sums => part) != 0 => index in unequal;

view entries_of(index) {
    for (.tree = index, .page = p) in links, (k, at) in cells(p) => (p, k, at);
}
view rows_of(table) {
    for (.tree = table, .page = p, .wanted) in links, wanted != Kind.TableBranch, (_, at) in cells(p) => (at);
}

// The digest of each cell of the indexes that need them, and of their tables.
relation entry_cells(index: int, page: int, number: int, digest: int);
rule for are_trees_whole(), size(unequal) + size(partial) > 0, (.tree, .page = p) in holders(),
    tree in unequal or tree in partial, (tree, _, width, has_gaps) in compared,
    let is_plain = has_gaps == 0 and not p in intricate, (k, at) in cells(p),
    let record = plain_record(at, Kind.IndexLeaf),
    let digest = (if is_plain { plain_entry_digest(tree, width, 0, 0, record, record) } else { undefined })
        ?? entry_digest(tree, width, has_gaps, record_at(at), room_at(at)) => (tree, p, k, digest) in entry_cells;
relation row_cells(index: int, row: int, digest: int);
rule for are_trees_whole(), size(unequal) + size(partial) > 0, (.tree, .page = p) in holders(),
    (index, tree) in indexed, index in unequal or index in partial, (_, row) in cells(p),
    let digest = min((index, _, reach, numbers, first, last) in plain_indexes, not p in intricate
        => plain_row_digest(index, reach, numbers, first, last, row, kind(p))) ?? row_digest(index, row, kind(p))
    => (index, row, digest) in row_cells;

set entry_digests: int;
set row_digests: int;
rule for (.digest) in entry_cells => digest in entry_digests;
rule for (.index, .digest) in row_cells, index in unequal => digest in row_digests;

relation missing(index: int, row: int);
relation surplus(index: int, page: int, number: int);
rule for (index, row, digest) in row_cells, index in unequal, not digest in entry_digests => (index, row) in missing;
rule for (index, p, k, digest) in entry_cells, index in unequal, not digest in row_digests => (index, p, k) in surplus;

// A partial index may lack any row, but each of its entries must have one.
relation matched(index: int, row: int);
rule for (index, row, digest) in row_cells, index in partial, digest in entry_digests => (index, row) in matched;
set overfull: int;
rule for are_trees_whole(), index in partial, count((_, _, _) in entries_of(index)) != size(index.matched)
    => index in overfull;

// SQLite sorts much faster than a script.
const MOST_ENTRIES = 100_000;
set mendable: int;
rule for index in derivable, size(index.missing) <= MOST_ENTRIES,
    index in unequal or size(index.overlong) > 0
    or not exists((.tree = index, .clash = Clash.Order) in clashes)
    or count((_, _, _) in entries_of(index)) <= MOST_ENTRIES => index in mendable;
