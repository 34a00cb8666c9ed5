// The tokens of the CREATE statements. Comments and quotes are as in SQLite.

// Names and keywords are the same in either case of an ASCII letter. They are compared by a hash.
fn with_letter(hash, c) = (hash ^ hash >> 32 ^ c) *% 0x2545F4914F6CDD1D;
fn word(letters: bytes) = fold(hash = 0, c in letters => with_letter(hash, c));

const LONGEST_SQL = min(128 * SPILL, 1 << 18) / WIDTH;
fn letters_in(row, n) = column(row, n)[1] / WIDTH;
fn letter_of(row, n, k) = unit_at(record_at(row), room_at(row), column(row, n)[0] + k * WIDTH);
fn with_letters(start, row, n, from, to) =
    fold(hash = start, k in from..min(to, LONGEST_SQL) => with_letter(hash, lower(letter_of(row, n, k))));
fn hash_of(row, n, from, to) = with_letters(0, row, n, from, to);
fn name_in(row, n) = hash_of(row, n, 0, letters_in(row, n));

// A row of the schema, and where its statement lies.
relation statements(row: int, record: int, room: int, offset: int, length: int);
rule for row in objects, encoding(row) == ENCODING, let length = letters_in(row, Column.Sql),
    holds(length in 1..LONGEST_SQL + 1 and defined(letter_of(row, Column.Sql, length - 1)))
    => (row, record_at(row), room_at(row), column(row, Column.Sql)[0], length) in statements;

// A byte order mark is a space, unless it lies in a word or in quotes. It gets a number that no character has.
const BOM = 0x10000;

fn is_digit(c) = c in '0'..'9' + 1;
fn is_in_word(c) = c in 'a'..'z' + 1 or is_digit(c) or c == '_' or c == '$' or c in 0x80..BOM;
fn is_space(c) = c == ' ' or c in 9..14 or c == BOM;
fn is_quote(c) = c == '\'' or c == '"' or c == '`' or c == '[';

// What a character lies in. Quoted text goes by the character that ends it.
enum Mode { Gap, Word, LineComment, BlockComment }
fn closer(c) = if c == '[' { ']' } else { c };
fn starts_comment(c, next) = c == '-' and next == '-' or c == '/' and next == '*';
fn next_mode(mode, c, next) =
    if mode == Mode.LineComment { if c == 10 { Mode.Gap } else { mode } }
    else if mode == Mode.BlockComment { if c == '*' and next == '/' { Mode.Gap } else { mode } }
    else if mode > Mode.BlockComment { if c == mode and (next != c or c == ']') { Mode.Gap } else { mode } }
    else if is_in_word(c) { int(is_in_word(next)) }
    else if is_quote(c) { closer(c) }
    else if starts_comment(c, next) { Mode.LineComment + int(c == '/') }
    else { Mode.Gap };
fn is_pair(mode, c, next) = mode == Mode.Gap and starts_comment(c, next)
    or mode == Mode.BlockComment and c == '*' and next == '/'
    or mode > Mode.BlockComment and c == mode and next == c and c != ']';

// The state of the reader is one number, so that `steps` can carry it.
fn reader(k, tokens_read, depth, mode) = k << 37 | tokens_read << 18 | depth << 8 | mode;
fn read_at(s) = s >> 37;
fn read_count(s) = s >> 18 & 0x7FFFF;
fn read_depth(s) = s >> 8 & 0x3FF;
fn read_mode(s) = s & 0xFF;

fn sql_letter(record, room, offset, length, k) =
    if k < length { lower(unit_at(record, room, offset + k * WIDTH)) ?? 0 } else { ' ' };
fn letter_read(record, room, offset, length, s) = {
    let c = sql_letter(record, room, offset, length, read_at(s));
    let is_mark = c == 0xFEFF or WIDTH == 1 and c == 0xEF
        and all(k in 1..3 => sql_letter(record, room, offset, length, read_at(s) + k) == "\xEF\xBB\xBF"[k]);
    if is_mark and read_mode(s) == Mode.Gap { BOM } else { c }
};
fn starts_token(mode, c, next) = mode == Mode.Gap and not is_space(c) and not starts_comment(c, next);
fn ends_token(mode, c, next) = next_mode(mode, c, next) == Mode.Gap
    and (mode == Mode.Word or mode > Mode.BlockComment or starts_token(mode, c, next));
fn read_on(s, c, next) = {
    let mode = read_mode(s);
    reader(read_at(s) + 1 + int(is_pair(mode, c, next)) + 2 * int(c == BOM and WIDTH == 1),
        read_count(s) + int(ends_token(mode, c, next)),
        read_depth(s) + int(mode == Mode.Gap and c == '(') - int(mode == Mode.Gap and c == ')') & 0x3FF,
        next_mode(mode, c, next))
};

