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
    serial: u32le @ 67,
    signature: u16le @ 510,
    parameters: bytes[53] @ 11,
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
// FatFs makes FAT12 with one cluster more than Microsoft does.
fn has_short_links(b: Boot) = cluster_count(b) < 4085 or cluster_count(b) == 4085 and table_size(b) < 2 * 4087;
fn width(b: Boot) = if is_fat32(b) { 32 } else if has_short_links(b) { 12 } else { 16 };
fn table_used(b: Boot) = ceil_div((cluster_count(b) + 2) * width(b), 8);

fn is_power_of_two(n) = n > 0 and n & (n - 1) == 0;

fn is_boot(b: Boot) =
    is_power_of_two(b.sector_size) and b.sector_size >= 512 and is_power_of_two(b.cluster_sectors)
    and b.reserved_sectors > 0 and b.tables in 1..5 and table_size(b) > 0 and sectors(b) > 0;

fn counts_fit(b: Boot) =
    cluster_count(b) in 1..(if is_fat32(b) { 0x0FFFFFF6 } else { 65526 }) and table_used(b) <= table_size(b);
fn root_fits(b: Boot) = if is_fat32(b) { b.root_slots == 0 } else { b.root_slots > 0 and b.root_slots % 16 == 0 };
fn is_usable(b: Boot) = holds(is_boot(b) and counts_fit(b) and root_fits(b));

// FAT32 can turn mirroring off. The other tables then hold anything.
fn is_mirrored(b: Boot) = not is_fat32(b) or b.table_flags & 0x80 == 0 or b.table_flags & 0xF >= b.tables;
fn active_table(b: Boot) = if is_mirrored(b) { 0 } else { b.table_flags & 0xF };

// Which copy to believe: the one that the rest of the image agrees with most, and the first of equals. A backup with
// another serial number is left over from an earlier volume, and one with another number of sectors from a resize.

fn copy_at(k) = if k == 0 { 0 } else { 6 * (256 << k) };
fn is_copy(k) = {
    let b = Boot @ copy_at(k);
    holds(is_boot(b) and (k == 0 or is_fat32(b) and b.backup_sector * b.sector_size == copy_at(k)
        and (b.serial == PRIMARY.serial or not is_usable(PRIMARY))))
};

fn slot_at(b: Boot, c) = Slot @ data_at(b) + (c - 2) * cluster_size(b);
fn holds_root(b: Boot) = holds(b.root_cluster - 2 in 0..cluster_count(b) and {
    let top = slot_at(b, b.root_cluster);
    top.attributes < 0x40 and (top.attributes & 8 != 0 or is_free(top) or has_legal_name(top))
        and (u32le @ table_at(b, active_table(b)) + 4 * b.root_cluster) != 0
});
fn finds_folder(b: Boot) = holds(exists(s in Slot[16] @ address(slot_at(b, b.root_cluster)), s.is_directory,
    let c = s.first_high << 16 | s.first_low, c > 2, names_itself(data_at(b), cluster_size(b), c)));

fn agreement(b: Boot) =
    16 * int(is_usable(b) and holds(sectors(b) * b.sector_size <= image_size()))
    + 4 * int(finds_folder(b))
    + 2 * int(holds_root(b))
    + int(holds_root(b) and b.root_cluster == 2)
    + int(holds(all(k in 0..b.tables, is_mirrored(b) => (u16le @ table_at(b, k)) >= 0xFFF0)
        and (u16le @ table_at(b, active_table(b))) >= 0xFFF0))
    + int(holds(is_snug(table_size(b), (image_size() - data_at(b)) / cluster_size(b), 32, cluster_size(b))))
    + int(holds((Info @ b.info_sector * b.sector_size).lead == INFO_LEAD))
    + int(b.backup_sector in 1..b.reserved_sectors)
    + int(b.version == 0 and b.table_flags & 0xFF70 == 0);

const PRIMARY = Boot @ 0;
const B = Boot @ copy_at(7 - max(k in 0..8, is_copy(k) => 8 * agreement(Boot @ copy_at(k)) + 7 - k) % 8);

const WIDTH = width(B);
const SECTOR = B.sector_size;
const CLUSTER = cluster_size(B);
const DATA = data_at(B);
const STATED_CLUSTERS = cluster_count(B);
const CLUSTERS = min(STATED_CLUSTERS, (image_size() - DATA) / CLUSTER);
const VOLUME = sectors(B) * SECTOR;
const RESERVED = B.reserved_sectors;

// Before DOS 4, and on an Atari, boot code lies where the extended fields would.
fn extension(b: Boot) = Extension @ address(b) + (if WIDTH == 32 { 64 } else { 36 });
const EXTENSION = extension(B);
const IS_EXTENDED = EXTENSION.kind[0..3] == "FAT" or EXTENSION.signature == 0x29 and B.signature == 0xAA55;

// Without a backup, its name for the format is all that a ruined boot sector still shows.
fn names_fat() = has(54, "FAT1") or has(82, "FAT32");

