// What the statement of a table says of its columns.

relation declared(table: int, column: int, name: int);
rule for (t, Expect.Item, _) in parsed, t in names, row_of(t) in parsed_tables
    => (row_of(t), t, spelling(t)) in declared;

// Types

// Only what matters here: INTEGER and REAL count as NUMERIC.
enum Affinity { Blob, Text, Numeric }
fn four(letters: bytes) = fold(n = 0, c in letters => n << 8 | c);

// SQLite takes a type as it is written, with its comments. It reads GENERATED ALWAYS as more of the type, with or
// without an AS, and then cuts that off.
fn sql_at(c, k) = lower(letter_of(row_of(c), Column.Sql, k));
fn cut_off(c, end, ending: bytes) = if hash_of(row_of(c), Column.Sql, end - len(ending), end) != word(ending) { end }
    else { max(k in start(c + 1)..end - len(ending), not is_space(sql_at(c, k)) => k + 1) ?? start(c + 1) };
relation written_types(column: int, from: int, end: int);
rule for (t, state, c) in parsed, is_type_word(state, t), not t + 1 in names, let from = start(c + 1),
    let last = if is(t + 1, "(") { closing(t + 1) ?? t } else { t }, let end = last.token_ends,
    let cut = if end - from >= len("generated always") { cut_off(c, end, "always") } else { end }
    => (c, from, if cut < end { cut_off(c, cut, "generated") } else { end }) in written_types;

// After a quote it drops the last character, or all from the closing quote on if there are more quotes. The first rule
// that fits any part of the rest decides.
relation types(column: int, name: int, priority: int);
rule for (c, from, end) in written_types, from < end, let quotes = int(is_quote(initial(c + 1))),
    let is_whole = quotes == 0 or not exists(k in from + 1..end - 1, is_quote(sql_at(c, k))),
    let to = (if is_whole { end } else { from + length(c + 1) }) - quotes,
    let priority = fold(s = (0, 4), k in from + quotes..to => {
        let last = s[0] << 8 & U32 | min(sql_at(c, k), 0xFF);
        (last, min(s[1], if last & 0xFFFFFF == four("int") { 1 }
            else if last == four("char") or last == four("clob") or last == four("text") { 2 }
            else if last == four("blob") { 3 } else { 4 }))
    })[1] ?? 4
    => (c, if is_whole { hash_of(row_of(c), Column.Sql, from + quotes, to) } else { 0 }, priority) in types;

fn has_type(c, name: bytes) = exists((.column = c, .name = word(name)) in types);
fn is_strict(table) = has_clause(table, "strict");
fn affinity(c) = {
    let priority = min((.column = c, .priority = p) in types => p) ?? 3;
    if priority == 3 or has_type(c, "any") and is_strict(row_of(c)) { Affinity.Blob }
    else if priority == 2 { Affinity.Text } else { Affinity.Numeric }
};

// Constraints

const BINARY = word("binary");
fn collation_of(c) = spelling(clause_of(c, "collate") + 1) ?? BINARY;
fn is_not_null(c) = exists((.column = c, .keyword = word("not"), .token) in clauses, is(token + 1, "null"));

// A generated column has no place in a record, unless it is STORED.
set unstored: int;
rule for (.column = c) in declared, defined(clause_of(c, "as")), not defined(clause_of(c, "stored")) => c in unstored;

// Defaults stand in for what older rows lack. Only plain ones are worked out: a serial type, and an integer or the
// offset of a string in the row of the schema. Any other is undefined.
fn digits_value(t) = if length(t) > 15 { undefined } else {
    fold(n = 0, k in 0..length(t) => if is_digit(letter_in(t, k)) { 10 * n + letter_in(t, k) - '0' } else { undefined })
};
fn default_of(c) = {
    let t = clause_of(c, "default") + 1;
    let digits = t + int(is(t, "-"));
    let n = if is(t, "true") { 1 } else if is(t, "false") { 0 } else if is(digits + 1, ".") { undefined }
        else { digits_value(digits) * (1 - 2 * (digits - t)) };
    if not defined(t) or is(t, "null") { (0, 0) }
    else if initial(t) != '\'' { if affinity(c) == Affinity.Text { undefined } else { (serial_for(n), n) } }
    else if exists(k in 1..length(t) - 1, letter_in(t, k) == '\'')
        or affinity(c) == Affinity.Numeric and length(t) > 2 and letter_in(t, 1) < 'a' { undefined }
    else { (13 + 2 * WIDTH * (length(t) - 2), column(row_of(t), Column.Sql)[0] + WIDTH * (start(t) + 1)) }
};
