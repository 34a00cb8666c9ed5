// Repairs for ../boot.dsl.

// Boot loaders often change only the first copy, so its code stays if it has any.
action restore_primary() {
    if has_boot_marks() { PRIMARY.parameters = B.parameters; }
    else { PRIMARY.whole = B.whole; }
}

repair primary_boot
    mend "take it from the backup" likely "the image bears the backup out" {
        if not is_usable(PRIMARY) or finds_folder(B) or cluster_size(PRIMARY) == CLUSTER { restore_primary(); }
    }
    mend "take it from the backup" guess "no folder shows which size of cluster is right" { restore_primary(); };

repair media mend "take it from the table" likely "no contents depend on it"
    { B.media = if is_media(FAT[0] & 0xFF) { FAT[0] & 0xFF } else { 0xF8 }; };

repair info_place mend "name the usual sector if it is there, and else none" likely "no contents depend on it"
    { B.info_sector = int(RESERVED > 1 and (Info @ SECTOR).lead == INFO_LEAD); };

repair backup_place mend "name the usual sector if it is there, and else none" likely "no contents depend on it"
    { B.backup_sector = if RESERVED > 6 and holds(is_boot(Boot @ 6 * SECTOR)) { 6 } else { 0 }; };
