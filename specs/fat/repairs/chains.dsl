// Repairs for ../chains.dsl.

recipe "end its chain there, or link it to its unowned rest" likely "what follows does not look like its entries":
    d not in overrun {
    let last = min((i, c) in chain(d), c in wrong_links => i);
    for (i, c) in chain(d), i == last {
        let rest = if size(stray_tails) == 1 { min(h in stray_tails => h) } else { c + 1 };
        FAT[c] = if is_full(c) and rest in stray_tails { rest } else { END };
    }
}

suggest "point it to the unowned chain that holds entries but no dot entries" likely "only the root has none":
    for WIDTH == 32, size(entries) == 0, let h = min(h in stray_tails => h)
    { B.root_cluster = h; }

suggest "end it there" likely "it has all the clusters that hold its entries":
    for WIDTH == 32, let c = chain(ROOT).last, holds(size(stray_tails) == 0 or not is_full(c)) { FAT[c] = END; }

// A crash can leave a file with clusters that its size does not cover. They may never have been written, and then
// hold what a deleted file left there.
action cut_at_size(e: Slot) {
    if e.size == 0 { e.first = 0; } else { for (i, c) in chain(e), i == needed(e) - 1 { FAT[c] = END; } }
}

fn is_own_data(e: Slot, h) = not holds_slots(h) and holds(stray(h).len == needed(e) and ends_in(e, stray(h).last));

repair file_on_folder
    mend "point it to the unowned chain that fits" guess "its data ends just where its size says" {
        need(count(h in stray_heads, is_own_data(e, h)) == 1);
        e.first = min(h in stray_heads, is_own_data(e, h) => h);
    }
    discard "empty it" { e.first = 0; e.size = 0; };

repair file_in_file discard "empty it" likely "its own clusters are not to be found" { e.first = 0; e.size = 0; };

repair unfinished_file rescue "keep the rest apart" likely "the volume was not unmounted" { cut_at_size(e); };

repair unfinished_rename rescue "remove it" likely "both have the same clusters, size and time of creation" {
    if has_summed_name(e) { for s in parts_up_to(before(e)) { erase(s); } }
    erase(e);
};

action link_what_follows(e: Slot) {
    let end = unlinked_end(e);
    let is_whole = still_lacking(e) == 0;
    for c in chain(e).last..end { FAT[c] = c + 1; }
    if is_whole { FAT[end - 1] = END; }
}

repair unwritten_links mend "link the clusters that follow it" guess "their data ends just where its size says"
    { link_what_follows(e); };

repair unlinked_file
    mend "link the clusters that follow it" guess "most files lie in consecutive clusters, and these hold data"
    { link_what_follows(e); };

// With nothing left of its name, a .. entry would be repaired as a second entry of the parent.
evidence dot_dot_name "the .. entry of {path(e)} has another name":
    for e in entries, is_folder(e), starts_with_dot(e.first), let s = dot(e, 1), s.is_directory,
        s.first == link_to(parent(e))
    => s.name == DOT_DOT
    mend "name it again" likely "it is in that place, and points to the parent" { s.name = DOT_DOT; };

repair lost_dots mend "write it again" likely "the place of a folder says what both must hold"
    { restore_dot(dot(e, 0), DOT, e.first); restore_dot(dot(e, 1), DOT_DOT, link_to(parent(e))); };

repair volume_entry
    mend "make it a plain label" likely "the boot sector has that label" {
        if parent(e) == ROOT and e.name == EXTENSION.label { e.first = 0; e.size = 0; e.is_directory = false; }
    }
    mend "clear that mark" likely "a label has no cluster, and lies in the root" { e.is_volume = false; };

expect for e in entries, e.first != 0, not e.is_directory => not starts_with_dot(e.first);

expect for e in entries, not e.is_directory => (e.first == 0) == (e.size == 0);

suggest "mark it as the folder that its first cluster says it is" likely "the . entry there names that cluster":
    for e in entries, not e.is_directory, starts_with_dot(e.first) { e.is_directory = true; e.is_volume = false; }

