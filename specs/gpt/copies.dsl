// Both headers and both tables follow those that are believed.

fn good_table() = table_at(H, TABLE);

fn agrees(sector, other) = is_sound(sector) and holds({
    let h = header(sector);
    h.other == other and h.whole[8..16] == H.whole[8..16]
        and h.whole[40..72] == H.whole[40..72] and h.whole[80..92] == H.whole[80..92]
});

// Where a copy of the table belongs. Boot loaders often lie between a header and the usable sectors, and have then
// pushed the table aside. So without its header's word, a place must show that it is the table's, or be blank.

fn is_blank(sector, sectors) = all(word in u64le[sectors * SECTOR / 8] @ sector * SECTOR => word == 0);
fn shows_entry(sector) = exists(k in 0..H.entries, is_partition(entry(k)),
    let e = Entry @ sector * SECTOR + k * H.entry_size, e.guid == entry(k).guid, e.first == entry(k).first);
fn is_harmless(sector) = shows_entry(sector) or is_blank(sector, TABLE_SECTORS);

// It starts in `low..high + 1`, usually at one end, and is usually moved to the other.
fn place(sector, low, high, usual) = {
    let stated = header(sector).table;
    let shown = min(at in low..min(high + 1, low + 65536), shows_first_entry(at) => at);
    let moved = low + high - usual;
    if holds(stated in low..high + 1 and (is_sound(sector) or shows_entry(stated))) { stated }
    else if low == high or shows_entry(usual) { usual }
    else if shows_entry(moved) { moved }
    else if defined(shown) { shown }
    else if is_blank(usual, TABLE_SECTORS) or not is_blank(moved, TABLE_SECTORS) { usual }
    else { moved }
};
const FIRST_USED = min(k in 0..H.entries, is_partition(entry(k)) => k);
fn shows_first_entry(sector) =
    holds((bytes[48] @ sector * SECTOR + FIRST_USED * H.entry_size) == (bytes[48] @ address(entry(FIRST_USED))));

const PRIMARY_TABLE = place(1, 2, H.first_usable - TABLE_SECTORS, 2);
const BACKUP_TABLE = place(BACKUP_SECTOR, H.last_usable + 1, BACKUP_SECTOR - TABLE_SECTORS, BACKUP_SECTOR - TABLE_SECTORS);

fn is_own(sector, table, room) =
    room == TABLE_SECTORS or is_sound(sector) and header(sector).table == table or is_harmless(table);

// What else may lie where a copy belongs

// Only the backup is left, and the disk starts with something else. The partitions may be long gone.
const IS_TAKEN_OVER = not is_protected() and not has_gpt_magic() and not is_sound(1) and not shows_entry(PRIMARY_TABLE)
    and not is_blank(0, 2 + TABLE_SECTORS);

// A boot loader that was written over the table goes on behind it.
fn has_loader() = {
    let end = PRIMARY_TABLE + TABLE_SECTORS;
    let last = span((end - 1) * SECTOR, SECTOR);
    not is_blank(end, 1) and not is_allotted(end * SECTOR, (end + 1) * SECTOR)
        and not is_zero(last) and last != span((TABLE + TABLE_SECTORS - 1) * SECTOR, SECTOR)
};

fn is_own_backup() = BACKUP_SECTOR == END and header(END).guid == H.guid;
fn has_other_backup() = not is_own_backup()
    and exists((start, _) in last_partitions(), not exists(k in used, entry(k).first * SECTOR == start));

fn may_write_primary() = is_own(1, PRIMARY_TABLE, H.first_usable - 2) and not IS_TAKEN_OVER and not has_loader();
fn may_write_backup() = is_own(END, BACKUP_TABLE, END - H.last_usable - 1) and not has_other_backup();

// Counts these bytes as read. A repair needs consent to overwrite bytes that no check accounts for.
fn accounts_for(s: bytes) = defined(crc32(0, s));
fn whole_sector(sector) = span(sector * SECTOR, SECTOR);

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

