// Repairs for ../salvage.dsl.

repair taken_target mend "point to that file" guess "two flipped bits explain it" { e.inode = j; };

repair wrong_target
    mend "point to the inode that has no name" likely "no other one fits"
        { need(CHECKSUMS or size(unnamed) == 1 or not e.inode in inodes); e.inode = i; }
    mend "point to the inode that has no name" guess "their numbers are one bit apart" { e.inode = i; };

repair foreign_name discard "remove the entry" { unlink(e); };

// It is emptied, since it may list blocks beyond this stretch.
action reuse_table(n: Inode, logical, b) {
    let top = address(n.map) + (if logical < first_below(1) { 48 } else { 52 });
    let slot = if word(top) == 0 or logical < first_below(1) { top }
        else { slot_below(top, (logical - first_below(1)) / POINTERS) };
    if word(slot) == 0 { fill(block(b), 0); word(slot) = b; }
}

// Its owner and mode are gone, so only the administrator may read it.
action make_file(i, start, end) {
    let n = inode(i);
    new_inode(i, 0x8180);
    for EXTENTS, b in start..end, b == start or holds_names(b - 1), not holds_names(b),
        let blocks_long = (min(x in b..end, holds_names(x) => x) ?? end) - b {
        add_extent(n, int(n.size) / BLOCK, b, blocks_long);
        n.size = n.size + blocks_long * BLOCK;
        n.sectors = n.sectors + blocks_long * (BLOCK / 512);
    }
    for not EXTENTS, b in start..end, not holds_names(b) {
        n.sectors = n.sectors + BLOCK / 512;
        if not is_table(b) or n.size < 12 * BLOCK { map_block(n, int(n.size) / BLOCK, b); }
        else { reuse_table(n, int(n.size) / BLOCK, b); }
    }
    n.size = n.size - BLOCK + unpadded(end - 1);
}

repair erased_file
    mend "make a new one around the unowned blocks that fit" guess "they lie where its neighbours leave room"
    { make_file(i, start, end); };

fn is_given_back(b, end) = exists((.inode = i, .start) in pieces, start in b..end, is_rebuilt(i));

repair unowned_data
    rescue "keep it as a file" guess "whose it was is not known" {
        need(not is_given_back(b, end));
        let i = take free_inodes;
        make_file(i, start, 1 + max(x in start..end, is_lost_data(x) => x));
        inode(i).generation = RESCUED;
    }
    discard "free them" { need(not is_given_back(b, end)); for x in b..end { mark(x, 0); } };

repair dangling_entry
    rescue "remove the entry" likely "a crash cut its file's creation or deletion short" { need(CRASHED); unlink(e); }
    discard "give it up" likely "no inode fits it" { unlink(e); };

repair logged_name mend "enter it again" likely "it is the latest copy, and the inode lacks a name"
    { add_entry(d, e.inode, e.kind, name(e)); };
