// Repairs for ../table.dsl.

// Some links in a stretch of junk look right by chance, so the stretch is judged as a whole.
fn is_wild(link) = link == 1 or link in STATED_CLUSTERS + 2..BAD;
view stretch(k) { for c in max(32 * k, 2)..min(32 * k + 32, CLUSTERS + 2) => c; }

// A sector may be gone from both tables. The links are then unknown, but the clusters still hold their data.
fn first_in(k) = max(2, 4096 * k / WIDTH);
view in_sector(k) { for c in first_in(k)..min(ceil_div(4096 * (k + 1), WIDTH), CLUSTERS + 2) => c; }
fn link_of(t, c) = if t == 0 { FAT[c] } else { SPARE[c] };
fn is_wiped(t, k) =
    holds(all(word in u64le[64] @ table_start(min(t, TABLES - 1)) + 512 * k => word == 0));
fn is_ruined_sector(t, k) = count(c in in_sector(k), is_wild(link_of(t, c)), not is_forgotten(c)) >= 8
    and count(c in in_sector(k), link_of(t, c) == c + 1) < 3;

// After a power cut, the tables just end early, within the few files that were being written.
fn broken_in(k) = count(e in entries, e.first in clusters, e.first * WIDTH / 4096 == k);
fn is_followed(k) = exists(t in 0..2, n in k + 1..min(k + 4, TABLE_USED / 512), not is_wiped(t, n));
fn is_amid_use(k) = not WAS_IN_USE and if k in broken_sectors { is_followed(k) or broken_in(k) >= 4 }
    else { holds(exists(t in 0..2, link_of(t, first_in(k) - 1) == first_in(k))) and is_followed(k)
        or holds(is_forgotten(first_in(k) - 1) and not is_blank(first_in(k))) };
set broken_sectors: int;
rule for e in entries, e.first in clusters, chain(e).end == bad => e.first * WIDTH / 4096 in broken_sectors;

evidence table_gone "both tables have lost the links from cluster {first_in(k)} on":
    for k in 0..ceil_div((CLUSTERS + 2) * WIDTH, 4096), let ruined = count(t in 0..2, is_ruined_sector(t, k)),
        ruined == 2 or ruined + count(t in 0..2, is_wiped(t, k)) == 2 and is_amid_use(k)
    => false
    mend "keep those clusters that hold data" guess "they may hold what was deleted" {
        for c in in_sector(k) {
            let link = if is_blank(c) { FREE }
                else if starts_with_dot(c) or has_plain_slots(c) { END } else { FORGOTTEN };
            FAT[c] = link;
            SPARE[c] = link;
        }
    };

evidence table_junk "the first table holds junk from cluster {32 * k} on":
    for TABLES_DIFFER, k in 0..ceil_div(CLUSTERS + 2, 32), count(c in stretch(k), is_wild(FAT[c])) >= 3
    => exists(c in stretch(k), is_wild(SPARE[c]))
    mend "take that stretch from the second table" likely "the second table has only possible links there"
    { for c in stretch(k) { FAT[c] = SPARE[c]; } };

// A wrong link may lead to a tail of just the right length, so that the first table agrees with itself.
evidence wrong_tail "the tables give {path(e)} two different tails from cluster {c} on":
    for TABLES_DIFFER, not WAS_IN_USE, e in entries, (i, c) in chain(e), FAT[c] in clusters, FAT[c] != c + 1,
        SPARE[c] == c + 1, c + 1 in stray_heads, holds(chain(e).end == stop and stray(c + 1).end == stop)
    => stray(c + 1).len != chain(e).len - i - 1
    mend "take the second table's" guess "that goes on in the next cluster, which nothing else owns"
    { FAT[c] = SPARE[c]; };

repair half_allocated mend "allocate it in the first" likely "it holds data" { FAT[c] = SPARE[c]; };

// A cluster that looks free may belong to a file in a folder that is not yet rescued. Blank ones at the
// end of the volume are the least likely to.
fn from_end(k) = CLUSTERS + 1 - k;
fn is_spare(c) = c in free and SPARE[c] == FREE and not c in chain;

pool free_clusters "free clusters" = for k in 0..CLUSTERS, let c = from_end(k), is_spare(c) => c;
pool spare_clusters "blank clusters" =
    for k in 0..min(CLUSTERS, 1024), let c = from_end(k), is_spare(c), is_blank(c) => c
    grow { let c = take free_clusters; give c; };
