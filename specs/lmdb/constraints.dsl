// What must hold, in the order of repair, and what a repair must keep.

label fault(p) = if p in shared { "has another owner" } else if p in contested { "is free" }
    else if p < 2 or p > M.last_page { "does not exist" } else if p not in pages { "lies past the end of the file" }
    else { "does not belong there" };

// A header or a pointer that the rest of the file dictates explains much else. So most constraints wait for those.
fn is_settled() = size(true_bounds) + size(true_pointers) + size(next_heirs) == 0;
fn is_whole() = is_settled() and size(unsound) + size(contested) == 0
    and not exists((_, p, _, _, _) in doubtful, p not in used);

external lower "{page_name(h, t)} has {keys} keys, but its pointers end at byte {h.lower}":
    for (h, t, keys, _) in true_bounds => h.lower = HEADER + 2 * keys;
external upper "the nodes of {page_name(h, t)} start at byte {upper}, not at {h.upper}":
    for (h, t, _, upper) in true_bounds => h.upper = upper;
external node_pointer "node {k} of {page_name(h, t)} lies at byte {offset}, not at {pointer(h, k)}":
    for (h, t, k, offset) in true_pointers => pointer(h, k) = offset;
external root_pointer "the root of {tree_name(t)} leads to page {t.root}, which {fault(t.root)}":
    for (place, t, q) in sure_heirs, is_root(place, t), not is_empty(t) => t.root = q;
external child_pointer "{place_name(place, t)} leads to page {n.child}, which {fault(n.child)}":
    for (place, t, q) in sure_heirs, is_child(place), let n = Node @ place => n.child = q;
external overflow_pointer "a value in {tree_name(t)} leads to page {big.first}, which {fault(big.first)}":
    for (place, t, q) in sure_heirs, not is_root(place, t), not is_child(place), let big = Big @ place => big.first = q;

stage "meta pages";
constraint both_metas "meta page {1 - SLOT} is destroyed": is_meta(address(EARLIER), PAGE);

stage "pages";
constraint layout "the nodes of {page_name(h, t)} do not add up":
    for is_settled(), (h, size, t, width) in unsound, page_of(h.at) not in contested
    => is_sound(h, size, size == PAGE and is_branch(h), width);

stage "pointers";
label pointer_name(place, t: Tree) = if is_root(place, t) or is_child(place) { place_name(place, t) }
    else { "the value of {node_of(place).key} in {tree_name(t)}" };
constraint disputed_pointer "{pointer_name(place, t)} may have lost page {q}":
    for size(sure_heirs) == 0, (place, t, q) in next_heirs => is_sole_heir(place);

stage "nodes";
fn is_sub_page(n: Node) = holds(n.len > HEADER and sub_page(n).flags & ~(DIRTY | PACKED) == LEAF | SUB_PAGE
    and is_sound(sub_page(n), n.len, false, if sub_page(n).flags & PACKED != 0 { sub_page(n).width } else { 0 }));
fn is_lost_tree(n: Node) = n.len == 48 and holds({ let t = Tree @ n.data;
    t.root in lost and page(t.root).number == t.root and height(t.root) == t.depth });
fn has_legal_flags(n: Node, t: Tree) = if sorts_duplicates(t) {
        n.flags == 0 or n.flags == DUPLICATES and n.len > HEADER or n.flags == DUPLICATES | TREE and n.len == 48
    } else { n.flags <= BIG or n.flags == TREE and t == M.main and n.len == 48 };
constraint node_flags "a node in page {page_of(n.at)} of {tree_name(t)} has the flags 0x{n.flags:X}":
    for is_settled(), (t, n) in records(), not has_legal_flags(n, t) => page_of(n.at) in contested;
constraint hidden_tree "the record of a tree in page {page_of(n.at)} of {tree_name(t)} is marked as a plain value":
    for is_settled(), size(lost) > 0, (t, n) in records(), n.flags == 0, t == M.main or sorts_duplicates(t)
    => not is_lost_tree(n);

stage "losses";
// Of several pointers to one page, the one that it suits best keeps it.
fn is_keeper(place, p, t: Tree, d: Tree, width) = all((other, p, t2, d2, w2) in doubtful, other != place
    => 2 * fit(other, p, t2, d2, w2) + int(other < place) <= 2 * fit(place, p, t, d, width));
constraint reachable "{place_name(place, t)} leads to page {p}, which {fault(p)}":
    for is_settled(), (place, p, t, d, width) in doubtful, page_of(place) not in contested
    => is_tree_page(p, width) and (p not in shared or is_keeper(place, p, t, d, width));
constraint whole_value "a value in {tree_name(t)} leads to page {first_page(n)}, which {fault(first_page(n))}":
    for is_settled(), n in doubtful_runs, page_of(n.at) not in contested, (n, t) in overflows
    => is_run(first_page(n)) and first_page(n) + sure_len(n) - 1 in pages
        and not exists(other in doubtful_runs, other < n, first_page(other) == first_page(n));
