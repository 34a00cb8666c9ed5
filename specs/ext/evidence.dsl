// Whose a block or a name is. Only repairs ask this, of what is already known to be damaged.

// Without a journal, a crash leaves bitmaps, counts and names behind the inodes, or ahead of them.
const CRASHED = not S.is_unmounted and not S.has_journal;

// Whether the same people may read both.
fn have_same_readers(a: Inode, b: Inode) = a.user == b.user and a.group == b.group and (a.mode ^ b.mode) & 0x24 == 0;

// The files that may have lost blocks. If the inode of one is gone, nobody knows who could read it.
set bereft: inodes;
rule for size(strays) > 0, i in miscounted => i in bereft;
rule for size(strays) > 0, i in wild => i in bereft;
rule for (i, _) in astray => i in bereft;

// Whether an unowned block may go to this file for no better reason than its place.
fn may_adopt(i) = not CRASHED and size(missed) + size(junk) == 0
    and all(j in bereft, j in regular => have_same_readers(inode(i), inode(j)) or i in directories);
fn is_only_loser(i) = all(j in bereft => j == i);

// Most writers fill the rest of the last block with zeros.
fn unpadded(b) = max(k in 0..BLOCK, block(b)[k] != 0 => k + 1) ?? BLOCK;
fn ends_file(n: Inode, logical, b) = holds(logical == size_in_blocks(n) - 1 and unpadded(b) == n.size % BLOCK);

fn continues(n: Inode, logical, b) = holds(logical > 0 and block_of(n, logical - 1) + 1 == b);
fn leads_to(n: Inode, logical, b) = holds(block_of(n, logical) == b);

// Whether the contents of some blocks show that they belong at this place in this file.
fn shows_owner(i, n: Inode, logical, b, blocks_long) = holds(
    if n.kind != Directory { ends_file(n, logical + blocks_long - 1, b + blocks_long - 1) }
    else if logical == 0 { is_own_dot(i, b * BLOCK) }
    else { CHECKSUMS and stored_leaf_sum(b * BLOCK) == leaf_checksum(i, b * BLOCK) });

// Or they fill a gap between two of its blocks.
fn is_own_run(i, n: Inode, logical, b, blocks_long) = shows_owner(i, n, logical, b, blocks_long)
    or continues(n, logical, b) and leads_to(n, logical + blocks_long, b + blocks_long);

// How much speaks for a file's claim to some blocks, from 0 to 15. With 4, nothing does.
const UNSUPPORTED = 4;
fn support(i, n: Inode, logical, b, blocks_long, slot) = UNSUPPORTED
    + 4 * int(shows_owner(i, n, logical, b, blocks_long)) + 4 * int(is_confirmed(i, slot))
    + int(continues(n, logical, b) or leads_to(n, logical + blocks_long, b + blocks_long)
        or follows_neighbour(i, logical, b, blocks_long))
    + (if n.kind == Directory { if holds(suits(i, logical, b)) { 2 } else { -2 } } else { 0 })
    - 2 * int(not CRASHED and not (is_marked(b) and is_marked(b + blocks_long - 1)));

// The same for a block of its map.
fn limb_support(i, n: Inode, b, slot) = UNSUPPORTED + 2 * int(not i in miscounted)
    + 4 * int(is_confirmed(i, b * BLOCK + 12)) + int(not n.has_extents and holds(word(slot - 4) + 1 == b));

// A name that is found again may be a stale one, whose inode is now somebody else's. The administrator's folders
// often hold other people's files.
fn may_name(d, i) = holds(inode(d).user == inode(i).user or inode(d).user == 0 and inode(i).mode & 0x2D == 0);

// Where the journal has lost transactions, the latest copy of an inode may be of an earlier file with that number.
// The copies of directories show whether a name was made after it.

relation old_leaves(block: int, transaction: int, source: int);
rule for size(old_copies) > 0, (.at, .logical) in areas, logical >= 0, let b = at / BLOCK, (b, t, source) in old_copies,
    tiles(source, source + BLOCK) => (b, t, source) in old_leaves;

relation old_names(inode: int, transaction: int, source: int, entry: Entry);
rule for (_, t, source) in old_leaves, e in tiled(source, source + BLOCK), is_name(e, source + BLOCK),
    not e.inode in files or e.inode in unnamed => (e.inode, t, source, e) in old_names;

// The entry is, or was, in block `b`.
fn is_younger_than_copy(e: Entry, b) = holds({
    let i = e.inode;
    let copied = max((address(inode(i)) / BLOCK, t, _) in old_copies => t);
    not exists((i, t, _, other) in old_names, t <= copied => name(other) == name(e))
        and exists((b, _, source) in old_leaves
            => not exists((i, _, source, other) in old_names => name(other) == name(e)))
});
fn is_later_name(e: Entry, b) = e.inode in unnamed
    and holds(span(address(inode(e.inode)), 128) == span(address(logged_inode(e.inode)), 128))
    and is_younger_than_copy(e, b);
