// The order of rowids, and that of any cells as evidence of where they belong.

fn key(p, k) = rowid(cell(p, k), kind(p));
fn first_cell(top) = cell(edge_leaf(top, false), nonzero(cell_count(edge_leaf(top, false))) * 0);
fn last_cell(top) = cell(edge_leaf(top, true), nonzero(cell_count(edge_leaf(top, true))) - 1);
fn first_rowid(top) = rowid(first_cell(top), Kind.TableLeaf);
fn last_rowid(top) = rowid(last_cell(top), Kind.TableLeaf);

set disordered: pages;
rule for p in intricate, is_table(kind(p)), k in 1..cell_count(p), holds(key(p, k - 1) >= key(p, k)) => p in disordered;
rule for (_, _, p, _, low, high) in nodes(), is_table(kind(p)), head(p).cells > 0,
    holds(key(p, 0) < low or key(p, cell_count(p) - 1) > high) => p in disordered;

fn compare_cells(tree, a, b) = if is_table(kind_at(a)) { order(rowid(a, kind_at(a)), rowid(b, kind_at(b))) }
    else { compare(tree, a, b) };

// Whether cells are in this order. An address of 0 is no cell.
fn is_between(before, at, behind, tree) = all(side in 0..2, let other = if side == 0 { before } else { behind },
    other != 0 => compare_cells(tree, at, other) * (1 - 2 * side) > 0);

stage "branches";

// An old version of a branch is sound in itself, but its children have moved on. One stray bit upsets only one child,
// or only one of its rows. Wrong pointers lead to children that lie wholly elsewhere.
enum Upset { Free, Elsewhere, Astride }
fn has_outgrown(c, low, high) = holds(c in disordered and not c in unsound
    and all(k in 1..cell_count(c) => key(c, k - 1) < key(c, k))
    and count(k in 0..cell_count(c), key(c, k) < low or key(c, k) > high) > 1);
relation upset(branch: int, child: int, how: int);
rule for size(disordered) > 0, (at, tree, c, _, low, high) in nodes(), at != tree, is_table(kind(c)),
    c in free or has_outgrown(c, low, high), let how = if c in free { Upset.Free }
        else if is_elsewhere(c, low, high) { Upset.Elsewhere } else { Upset.Astride } => (page_of(at), c, how) in upset;
set outdated: pages;
rule for (p, c, how) in upset, how != Upset.Free, p != 1, not p in unsound, not p in contested,
    exists((p, other, its) in upset, other != c, its != Upset.Elsewhere or how != its) => p in outdated;

constraint outdated_branch "{place(p)} is out of date: several of its children are free, or hold other rows":
    for p in outdated => false;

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
