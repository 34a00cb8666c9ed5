// Pages that no tree takes back. Their rows are kept, and the rest is freed.

stage "foundlings";

// One piece of each shape at a time, so that the others can join it.
fn is_first_of_shape(c) = not exists((.page = c, .height, .shape = its) in orphans,
    (.page = other, .height = h, .shape = its) in orphans, other in foundlings, stays(other),
    h > height or h == height and other < c);

constraint foundling "page {c} holds rows, but belongs to no table": for c in foundlings => false;

stage "leaks";

// Strays that another repair will not bring back, in runs.
fn is_all_found() = size(holes) + size(wrong_pointers) + size(broken) + size(misread) + size(found_cells)
    + size(foundlings) + size(malformed) == 0;
const LONGEST_RUN = 1024;
fn run_end(p) = min(q in p + 1..p + LONGEST_RUN + 1, not q in strays or q % LONGEST_RUN == 0 => q);
label run(p) = if run_end(p) == p + 1 { "page {p}" } else { "pages {p} to {run_end(p) - 1}" };

// The rest of a trunk holds leftovers, which new entries replace. Reading them shows that they are the database's own.
fn leftovers() = count(is_page(H.first_trunk), b in page(H.first_trunk), b != 0) ?? 0;

constraint leak "nothing owns {run(p)}":
    for p in strays, not p - 1 in strays or p % LONGEST_RUN == 0, is_all_found(), leftovers() <= USABLE => false;
