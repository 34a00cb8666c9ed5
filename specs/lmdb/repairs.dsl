// Repairs that take evidence from elsewhere in the file, or move nodes.

repair both_metas discard "go on from the other, which may lack the last transaction" {
    (bytes[len(M)] @ address(EARLIER)) = bytes[len(M)] @ address(M);
    EARLIER.transaction = max(M.transaction, 1) - 1;
};
fn true_transaction() = if holds(recorded() & 1 == SLOT
    and (recorded() == M.transaction or recorded() - 1 == EARLIER.transaction)) { recorded() }
    else { (min(max(EARLIER.transaction, recorded() ?? 0), 1 << 61) + 2 & ~1) + SLOT };
repair turn mend "number them in their order" likely "the free list shows which is the later"
    { let later = true_transaction(); M.transaction = later; EARLIER.transaction = later - 1; };

// The free list holds nothing that the trees do not show, so once they are whole it is made again.
action forget_free_pages() {
    M.free.root = NO_PAGE; M.free.depth = 0; M.free.branches = 0; M.free.leaves = 0; M.free.overflows = 0;
    M.free.entries = 0;
}

repair disputed_pointer discard "lead it to page {q}" guess "another fits as well, so they may have changed places" {
    need(is_first_heir(place));
    if is_root(place, t) { t.root = q; } else if is_child(place) { (Node @ place).child = q; }
    else { (Big @ place).first = q; }
};

fn adds_up(h: Page, size, width) = is_sound(h, size, is_branch(h), width);

// The node that ends where no other starts, and the room that it has.
fn room(h: Page, size, n: Node) =
    (min(k in 0..h.keys, h.at + pointer(h, k) > n.at => pointer(h, k)) ?? size + 1 & ~1) - (n.at - h.at);
view misfits(h: Page, size) { for (_, n) in nodes(h), not holds(node_size(n, is_branch(h)) == room(h, size, n)) => n; }
fn misfit(h: Page, size) = first(n in misfits(h, size) => n);
fn flipped_size(h: Page, n: Node, bit) = { let word = (i64le @ n.at) ^ 1 << bit;
    9 + (word >> 48) + (if is_branch(h) { 0 } else if word >> 32 & BIG != 0 { 8 } else { word & 0xFFFFFFFF }) & ~1 };
view flips(h: Page, size) { for let n = misfit(h, size), let wanted = room(h, size, n), bit in 0..64,
    flipped_size(h, n, bit) == wanted => (n, bit); }
fn keeps_usual_key(h: Page, n: Node, bit) =
    count((_, other) in nodes(h), other != n, other.key_len == ((i64le @ n.at) ^ 1 << bit) >> 48);
action flip(n: Node, bit) { let byte = n.at + bit / 8; (u8 @ byte) = (u8 @ byte) ^ 1 << bit % 8; }

action remove_node(n: Node) {
    let h = parent(n.at); let k = index_of(n.at); let size = room(h, PAGE, n); let offset = n.at - h.at;
    if h.keys == 1 { fill(bytes[HEADER] @ h.at, 0); } else {
        for j in 0..h.keys, pointer(h, j) < offset { pointer(h, j) = pointer(h, j) + size; }
        remove(u16le[h.keys] @ h.at + HEADER, k, 1);
        insert(bytes[offset + size - h.upper] @ h.at + h.upper, 0, size);
        h.lower = h.lower - 2; h.upper = h.upper + size;
    }
}

