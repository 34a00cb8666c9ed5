// Putting an unsound page right, as far as that loses nothing.

set taken: 0..image_size() repeated shared;
rule for p in unsound, (at, end) in extents(p), b in at..end => b in taken;
set in_cells: 0..image_size() repeated in_two_cells;
rule for p in unsound, (_, at) in cells(p), is_cell(p, at, kind(p)), b in at..end_of(p, at) => b in in_cells;

fn is_bad(p, at) = not is_cell(p, at, kind(p)) or exists(b in at..end_of(p, at), b in in_two_cells);

// Cells that no pointer leads to. One that lies inside another ends where nothing starts.
fn lowest(p) = if content(p) <= limit(p) { content(p) } else { base(p) + 8 };
set vacant: int;
relation loose(page: int, at: int);
rule for p in unsound, at in lowest(p)..limit(p) - 3, not at in taken,
    holds(kind(p) == Kind.TableBranch or header_size(body(at, kind(p))) < 256), is_likely_cell(p, at),
        not exists(b in at..end_of(p, at), b in taken) => at in vacant;
rule for at in vacant, let p = page_of(at),
    exists(b in end_of(p, at)..end_of(p, at) + min(head(p).fragments, 8) + 1, b == limit(p) or b in taken
        or b in vacant)
        => (p, at) in loose;

// The number of cells with which all else adds up.
fn exact_count(p) = if weight_for_cells(p) == 0 { 0 } else { nonzero(fold(s = (0, 0), k in 0..MOST_CELLS => {
    let total = s[0] +% (weight_of_cell(p, kind(p), k) ?? 1 << 40);
    (total, if s[1] == 0 and total == weight_for_cells(p) and pointer_at(p, k + 1) <= content(p) { k + 1 }
        else { s[1] })
})[1]) };

fn overruns(p) = head(p).cells > MOST_CELLS
    or head(p).cells > 0
    and holds(pointer_at(p, cell_count(p)) > min((_, at) in cells(p), at >= content(p), is_cell(p, at, kind(p))
        => at));

fn is_other_kind(p) = p in roots and head(p).cells > 0 and adds_up(p, kind(p) ^ 8);
fn is_miscounted(p) = holds(min(let n = exact_count(p) => int(if n > head(p).cells { cell(p, cell_count(p)) in vacant }
    else { n < head(p).cells and (is_bad(p, cell(p, n)) or cell(p, n) < content(p) or cell(p, n) in shared) })) == 1);

// A deleted cell may leave its pointer behind the others. But then it lies below them all, or inside a freeblock.
fn next_start(p, from) = min((_, at) in cells(p), at >= from => at) ?? limit(p);
fn was_freed(p, at) =
    at < next_start(p, base(p)) and cell_count(p) > 0 and holds(next_start(p, base(p)) + head(p).fragments
        + sum((_, other) in cells(p) => cell_size(other, kind(p))) + sum((_, f) in freeblocks(p) => f.size) == limit(p))
    or holds(min(let gap = max((_, other) in cells(p), other < at => end_of(p, other))
        => gap + (Freeblock @ gap).size - next_start(p, at)) == 0)
    or cell_count(p) == 0 and p in roots and head(p).content > 1;
fn goes_on(p, k) = holds(cell(p, k) in vacant and not exists(j in 0..k, cell(p, j) == cell(p, k))
    and (k == 0 or not is_table(kind(p)) or key(p, k - 1) < key(p, k)));
fn has_more(p) = goes_on(p, cell_count(p)) and not p in spoiled and not was_freed(p, cell(p, cell_count(p)));

// Pages whose header is wrong about what the pointers are.
set misread: pages;
rule for p in unsound, is_other_kind(p) or is_miscounted(p) or overruns(p) or has_more(p) => p in misread;

stage "page headers";

// What is left of a leaf at the end of a file that is cut short.
constraint cut_leaf "the file ends inside page {p}":
    for IS_CUT_SHORT, image_size() % PAGE != 0, let p = FILE_PAGES + 1, holds(is_kind(kind(p)) and is_leaf(kind(p)))
    => not exists((_, at) in cells(p), holds(is_cell(p, at, kind(p)) and end_of(p, at) <= image_size()));

// The last page of a chain, or a trunk, may have lost only bytes that it does not use.
fn last_piece(at) = (payload(at, kind_at(at)) - local(at, kind_at(at)) - 1) % SPILL + 1;
fn ends_on(at, p) = holds(trace_cell(at, pages_needed(at) - 1)[0] == pages_needed(at) - 1
    and trace_cell(at, pages_needed(at) - 1)[1] == p and next_page(p) == 0);
constraint cut_padding "the file ends inside page {p}": for image_size() % PAGE != 0, let p = FILE_PAGES + 1
    => not exists(at in broken, ends_on(at, p), base(p) + 4 + last_piece(at) <= image_size())
        and not holds(link_from(last_trunk()) == p and base(p) + 8 + 4 * trunk(p).leaves <= image_size());

constraint page_header "the header of {place(p)} does not agree with its cells": for p in misread => false;

stage "cell pointers";

fn neighbour(p, k) = if k in 0..cell_count(p) and is_likely_cell(p, cell(p, k)) { cell(p, k) } else { 0 };
fn is_in_place(p, k) = holds(is_between(neighbour(p, k - 1), cell(p, k), neighbour(p, k + 1), tree_of(p)));
fn is_candidate(p, k, at, tree) = not exists((_, other) in cells(p), other == at)
    and holds(is_between(neighbour(p, k - 1), at, neighbour(p, k + 1), tree));
fn lost_cell(p, k) =
    min(size(p.loose) > 0, let tree = tree_of(p), (p, at) in loose, is_candidate(p, k, at, tree),
    not exists((p, other) in loose, other != at, holds(is_between(0, other, at, tree)),
        is_candidate(p, k, other, tree)) => at) ?? 0;

fn completes(p, k, at) = holds(weight_between(p, at, end_of(p, at))
    +% sum(j in 0..cell_count(p), j != k => weight_of_cell(p, kind(p), j)) == weight_for_cells(p));

// A page and a pointer that should lead to a loose cell. If its own looks right too, the other must fill the page.
relation found_cells(page: int, index: int);
rule for size(loose) > 0, p in unsound, not p in misread, (k, at) in cells(p),
    not is_likely_cell(p, at) or at < content(p) or is_bad(p, at) or at in shared, let other =
        lost_cell(p, k), other != 0,
    not is_likely_cell(p, at) or not is_in_place(p, k) or completes(p, k, other) => (p, k) in found_cells;

constraint cell_pointer "pointer {k} of {place(p)} does not lead to its cell": for (p, k) in found_cells
    => lost_cell(p, k) == 0;

// Where the cells are right, the rest follows from them.

// Pages with cells that cannot stay as they are.
set spoiled: pages;
rule for p in unsound, (_, at) in cells(p), is_bad(p, at) => p in spoiled;

constraint free_space "the free space of {place(p)} is not what its cells leave":
    for p in unsound, not p in misread, not p in spoiled, not exists((p, _) in found_cells) => false;
