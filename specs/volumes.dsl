// Where a volume starts and how long it is, from its header or a backup of that. `head` is the byte at which the volume
// would start if the header were the first one.

import "foreign.dsl";

enum Volume { Fat, ExFat, Ntfs, Ext, Xfs, Btrfs, F2fs, Hfs, Squash, Swap, Lvm, Luks }

struct FatHead {
    sector: u16le @ 11, cluster_sectors: u8, reserved: u16le, tables: u8, _slots: u16le, sectors16: u16le, media: u8,
    table16: u16le, sectors32: u32le @ 32, table32: u32le, backup: u16le @ 50,
    len = sector * (if sectors16 != 0 { sectors16 } else { sectors32 }),
    table_len = sector * (if table16 != 0 { table16 } else { table32 }),
    is_sane = sector in [512, 1024, 2048, 4096] and cluster_sectors in [1, 2, 4, 8, 16, 32, 64, 128] and reserved > 0
        and tables in 1..5,
}
struct ExFatHead {
    sectors: u64le @ 72, table: u32le, sector_shift: u8 @ 108,
    sector = 1 << sector_shift, len = sectors * sector,
}
struct NtfsHead {
    sector: u16le @ 11, cluster_code: u8, sectors: u64le @ 40, mft: u64le, mirror: u64le,
    cluster = sector * (if cluster_code > 128 { 1 << 256 - cluster_code } else { cluster_code }),
    len = (sectors + 1) * sector,
}
struct ExtHead {
    blocks: u32le @ 1028, first_block: u32le @ 1044, log_block: u32le, group_blocks: u32le @ 1056,
    revision: u32le @ 1100, inode_size: u16le @ 1112, group: u16le, features: u32le @ 1120, uuid: bytes[16] @ 1128,
    blocks_high: u32le @ 1360,
    block = 1024 << log_block, len = block * (blocks + (if features & 0x80 != 0 { blocks_high << 32 } else { 0 })),
}

fn has_ext_magic(at) = has(at + 1080, "\x53\xEF");

fn volume_kind(head) =
    if has(head + 3, "EXFAT   ") { Volume.ExFat }
    else if has(head + 3, "NTFS    ") { Volume.Ntfs }
    else if holds((FatHead @ head).is_sane) { Volume.Fat }
    else if has_ext_magic(head) and holds((ExtHead @ head).log_block <= 6) { Volume.Ext }
    else if has(head, "XFSB") { Volume.Xfs }
    else if has(head, "hsqs") { Volume.Squash }
    else if has(head, "LUKS\xBA\xBE") { Volume.Luks }
    else if has(head + 512, "LABELONE") { Volume.Lvm }
    else if has(head + 1024, "\x10\x20\xF5\xF2") { Volume.F2fs }
    else if has(head + 1024, "H+\0\x04") or has(head + 1024, "HX\0\x05") { Volume.Hfs }
    else if has(head + 4086, "SWAPSPACE2") { Volume.Swap }
    else if has(head + 0x10040, "_BHRfS_M") { Volume.Btrfs }
    else { undefined };

label volume_name(kind) =
    if kind == Volume.Fat { "a FAT volume" } else if kind == Volume.ExFat { "an exFAT volume" }
    else if kind == Volume.Ntfs { "an NTFS volume" } else if kind == Volume.Ext { "an ext volume" }
    else if kind == Volume.Xfs { "an XFS volume" } else if kind == Volume.Btrfs { "a Btrfs volume" }
    else if kind == Volume.F2fs { "an F2FS volume" } else if kind == Volume.Hfs { "an HFS+ volume" }
    else if kind == Volume.Squash { "a SquashFS image" } else if kind == Volume.Swap { "a swap area" }
    else if kind == Volume.Lvm { "an LVM physical volume" } else { "a LUKS volume" };

// LUKS states no length, so this is its least.
fn len_as(kind, head) =
    if kind == Volume.Fat { (FatHead @ head).len }
    else if kind == Volume.ExFat { (ExFatHead @ head).len }
    else if kind == Volume.Ntfs { (NtfsHead @ head).len }
    else if kind == Volume.Ext { (ExtHead @ head).len }
    else if kind == Volume.Xfs { (u32be @ head + 4) * (u64be @ head + 8) }
    else if kind == Volume.Btrfs { (i64le @ head + 0x100D1) }
    else if kind == Volume.F2fs { (i64le @ head + 1060) << (u32le @ head + 1040) }
    else if kind == Volume.Hfs { (u32be @ head + 1064) * (u32be @ head + 1068) }
    else if kind == Volume.Squash { ceil_div(i64le @ head + 40, 4096) * 4096 }
    else if kind == Volume.Swap { ((u32le @ head + 1028) + 1) * 4096 }
    else if kind == Volume.Lvm { (i64le @ head + 544 + (u32le @ head + 532)) }
    else { 2 << 20 };
