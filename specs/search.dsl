// The search for volumes that no table lists. It tries the places where partitioners start one, and skips what it finds.

import "tables.dsl";

option every_sector "search, and try every sector";

const IS_ASKED = search or every_sector;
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
fn has_sign(at) = defined(volume_kind(at)) or has(at + 3072 + 82, "FAT32") or has(at + 6144 + 3, "EXFAT")
    or has(at - 512 + 3, "NTFS") or has_ext_magic(at - 1024);

// An earlier volume leaves its backups behind, and its header too if that lay before the first MiB.
fn is_replaced(head, start) = {
    let end = if head == start { ceil_div(start, MIB) * MIB + 1 } else { start + volume_len(head) };
    exists(n in start / MIB + 1..ceil_div(min(end, disk_size()), MIB), defined(volume_kind(n * MIB)),
        starts_volume(n * MIB))
};

// A volume lies in `from..to`, or runs past the end of a cut disk.
fn head_near(at, from, to) = first(offset in [0, 3072, 6144, -512, -1024], let head = at + offset,
    defined(volume_kind(head)), let start = volume_start(head), let len = volume_len(head),
    holds(start in from..to and len > 0 and (start + len <= to or to == disk_size() and head < start + MIB)),
    not is_replaced(head, start) => head);

fn next_head(from, to, reach) = first(let end = from + min(to - from, reach), k in 0..places(from, end),
    let at = spot(from, end, k), at >= from, has_sign(at), let head = head_near(at, from, to), defined(head) => head);

view heads(from, to, reach) {
    for head in steps(at in next_head(from, to, reach) ?? to..to => next_head(volume_end(at), to, reach)) => head;
}
fn volume_end(head) = ceil_div(volume_start(head) + volume_len(head), 512) * 512;

// A disk without a table

// A file of another kind may hold a volume, so the first must lie where a partitioner would have put it.
fn is_usual(start) = start % MIB == 0 or start % CYLINDER in [0, TRACK] or is_zero(span(0, 440));
fn is_archive() = has(257, "ustar") or has(0, "0707") or has(0, "!<arch>");
fn first_head() = next_head(512, disk_size(), if IS_ASKED { disk_size() } else { 1024 * MIB });

fn whole_head() = first(head in whole_heads(), defined(volume_kind(head)), holds(volume_start(head) == 0) => head);

// A volume whose start is gone may hold the image of another in a file.
fn is_bare_disk() = image_size() % 512 == 0 and not starts_as_volume() and not is_archive()
    and (IS_ASKED or not defined(whole_head())) and exists(let start = volume_start(first_head()), defined(start),
        IS_ASKED or is_usual(start) and (defined(volume_kind(TRACK)) or not shows_links(min(start / 512, 300))));

// An MBR has 32 bits for a sector. Past four partitions it needs a free sector before each of all but three.
fn needs_gpt() = disk_size() > U32 * 512 or {
    let tally = sum(head in heads(512, disk_size(), 256 * MIB) => 0x10000 + int(starts_volume(volume_end(head))));
    tally >> 16 > 4 and tally & 0xFFFF >= 3
};

label search_further() = if IS_ASKED { "a search finds no volume; -E every_sector tries the unusual places too" }
    else { "no volume starts in the first GiB; -E search looks further" };
