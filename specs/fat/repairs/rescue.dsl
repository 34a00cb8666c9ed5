// Repairs for ../rescue.dsl.

repair lost_junk mend "take the second table's" likely "no file depends on it"
    { FAT[c] = if SPARE[c] == FREE and WAS_IN_USE and not is_blank(c) { END } else { SPARE[c] }; };

// Without an entry there is no size to go by, but zeros fill the rest of a file's last cluster.
fn is_filled_up(c) = (u32le @ cluster_at(c + 1) - 4) != 0;
fn ends_data(c) = not is_unlinked(c + 1) or is_blank(c + 1) or not is_filled_up(c);
fn guessed_link(c) = if is_filled_up(c) and (c + 1 in forgotten or c + 1 in stray_heads and not holds_slots(c + 1))
    { c + 1 } else { END };

repair forgotten_link mend "link it to the next, unless its data ends" guess "most files lie in consecutive clusters"
    { FAT[c] = guessed_link(c); };

repair unlinked_rest
    mend "link the clusters that follow it" guess "most files lie in consecutive clusters, and these hold data" {
    let last = min(n in steps(k in c + 1..CLUSTERS + 2 => if ends_data(k) { undefined } else { k + 1 }),
        ends_data(n) or n + 1 in chain => n);
    for n in c + 1..last { FAT[n] = n + 1; }
    FAT[last] = guessed_link(last);
};

repair lost_link mend "end the chain there" likely "all its clusters are kept" {
    FAT[c] = if SPARE[c] in lost or SPARE[c] >= LAST { SPARE[c] } else { END };
};

repair stray_ends mend "end it there" likely "all its clusters are kept" { let c = stray(h).last; FAT[c] = END; };

repair lost_circle mend "end it there" likely "all its clusters are kept" { FAT[c] = END; };

// As evidence, this comes before the long name would be dropped.
evidence freed_long_entry "the entry of {path(s)} is marked as free, but its chain is allocated":
    for (h, s) in former_entries, holds(before(s).attributes == LONG),
        letter in 33..127, is_name_byte(letter), sum_with(s, letter) == before(s).name_sum
    => size(h.former_entries) > 1
    mend "bring it back" likely "it fits the chain, and its long name's checksum gives the first letter"
    { s.mark = letter; };

repair freed_entry rescue "bring it back, with _ as its first letter" likely "it fits the chain"
    { let s = h.former_entries; s.mark = '_'; };

repair detached_folder mend "give it one" likely "its .. entry names that folder" {
    let s = free_slot(d);
    let n = take numbers;
    new_folder(s, h, n);
};

action free_chain(h) { for c in stray(h) { FAT[c] = FREE; } }

repair lost_chain else "free the chain" guess "there is no room to keep it" { free_chain(h); };
repair unwanted_chain mend "free it" likely "the option free_lost asks for that" { free_chain(h); };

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
