// Cluster chains, and the entries that own them.

walk chain(Slot) over c in clusters step FAT[c] until FAT[c] >= LAST;

rule for WIDTH == 32 => chain(ROOT) from B.root_cluster;
rule for e in entries, e.first != 0 => chain(e) from e.first;

fn needed(e: Slot) = ceil_div(e.size, CLUSTER);

label several(n) = if n == 1 { "1 cluster" } else { "{n} clusters" };
label chain_fault(e: Slot) =
    if chain(e).end == cycle { "runs in a circle" }
    else if chain(e).end == joined and chain(e).len == 0 { "starts at a cluster of {path(chain.owner(e.first))}" }
    else if chain(e).end == joined { "runs into {path(chain.owner(FAT[chain(e).last]))}" }
    else if chain(e).len == 0 { "starts outside the volume" }
    else if FAT[chain(e).last] == FREE { "reaches free cluster {chain(e).last}" }
    else if FAT[chain(e).last] == BAD { "reaches bad cluster {chain(e).last}" }
    else { "leaves the volume after cluster {chain(e).last}" };

// These come first: a folder that strays into other data would have that data repaired as slots.
fn looks_like_data(c) = is_blank(c)
    or exists(s in Slot[4] @ cluster_at(c), s.mark != DELETED, s.attributes != LONG, oddities(s) >= 2,
        not is_workable(s));

// A cluster of junk may be the folder's own, so it takes more than looks to give it up.
fn is_disputed(c) = not is_full(c) and not is_blank(FAT[c])
    or size(stray_tails) > 0 and not holds(FAT[FAT[c]] in clusters and has_entries_from(FAT[FAT[c]], 0))
    or WAS_IN_USE and FAT[FAT[c]] >= LAST and not is_blank(FAT[c]) and not has_entries_from(FAT[c], 0)
    or exists(e in entries, e.first == FAT[c]) or exists(other in clusters, other != c, FAT[other] == FAT[c]);

set wrong_links: clusters;
set overrun: Slot;
rule for d in folders, c in chain(d), FAT[c] in clusters, starts_with_dot(FAT[c]) => c in wrong_links;
rule for d in folders, c in chain(d), FAT[c] in clusters, looks_like_data(FAT[c]), is_disputed(c) => c in wrong_links;
rule for c in wrong_links => chain.owner(c) in overrun;

constraint root_overrun "the root directory's chain goes on into something else":
    for ROOT in folders => not ROOT in overrun;
constraint folder_overrun "the chain of {path(e)} goes on into something else": for e in entries => not e in overrun;

constraint folder_start "{path(e)} points away from its own first cluster":
    for e in entries, e.is_directory, not starts_with_dot(e.first), not holds(is_blank(e.first))
    => not few_strays() or count(h in stray_heads, fits(e, h)) != 1;

// The . entry shows whose the cluster is, whichever of the two the walk meets first.
constraint file_on_folder "{path(e)} starts at the first cluster of {path(d)}":
    for d in folders, d != ROOT, chain(d).len == 0, starts_with_dot(d.first), let e = chain.owner(d.first), defined(e)
    => e == ROOT or e.is_directory;

// A start is met before a link to the same cluster. But the link is right if it gives its file just the clusters that
// it lacks, and they suit that file better. An unowned chain that fits is the better repair.
constraint file_in_file "{path(e)} starts inside {path(other)}":
    for other in entries, chain(other).end == joined, chain(other).len > 0, not other.is_directory,
        let c = FAT[chain(other).last], let e = chain.owner(c), defined(e), e != ROOT, e.first == c, not e.is_directory
    => not holds(chain(e).end == stop and chain(other).len + chain(e).len == needed(other)
        and (ends_in(other, chain(e).last) or c == chain(other).last + 1)
        and not (chain(e).len == needed(e) and ends_in(e, chain(e).last))
        and not exists(h in stray_heads, stray(h).len == needed(e)));

constraint root_chain "the root directory's chain {chain_fault(ROOT)}":
    for WIDTH == 32, ROOT in folders => chain(ROOT).end == stop;

fn is_unfinished(e: Slot) = WAS_IN_USE and chain(e).len > needed(e) and chain(e).end != joined
    and not e.is_directory and not e.is_volume and not starts_with_dot(e.first);

pending constraint unfinished_file "{path(e)} has more clusters than its size of {e.size} needs":
    for e in entries => not is_unfinished(e);