repair layout
    mend "work out the width of its keys" likely "its neighbours have that width too" { need(width > 0);
        let other = (size - h.upper) / h.keys + 2; need(other != width and adds_up(h, size, other));
        if size == PAGE { t.width = other; } else { h.width = other; }
        need(is_usual_width(h, t, other)); }
    mend "flip a bit in the header of a node" likely "no other makes them add up"
        { need(width == 0 and count((_, _) in flips(h, size)) == 1);
        for (n, bit) in flips(h, size) { flip(n, bit); } need(adds_up(h, size, width)); }
    discard "flip a bit in the header of a node" guess "its key and its value may part elsewhere" { need(width == 0);
        let n = misfit(h, size);
        flip(n, max((_, bit) in flips(h, size) => 64 * keeps_usual_key(h, n, bit) + 63 - bit) % 64 ^ 63);
        need(adds_up(h, size, width)); }
    discard "count its keys again" guess "its header may be wrong in another way" {
        need(width > 2 and is_usual_width(h, t, width) and not explains(h, t, h.keys));
        h.lower = HEADER + 2 * keys_by_upper(h, size, width); need(adds_up(h, size, width)); }
    discard "work out the width of its keys" guess "its header may be wrong in another way" {
        need(width > 0 and size != PAGE and not is_usual_width(h, t, width));
        h.width = (size - h.upper) / h.keys + 2; need(adds_up(h, size, h.width)); }
    discard "take the number of its keys as it is" guess "its header may be wrong in another way"
        { h.upper = upper_by_keys(h, size, width); need(adds_up(h, size, width)); }
    mend "make it a plain value" likely "it has nothing of a sub-page, and the total then fits" {
        need(size != PAGE and h.flags & ~(DIRTY | PACKED) != LEAF | SUB_PAGE and explains(h, t, 1));
        node_of(h.at).flags = 0; }
    mend "start the free list afresh" likely "it follows from the trees" { need(t == M.free); forget_free_pages(); }
    discard "give up its damaged nodes" {
        need(size == PAGE and width == 0 and not is_branch(h) and h.upper == lowest(h) and h.lower <= h.upper
            and all((k, n) in nodes(h) => pointer(h, k) % 2 == 0 and pointer(h, k) <= PAGE - 8
                and index_of(n.at) == k));
        // Damage that has reached the header of a node may have begun in the one before.
        let before = max(let start = min(n in misfits(h, size) => n), (_, n) in nodes(h), n < start => n);
        if defined(before) { remove_node(before); }
        for _ in 0..count(_ in misfits(h, size)) { remove_node(misfit(h, size)); }
        need(adds_up(h, size, width)); }
    discard "give it up" { if size == PAGE { fill(bytes[HEADER] @ h.at, 0); } else { remove_node(node_of(h.at)); } };

fn flags_by_contents(n: Node, t: Tree) = if not sorts_duplicates(t) {
        if n.flags & BIG != 0 { BIG } else if t == M.main and n.flags & TREE != 0 and n.len == 48 { TREE } else { 0 }
    } else if is_sub_page(n) { DUPLICATES }
    else if n.flags & (TREE | DUPLICATES) != 0 and holds(n.len == 48 and (Tree @ n.data).root in pages)
    { DUPLICATES | TREE } else { 0 };
repair node_flags mend "set them by what it holds" likely "no other flags suit that"
    { n.flags = flags_by_contents(n, t); };
repair hidden_tree mend "mark it as a tree" likely "nothing else leads to its root"
    { n.flags = TREE | int(sorts_duplicates(t)) * DUPLICATES; };

// A branch holds nothing that its children do not show.
view orphans(place, t: Tree, width) {
    for q in lost_tops, is_readable(q, width), page(q).flags == flags_for(page(q), width),
        holds(height(q) + 1 == wanted_height(place, t)) => q;
}
action rebuild(place, p, t: Tree, d: Tree, width) {
    need(M.transaction < 2 or not is_empty(M.free) and not exists((_, q, M.free, _, _) in doubtful, q not in used));
    need(p in lost and count(_ in orphans(place, t, width)) > 1);
    let h = page(p); fill(bytes[PAGE] @ h.at, 0); h.number = p; h.flags = BRANCH; h.lower = HEADER; h.upper = PAGE;
    for q in orphans(place, t, width) rank k by in_order(least_key(q, width), is_backwards(t, d)) {
        let key_len = if k == 0 { 0 } else { len(least_key(q, width)) };
        h.upper = h.upper - (9 + key_len & ~1); h.lower = h.lower + 2; need(h.lower <= h.upper);
        pointer(h, k) = h.upper; let n = node(h, k);
        n.child = q; n.key_len = key_len; n.key = least_key(q, width)[0..key_len];
    }
}
action unlink(place, t: Tree) {
    if is_root(place, t) { t.root = NO_PAGE; t.depth = 0; t.leaves = 0; } else {
        let h = parent(place); need(h.keys > 2 or page_of(place) == t.root);
        remove_node(Node @ place);
        if h.keys == 1 and page_of(place) == t.root
            { t.root = node(h, 0).child; t.depth = t.depth - 1; fill(bytes[HEADER] @ h.at, 0); }
    }
}
label keys_below(place, t: Tree) = if is_root(place, t) { "all its keys" } else { cat("its keys",
    if index_of(place) > 0 { " from {(Node @ place).key}" } else { "" },
    if index_of(place) + 1 < parent(place).keys { " before {node(parent(place), index_of(place) + 1).key}" }
    else { "" }) };