fn is_right(sector, other, table) =
    accounts_for(whole_sector(sector))
        and agrees(sector, other) and header(sector).magic == "EFI PART" and header(sector).table == table;

// The tables come first: a sound header would vouch for the place that it was given.
stage "tables";

constraint primary_table "the primary table, in sector {PRIMARY_TABLE}, is damaged or out of date":
    table_at(H, PRIMARY_TABLE) == good_table()
    mend "copy the table in sector {TABLE}" proven "its checksum matches" {
        need(may_write_primary());
        table_at(H, PRIMARY_TABLE) = good_table();
    }
    discard "copy the table in sector {TABLE} over what lies there, which may be a boot loader or a file" {
        need(not may_write_primary());
        table_at(H, PRIMARY_TABLE) = good_table();
    };

constraint backup_table "the backup table, in sector {BACKUP_TABLE}, is damaged or out of date":
    for holds(BACKUP_SECTOR == END) => table_at(H, BACKUP_TABLE) == good_table()
    mend "copy the table in sector {TABLE}" proven "its checksum matches" {
        need(may_write_backup());
        table_at(H, BACKUP_TABLE) = good_table();
    }
    discard "copy the table in sector {TABLE} over what lies there, which may be an earlier table" {
        need(not may_write_backup());
        table_at(H, BACKUP_TABLE) = good_table();
    };

constraint primary_header "the primary header is damaged or out of date": is_right(1, BACKUP_SECTOR, PRIMARY_TABLE)
    mend "write it again, from the header in sector {H.this}" likely "that one's checksum matches" {
        need(not IS_TAKEN_OVER);
        write_header(1, BACKUP_SECTOR, PRIMARY_TABLE);
    }
    discard "write it over what the disk now starts with" { write_header(1, BACKUP_SECTOR, PRIMARY_TABLE); };

constraint backup_header "the backup header, in sector {END}, is damaged or out of date":
    for holds(BACKUP_SECTOR == END) => is_right(END, 1, BACKUP_TABLE)
    mend "write it again, from the header in sector {H.this}" likely "that one's checksum matches" {
        write_header(END, 1, BACKUP_TABLE);
    };

// By now the primary is right, and is the one that is believed.
stage "size of the disk";

fn new_table() = END - TABLE_SECTORS;
// On a disk that has grown only a little, the new place overlaps the old one.
fn is_vacant() = is_blank(new_table(), TABLE_SECTORS + 1)
    or has_last_table(SECTOR) and header(END).table <= new_table() and not has_other_backup()
    or holds(is_backup(BACKUP_SECTOR) and BACKUP_SECTOR in new_table()..END and BACKUP.table <= new_table()
        and is_blank(BACKUP_SECTOR + 1, END - BACKUP_SECTOR));

fn accounts_for_backup() = not is_backup(BACKUP_SECTOR)
    or accounts_for(whole_sector(BACKUP_SECTOR)) and accounts_for(table_at(H, BACKUP_TABLE));

action move_backup() {
    need(H.first_usable <= new_table() and all(k in used => entry(k).last < new_table()));
    // Left in place, it would be found again after later changes.
    if is_backup(BACKUP_SECTOR) { fill(bytes[SECTOR] @ address(BACKUP), 0); }
    H.last_usable = new_table() - 1;
    H.other = END;
    seal(H);
    table_at(H, new_table()) = good_table();
    write_header(END, 1, new_table());
}

constraint backup_place "the table is for a disk of {BACKUP_SECTOR + 1} sectors, but this one has {END + 1}":
    accounts_for_backup() and BACKUP_SECTOR == END
    mend "move the backup to the end" likely "nothing else lies there" { need(is_vacant()); move_backup(); }
    discard "move the backup over the last {TABLE_SECTORS + 1} sectors, which are not blank" { move_backup(); };
