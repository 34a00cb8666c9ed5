// The schema table, whose root is page 1. Its rows name the roots of all other trees.

set schema_pages: pages;
rule 1 in schema_pages;
rule for p in schema_pages, kind(p) == Kind.TableBranch, (_, slot) in slots(p), let c =
    page_number(slot), is_page(c) and is_table(kind(c))
    => c in schema_pages;

enum Column { Type, Name, Table, RootPage, Sql }

// Where a value starts in the payload, and its size.
fn column(row, n) = {
    let found = field(body(row, Kind.TableLeaf), room_as(row, Kind.TableLeaf), n);
    (found[1], serial_size(max(found[0], 0)))
};
fn row_byte(row, offset) = byte(payload_at(row, Kind.TableLeaf, offset));

// The first value is a short word, which shows the encoding whatever the header says.
fn type_at(row) = body(row, Kind.TableLeaf) + header_size(body(row, Kind.TableLeaf));
fn encoding_at(at) =
    if byte(at) == 0 { Encoding.Utf16be } else if byte(at + 1) == 0 { Encoding.Utf16le } else { Encoding.Utf8 };
fn encoding(row) = encoding_at(type_at(row));
fn width(row) = min(encoding(row), 2);
fn letter(row, offset) = row_byte(row, offset + int(encoding(row) == Encoding.Utf16be));
fn says(row, offset, text: bytes) =
    holds(all(k in 0..len(text) => letter(row, offset + k * width(row)) | 0x20 == text[k]));

fn has_sql(row, text: bytes) = column(row, Column.Sql)[1] > 0 and says(row, column(row, Column.Sql)[0], text);

set schema_rows: int;
rule for p in schema_pages, kind(p) == Kind.TableLeaf, (_, row) in cells(p), is_cell(p, row, Kind.TableLeaf)
    => row in schema_rows;

set objects: int;
rule for row in schema_rows, holds(columns(body(row, Kind.TableLeaf)) >= 5 and column(row, Column.RootPage)[1] <= 6),
    holds(exists(k in 0..4, is_type(row, k))) => row in objects;

enum Type { Table, Index, View, Trigger }
fn is_type(row, k) = {
    let types = "table  index  view   trigger";
    let n = if k == Type.View { 4 } else if k == Type.Trigger { 7 } else { 5 };
    short_varint(body(row, Kind.TableLeaf) + 1) == 13 + 2 * n * width(row)
        and all(i in 0..n
            => byte(type_at(row) + i * width(row) + int(encoding(row) == Encoding.Utf16be)) | 0x20 == types[7 * k + i])
};
fn is_index(row) = byte(type_at(row)) | byte(type_at(row) + width(row) - 1) | 0x20 == 'i';

fn root_page(row) = {
    let value = column(row, Column.RootPage);
    fold(p = 0, k in 0..value[1] => if k == 0 { signed(row_byte(row, value[0])) }
        else { p << 8 | row_byte(row, value[0] + k) })
};

// A virtual table has no tree.
fn is_plain_table(row) = is_type(row, Type.Table) and not is_virtual(row)
    and (row in parsed_tables or holds(root_page(row) != 0));

// A table WITHOUT ROWID is kept as an index is. Where its statement cannot be read, its root tells.
fn has_rowid(row) = if row in parsed_tables { not has_clause(row, "without") }
    else { not holds(kind(root_page(row)) & 0xF7 == Kind.IndexBranch) };

// A tree is known by the address of its row.
const SCHEMA = 0;

relation trees(tree: int, top: int, rowids: int);
rule (SCHEMA, 1, 1) in trees;
rule for row in objects, holds(is_index(row) or is_plain_table(row)), defined(root_page(row))
    => (row, root_page(row), int(not is_index(row) and holds(has_rowid(row)))) in trees;

set tables: int;
set indexes: int;
rule for (.tree) in trees, tree != SCHEMA, not is_index(tree) => tree in tables;
rule for (.tree) in trees, tree != SCHEMA, is_index(tree) => tree in indexes;

set roots: pages;
rule for (.top = p) in trees, p in pages => p in roots;
fn largest_root() = max(p in roots => p);

label name_bytes(row) = join(k in 0..min(column(row, Column.Name)[1], 200)
    => span(payload_at(row, Kind.TableLeaf, column(row, Column.Name)[0] + (k ^ int(encoding(row) == Encoding.Utf16be))),
        1));
label type_name(row) = if is_index(row) { "index " } else if is_type(row, Type.View) { "view " }
    else if is_type(row, Type.Trigger) { "trigger " } else { "table " };
label name(tree) = if tree == SCHEMA { "the schema" }
    else { cat(type_name(tree), if width(tree) == 1 { name_bytes(tree) } else { utf16(name_bytes(tree)) }) };
