// Volumes that a table does not list, or lists too short. The importing spec defines the view `extents()` of its
// partitions' numbers, first bytes and ends, and `stated_extents()`, which reads no set;
// the constants `IS_EMPTY`, `IS_HOLLOW`, `IS_DOUBTED`, `FIRST_FREE` and
// `LAST_FREE`; `may_reach(n, end)`; and the repairs.

import "search.dsl";

label relist() = "erase what is wrong with `sfdisk --delete`, and `repair fix -E search` lists its volume again";

// A deleted partition leaves a sound volume behind. So a table is searched only on request, or if something speaks
// against it: it is damaged, or it lists nothing while a volume lies where a first partition would.
const USUAL_HEAD = if not IS_HOLLOW or LACKS_TABLE { undefined } else {
    min(k in 0..35, IS_EMPTY or k in [0, 1, 4],
        let at = if k == 0 { TRACK } else if k == 34 { 129 * MIB } else { k * MIB }, holds_something(at) => at)
};
const USUAL_START = if defined(USUAL_HEAD) and starts_volume(USUAL_HEAD) { USUAL_HEAD } else { undefined };
const IS_SEARCHED = IS_ASKED or IS_DOUBTED or defined(USUAL_START);
const REACH = if IS_ASKED or IS_EMPTY { disk_size() } else { 16 << 30 };

// An earlier table knows more than a search does, such as the kind of each partition.
relation found(start: int, end: int, kind: int, record: int);
relation taken(start: int, end: int);
relation sighted(start: int, end: int, kind: int, limit: int);
relation gaps(from: int, to: int);

const NO_KIND = -1;
rule for IS_SEARCHED, (start, end, e) in hidden_partitions() => (start, end, volume_kind(start) ?? NO_KIND, address(e))
    in found;
rule for IS_SEARCHED, (start, end, _) in hidden_partitions() => (start, end) in taken;
rule for IS_SEARCHED, (_, start, end) in extents() => (start, end) in taken;
rule for IS_SEARCHED => (0, FIRST_FREE) in taken;
rule for (_, from) in taken, from < disk_size(), not exists((start, end) in taken, from in start..end)
    => (from, min((start, _) in taken, start >= from => start) ?? disk_size()) in gaps;

// An earlier volume leaves its backups behind, and its header too if that lay before the first MiB.
fn is_replaced(head, start, len) = {
    let end = if head == start and not prefer_inner { ceil_div(start, MIB) * MIB + 1 }
        else { min(start + len, disk_size()) };
    exists(n in start / MIB + 1..ceil_div(end, MIB), starts_ext(n * MIB)
        or has(n * MIB + 510, "\x55\xAA") and (has(n * MIB + 3, "NTFS") or has(n * MIB + 3, "EXFAT")
            or holds((FatHead @ n * MIB).is_sane)))
};

// The search goes on from the end of a volume, or from the place after a header that leads to nothing. A volume lies
// in its gap, or runs past the end of a cut disk.
relation cursors(from: int, to: int, place: int);
relation tried(from: int, to: int, place: int, start: int, end: int, kind: int);
rule for (from, to) in gaps => (from, to, 0) in cursors;
rule for IS_SEARCHED, (from, to, least) in cursors, let stop = from + min(to - from, REACH),
    let k = next_place(from, stop, least), defined(k), let head = head_near(spot(from, stop, k)),
    let kind = volume_kind(head) ?? NO_KIND, let start = start_as(kind, head) ?? -1, let len = len_as(kind, head) ?? 0,
    let is_volume = holds(kind != NO_KIND and start in from..to and len > 0
        and (start + len <= to or to == disk_size() and head < start + MIB) and not is_replaced(head, start, len)),
    let end = if is_volume { min(ceil_div(start + len, 512) * 512, to) } else { from },
    let first = if is_volume { start } else { from }, k in 0..1 << 40, first in 0..1 << 62, end in 0..1 << 62,
    kind in -1..16
    => (from, to, k, first, end, kind) in tried;
