// The tree of names: each file has one, each directory exactly one, and all hang from the root.

set named: inodes repeated named_again;
rule for (_, e) in entries(), e.inode in inodes => e.inode in named;

relation subdirectories(parent: inodes, child: inodes, entry: Entry);
rule for (d, e) in entries(), not is_plain_entry(e), e.inode in directories => (d, e.inode, e) in subdirectories;

relation hard_links(inode: int, entry: Entry, directory: int);
rule for size(named_again) > 0, (d, e) in entries(), e.inode in named_again => (e.inode, e, d) in hard_links;

set unnamed: inodes;
rule for i in files, not i in named, i != ROOT, i != JOURNAL, not i in values => i in unnamed;

set rooted: inodes;
rule for ROOT in directories => ROOT in rooted;
rule for d in directories, d in unnamed => d in rooted;
rule for d in rooted, (d, below, _) in subdirectories => below in rooted;

// Only messages ask this, so it is worked out only for them.
relation places(int, int, int, int, int, int);
rule for (d, at, length, logical) in areas, p in steps(q in at..at + length
    => if is_record(Entry @ q, at + length) { record_end(Entry @ q) } else { undefined }),
    is_name(Entry @ p, at + length) => (word(p), p, d, at, length, logical) in places;

fn parent_of(d) = min((parent, d, _) in subdirectories => parent);
// A folder without a name is shown where a fix and an extraction put it.
label entry_path(d, e: Entry) = cat(if d == ROOT { "" } else if d in unnamed { "/lost+found/#{d}" } else { path(d) },
    "/", if d in encrypted { "(encrypted inode {e.inode})" } else { cat(name(e)) });
label path(i) =
    if i == ROOT { "/" }
    else if i in directories and i in rooted and i in
    named and not i in named_again { entry_path(parent_of(i), min((_, i, e) in subdirectories => e)) }
    else if i in named and not i in directories { file_path(min((i, p, _, _, _, _) in places => p), i) }
    else if i == JOURNAL { "the journal" }
    else if i in unnamed { if i in directories { "directory {i}" } else { "file {i}" } }
    else { "inode {i}" };
label file_path(p, i) = entry_path(min((i, p, d, _, _, _) in places => d), Entry @ p);

fn parent_slot(d) = if inode(d).is_inline { address(inode(d).map) }
    else { record_end(Entry @ block_of(inode(d), 0) * BLOCK) };

stage "root";

constraint root "the root directory is missing": for has_table(0) => ROOT in directories;

// Of several entries for one directory, that in the parent which it names itself is kept.
fn is_kept(parent, d, e: Entry) = d != ROOT and d != parent and (not d in named_again
    or e == min((other, d, kept) in subdirectories, other != d, holds(word(parent_slot(d)) == other) => kept)
    ?? min((other, d, kept) in subdirectories, other != d => kept));

constraint directory_link "{entry_path(parent, e)} is a second name for a directory":
    for (parent, d, e) in subdirectories, e.inode == d => is_kept(parent, d, e);

constraint encryption_policy "{entry_path(d, e)} is not encrypted as its directory is":
    for d in encrypted, e in entries_of(d), e.inode in files, not is_device(inode(e.inode))
    => inode(e.inode).is_encrypted and holds(policy(e.inode, inode(e.inode)) == policy(d, inode(d)));

stage "duplicates";

unique duplicate_name "{entry_path(d, e)} has the name of another entry": for (d, e) in entries() => (d, name(e));

stage "cases";

unique duplicate_letters "{entry_path(d, e)} differs from another entry only in case":
    for d in casefolded, e in entries_of(d), is_utf8(name(e))
    => (d, [b in name(e) => lower_case(b)]);

stage "hashes";

constraint misfiled_name "the index of {path(d)} does not lead to all of its names": for d in misfiled => false;

stage "loops";

// Following parents from a directory that does not hang from anything ends in a circle. Its least member is cut loose.
fn leads_circle(d) = parent_of(d) > d and fold(p = parent_of(d), _ in 0..size(directories) - size(rooted)
    => if p <= d { p } else { parent_of(p) }) == d;

