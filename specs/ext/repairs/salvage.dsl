// Repairs for ../salvage.dsl.

repair wrong_target
    mend "point to the inode that has no name" likely "no other one fits"
        { need(CHECKSUMS or size(unnamed) == 1 or not e.inode in inodes); e.inode = i; }
    mend "point to the inode that has no name" guess "their numbers are one bit apart" { e.inode = i; };

repair foreign_name discard "remove the entry" { unlink(e); };

// Its owner and mode are gone, so only the administrator may read it.
action make_file(i, start, end) {
    let n = inode(i);
    new_inode(i, 0x8180);
    for b in start..end, not holds_names(b) {
        n.sectors = n.sectors + BLOCK / 512;
        if not is_table(b) or n.size < 12 * BLOCK { map_block(n, int(n.size) / BLOCK, b); }
        else if pointer(n, 13) == 0 { pointer(n, 12 + int(n.size > 12 * BLOCK)) = b; }
    }
    n.size = n.size - BLOCK + unpadded(end - 1);
}

repair erased_file
    mend "make a new one around the unowned blocks that fit" guess "they lie where its neighbours leave room" {
    make_file(i, start, if heirs == 1 { end } else { 1 + min(b in start..end, is_padded(b), is_lost_data(b) => b) });
};

repair unowned_data
    rescue "keep it as a file" guess "whose it was is not known" {
        let i = take free_inodes;
        make_file(i, start, 1 + max(x in start..b + stray_run(b), is_lost_data(x) => x));
        inode(i).generation = RESCUED;
    }
    discard "free them" { for x in b..b + stray_run(b) { mark(x, 0); } };

repair dangling_entry
    rescue "remove the entry" likely "a crash cut its file's creation or deletion short" { need(CRASHED); unlink(e); }
    discard "remove the entry" likely "no inode fits it" { unlink(e); };

repair logged_name mend "enter it again" likely "it is the latest copy, and the inode lacks a name"
    { add_entry(d, e.inode, e.kind, name(e)); };
