// FAT12 and FAT16 have no backup of the boot sector, but the volume shows its geometry: each table starts with
// the media byte, the root follows the tables, and a folder's first slot names its own cluster.

// An end mark follows the media byte. FAT32's entries are longer.
fn is_table_start(at) = holds((u8 @ at) in [0xF0, 0xF8..0xFF] and (u16le @ at + 1) == 0xFFFF and (u32le @ at + 3) != 0xFFFFFF0F);

view root_folders(root_at) {
    for s in Slot[224] @ root_at, s.attributes & 0x18 == 0x10, not is_free(s), s.first_low >= 2 => s.first_low;
}

fn names_itself(data, unit, c) = holds({ let s = Slot @ data + (c - 2) * unit; s.name == DOT and s.first_low == c });

// Whether there is reason to look

fn is_usable(b: Boot) = holds(is_boot(b) and counts_fit(b) and root_fits(b));

// The tables describe more than the boot sector counts.
fn counts_too_few(b: Boot) = sectors(b) * b.sector_size < image_size() and (
    exists(k in max(table_used(b), 0)..min(table_size(b), 2 * 65536), let byte = u8 @ table_at(b, 0) + k,
        byte != 0, byte == (u8 @ table_at(b, 1) + k))
    or width(b) == 12 and table_size(b) >= 2 * 4085 and has(54, "FAT16"));

fn has_parts_in_place(b: Boot) = {
    let root_at = table_at(b, b.tables);
    // Cluster 2 is in the same place for any size of cluster.
    exists(c in root_folders(root_at), c > 2, names_itself(data_at(b), cluster_size(b), c))
        or is_table_start(table_at(b, 0)) and is_table_start(table_at(b, b.tables - 1)) and not is_table_start(root_at)
            and not exists(_ in root_folders(root_at))
};

fn is_doubtful() = not is_usable(B) or WIDTH < 32 and not holds(has_parts_in_place(B) and not counts_too_few(B));

// The tables, in bytes. Behind another boot sector, they are those of a partition.

fn found_start() = 512 * min(k in 1..129, is_table_start(512 * k) => k);
fn is_enclosed() = exists(k in 1..found_start() / 512, is_boot(Boot @ 512 * k));
fn is_repeated_after(n) = holds((bytes[16] @ found_start() + n) == (bytes[16] @ found_start()));
fn found_size() = 512 * min(k in 1..513, not is_enclosed(), is_repeated_after(512 * k) => k);
fn found_tables() = min(k in 2..5, not is_repeated_after(k * found_size()) => k);
fn found_root() = found_start() + found_tables() * found_size();

// Any size of sector describes the volume, so the one is kept that the fields bear out.
fn votes_for_sector(n) = int(PRIMARY.sector_size == n) + int(PRIMARY.reserved_sectors * n == found_start())
    + int(PRIMARY.table_sectors16 * n == found_size());
fn found_sector() =
    max(k in 0..4, let n = 512 << k, found_start() % n == 0, found_size() % n == 0, k == 0 or votes_for_sector(n) >= 2 => n);

// Read at the right width, most chains start with a link to the next cluster or with an end mark.
fn votes_for_width(width) = count(s in Slot[224] @ found_root(), not is_free(s), let c = s.first_low, c >= 2, holds({
    let link = (u32le @ found_start() + c * width / 8) >> c * width % 8 & (1 << width) - 1;
    link == c + 1 or link >= (1 << width) - 8
}));

// Whether the tables are as formatting makes them for so many clusters.
fn suits(count, unit) = count in 1..65525
    and found_size() - ceil_div((count + 2) * (if count < 4085 { 12 } else { 16 }), 8) in 0..2 * unit + 8192
    and if count < 4085 { votes_for_width(12) >= votes_for_width(16) } else { votes_for_width(16) >= votes_for_width(12) };

fn is_ruined() = not names_fat() and PRIMARY.signature != 0xAA55;

// The stated number of sectors if that can be right, and else the image's. Formatting may leave a track unused.
fn found_sectors(data, unit) =
    if not is_ruined() and suits((sectors(PRIMARY) * found_sector() - data) / unit, unit)
        and not holds(data == data_at(PRIMARY) and unit == cluster_size(PRIMARY) and counts_too_few(PRIMARY))
    { sectors(PRIMARY) }
    else { max(k in 0..64, let n = image_size() / found_sector() - k, suits((n * found_sector() - data) / unit, unit) => n) };

// Each size of root and of cluster that fits, as one number, and the weight of what speaks for it. Without
// a folder to tell, only the stated sizes count.
view layouts() {
    for r in 1..65, let slots = 16 * r, 32 * slots % found_sector() == 0, k in 0..8, let unit = found_sector() << k,
        let data = found_root() + 32 * slots,
        let folders = count(c in root_folders(found_root()), names_itself(data, unit, c)),
        let stated = int(slots == PRIMARY.root_slots) + int(1 << k == PRIMARY.cluster_sectors),
        folders > 0 or stated == 2 and not exists(_ in root_folders(found_root())),
        defined(found_sectors(data, unit))
    => (slots << 24 | unit, 8 * folders + 2 * stated + int(slots in [112, 224, 512]));
}

fn best_weight() = max((_, weight) in layouts() => weight);
fn found_layout() = max((layout, weight) in layouts(), weight == best_weight() => layout);
fn shows_geometry() = holds(found_tables() > 0 and count((_, weight) in layouts(), weight == best_weight()) == 1);

action blank_boot(is_fat12: bool) {
    fill(PRIMARY.whole, 0);
    PRIMARY.whole[0..11] = "\xEB\x3C\x90MSWIN4.1";
    PRIMARY.media = u8 @ found_start();
    PRIMARY.track_sectors = 32;
    PRIMARY.heads = 2;
    let extension = Extension @ 36;
    extension.signature = 0x29;
    extension.label = "NO NAME    ";
    extension.kind = if is_fat12 { "FAT12   " } else { "FAT16   " };
    PRIMARY.whole[62..66] = "\xCD\x18\xEB\xFE";     // tells the firmware that there is nothing to boot
    PRIMARY.signature = 0xAA55;
}

patch boot_geometry "the boot sector does not give the geometry that the tables and folders have":
    for is_doubtful(), shows_geometry(), let sector = found_sector(), let slots = found_layout() >> 24,
        let unit = found_layout() & 0xFFFFFF, let data = found_root() + 32 * slots, let total = found_sectors(data, unit)
    => PRIMARY.sector_size == sector and cluster_size(PRIMARY) == unit and table_at(PRIMARY, 0) == found_start()
        and PRIMARY.tables == found_tables() and PRIMARY.table_sectors16 * sector == found_size()
        and PRIMARY.root_slots == slots and sectors(PRIMARY) == total
    mend "write that geometry" likely "the tables and folders lie just where it says" {
        if is_ruined() { blank_boot((total * sector - data) / unit < 4085); }
        PRIMARY.sector_size = sector;
        PRIMARY.cluster_sectors = unit / sector;
        PRIMARY.reserved_sectors = found_start() / sector;
        PRIMARY.tables = found_tables();
        PRIMARY.root_slots = slots;
        PRIMARY.table_sectors16 = found_size() / sector;
        if sectors(PRIMARY) != total {
            PRIMARY.sectors16 = if total < 1 << 16 { total } else { 0 };
            if total >= 1 << 16 { PRIMARY.sectors32 = total; }
        }
    };