constraint some_duplicates "{tree_name(t)} is empty":
    for is_settled(), (t, d, _) in trees, t != d, page_of(address(t)) not in contested => not is_empty(t);

stage "overflow pages";
constraint span "the value at page {first_page(n)} needs {pages_needed(n)} pages, and has {page(first_page(n)).span}":
    for is_settled(), (n, _) in overflows, n not in doubtful_runs => has_span(n);

stage "records of the free list";
constraint free_record "a record in page {page_of(n.at)} of the free list is malformed":
    for is_settled(), n in free_records, n.flags & BIG == 0 or is_run(first_page(n)), page_of(n.at) not in contested
    => is_free_record(n);

fn may_be_free(p) = p >= 2 and p not in used and p not in freed_twice
    and (p <= M.last_page or p in pages and size(lost) == 0);
fn is_legal_entry(n: Node, k, p) = may_be_free(p) and (k == 0 or freed(n, k - 1) > p);
relation bad_entries(record: Node, index: int, page: int);
rule for is_settled(), n in free_records, page_of(n.at) not in contested, (k, p) in listed(n),
    not is_legal_entry(n, k, p) => (n, k, p) in bad_entries;
label entry_fault(p) = if p in used { "is in use" } else if p in freed_twice { "it has twice" }
    else if may_be_free(p) { "is out of order" } else { "does not exist" };
// An entry that is out of order may be the one before.
view lost_entries(n: Node, k) {
    for j in k - int(k > 0 and may_be_free(freed(n, k)))..k + 1, q in lost, is_one_bit(q, freed(n, j)),
        has_place(n, j, q) => (j, q);
}
stage "changed entries";
constraint changed_entry "the free list has page {p}, which {entry_fault(p)}":
    for (n, k, p) in bad_entries, exists((_, _) in lost_entries(n, k)),
    not exists((other, j, p) in bad_entries, other < n, (_, _) in lost_entries(other, j))       // one of two is enough
    => is_legal_entry(n, k, freed(n, k));
stage "other entries";
constraint free_entry "the free list has page {p}, which {entry_fault(p)}":
    for (n, k, p) in bad_entries, not exists((_, _) in lost_entries(n, k)) => is_legal_entry(n, k, freed(n, k));

stage "shape";
constraint one_owner "page {p} holds part of a value in {tree_name(t)}, and has another owner":
    for is_settled(), size(shared) > 0, (n, t) in overflows, p in run(n) => p not in shared;
constraint fan_out "branch {p} of {tree_name(t)} has only one child":
    for is_whole(), (p, t, _, _) in tree_pages, is_branch(page(p)), t != M.free => page(p).keys > 1 else refuse;
constraint level "the leaves below page {p} of {tree_name(t)} lie at different depths":
    for is_whole(), (p, t, _, _) in tree_pages, is_branch(page(p)), let levels = height(p), (_, n) in nodes(page(p))
    => height(n.child) + 1 == levels else refuse;

// Under any comparison, keys differ, and a key that a branch repeats lies below that node.
fn is_astray(h: Page, k, width) = holds(if h.at % PAGE == 0 and is_branch(h) {
        exists((j, n) in nodes(h), j != k, j > 0, n.key == least_key(node(h, k).child, width))
    } else { key(h, k - 1, width) == key(h, k, width) });
constraint order "key {k} of {page_name(h, t)} is out of order": for is_whole(), (h, k, t, width) in misordered
    => not (standard_order or t == M.free or is_astray(h, k, width))
    else advise "Copy the keys into a new database with mdb_dump and mdb_load, which sorts them.";

// LMDB drops an empty value when its key gets a second one, and goes on counting it.
stage "totals";
view hidden_sub_pages(t: Tree) {
    for sorts_duplicates(t), (other, n) in records(), other == t, n.flags == 0, is_sub_page(n),
        entries_in(t) + sub_page(n).keys - 1 == t.entries => n;
}
fn may_count_more(t: Tree) = sorts_duplicates(t) and t.flags & FIXED_DUPLICATES == 0 and size(lost) == 0
    and not exists(_ in hidden_sub_pages(t));
constraint entries "{tree_name(t)} has {found} entries, and says that it has {t.entries}":
    for is_whole(), (t, _, _) in trees, let found = entries_in(t)
    => t.entries == found or t.entries > found and may_count_more(t);

stage "free pages";
constraint free_list "the free list is empty, though nothing uses {size(lost)} pages":
    for is_whole(), is_empty(M.free) => size(lost) == 0;

// Readers choose the meta page by the lowest bit of the greater number. Both are 0 in a new database.
fn recorded() = freed_by(latest_record(M));
constraint turn "the meta pages have the transactions {meta(0).transaction} and {meta(1).transaction}": for is_whole()
    => M.transaction & 1 == SLOT and M.transaction >= (recorded() ?? 0) and M.transaction < 1 << 62
        and (M.transaction > EARLIER.transaction or M.transaction | EARLIER.transaction == 0);

