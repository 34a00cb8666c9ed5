// The schema table, whose root is page 1. Its rows name the roots of all other trees.

set schema_pages: pages;
rule 1 in schema_pages;
rule for p in schema_pages, kind(p) == Kind.TableBranch, (_, slot) in slots(p), let c = page_number(slot), is_page(c) and is_table(kind(c))
    => c in schema_pages;

enum Column { Type, Name, Table, RootPage, Sql }

// Where a value starts in the payload, and its size.
fn column(row, n) = {
    let record = body(row, Kind.TableLeaf);
    let found = fold(s = (record + 1, header_size(record)), _ in 0..n => (after_varint(s[0]), s[1] + serial_size(short_varint(s[0]))));
    (found[1], serial_size(short_varint(found[0])))
};
fn row_byte(row, offset) = byte(payload_at(row, Kind.TableLeaf, offset));

// The first value is a short word, which shows the encoding whatever the header says.
enum Encoding { Utf8 = 1, Utf16le, Utf16be }
fn type_at(row) = body(row, Kind.TableLeaf) + header_size(body(row, Kind.TableLeaf));
fn encoding(row) = if byte(type_at(row)) == 0 { Encoding.Utf16be } else if byte(type_at(row) + 1) == 0 { Encoding.Utf16le }
    else { Encoding.Utf8 };
fn width(row) = min(encoding(row), 2);
fn letter(row, offset) = row_byte(row, offset + int(encoding(row) == Encoding.Utf16be));
fn says(row, offset, words: bytes) = holds(all(k in 0..len(words) => letter(row, offset + k * width(row)) | 0x20 == words[k]));

fn has_sql(row, words: bytes) = column(row, Column.Sql)[1] > 0 and says(row, column(row, Column.Sql)[0], words);

set schema_rows: int;
rule for p in schema_pages, kind(p) == Kind.TableLeaf, (_, row) in cells(p), is_cell(p, row, Kind.TableLeaf) => row in schema_rows;

set objects: int;
rule for row in schema_rows, holds(columns(body(row, Kind.TableLeaf)) == 5 and column(row, Column.RootPage)[1] <= 6),
    holds(exists(k in 0..4, is_type(row, k))) => row in objects;

enum Type { Table, Index, View, Trigger }
fn is_type(row, k) = {
    let names = "table  index  view   trigger";
    let n = if k == Type.View { 4 } else if k == Type.Trigger { 7 } else { 5 };
    short_varint(body(row, Kind.TableLeaf) + 1) == 13 + 2 * n * width(row)
        and all(i in 0..n => byte(type_at(row) + i * width(row) + int(encoding(row) == Encoding.Utf16be)) == names[7 * k + i])
};
fn is_index(row) = byte(type_at(row)) | byte(type_at(row) + width(row) - 1) == 'i';
fn is_plain_table(row) = is_type(row, Type.Table) and not has_sql(row, "create virtual");

fn root_page(row) = {
    let value = column(row, Column.RootPage);
    fold(p = 0, k in 0..value[1] => if k == 0 { signed(row_byte(row, value[0])) } else { p << 8 | row_byte(row, value[0] + k) })
};
action set_root_page(row, p) {
    let value = column(row, Column.RootPage);
    need(p >> max(8 * value[1] - 1, 0) == 0);
    for k in 0..value[1] { row_byte(row, value[0] + k) = p >> 8 * (value[1] - 1 - k) & 0xFF; }
    H.schema_cookie = (H.schema_cookie + 1) & U32;
}

// A table WITHOUT ROWID is kept as an index is. Those words follow the last bracket, unless comments are in the way.
fn before_end(row, k) = payload(row, Kind.TableLeaf) - k * width(row);
fn tail_len(row) = min(column(row, Column.Sql)[1] / width(row), 4096);
fn has_rowid(row) = {
    let bracket = or_else(min(k in 1..min(tail_len(row), 64), letter(row, before_end(row, k)) == ')' => k), 0);
    not exists(k in 13..bracket, says(row, before_end(row, k), "without rowid"))
        and not (holds(kind(root_page(row)) & 7 == Kind.IndexBranch)
            and exists(k in 13..tail_len(row), says(row, before_end(row, k), "without")))
};

// A tree is known by the address of its row.
const SCHEMA = 0;

// A tree, its root page, and 1 if it has rowids.
relation trees(int, int, int);
rule (SCHEMA, 1, 1) in trees;
rule for row in objects, holds(is_index(row) or is_plain_table(row)), defined(root_page(row))
    => (row, root_page(row), int(not is_index(row) and holds(has_rowid(row)))) in trees;

set roots: pages;
rule for (_, p, _) in trees, p in pages => p in roots;
fn largest_root() = max(p in roots => p);

label name_bytes(row) = join(k in 0..min(column(row, Column.Name)[1], 200)
    => span(payload_at(row, Kind.TableLeaf, column(row, Column.Name)[0] + (k ^ int(encoding(row) == Encoding.Utf16be))), 1));
label name(tree) = if tree == SCHEMA { "the schema" }
    else { cat(if is_index(tree) { "index " } else { "table " }, if width(tree) == 1 { name_bytes(tree) }
        else { utf16(name_bytes(tree)) }) };

// No repair can bring an index into line with its table, but SQLite can.
label reindex() = if exists(row in objects, is_index(row)) { ", and then run REINDEX" } else { "" };

external text_encoding "the header gives text encoding {H.encoding}, but the schema is in another":
    for size(objects) > 0 or H.encoding > 3 => H.encoding = or_else(encoding(min(row in objects => row)), Encoding.Utf8);

// SQLite opens no database whose schema it cannot read, and without it nothing says which pages hold what.
constraint schema_row "row {rowid(row, Kind.TableLeaf)} of the schema, on page {page_of(row)}, describes no table, index, view or trigger":
    for row in schema_rows, not holds(row in objects and (has_sql(row, "create ") or is_index(row) and column(row, Column.Sql)[1] == 0)),
        let p = page_of(row)
    => p in contested or p in unsound or row in broken or not holds(tree_of(p) == SCHEMA) else refuse;