suggest "mark it as a file" likely "its size fits its chain, which starts with no . entry":
    for e in entries, e.is_directory, not is_folder(e), chain(e).len == needed(e), e.size != 0
    { e.is_directory = false; }

// Entries that are close together were mostly written one after another. This tells which of two
// entries with the same first cluster is the right one.
expect for e in entries => holds(address(chain.owner(e.first - 1)) - address(e) in -704..0);

// Most writers fill the rest of the last cluster with zeros.
fn tail(e: Slot) = cluster(chain(e).last);
expect for e in entries, let used = e.size % CLUSTER, used != 0, chain(e).len == needed(e)
    => all(i in used..min(used + 16, CLUSTER) => tail(e)[i] == 0);
expect for e in entries, let used = e.size % CLUSTER, used != 0, chain(e).len == needed(e) => tail(e)[used - 1] != 0;

fn ends_at_size(e: Slot) = holds(min((i, c) in chain(e), i == e.size / CLUSTER => cluster(c)[e.size % CLUSTER]) == 0);

suggest "end the file where the zeros in its last cluster begin" likely "most writers fill the rest with zeros":
    for e in entries, not e.is_directory, chain(e).end == stop, chain(e).len > 0,
        if chain(e).len > needed(e) { e.size == 0 or few_strays() and not ends_at_size(e) }
        else { e.size > VOLUME or size(stray_heads) == 0 }
    { e.size = (chain(e).len - 1) * CLUSTER + 1 + max(i in 0..CLUSTER, tail(e)[i] != 0 => i); }

view near_chains(e: Slot) { for k in 0..LINK_BITS, let h = e.first ^ (1 << k), h in stray_heads, fits(e, h) => h; }

view only_chain(e: Slot) {
    for few_strays(), e.is_directory or not holds(FAT[e.first] == FREE and not is_blank(e.first)),
        count(h in stray_heads, fits(e, h)) == 1, h in stray_heads, fits(e, h) => h;
}

suggest "point it to the unowned chain whose number is one bit away" likely "that chain fits it":
    for e in entries, h in near_chains(e), confirms(e, h) { e.first = h; }
suggest "point it to the only unowned chain that fits" likely "no other has its length, or names its parent":
    for e in entries, h in only_chain(e), confirms(e, h) { e.first = h; }

// A long name that runs over the end of a cluster goes on in the next, and in no other.
fn names_join(c, h) = {
    let last = beside(first_slot(c), CLUSTER / 32 - 1);
    let next = first_slot(h);
    if is_free(last) or is_free(next) { true }
    else if is_long(last) { last.name_sum == (if is_long(next) { next.name_sum } else { name_sum(next) }) }
    else { not is_long(next) or next.begins }
};

fn may_follow(e: Slot, c, h) = if e.is_directory { h in stray_tails and is_full(c) and names_join(c, h) }
    else { h in stray_heads and not h in stray_folders };

// For when each table is right in part, so that neither mends the chain by itself.
suggest "link it to the unowned chain that the second table names" likely "the second table has that link":
    for e in entries, TABLES_DIFFER, goes_on_in_spare(e), let c = chain(e).last { FAT[c] = SPARE[c]; }

// A cluster of a file's, with its position, and the unowned chain that starts at the next.
view next_chains(e: Slot) {
    for let c = chain(e).last, holds(may_follow(e, c, c + 1)) => (chain(e).len - 1, c);
    for few_strays(), h in stray_heads, holds(chain.owner(h - 1) == e), may_follow(e, h - 1, h),
        (i, c) in chain(e), c == h - 1 => (i, c);
}

fn completes(e: Slot, h) = holds(may_follow(e, chain(e).last, h))
    and (e.is_directory or is_unclaimed(h) and chain(e).len + stray(h).len == needed(e));