// A crash in the midst of a rename leaves both entries. They are one file, which keeps the name that is found first.
fn is_second_name(e: Slot) = WAS_IN_USE and chain(e).end == joined and holds({
    let other = chain.owner(e.first);
    other != ROOT and other.first == e.first and other.size == e.size and other.is_directory == e.is_directory
        and other.whole[13..18] == e.whole[13..18] and not exists(h in stray_heads, fits(e, h), confirms(e, h))
});

pending constraint unfinished_rename "{path(e)} is a second entry of {path(chain.owner(e.first))}":
    for e in entries => not is_second_name(e);

// After a power cut, an entry and its data may be on the disk while no table has its links. Most files lie in
// consecutive clusters. Where the rest of the chain did reach a table, it is an unowned one.
fn is_unlinked(c) = c in clusters and FAT[c] <= FORGOTTEN and SPARE[c] == FAT[c];
fn run_end(c, most) = min(n in c + 1..c + most + 1, n == c + most or not is_unlinked(n) or n in chain => n);
fn lacking(e: Slot) = needed(e) - chain(e).len;

fn resumes(h, missing) = h in stray_heads and not holds_slots(h)
    and (if stray(h).end == stop { stray(h).len == missing } else { stray(h).len <= missing });

// A wrong pointer can lead to what a deleted file left behind. Then the file's own rest is unowned.
fn is_misdirected(e: Slot) =
    exists(h in stray_heads, holds(stray(h).len == lacking(e) + 1 and ends_in(e, stray(h).last)));

// The cluster after the unlinked ones that go on with a file, and how many it still lacks there.
fn unlinked_end(e: Slot) = run_end(chain(e).last, lacking(e) + 1);
fn still_lacking(e: Slot) = lacking(e) + 1 - (unlinked_end(e) - chain(e).last);

fn goes_on_unlinked(e: Slot) = holds(not e.is_directory and e.size <= VOLUME and lacking(e) > 0
    and is_unlinked(chain(e).last) and not is_blank(chain(e).last)
    and if still_lacking(e) == 0 { not is_blank(unlinked_end(e) - 1) }
        else { resumes(unlinked_end(e), still_lacking(e)) });

fn is_borne_out(e: Slot) = e.size % CLUSTER != 0
    and ends_in(e, if still_lacking(e) == 0 { unlinked_end(e) - 1 } else { stray(unlinked_end(e)).last });

// The `if` keeps a search of all unowned chains from the many candidates that do not need it.
pending constraint unwritten_links "no table has the links of {path(e)} from cluster {chain(e).last} on":
    for e in entries, chain(e).end != stop
    => if goes_on_unlinked(e) { not is_borne_out(e) or is_misdirected(e) } else { true };

constraint unlinked_file "no table has the links of {path(e)} from cluster {chain(e).last} on":
    for e in entries, chain(e).end != stop
    => if goes_on_unlinked(e) { is_borne_out(e) or is_misdirected(e) } else { true };

constraint chain_ends "the chain of {path(e)} {chain_fault(e)}": for e in entries => chain(e).end == stop;

// A link that `overrun` has cut must not come back, or the two repairs would take turns for ever.
fn goes_on_in_spare(e: Slot) = holds({
    let next = SPARE[chain(e).last];
    next in stray_heads and not (e.is_directory and (starts_with_dot(next) or looks_like_data(next)))
});

constraint folder_tail "{path(e)} goes on in the second table only":
    for e in entries, TABLES_DIFFER, is_folder(e) => not goes_on_in_spare(e);

fn is_dot_named(s: Slot, name: bytes) = s.name == name and s.is_directory;
fn starts_with_dots(e: Slot) = is_dot_named(dot(e, 0), DOT) and is_dot_named(dot(e, 1), DOT_DOT);

// Making a file of it would seem to cost nothing, and would take its entries away.
fn is_unwritten(d: Slot) = holds(is_blank(d.first)) and not exists(h in stray_folders, fits(d, h));
fn is_surely_folder(e: Slot) = starts_with_dot(e.first) or is_unwritten(e)
    or exists(h in stray_folders, parent_link(h) == e.first)
    or exists((e, at, n) in areas, s in Slot[n] @ at, s in entries, oddities(s) == 0);
fn is_in_the_way(s: Slot) = s in entries and s.mark != '.' and oddities(s) < 2;

constraint lost_dots "{path(e)} has lost its . or .. entry":
    for e in entries, e.is_directory, is_folder(e), not starts_with_dots(e)
    => is_in_the_way(dot(e, 0)) or is_in_the_way(dot(e, 1)) or not is_surely_folder(e);

