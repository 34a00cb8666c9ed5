// The short cut of plain.dsl, for rows and entries. On a plain page no value spills, and no serial type has more than
// two bytes. Each function here gives what its namesake does, or else is undefined, and that one is asked.

fn plain_record(at, kind) = at +% prefix_len(i64be @ at, kind);
fn plain_start(record) = (record +% 1, record +% byte(record));
fn plain_serial(at) = { let w = u16be @ at; if w < 0x8000 { w >> 8 } else { w >> 1 & 0x3F80 | w & 0x7F } };
fn plain_next(type, value) = (type +% 1 +% ((u16be @ type) >> 15), value +% serial_size(plain_serial(type)));
fn plain_part(at, k, n) = (i64be @ at +% 8 *% k) >> (max(8 *% k +% 8 -% n, 0) << 3 & 63);

// Each sum has rows only for its own class.
fn plain_value_digest(serial, at) = {
    let n = serial_size(serial);
    let string = sum(k in 0..if serial >= 12 { n + 7 >> 3 } else { 0 } => part_digest(k, plain_part(at, k, n)));
    let fraction = sum(_ in 0..int(serial == FLOAT) => { let it = float(i64be @ at); it[0] +% mix(it[1]) });
    if serial >= 12 { serial *% STRING_DIGEST +% string } else if serial == FLOAT { fraction }
    else if serial in 1..10 { integer(serial, i64be @ at) } else { NULL_DIGEST }
};

fn plain_compare(its, x, a, y, b) = {
    let is_string = x >= 12 and y >= 12 and x & 1 == y & 1 and its < 2;
    let is_integer = x in 1..10 and y in 1..10 and x != FLOAT and y != FLOAT;
    let n = if is_string { min(x, y) - 12 >> 1 } else { 0 };
    let bytewise = min(k in 0..n + 7 >> 3, let u = plain_part(a, k, n), let v = plain_part(b, k, n), u != v
        => k << 2 | int(u ^ LEAST > v ^ LEAST) << 1) & 2 ?? order(x, y) + 1;
    let other = sum(_ in 0..int(not is_string and not is_integer)
        => compare_values(its >> 1, x, a, WHOLE, 0, y, b, WHOLE, 0));
    if is_string { bytewise - 1 } else if is_integer { order(integer(x, i64be @ a), integer(y, i64be @ b)) }
    else { other }
};

// The digest of an entry, if it comes after the one before. `open` counts the values in which they may still be equal.
fn plain_entry_digest(index, width, unique, has_traits, before, record) = {
    let end = fold(s = (plain_start(before)[0], plain_start(before)[1], plain_start(record)[0], plain_start(record)[1],
        index, if before == record { -1 } else if unique > 0 { unique } else { width }), j in 0..width => {
        let open = s[5];
        let its = if has_traits == 1 { traits_of(index, j) } else { 0 };
        let serial = plain_serial(s[2]);
        let step = if open > 0 { plain_compare(its, plain_serial(s[0]), s[1], serial, s[3]) } else { 0 };
        (plain_next(s[0], s[1])[0], plain_next(s[0], s[1])[1], plain_next(s[2], s[3])[0], plain_next(s[2], s[3])[1],
            s[4] +% part_digest(j, plain_value_digest(serial, s[3])),
            if open <= 0 { open } else if step != 0 { -int((step < 0) == (its & 1 == 0)) }
            else if serial == 0 { width } else { open -% 1 })
    });
    if end[5] < 0 and end[2] == plain_start(record)[1] { mix(end[4]) } else { undefined }
};

// An index whose values lie among the first of a row, each once. `numbers` has four bits for each of those: its
// number in the entry, counted from 1. The rowid may be there twice.
relation plain_indexes(index: int, table: int, reach: int, numbers: int, first_rowid: int, last_rowid: int);
rule for (index, table, width, 0) in compared, width < 16, count((.index, .position = IN_ROWID) in copies) <= 2,
    all((.index, .position) in copies, position >= 0 => position < 16 and count((.index, .position) in copies) == 1)
    => (index, table, max((.index, .position) in copies => position) + 1,
        sum((.index, .number, .position) in copies, position >= 0 => number + 1 << 4 * position),
        min((.index, .number, .position = IN_ROWID) in copies => number) ?? -1,
        max((.index, .number, .position = IN_ROWID) in copies => number) ?? -1) in plain_indexes;

fn plain_row_digest(index, reach, numbers, first, last, row, kind) = {
    let record = plain_record(row, kind);
    let id = short_value(rowid_bytes(i64be @ row));
    let end = fold(s = (plain_start(record)[0], plain_start(record)[1], index), k in 0..reach => {
        let j = numbers >> (4 *% k & 63) & 15;
        (plain_next(s[0], s[1])[0], plain_next(s[0], s[1])[1],
            s[2] +% sum(_ in 0..min(j, int(s[0] < plain_start(record)[1]))
                => part_digest(j - 1, plain_value_digest(plain_serial(s[0]), s[1]))))
    });
    if end[0] > plain_start(record)[1] { undefined } else {
        mix(end[2] +% (if last < 0 { 0 } else { part_digest(last, id) })
            +% if first == last { 0 } else { part_digest(first, id) })
    }
};

// Whether a row has all the values that have bans, and none is banned or may be a numeral.
fn is_plainly_lawful(reach, packed, record) = {
    let end = fold(s = (plain_start(record)[0], plain_start(record)[1], 0), k in 0..reach => {
        let serial = plain_serial(s[0]);
        let ban = packed >> (BAN_BITS *% k & 63);
        (plain_next(s[0], s[1])[0], plain_next(s[0], s[1])[1], s[2] | ban & ban_of(serial)
            | sum(_ in 0..int(ban & Ban.Numeral != 0 and ban_of(serial) == Ban.Text)
                => int(is_numeral(s[1], WHOLE, 0, serial_size(serial)))))
    });
    holds(end[2] == 0 and end[0] <= plain_start(record)[1] and reach <= PACKED_BANS)
};
