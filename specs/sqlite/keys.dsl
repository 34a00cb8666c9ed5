// The order of keys. Rowids are checked. The order of an index depends on its SQL, so it only serves as evidence.

fn key(p, k) = rowid(cell(p, k), kind(p));
fn first_cell(top) = cell(edge_leaf(top, false), nonzero(cell_count(edge_leaf(top, false))) * 0);
fn last_cell(top) = cell(edge_leaf(top, true), nonzero(cell_count(edge_leaf(top, true))) - 1);
fn first_rowid(top) = rowid(first_cell(top), Kind.TableLeaf);
fn last_rowid(top) = rowid(last_cell(top), Kind.TableLeaf);

set disordered: pages;
rule for p in intricate, is_table(kind(p)), k in 1..cell_count(p), holds(key(p, k - 1) >= key(p, k)) => p in disordered;
rule for (_, _, p, _, low, high) in nodes(), is_table(kind(p)), head(p).cells > 0,
    holds(key(p, 0) < low or key(p, cell_count(p) - 1) > high) => p in disordered;

// Records compare value by value: NULL, then numbers, then text, then blobs. The result is 0, or the number of the
// first value that differs, with a sign.

fn order(a, b) = int(a > b) - int(a < b);
fn class(serial) = if serial >= 12 { 3 - serial % 2 } else { min(serial, 1) };

// A float counts by its whole part.
fn number(serial, at) = {
    let w = eight_bytes(at);
    let exponent = w >> 52 & 0x7FF;
    let whole = if exponent < 1023 { 0 } else { (w << 10 & GREATEST | 1 << 62) >> max(1085 - exponent, 0) };
    if serial == 7 { if w < 0 { -whole } else { whole } } else if serial >= 8 { serial - 8 } else if serial == 6 { w }
    else { let bits = 8 * serial_size(serial); (w >> 64 - bits) - (int(w < 0) << bits) }
};

fn compare_values(x, a, y, b, case) = {
    let differs = min(k in 0..min(min(serial_size(x), serial_size(y)), LEAST_LOCAL),
        holds(byte(a + k) | case != byte(b + k) | case) => k);
    if class(x) != class(y) or x == 0 { order(class(x), class(y)) }
    else if class(x) > 1 { if defined(differs) { order(byte(a + differs) | case, byte(b + differs) | case) }
        else { order(x, y) } }
    else if x == 7 and y == 7 and number(x, a) == number(y, b) { order(eight_bytes(a), eight_bytes(b)) }
    else { order(number(x, a), number(y, b)) }
};

fn compare_records(a, b, case) =
    fold(s = (after_varint(a), a + header_size(a), after_varint(b), b + header_size(b), 0),
        n in 1..min(columns(a), 8) + 1 => {
        let x = short_varint(s[0]);
        let y = short_varint(s[2]);
        if s[4] != 0 { s } else {
            (after_varint(s[0]), s[1] + serial_size(x), after_varint(s[2]), s[3] + serial_size(y),
                n * compare_values(x, s[1], y, s[3], case))
        }
    })[4];

fn compare(a, b, case) = if is_table(kind_at(a)) { order(rowid(a, kind_at(a)), rowid(b, kind_at(b))) }
    else { compare_records(body(a, kind_at(a)), body(b, kind_at(b)), case) };

// A bit for each of the first columns that is DESC, as the cells of a page show.
fn descending(p) = if is_table(kind(p)) { 0 } else {
    sum(n in 1..4 => int(sum(k in 1..min(cell_count(p), 32), has_cell(p, k - 1), has_cell(p, k),
        let step = compare(cell(p, k), cell(p, k - 1), 0) ?? 0 => int(step == n) - int(step == -n)) < 0) << n)
};

// Whether cells are in this order, with or without regard to the case of letters. An address of 0 is no cell.
fn is_between(before, at, behind, reversed) = exists(case in [0, 0x20],
    all(side in 0..2, let other = if side == 0 { before } else { behind },
    other != 0, let step = compare(at, other, case)
    => step != 0 and int(step < 0) ^ reversed >> max(step, -step) & 1 == side));

stage "dividers";

// A divider must part the rowids of its two children. If those are in order and their own pages are, it is at fault.
fn is_calm(c) = c in owned and not c in contested and not c in unsound;
fn is_wrong_divider(p, k, low, high) = {
    let left = child(p, k);
    let right = child(p, k + 1);
    holds(is_calm(left) and is_calm(right) and first_rowid(left) <= last_rowid(left)
        and last_rowid(left) < first_rowid(right)
        and first_rowid(right) <= last_rowid(right) and last_rowid(left) in low..high
        and not (key(p, k) >= last_rowid(left) and key(p, k) < first_rowid(right)))
};

// A branch and the index of such a divider. The damage shows in the branch, or at the edge of a subtree.
relation wrong_dividers(branch: int, index: int);
rule for size(disordered) > 0, (_, _, p, height, low, high) in nodes(), height > 0, kind(p) == Kind.TableBranch,
    not p in misread,
    k in 0..cell_count(p), is_wrong_divider(p, k, low, high) => (p, k) in wrong_dividers;

constraint divider "divider {k} of {place(p)} does not part the rows of its children":
    for (p, k) in wrong_dividers, let left = child(p, k) => key(p, k) == last_rowid(left);