constraint directory_loop "{path(d)} is its own ancestor": for d in directories, not d in rooted, d in named
    => not holds(leads_circle(d));

// lost+found

set found_entries: Entry;
rule for e in entries_of(ROOT), name(e) == "lost+found" => e in found_entries;
fn can_hold_orphans(d) = d in directories and not inode(d).is_encrypted and not inode(d).is_inline;
fn found() = min(e in found_entries, can_hold_orphans(e.inode) => e.inode);

stage "lost+found";

constraint unfit_lost_found "/lost+found is not a plain directory":
    for size(unnamed) > 0, e in found_entries => can_hold_orphans(e.inode);

note constraint lost_found "/lost+found is missing": not ROOT in directories or size(found_entries) > 0;

stage "lost names";

// The names in a block that nothing owns go back to the one directory that lacks blocks, or else to lost+found.
fn holds_lost_names(b) = tiles(b * BLOCK, (b + 1) * BLOCK) and not is_dot(Entry @ b * BLOCK)
    and exists(e in tiled(b * BLOCK, (b + 1) * BLOCK) => e.inode in unnamed)
    and not exists(e in tiled(b * BLOCK, (b + 1) * BLOCK) => e.inode in named and e.inode in live);

constraint lost_names "block {b} holds the names of files that have none":
    for size(unnamed) > 0, defined(found()), b in strays => not holds_lost_names(b);

stage "unnamed files";

constraint unnamed_file "{path(i)} has no name": for i in unnamed => false;

// Only now, since the old blocks may hold lost names in their slack. Two directories may still be getting names.
pending constraint missing_index "{path(d)} is without its index":
    for d in unusual, d in directories, let n = inode(d), size(unnamed) == 0 or d != ROOT and not holds(d == found())
    => n.fragment != AWAITS_INDEX;

// A directory, the place of its parent's number, and that number.
relation dot_dots(directory: int, slot: int, parent: int);
rule for (d, at, _, 0) in areas, has_dots(d, at), let slot = record_end(Entry @ at)
    => (d, slot, word(slot)) in dot_dots;
rule for S.inline_data, d in directories, inode(d).is_inline => (d, parent_slot(d), word(parent_slot(d))) in dot_dots;

external parent "the .. entry of {path(d)} does not point to its parent":
    for (d, slot, said) in dot_dots, d == ROOT or d in named and not d in named_again,
        let parent = if d == ROOT { ROOT } else { parent_of(d) }, said != parent
    => word(slot) = parent;

stage "surplus names";

label names(i) = join((i, e, d) in hard_links => cat(" ", entry_path(d, e)));
constraint surplus_name "one file has more names than it counts:{names(i)}":
    for i in named_again, i in files, not i in directories, not CRASHED => inode(i).links >= names_of(i);

// Link counts. A directory with too many to count has 1, and keeps it when they become fewer.

const MOST_LINKS = 65000;
fn directory_links(d) = 2 + count((.parent = d) in subdirectories);

set linked: inodes;
rule for (i, n) in used_inodes(), n.links > 1 and (n.kind != Directory or is_system(i)) => i in linked;
rule for i in named_again, i in live => i in linked;

external file_links "{path(i)} has the wrong link count":
    for i in linked, let n = inode(i), i in named and not i in directories and n.links > 0
    => n.links = if i in named_again { names_of(i) } else { 1 };
external directory_links "{path(d)} has the wrong link count":
    for d in directories, let n = inode(d), not (n.links == 1 and n.is_indexed and S.dir_nlink)
    => n.links = if directory_links(d) > MOST_LINKS { 1 } else { directory_links(d) };
external dir_nlink "{path(d)} needs the dir_nlink feature":
    for not S.dir_nlink, d in directories, directory_links(d) > MOST_LINKS => S.dir_nlink = true;
external value_flag "{path(i)} is marked as an attribute's value, but has a name":
    for i in unusual, let n = inode(i), n.is_value, i in named, not i in values => n.is_value = false;
