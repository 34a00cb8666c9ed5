// The words of a CREATE statement, as far as they say how a tree is kept. Comments and quotes are as in SQLite.

// The address of the next byte of a row, which may lie on its next overflow page.
fn after(row, at) =
    if at + 1 == overflow_slot(row, Kind.TableLeaf) { base(first_overflow(row, Kind.TableLeaf)) + 4 }
    else if at + 1 == limit(page_of(at)) { base(next_page(page_of(at))) + 4 }
    else { at + 1 };

// Names and keywords are the same in either case of an ASCII letter. They are compared by a hash.
fn lower(c) = if c in 'A'..'Z' + 1 { c | 0x20 } else { c };
fn unit(row, first, second) = if width(row) == 1 { first }
    else if encoding(row) == Encoding.Utf16le { second << 8 | first } else { first << 8 | second };
fn with_letter(hash, c) = (hash ^ hash >> 32 ^ c) *% 0x2545F4914F6CDD1D;
fn word(letters: bytes) = fold(hash = 0, c in letters => with_letter(hash, c));
fn is_in_word(c) = c in 'a'..'z' + 1 or c in '0'..'9' + 1 or c == '_' or c == '$' or c >= 0x80;

// What is being read: code, a comment, or else quoted text, which goes by the character that ends it.
enum Mode { Code, LineComment, BlockComment }
fn next_mode(mode, previous, c) =
    if mode == Mode.LineComment { if c == 10 { Mode.Code } else { mode } }
    else if mode == Mode.BlockComment { if previous == '*' and c == '/' { Mode.Code } else { mode } }
    else if mode != Mode.Code { if c == mode { Mode.Code } else { mode } }
    else if c in "'\"`" { c }
    else if c == '[' { ']' }
    else if previous == '-' and c == '-' { Mode.LineComment }
    else if previous == '/' and c == '*' { Mode.BlockComment }
    else { Mode.Code };

// `Closed`: the first bracket has ended. `Strange`: a word that is no option of a table follows it.
enum Fact { Closed = 1, Without = 2, Rowid = 4, Strange = 8, Where = 16, Desc = 32, Virtual = 64, Content = 128 }

const CREATE = word("create");
const VIRTUAL = word("virtual");
const WITHOUT = word("without");
const ROWID = word("rowid");
const STRICT = word("strict");
const WHERE = word("where");
const DESC = word("desc");
const USING = word("using");
const CONTENT = word("content");
// Stands for the two tokens `content =`.
const CONTENT_IS = 1;

fn fact_of(keyword, last, is_closed: bool) =
    if keyword == WHERE { Fact.Where }
    else if keyword == DESC { Fact.Desc }
    else if keyword == VIRTUAL and last == CREATE { Fact.Virtual }
    else if not is_closed or keyword == STRICT { 0 }
    else if keyword == WITHOUT { Fact.Without }
    else if keyword == ROWID and last == WITHOUT { Fact.Rowid }
    else { Fact.Strange };

const LONGEST_SQL = 1 << 20;
fn letters_in(row, n) = column(row, n)[1] / width(row);

// The facts of a statement, the module of a virtual table, and the value of its option `content`.
fn read_sql(row) = {
    let length = if letters_in(row, Column.Sql) <= LONGEST_SQL { letters_in(row, Column.Sql) } else { undefined };
    let start = payload_at(row, Kind.TableLeaf, column(row, Column.Sql)[0]);
    let end = fold(s = (start, Mode.Code, 0, 0, 0, 0, 0, 0, 0), k in 0..length + 1 => {
        let at = s[0];
        let mode = s[1];
        let previous = s[2];
        let token = s[3];
        let last = s[4];
        let depth = s[5];
        let facts = s[6];

        let second = if width(row) == 1 { at } else { after(row, at) };
        let c = if k == length { ' ' } else { lower(unit(row, byte(at), byte(second))) };
        let is_code = mode == Mode.Code;
        let is_quoted = mode > Mode.BlockComment;
        let goes_on = is_code and is_in_word(c) or is_quoted and c != mode;
        let ends = not goes_on and (token != 0 or is_quoted);
        let latest = if ends { token } else { last };
        (
            if k == length { at } else { after(row, second) },
            next_mode(mode, previous, c),
            if next_mode(mode, previous, c) == mode { c } else { 0 },
            if goes_on { with_letter(token, c) } else { 0 },
            if is_code and c == '=' and latest == CONTENT { CONTENT_IS } else { latest },
            depth + int(is_code and c == '(') - int(is_code and c == ')'),
            facts | Fact.Closed * int(is_code and c == ')' and depth == 1) | Fact.Content * int(last == CONTENT_IS)
                | (if ends and is_code { fact_of(token, last, facts & Fact.Closed != 0) } else { 0 }),
            if ends and last == USING and depth == 0 { token } else { s[7] },
            if ends and last == CONTENT_IS { token } else { s[8] }
        )
    });
    (end[6], end[7], end[8])
};

// Names

const LONGEST_NAME = 4096;
fn letter_of(row, n, k) = {
    let offset = column(row, n)[0] + k * width(row);
    unit(row, row_byte(row, offset), row_byte(row, offset + width(row) - 1))
};
fn hash_of(row, n, from, to) =
    fold(hash = 0, k in from..min(to, LONGEST_NAME) => with_letter(hash, lower(letter_of(row, n, k))));
fn name_in(row, n) = hash_of(row, n, 0, letters_in(row, n));

// A value as text, with one character twice, as quotes need it. Tabs and line breaks stay in a name.
label letter_bytes(row, n, k) = join(i in 0..width(row) => span(payload_at(row, Kind.TableLeaf,
    column(row, n)[0] + k * width(row) + (i ^ int(encoding(row) == Encoding.Utf16be))), 1));
label value_bytes(row, n, doubled) = join(k in 0..min(letters_in(row, n), LONGEST_NAME), let c = letter_of(row, n, k),
    _ in 0..1 + int(c == doubled)
    => if n == Column.Sql and c < ' ' { if width(row) == 1 { " " } else { " \0" } } else { letter_bytes(row, n, k) });
label value(row, n, doubled) =
    if width(row) == 1 { value_bytes(row, n, doubled) } else { utf16(value_bytes(row, n, doubled)) };
label quoted(row) = cat("\"", value(row, Column.Name, '"'), "\"");
