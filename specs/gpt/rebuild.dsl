// Entries for the volumes that a search finds.

const IS_EMPTY = not exists(k in 0..H.entries, entry(k).is_partition);
view stated_extents() {
    for k in 0..H.entries, let e = entry(k), e.is_partition, holds(e.first <= e.last and e.last <= END)
    => (e.first * SECTOR, (e.last + 1) * SECTOR);
}
const HOLDS_USUAL = holds(exists((start, _) in stated_extents(), holds_usual(start)));
const IS_HOLLOW = IS_EMPTY
    or not HOLDS_USUAL and not holds(exists(k in 0..H.entries, entry(k).is_partition, let at = entry(k).first * SECTOR,
        defined(at), holds_something(at)));
const LACKS_TABLE = not defined(TABLE) and not starts_as_volume();
// An empty table without a backup is a new one. One for a smaller disk came with an image.
const IS_DOUBTED = not IS_TAKEN_OVER and holds(BACKUP_SECTOR < END
    or not is_own_backup() and has_last_table(SECTOR)
    or IS_EMPTY and not (is_sound(1) and is_backup(BACKUP_SECTOR) and BACKUP.table_checksum == H.table_checksum));
const FIRST_FREE = H.first_usable * SECTOR;
const LAST_FREE = (if BACKUP_SECTOR < END { last_table() } else { min(H.last_usable + 1, last_table()) }) * SECTOR;

fn may_reach(n, end) = end <= (H.last_usable + 1) * SECTOR;
fn is_signed_table() = is_signed(mbr()) and (mbr().slots[0].start == 0 or is_filled(mbr().slots[0])) and not IS_ASKED;
fn finds_volume() = holds(FIRST_START > 0);

action seal_table() {
    H.table = TABLE;
    H.table_checksum = U32 ^ crc32(U32, good_table());
    seal(H);
}

// There is no source of chance, so a GUID is made from the bytes at the start of a volume.
action new_guid(at, start, salt) {
    for i in 0..4 { (u32le @ at + 4 * i) = crc32c(crc32(i, le64(start), le32(salt + i)), span(start, 2048)); }
    byte(at + 7) = byte(at + 7) & 0x0F | 0x40;
    byte(at + 8) = byte(at + 8) & 0x3F | 0x80;
}

action new_table() {
    let sectors = 128 * 128 / SECTOR;
    let start = FIRST_START;
    need(start >= (2 + sectors) * SECTOR);
    if not is_protected() { fill(bytes[64] @ 446, 0); }
    fill(span(SECTOR, (1 + sectors) * SECTOR), 0);
    let h = header(1);
    h.whole[0..16] = "EFI PART\0\0\x01\0\x5C\0\0\0";
    h.this = 1;
    h.other = END;
    h.first_usable = 2 + sectors;
    h.last_usable = END - sectors - 1;
    new_guid(address(h.guid), start, 0);
    h.table = 2;
    h.entries = 128;
    h.entry_size = 128;
    h.table_checksum = U32 ^ crc32(U32, table_at(h, 2));
    seal(h);
}

action set_kind(e: Entry, kind) {
    if kind in [Volume.Fat, Volume.ExFat, Volume.Ntfs]
        { e.kind = "\xA2\xA0\xD0\xEB\xE5\xB9\x33\x44\x87\xC0\x68\xB6\xB7\x26\x99\xC7"; }
    else if kind == Volume.Swap { e.kind = "\x6D\xFD\x57\x06\xAB\xA4\xC4\x43\x84\xE5\x09\x33\xC8\x4B\x4F\x4F"; }
    else if kind == Volume.Lvm { e.kind = "\x79\xD3\xD6\xE6\x07\xF5\xC2\x44\xA2\x3C\x23\x8F\x2A\x3D\xF9\x28"; }
    else if kind == Volume.Hfs { e.kind = "\x00\x53\x46\x48\x00\x00\xAA\x11\xAA\x11\x00\x30\x65\x43\xEC\xAC"; }
    else { e.kind = "\xAF\x3D\xC6\x0F\x83\x84\x72\x47\x8E\x79\x3D\x69\xD8\x47\x7D\xE4"; }
}

constraint no_room "the table has no room for the volume at byte {start}; --offset chooses it":
    for (start, end, _, _) in found => size(used) + size(found) <= H.entries and start % SECTOR == 0
        and (end <= LAST_FREE or end == disk_size() and can_fit(start, LAST_FREE)) else refuse;

// The backup follows when all are listed, since it may take the place of the earlier table.
repair unlisted mend "list it" guess "it may have been given up on purpose" {
    let e = first(k in 0..H.entries, not entry(k).is_partition => entry(k));
    fill(bytes[H.entry_size] @ address(e), 0);
    if record != 0 { (bytes[128] @ address(e)) = bytes[128] @ record; }
    else { set_kind(e, kind); new_guid(address(e.guid), start, 4); }
    e.first = start / SECTOR;
    e.last = ceil_div(min(end, LAST_FREE), SECTOR) - 1;
    H.last_usable = max(H.last_usable, e.last);
    seal_table();
    if BACKUP_SECTOR < END and start == max((at, _, _, _) in found => at) { move_backup(); }
};
