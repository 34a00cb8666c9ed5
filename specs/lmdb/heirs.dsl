// A damaged pointer leaves a page that nothing leads to. This works out which pointer lost which page.
// Old versions of a page look just like it, but those are in the free list.

set lost_below: int;
view lost_nodes() { for q in lost, page(q).number == q, page(q).flags & PACKED == 0, is_readable(q, 0),
    (_, n) in nodes(page(q)) => (is_branch(page(q)), n); }
set lost_tops: pages;
rule for size(doubtful) + size(doubtful_runs) > 0, (in_branch, n) in lost_nodes(),
    in_branch or holds_tree(n) or n.flags == BIG
    => if in_branch { n.child } else if n.flags == BIG { first_page(n) } else { (Tree @ n.data).root } in lost_below;
rule for q in lost, page(q).number == q, q not in lost_below => q in lost_tops;

fn is_one_bit(a, b) = a != b and (a ^ b) & (a ^ b) -% 1 == 0;
fn is_taken(p) = p in contested or p > M.last_page;
fn is_free_leaf(p) = holds(all((_, n) in nodes(page(p)) => is_free_record(n) and freed_by(n) <= M.transaction));
fn last_transaction(top) = u64le @ greatest_key(top, 0);

// An old version of the free list's own page does not list itself, but it lists pages that are in use again.
relation doubtful(place: int, page: int, tree: Tree, database: Tree, width: int);
rule for (place, p, t, d, width) in links, not is_tree_page(p, width) or is_taken(p)
    or t == M.free and size(lost) > 0 and (size(contested) + size(freed_twice) > 0
        or not holds(last_transaction(t.root) == M.transaction))
    => (place, p, t, d, width) in doubtful;
// A pointer that leads to a page below its own shows only in the totals.
set miscounted: Tree;
rule for size(lost) > 0, (t, _, _) in trees, not is_empty(t),
    not holds(t.entries == entries_in(t) and t.depth == height(t.root)) => t in miscounted;
rule for size(lost) > 0, (address(M.main), p, t, d, width) in links => (address(t), p, t, d, width) in doubtful;
rule for t in miscounted, (place, p, t, d, width) in links, is_readable(p, width),
    is_root(place, t) or fit(place, p, t, d, width) < 3 => (place, p, t, d, width) in doubtful;
set doubtful_runs: Node;
rule for (n, _) in overflows, not is_run(first_page(n)) or is_taken(first_page(n))
    or n in free_records and size(lost) > 0 and (size(contested) + size(freed_twice) > 0 or not is_free_record(n))
    => n in doubtful_runs;

fn parent(place) = page(page_of(place));
fn index_of(place) = first((k, n) in nodes(parent(place)), n.at == place => k);
fn wanted_height(place, t: Tree) = if is_root(place, t) { t.depth }
    else { first((_, n) in nodes(parent(place)), n.at != place, n.child in used => height(n.child)) };
fn is_within(place, q, t: Tree, d: Tree, width) =
    is_root(place, t) or is_between(parent(place), index_of(place), q, width, is_backwards(t, d));
fn has_totals(t: Tree, h: Page) = if t.depth == 1 { t.entries == values_in(h, t, h.keys) }
    else if t.depth == 2 { t.leaves == h.keys } else { t.depth > 3 or t.branches == h.keys + 1 };
fn stated_values(n: Node) =
    if n.flags & DUPLICATES == 0 { 1 } else if holds_tree(n) { int((Tree @ n.data).entries) } else { sub_page(n).keys };

