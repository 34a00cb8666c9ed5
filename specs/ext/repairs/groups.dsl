// Repairs for ../groups.dsl.

fn is_vacant(g, b, n) = may_hold(g, b, n) and not exists(x in b..b + n, x in fixed)
    and not exists(c in cluster_of(b)..cluster_after(b, n), c in claimed);

// With flex_bg any group will do. The sets do not yet show what this round has placed, so it stays below that.
fn least_placed() = min(h in groups, (at, n) in fixtures(h), n > 0, not at in fixed => at) ?? BLOCKS;
fn vacancy(g, n) = min(b in group_start(g)..group_end(g), is_vacant(g, b, n) => b)
    ?? max(FLEX_BG, b in 0..least_placed() - n + 1, not cluster_of(b) in claimed, is_vacant(g, b, n) => b);

// Formatters put the three one after another, or each behind that of the group before.
fn usual_table(g) = min(
    k in 0..4,
    let b = if k == 0 { descriptor(g).inode_bitmap + 1 } else if k == 1 { descriptor(g - 1).table + TABLE_BLOCKS }
        else if k == 2 { descriptor(g + 1).table - TABLE_BLOCKS } else { header_end(g) + 2 },
    holds(is_vacant(g, b, TABLE_BLOCKS) and looks_like_table(b)) => k << 48 | b) & low_bits(48);

// A formatter lays the journal down in one piece. Left unowned, its copies would pass for lost names and data.
fn journal_span(b) = {
    let length = (Journal @ b * BLOCK).blocks;
    length + (if EXTENTS { 0 } else { ceil_div(length - 12, POINTERS) + int(length > first_below(1)) })
};
fn stray_journal() = min(b in strays, let log = Journal @ b * BLOCK, log.header.magic == LOG_MAGIC,
    log.header.kind == Logged.Super, log.block_size == BLOCK, log.blocks in SHORTEST_LOG..LONGEST + 1,
    all(x in b..b + journal_span(b) => is_usable(x) and not cluster_of(x) in claimed) => b);

action adopt_journal(b) {
    let n = inode(8);
    new_inode(8, 0x8180);
    if EXTENTS { add_extent(n, 0, b, journal_span(b)); } else {
        point_from(address(n.map), b, 13);
        if journal_span(b) > first_below(1) + 1 { pointer(n, 13) = b + first_below(1) + 1; }
    }
    n.size = (Journal @ b * BLOCK).blocks * BLOCK;
    n.sectors = journal_span(b) * (BLOCK / 512);
    S.has_journal = true;
    S.journal_inode = 8;
}

// The seed of the hashes is lost too.
repair made_up_superblock discard "go on with a new one for {BLOCKS} blocks; see to its UUID in /etc/fstab" {
    origin_mark() = 0;
    S.encrypt = exists(i in unusual => inode(i).is_encrypted);
    S.ea_inode = exists(i in unusual => inode(i).is_value);
    S.casefold = exists(d in indexed => inode(d).is_casefolded) or size(casefolded) > 0;
    S.encoding = int(S.casefold);
    S.read_only = S.read_only | int(exists(i in regular => inode(i).has_verity)) << 15;
    if not S.has_journal and defined(stray_journal()) { adopt_journal(stray_journal()); }
    for d in indexed { drop_index(inode(d)); }
    outdate_backups();
};

action place_table(d: Group, b) { d.table = b; outdate_backups(); }
action place_block_bitmap(d: Group, b) { d.block_bitmap = b; outdate_backups(); }
action place_inode_bitmap(d: Group, b) { d.inode_bitmap = b; outdate_backups(); }

repair unexpected_log
    mend "start the journal afresh" likely "nothing was committed" { need(COMMITTED == 0); replay(); }
    discard "replay them over whatever was written since" { replay(); };

repair lost_writes discard "go on without them" { J.error = 0; seal_journal(); };

