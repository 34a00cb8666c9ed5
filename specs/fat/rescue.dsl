// Chains that are allocated but that nothing owns. They become files and folders in FOUND.000.

set lost: clusters;
set followers: clusters;
set stray_heads: clusters;

rule for c in clusters, FAT[c] != FREE, FAT[c] != BAD, not c in chain => c in lost;
rule for c in lost, FAT[c] in lost => FAT[c] in followers;
rule for c in lost, not c in followers => c in stray_heads;

// Folders, and the later parts of folders. Without dot entries only flawless slots count: text can pass
// for damaged ones.
set stray_folders: clusters;
set stray_tails: clusters;

fn is_plain(s: Slot) = s.mark == DELETED or s.attributes == LONG
    or if s.mark == UNUSED { s.attributes == 0 and s.size == 0 } else { oddities(s) == 0 };

rule for h in stray_heads, starts_with_dot(h) => h in stray_folders;
rule for h in stray_heads, not starts_with_dot(h), all(s in Slot[16] @ cluster_at(h) => is_plain(s)),
    exists(s in Slot[16] @ cluster_at(h), not is_free(s), not is_long(s))
    => h in stray_tails;

fn holds_slots(h) = h in stray_folders or h in stray_tails;

walk stray(clusters) over c in clusters step FAT[c] until FAT[c] >= LAST;
rule for h in stray_heads => stray(h) from h;

constraint lost_junk "unowned cluster {c} has a link that the second table does not confirm":
    for c in clusters, TABLES_DIFFER, c in lost => FAT[c] == SPARE[c] or is_likely(FAT[c], c)
        or SPARE[c] == FREE and FAT[c] in lost and WAS_IN_USE
    mend "take the second table's" likely "no file depends on it"
    { FAT[c] = if SPARE[c] == FREE and WAS_IN_USE and not is_blank(c) { END } else { SPARE[c] }; };

// Without an entry there is no size to go by, but zeros fill the rest of a file's last cluster.
fn ends_data(c) = not is_unlinked(c + 1) or is_blank(c + 1) or (u32le @ cluster_at(c + 1) - 4) == 0;

pending constraint unlinked_rest "no table has the links of the unowned chain from cluster {c + 1} on":
    for c in lost, FAT[c] == c + 1, is_unlinked(c + 1), not c + 1 in chain => is_blank(c + 1)
    mend "link the clusters that follow it" guess "most files lie in consecutive clusters, and these hold data" {
        let last = min(n in steps(k in c + 1..CLUSTERS + 2 => if ends_data(k) { undefined } else { k + 1 }),
            ends_data(n) or n + 1 in chain => n);
        for n in c + 1..last { FAT[n] = n + 1; }
        FAT[last] = END;
    };

constraint lost_link "unowned cluster {c} links to {FAT[c]}, which is not part of its chain":
    for c in lost => FAT[c] >= LAST or FAT[c] in lost
    mend "end the chain there" likely "all its clusters are kept" {
        FAT[c] = if SPARE[c] in lost or SPARE[c] >= LAST { SPARE[c] } else { END };
    };

constraint stray_ends "the unowned chain at cluster {h} runs in a circle or into another":
    for h in stray_heads => stray(h).end == stop
    mend "end it there" likely "all its clusters are kept" { let c = stray(h).last; FAT[c] = END; };

// A circle has no head, but one of its links must go down.
constraint lost_circle "unowned cluster {c} is part of a circle": for c in lost, not c in stray => FAT[c] > c
    mend "end it there" likely "all its clusters are kept" { FAT[c] = END; };

// An entry that is marked free may still describe its chain. One whose clusters another file took over must
// not hide any of that file's bytes. And a file that was deleted on purpose, just before a crash, stays deleted.
fn was_deleted(s: Slot) = s.mark == DELETED and not s.is_directory and not has_long_name(s)
    and (WAS_IN_USE or s.size % CLUSTER == 0 or holds(before(s).attributes == LONG));

relation former_entries(int, Slot);
rule for size(stray_heads) > 0, (d, at, n) in areas, s in Slot[n] @ at, is_free(s), s.attributes != LONG,
    s.first in stray_heads, not was_deleted(s), let h = s.first,
    holds(if s.is_directory { starts_with_dot(h) and parent_link(h) == link_to(d) }
        else { stray(h).end == stop and stray(h).len == needed(s) and ends_in(s, stray(h).last) })
    => (h, s) in former_entries;

// As evidence, this comes before the long name would be dropped.
evidence freed_long_entry "the entry of {path(s)} is marked as free, but its chain is allocated":
    for (h, s) in former_entries, holds(before(s).attributes == LONG),
        letter in 33..127, is_name_byte(letter), sum_with(s, letter) == before(s).name_sum
    => size(h.former_entries) > 1
    mend "bring it back" likely "it fits the chain, and its long name's checksum gives the first letter"
    { s.mark = letter; };

