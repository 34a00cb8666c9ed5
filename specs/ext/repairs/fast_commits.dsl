// Repairs for ../fast_commits.dsl. Counts, checksums, quota and indexes follow in later rounds.

action note_lost_writes() { J.error = WRITES_LOST; seal_journal(); }

repair lost_fast_commits discard "go on without them" { note_lost_writes(); };

repair fast_blocks mend "mark them" likely "they were committed" {
    let d = descriptor(g);
    let is_new = not has_block_bitmap(g);
    d.blocks_uninit = false;
    for (k, first, bits) in words_of(g), let more = sum(c in first..first + bits, c in promised => 1 << (c - first)),
        is_new or more != 0, let old = if is_new { right_word(first, bits) } else { bitmap_word(d.block_bitmap, k) }
    { bitmap_word(d.block_bitmap, k) = old | more; }
};

repair fast_unlink mend "remove the entry" likely "that was committed" { unlink(e); };

// The list of orphans runs through their times of deletion.
repair fast_deletion mend "delete it" likely "that was committed"
    { if i in orphans { inode(i).links = 0; } else { delete(i); } };

// A logged map leads to nodes that were never written, and a logged directory to entries that were not.
action write_inode(i, r: InodeRecord) {
    let n = inode(i);
    let next_orphan = if i in orphans { n.deleted_at } else { 0 };
    let is_new = is_reborn(i);
    let has_new_map = is_new or not has_map(n) or n.has_extents != r.copy.has_extents;
    let sectors = if is_new { 0 } else { int(n.sectors) };
    if is_new { new_inode(i, 0); }
    span(address(n), 0x28) = r.whole[0..0x28];
    span(address(n) + 0x64, len(r.whole) - 0x64) = r.whole[0x64..len(r.whole)];
    n.deleted_at = next_orphan;
    n.sectors = sectors;
    if n.kind == Directory {
        empty_map(n);
        n.size = 0;
        n.is_indexed = false;
        if holds(has_inner_list(n)) { word(inner_list(n) - 4) = 0; }
        add_directory_block(i, 0);
    } else if not has_map(n) {
        n.map = r.copy.map;
    } else if has_new_map {
        fill(n.map, 0);
        if n.has_extents { start_node(root_node(n), 4, 0); }
    }
}

// The block count is worked out afresh: the old one would call the freed blocks lost.
action write_ranges(i, n: Inode) {
    let born = birth(i);
    for (i, place, commit, logical, blocks_long, start, unwritten) in fast_ranges, commit >= born rank k by (place) {
        n.sectors = 0;
        unmap_range(n, logical, logical + blocks_long);
        if start != 0 { map_range(n, logical, start, blocks_long, unwritten); }
    }
}

// The record is spent, so that this mend is taken even if the inode was up to date.
repair fast_inode
    mend "write it" likely "that was committed" {
        if r.copy.kind != Directory or is_reborn(i) { write_inode(i, r); }
        if r.copy.kind == Regular and has_map(inode(i)) { write_ranges(i, inode(i)); }
        r.change = Pad;
    }
    discard "go on without that" { note_lost_writes(); };

// Moves the entries of a directory out of its inode.
action unfold(d) {
    let n = inode(d);
    let c = take free_clusters;
    let at = (c << CLUSTER_SHIFT) * BLOCK;
    let rest = inline_rest(n).value_size;
    fill(span(at, BLOCK), 0);
    write_dots(d, at, word(address(n.map)), at + 24);
    span(at + 24, 56) = n.map[4..60];
    span(at + 80, rest) = span(inner_list(n) + inline_rest(n).value_offset, rest);
    end_record(max(e in tiled(at, at + 80 + rest) => e), at + BLOCK - TAIL);
    if CHECKSUMS { span(at + BLOCK - TAIL, 8) = TAIL_MARK; }
    empty_map(n);
    n.size = 0;
    map_block(n, 0, at / BLOCK);
}

// The sets do not show this round's blocks, so only the last one is asked for room.
fn last_room(d, needed) = {
    let logical = size_in_blocks(inode(d)) - 1;
    let at = block_of(inode(d), logical) * BLOCK;
    min(not is_index_block(inode(d), logical, at), e in tiled(at, at + BLOCK - TAIL), is_record(e, at + BLOCK - TAIL),
        record_end(e) - spare_start(d, e) >= needed, logical != 0 or spare_start(d, e) >= at + 24 => e)
};

repair fast_link
    mend "enter it" likely "that was committed" {
        let d = r.parent;
        need(inode(d).kind == Directory and inode(d).links > 0 and not inode(d).is_encrypted and inode(i).links > 0);
        if inode(d).is_inline { unfold(d); }
        if not defined(last_room(d, room_for(len(r.name)))) { add_directory_block(d, size_in_blocks(inode(d))); }
        let host = last_room(d, room_for(len(r.name)));
        let e = Entry @ spare_start(d, host);
        split_record(host, address(e));
        write_entry(e, i, ENTRY_KINDS[inode(i).kind], len(r.name));
        name(e) = r.name;
    }
    discard "go on without that" { note_lost_writes(); };

repair fast_commits mend "close the log" likely "they are applied" { close_log(); seal_journal(); };