// Without checksums, files do not show their numbers. A table in its own group starts where inodes do.
fn first_inodes(g) = min(not FLEX_BG, b in header_end(g)..group_end(g), holds_inodes(b), is_vacant(g, b, TABLE_BLOCKS),
    may_be_table(g, b) => b);

repair moved_table mend "point to it" likely "the inodes there show their numbers" { place_table(d, b); };

repair table_place
    mend "point to the blocks that hold its inodes" likely "those show their numbers"
        { place_table(d, found_table(g)); }
    mend "point to the first unowned blocks that hold inodes" guess "the table may start with unused ones" {
        need(not holds(first_inodes(g) - usual_table(g) in 0..TABLE_BLOCKS));
        place_table(d, first_inodes(g));
    }
    mend "point to the table in its usual place" likely "those blocks are unowned, and read as inodes"
    { place_table(d, usual_table(g)); }
    discard "give up every file whose inode was in it, numbers {first_inode_of(g)} to {first_inode_of(g + 1) - 1}" {
        // The files of a table that is found in this round own nothing yet.
        need(not exists(h in tableless, h != g, defined(found_table(h)), not found_table(h) in fixed));
        place_table(d, vacancy(g, TABLE_BLOCKS));
        fill(span(d.table * BLOCK, TABLE_BLOCKS * BLOCK), 0);
    };

// With flex_bg, the block bitmaps of several groups come first, then as many inode bitmaps, then the tables.
fn flex_bitmap(g, row) = {
    let first = header_end(flex_leader(g));
    let room = int(descriptor(flex_leader(g)).table) - first;
    if FLEX_BG and room % 2 == 0 and room / 2 in g % FLEX_GROUPS + 1..FLEX_GROUPS + 1
        { first + row * room / 2 + g % FLEX_GROUPS }
    else { undefined }
};

repair block_bitmap_place
    mend "point to the bitmap in its usual place" likely "nothing else lies there"
        { need(is_vacant(g, flex_bitmap(g, 0), 1)); place_block_bitmap(d, flex_bitmap(g, 0)); }
    mend "point to the bitmap in its usual place" likely "nothing else lies there" {
        let b = min(d.inode_bitmap, d.table - 1) - 1;
        need(is_vacant(g, b, 1));
        place_block_bitmap(d, b);
    }
    mend "give it a free block" likely "its bits are recomputed"
    { place_block_bitmap(d, vacancy(g, 1)); fill(block(d.block_bitmap), 0); };

repair inode_bitmap_place
    mend "point to the bitmap in its usual place" likely "nothing else lies there"
        { need(is_vacant(g, flex_bitmap(g, 1), 1)); place_inode_bitmap(d, flex_bitmap(g, 1)); }
    mend "point to the bitmap in its usual place" likely "nothing else lies there" {
        need(is_vacant(g, d.block_bitmap + 1, 1));
        place_inode_bitmap(d, d.block_bitmap + 1);
    }
    mend "give it a free block" likely "its bits are recomputed"
    { place_inode_bitmap(d, vacancy(g, 1)); fill(block(d.inode_bitmap), 0); };

// With checksums, every inode that has a right one is of this file system.
action uncover(i) {
    let g = group_of(i);
    let first = g * GROUP_INODES + 1;
    move_mark(g, 1 - first + if CHECKSUMS { max(j in i..first + GROUP_INODES, seems_live(j) => j) } else { i });
}

repair unused_mark mend "move the mark" likely "that hides no inode" { move_mark(g, below_mark(g)); };

repair needless_mark mend "clear the marks" likely "nothing reads them"
    { d.unused = 0; d.inodes_uninit = false; d.blocks_uninit = false; };

repair wiped_start discard
    "give up the root directory and every file with an inode from {FIRST_INODE} to {last}, and free their blocks"
        { word(at) = word(at) | RESERVED_BITS; };

repair hidden_inode mend "move the mark" likely "the inode is sound" { uncover(i); };

repair hidden_file mend "move the mark" likely "the inode is sound" { uncover(e.inode); };