rule for (from, to, k, _, end, _) in tried, let place = if end > from { 0 } else { k + 1 }, place in 0..1 << 40
    => (end, to, place) in cursors;
rule for (from, to, _, start, end, kind) in tried, end > from => (start, end, kind, to) in sighted;
// LUKS takes all the room up to the next volume.
rule for (start, end, kind, limit) in sighted => (start, if kind != Volume.Luks { end }
    else { min((next, _, _, _) in sighted, next in end..limit => next) ?? min(limit, LAST_FREE) }, kind, 0) in found;

unchecked "the space outside partitions after its first 16 GiB, in which -E search looks for lost volumes"
    when exists((from, to) in gaps, to - from > REACH);

fn found_number(start) = (max((n, _, _) in extents() => n) ?? 0) + count((other, _, _, _) in found, other <= start);
part "the lost volume at byte {start}": for (start, end, _, _) in found
    => found_number(start) at start size end - start;

label found_name(kind, record) = if record != 0 { "a partition of an earlier table" } else { volume_name(kind) };
constraint unlisted "{found_name(kind, record)} lies at byte {start}, with {end - start} bytes, but is not listed":
    for (start, end, kind, record) in found => false;

// A volume under the partitions

const MAY_COVER = IS_HOLLOW and not LACKS_TABLE and not defined(USUAL_START);
const COVERED_HEAD = if MAY_COVER { whole_head() } else { undefined };
const COVERED_TABLE = if MAY_COVER { exfat_table() } else { undefined };
const COVERS_EXT = defined(COVERED_HEAD) and has_ext_magic(COVERED_HEAD) and holds(ext_start(COVERED_HEAD) == 0)
    and (IS_EMPTY or leads_to_root(ExtHead @ COVERED_HEAD, 0));
const COVERS_EXFAT = defined(COVERED_TABLE) and defined(exfat_entries(COVERED_TABLE));
const COVERS_VOLUME = COVERS_EXT or COVERS_EXFAT or MAY_COVER and shows_links(300)
    and (IS_EMPTY or exists(k in 1..min(disk_size(), 32 * MIB) / 512, starts_folder(512 * k)));
label covered_spec() = if COVERS_EXT { "ext" } else if COVERS_EXFAT { "exfat" } else { "fat" };

constraint covered "the partition table lies over a volume that fills the disk; to get that back, run \
    `repair fix IMAGE {covered_spec()}`, or else format a partition":
    for COVERS_VOLUME => size(found) > 0 else refuse;
constraint crossed "partition {n} holds nothing that is known, and lies across a volume at byte \
    {USUAL_START}; {relist()}":
    for defined(USUAL_START), (n, start, end) in extents()
    => end <= USUAL_START or USUAL_START + volume_len(USUAL_START) <= start else refuse;

// Sizes that disagree

// The specs of these kinds make a volume fit, and name the files that this cuts.
fn can_fit(start, end) = holds(volume_kind(start) in [Volume.Fat, Volume.ExFat, Volume.Ext]
    or volume_kind(start) != Volume.Luks and start + volume_len(start) <= end);

fn stated_len(at) = if has(at + 3, "EXFAT") { (ExFatHead @ at).len } else if has(at + 3, "NTFS") { (NtfsHead @ at).len }
    else if has_ext_magic(at) { (ExtHead @ at).len } else { (FatHead @ at).len };
const MAY_BE_OUTGROWN =
    exists((start, end) in stated_extents(), holds(start + stated_len(start) in end + 1..LAST_FREE + 1));

constraint outgrown "partition {n} ends before the volume in it does, at byte {end}":
    for MAY_BE_OUTGROWN, (n, start, old) in extents(), let end = start + stated_len(start), holds(end > old),
        holds(volume_kind(start) <= Volume.Ext), starts_volume(start)
    => end > LAST_FREE or is_allotted(old, end) or not may_reach(n, end);
