// Volumes that a table does not list, or lists too short. The importing spec defines the view `extents()` of its
// partitions' numbers, first bytes and ends; the constants `IS_EMPTY`, `IS_HOLLOW`, `IS_DOUBTED`, `FIRST_FREE` and
// `LAST_FREE`; `may_reach(n, end)`; and the repairs.

import "search.dsl";

label relist() = "erase what is wrong with `sfdisk --delete`, and `repair fix -E search` lists its volume again";

// A deleted partition leaves a sound volume behind. So a table is searched only on request, or if something speaks
// against it: it is damaged, or it lists nothing while a volume lies where a first partition would.
fn usual_start() = first(k in 0..35, let at = if k == 0 { TRACK } else if k == 34 { 129 * MIB } else { k * MIB },
    IS_EMPTY or k in [0, 1, 4], defined(volume_kind(at)), starts_volume(at) => at);
const USUAL_START = if IS_HOLLOW { usual_start() } else { undefined };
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
rule for IS_SEARCHED, (from, to) in gaps, head in heads(from, to, REACH)
    => (volume_start(head), min(volume_end(head), to), volume_kind(head), to) in sighted;
// LUKS takes all the room up to the next volume.
rule for (start, end, kind, limit) in sighted => (start, if kind != Volume.Luks { end }
    else { min((next, _, _, _) in sighted, next in end..limit => next) ?? min(limit, LAST_FREE) }, kind, 0) in found;

unchecked "the space outside partitions after its first 16 GiB, in which -E search looks for lost volumes"
    when exists((from, to) in gaps, to - from > REACH);

fn found_number(start) = (max((n, _, _) in extents() => n) ?? 0) + count((other, _, _, _) in found, other <= start);
part "the lost volume at byte {start}": for (start, end, _, _) in found
    => found_number(start) at start size end - start;

label found_name(kind, record) = if record != 0 { "a partition of an earlier table" } else { volume_name(kind) };
constraint unlisted "{found_name(kind, record)} lies at byte {start}, with {end - start} bytes, and is not in the table":
    for (start, end, kind, record) in found => false;

// A volume under the partitions

fn shows_whole_volume() = exists(let head = whole_head(), defined(head), volume_kind(head) == Volume.Ext,
        IS_EMPTY or leads_to_root(ExtHead @ head, 0))
    or exists(let table = exfat_table(), defined(table), not defined(USUAL_START), defined(exfat_entries(table)))
    or not defined(USUAL_START) and shows_links(300)
        and (IS_EMPTY or exists(k in 1..min(disk_size(), 32 * MIB) / 512, starts_folder(512 * k)));
const COVERS_VOLUME = IS_HOLLOW and holds(shows_whole_volume());
label covered_spec() = if holds(volume_kind(whole_head()) == Volume.Ext) { "ext" }
    else if defined(exfat_entries(exfat_table())) { "exfat" } else { "fat" };

constraint covered "the partition table lies over a volume that fills the disk; to get that back, run \
    `repair fix IMAGE {covered_spec()}`, or else format a partition":
    for COVERS_VOLUME => size(found) > 0 else refuse;
constraint crossed "partition {n} holds nothing that is known, and lies across a volume at byte {USUAL_START}; {relist()}":
    for defined(USUAL_START), (n, start, end) in extents() => end <= USUAL_START or volume_end(USUAL_START) <= start
    else refuse;

// Sizes that disagree

// The specs of these kinds make a volume fit, and name the files that this cuts.
fn can_fit(start, end) = holds(volume_kind(start) in [Volume.Fat, Volume.ExFat, Volume.Ext]
    or volume_kind(start) != Volume.Luks and start + volume_len(start) <= end);

constraint outgrown "partition {n} ends before the volume in it does, at byte {end}":
    for not IS_HOLLOW, (n, start, old) in extents(), let end = start + volume_len(start), holds(end > old),
        volume_kind(start) != Volume.Luks
    => end > LAST_FREE or is_allotted(old, end) or not may_reach(n, end);