constraint freed_entry "the entry of the chain at cluster {h} is marked as free":
    for h in stray_heads => size(h.former_entries) != 1
    rescue "bring it back, with _ as its first letter" likely "it fits the chain"
    { let s = h.former_entries; s.mark = '_'; };

// The later parts of a folder come first, since they may hold the entries of other unowned folders.
constraint lost_entries "nothing owns the directory entries at cluster {h}":
    for h in stray_heads, h in stray_tails => h in chain;

// Then folders, from the top: what they hold keeps its name.
fn is_below_stray(h) = holds(parent_link(h) in stray_heads);

fn named_parent(h) = if parent_link(h) == 0 { ROOT } else { chain.owner(parent_link(h)) };
fn free_slot(d: Slot) = min((d, at, n) in areas, s in Slot[n] @ at, is_free(s), not s.first in stray_heads => s);

constraint detached_folder "the folder at cluster {h} has no entry in {path(d)}":
    for h in stray_heads, h in stray_folders, let d = named_parent(h),
        holds(d in folders and link_to(d) == parent_link(h))
    => not defined(free_slot(d))
    mend "give it one" likely "its .. entry names that folder" {
        let s = free_slot(d);
        let n = take numbers;
        new_folder(s, h, n);
    };

constraint lost_folder "nothing owns the folder at cluster {h}":
    for h in stray_heads, h in stray_folders, not is_below_stray(h) => h in chain;
constraint lost_subfolder "nothing owns the folder at cluster {h}, nor its parent":
    for h in stray_heads, h in stray_folders => h in chain;
pending constraint lost_chain "nothing owns the chain of {several(stray(h).len)} at cluster {h}":
    for h in stray_heads, not holds_slots(h) => h in chain
    else "free the chain" guess "there is no room to keep it" { for c in stray(h) { FAT[c] = FREE; } };

asset "the unowned data at cluster {h}": for h in stray_heads, is_allocated(h), not holds_slots(h)
    => size stray(h).len * CLUSTER holds for c in stray(h), c in lost, is_allocated(c) => cluster(c);

action new_entry(s: Slot, first) {
    fill(s.whole, 0);
    s.first = first;
    s.written_date = 0x21;  // 1980-01-01, the first legal day
}

action attach(s: Slot, h, n) {
    if starts_with_dot(h) {
        new_folder(s, h, n);
    } else if holds_slots(h) {
        // The rest of a folder: it gets a new first cluster for its dot entries.
        let c = take spare_clusters;
        new_folder(s, c, n);
        for t in Slot[CLUSTER / 32] @ cluster_at(c) { erase(t); }
        make_dot(first_slot(c), DOT, c);
        make_dot(beside(first_slot(c), 1), DOT_DOT, 0);
        FAT[c] = h;
    } else {
        new_entry(s, h);
        s.name = "FIL{n:05}CHK";
        s.size = min(stray(h).len * CLUSTER, 0xFFFFFFFF);
    }
}

action new_folder(s: Slot, first, n) {
    new_entry(s, first);
    s.name = "DIR{n:05}   ";
    s.is_directory = true;
}

recipe "keep it in a FOUND folder" likely "it is allocated, and no entry leads to it":
    h in chain when h in stray_heads {
    let s = take found_slots;
    let n = take numbers;
    attach(s, h, n);
}

recipe "keep it in the root directory" likely "it is allocated, and no entry leads to it":
    h in chain when h in stray_heads {
    let s = take root_slots;
    let n = take numbers;
    attach(s, h, n);
}

pool numbers "unused names" = for n in 0..100000 => n;

action add_cluster(c) {
    fill(cluster(c), 0);
    FAT[c] = END;
}

pool root_slots "free entries in the root directory": Slot =
    for (ROOT, at, n) in areas, s in Slot[n] @ at, is_free(s) => s
    grow {
        let last = chain(ROOT).last;
        let c = take spare_clusters;
        add_cluster(c);
        FAT[last] = c;
        for s in Slot[CLUSTER / 32] @ cluster_at(c) { give s; }
    };

fn is_found_folder(s: Slot, n) = s.name[0..8] == "FOUND   " and all(i in 0..3 => s.name[8 + i] == digit(n, i));
fn digit(n, i) = '0' + n / (if i == 0 { 100 } else if i == 1 { 10 } else { 1 }) % 10;

pool found_slots "free entries in the FOUND folder": Slot grow after previous {
    let c = take spare_clusters;
    add_cluster(c);
    if defined(previous) {
        FAT[cluster_of(previous)] = c;
    } else {
        let n = min(n in 0..1000, not exists((ROOT, at, k) in areas, s in Slot[k] @ at, is_found_folder(s, n)) => n);
        let folder = take root_slots;
        new_entry(folder, c);
        folder.name = "FOUND   {n:03}";
        folder.is_directory = true;
        make_dot(first_slot(c), DOT, c);
        make_dot(beside(first_slot(c), 1), DOT_DOT, 0);
    }
    for s in Slot[CLUSTER / 32] @ cluster_at(c), is_free(s) { give s; }
};
