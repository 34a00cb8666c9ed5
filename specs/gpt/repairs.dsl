// Hints for repairs.

fn is_harmless(sector) = shows_entry(sector) or is_blank(sector, TABLE_SECTORS);

fn is_own(sector, table, room) =
    room == TABLE_SECTORS or is_sound(sector) and header(sector).table == table or is_harmless(table);

// A boot loader that was written over the table goes on behind it.
fn has_loader() = {
    let end = PRIMARY_TABLE + TABLE_SECTORS;
    let last = span((end - 1) * SECTOR, SECTOR);
    not is_blank(end, 1) and not is_allotted(end * SECTOR, (end + 1) * SECTOR)
        and not is_zero(last) and last != span((TABLE + TABLE_SECTORS - 1) * SECTOR, SECTOR)
};

fn has_other_backup() = not is_own_backup()
    and exists((start, _, _) in last_partitions(), not exists(k in used, entry(k).first * SECTOR == start));

fn may_write_primary() = is_own(1, PRIMARY_TABLE, H.first_usable - 2) and not IS_TAKEN_OVER and not has_loader();
fn may_write_backup() = is_own(END, BACKUP_TABLE, END - H.last_usable - 1) and not has_other_backup();

action seal(h: Header) { h.checksum = checksum_over(h, h.length); }

action write_header(sector, other, table) {
    let h = header(sector);
    if address(h) != address(H) {
        fill(bytes[SECTOR] @ address(h), 0);
        (bytes[H.length] @ address(h)) = bytes[H.length] @ address(H);
    }
    h.magic = "EFI PART";
    h.this = sector;
    h.other = other;
    h.table = table;
    seal(h);
}

repair primary_table
    mend "copy the table in sector {TABLE}" proven "its checksum matches" {
        need(may_write_primary());
        table_at(H, PRIMARY_TABLE) = good_table();
    }
    discard "copy the table in sector {TABLE} over what lies there, which may be a boot loader or a file" {
        need(not may_write_primary());
        table_at(H, PRIMARY_TABLE) = good_table();
    };

repair backup_table
    mend "copy the table in sector {TABLE}" proven "its checksum matches" {
        need(may_write_backup());
        table_at(H, BACKUP_TABLE) = good_table();
    }
    discard "copy the table in sector {TABLE} over what lies there, which may be an earlier table" {
        need(not may_write_backup());
        table_at(H, BACKUP_TABLE) = good_table();
    };

repair primary_header
    mend "write it again, from the header in sector {H.this}" likely "that one's checksum matches" {
        need(not IS_TAKEN_OVER);
        write_header(1, BACKUP_SECTOR, PRIMARY_TABLE);
    }
    discard "write it over what the disk now starts with" { write_header(1, BACKUP_SECTOR, PRIMARY_TABLE); };

repair backup_header mend "write it again, from the header in sector {H.this}" likely "that one's checksum matches" {
    write_header(END, 1, BACKUP_TABLE);
};

fn last_table() = END - TABLE_SECTORS;
// On a disk that has grown only a little, the new place overlaps the old one.
fn is_vacant() = is_blank(last_table(), TABLE_SECTORS + 1)
    or has_last_table(SECTOR) and header(END).table <= last_table() and not has_other_backup()
    or holds(is_backup(BACKUP_SECTOR) and BACKUP_SECTOR in last_table()..END and BACKUP.table <= last_table()
        and is_blank(BACKUP_SECTOR + 1, END - BACKUP_SECTOR));

action move_backup() {
    need(H.first_usable <= last_table() and all(k in 0..H.entries, entry(k).is_partition
        => entry(k).last < last_table()));
    // Left in place, it would be found again after later changes.
    if is_backup(BACKUP_SECTOR) { fill(bytes[SECTOR] @ address(BACKUP), 0); }
    H.last_usable = last_table() - 1;
    H.other = END;
    seal(H);
    table_at(H, last_table()) = good_table();
    write_header(END, 1, last_table());
}

// The backup takes the last sectors of a partition that was cut. Its volume is then made to fit what is left.
action end_early(e: Entry) {
    need(e.first < last_table());
    e.last = last_table() - 1;
    seal_table();
    move_backup();
}

repair inside
    discard "erase it, since none of it is left" {
        need(entry(k).first >= last_table());
        fill(bytes[H.entry_size] @ address(entry(k)), 0);
        seal_table();
    }
    mend "end it with the disk" likely "what it holds ends before that, or is made to fit"
    { need(can_fit(entry(k).first * SECTOR, last_table() * SECTOR)); end_early(entry(k)); }
    discard "make the image long enough, with zeros in place of what is missing" {
        let start = entry(k).first * SECTOR;
        need(starts_volume(start) and not can_fit(start, last_table() * SECTOR) and not has_vhd_footer());
        resize((BACKUP_SECTOR + 1) * SECTOR);
    }
    discard "end it with the disk" { end_early(entry(k)); };

repair outgrown mend "let it reach that far" likely "no other partition lies there"
    { entry(n - 1).last = ceil_div(end, SECTOR) - 1; seal_table(); };

repair backup_place
    mend "move the backup to the end" likely "nothing else lies there" { need(is_vacant()); move_backup(); }
    discard "move the backup over the last {TABLE_SECTORS + 1} sectors, which are not blank" { move_backup(); };

repair hybrid
    mend "erase it" likely "it does not lie on the disk" { need(is_junk(s)); fill(s.whole, 0); }
    discard "erase it" { fill(s.whole, 0); };

repair protective mend "write one" likely "every GPT has one" {
    let s = mbr().slots[min(k in 0..4, let s = mbr().slots[k], not is_hybrid(s)
        => k + (if s.start == 1 { 0 } else if s.kind == PROTECTIVE { 4 } else { 8 })) % 4];
    if s.start != 1 and s.kind != PROTECTIVE { s.whole = "\0\0\x02\0\0\xFF\xFF\xFF\0\0\0\0\0\0\0\0"; }
    s.kind = PROTECTIVE;
    s.start = 1;
    s.sectors = protected_sectors();
};

repair spare_slot mend "erase it" likely "no partition lies behind it" { fill(s.whole, 0); };
