// The free list. Each page up to the last is in a tree, in a run of overflow pages, or here, and only once.

fn is_free_record(n: Node) = holds(n.key_len == 8 and n.len % 8 == 0 and freed_count(n) in 0..n.len / 8
    and (n.flags & BIG == 0 or is_run(first_page(n)) and first_page(n) + pages_needed(n) - 1 in pages));
set free_records: Node;
rule for (p, M.free, _, _) in tree_pages, not is_branch(page(p)), (_, n) in nodes(page(p)) => n in free_records;
view listed(n: Node) { for is_free_record(n), k in 0..freed_count(n) => (k, freed(n, k)); }

set free: pages repeated freed_twice;
rule for n in free_records, (_, p) in listed(n), p in pages => p in free;

// A record lists its pages from the highest down.
fn has_place(n: Node, k, p) = (k == 0 or freed(n, k - 1) > p) and (k + 1 == freed_count(n) or p > freed(n, k + 1));

set contested: pages;
rule for p in shared => p in contested;
rule for p in used, p in free => p in contested;

fn are_unclaimed(from, to) = holds(to - 1 in pages and all(p in from..to => p not in used and p not in free));
fn has_span(n: Node) = holds({ let p = first_page(n);
    page(p).span == pages_needed(n) and p + page(p).span - 1 in pages
    or page(p).span > pages_needed(n) and are_unclaimed(p + pages_needed(n), p + page(p).span) });
set slack: pages;
rule for (n, _) in overflows, is_run(first_page(n)), page(first_page(n)).span > pages_needed(n), has_span(n),
    p in first_page(n) + pages_needed(n)..first_page(n) + page(first_page(n)).span => p in slack;

set lost: pages;
rule for p in 2..min(M.last_page, image_size() / PAGE - 1) + 1, p not in used, p not in free, p not in slack
    => p in lost;

// Free pages at the end may never have been written, so the file may end before them.
fn highest_page() = max(max(max(p in used => p) ?? 1, max(p in slack => p) ?? 1),
    max(n in free_records, holds(is_free_record(n) and freed_count(n) > 0) => freed(n, 0)) ?? 1);
