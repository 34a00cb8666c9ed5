// Repairs for ../inodes.dsl.

// The time tells it from an inode that damage has erased.
action delete(i) { wipe(inode(i)); if i >= FIRST_INODE { inode(i).deleted_at = NOW; } }

repair logged_inode
    discard "restore it without its name" likely "the copy is older than the name, and may be of an earlier file" {
        need(exists((i, _, e) in dangling => is_younger_than_copy(e, address(e) / BLOCK)));
        for (i, _, e) in dangling, is_younger_than_copy(e, address(e) / BLOCK) { unlink(e); }
        restore(i, old);
    }
    mend "restore it" likely "it is the latest copy, and its blocks are unowned"
        { need(not has_map(old) or has_no_blocks(old) or is_marked(block_of(old, 0))); restore(i, old); }
    mend "restore it" guess "the copy may be of an earlier file with that number" { restore(i, old); };

action restore(i, old: Inode) { reach_inode(i); span(address(inode(i)), INODE_SIZE) = span(address(old), INODE_SIZE); }

repair junk_inode discard "clear the inode" { wipe(inode(i)); };

repair unlinked_file mend "count its name" likely "it has no time of deletion" { n.links = 1; };

// The checksum of an index's root is short enough to be solved for the generation, which seeds the others.
action gather_leaves(d, n: Inode, at) {
    let list = index_list(at, 0);
    let has_index = n.fragment == AWAITS_INDEX;
    if has_index {
        n.generation = crc32c_before(stored_leaf_sum(at) ^ index_checksum(d, at, list), index_length(at, list) + 12);
    }
    let seal = seal_of(if has_index { leaf_checksum(d, at) } else { stored_leaf_sum(at) }, at);
    for (seal, b) in stray_leaves {
        map_block(n, size_in_blocks(n), b);
        n.sectors = n.size / 512;
    }
}

repair lost_directory rescue "make a new one for it, which only root may read"
    likely "the block names the inode, but not its owner or mode" {
        new_inode(d, if d == ROOT { 0x41ED } else { 0x41C0 });
        map_block(inode(d), 0, b);
        inode(d).links = 2;
        if is_index_root(d, b * BLOCK) { inode(d).fragment = AWAITS_INDEX; }
        if CHECKSUMS { gather_leaves(d, inode(d), b * BLOCK); }
    };

repair named_kind mend "give it the kind in its entry" likely "its contents agree" { n.kind = kind; };

repair hidden_directory mend "make it a directory" likely "its . entry names it" { n.kind = Kind.Directory; };

repair false_directory mend "make it a regular file" likely "it has one link and no dot entries"
    { n.kind = Kind.Regular; };

repair unknown_kind
    mend "make it a link" likely "it holds a target of its size"
    { need(has_no_blocks(n) and could_be(i, n, Kind.Link)); n.kind = Kind.Link; }
    mend "make it a regular file" guess "nothing shows what it was" { n.kind = Kind.Regular; };

repair extra_size mend "use the usual size" likely "nearly all inodes have it" { n.extra_size = 32; };

repair inline_flag
    mend "turn the feature on" likely "it has the attribute for inline data"
        { need(defined(inline_rest(n)) and not S.inline_data and not is_device(n)); S.inline_data = true;
            outdate_backups(); }
    mend "clear its extents flag" likely "it has the attribute for inline data"
        { need(defined(inline_rest(n)) and not has_root(n) and not is_device(n)); n.has_extents = false; }
    mend "give it the attribute that inline data needs" likely "its data fits in the inode" {
        need(S.inline_data and has_no_blocks(n) and not has_root(n) and not is_device(n) and n.size in 1..61);
        add_inline_rest(n);
    }
    mend "clear the flag" likely "it has blocks" { need(not has_no_blocks(n)); n.is_inline = false; }
    mend "clear the flag" guess "what the inode holds may be its data" { n.is_inline = false; };

repair hidden_inline mend "mark it" likely "it has the attribute for inline data" { n.is_inline = true; };

repair extents_flag mend "mark both" likely "the root is sound" { n.has_extents = true; S.extents = true; };

repair false_extents mend "clear the flag" likely "it reads well without" { n.has_extents = false; };

repair missing_policy
    mend "clear the flag" likely "the volume has no encryption" { need(not S.encrypt); n.is_encrypted = false; }
    mend "clear the flag" guess "its data may be encrypted" { n.is_encrypted = false; };

repair casefold_flag mend "clear the flag" likely "it has no effect here" { n.is_casefolded = false; };

repair index_flag
    mend "turn the feature on" likely "the backup has it" { need(BACKUP.dir_index); S.dir_index = true; }
    mend "clear the flag" likely "no data depends on it" { n.is_indexed = false; };

repair link_target
    mend "take the length of the target in the inode" likely "the target ends there" {
        need(n.is_inline or has_no_blocks(n) and not has_root(n));
        n.size = if n.is_inline { link_length(n) } else { target_length(n, n.map) };
        need(n.size > 0 and link_length(n) == n.size);
    }
    mend "take the length of the target in its block" likely "the target ends there" {
        need(not n.is_inline and is_usable(block_of(n, 0)));
        n.size = target_length(n, block(block_of(n, 0)));
        need(n.size >= 60);
    }
    discard "clear the inode" { delete(i); };
