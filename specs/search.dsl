// The search for volumes that no table lists. It tries the places where partitioners start one.
// The importing spec defines the constant `LACKS_TABLE`.

import "tables.dsl";

option every_sector "search, and try every sector";
option prefer_inner "search, and pass over a volume if another starts inside it";

const IS_ASKED = search or every_sector or prefer_inner;
const MIB = 1 << 20;
const TRACK = 63 * 512;
const CYLINDER = 255 * TRACK;

// Every sector of the first MiB. From there on each MiB, each cylinder, and each cylinder's second track.
fn near(from, to) = (if every_sector { to - from } else { min(to - from, MIB) }) / 512;
fn places(from, to) = near(from, to) + 3 * ((to - from) / MIB + 2);
fn spot(from, to, k) = {
    let far = k - near(from, to);
    let window = (from / MIB + far / 3) * MIB;
    let offset = (far % 3 - 1) * TRACK;
    let on_cylinder = ceil_div(window - offset, CYLINDER) * CYLINDER + offset;
    min(to, if far < 0 { from + 512 * k } else if far % 3 == 0 or on_cylinder >= window + MIB { window }
        else { on_cylinder })
};

// Backups lie near such places too: FAT32's and exFAT's behind the start, NTFS's before the end, and ext's on a MiB.
fn head_near(at) =
    if defined(volume_kind(at)) { at } else if has(at + 3072 + 82, "FAT32") { at + 3072 }
    else if has(at + 6144 + 3, "EXFAT") { at + 6144 } else if has(at - 512 + 3, "NTFS") { at - 512 }
    else if has_ext_magic(at - 1024) and holds((ExtHead @ at - 1024).log_block <= 6) { at - 1024 } else { undefined };

// The number of the first place, from `least` on, that has a header near it. Places are tried some at a time, so that
// the disk is not read far past it.
const AT_ONCE = 64;
fn next_place(from, to, least) = {
    let found = fold(found = -1, turn in least / AT_ONCE..ceil_div(places(from, to), AT_ONCE) => max(found,
        min(found < 0, k in max(least, turn * AT_ONCE)..min((turn + 1) * AT_ONCE, places(from, to)),
            let at = spot(from, to, k), at >= from, defined(head_near(at)) => k) ?? -1));
    if found < 0 { undefined } else { found }
};

// A disk without a table

fn is_archive() = has(257, "ustar") or has(0, "0707") or has(0, "!<arch>");
const FIRST_END = if not LACKS_TABLE or image_size() % 512 != 0 or is_archive() { undefined }
    else if IS_ASKED { disk_size() } else { min(disk_size(), 1024 * MIB) };
const FIRST_PLACE = if defined(FIRST_END) { next_place(512, FIRST_END, 0) } else { undefined };
const FIRST_HEAD = if defined(FIRST_PLACE) { head_near(spot(512, FIRST_END, FIRST_PLACE)) } else { undefined };
const FIRST_KIND = if defined(FIRST_HEAD) { volume_kind(FIRST_HEAD) } else { undefined };
const FIRST_START = if defined(FIRST_KIND) { start_as(FIRST_KIND, FIRST_HEAD) } else { undefined };

// A file of another kind may hold a volume, so the first must lie where a partitioner would have put it. So may a
// volume whose own start is gone.
const WHOLE_HEAD = if defined(FIRST_START) { whole_head() } else { undefined };
const IS_BARE = defined(FIRST_HEAD) and (IS_ASKED or holds(FIRST_START > 0)
    and (FIRST_START % MIB == 0 or FIRST_START % CYLINDER in [0, TRACK] or is_zero(span(0, 440)))
    and not (defined(WHOLE_HEAD) and holds(volume_start(WHOLE_HEAD) == 0))
    and (FIRST_START == TRACK or not shows_links(min(FIRST_START / 512, 300))));
fn whole_head() = min(head in whole_heads(), defined(volume_kind(head)),
    head < MIB or has_ext_magic(head) and (ExtHead @ head).group == 1 => head);

// An MBR has 32 bits for a sector, and for more than four partitions it needs a table before each logical one.
fn next_aligned(from) = {
    let found = fold(found = -1, turn in 0..2048 / AT_ONCE => max(found, {
        let least = ceil_div(from, MIB) + turn * AT_ONCE;
        min(found < 0, n in least..min(least + AT_ONCE, disk_size() / MIB), defined(volume_kind(n * MIB)) => n) ?? -1
    }));
    if found < 0 { undefined } else { found * MIB }
};
fn has_table_before(at) = holds(is_signed(Mbr @ at - MIB) and is_filled((Mbr @ at - MIB).slots[0]));
const NEEDS_GPT = IS_BARE and (disk_size() > U32 * 512 or holds(FIRST_START % MIB == 0 and {
    let tally = fold(t = (0, FIRST_START), _ in 0..128 => {
        let at = if t[0] in 0..128 { next_aligned(t[1]) } else { undefined };
        if not defined(at) { (t[0] | 128, t[1]) } else if at > MIB and has_table_before(at) { (128, at) }
        else { (t[0] + 1, at + max(volume_len(at) ?? 0, MIB)) }
    });
    tally[0] & 127 > 4 and tally[1] + 33 * 512 <= disk_size()
}));

label search_further() = if IS_ASKED { "a search finds no volume; -E every_sector tries the unusual places too" }
    else { "no volume starts in the first GiB; -E search looks further" };
