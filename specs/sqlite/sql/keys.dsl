// Keys, and the records that they make: which value lies where, and how each tree is ordered.

// A key is known by the token before its list of columns. One that follows a column has no list.
enum Key { Primary, Unique, Foreign, Index }
relation keys(key: int, table: int, kind: int, column: int);
rule for (table, keyword, c, t) in clauses, table in parsed_tables,
    keyword == word("primary") or keyword == word("unique") or keyword == word("foreign")
    => (t + int(keyword != word("unique")), table,
        if keyword == word("primary") { Key.Primary } else if keyword == word("unique") { Key.Unique }
            else { Key.Foreign }, c) in keys;

// CREATE INDEX title ON table (...) [WHERE ...]
relation table_names(hash: int, table: int);
rule for table in tables, defined(name_in(table, Column.Name)) => (name_in(table, Column.Name), table) in table_names;
rule for (index, t) in titles, is_index(index), is(t + 1, "on"), is(t + 3, "("), defined(closing(t + 3)),
    (spelling(t + 2), table) in table_names, table in parsed_tables => (t + 2, table, Key.Index, 0) in keys;

// The items of a list, each with the token after it.
relation items(key: int, table: int, first: int, end: int);
rule for (.key, .table) in keys, is(key + 1, "("), let close = closing(key + 1) ?? 0, let inner = depth(key + 1) + 1,
    t in key + 1..close, t == key + 1 or is(t, ",") and depth(t) == inner
    => (key, table, t + 1, min(u in t + 1..close + 1, u == close or is(u, ",") and depth(u) == inner => u)) in items;

// Brackets around a name change nothing. A name in double quotes that no column has is a string.
const EXPRESSION = 0;
const NO_SUCH_COLUMN = -1;
fn column_in(table, first, end) = {
    let t = min(u in first..end, not is(u, "(") => u) ?? first;
    let is_name = t in names and all(u in t + 1..end => is(u, ")") or is(u, "collate") or is(u - 1, "collate")
        or is(u, "asc") or is(u, "desc") or is(u, "autoincrement"));
    if t == end { NO_SUCH_COLUMN } else if not is_name { EXPRESSION }
    else { min((table, c, spelling(t)) in declared => c)
        ?? if initial(t) == '"' or is(t, "true") or is(t, "false") { EXPRESSION } else { NO_SUCH_COLUMN } }
};

// DESC is a name too, unless it follows a whole operand. So are LIKE and its kin.
fn may_end_operand(t) = t in names or is_digit(initial(t)) or is(t, ")") or is(t, ".") or is(t, "null")
    or is(t, "isnull") or is(t, "notnull");
fn is_like(t) = is(t, "like") or is(t, "glob") or is(t, "regexp") or is(t, "match");
fn is_desc(t) =
    is(t, "desc") and may_end_operand(t - 1) and not (is_like(t - 1) and (may_end_operand(t - 2) or is(t - 2, "not")));

// In an expression, COLLATE may bind to a part. Its order is then not known.
relation parts(key: int, number: int, column: int, collation: int, is_descending: int);
rule for (.key, .column = c) in keys, not is(key + 1, "(")
    => (key, 0, c, collation_of(c), int(is(key + 1, "desc"))) in parts;
rule for (key, table, first, end) in items, let c = column_in(table, first, end),
    let named = spelling(max(t in first..end, is(t, "collate") => t) + 1)
    => (key, count((.key, .first = other) in items, other < first), c,
        if c > 0 { named ?? collation_of(c) } else if defined(named) { 0 } else { BINARY }, int(is_desc(end - 1)))
        in parts;

fn parts_in(key) = count((.key) in parts);

// An INTEGER PRIMARY KEY is the rowid under another name, unless DESC follows the column.
set integer_keys: int;
rule for (.key, .kind = Key.Primary) in keys, parts_in(key) == 1, not is(key + 1, "desc"), (.key, .column = c) in parts,
    has_type(c, "integer") => key in integer_keys;
relation aliases(table: int, column: int);
rule for key in integer_keys, has_rowid(row_of(key)), (.key, .column = c) in parts => (row_of(key), c) in aliases;

// Each PRIMARY KEY and UNIQUE has an index, numbered as they come. A key that repeats another shares its index.
// In a table WITHOUT ROWID, the index of the primary key is the table itself, and an integer's comes last.
relation constrained(key: int, table: int, turn: int);
rule for (key, table, kind, _) in keys, kind <= Key.Unique, not (key in integer_keys and has_rowid(table))
    => (key, table, if key in integer_keys { GREATEST } else { key }) in constrained;

fn is_alike(key, other) = parts_in(key) == parts_in(other) and all((key, j, c, collation, _) in parts
    => exists((.key = other, .number = j, .column = c, .collation) in parts));
relation originals(key: int, original: int);
rule for (key, table, _) in constrained,
    let least = min((other, table, turn) in constrained, is_alike(key, other) => turn)
    => (key, if least == GREATEST { key } else { least }) in originals;

