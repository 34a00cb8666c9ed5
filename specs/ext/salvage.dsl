// Entries that have lost their inodes, and inodes that have lost their data. What they led to is often still there.

stage "targets";

fn is_confirmed_entry(d, e: Entry) =
    CHECKSUMS and { let at = address(e) & ~(BLOCK - 1); stored_leaf_sum(at) == leaf_checksum(d, at) };
fn agrees(d, e: Entry, i) =
    (e.kind == 0 or e.kind == entry_kind(i)) and (not i in directories or holds(word(parent_slot(i)) == d));
fn resembles(i, stored) = is_one_bit_from(i, stored) or not stored in inodes and (i ^ stored) & 0xFFFF == 0;
fn is_surplus(i) = not i in files or i == ROOT
    or i in named_again and (i in directories or inode(i).links < names_of(i));

// An inode that the bitmap calls allocated is the entry's own, whatever has become of it. So may be one that it calls
// free, unless the bitmaps are whole, and recent enough to know of the nameless inode.
fn was_never_used(stored, nameless) = not stored in inodes or stored in files
    or is_inode_marked(nameless) and has_whole_inode_bitmap(group_of(stored))
    and has_whole_inode_bitmap(group_of(nameless));

// Among several nameless inodes, one is often a bit away from any given number by chance. So a number that could be
// right counts as damaged only if no file was ever deleted there, and if such damage explains half of the lost names.
fn may_be_chance(stored) = stored in inodes and (holds(inode(stored).deleted_at != 0)
    or size(unnamed) > 2 * count(i in unnamed, exists((other, _) in dead_names => resembles(i, other))));

// A number that no inode has may be one bit from a file whose own entry is the one that strayed from the nameless inode.
view near_files(stored) { for not stored in inodes, k in 0..32, stored ^ 1 << k in regular => stored ^ 1 << k; }
constraint taken_target "{entry_path(d, e)} points one bit away from {path(j)}, whose name may be another file's":
    for size(unnamed) == 1, not CRASHED, (d, e) in entries(), not is_plain_entry(e), j in near_files(e.inode),
        not is_confirmed_entry(d, e), i in unnamed, agrees(d, e, j)
    => resembles(i, e.inode) or not is_one_bit_from(i, j);

constraint wrong_target "{entry_path(d, e)} points away from its inode":
    for size(unnamed) in 1..65, (d, at, length, _) in areas, e in tiled(at, at + length), is_record(e, at + length),
        e.name_length > 0,
        not is_dot(e) and not is_dot_dot(e), is_surplus(e.inode), e.inode in files or not is_inode_marked(e.inode),
            not is_confirmed_entry(d, e),
        i in unnamed, lacks_name(i), agrees(d, e, i)
    => not (if CHECKSUMS and length == BLOCK - TAIL {
            stored_leaf_sum(at) == crc32c(inode_seed(d, inode(d)), span(at, address(e) - at), le32(i),
                span(address(e) + 4, at + length - address(e) - 4))
        } else {
            (may_name(d, i) or resembles(i, e.inode)) and not CRASHED and was_never_used(e.inode, i)
            and if size(unnamed) > 1 { e.inode != 0 and not e.inode in files and resembles(i, e.inode)
                and count(j in unnamed, resembles(j, e.inode)) == 1 and not may_be_chance(e.inode) }
            else { (not e.inode in inodes or is_one_bit_from(i, e.inode) or e.inode in files)
                and (e.inode != 0 or address(e) != at)
                and (not e.inode in files or holds(word(record_end(e)) == i + 1) or names_of(e.inode) == 0) }
        });

// An entry that damage has changed, or that was found again, may lead to another's file. The link count tells.
fn names_of(i) = count((.inode = i) in hard_links);
fn is_at_home(d, i) = holds(inode(d).user == inode(i).user);

constraint foreign_name "{entry_path(d, e)} is a name that its file does not count, in somebody else's folder":
    for (i, e, d) in hard_links, i in files, not i in directories, e.inode == i, inode(i).links < names_of(i),
        not CRASHED
    => is_at_home(d, i) or inode(d).user == 0 and not exists((i, _, other) in hard_links, is_at_home(other, i));

// Files that were written one after another lie one after another. So the erased inodes between two that have blocks
// had the blocks between theirs, and each ended in a block that is padded with zeros.

const NEAR = 64;
fn has_blocks(i) =
    holds(i >= FIRST_INODE and not is_past_mark(i) and inode(i).links > 0 and has_map(inode(i)) and inode(i).size > 0);
fn neighbour_before(i) = max(j in i - NEAR..i, has_blocks(j) => j) ?? i - 1;
fn neighbour_behind(i) =
    min(j in i + 1..i + NEAR + 1, has_blocks(j) => j) ?? 1 + max(j in i..i + NEAR, j == i or j in missed => j);

set erased: inodes;
rule for i in missed, not i - 1 in missed, not all(j in i..i + NEAR + 1 => j in missed),
    j in neighbour_before(i) + 1..neighbour_behind(i), is_erased(j),
    not exists((j, kind) in dead_names, kind > 1) => j in erased;

// After a power cut, the bitmap may be as stale as the inode.
fn is_loose(b) = is_usable(b) and not cluster_of(b) in claimed and (b in strays or not is_blank(b));
fn holds_names(b) = tiles(b * BLOCK, (b + 1) * BLOCK - TAIL) or tiles(b * BLOCK, (b + 1) * BLOCK);
fn is_table(b) = not EXTENTS and word(b * BLOCK) == b + 1;
fn is_lost_data(b) = is_loose(b) and not holds_names(b) and not is_table(b);
fn is_padded(b) = (u16le @ (b + 1) * BLOCK - 2) == 0;

