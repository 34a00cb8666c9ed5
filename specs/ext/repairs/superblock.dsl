// Repairs for ../superblock.dsl.

repair revision mend "raise the revision" likely "only later ones have features"
    { S.revision = 1; S.first_inode = 11; S.inode_size = 128; outdate_backups(); };

repair feature_mix mend "keep those that the layout depends on" likely "no contents depend on the others" {
    S.uninit_bg = S.uninit_bg and not CHECKSUMS;
    S.csum_seed = S.csum_seed and CHECKSUMS;
    S.extents = S.extents or WIDE or BIGALLOC;
    S.casefold = S.casefold and S.encoding != 0;
    S.resize_inode = S.resize_inode and not S.meta_bg;
    outdate_backups();
};

repair spare_descriptors
    mend "take the resize inode back into use" likely "the backup has it"
    { need(BACKUP.resize_inode and not S.meta_bg); S.resize_inode = true; }
    mend "free them" likely "only a resize would use them" { S.spare_descriptors = 0; outdate_backups(); };

repair kept_blocks mend "keep a twentieth" likely "no contents depend on it"
        { S.kept_low = BLOCKS / 20 & U32; S.kept_high = BLOCKS / 20 >> 32; };

action release_guard() {
    GUARD.sequence = GUARD_IDLE;
    if CHECKSUMS { GUARD.checksum = crc32c(SEED, GUARD.body); }
}

repair guard_block
    mend "write a new one" likely "its block is allocated, and has no other owner" {
        need(S.mmp_block in strays);
        fill(GUARD.body, 0);
        GUARD.magic = GUARD_MAGIC;
        GUARD.interval = max(S.mmp_interval, 5);
        release_guard();
    }
    mend "turn the protection off" likely "it was never set up"
    { need(S.mmp_block == 0); S.mmp = false; outdate_backups(); }
    discard "turn the protection off" { S.mmp = false; outdate_backups(); S.mmp_block = 0; };
