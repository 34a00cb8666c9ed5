// Repairs for ../orphans.dsl.

repair orphan mend "finish that" likely "the kernel would" {
    if n.links == 0 { delete(i); }
    else { n.deleted_at = 0; n.sectors = 0; truncate(i, n, ceil_div(int(n.size), BLOCK) ?? NO_LIMIT); }
    S.first_orphan = 0;
};

repair orphan_value mend "delete it too" likely "the kernel would" { delete(v); };

repair orphans_listed mend "empty it" likely "its orphans are released" {
    for b in orphan_blocks() { fill(span(b * BLOCK, BLOCK - 8), 0); }
    S.orphan_present = false;
};

repair orphan_list mend "empty the list" likely "it leads to no file" { S.first_orphan = 0; };

repair orphan_file mend "keep orphans in a list from now on" likely "it holds nothing of the user's" {
    if (ORPHAN_FILE in live or is_erased(S.orphan_inode)) and not S.orphan_inode in named { delete(S.orphan_inode); }
    S.orphan_file = false;
    S.orphan_inode = 0;
    outdate_backups();
};

repair orphan_block mend "empty it" likely "it is not in use"
    { fill(block(b), 0); word((b + 1) * BLOCK - 8) = ORPHAN_MAGIC; };
