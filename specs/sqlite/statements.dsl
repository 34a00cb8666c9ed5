// The rows of the schema must be statements that SQLite can read, and each key must have its index.

label flaw(kind) =
    if kind == Flaw.Token { "has a character that SQL has no use for, or a quote that does not end" }
    else if kind == Flaw.Title { "does not have the type or the name that its row gives" }
    else if kind == Flaw.Syntax { "is malformed" }
    else if kind == Flaw.Column { "has a column twice, or names one that is not there" }
    else if kind == Flaw.Key { "has a wrong primary key" }
    else if kind == Flaw.Type { "has a type that STRICT does not allow" }
    else if kind == Flaw.Table { "belongs to no table or key of the schema" }
    else { "takes a name that is in use" };
label complaint(row) = if (row, Flaw.Shape) in flaws {
    "row {rowid(row, Kind.TableLeaf)} of the schema, on page {page_of(row)}, describes no table, index, view or trigger"
} else { "the statement that makes {name(row)} {flaw(min((row, kind) in flaws => kind))}" };

// While pages are astray, a row may be an old one, and its table may be yet to come.
fn is_schema_whole() = not is_schema_in_doubt() and not exists(p in schema_pages, p in unsound or p in contested)
    and not exists(row in schema_rows, row in broken);

stage "statements";

constraint statement "{complaint(row)}": for row in malformed, is_schema_whole() => false;

constraint automatic_index "the schema lacks the index of key {n} of {name(table)}":
    for (hash, table, _, n) in automatic, size(malformed) == 0, is_schema_whole() => exists((hash, _) in object_names);
