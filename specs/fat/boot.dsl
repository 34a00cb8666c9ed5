// The boot sector, its backup, the geometry that they give, and the FSInfo sector.

struct Boot size 512 {
    sector_size: u16le @ 11,
    cluster_sectors: u8,
    reserved_sectors: u16le,
    tables: u8,
    root_slots: u16le,
    sectors16: u16le,
    media: u8,
    table_sectors16: u16le,
    track_sectors: u16le,
    heads: u16le,
    sectors32: u32le @ 32,
    // FAT32 only
    table_sectors32: u32le,
    table_flags: u16le,
    version: u16le,
    root_cluster: u32le ref clusters,
    info_sector: u16le,
    backup_sector: u16le,
    signature: u16le @ 510,
    whole: bytes[512] @ 0,
}

struct Extension {
    drive: u8,
    flags: u8,
    dirty: flag(flags, 0),
    signature: u8,
    serial: u32le,
    label: bytes[11],
    kind: bytes[8],
}

struct Info size 512 {
    lead: u32le,
    signature: u32le @ 484,
    free: u32le,
    next_free: u32le,
    trail: u32le @ 508,
}

// Geometry, as any one copy of the boot sector gives it.

fn is_fat32(b: Boot) = b.table_sectors16 == 0;
fn sectors(b: Boot) = if b.sectors16 != 0 { b.sectors16 } else { b.sectors32 };
fn table_size(b: Boot) = b.sector_size * (if is_fat32(b) { b.table_sectors32 } else { b.table_sectors16 });
fn table_at(b: Boot, k) = b.reserved_sectors * b.sector_size + k * table_size(b);
fn data_at(b: Boot) = table_at(b, b.tables) + ceil_div(b.root_slots * 32, b.sector_size) * b.sector_size;
fn cluster_size(b: Boot) = b.cluster_sectors * b.sector_size;
fn cluster_count(b: Boot) = (sectors(b) * b.sector_size - data_at(b)) / cluster_size(b);
fn width(b: Boot) = if is_fat32(b) { 32 } else if cluster_count(b) < 4085 { 12 } else { 16 };
fn table_used(b: Boot) = ceil_div((cluster_count(b) + 2) * width(b), 8);

fn is_power_of_two(n) = n > 0 and n & (n - 1) == 0;

fn is_boot(b: Boot) =
    is_power_of_two(b.sector_size) and b.sector_size >= 512 and is_power_of_two(b.cluster_sectors)
    and b.reserved_sectors > 0 and b.tables in 1..5 and table_size(b) > 0 and sectors(b) > 0;

fn counts_fit(b: Boot) =
    cluster_count(b) in 1..(if is_fat32(b) { 0x0FFFFFF6 } else { 65525 }) and table_used(b) <= table_size(b);
fn root_fits(b: Boot) = if is_fat32(b) { b.root_slots == 0 } else { b.root_slots > 0 and b.root_slots % 16 == 0 };
fn uses_first_table(b: Boot) = not is_fat32(b) or b.table_flags & 0x80 == 0 or b.table_flags & 0xF == 0;

// Which copy to believe: the one that the rest of the image agrees with most, and the first of equals.

fn copy_at(k) = if k == 0 { 0 } else { 6 * (256 << k) };
fn is_copy(k) = {
    let b = Boot @ copy_at(k);
    holds(is_boot(b) and (k == 0 or is_fat32(b) and b.backup_sector * b.sector_size == copy_at(k)))
};

fn agreement(b: Boot) = {
    let top = Slot @ data_at(b) + (b.root_cluster - 2) * cluster_size(b);
    let usable = counts_fit(b) and root_fits(b) and uses_first_table(b) and sectors(b) * b.sector_size <= image_size();
    8 * int(holds(usable))
        + int(holds(all(k in 0..b.tables => (u16le @ table_at(b, k)) >= 0xFFF0)))
        + int(holds(sectors(b) * b.sector_size == image_size()))
        + int(holds(table_size(b) - table_used(b) <= 2 * cluster_size(b) + 8192))
        + int(holds(b.root_cluster - 2 in 0..cluster_count(b) and top.mark != '.' and top.attributes < 0x40))
        + int(b.root_cluster == 2)
        + int(holds((Info @ b.info_sector * b.sector_size).lead == INFO_LEAD))
        + int(b.backup_sector in 1..b.reserved_sectors)
        + int(b.version == 0)
};

