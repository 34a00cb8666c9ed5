// Repairs for ../directories.dsl.

action erase(s: Slot) { fill(s.whole, 0); s.mark = DELETED; }

recipe "mark the entry deleted" guess "no repair keeps it": e not in entries { e.mark = DELETED; }
recipe "drop this part of a long name" guess "it belongs to no entry as it stands": s not in long_slots { erase(s); }
recipe "erase the slot" likely "most of its fields are impossible": s not in junk_slots { erase(s); }
recipe "erase the slot" likely "only the first two slots of a folder may hold one":
    s not in misplaced_dots { erase(s); }

recipe "mark the unused slots before the last entry deleted" likely "the entries after them are in use":
    d not in cut_short {
    let end = last_in_use(d);
    for (d, at, n) in areas, s in Slot[n] @ at, s.mark == UNUSED, position(d, s) < end { s.mark = DELETED; }
}

repair half_cleared mend "clear the rest" likely "it follows the end mark, and holds no entry"
    { fill(cluster(c)[512 * cleared_sectors(c)..CLUSTER], 0); };