repair reachable
    mend "start the free list afresh" likely "it follows from the trees" { need(t == M.free); forget_free_pages(); }
    discard "build that branch again" guess "nothing else leads to its children" { rebuild(place, p, t, d, width); }
    discard "give up {keys_below(place, t)}" { need(place != address(M.main)); unlink(place, t); };
repair whole_value
    mend "start the free list afresh" likely "it follows from the trees" { need(t == M.free); forget_free_pages(); }
    discard "give up the key {n.key}" { remove_node(n); };
repair one_owner discard "give up the key {n.key}" { need(p == min(q in run(n), q in shared => q)); remove_node(n); };
repair some_duplicates discard "give up that key" { remove_node(node_of(address(t))); };

repair span
    mend "give it the pages that it needs" likely "nothing else has them" {
        need(are_unclaimed(first_page(n) + sure_len(n), first_page(n) + pages_needed(n)));
        page(first_page(n)).span = pages_needed(n); }
    discard "flip a bit of its length" guess "it then fits its pages" {
        n.len = first(bit in 0..32, ceil_div(HEADER + (n.len ^ 1 << bit), PAGE) == page(first_page(n)).span
            => n.len ^ 1 << bit); }
    discard "give up the key {n.key}" { remove_node(n); };

repair free_record mend "start the free list afresh" likely "it follows from the trees" { forget_free_pages(); };

action relist(n: Node, k) {
    let j = max((i, _) in lost_entries(n, k) => i);
    freed(n, j) = min((i, q) in lost_entries(n, k), i == j => q);
}
repair changed_entry
    mend "list the page that is lost" likely "it is one bit away, and in order" {
        need(p not in used or not has_place(n, k, p) or all((_, q) in lost_entries(n, k) => not may_be_version(p, q)));
        relist(n, k); }
    discard "list the page that is lost" guess "either could be the old version of the other" { relist(n, k); };
repair free_entry
    mend "start the free list afresh" likely "it follows from the trees"
        { need(size(contested) == 0 or size(lost) == 0); forget_free_pages(); }
    discard "start the free list afresh" guess "a tree may have the old version of a page that is lost"
        { forget_free_pages(); };

// The new list is one leaf with one record, whose data follows in overflow pages.
pool spare "pages that no tree uses" = for p in pages, p <= M.last_page, p not in used, p not in slack => p;
fn record_pages() = ceil_div(HEADER + 8 + 8 * size(lost), PAGE);
action list_lost_pages(leaf) {
    let run = Page @ (leaf + 1) * PAGE; let h = Page @ leaf * PAGE; let span = record_pages();
    fill(bytes[(1 + span) * PAGE] @ h.at, 0);
    h.number = leaf; h.flags = LEAF; h.lower = HEADER + 2; h.upper = PAGE - 24; pointer(h, 0) = h.upper;
    run.number = leaf + 1; run.flags = OVERFLOW; run.span = span;
    let n = node(h, 0); let listed = count(p in lost, p not in leaf..leaf + 1 + span);
    n.len = 8 + 8 * listed; n.flags = BIG; n.key_len = 8; freed_by(n) = M.transaction; first_page(n) = leaf + 1;
    (i64le @ run.at + HEADER) = listed;
    for p in lost, p not in leaf..leaf + 1 + span rank k by -p { (i64le @ run.at + HEADER + 8 + 8 * k) = p; }
    M.free.root = leaf; M.free.depth = 1; M.free.leaves = 1; M.free.overflows = span; M.free.entries = 1;
    M.last_page = max(min(M.last_page, image_size() / PAGE - 1), leaf + span);
}
repair free_list
    mend "list them" likely "no tree leads to them"
        { let leaf = take 1 + record_pages() from spare; list_lost_pages(leaf); }
    mend "list them, in new pages" likely "no tree leads to them" {
        let leaf = min(M.last_page + 1, image_size() / PAGE);
        resize(max(image_size(), (leaf + 1 + record_pages()) * PAGE)); list_lost_pages(leaf); };

repair entries
    mend "mark the sub-page that it lacks" likely "the total then fits" 
        { min(n in hidden_sub_pages(t) => n).flags = DUPLICATES; }
    mend "count them" likely "the free list holds no data" { need(t == M.free); t.entries = found; }
    mend "count them" likely "no page is lost, and nothing else suggests a loss"
        { need(size(lost) == 0 and (found > t.entries or is_one_bit(found, t.entries))); t.entries = found; }
    discard "count them, and free the pages that are lost"
        { t.entries = found; if size(lost) > 0 { forget_free_pages(); } };
