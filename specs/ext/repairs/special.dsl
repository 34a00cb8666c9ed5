// Repairs for ../special.dsl.

repair bad_block_inode
    mend "clear the fields that it has no use for" likely "its pointers are sound" {
        let n = inode(BAD_BLOCKS);
        need(has_only_pointers(n) and n.sectors > 0);
        n.mode = 0; n.user = 0; n.group = 0; n.links = 0; n.flags = 0; n.attributes_low = 0;
    }
    mend "empty it" likely "no allocated block lacks an owner" { need(size(strays) == 0); wipe(inode(BAD_BLOCKS)); }
    discard "empty it, and forget which blocks are bad" { wipe(inode(BAD_BLOCKS)); };

repair reserved_inode
    mend "make it a regular file" likely "the superblock names it"
    { need(is_role(i) and n.links > 0 and n.size > 0); n.kind = Kind.Regular; }
    mend "clear it" likely "nothing uses it" { wipe(n); };

repair resize_inode mend "rebuild it" likely "it follows from the geometry" {
    let table = if is_usable(RESIZE_TABLE) and not cluster_of(RESIZE_TABLE) in shared { RESIZE_TABLE } else { 0 };
    new_inode(RESIZE, 0x8180);
    fill(RESIZER.map, 0);
    RESIZER.has_extents = false;
    RESIZER.size = RESIZE_SIZE;
    RESIZER.sectors = resize_sectors();
    if table != 0 { pointer(RESIZER, 13) = table; } else { add_table(address(RESIZER.map) + 52); }
    for slot in 0..POINTERS { word(pointer(RESIZER, 13) * BLOCK + 4 * slot) = listed_spare(slot); }
    S.large_file = S.large_file or RESIZE_SIZE >= 1 << 31;
};

repair resize_backups mend "rewrite it" likely "it follows from the geometry" {
    fill(span(at, BLOCK), 0);
    for (place, offset) in backup_order { word(at + 4 * place) = (spare_block(k) + offset) & U32; }
};