// How well a page suits a place. Most keys of a branch are still the least key below them, under any comparison.
fn fit(place, q, t: Tree, d: Tree, width) =
    if not holds(is_readable(q, width) and page(q).flags == flags_for(page(q), width)
        and height(q) == wanted_height(place, t) and (t != M.free or is_free_leaf(descend(q, true)[0]))) { 0 }
    else if place == address(t)
        { 1 + 2 * int(holds(has_totals(t, page(q)))) + int(holds(t == M.free and last_transaction(q) == M.transaction
            or t == M.main and exists((_, n) in nodes(page(descend(q, true)[0])), n.flags == TREE))) }
    else { 1 + 2 * int(is_within(place, q, t, d, width)) + int(holds(least_key(q, width) == (Node @ place).key)) };

// A page that is both used and free may as well be a damaged entry of the free list.
fn may_be_entry(p, q) =
    p in free and exists(n in free_records, (k, other) in listed(n), other == p, has_place(n, k, q));

fn may_be_version(p, q) = page(q).number == q
    and (exists((place, p, t, d, width) in doubtful, fit(place, q, t, d, width) >= fit(place, p, t, d, width))
        or exists(n in doubtful_runs, first_page(n) == p, run_fit(n, q) >= run_fit(n, p)));

relation offers(place: int, page: int, merit: int);
rule for (place, p, t, d, width) in doubtful, q in lost_tops, let new = fit(place, q, t, d, width), new > 0,
    let old = fit(place, p, t, d, width), new > old or new == old and (is_taken(p) or t == M.free),
    is_one_bit(p, q) or if t == M.free { new == 4 } else { new >= 3 or size(lost_tops) == 1 },
    not may_be_entry(p, q) or old == 0 or not is_within(place, p, t, d, width) or not holds(entries_in(t) == t.entries)
    => (place, q, 4 * int(is_one_bit(p, q)) + 2 * new - old) in offers;

fn run_fit(n: Node, q) = if not holds(page(q).flags == OVERFLOW and page(q).span >= pages_needed(n)) { 0 }
    else { 1 + 2 * int(page(q).span == pages_needed(n)) };
rule for n in doubtful_runs, q in lost_tops, let new = run_fit(n, q), new > 0, let p = first_page(n),
    are_unclaimed(q, q + pages_needed(n)), let old = run_fit(n, p), new >= old,
    n not in free_records or (i64le @ page(q).at + HEADER) in 0..n.len / 8, old < new or not may_be_entry(p, q)
    => (n.data, q, 4 * int(is_one_bit(p, q)) + 2 * new - old) in offers;

// A place and a page go together if neither has a better offer.
relation heirs(place: int, page: int);
fn count_offers(place, q, least) = count((place, _, m) in offers, m >= least) + count((_, q, m) in offers, m >= least);
rule for (place, q, merit) in offers, count_offers(place, q, merit + 1) == 0 => (place, q) in heirs;
fn heir(place) = min(q in place.heirs => q);
fn is_sole_heir(place) = exists((place, q, merit) in offers, q == heir(place), count_offers(place, q, merit) == 2);
fn is_first_heir(place) = { let q = heir(place); place == min((other, q) in heirs => other) };

// Until the free list is right, every old version of a page looks lost. So its own pointers come first.
relation all_heirs(place: int, tree: Tree, page: int);
rule for (place, _, t, _, _) in doubtful, size(place.heirs) > 0 => (place, t, heir(place)) in all_heirs;
rule for n in doubtful_runs, size((n.data).heirs) > 0, (n, t) in overflows => (n.data, t, heir(n.data)) in all_heirs;
relation next_heirs(place: int, tree: Tree, page: int);
rule for (place, t, q) in all_heirs, t == M.free
    or not exists((_, M.free, _) in all_heirs) and size(true_bounds) + size(true_pointers) == 0
        and not exists((h, _, M.free, _) in unsound, page_of(h.at) not in contested)
    => (place, t, q) in next_heirs;
relation sure_heirs(place: int, tree: Tree, page: int);
rule for (place, t, q) in next_heirs, is_sole_heir(place) => (place, t, q) in sure_heirs;

fn is_root(place, t: Tree) = place == address(t);
fn is_child(place) = page_of(place) >= 2 and is_branch(parent(place));