constraint dot_entries "{path(e)} does not start with its . and .. entries":
    for e in entries, e.is_directory, is_folder(e) => starts_with_dots(e);

constraint folder_entry "{path(e)} is marked as a folder, but has a size or no cluster":
    for e in entries, e.is_directory => e.size == 0 and e.first != 0;

constraint volume_entry "{path(e)} is marked as the volume label, but is a file or folder":
    for e in entries, e.is_volume => e.first == 0 and not e.is_directory and parent(e) == ROOT;

// Calling it a folder does not excuse a size.
constraint file_length "{path(e)} has a size of {e.size}, but a chain of {several(chain(e).len)}":
    for e in entries, not e.is_directory or e.size != 0 => chain(e).len == needed(e) or is_unfinished(e);

// The name of its . entry stands for a folder, so that it is known again under another entry.
view contents(e: Slot) {
    for not is_folder(e), (i, c) in chain(e), i * CLUSTER < e.size, is_allocated(c) => (c, CLUSTER);
    for is_folder(e), starts_with_dot(e.first) => (e.first, 11);
}

asset "{path(e)}": for e in entries, not is_second_name(e)
    => size (if is_folder(e) { CLUSTER } else { e.size }) named (e.name, has_long_name(e))
    holds for (c, length) in contents(e) => cluster(c)[0..length];

// Evidence: what the clusters themselves say.

fn ends_in(e: Slot, c) = {
    let used = (e.size - 1) % CLUSTER + 1;
    cluster(c)[used - 1] != 0 and all(i in used..CLUSTER => cluster(c)[i] == 0)
};

// A chain that seems unowned may belong to a file in a folder that is lost.
fn is_unclaimed(h) = h in stray_heads and size(stray_folders) == 0 and size(stray_tails) == 0;

// After a crash, a blank folder is a new one, and an unowned folder beside it is another.
fn is_new_folder(d: Slot) = WAS_IN_USE and holds(is_blank(d.first));

fn fits(e: Slot, h) =
    if e.is_directory { starts_with_dot(h) and parent_link(h) == link_to(parent(e)) and not is_new_folder(e) }
    else { is_unclaimed(h) and stray(h).len == needed(e) };

// A length alone may be chance. A chain goes under a file's name unasked only if its data ends with the size too.
fn confirms(e: Slot, h) = e.is_directory or holds(stray(h).end == stop and ends_in(e, stray(h).last));

// Among many unowned chains, one of the right length proves nothing.
fn few_strays() = size(stray_heads) <= 64;

fn is_full(c) = beside(first_slot(c), CLUSTER / 32 - 1).mark != UNUSED;

// Dot entries

fn dot(d: Slot, n) = beside(first_slot(d.first), n);
fn link_to(d: Slot) = if d == ROOT { 0 } else { d.first };

fn has_dots(e: Slot) = is_folder(e) and holds(dot(e, 0).name == DOT and dot(e, 1).name == DOT_DOT);

external dot_target "the . entry of {path(e)} points elsewhere":
    for e in entries, e.is_directory, has_dots(e) => dot(e, 0).first = e.first;
// Some writers give the cluster of a FAT32 root in place of 0, and readers take that.
fn names_root_cluster(e: Slot) = WIDTH == 32 and parent(e) == ROOT and dot(e, 1).first == B.root_cluster;

constraint dot_dot_target "the .. entry of {path(e)} does not point to its parent":
    for e in entries, e.is_directory, has_dots(e) => dot(e, 1).first == link_to(parent(e)) or names_root_cluster(e);
note external dot_dot_root "the .. entry of {path(e)} gives the root's cluster in place of 0":
    for e in entries, e.is_directory, has_dots(e), names_root_cluster(e) => dot(e, 1).first = 0;
external dot_kind "a dot entry of {path(e)} has impossible attributes":
    for e in entries, e.is_directory, has_dots(e), n in 0..2, dot(e, n).is_volume => dot(e, n).attributes = 0x10;
external dot_name_flag "a dot entry of {path(e)} says that it has only a long name":
    for e in entries, e.is_directory, has_dots(e), n in 0..2 => dot(e, n).has_no_short_name = false;
external dot_size "a dot entry of {path(e)} has a size":
    for e in entries, e.is_directory, has_dots(e), n in 0..2 => dot(e, n).size = 0;
