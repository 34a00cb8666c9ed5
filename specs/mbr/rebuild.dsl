// A table for the volumes that a search finds.

const IS_EMPTY = not exists(s in mbr().slots, is_used(s));
const HOLDS_USUAL = exists(s in M.slots, is_used(s), holds_usual(s.start * SECTOR));
const IS_HOLLOW = not HOLDS_USUAL and not exists(s in M.slots, is_used(s), holds_something(s.start * SECTOR));
view stated_extents() { for s in M.slots, is_claim(s), not is_extended(s) => (s.start * SECTOR, end_of(s) * SECTOR); }

// The image of a bootable CD was written over a disk, whose later volumes are still there.
const IS_CD = has(0x8001, "CD001");
const CD_END = if IS_CD and not is_protected() and not is_mbr_disk()
    { max((u32le @ 0x8050) * 2048, max(s in mbr().slots => end_of(s) * 512)) } else { undefined };
const HIDES_BEHIND_CD = defined(CD_END) and holds(CD_END < disk_size()
    and (has_last_table(512) and last_header(512).guid != (Header @ 512).guid
        or exists(n in ceil_div(CD_END, MIB)..min(disk_size(), if IS_ASKED { disk_size() } else { 16 << 30 }) / MIB,
            starts_ext(n * MIB) or has(n * MIB + 510, "\x55\xAA") and holds((u8 @ n * MIB) in [0xEB, 0xE9]))));

const HAS_TABLE = is_mbr_disk();
const IS_GONE = not HAS_TABLE and not holds(resembles_table() and (not IS_EMPTY or is_signed(mbr())));
const LACKS_TABLE = IS_GONE and not starts_as_volume() and not shows_gpt() and not is_sound_at(1, 512)
    and not has_last_table(512);

patch junk_table "the first sector holds no partition table of this disk": IS_EMPTY or not IS_GONE
    mend "start an empty one" guess "a search finds volumes to list in it" {
        fill(bytes[64] @ 446, 0);
        if has(512, "EFI PART") { fill(bytes[92] @ 512, 0); }
    };

const HAS_BROKEN_CHAIN = defined(EXTENDED) and is_inside(EXTENDED.start) and (not is_table(EXTENDED.start)
    or defined(link(chain_end(EXTENDED))));
const HAS_LAST_MAGIC = exists(unit in [512, 4096], holds(last_header(unit).this == disk_size() / unit - 1));
const IS_DOUBTED = IS_GONE or HAS_BROKEN_CHAIN or HAS_LAST_MAGIC and exists(unit in [512, 4096], has_last_table(unit))
    or exists(s in M.slots, is_claim(s), s.start >= SECTORS)
        and not exists(s in M.slots, is_claim(s), SECTORS in s.start..end_of(s));
const FIRST_FREE = if IS_CD and IS_GONE { (u32le @ 0x8050) * 2048 } else { SECTOR };
const LAST_FREE = SECTORS * SECTOR;

fn has_large_sectors() = holds(FIRST_KIND in [Volume.Fat, Volume.Ntfs] and (u16le @ FIRST_HEAD + 11) == 4096
    or FIRST_KIND == Volume.ExFat and (ExFatHead @ FIRST_HEAD).sector == 4096);

fn may_reach(n, end) = not defined(EXTENDED) or exists((n, start, _) in partitions,
    if n >= 5 { end <= end_of(EXTENDED) * SECTOR and not exists((_, at) in tables, at in start..ceil_div(end, SECTOR)) }
    else { start > EXTENDED.start or end <= EXTENDED.start * SECTOR });

// Listing

fn slot_kind(kind, start) =
    if holds(kind == Volume.Fat and (FatHead @ start).is_sane and (FatHead @ start).table16 != 0) { 0x0E }
    else if kind == Volume.Fat { 0x0C }
    else if kind in [Volume.ExFat, Volume.Ntfs] { 0x07 } else if kind == Volume.Swap { 0x82 }
    else if kind == Volume.Lvm { 0x8E } else if kind == Volume.Hfs { 0xAF } else { 0x83 };

action set_slot(s: MbrSlot, kind, start, sectors) {
    s.whole = "\0\xFE\xFF\xFF\0\xFE\xFF\xFF\0\0\0\0\0\0\0\0";      // no cylinder, head and sector
    s.kind = kind;
    s.start = start;
    s.sectors = sectors;
}
action new_table(at) { fill(bytes[64] @ at * SECTOR + 446, 0); table(at).signature = MBR_SIGNATURE; }

// These follow the bytes as the repair leaves them.
fn frame() = min(s in M.slots, is_extended(s) => s);
fn chain_end(e: MbrSlot) = fold(at = e.start, _ in 0..MOST_TABLES => {
    let other = e.start + link(at).start;
    if holds(other > at and other < end_of(e) and is_signed(table(other)) and defined(logical(other)))
    { other } else { at }
});
fn is_spare(s: MbrSlot) = not is_claim(s) or s.start >= SECTORS;
fn spare_slot() = min(s in M.slots, is_spare(s) => s);
fn has_room_before(start) = not is_allotted(start - SECTOR, start)
    and not exists((_, end, _, _) in found, end in start - SECTOR + 1..start + 1);

action add_logical(kind, start, sectors) {
    let e = frame();
    let last = chain_end(e);
    need(start + sectors <= end_of(e));
    if last == e.start and not (is_signed(table(last)) and defined(logical(last))) {
        new_table(last);
        set_slot(table(last).slots[0], kind, start - last, sectors);
    } else {
        need(has_room_before(start * SECTOR) and start - 1 > last);
        new_table(start - 1);
        set_slot(table(start - 1).slots[0], kind, 1, sectors);
        set_slot(link(last) ?? table(last).slots[1], 0x05, start - 1 - e.start, sectors + 1);
    }
}

// Where the slots are too few, the last run of volumes that each have a free sector before them become logical.
fn position(start) = count((other, _, _, _) in found, other < start);
view run_from(start, n) { for (at, end, _, _) in found, position(at) - position(start) in 0..n => (at, end); }
fn starts_run(start, n) = count((at, _) in run_from(start, n), has_room_before(at)) == n;

repair unlisted
    mend "list it" guess "it may have been given up on purpose" {
        need(start % SECTOR == 0);
        let n = count((other, _, _, _) in found, other >= start) - count(s in M.slots, is_spare(s)) + 1;
        if not defined(frame()) and n > 1 and start == max((at, _, _, _) in found, starts_run(at, n) => at) {
            set_slot(spare_slot(), 0x0F, start / SECTOR - 1,
                (max((_, last) in run_from(start, n) => last) - start) / SECTOR + 1);
        }
        if holds(start / SECTOR in frame().start + 1..end_of(frame())) {
            add_logical(slot_kind(kind, start), start / SECTOR, (end - start) / SECTOR);
        } else {
            set_slot(spare_slot(), slot_kind(kind, start), start / SECTOR, (end - start) / SECTOR);
        }
        if disk_id() == 0 { disk_id() = crc32(U32, span(start, 2048)); }
    };

constraint no_room "the table has no room for the lost volumes; --offset chooses one, and after erasing the first \
    sector `repair fix -E search IMAGE gpt` lists them all":
    for IS_SEARCHED, size(found) > 0 => has_room_for_found() else refuse;
fn has_room_for_found() = {
    let outside = count((start, _, _, _) in found, not holds(is_inside(start / SECTOR)));
    let spare = count(s in M.slots, is_spare(s));
    outside <= spare or spare > 0 and not defined(EXTENDED)
        and exists((at, _, _, _) in found, starts_run(at, outside - spare + 1))
};
