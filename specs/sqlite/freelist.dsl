// The freelist is a chain of trunk pages, each of which lists free leaf pages. Every page has exactly one use.

struct Trunk { next: u32be, leaves: u32be }

const MOST_LEAVES = USABLE / 4 - 2;

fn trunk(t) = Trunk @ base(t);
fn leaf(t, k) = page_number(base(t) + 8 + 4 * k);
fn leaf_count(t) = if trunk(t).leaves <= MOST_LEAVES { trunk(t).leaves } else { 0 };

fn may_be_trunk(t) = is_page(t) and (trunk(t).leaves <= MOST_LEAVES or is_page(leaf(t, 0)) and not is_kind(kind(t)));
fn if_trunk(t) = if may_be_trunk(t) { t } else { 0 };

walk trunks(int) over t in pages step if_trunk(trunk(t).next) until trunk(t).next == 0;
rule for H.first_trunk != 0 => trunks(0) from if_trunk(H.first_trunk);

set free: pages repeated free_twice;
rule for t in trunks => t in free;
rule for t in trunks, k in 0..leaf_count(t), is_page(leaf(t, k)) => leaf(t, k) in free;

set used: pages repeated used_twice;
rule for p in owned => p in used;
rule for p in chain, not p in owned => p in used;
rule for p in free => p in used;

set contested: pages;
rule for p in used_twice => p in contested;
rule for p in owned_twice => p in contested;

set strays: pages;
rule for p in pages, not p in used, is_page(p), p <= last_page() => p in strays;

fn is_in_use(p) = p in owned or p in chain;
fn shortfall() = H.free_count - size(free);

// The last trunk that is not in use, or 0; and where its link lies.
fn last_trunk() = {
    let good = min((i, t) in trunks(0), is_in_use(t) => i) ?? trunks(0).len;
    min(let last = good - 1, (i, t) in trunks(0), i == last => t) ?? 0
};
fn link_from(t) = page_number(if t == 0 { address(H) + 32 } else { base(t) });

// A trunk that nothing leads to lists only pages that nothing uses.
set stray_trunks: pages;
set listed_by_strays: pages;
rule for t in strays, trunk(t).leaves <= MOST_LEAVES, trunk(t).next == 0 or may_overflow(trunk(t).next),
    trunk(t).leaves > 0 or trunk(t).next != 0,
        all(k in 0..trunk(t).leaves => is_page(leaf(t, k)) and not is_in_use(leaf(t, k)))
        => t in stray_trunks;
rule for t in stray_trunks, trunk(t).next in pages => trunk(t).next in listed_by_strays;
rule for t in stray_trunks, k in 0..trunk(t).leaves => leaf(t, k) in listed_by_strays;
fn lost_trunk() =
    max(t in stray_trunks, not t in listed_by_strays, trunk(t).leaves > 0 => trunk(t).leaves << 32 | t) & U32;

// Entries beyond a trunk's count that would make up for what the header misses.
fn hidden_leaves(t) = (min(k in leaf_count(t)..MOST_LEAVES,
    not leaf(t, k) in strays or exists(j in leaf_count(t)..k, leaf(t, j) == leaf(t, k)) => k) ?? MOST_LEAVES)
        - leaf_count(t);

stage "trunks";

constraint trunk_link "the freelist goes astray after {trunk_name(t)}":
    for let t = last_trunk() => link_from(t) == 0 and not defined(lost_trunk());
label trunk_name(t) = if t == 0 { "the header" } else { "page {t}" };

stage "leaves";

fn is_bad_leaf(t, k) = { let p = leaf(t, k); not is_page(p) or is_in_use(p) or p in trunks
    or p in free_twice and exists(other in trunks, other <= t, j in 0..if other == t { k } else { leaf_count(other) },
        leaf(other, j) == p) };

constraint trunk_count "freelist page {t} miscounts its entries":
    for t in trunks, not is_in_use(t)
    => trunk(t).leaves <= MOST_LEAVES and (shortfall() <= 0 or hidden_leaves(t) < shortfall());

constraint free_leaf "freelist page {t} lists pages that are in use, are listed twice or do not exist":
    for t in trunks, not is_in_use(t) => not exists(k in 0..leaf_count(t), is_bad_leaf(t, k));

external free_count "the header counts {H.free_count} free pages, but the freelist has {size(free)}":
    H.free_count = size(free);

stage "new roots";

fn is_rootless(tree) = tree != SCHEMA and not holds(is_ruin(root_page(tree))) and size(tree.heirs) == 0;

constraint missing_root "page {root_page(tree)}, the root of {name(tree)}, is missing":
    for (.at = tree, .tree, .wanted) in holes, is_rootless(tree) => false;