label carve() = "`fix -E search` looks further for its tables; failing that, a carver such as photorec finds files";
label forget_boot() = "on a copy, zero the boot sector and any backup of it, and `fix` works them out again";

require "the boot sector is damaged, and there is no usable backup of it; {carve()}": defined(B);
require "the boot sector gives {STATED_CLUSTERS} clusters, which its tables cannot describe; {carve()}": counts_fit(B);
require "the boot sector gives the root directory an impossible size of {B.root_slots} entries; {carve()}":
    root_fits(B);
require "the image is cut short before the root directory ends; copy the rest of the volume's {VOLUME} bytes":
    CLUSTERS > 0 and not (WIDTH == 32 and B.root_cluster in CLUSTERS + 2..STATED_CLUSTERS + 2);
require "the boot sector gives too few clusters for FAT16, and its tables are those of FAT16; {forget_boot()}":
    not is_shrunk_fat16(B);

constraint primary_boot "the boot sector is damaged, and its backup is usable": PRIMARY.parameters == B.parameters;

fn is_media(byte) = byte == 0xF0 or byte >= 0xF8;

constraint media "the media byte 0x{B.media:02X} is not a legal one": is_media(B.media);

external boot_extension "the boot sector has extended fields, but not their signature":
    for IS_EXTENDED => EXTENSION.signature = 0x29;
pending external dirty_flag "the boot sector says that the volume was not unmounted":
    for IS_EXTENDED => EXTENSION.dirty = false;
note external boot_signature "the boot sector does not end in 55 AA": for IS_EXTENDED => B.signature = 0xAA55;

// FAT32 may keep a backup of the boot sector, and a summary of the table, in the reserved sectors.

const NO_SECTOR = 0xFFFF;           // or 0

fn has_backup() = WIDTH == 32 and B.backup_sector in 1..RESERVED and B.backup_sector != B.info_sector;
fn has_info() = WIDTH == 32 and B.info_sector in 1..RESERVED;
fn backup() = Boot @ B.backup_sector * SECTOR;

// A volume needs neither. But where a backup with this geometry names them, the boot sector has lost their numbers.
fn usual_backup() = Boot @ 6 * SECTOR;
fn has_usual_backup() = WIDTH == 32 and address(B) == 0 and RESERVED > 6 and holds(is_boot(usual_backup())
    and usual_backup().backup_sector == 6 and usual_backup().whole[11..24] == B.whole[11..24]
    and usual_backup().whole[32..40] == B.whole[32..40]);
note external backup_unnamed "the boot sector does not name its backup":
    for B.backup_sector == 0, has_usual_backup() => B.backup_sector = 6;
note external info_unnamed "the boot sector does not name the FSInfo sector":
    for B.info_sector == 0, has_usual_backup(), usual_backup().info_sector == 1, (Info @ SECTOR).lead == INFO_LEAD
    => B.info_sector = 1;

constraint info_place "the FSInfo sector, {B.info_sector}, is not a reserved one":
    for WIDTH == 32 => B.info_sector < RESERVED or B.info_sector == NO_SECTOR;

constraint backup_place "the backup of the boot sector cannot be in sector {B.backup_sector}":
    for WIDTH == 32 => has_backup() or B.backup_sector in [0, NO_SECTOR];

// Boot loaders and partition editors often change only the first copy: its code, its size and its place on the disk.
fn is_backed_up() = backup().whole[11..24] == B.whole[11..24] and backup().whole[36..40] == B.whole[36..40]
    and backup().whole[42..52] == B.whole[42..52];
fn may_hold_backup() = holds(is_boot(backup())) or backup().serial == B.serial or all(b in backup().whole => b == 0);

note external backup_boot "the backup of the boot sector describes another volume":
    for has_backup(), address(B) == 0, not is_backed_up(), may_hold_backup() => backup().whole = B.whole;
note constraint backup_lost "sector {B.backup_sector} holds something else than the backup of the boot sector":
    for has_backup(), address(B) == 0 => is_backed_up() or may_hold_backup()
    else advise "unless it is part of a boot loader, copy sector 0 over sector {B.backup_sector}";

const INFO_LEAD = 0x41615252;
const UNKNOWN = 0xFFFFFFFF;
fn info() = Info @ B.info_sector * SECTOR;

external info_lead "the FSInfo sector's first signature is wrong": for has_info() => info().lead = INFO_LEAD;
external info_signature "the FSInfo sector's second signature is wrong":
    for has_info() => info().signature = 0x61417272;
external info_trail "the FSInfo sector's last signature is wrong": for has_info() => info().trail = 0xAA550000;

pending external free_count "the FSInfo sector counts {info().free} free clusters, but there are {size(free)}":
    for has_info(), info().free != UNKNOWN => info().free = size(free);
note external next_free "the FSInfo sector's hint, {info().next_free}, is not a cluster":
    for has_info(), info().next_free != UNKNOWN, info().next_free > CLUSTERS + 2 => info().next_free = UNKNOWN;
