// With no boot sector left, the folders show the geometry: each starts with the number of its own cluster, so two
// of them give the size of a cluster and the start of the data. The two tables lie before that.

const LACKS_BOOT = not is_usable(B) and (shows_links(300) or has(512, "RRaA") or has(3584, "RRaA") or search);

fn own_cluster(at) = (u16le @ at + 26) | (u16le @ at + 20) << 16;
fn next_folder(from) = first(k in from / 512..min(from + (16 << 20) + image_size() / 64, image_size()) / 512,
    starts_folder(512 * k), own_cluster(512 * k) >= 2 => 512 * k);
fn unit_between(at, other) =
    first(k in 0..8, other - at == (own_cluster(other) - own_cluster(at)) << 9 + k => 512 << k);

fn next_fat32(from, reach) = first(k in from / 512..min(from + reach, image_size()) / 512,
    starts_fat(512 * k), (u32le @ 512 * k) >> 24 & 15 == 15, (u32le @ 512 * k + 4) & 0x3FFFFF8 == 0x3FFFFF8 => 512 * k);

const FIRST_FOLDER = if LACKS_BOOT { next_folder(512) } else { undefined };
const SHOWN_UNIT = if defined(FIRST_FOLDER) { unit_between(FIRST_FOLDER, next_folder(FIRST_FOLDER + 512)) }
    else { undefined };
// Without a folder, the data of FAT32 starts after the second table.
const AFTER_TABLES = if LACKS_BOOT and not defined(FIRST_FOLDER) {
    let table = next_fat32(512, 16 << 20);
    2 * next_fat32(table + 512, image_size() / 64 + (1 << 20)) - table
} else { undefined };

fn data_for(unit) = FIRST_FOLDER - (own_cluster(FIRST_FOLDER) - 2) * unit ?? AFTER_TABLES;
fn count_with(size, width, unit) = min((image_size() - data_for(unit)) / unit, size * 8 / width - 2);

// What speaks for tables in this place: their first entries, links to the next cluster, and sectors that are alike.
fn table_signs(at, width) = 2 * int(starts_fat(at))
    + count(k in 1..9, let c = ceil_div(4096 * k, width), holds(link_in(at, width, c) == c + 1));
fn signs(start, size, width) = table_signs(start, width) + table_signs(start + size, width) + count(k in 0..8,
    let at = start + 512 * k, holds((u64le @ at) != 0 and (bytes[32] @ at) == (bytes[32] @ at + size)));
fn plausibility(start, size, width, slots, unit) = {
    let count = (image_size() - data_for(unit)) / unit;
    4 * int(is_snug(size, count, width, unit)) + 2 * int(count * width in 7 * size..8 * size + 1)
        + 2 * int(slots == 512) + int(start in [512, unit, 32 * 512])
};

// Each as one number, with its weight.
view frames() {
    for LACKS_BOOT, k in 0..8, let unit = 512 << k, unit == SHOWN_UNIT ?? unit, defined(data_for(unit)),
        slots in [0, 64, 112, 128, 224, 256, 512, 1024], slots == 0 or defined(FIRST_FOLDER), width in [12, 16, 32],
        (width == 32) == (slots == 0), let room = data_for(unit) - 32 * slots,
        reserved in 1..min(room / 512, if width == 32 { 1 << 15 } else { 129 }), (room / 512 - reserved) % 2 == 0,
        let start = 512 * reserved, let size = (room - start) / 2, let count = count_with(size, width, unit),
        count > 0 and (width == 32 or count < 65525 and width_for(count) == width),
        starts_fat(start) or starts_fat(start + size) or is_snug(size, (image_size() - room) / unit + 1, width, unit)
            or count == (image_size() - data_for(unit)) / unit and size * 8 < 2 * count * width,
        let shown = signs(start, size, width), shown >= 2
    => (reserved << 32 | slots << 16 | width << 8 | k, 4 * shown + plausibility(start, size, width, slots, unit));
}
const FRAME_WEIGHT = max((_, weight) in frames() => weight);
const FRAME = max(defined(FRAME_WEIGHT), (frame, weight) in frames(), weight == FRAME_WEIGHT => frame);

// Behind another boot sector, the tables are those of a partition.
fn shows_frame() = defined(FRAME) and not exists(k in 1..FRAME >> 32, holds((FatHead @ 512 * k).is_sane),
    holds(fat_start(512 * k) > 0));

action write_frame() {
    let reserved = FRAME >> 32;
    let slots = FRAME >> 16 & 0xFFFF;
    let width = FRAME >> 8 & 0xFF;
    let unit = 512 << (FRAME & 0xFF);
    let size = (data_for(unit) - 32 * slots - 512 * reserved) / 2;
    let end = data_for(unit) + count_with(size, width, unit) * unit;
    let sector = if has(4096, "RRaA") and (512 * reserved | size | unit) % 4096 == 0 { 4096 } else { 512 };
    blank_boot(width, first(at in [512 * reserved, 512 * reserved + size], starts_fat(at) => u8 @ at) ?? 0xF8,
        data_for(unit) - 32 * slots);
    PRIMARY.sector_size = sector;
    PRIMARY.cluster_sectors = unit / sector;
    PRIMARY.reserved_sectors = 512 * reserved / sector;
    PRIMARY.tables = 2;
    PRIMARY.root_slots = slots;
    if width == 32 { PRIMARY.table_sectors32 = size / sector; } else { PRIMARY.table_sectors16 = size / sector; }
    set_sectors(PRIMARY, (if end + unit > image_size() { image_size() } else { end }) / sector);
    if width == 32 {
        PRIMARY.root_cluster = 2;
        if PRIMARY.reserved_sectors > 7 {
            PRIMARY.info_sector = 1;
            PRIMARY.backup_sector = 6;
            (Boot @ 6 * sector).whole = PRIMARY.whole;
        }
    }
}

fn is_frame_sure() = defined(SHOWN_UNIT) and count((_, weight) in frames(), weight + 2 >= FRAME_WEIGHT) == 1
    and (FRAME >> 8 & 0xFF < 32 or not starts_folder(data_for(SHOWN_UNIT))
        and all(s in Slot[16] @ data_for(SHOWN_UNIT) => s.attributes < 0x40));

patch boot_lost "no boot sector is left that describes the volume": for LACKS_BOOT => not shows_frame()
    mend "write one, without boot code" likely "the tables and folders lie just where it says"
    { need(is_frame_sure()); write_frame(); }
    mend "write the likeliest one" guess "the volume does not settle its geometry" { write_frame(); };
