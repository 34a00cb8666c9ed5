// The schema table, whose root is page 1. Its rows name the roots of all other trees.

set schema_pages: pages;
rule 1 in schema_pages;
rule for p in schema_pages, kind(p) == Kind.TableBranch, (_, slot) in slots(p), let c =
    page_number(slot), is_page(c) and is_table(kind(c))
    => c in schema_pages;

enum Column { Type, Name, Table, RootPage, Sql }

// Where a value starts in the payload, and its size.
fn column(row, n) = {
    let record = body(row, Kind.TableLeaf);
    let found = fold(s = (record + 1, header_size(record)), _ in 0..n
        => (after_varint(s[0]), s[1] + serial_size(short_varint(s[0]))));
    (found[1], serial_size(short_varint(found[0])))
};
fn row_byte(row, offset) = byte(payload_at(row, Kind.TableLeaf, offset));

// The first value is a short word, which shows the encoding whatever the header says.
enum Encoding { Utf8 = 1, Utf16le, Utf16be }
fn type_at(row) = body(row, Kind.TableLeaf) + header_size(body(row, Kind.TableLeaf));
fn encoding(row) = if byte(type_at(row)) == 0 { Encoding.Utf16be }
    else if byte(type_at(row) + 1) == 0 { Encoding.Utf16le }
    else { Encoding.Utf8 };
fn width(row) = min(encoding(row), 2);
fn letter(row, offset) = row_byte(row, offset + int(encoding(row) == Encoding.Utf16be));
fn says(row, offset, words: bytes) =
    holds(all(k in 0..len(words) => letter(row, offset + k * width(row)) | 0x20 == words[k]));

fn has_sql(row, words: bytes) = column(row, Column.Sql)[1] > 0 and says(row, column(row, Column.Sql)[0], words);

set schema_rows: int;
rule for p in schema_pages, kind(p) == Kind.TableLeaf, (_, row) in cells(p), is_cell(p, row, Kind.TableLeaf)
    => row in schema_rows;

set objects: int;
rule for row in schema_rows, holds(columns(body(row, Kind.TableLeaf)) >= 5 and column(row, Column.RootPage)[1] <= 6),
    holds(exists(k in 0..4, is_type(row, k))) => row in objects;

enum Type { Table, Index, View, Trigger }
fn is_type(row, k) = {
    let names = "table  index  view   trigger";
    let n = if k == Type.View { 4 } else if k == Type.Trigger { 7 } else { 5 };
    short_varint(body(row, Kind.TableLeaf) + 1) == 13 + 2 * n * width(row)
        and all(i in 0..n
            => byte(type_at(row) + i * width(row) + int(encoding(row) == Encoding.Utf16be)) | 0x20 == names[7 * k + i])
};
fn is_index(row) = byte(type_at(row)) | byte(type_at(row) + width(row) - 1) | 0x20 == 'i';

fn root_page(row) = {
    let value = column(row, Column.RootPage);
    fold(p = 0, k in 0..value[1] => if k == 0 { signed(row_byte(row, value[0])) }
        else { p << 8 | row_byte(row, value[0] + k) })
};

// Most tables have no options, as their last character and their root show. The statements of the others are read.
fn is_ordinary(row) = holds(letter_of(row, Column.Sql, letters_in(row, Column.Sql) - 1) == ')'
    and root_page(row) > 1 and kind(root_page(row)) & 0xF7 == Kind.TableBranch);

relation statements(row: int, facts: int, module: int, content: int);
rule for row in objects, is_type(row, Type.Table), not is_ordinary(row), let sql = read_sql(row), defined(sql[0])
    => (row, sql[0], sql[1], sql[2]) in statements;

fn is_plain_table(row) = is_type(row, Type.Table) and not exists((.virtual = row) in virtual_tables);
fn is_well_formed(facts) = facts & (Fact.Closed | Fact.Strange) == Fact.Closed
    and (facts & Fact.Without == 0) == (facts & Fact.Rowid == 0);

// A table WITHOUT ROWID is kept as an index is. Where its statement cannot be read, its root tells.
fn has_rowid(row) = min((.row, .facts) in statements, is_well_formed(facts) => facts & Fact.Without)
    ?? int(holds(kind(root_page(row)) & 0xF7 == Kind.IndexBranch)) == 0;

// A tree is known by the address of its row.
const SCHEMA = 0;

relation trees(tree: int, top: int, rowids: int);
rule (SCHEMA, 1, 1) in trees;
rule for row in objects, holds(is_index(row) or is_plain_table(row)), defined(root_page(row))
    => (row, root_page(row), int(not is_index(row) and holds(has_rowid(row)))) in trees;

set roots: pages;
rule for (.top = p) in trees, p in pages => p in roots;
fn largest_root() = max(p in roots => p);

label name_bytes(row) = join(k in 0..min(column(row, Column.Name)[1], 200)
    => span(payload_at(row, Kind.TableLeaf, column(row, Column.Name)[0] + (k ^ int(encoding(row) == Encoding.Utf16be))),
        1));
label name(tree) = if tree == SCHEMA { "the schema" }
    else { cat(if is_index(tree) { "index " } else { "table " }, if width(tree) == 1 { name_bytes(tree) }
        else { utf16(name_bytes(tree)) }) };

// SQLite reads the low two bits, and takes 0 for UTF-8.
external text_encoding "the header gives text encoding {H.encoding}, but the schema is in another":
    for let found = encoding(min(row in objects => row)) ?? 0,
        found != 0 and (max(H.encoding & 3, Encoding.Utf8) != found or not IS_NAMED)
    => H.encoding = found;

// SQLite opens no database whose schema it cannot read, and without it nothing says which pages hold what.
constraint schema_row
    "row {rowid(row, Kind.TableLeaf)} of the schema, on page {page_of(row)}, describes no table, index, view or \
    trigger":
    for row in schema_rows,
        not holds(row in objects and (has_sql(row, "create") or is_index(row) and column(row, Column.Sql)[1] == 0))
    => is_unsettled(row) else refuse;
constraint table_sql "the statement that makes {name(row)} is malformed":
    for (.row, .facts) in statements, facts & Fact.Virtual == 0, not is_well_formed(facts)
    => is_unsettled(row) else refuse;

fn is_unsettled(row) = page_of(row) in contested or page_of(row) in unsound or row in broken
    or not holds(tree_of(page_of(row)) == SCHEMA);
