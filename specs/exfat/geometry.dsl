// Boot regions that are worked out again: when both are gone, and when the volume is longer than its image.

action seal_boot() {
    let sum = boot_sum(MAIN);
    for word in MAIN.checksums { word = sum; }
    (bytes[12 * MAIN.sector] @ 12 * MAIN.sector) = MAIN.region;
}

// The root names the bitmap, which has a bit for each cluster, and the up-case table, which is known by its start.
const LONE_FAT = if defined(B) { undefined } else { exfat_table() };
const LONE_ENTRIES = if defined(LONE_FAT) { exfat_entries(LONE_FAT) } else { undefined };
const LONE_CASE = if defined(LONE_ENTRIES) { last(k in LONE_FAT / 512..LONE_ENTRIES / 512,
    has(512 * k, "\0\0\x01\0\x02\0\x03\0\x04\0\x05\0") => 512 * k) } else { undefined };

fn lone(k) = Entry @ LONE_ENTRIES + 32 * k;
fn heap_for(unit) = LONE_CASE - (lone(1).first - 2) * unit;
fn clusters_for(unit) = min(min(8 * lone(0).len, (heap_for(unit) - LONE_FAT) / 4 - 2),
    max((image_size() - heap_for(unit)) / unit, 8 * lone(0).len - 7));
fn bears_out(unit) = holds(heap_for(unit) > LONE_FAT and (LONE_ENTRIES - LONE_CASE) % unit < 512
    and ceil_div(clusters_for(unit), 8) == lone(0).len and all(k in 0..2 => END
        == fold(c = lone(k).first, _ in 0..min(ceil_div(lone(k).len, unit), 1 << 20) => u32le @ LONE_FAT + 4 * c))
    and (u32le @ LONE_FAT + 4 * ((LONE_ENTRIES - heap_for(unit)) / unit + 2)) != 0
    and lone(1).first == lone(0).first + ceil_div(lone(0).len, unit));
fn fills_image(unit) = heap_for(unit) + clusters_for(unit) * unit + unit > image_size();

// Behind another boot sector, the FAT is that of a partition.
fn lone_shift() = last(defined(LONE_CASE), not exists(k in 1..LONE_FAT / 512, holds(exfat_start(512 * k) > 0),
    has(512 * k + 3, "EXFAT   ")), shift in 0..17, bears_out(512 << shift) => shift);
const LONE_SHIFT = lone_shift();

// Only the boot sector says how large a sector is. A drive whose own are larger cannot mount the volume.
option large_sectors "give a new boot sector the sectors of 4096 bytes that some drives have";
const MAY_BE_LARGE = holds(LONE_SHIFT >= 3 and LONE_FAT >= 24 * 4096 and (LONE_FAT | LONE_CASE) % 4096 == 0);
const LONE_SECTOR = if large_sectors and MAY_BE_LARGE { 4096 } else { 512 };

action write_boot() {
    let unit = 512 << LONE_SHIFT;
    let larger = 3 * int(LONE_SECTOR > 512);
    fill(span(0, 12 * LONE_SECTOR), 0);
    MAIN.magic = MAGIC;
    MAIN.sectors = max(image_size(), heap_for(unit) + clusters_for(unit) * unit) / LONE_SECTOR;
    MAIN.fat_start = LONE_FAT / LONE_SECTOR;
    MAIN.fat_sectors = ceil_div(clusters_for(unit) + 2, LONE_SECTOR / 4);
    MAIN.heap_start = heap_for(unit) / LONE_SECTOR;
    MAIN.clusters = clusters_for(unit);
    MAIN.root_cluster = (LONE_ENTRIES - heap_for(unit)) / unit + 2;
    MAIN.serial = crc32(U32, span(LONE_ENTRIES, 512));
    MAIN.revision = 0x100;
    MAIN.sector_shift = 9 + larger;
    MAIN.cluster_shift = LONE_SHIFT - larger;
    MAIN.fats = 1;
    byte(111) = 0x80;       // the drive
    byte(112) = 0xFF;       // the share in use is not known
    for k in 0..9 { (u16le @ (if k == 0 { 512 } else { (k + 1) * LONE_SECTOR }) - 2) = 0xAA55; }
    seal_boot();
}

patch boot_lost "both boot regions are destroyed": not defined(LONE_SHIFT)
    mend "write them again" likely "the FAT, the bitmap and the up-case table lie just where they say"
    { need(fills_image(512 << LONE_SHIFT) and (large_sectors or not MAY_BE_LARGE)); write_boot(); }
    mend "write them again, with sectors of 512 bytes" guess "a drive with sectors of 4096 needs -E large_sectors"
    { need(fills_image(512 << LONE_SHIFT)); write_boot(); }
    mend "write the likeliest ones" guess "the volume does not end with the image" { write_boot(); };

require "both boot sectors are destroyed, and so is the start of the FAT or of the root, which would give the \
    geometry; copy out what a carver such as photorec finds": defined(B);
require "only revision 1.00 with one FAT is covered; use the checker of the system that wrote it":
    B.revision == 0x100 and B.fats == 1;

// Files that lie beyond the new end then have fewer clusters than their sizes need.
const PRESENT = (image_size() - HEAP) / CLUSTER;
require "the image ends before the root directory does; copy the rest of the {B.sectors * B.sector} bytes":
    B.root_cluster - 2 < PRESENT;
patch volume_size "the volume has {B.sectors * B.sector} bytes, but only {image_size()} are there":
    B.sectors * B.sector <= image_size()
    mend "end it there" likely "any file that this cuts is named" {
        if address(B) != 0 { (bytes[12 * B.sector] @ 0) = B.region; }
        MAIN.sectors = image_size() / MAIN.sector;
        MAIN.clusters = min(MAIN.clusters, PRESENT);
        seal_boot();
    };
