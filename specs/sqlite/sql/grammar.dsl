// The grammar of CREATE TABLE, and the start of the other statements. An expression is only something in brackets.

// CREATE [TEMP | UNIQUE | VIRTUAL] type [IF NOT EXISTS] title
fn type_token(row) = {
    let t = first_token(row) + 1;
    t + int(is(t, "unique") or is(t, "virtual") or is(t, "temp") or is(t, "temporary"))
};
relation titles(row: int, token: int);
rule for (.row) in statements, let t = type_token(row) + 1,
    is(first_token(row), "create") and holds(spelling(t - 1) == name_in(row, Column.Type))
    => (row, t + 3 * int(is(t, "if") and is(t + 1, "not") and is(t + 2, "exists"))) in titles;

fn is_virtual(row) = is(first_token(row) + 1, "virtual");

// What the next token may be. `Wrong` is none.
enum Expect {
    Wrong, Item, Type, MoreType, Clause, Name, Not, Key, List, Brackets, Parent, Always, As, Default, Literal, Fraction,
    Event, Conflict, Set, Action, Timing, Option, Rowid, Comma,
}

// Where a constraint of a column or of the table may start. Their optional endings are allowed after any of them.
fn takes_clause(state) =
    state in [Expect.Item, Expect.Type, Expect.MoreType, Expect.Clause, Expect.List, Expect.Literal, Expect.Fraction];
fn after_clause(t) =
    if is(t, ",") { Expect.Item } else if is(t, ")") { Expect.Option }
    else if is(t, "constraint") or is(t, "collate") or is(t, "match") { Expect.Name }
    else if is(t, "primary") or is(t, "foreign") { Expect.Key }
    else if is(t, "unique") { Expect.List }
    else if is(t, "not") { Expect.Not }
    else if is(t, "check") or is(t, "as") { Expect.Brackets }
    else if is(t, "default") { Expect.Default }
    else if is(t, "references") { Expect.Parent }
    else if is(t, "generated") { Expect.Always }
    else if is(t, "on") { Expect.Event }
    else if is(t, "initially") { Expect.Timing }
    else { Expect.Clause * int(is(t, "null") or is(t, "asc") or is(t, "desc") or is(t, "autoincrement")
        or is(t, "deferrable") or is(t, "stored") or is(t, "virtual")) };

fn is_type_word(state, t) = state in [Expect.Type, Expect.MoreType] and t in names;
fn after_default(t) = if is(t, "(") { Expect.Clause } else if is(t, "-") or is(t, "+") or is(t, ".") { Expect.Default }
    else { Expect.Literal * int(t in names or is(t, "null") or is_digit(initial(t))) };
fn only(is_right: bool, state) = if is_right { state } else { Expect.Wrong };

fn after(state, t) =
    if state == Expect.Item and t in names { Expect.Type }
    else if state == Expect.Item { only(is(t, "constraint") or is(t, "primary") or is(t, "unique") or is(t, "check")
        or is(t, "foreign"), after_clause(t)) }
    else if is_type_word(state, t) { Expect.MoreType }
    else if is(t, "(") and state in [Expect.MoreType, Expect.List, Expect.Brackets] { Expect.Clause }
    else if state == Expect.Default { after_default(t) }
    // A number such as 1.5e-3, or a blob, is several tokens.
    else if state == Expect.Literal and is(t, ".") { Expect.Fraction }
    else if state == Expect.Literal and (is(t, "-") or is(t, "+")) { Expect.Default }
    else if state == Expect.Literal and is(t - 1, "x") and initial(t) == '\'' { Expect.Clause }
    else if state == Expect.Fraction and (is_digit(initial(t)) or initial(t) == 'e') { Expect.Literal }
    else if takes_clause(state) { after_clause(t) }
    else if state == Expect.Name { only(t in names, Expect.Clause) }
    else if state == Expect.Not { only(is(t, "null") or is(t, "deferrable"), Expect.Clause) }
    else if state == Expect.Key { only(is(t, "key"), Expect.List) }
    else if state == Expect.Parent { only(t in names, Expect.List) }
    else if state == Expect.Always { only(is(t, "always"), Expect.As) }
    else if state == Expect.As { only(is(t, "as"), Expect.Brackets) }
    else if state == Expect.Event { if is(t, "conflict") { Expect.Conflict }
        else { only(is(t, "delete") or is(t, "update") or is(t, "insert"), Expect.Action) } }
    else if state == Expect.Conflict { only(is(t, "rollback") or is(t, "abort") or is(t, "fail") or is(t, "ignore")
        or is(t, "replace"), Expect.Clause) }
    else if state == Expect.Action { if is(t, "set") or is(t, "no") { Expect.Set }
        else { only(is(t, "cascade") or is(t, "restrict"), Expect.Clause) } }
    else if state == Expect.Set { only(is(t, "null") or is(t, "default") or is(t, "action"), Expect.Clause) }
    else if state == Expect.Timing { only(is(t, "deferred") or is(t, "immediate"), Expect.Clause) }
    else if state == Expect.Option and is(t, "without") { Expect.Rowid }
    else if state == Expect.Option and is(t, "strict") or state == Expect.Rowid and is(t, "rowid") { Expect.Comma }
    else { only(is(t, ",") and not is_end(t + 1)
        and (state == Expect.Comma or state == Expect.Option and is(t - 1, ")")), Expect.Option) };

// A token, what it may be, and the latest column. A column is known by the token of its name.
relation parsed(token: int, state: int, column: int);
rule for (row, t) in titles, is_type(row, Type.Table), not is_virtual(row), is(t + 1, "(")
    => (t + 2, Expect.Item, 0) in parsed;
rule for (t, state, c) in parsed, state != Expect.Wrong, not is_end(t),
    let next = (if is(t, "(") { closing(t) ?? t } else { t }) + 1, next in 0..GREATEST,
    let then = after(state, t), then in 0..32,
    let latest = if state == Expect.Item and t in names { t } else { c }, latest in 0..GREATEST
    => (next, then, latest) in parsed;

set parsed_tables: int;
rule for (t, state, c) in parsed, state in [Expect.Option, Expect.Comma], is_end(t), c != 0
    => row_of(t) in parsed_tables;

// The words of the statement that start a constraint or are an option, and the column that they follow.
relation clauses(table: int, keyword: int, column: int, token: int);
rule for (t, state, c) in parsed, (t, keyword) in words, not is_type_word(state, t),
    not (state == Expect.Item and t in names), takes_clause(state) or state in [Expect.As, Expect.Option]
    => (row_of(t), keyword, c, t) in clauses;

fn has_clause(table, keyword: bytes) = exists((.table, .keyword = word(keyword)) in clauses);
fn clause_of(c, keyword: bytes) = max((.column = c, .keyword = word(keyword), .token) in clauses => token);
