// Repairs for ../groups.dsl.

fn is_vacant(g, b, n) = may_hold(g, b, n) and not exists(x in b..b + n, x in fixed)
    and not exists(c in cluster_of(b)..cluster_after(b, n), c in claimed);
fn vacancy(g, n) = min(b in group_start(g)..group_end(g), is_vacant(g, b, n) => b);

// Formatters put the three one after another, or each behind that of the group before.
fn usual_table(g) = min(
    k in 0..4,
    let b = if k == 0 { descriptor(g).inode_bitmap + 1 } else if k == 1 { descriptor(g - 1).table + TABLE_BLOCKS }
        else if k == 2 { descriptor(g + 1).table - TABLE_BLOCKS } else { header_end(g) + 2 },
    holds(is_vacant(g, b, TABLE_BLOCKS) and looks_like_table(b)) => k << 48 | b) & low_bits(48);

repair unexpected_log
    mend "start the journal afresh" likely "nothing was committed" { need(COMMITTED == 0); replay(); }
    discard "replay them over whatever was written since" { replay(); };

repair lost_writes discard "go on without them" { J.error = 0; seal_journal(); };

repair table_place
    mend "point to the table in its usual place" likely "those blocks are unowned, and read as inodes"
    { d.table = usual_table(g); }
    discard "start an empty table, and give up inodes {first_inode_of(g)} to {first_inode_of(g + 1) - 1}" {
        d.table = vacancy(g, TABLE_BLOCKS);
        fill(span(d.table * BLOCK, TABLE_BLOCKS * BLOCK), 0);
    };

repair block_bitmap_place
    mend "point to the bitmap in its usual place" likely "nothing else lies there" {
        let b = min(d.inode_bitmap, d.table - 1) - 1;
        need(is_vacant(g, b, 1));
        d.block_bitmap = b;
    }
    mend "give it a free block" likely "its bits are recomputed"
    { d.block_bitmap = vacancy(g, 1); fill(block(d.block_bitmap), 0); };

repair inode_bitmap_place
    mend "point to the bitmap in its usual place" likely "nothing else lies there" {
        need(is_vacant(g, d.block_bitmap + 1, 1));
        d.inode_bitmap = d.block_bitmap + 1;
    }
    mend "give it a free block" likely "its bits are recomputed"
    { d.inode_bitmap = vacancy(g, 1); fill(block(d.inode_bitmap), 0); };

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
