// Which header and which copy of the table to believe.

fn votes(unit) = 8 * int(is_sound_at(1, unit)) + 2 * int(has(unit, "EFI PART"))
    + 4 * int(exists(sector in backup_places(unit), is_sound_at(sector, unit)))
    + int(has((disk_size() / unit - 1) * unit, "EFI PART"));
const SECTOR = 4096 >> max(k in 0..4 => 4 * votes(4096 >> k) + k) % 4;
const END = disk_size() / SECTOR - 1;

fn header(sector) = Header @ sector * SECTOR;
fn is_sound(sector) = is_sound_at(sector, SECTOR);

view backup_places(unit) {
    for let other = (Header @ unit).other, holds(other in 2..disk_size() / unit) => other;
    for s in mbr().slots, s.kind == PROTECTIVE, s.sectors in 2..disk_size() / unit => s.sectors;
    disk_size() / unit - 1;
}

fn table_sectors(h: Header) = ceil_div(h.table_size, SECTOR);
fn table_at(h: Header, sector) = bytes[h.table_size] @ sector * SECTOR;
fn is_table_of(h: Header, sector) =
    holds(h.table_size <= MOST_TABLE and h.table_checksum == U32 ^ crc32(U32, table_at(h, sector)));

const PRIMARY = header(1);

// Even a damaged primary header may show that a backup is that of another table.
fn is_backup(sector) = holds(sector > 1 and is_sound(sector) and (header(sector).guid == PRIMARY.guid
    or header(sector).table_checksum == PRIMARY.table_checksum
    or not is_sound(1) and not (PRIMARY.entries > 0 and is_table_of(PRIMARY, PRIMARY.table))));

// An image that was written to a larger disk has its backup where it used to end, and perhaps that of an earlier
// table at the end of the disk. Best is the one that the primary table bears out, then the one that the primary header
// names, then the first.
fn doubts(sector) = 2 * int(not is_table_of(header(sector), 2)) + int(not holds(PRIMARY.other == sector));
fn found_backup() =
    min(sector in backup_places(SECTOR), is_backup(sector) => doubts(sector) * (END + 1) + sector) % (END + 1);
const BACKUP_SECTOR = if is_sound(1) { PRIMARY.other } else { found_backup() };
const BACKUP = header(BACKUP_SECTOR);

// A table is known by its checksum, wherever it lies.
fn found_table(h: Header) = if is_table_of(h, h.table) { h.table } else {
    min(k in 0..6, let sector = usual_place(h, k), is_table_of(h, sector) => sector)
};
fn usual_place(h: Header, k) =
    if k == 0 { PRIMARY.table } else if k == 1 { 2 } else if k == 2 { h.first_usable - table_sectors(h) }
    else if k == 3 { BACKUP.table } else if k == 4 { h.last_usable + 1 } else { BACKUP_SECTOR - table_sectors(h) };

fn has_sound_backup() = is_backup(BACKUP_SECTOR) and defined(found_table(BACKUP));

// Firmware, too, takes the primary if it and its table are sound, even when the backup says something else.
const H = if is_sound(1) and (defined(found_table(PRIMARY)) or not has_sound_backup()) { PRIMARY } else { BACKUP };
const TABLE = found_table(H);
const TABLE_SECTORS = table_sectors(H);

action undo_damage(sector) {
    solve(header(sector).checksum == checksum_over(header(sector), 92));
    need(is_sound(sector));
}

patch headers "neither header is sound": defined(H)
    mend "undo the damage that the primary's checksum shows" { undo_damage(1); }
    mend "undo the damage that the backup's checksum shows" { undo_damage(END); }
    mend "start an empty table" guess "a search finds volumes to list in it" { need(finds_volume()); new_table(); };

require "both headers of the partition table are destroyed, and {search_further()}": defined(H);
require "the partition table has revision 0x{H.revision:X}, which this spec does not cover; --offset \
    chooses a volume": H.revision >> 16 == 1;
require "the header gives {H.entries} entries of {H.entry_size} bytes, which this spec does not cover; --offset \
    chooses a volume":
    H.entries > 0 and H.entry_size >= 128 and H.entry_size % 8 == 0 and holds(H.table_size <= MOST_TABLE);

// Where the two copies are damaged in different places, the start of one and the end of the other make a whole.
fn second_table() = if address(H) != address(PRIMARY) { 2 }
    else if is_backup(BACKUP_SECTOR) { BACKUP.table } else { BACKUP_SECTOR - TABLE_SECTORS };
fn seam(front, back) = min(k in 1..min(H.entries, 256), let at = k * H.entry_size,
    H.table_checksum == U32 ^ crc32(U32, table_at(H, front)[0..at], table_at(H, back)[at..H.table_size]) => at);
action splice(front, back) {
    let at = seam(front, back);
    table_at(H, front)[at..H.table_size] = table_at(H, back)[at..H.table_size];
}
action undo_table_damage(sector) {
    solve(H.table_checksum == U32 ^ crc32(U32, table_at(H, sector)));
    need(is_table_of(H, sector));
}

patch tables "neither copy of the table matches its checksum": defined(TABLE)
    mend "join the sound parts of the two" proven "the checksum matches again" { splice(H.table, second_table()); }
    mend "join the sound parts of the two" proven "the checksum matches again" { splice(second_table(), H.table); }
    mend "undo the damage that the checksum shows" { undo_table_damage(H.table); }
    mend "undo the damage that the checksum shows" { undo_table_damage(second_table()); }
    mend "start an empty table" guess "a search finds volumes to list in it" { need(finds_volume()); new_table(); };

require "both copies of the partition table are destroyed, and {search_further()}": defined(TABLE);
