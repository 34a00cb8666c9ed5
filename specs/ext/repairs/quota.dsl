// Repairs for ../quota.dsl.

action drop_quota(owner) {
    delete(quota_file(owner));
    if owner == Owner.User { S.user_quota = 0; } else if owner == Owner.Group { S.group_quota = 0; }
    else { S.project_quota = 0; }
    S.quota = S.user_quota | S.group_quota | S.project_quota != 0;
    outdate_backups();
}

const WEEK = 7 * 24 * 3600;
action start_quota_file(owner) {
    let n = inode(quota_file(owner));
    new_inode(quota_file(owner), 0x8180);
    for k in 0..ceil_div(2048, BLOCK) { add_block(n, k); fill(block(block_of(n, k)), 0); }
    n.size = 2048;
    let header = quota_header(owner);
    header.magic = quota_magic(owner);
    header.version = 1;
    header.blocks = 2;
    for seconds in header.grace { seconds = WEEK; }
}

// A new block at the end of the file.
action add_quota_block(owner, slot) {
    let n = inode(quota_file(owner));
    let k = quota_header(owner).blocks;
    let size = n.size;
    if not defined(quota_at(owner, k)) { add_block(n, k * 1024 / BLOCK); }
    fill(span(quota_at(owner, k), 1024), 0);
    n.size = max(size, (k + 1) * 1024);
    quota_header(owner).blocks = k + 1;
    word(slot) = k;
}

repair quota_file
    mend "rewrite its header" likely "the rest of it is sound" {
        let header = quota_header(owner);
        need(quota_file(owner) in live and not has_quota_header(owner)
            and (header.magic == quota_magic(owner) or header.version == 1));
        header.magic = quota_magic(owner);
        header.version = 1;
        header.blocks = int(inode(quota_file(owner)).size) / 1024;
        header.first_free = 0;
        header.first_with_room = 0;
    }
    discard "start it afresh, without its limits" { start_quota_file(owner); }
    discard "turn these quotas off, with their limits" { drop_quota(owner); };

repair project_file discard "turn these quotas off, with their limits"
    { S.project_quota = 0; S.quota = S.user_quota | S.group_quota != 0; outdate_backups(); };

repair quota_record mend "add one" likely "usage is recomputed" {
    for level in 0..3
    { if word(quota_slot(owner, id, level)) == 0 { add_quota_block(owner, quota_slot(owner, id, level)); } }
    let slot = quota_slot(owner, id, 3);
    if not (word(slot) != 0 and (Usage @ quota_at(owner, word(slot)) + 16).id == id
        and (Usage @ quota_at(owner, word(slot)) + 16).inodes > 0) {
        add_quota_block(owner, slot);
        let at = quota_at(owner, word(slot));
        (u16le @ at + 8) = 1;
        (Usage @ at + 16).id = id;
        (Usage @ at + 16).inodes = 1;
    }
};

repair quota_bytes mend "add it up" likely "it follows from the files" { u.bytes = bytes_of(owner, id); };

repair quota_inodes mend "count them" likely "it follows from the files" { u.inodes = counted; };
