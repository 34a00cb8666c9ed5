// Repairs for ../cuts.dsl.

// The block count goes down by as much, so that it still shows any other loss.
action unmap_cut(i, n: Inode) {
    for (i, logical, blocks_long, _) in cut_runs {
        unmap_range(n, logical, logical + blocks_long);
        n.sectors = if BIGALLOC or n.counts_blocks { 0 } else { max(int(n.sectors) - blocks_long * (BLOCK / 512), 0) };
    }
}

repair cut_file
    mend "do without them" likely "they held nothing of the user's"
        { need(not exists((i, _, _, 1) in cut_runs)); unmap_cut(i, inode(i)); }
    discard "leave holes there" { unmap_cut(i, inode(i)); };

repair cut_inode discard "remove the entry" { unlink(e); };

repair cut_group mend "free them" likely "nothing uses them"
    { for (at, n) in places_of(d), b in at..at + n, b in strays { mark(b, 0); } };

repair cut_noted mend "go on without them" likely "the files that lay there are listed" { note_cut(0, 0); };
