// What the statement of a table forbids in its rows: NULL, and values of the wrong type.

// The pages that hold rows or entries.
view holders(): (tree, page, low, high) {
    for (_, tree, p, _, low, high) in nodes(), kind(p) != Kind.TableBranch => (tree, p, low, high);
}

// While pages are astray, what they hold says nothing of its own.
fn are_trees_whole() = size(holes) + size(contested) + size(unsound) + size(broken) + size(disordered) == 0;

// A numeral is text that SQLite would have stored as a number.
enum Ban { Null = 1, Integer = 2, Float = 4, Text = 8, Blob = 16, Numeral = 32 }
const BAN_BITS = 6;

fn ban_of(serial) = if serial >= 12 { Ban.Blob >> (serial & 1) } else { 0x112242222221 >> 4 * (serial & 15) & 15 };

fn is_required(table, c) = is_not_null(c) or exists((.table, .column = c) in key_columns)
    or is_strict(table) and exists((.key, .table, .kind = Key.Primary) in keys, (.key, .column = c) in parts);
fn banned_types(table, c) =
    if not is_strict(table) { if affinity(c) == Affinity.Text { Ban.Integer | Ban.Float }
        else { Ban.Numeral * int(affinity(c) == Affinity.Numeric) } }
    else if has_type(c, "any") { 0 }
    else if has_type(c, "real") { Ban.Text | Ban.Blob }
    else if has_type(c, "text") { Ban.Integer | Ban.Float | Ban.Blob }
    else if has_type(c, "blob") { Ban.Integer | Ban.Float | Ban.Text }
    else { Ban.Float | Ban.Text | Ban.Blob };

// A row that lacks a value has its default.
relation bans(table: int, position: int, ban: int, is_needed: int);
rule for (table, _) in widths, (table, c, _) in declared, (c, at) in positions, at >= 0,
    let ban = banned_types(table, c) | int(is_required(table, c)), ban != 0
    => (table, at, ban, int(ban & Ban.Null != 0 and not defined(clause_of(c, "default")))) in bans;

// How many values have bans, how many a row needs, and the bans of the first, in one number.
const PACKED_BANS = 10;
relation laws(table: int, reach: int, least: int, packed: int);
rule for (table, _) in widths, exists((.table) in bans)
    => (table, max((.table, .position) in bans => position) + 1,
        max((.table, .position, .is_needed = 1) in bans => position + 1) ?? 0,
        sum((.table, .position, .ban) in bans, position < PACKED_BANS => ban << BAN_BITS * position)) in laws;

// Spaces, a sign, digits with a point, an exponent, spaces. Longer text is not looked at.
const LONGEST_NUMERAL = 40;
enum Numeral { Start, Sign, Point, Whole, Fraction, Exponent, ExponentSign, Power, End, No }
fn is_complete(state) = state in [Numeral.Whole, Numeral.Fraction, Numeral.Power, Numeral.End];
fn numeral_after(state, c) =
    if is_space(c) { if state == Numeral.Start { state }
        else if is_complete(state) { Numeral.End } else { Numeral.No } }
    else if state >= Numeral.End { Numeral.No }
    else if is_digit(c) { if state >= Numeral.Exponent { Numeral.Power }
        else if state in [Numeral.Point, Numeral.Fraction] { Numeral.Fraction } else { Numeral.Whole } }
    else if (c == '+' or c == '-') and state in [Numeral.Start, Numeral.Exponent] { state + 1 }
    else if c == '.' and state <= Numeral.Sign { Numeral.Point }
    else if c == '.' and state == Numeral.Whole { Numeral.Fraction }
    else if c | 0x20 == 'e' and state in [Numeral.Whole, Numeral.Fraction] { Numeral.Exponent }
    else { Numeral.No };
fn is_numeral(record, room, offset, n) = n in 1..LONGEST_NUMERAL * WIDTH + 1 and unit_at(record, room, offset) <= '9'
    and is_complete(fold(state = Numeral.Start, k in 0..n / WIDTH
        => numeral_after(state, unit_at(record, room, offset + k * WIDTH))));

// The position of the first value that breaks a ban, or -1.
fn offence(table, reach, least, packed, record, room) = {
    let header = header_size(record);
    fold(s = (first_field(record)[0], header, -1), k in 0..reach => {
        let serial = serial_at(record, room, s[0]);
        let ban = if k < PACKED_BANS { packed >> (BAN_BITS * k & 63) }
            else { min((.table, .position = k, .ban = found) in bans => found) ?? 0 };
        let next = next_field(record, room, s[0], s[1]);
        let is_wrong = if s[0] >= header { k < least } else { ban & ban_of(serial) != 0 or ban & Ban.Numeral != 0
            and ban_of(serial) == Ban.Text and is_numeral(record, room, s[1], serial_size(serial)) };
        (next[0], next[1], if is_wrong and s[2] < 0 { k } else { s[2] })
    })[2] ?? -1
};

relation unlawful(page: int, index: int, position: int);
rule for are_trees_whole(), (.tree, .page = p) in holders(), (tree, reach, least, packed) in laws,
    p in intricate or exists((_, at) in cells(p), not is_plainly_lawful(reach, packed, plain_record(at, kind(p)))),
    (k, at) in cells(p), let found = offence(tree, reach, least, packed, record_at(at), room_at(at)), found >= 0
    => (p, k, found) in unlawful;
