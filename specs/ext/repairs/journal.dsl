// Repairs for ../journal.dsl.

// The kernel refuses a journal that has fewer than SHORTEST_LOG blocks beside those for fast commits.
// It takes 256 for those if the journal names no number.
fn fast_share(length) = if S.fast_commit { max(min(length / 65, length - SHORTEST_LOG), 0) } else { 0 };
action share_journal(j: Journal) {
    j.fast_blocks = fast_share(j.blocks);
    if S.fast_commit and j.fast_blocks == 0 { S.fast_commit = false; outdate_backups(); }
}

repair fast_room mend "keep fewer" likely "the log is empty" { share_journal(J); seal_journal(); };

// Old transactions must not pass for new ones, so each block of theirs loses its first word.
action format_journal() {
    let length = LOG.size / BLOCK;
    let j = Journal @ log_at(0);
    for k in 1..length, let at = log_at(k), word(at) != 0, is_log_head(at) or k >= length - fast_share(length)
        { word(at) = 0; }
    fill(j.whole, 0);
    j.header.magic = LOG_MAGIC;
    j.header.kind = Logged.Super;
    j.block_size = BLOCK;
    j.blocks = length;
    j.first = 1;
    j.transaction = 1;
    j.uuid = S.uuid;
    j.users = 1;
    share_journal(j);
}

repair journal_head
    mend "start it afresh" likely "it was empty" { need(not S.needs_recovery); format_journal(); }
    discard "start it afresh" { format_journal(); };

action copy_journal_map(n: Inode) {
    S.journal_map = n.map;
    S.journal_size_high = n.size_high;
    S.journal_size_low = n.size_low;
    outdate_backups();
}

action make_journal() {
    let n = inode(JOURNAL);
    let length = if BLOCKS < 32768 { SHORTEST_LOG } else { 4 * SHORTEST_LOG };
    new_inode(JOURNAL, 0x8180);
    for k in 0..length + (if S.fast_commit { length / 64 } else { 0 }) { add_block(n, k); }
    format_journal();
    copy_journal_map(n);
}

// Where there is no room for a new one. Its superblock is written afresh later.
action shorten_journal() {
    let length = first_hole(LOG, min(size_in_blocks(LOG), BLOCKS));
    need(JOURNAL in live and LOG.kind == Regular and length >= SHORTEST_LOG);
    truncate(JOURNAL, LOG, length);
    LOG.size = length * BLOCK;
    LOG.sectors = 0;
    copy_journal_map(LOG);
}
