// What the statement of a table says of its columns.

relation declared(table: int, column: int, name: int);
rule for (t, Expect.Item, _) in parsed, t in names, row_of(t) in parsed_tables
    => (row_of(t), t, spelling(t)) in declared;

// Types

// Only what matters here: INTEGER and REAL count as NUMERIC.
enum Affinity { Blob, Text, Numeric }
fn four(letters: bytes) = fold(n = 0, c in letters => n << 8 | c);

// The first rule that fits any word of a type decides.
relation type_words(column: int, token: int, priority: int);
rule for (t, state, c) in parsed, is_type_word(state, t), let priority = fold(s = (0, 4), k in 0..length(t) => {
        let last = s[0] << 8 & U32 | min(letter_in(t, k), 0xFF);
        (last, min(s[1], if last & 0xFFFFFF == four("int") { 1 }
            else if last == four("char") or last == four("clob") or last == four("text") { 2 }
            else if last == four("blob") { 3 } else { 4 }))
    })[1] ?? 4
    => (c, t, priority) in type_words;

fn has_type(c, name: bytes) =
    count((.column = c) in type_words) == 1 and not is(c + 2, "(") and holds(spelling(c + 1) == word(name));
fn is_strict(table) = has_clause(table, "strict");
fn affinity(c) = {
    let priority = min((.column = c, .priority = p) in type_words => p) ?? 3;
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