relation primary_keys(table: int, key: int);
rule for (.key, .table, .kind = Key.Primary) in keys, not has_rowid(table), (key, original) in originals
    => (table, original) in primary_keys;

fn digits_in(n) = 1 + count(power in [10, 100, 1000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000,
    1_000_000_000], n >= power);
fn digit(n, k) = '0' + fold(rest = n, _ in 0..digits_in(n) - 1 - k => rest / 10) % 10;
fn with_digits(start, n) = fold(hash = start, k in 0..digits_in(n) => with_letter(hash, digit(n, k)));

const AUTOMATIC = "sqlite_autoindex_";
relation automatic(name: int, table: int, key: int, number: int);
rule for (key, table, turn) in constrained, (key, key) in originals, not (table, key) in primary_keys,
    let n = count((other, table, its_turn) in constrained, (other, other) in originals, its_turn <= turn),
    let stem = with_letters(word(AUTOMATIC), table, Column.Name, 0, letters_in(table, Column.Name)), defined(stem)
    => (with_digits(with_letter(stem, '_'), n), table, key, n) in automatic;

// The trees that are ordered by a key.
relation definitions(tree: int, table: int, key: int);
rule for (key, table, Key.Index, _) in keys, not row_of(key) in malformed, not table in malformed
    => (row_of(key), table, key) in definitions;
rule for index in indexes, holds(letters_in(index, Column.Sql) == 0), not index in malformed,
    (name_in(index, Column.Name) ?? 0, table, key, _) in automatic, not table in malformed
    => (index, table, key) in definitions;
rule for (table, key) in primary_keys, not table in malformed => (table, table, key) in definitions;

// A primary key is stored without its repeats.
relation key_columns(table: int, number: int, column: int, collation: int, is_descending: int);
fn is_repeat(key, j, c, collation) = exists((.key, .number = earlier, .column = c, .collation) in parts, earlier < j);
rule for (table, key) in primary_keys, (key, j, c, collation, is_descending) in parts,
    not is_repeat(key, j, c, collation)
    => (table, count((key, i, other, its, _) in parts, i < j, not is_repeat(key, i, other, its)), c, collation,
        is_descending) in key_columns;

// Where the value of a column lies in a row. The primary key of a table WITHOUT ROWID comes first.
const IN_ROWID = -1;
const NOWHERE = -2;
set valued: int;
rule for (table, c, _) in declared, not c in unstored, not exists((.table, .column = c) in key_columns) => c in valued;
relation positions(column: int, position: int);
rule for (table, c, _) in declared => (c, if (table, c) in aliases { IN_ROWID } else if c in unstored { NOWHERE }
    else { min((.table, .number, .column = c) in key_columns => number)
        ?? count((.table) in key_columns) + count((table, other, _) in declared, other < c, other in valued) })
    in positions;

relation widths(table: int, width: int);
rule for table in parsed_tables, not table in malformed
    => (table, count((.table) in key_columns) + count((table, c, _) in declared, c in valued)) in widths;

// The values of an entry: those of the key, and then the rowid, or what the key lacks of the primary key.
// The formats before 4 ignore DESC. So does an automatic index, for the primary key.
fn traits(collation, is_descending) = is_descending * int(H.schema_format & 0xFF >= 4) + 2
    * if collation == BINARY { Collation.Binary } else if collation == word("nocase") { Collation.NoCase }
    else if collation == word("rtrim") { Collation.RightTrim } else { Collation.Custom };
fn lacks(key, c, collation) = not exists((.key, .column = c, .collation) in parts);

relation terms(tree: int, number: int, column: int, traits: int);
rule for (index, table, key) in definitions, index != table, (key, j, c, collation, is_descending) in parts
    => (index, j, c, traits(collation, is_descending)) in terms;
rule for (index, table, key) in definitions, has_rowid(table) => (index, parts_in(key), IN_ROWID, 0) in terms;
rule for (tree, table, key) in definitions, (table, j, c, collation, is_descending) in key_columns,
    tree == table or lacks(key, c, collation)
    => (tree, if tree == table { j }
        else { parts_in(key) + count((table, i, other, its, _) in key_columns, i < j, lacks(key, other, its)) },
        c, traits(collation, is_descending * int(tree == table or row_of(key) == tree))) in terms;

// How many values order a tree, how many of them must be unique, and whether any is DESC or has a collation.
relation keyed(tree: int, table: int, width: int, unique: int, has_traits: int);
rule for (tree, table, key) in definitions, let width = count((.tree) in terms)
    => (tree, table, width,
        if tree == table { width } else if row_of(key) == table or is(first_token(tree) + 1, "unique") { parts_in(key) }
            else { 0 },
        int(exists((.tree, .traits = t) in terms, t != 0))) in keyed;

set partial: int;
rule for (index, _, key) in definitions, row_of(key) == index, is_index(index), is(closing(key + 1) + 1, "where")
    => index in partial;
