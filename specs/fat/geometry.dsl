// FAT12 and FAT16 have no backup of the boot sector, but the volume shows its geometry: each table starts with
// the media byte, the root follows the tables, and a folder's first slot names its own cluster.

// An end mark follows the media byte. FAT32's entries are longer.
fn is_table_start(at) =
    holds((u8 @ at) in [0xF0, 0xF8..0xFF] and (u16le @ at + 1) == 0xFFFF and (u32le @ at + 3) != 0xFFFFFF0F);

view folders_among(at, slots) {
    for s in Slot[slots] @ at, s.attributes & 0x18 == 0x10, not is_free(s), s.first_low >= 2 => s.first_low;
}

// Cluster 2 is in the same place for any size of cluster, and so are the entries of a folder there.
view top_folders(root_at, slots, data) {
    for c in folders_among(root_at, min(slots, 224)) => c;
    for names_itself(data, 0, 2), exists(c in folders_among(root_at, min(slots, 224)), c == 2),
        c in folders_among(data + 64, 14) => c;
}

fn names_itself(data, unit, c) =
    holds({ let s = Slot @ data + (c - 2) * unit; s.name == DOT and s.first_low == c & 0xFFFF });

fn link_in(table_at, width, c) = (u32le @ table_at + c * width / 8) >> c * width % 8 & (1 << width) - 1;

// Read at the right width, most chains start with a link to the next cluster or with an end mark.
fn votes_for_width(table_at, root_at, width) = count(s in Slot[224] @ root_at, not is_free(s), s.first_low >= 2,
    let link = link_in(table_at, width, s.first_low), holds(link == s.first_low + 1 or link >= (1 << width) - 8));

// Most formatters make a table little longer than it needs to be. That ranks geometries, and rules none out.
fn is_snug(table_size, count, width, unit) = table_size - ceil_div((count + 2) * width, 8) in 0..2 * unit + 8192;

// There is reason to look only where the volume contradicts its boot sector.

fn is_shrunk_fat16(b: Boot) = width(b) == 12 and table_size(b) >= 2 * 4085 and has(54, "FAT16") and {
    let at = table_at(b, 0);
    let root_at = table_at(b, b.tables);
    (u8 @ at + 3) != 0 and holds(votes_for_width(at, root_at, 16) >= votes_for_width(at, root_at, 12))
};

view stated_folders(b: Boot) {
    for c in top_folders(table_at(b, b.tables), b.root_slots, data_at(b))
    => (c, names_itself(data_at(b), cluster_size(b), c));
}

fn has_parts_in_place(b: Boot) = exists((c, is_there) in stated_folders(b), c > 2, is_there)
    or all((_, is_there) in stated_folders(b) => is_there) and is_table_start(table_at(b, 0))
        and is_table_start(table_at(b, b.tables - 1)) and not is_table_start(table_at(b, b.tables));

fn is_doubtful() = not is_usable(B) or WIDTH < 32 and not holds(has_parts_in_place(B) and not is_shrunk_fat16(B));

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
fn found_sector() = max(k in 0..4, let n = 512 << k, found_start() % n == 0, found_size() % n == 0,
    k == 0 or votes_for_sector(n) >= 2 => n);

fn width_for(count) = if count < 4085 { 12 } else { 16 };
fn found_votes(width) = votes_for_width(found_start(), found_root(), width);
fn describes(count) = count in 1..65525 and ceil_div((count + 2) * width_for(count), 8) <= found_size()
    and if count < 4085 { found_votes(12) >= found_votes(16) } else { found_votes(16) >= found_votes(12) };

// A partition table ends as a boot sector does, but mostly starts with no jump.
fn has_boot_marks() = names_fat() or PRIMARY.signature == 0xAA55 and PRIMARY.whole[0] in [0xEB, 0xE9];
fn is_ruined() = not has_boot_marks() and votes_for_sector(found_sector()) < 2;

// The stated number of sectors if that can be right, and else the image's. Formatting may leave a track unused.
fn count_for(total, data, unit) = (total * found_sector() - data) / unit;
fn found_sectors(data, unit) =
    if not is_ruined() and describes(count_for(sectors(PRIMARY), data, unit)) { sectors(PRIMARY) }
    else { max(k in 0..64, let n = image_size() / found_sector() - k, describes(count_for(n, data, unit)) => n) };
fn fills_tables(data, unit) = {
    let count = count_for(found_sectors(data, unit), data, unit);
    is_snug(found_size(), count, width_for(count), unit)
};

