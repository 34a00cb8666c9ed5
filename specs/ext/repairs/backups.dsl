// Repairs for ../backups.dsl.

repair backup_descriptors mend "copy them" likely "the primary ones are repaired" {
    for g in described(host), let copy = descriptor_in(host, g) {
        span(address(copy), DESCRIPTOR) = span(address(descriptor(g)), DESCRIPTOR);
        if LAZY { copy.checksum = descriptor_checksum(copy, g); }
    }
};

// A backup never says that the volume is clean, since its counts go stale.
repair backup_superblock mend "copy it" likely "the primary one is repaired" {
    copy.whole = S.whole;
    fill((Memo @ address(copy) + address(MEMO) - address(S)).whole, 0);
    copy.group = min(g, 0xFFFF);
    copy.is_unmounted = false;
    copy.needs_recovery = false;
    if CHECKSUMS { copy.checksum = super_checksum(copy); }
};

repair backups_due mend "they are up to date now" likely "each was compared"
    { fill(MEMO.whole, 0); seal_superblock(); };
