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
fn shows_entry(sector) = exists(k in 0..H.entries, entry(k).is_partition,
    let e = Entry @ sector * SECTOR + k * H.entry_size, e.guid == entry(k).guid, e.first == entry(k).first);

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
const FIRST_USED = min(k in 0..H.entries, entry(k).is_partition => k);
fn shows_first_entry(sector) =
    holds((bytes[48] @ sector * SECTOR + FIRST_USED * H.entry_size) == (bytes[48] @ address(entry(FIRST_USED))));

const PRIMARY_TABLE = place(1, 2, H.first_usable - TABLE_SECTORS, 2);
const BACKUP_TABLE =
    place(BACKUP_SECTOR, H.last_usable + 1, BACKUP_SECTOR - TABLE_SECTORS, BACKUP_SECTOR - TABLE_SECTORS);

// What else may lie where a copy belongs

// Only the backup is left, and the disk starts with something else. The partitions may be long gone.
const IS_TAKEN_OVER = not is_protected() and not has_gpt_magic() and not is_sound(1) and not shows_entry(PRIMARY_TABLE)
    and not is_blank(0, 2 + TABLE_SECTORS);

fn is_own_backup() = BACKUP_SECTOR == END and header(END).guid == H.guid;

// Counts these bytes as read. A repair needs consent to overwrite bytes that no check accounts for.
fn accounts_for(s: bytes) = defined(crc32(0, s));
fn whole_sector(sector) = span(sector * SECTOR, SECTOR);

fn is_right(sector, other, table) =
    accounts_for(whole_sector(sector))
        and agrees(sector, other) and header(sector).magic == "EFI PART" and header(sector).table == table;

// The tables come first: a sound header would vouch for the place that it was given.
stage "tables";

constraint primary_table "the primary table, in sector {PRIMARY_TABLE}, is damaged or out of date":
    table_at(H, PRIMARY_TABLE) == good_table();

constraint backup_table "the backup table, in sector {BACKUP_TABLE}, is damaged or out of date":
    for holds(BACKUP_SECTOR == END) => table_at(H, BACKUP_TABLE) == good_table();

constraint primary_header "the primary header is damaged or out of date": is_right(1, BACKUP_SECTOR, PRIMARY_TABLE);

constraint backup_header "the backup header, in sector {END}, is damaged or out of date":
    for holds(BACKUP_SECTOR == END) => is_right(END, 1, BACKUP_TABLE);

// By now the primary is right, and is the one that is believed.
stage "size of the disk";

fn accounts_for_backup() = not is_backup(BACKUP_SECTOR)
    or accounts_for(whole_sector(BACKUP_SECTOR)) and accounts_for(table_at(H, BACKUP_TABLE));

// The volume in a partition that was cut answers for these bytes itself.
fn accounts_for_cut() = all(BACKUP_SECTOR > END, k in used, entry(k).last >= last_table(),
    can_fit(entry(k).first * SECTOR, last_table() * SECTOR)
    => accounts_for(span(last_table() * SECTOR, (TABLE_SECTORS + 1) * SECTOR)));

constraint backup_place "the table is for a disk of {BACKUP_SECTOR + 1} sectors, but this one has {END + 1}":
    accounts_for_backup() and accounts_for_cut() and BACKUP_SECTOR == END;
