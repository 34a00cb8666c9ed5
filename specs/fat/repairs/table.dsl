// Repairs for ../table.dsl.

// Some links in a stretch of junk look right by chance, so the stretch is judged as a whole.
fn is_wild(link) = link == 1 or link in CLUSTERS + 2..BAD;
view stretch(k) { for c in max(32 * k, 2)..min(32 * k + 32, CLUSTERS + 2) => c; }

evidence table_junk "the first table holds junk from cluster {32 * k} on":
    for TABLES_DIFFER, k in 0..ceil_div(CLUSTERS + 2, 32), count(c in stretch(k), is_wild(FAT[c])) >= 3
    => exists(c in stretch(k), is_wild(SPARE[c]))
    mend "take that stretch from the second table" likely "the second table has only possible links there"
    { for c in stretch(k) { FAT[c] = SPARE[c]; } };

repair half_allocated mend "allocate it in the first" likely "it holds data" { FAT[c] = SPARE[c]; };

// A cluster that looks free may belong to a file in a folder that is not yet rescued. Blank ones at the
// end of the volume are the least likely to.
fn from_end(k) = CLUSTERS + 1 - k;
fn is_spare(c) = c in free and SPARE[c] == FREE and not c in chain;

pool free_clusters "free clusters" = for k in 0..CLUSTERS, let c = from_end(k), is_spare(c) => c;
pool spare_clusters "blank clusters" =
    for k in 0..min(CLUSTERS, 1024), let c = from_end(k), is_spare(c), is_blank(c) => c
    grow { let c = take free_clusters; give c; };
