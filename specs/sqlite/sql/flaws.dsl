// SQLite opens no database whose schema it cannot read. These are the rows that it would reject.

enum Flaw { Shape, Token, Title, Syntax, Column, Key, Type, Table, Name }
relation flaws(row: int, flaw: int);

rule for row in schema_rows,
    not holds(row in objects and (has_sql(row, "create") or is_index(row) and column(row, Column.Sql)[1] == 0))
    => (row, Flaw.Shape) in flaws;

// A variable such as $a(...) is one token, whatever its brackets hold. Only a virtual table may have one.
set has_variable: int;
rule for (.token, .row, .initial = c) in tokens, c in "$@:#", is_virtual(row), is(token + 1 + int(c != '$'), "(")
    => row in has_variable;

rule for (.token, .initial = c) in token_starts, not row_of(token) in has_variable,
    not defined(token.token_ends) or not (is_in_word(c) or is_quote(c) or c in "(),;.+-*/%=<>!|&~?:@#")
    => (row_of(token), Flaw.Token) in flaws;
rule for (.row) in statements, not row in has_variable,
    sum((.row, .initial = c) in tokens => int(c == '(') - int(c == ')')) != 0
    => (row, Flaw.Syntax) in flaws;

// The row repeats the name in its statement, and that of the table.
fn is_titled(row, n) = holds(spelling(row.titles + 2 * int(n == Column.Table and is_index(row))) == name_in(row, n));
rule for (.row) in statements,
    not (is_titled(row, Column.Name) and (is_titled(row, Column.Table) or is_type(row, Type.Trigger)))
    => (row, Flaw.Title) in flaws;

rule for (row, t) in titles, is_type(row, Type.Table),
    not if is_virtual(row) { is(t + 1, "using") and t + 2 in names } else { row in parsed_tables }
    => (row, Flaw.Syntax) in flaws;
rule for (row, t) in titles, is_type(row, Type.View), not is(t + 1, "as") and not is(t + 1, "(")
    => (row, Flaw.Syntax) in flaws;
rule for (row, t) in titles, is_index(row), let next = closing(t + 3) + 1,
    not holds(is(t + 1, "on") and is(t + 3, "(") and defined(next) and (is_end(next) or is(next, "where")))
    => (row, Flaw.Syntax) in flaws;

rule for (table, c, name) in declared, (table, other, name) in declared, other < c => (table, Flaw.Column) in flaws;
rule for (.key, .kind) in keys, (.key, .column = c) in parts,
    c == NO_SUCH_COLUMN or c == EXPRESSION and kind != Key.Index => (row_of(key), Flaw.Column) in flaws;

rule for table in parsed_tables, let n = count((.table, .kind = Key.Primary) in keys),
    n > 1 or n == 0 and not has_rowid(table) or has_clause(table, "autoincrement") and size(table.aliases) == 0
    => (table, Flaw.Key) in flaws;
rule for (table, c, _) in declared, is_strict(table), not (has_type(c, "int") or has_type(c, "integer")
    or has_type(c, "real") or has_type(c, "text") or has_type(c, "blob") or has_type(c, "any"))
    => (table, Flaw.Type) in flaws;

// Statements that are too long to read are taken on trust.
set unread: int;
rule for row in objects, holds(letters_in(row, Column.Sql) > LONGEST_SQL) => row in unread;

relation object_names(hash: int, row: int);
rule for row in objects, not is_type(row, Type.Trigger), defined(name_in(row, Column.Name))
    => (name_in(row, Column.Name), row) in object_names;
rule for (hash, row) in object_names, (hash, other) in object_names,
    rowid(other, Kind.TableLeaf) < rowid(row, Kind.TableLeaf) => (row, Flaw.Name) in flaws;

rule for row in objects, is_index(row) or is_type(row, Type.Trigger), encoding(row) == ENCODING,
    let wanted = name_in(row, Column.Table) ?? 0, not exists((wanted, _) in object_names),
    not is(first_token(row) + 1, "temp") => (row, Flaw.Table) in flaws;
rule for index in indexes, holds(letters_in(index, Column.Sql) == 0), encoding(index) == ENCODING,
    (name_in(index, Column.Table) ?? 0, table) in table_names, table in parsed_tables,
    not exists((.name = name_in(index, Column.Name) ?? 0) in automatic) => (index, Flaw.Table) in flaws;

set malformed: int;
rule for (row, _) in flaws => row in malformed;