// Directories grow between files. Most files are short.
fn first_owned(b, limit) =
    min(x in b..limit, not x in strays, not (is_loose(x) or is_usable(x) and holds_names(x)) => x);
fn loose_end(b, limit) =
    first_owned(b, min(b + 16, limit)) ?? first_owned(b, min(b + 512, limit)) ?? first_owned(b, limit) ?? limit;

fn block_after(n: Inode) = block_of(n, if n.kind == Directory { 0 } else { size_in_blocks(n) - 1 }) + 1;

// Files that grew side by side do not, so the inodes nearby must bear it out.
fn lie_in_order(i) = sum(j in i - NEAR..i + NEAR, has_blocks(j), has_blocks(j - 1)
    => if holds(block_of(inode(j), 0) - block_after(inode(j - 1)) in 0..2) { 1 } else { -4 }) > 0;

fn lost_start(after, next, is_alone: bool) =
    min(b in after..(first_owned(after, after + 4) ?? after + 4), is_lost_data(b) => b)
    ?? max(b in stray_heads, holds(b < next and next - 1 in strays) or is_alone and size(stray_heads) == 1 => b);
fn lost_end(start, next) = 1 + max(b in start..loose_end(start, if holds(next - start in 1..LONGEST) { next }
    else { start + LONGEST }), is_lost_data(b) => b);

// A row of erased inodes, and the unowned blocks that lie where its neighbours leave room.
relation gaps(before: int, behind: int, start: int, end: int, heirs: int);
rule for not BIGALLOC, not CRASHED, i in erased, not i - 1 in erased, lie_in_order(i),
    let before = neighbour_before(i), let behind = neighbour_behind(i),
    let after = block_after(inode(before)), let next = block_of(inode(behind), 0),
    let start = lost_start(after, next, max(size(erased), size(missed)) < behind - before), defined(start),
    let end = lost_end(start, next), defined(end), let heirs = count(j in before + 1..behind, j in erased),
    holds(heirs == 1 + count(b in start..end - 1, is_padded(b), is_lost_data(b))
        or heirs == 1 and all(b in start..end => is_marked(b)))
    => (before, behind, start, end, heirs) in gaps;

// The blocks of such a gap at which a file starts.
relation cuts(before: int, block: int);
rule for (.before, .start) in gaps => (before, start) in cuts;
rule for (.before, .start, .end, .heirs) in gaps, heirs > 1, b in start..end - 1, is_padded(b), is_lost_data(b)
    => (before, min(x in b + 1..min(b + 4, end), is_lost_data(x) => x) ?? min(x in b + 1..end, is_lost_data(x) => x))
        in cuts;

// The first piece goes to the first inode, and so on.
relation pieces(inode: int, start: int, end: int);
rule for (.before, .behind, .end) in gaps, (before, start) in cuts,
    let place = count((before, other) in cuts, other < start),
    i in before + 1 + place..behind, i in erased, count(j in before + 1..i, j in erased) == place,
    let next = min((before, other) in cuts, other > start => other) ?? end
    => (i, start, 1 + (if is_lost_data(next - 1) { next - 1 } else { max(b in start..next, is_lost_data(b) => b) }))
        in pieces;

stage "dangling entries";

constraint erased_file "the inode of {path(i)} is gone, but its data is not":
    for (i, start, end) in pieces => not is_erased(i);

fn lacks_data(i) = i in regular and has_map(inode(i)) and holds(missing_blocks(i, inode(i)) > 0)
    and sum((_, _, blocks_long, _, _) in runs(i, inode(i)) => blocks_long) < size_in_blocks(inode(i));

set holed: inodes;
rule for i in miscounted, lacks_data(i) => i in holed;

// The generation of a file that is made of unowned data. No old name is its own.
const RESCUED = 0x44435352;

fn first_data(b, end) = min(x in b..end, not is_blank(x), is_lost_data(x) => x);

// Where no file has lost anything, it is the bitmap that is wrong.
constraint unowned_data "blocks {b} to {end - 1} hold data that some file has lost":
    for size(strays) > 0, size(missed) > 0 or size(holed) > 0, b in stray_heads, let end = b + stray_run(b),
        let start = first_data(b, min(b + 4, end)) ?? first_data(b, end)
    => not defined(start);

// The sets do not yet show what this round has done.
fn is_rebuilt(i) = holds(i in FIRST_INODE..INODES + 1 and not i in live and not i in junk and not is_past_mark(i)
    and inode(i).links > 0);

relation dangling(inode: int, directory: int, entry: Entry);
rule for (d, e) in entries(), not is_plain_entry(e), not e.inode in files => (e.inode, d, e) in dangling;

constraint dangling_entry "{entry_path(d, e)} is only a name, since inode {e.inode} holds no file":
    for (_, d, e) in dangling => e.inode == 0 or is_rebuilt(e.inode);

constraint logged_name "{entry_path(d, e)} is gone, but the journal has a copy of its entry":
    for size(old_copies) > 0, (d, at, length, logical) in areas, logical >= 0, not stores_hashes(d), let old =
        latest_copy(at / BLOCK),
        defined(old), e in tiled(old, old + length), is_name(e, old + length), lacks_name(e.inode),
        may_name(d, e.inode), not is_later_name(e, at / BLOCK)
    => not agrees(d, e, e.inode) or exists(other in entries_of(d), other.inode == e.inode => name(other) == name(e));
