// Chains that are allocated but that nothing owns. They become files and folders in FOUND.000.

option free_lost "free lost chains in place of keeping them";

set unowned: clusters;
set lost: clusters;
set forgotten: clusters;
set followers: clusters;
set stray_heads: clusters;

rule for c in clusters, FAT[c] != FREE, FAT[c] != BAD, not c in chain => c in unowned;
rule for c in unowned, not is_forgotten(c) => c in lost;
rule for c in unowned, is_forgotten(c) => c in forgotten;
rule for c in lost, FAT[c] in lost => FAT[c] in followers;
rule for c in lost, not c in followers => c in stray_heads;

// Folders, and the later parts of folders. Without dot entries only flawless slots count: text can pass
// for damaged ones.
set stray_folders: clusters;
set stray_tails: clusters;

fn is_plain(s: Slot) = s.mark == DELETED or s.attributes == LONG
    or if s.mark == UNUSED { s.attributes == 0 and s.size == 0 } else { oddities(s) == 0 };
fn has_plain_slots(c) = all(s in Slot[16] @ cluster_at(c) => is_plain(s))
    and exists(s in Slot[16] @ cluster_at(c), not is_free(s), not is_long(s));

rule for h in stray_heads, starts_with_dot(h) => h in stray_folders;
rule for h in stray_heads, not starts_with_dot(h), has_plain_slots(h) => h in stray_tails;

fn holds_slots(h) = h in stray_folders or h in stray_tails;

walk stray(clusters) over c in clusters step FAT[c] until FAT[c] >= LAST;
rule for h in stray_heads => stray(h) from h;

// Erased flash reads as end marks.
fn is_erased(c) = FAT[c] == END and SPARE[c] == FREE and not c in followers and all(b in cluster(c) => b == 0);

constraint lost_junk "unowned cluster {c} has a link that the second table does not confirm":
    for c in clusters, TABLES_DIFFER, c in lost => FAT[c] == SPARE[c] or is_likely(FAT[c], c) and not is_erased(c)
        or SPARE[c] == FREE and FAT[c] in lost and WAS_IN_USE;

pending constraint unlinked_rest "no table has the links of the unowned chain from cluster {c + 1} on":
    for c in lost, FAT[c] == c + 1, is_unlinked(c + 1), not c + 1 in chain => is_blank(c + 1);

constraint lost_link "unowned cluster {c} links to {FAT[c]}, which is not part of its chain":
    for c in lost => FAT[c] >= LAST or FAT[c] in lost;

constraint stray_ends "the unowned chain at cluster {h} runs in a circle or into another":
    for h in stray_heads => stray(h).end == stop;

// A circle has no head, but one of its links must go down.
constraint lost_circle "unowned cluster {c} is part of a circle": for c in lost, not c in stray => FAT[c] > c;

// An entry that is marked free may still describe its chain. One whose clusters another file took over must
// not hide any of that file's bytes. And a file that was deleted on purpose, just before a crash, stays deleted.
fn was_deleted(s: Slot) = s.mark == DELETED and not s.is_directory and not has_long_name(s)
    and (WAS_IN_USE or s.size % CLUSTER == 0 or holds(before(s).attributes == LONG));

relation former_entries(head: int, slot: Slot);
rule for size(stray_heads) > 0, (d, at, n) in areas, s in Slot[n] @ at, is_free(s), s.attributes != LONG,
    s.first in stray_heads, not was_deleted(s), let h = s.first,
    holds(if s.is_directory { starts_with_dot(h) and parent_link(h) == link_to(d) }
        else { stray(h).end == stop and stray(h).len == needed(s) and ends_in(s, stray(h).last) })
    => (h, s) in former_entries;

constraint freed_entry "the entry of the chain at cluster {h} is marked as free":
    for h in stray_heads => size(h.former_entries) != 1;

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
    => not defined(free_slot(d));

constraint lost_folder "nothing owns the folder at cluster {h}":
    for h in stray_heads, h in stray_folders, not is_below_stray(h) => h in chain;
constraint lost_subfolder "nothing owns the folder at cluster {h}, nor its parent":
    for h in stray_heads, h in stray_folders => h in chain;

// Last, since the entries in those folders know better where their files end.
constraint forgotten_link "no table has the link of unowned cluster {c}":
    for c in forgotten => size(stray_folders) + size(stray_tails) > 0;

pending constraint lost_chain "nothing owns the chain of {several(stray(h).len)} at cluster {h}":
    for h in stray_heads, not free_lost, size(forgotten) == 0, not holds_slots(h) => h in chain;
pending constraint unwanted_chain "nothing owns the chain of {several(stray(h).len)} at cluster {h}":
    for h in stray_heads, free_lost, size(forgotten) == 0, not holds_slots(h) => h in chain;

asset "the unowned data at cluster {h}": for h in stray_heads, is_allocated(h), not holds_slots(h)
    => size stray(h).len * CLUSTER holds for c in stray(h), c in lost, is_allocated(c) => cluster(c);