fn volume_len(head) = len_as(volume_kind(head), head);

// A header alone may be a stray copy. It counts only where it leads to something else of its volume.

fn leads_to_table(b: FatHead, start) = exists(k in 0..b.tables,
    let at = start + b.reserved * b.sector + k * b.table_len, holds((u32le @ at) & 0xFFFFF0 == 0xFFFFF0));
fn fat_start(head) = {
    let b = FatHead @ head;
    max(k in 0..1 + int(b.table16 == 0), let start = head - k * b.backup * b.sector, leads_to_table(b, start) => start)
};

fn exfat_start(head) = {
    let b = ExFatHead @ head;
    max(k in 0..2, let start = head - 12 * k * b.sector, has(start + b.table * b.sector, "\xF8\xFF\xFF\xFF") => start)
};

fn ntfs_start(head) = {
    let b = NtfsHead @ head;
    max(k in 0..2, let start = head - k * (b.len - b.sector), has(start + b.mft * b.cluster, "FILE")
        or has(start + b.mirror * b.cluster, "FILE") => start)
};

fn ext_copy(s: ExtHead, group) =
    if group == 0 { 0 } else { (s.first_block + group * s.group_blocks) * s.block - 1024 };
fn leads_to_root(s: ExtHead, start) = holds({
    let inodes = u32le @ ((address(s) + 1024 - start) / s.block + 1) * s.block + start + 8;
    let root = start + inodes * s.block + (if s.revision == 0 { 128 } else { s.inode_size });
    inodes > 0 and (u16le @ root) >> 12 == 4 and (u16le @ root + 26) >= 2
});
fn starts_ext(at) = holds((ExtHead @ at).group == 0) and leads_to_root(ExtHead @ at, at);
fn ext_start(head) = {
    let s = ExtHead @ head;
    let start = head - ext_copy(s, s.group);
    let has_twin = exists(group in [1, 3, 5, 7, 9, 25, 27], group != s.group,
        let other = ExtHead @ start + ext_copy(s, group), holds(other.uuid == s.uuid and other.group == group));
    if s.group_blocks > 0 and (leads_to_root(s, start) or has_twin) { start } else { undefined }
};

fn start_as(kind, head) =
    if kind == Volume.Fat { fat_start(head) }
    else if kind == Volume.ExFat { exfat_start(head) }
    else if kind == Volume.Ntfs { ntfs_start(head) }
    else if kind == Volume.Ext { ext_start(head) }
    else if if kind == Volume.Xfs { has(head + (u16be @ head + 102), "XAGF\0\0\0\x01\0\0\0\0") }
        else if kind == Volume.Btrfs { (u64le @ head + 0x10030) == 0x10000 }
        else if kind == Volume.F2fs { has(head + 5120, "\x10\x20\xF5\xF2") }
        else if kind == Volume.Hfs { (u32be @ head + 1064) >= 512 and (u32be @ head + 1312) > 0 }
        else if kind == Volume.Squash { (u16le @ head + 28) == 4 }
        else if kind == Volume.Swap { (u32le @ head + 1024) == 1 }
        else if kind == Volume.Lvm { (u64le @ head + 520) == 1 }
        else { (u16be @ head + 6) in 1..3 } { head }
    else { undefined };
fn volume_start(head) = start_as(volume_kind(head), head);
fn starts_volume(at) = holds(volume_start(at) == at);

// What is left without a header

// A FAT starts with the media byte and end marks, and most of its links lead to the next cluster.
fn starts_fat(at) = holds((u32le @ at) & 0xFFFFF7 == 0xFFFFF0);
fn has_links(at) = holds((u32le @ at) % 128 == 1 and (u32le @ at) > 1 and (u32le @ at + 4) == (u32le @ at) + 1
    or (u16le @ at) % 256 == 1 and (u16le @ at) > 1 and (u16le @ at + 2) == (u16le @ at) + 1);
fn shows_links(sectors) = exists(k in 1..sectors, starts_fat(512 * k) or has_links(512 * k));
fn starts_folder(at) = has(at, ".          ") and has(at + 32, "..         ");

fn exfat_table() = min(k in [24, 32, 64, 128, 256, 2048, 4096, 8192, 16384, 32768],
    has(512 * k, "\xF8\xFF\xFF\xFF\xFF\xFF\xFF\xFF") => 512 * k);
// Formatters put the entries of the bitmap and of the up-case table first in the root, or after the label and the GUID.
fn exfat_entries(table) = first(k in table / 512 + 1..(table + min(image_size() / 64, 1 << 30) + (40 << 20)) / 512,
    let at = 512 * k + 32 * (if has(512 * k, "\x81") { 0 } else if has(512 * k + 32, "\x81") { 1 } else { 2 }),
    has(at, "\x81\0\0\0"), has(at + 32, "\x82\0") => at);