// A token is a number. Those of one statement follow one another.
fn first_token(row) = row << 20;
fn row_of(t) = t >> 20;

view characters(): (t, state, c, next) {
    for (row, record, room, offset, length) in statements,
        state in steps(s in 0..reader(length, 0, 0, 0) => read_on(s,
            letter_read(record, room, offset, length, s),
            sql_letter(record, room, offset, length, read_at(s) + 1)))
    => (first_token(row) + read_count(state), state, letter_read(record, room, offset, length, state),
        sql_letter(record, room, offset, length, read_at(state) + 1));
}

relation token_starts(token: int, start: int, initial: int, depth: int);
relation token_ends(token: int, end: int);
rule for (t, s, c, next) in characters(), starts_token(read_mode(s), c, next)
    => (t, read_at(s), c, read_depth(s) - int(c == ')')) in token_starts;
rule for (t, s, c, next) in characters(), ends_token(read_mode(s), c, next) => (t, read_at(s) + 1) in token_ends;

// Brackets have the depth of what is around them. The spelling leaves quotes out.
relation tokens(token: int, row: int, start: int, end: int, initial: int, depth: int, spelling: int);
rule for (t, start, initial, depth) in token_starts, (t, end) in token_ends,
    (row_of(t), record, room, offset, length) in statements, let quotes = int(is_quote(initial)),
    let spelled = fold(s = (0, 0), k in start + quotes..end - quotes => {
        let c = sql_letter(record, room, offset, length, k);
        if quotes == 1 and c == closer(initial) and s[1] == 0 { (s[0], 1) } else { (with_letter(s[0], c), 0) }
    })[0]
    => (t, row_of(t), start, end, initial, depth, spelled) in tokens;

// The tokens that are not quoted, and so may be keywords.
relation words(token: int, spelling: int);
rule for (.token, .initial, .spelling) in tokens => (token, if is_quote(initial) { 0 } else { spelling }) in words;

fn is(t, text: bytes) = holds(t.words == word(text));
fn is_end(t) = not defined(t.words) or is(t, ";");
fn spelling(t) = min((.token = t, .spelling = found) in tokens => found);
fn initial(t) = min((.token = t, .initial = found) in tokens => found) ?? 0;
fn depth(t) = min((.token = t, .depth = found) in tokens => found);
fn start(t) = min((.token = t, .start = found) in tokens => found);
fn length(t) = t.token_ends - start(t);
fn letter_in(t, k) = lower(letter_of(row_of(t), Column.Sql, start(t) + k));

// The bracket that closes one.
fn closing(open) =
    min(let outer = depth(open), (.row = row_of(open), .token, .depth = outer) in tokens, token > open => token);

// Keywords that cannot be names.
const RESERVED = " add all alter and as autoincrement between case check collate commit constraint create default \
    deferrable delete distinct drop else escape except exists foreign from group having in index insert intersect into \
    is isnull join limit not nothing notnull null on or order primary references returning select set table then to \
    transaction union unique update using values when where ";
set reserved: int;
rule for k in 0..len(RESERVED) - 1, RESERVED[k] == ' ',
    let end = min(j in k + 1..min(k + 16, len(RESERVED)), RESERVED[j] == ' ' => j)
    => fold(hash = 0, j in k + 1..end => with_letter(hash, RESERVED[j])) in reserved;

set names: int;
rule for (.token, .initial = c, .spelling = spelled) in tokens,
    is_quote(c) or is_in_word(c) and not is_digit(c) and c != '$' and not spelled in reserved => token in names;

// A value as text, with one character twice, as quotes need it. Tabs and line breaks stay in a name.
const LONGEST_NAME = 4096;
label letter_bytes(row, n, k) = join(i in 0..WIDTH => span(payload_at(row, Kind.TableLeaf,
    column(row, n)[0] + k * WIDTH + (i ^ int(ENCODING == Encoding.Utf16be))), 1));
label value_bytes(row, n, doubled) = join(k in 0..min(letters_in(row, n), LONGEST_NAME), let c = letter_of(row, n, k),
    _ in 0..1 + int(c == doubled)
    => if n == Column.Sql and c < ' ' { if WIDTH == 1 { " " } else { " \0" } } else { letter_bytes(row, n, k) });
label value(row, n, doubled) =
    if WIDTH == 1 { value_bytes(row, n, doubled) } else { utf16(value_bytes(row, n, doubled)) };
label quoted(row) = cat("\"", value(row, Column.Name, '"'), "\"");