const PRIMARY = Boot @ 0;
const B = Boot @ copy_at(7 - max(k in 0..8, is_copy(k) => 8 * agreement(Boot @ copy_at(k)) + 7 - k) % 8);

const WIDTH = width(B);
const SECTOR = B.sector_size;
const CLUSTER = cluster_size(B);
const CLUSTERS = cluster_count(B);
const DATA = data_at(B);
const VOLUME = sectors(B) * SECTOR;
const RESERVED = B.reserved_sectors;
const EXTENSION = Extension @ address(B) + (if WIDTH == 32 { 64 } else { 36 });

// Without a backup, its name for the format is all that a ruined boot sector still shows.
fn names_fat() = has(54, "FAT1") or has(82, "FAT32");

require "the boot sector is damaged, and there is no usable backup of it": defined(B);
require "the boot sector gives {CLUSTERS} clusters, which its tables cannot describe": counts_fit(B);
require "the boot sector gives the root directory an impossible size of {B.root_slots} entries": root_fits(B);
require "the image is cut short: it has {image_size()} bytes, and the volume needs {VOLUME}": VOLUME <= image_size();
require "the boot sector says FAT16, but its number of sectors makes the volume FAT12 and smaller than the image":
    WIDTH != 12 or EXTENSION.kind != "FAT16   " or TABLE_USED * 4 / 3 > table_size(B) - CLUSTER or VOLUME == image_size();
require "only a later allocation table is active, which this spec does not cover": uses_first_table(B);

constraint media "the media byte 0x{B.media:02X} is not a legal one": B.media == 0xF0 or B.media >= 0xF8;
expect B.media == FAT[0] & 0xFF;

constraint boot_extension "the boot sector has no extended fields for a label": EXTENSION.signature == 0x29;

pending external dirty_flag "the boot sector says that the volume was not unmounted": EXTENSION.dirty = false;
note external boot_signature "the boot sector does not end in 55 AA": B.signature = 0xAA55;

external primary_boot "the boot sector is damaged, and its backup is usable": PRIMARY.whole = B.whole;

// FAT32 keeps a backup of the boot sector, and a summary of the table, in the reserved sectors.

fn has_backup() = WIDTH == 32 and B.backup_sector in 1..RESERVED and B.backup_sector != B.info_sector;
fn has_info() = WIDTH == 32 and B.info_sector in 1..RESERVED;

constraint info_place "the FSInfo sector, {B.info_sector}, is not a reserved one":
    for WIDTH == 32 => B.info_sector < RESERVED;
suggest "use the usual sector" likely "nearly every formatter puts it there":
    for WIDTH == 32, RESERVED > 1 { B.info_sector = 1; }

constraint backup_place "the boot sector has no backup": for WIDTH == 32, RESERVED >= 3 => has_backup();
suggest "use the usual sector" likely "nearly every formatter puts it there":
    for WIDTH == 32 { B.backup_sector = min(6, RESERVED - 1); }

// Boot loaders often change only the first copy.
note external backup_boot "the boot sector and its backup differ":
    for has_backup(), address(B) == 0 => (Boot @ B.backup_sector * SECTOR).whole = B.whole;

const INFO_LEAD = 0x41615252;
const UNKNOWN = 0xFFFFFFFF;
fn info() = Info @ B.info_sector * SECTOR;

external info_lead "the FSInfo sector's first signature is wrong": for has_info() => info().lead = INFO_LEAD;
external info_signature "the FSInfo sector's second signature is wrong":
    for has_info() => info().signature = 0x61417272;
external info_trail "the FSInfo sector's last signature is wrong": for has_info() => info().trail = 0xAA550000;

external free_count "the FSInfo sector counts {info().free} free clusters, but there are {size(free)}":
    for has_info(), info().free != UNKNOWN => info().free = size(free);
note external next_free "the FSInfo sector's hint, {info().next_free}, is not a cluster":
    for has_info(), info().next_free != UNKNOWN, info().next_free > CLUSTERS + 2 => info().next_free = UNKNOWN;