// How many folders from a cluster on name themselves.
fn witnesses(slots, unit, least) = {
    let data = found_root() + 32 * slots;
    count(c in top_folders(found_root(), slots, data), c >= least, names_itself(data, unit, c))
};

// Each size of root and of cluster that fits, as one number, and the weight of what speaks for it. Without
// a folder to tell, only the stated sizes count.
view layouts() {
    for r in 1..65, let slots = 16 * r, 32 * slots % found_sector() == 0, k in 0..8, let unit = found_sector() << k,
        let data = found_root() + 32 * slots, let folders = witnesses(slots, unit, 2),
        let stated = int(slots == PRIMARY.root_slots) + int(1 << k == PRIMARY.cluster_sectors),
        folders > 0 or stated == 2 and not exists(_ in folders_among(found_root(), min(slots, 224))),
        defined(found_sectors(data, unit)), let count = count_for(found_sectors(data, unit), data, unit)
    => (slots << 24 | unit, 16 * folders + 4 * stated + 2 * int(slots in [112, 224, 512])
        + int(fills_tables(data, unit)) + int(count * width_for(count) > 7 * found_size()));
}

// Two sizes are unknown, so it takes two facts to settle them: stated sizes, or folders.
fn is_settled(slots, unit) = unit == PRIMARY.cluster_sectors * found_sector()
    or witnesses(slots, unit, 3) > 0 and (slots == PRIMARY.root_slots or witnesses(slots, unit, 2) > 1);

fn best_weight() = max((_, weight) in layouts() => weight);
fn found_layout() = max((layout, weight) in layouts(), weight == best_weight() => layout);
fn shows_geometry() = holds(found_tables() > 0 and count((_, weight) in layouts(), weight == best_weight()) == 1);

action blank_boot(width, media, root_at) {
    fill(PRIMARY.whole, 0);
    PRIMARY.whole[0..11] = "\xEB\x3C\x90MSWIN4.1";
    PRIMARY.media = media;
    PRIMARY.track_sectors = 32;
    PRIMARY.heads = 2;
    let extension = Extension @ (if width == 32 { 64 } else { 36 });
    extension.signature = 0x29;
    extension.label = "NO NAME    ";
    for s in Slot[if width == 32 { 16 } else { 224 }] @ root_at, s.attributes & 0xDF == 8, not is_free(s),
        s.first_low == 0, s.size == 0 {
        extension.label = s.name;
    }
    extension.kind = "FAT{width}   ";
    PRIMARY.whole[1] = address(extension) + 24;
    (bytes[4] @ address(extension) + 26) = "\xCD\x18\xEB\xFE";     // tells the firmware that there is nothing to boot
    PRIMARY.signature = 0xAA55;
}

action set_sectors(b: Boot, total) {
    let is_short = total < 1 << 16 and not is_fat32(b);
    b.sectors16 = if is_short { total } else { 0 };
    if not is_short { b.sectors32 = total; }
}

action write_geometry(sector, slots, unit, total) {
    if is_ruined() {
        blank_boot(width_for(count_for(total, found_root() + 32 * slots, unit)), u8 @ found_start(), found_root());
    }
    PRIMARY.sector_size = sector;
    PRIMARY.cluster_sectors = unit / sector;
    PRIMARY.reserved_sectors = found_start() / sector;
    PRIMARY.tables = found_tables();
    PRIMARY.root_slots = slots;
    PRIMARY.table_sectors16 = found_size() / sector;
    if sectors(PRIMARY) != total { set_sectors(PRIMARY, total); }
}

patch boot_geometry "the boot sector does not give the geometry that the tables and folders have":
    for is_doubtful(), shows_geometry(), let sector = found_sector(), let slots = found_layout() >> 24,
        let unit = found_layout() & 0xFFFFFF, let data = found_root() + 32 * slots,
        let total = found_sectors(data, unit),
        let is_sure = is_settled(slots, unit) and (total == sectors(PRIMARY) or fills_tables(data, unit))
    => PRIMARY.sector_size == sector and cluster_size(PRIMARY) == unit and table_at(PRIMARY, 0) == found_start()
        and PRIMARY.tables == found_tables() and PRIMARY.table_sectors16 * sector == found_size()
        and PRIMARY.root_slots == slots and sectors(PRIMARY) == total
    mend "write that geometry" likely "the tables and folders lie just where it says"
    { if is_sure { write_geometry(sector, slots, unit, total); } }
    mend "write the likeliest geometry" guess "the volume does not settle its own size, or that of a cluster"
    { write_geometry(sector, slots, unit, total); };