external page_number "page {p} calls itself {page(p).number}":
    for is_settled(), (p, _, _, _) in tree_pages, p not in contested => page(p).number = p;
external page_flags "page {p} has the flags 0x{page(p).flags:X}":
    for is_settled(), (p, _, _, width) in tree_pages, p not in contested => page(p).flags = flags_for(page(p), width);
external sub_page_flags "a sub-page in page {page_of(n.at)} has the flags 0x{h.flags:X}":
    for is_whole(), (n, _, width) in sub_pages, let h = sub_page(n)
    => h.flags = h.flags & DIRTY | LEAF | SUB_PAGE | int(width > 0) * PACKED;
external duplicate_flags "a duplicate in page {p} has the flags 0x{n.flags:X}":
    for is_whole(), (p, t, d, 0) in tree_pages, t != d, not is_branch(page(p)), (_, n) in nodes(page(p)) => n.flags = 0;
external run_number "page {first_page(n)} calls itself {page(first_page(n)).number}":
    for is_settled(), (n, _) in overflows, n not in doubtful_runs => page(first_page(n)).number = first_page(n);
external run_flags "overflow page {first_page(n)} has the flags 0x{page(first_page(n)).flags:X}":
    for is_settled(), (n, _) in overflows, n not in doubtful_runs => page(first_page(n)).flags = OVERFLOW;

external empty_root "{tree_name(t)} is empty, but has the root {t.root}":
    for is_whole(), (t, _, _) in trees, is_empty(t) => t.root = NO_PAGE;
external depth "{tree_name(t)} misstates its depth":
    for is_whole(), (t, _, _) in trees => t.depth = if is_empty(t) { 0 } else { height(t.root) };
external overflow_count "{tree_name(t)} miscounts its overflow pages":
    for is_whole(), all((n, _) in overflows => is_run(first_page(n)) and has_span(n)), (t, _, _) in trees
    => t.overflows = sum((n, t) in overflows => page(first_page(n)).span);
note external free_count "a record of the free list has more pages than it counts":
    for is_whole(), size(lost) > 0, size(bad_entries) == 0, n in free_records, is_free_record(n),
    let most = n.len / 8 - 1
    => freed_count(n) = first(k in freed_count(n)..most, freed(n, k) not in lost => k) ?? most;
// Only mdb_stat reads these two.
note external branch_count "{tree_name(t)} miscounts its branches":
    for is_whole(), (t, _, _) in trees => t.branches = count((p, t, _, _) in tree_pages, is_branch(page(p)));
note external leaf_count "{tree_name(t)} miscounts its leaves":
    for is_whole(), (t, _, _) in trees => t.leaves = count((p, t, _, _) in tree_pages, not is_branch(page(p)));

view metas() { for is_meta(address(EARLIER), PAGE), slot in 0..2 => (slot, meta(slot)); }
external magic "meta page {slot} lacks the magic number": for (slot, m) in metas() => m.magic = MAGIC;
external version "meta page {slot} has the version {m.version}": for (slot, m) in metas() => m.version = 1;
external meta_number "meta page {slot} calls itself {m.page.number}": for (slot, m) in metas() => m.page.number = slot;
external meta_flags "meta page {slot} has the flags 0x{m.page.flags:X}":
    for (slot, m) in metas() => m.page.flags = META;
external page_size "meta page {slot} has a page size of {m.page_size}": for (slot, m) in metas() => m.free.width = PAGE;
// LMDB maps that much, unless the program sets a size. No process has 256 TiB of addresses, and few have half.
external map_size "the map size is {M.map_size} bytes, which cannot be mapped":
    for M.map_size >> 48 != 0 or M.map_size >> 47 > EARLIER.map_size >> 47
    => M.map_size = max(if EARLIER.map_size >> 47 == 0 { EARLIER.map_size } else { 0 }, image_size());
external last_page "the last page is said to be {M.last_page}":
    for is_whole(), size(bad_entries) == 0, let highest = highest_page(),
    M.last_page < highest or M.last_page > max(highest, image_size() / PAGE - 1) => M.last_page = highest;

// LMDB leaks pages itself, as when the main database is emptied of named ones.
unchecked "{size(lost)} pages that nothing uses and the free list lacks; mdb_dump and mdb_load reclaim them"
    when size(lost) > 0 and is_whole();
advice "Save what can be read with mdb_dump, or restore a copy.";

// A damaged page may misstate what it holds, so the repairs that give up its keys say so themselves.
asset "page {p} of {tree_name(t)}": for (p, t, _, _) in tree_pages, t != M.free, not is_branch(page(p)),
    p not in contested, size(heirs) == 0 or t != M.main and t not in miscounted => size page(p).keys;