view only_rest(e: Slot) {
    for not e.is_directory, few_strays(), count(h in stray_heads, completes(e, h)) == 1, h in stray_heads,
        completes(e, h) => h;
    // A folder's rest leaves all its files unowned, and they are no rivals.
    for e.is_directory, size(stray_tails) <= 64, count(h in stray_tails, completes(e, h)) == 1, h in stray_tails,
        completes(e, h) => h;
}

suggest "link it to the unowned chain that starts at the next cluster" likely "that chain has just what it lacks":
    for e in entries, (i, c) in next_chains(e), confirms(e, c + 1),
        e.is_directory or i + 1 + stray(c + 1).len == needed(e)
    { FAT[c] = c + 1; }
suggest "link it to the only unowned chain that completes it" likely "no other has what it lacks":
    for e in entries, h in only_rest(e), confirms(e, h) { let c = chain(e).last; FAT[c] = h; }

fn may_be_cut(e: Slot) = not e.is_directory and e.size > 0 and chain(e).len >= needed(e)
    and (chain(e).len == needed(e) or ends_at_size(e) or e.size % CLUSTER == 0);

// A wrong link may lead to a cluster that only happens to make up the length.
fn has_own_end(e: Slot) = exists((i, c) in chain(e), i == needed(e) - 1,
    ends_in(e, c) or FAT[c] != FREE and (i == 0 or chain.before(c) == c - 1 or FAT[c] >= LAST));

suggest "end its chain where its size says" likely "the file stays as it is, and what follows is kept apart":
    for e in entries, may_be_cut(e), has_own_end(e) { cut_at_size(e); }

suggest "point it to an unowned chain of its length" guess "the data there does not end with its size":
    for e in entries, h in near_chains(e) { e.first = h; }
suggest "point it to the only unowned chain of its length" guess "the data there does not end with its size":
    for e in entries, h in only_chain(e) { e.first = h; }
suggest "link it to the unowned chain that starts at the next cluster" guess "most chains go on at the next cluster":
    for e in entries, (_, c) in next_chains(e) { FAT[c] = c + 1; }
suggest "link it to the only unowned chain of the length that it lacks" guess "the data does not end with its size":
    for e in entries, h in only_rest(e) { let c = chain(e).last; FAT[c] = h; }

suggest "end its chain where its size says" guess "nothing shows that the last cluster is its own":
    for e in entries, may_be_cut(e) { cut_at_size(e); }

suggest "end its chain there" likely "no entries are left that could be its own":
    for e in entries, is_folder(e), starts_with_dot(e.first) or is_unwritten(e), let c = chain(e).last,
        holds(not exists(h in stray_tails, may_follow(e, c, h)))
    { FAT[c] = END; }

action make_dot(s: Slot, name: bytes, target) {
    new_entry(s, target);
    s.name = name;
    s.is_directory = true;
}

action restore_dot(s: Slot, name: bytes, target) {
    if s.name == name or s.is_directory and s.first == target {
        if s.name != name { s.name = name; }
        s.is_directory = true;
    } else {
        make_dot(s, name, target);
    }
}

action vacate(d: Slot, s: Slot) {
    if s in entries {
        let to = min((d, at, n) in areas, t in Slot[n] @ at, t != dot(d, 0), t != dot(d, 1), is_free(t) => t);
        if defined(to) {
            to.whole = s.whole;
        } else {
            let elsewhere = take found_slots;
            elsewhere.whole = s.whole;
        }
    }
}

suggest "move the entries that are in the way to free slots" likely "they stay as they are":
    for e in entries, e in folders, dot(e, 0) in entries or dot(e, 1) in entries
{
    vacate(e, dot(e, 0));
    vacate(e, dot(e, 1));
    restore_dot(dot(e, 0), DOT, e.first);
    restore_dot(dot(e, 1), DOT_DOT, link_to(parent(e)));
}

repair dot_dot_target mend "point it there" likely "the folder's entry lies there"
    { dot(e, 1).first = link_to(parent(e)); };
