// Repairs for ../size.dsl.

repair cut_off
    mend "end it with the image" likely "the rest is not there" {
        need(not e.is_directory);
        e.size = min(e.size, chain(e).len * CLUSTER);
        if chain(e).len == 0 { e.first = 0; } else { FAT[chain(e).last] = END; }
    }
    discard "give up the entries that are not there" {
        if chain(e).len > 0 { FAT[chain(e).last] = END; } else {
            if has_summed_name(e) { for s in parts_up_to(before(e)) { erase(s); } }
            erase(e);
        }
    };
repair root_cut_off discard "give up the entries that are not there" { FAT[chain(ROOT).last] = END; };

// Readers tell the three kinds of FAT apart by the number of clusters.
const FEWEST = if WIDTH == 32 { min(65525, STATED_CLUSTERS) } else if WIDTH == 16 { 4085 } else { 1 };

action end_at(end) {
    need(size(cut) == 0);
    for k in 0..TABLES { fill(table(k)[ceil_div((CLUSTERS + 2) * WIDTH, 8)..TABLE_USED], 0); }
    if has_backup() and holds(is_boot(backup())) { set_sectors(backup(), end / SECTOR); }
    set_sectors(B, end / SECTOR);
}

repair volume_size
    mend "end it there" likely "no file lies beyond" { need(CLUSTERS >= FEWEST); end_at(image_size()); }
    mend "make the image that long" likely "no file lies beyond, and FAT{WIDTH} needs more clusters than are there"
    { resize(VOLUME); end_at(VOLUME); }
    mend "make the image just long enough for FAT{WIDTH}, and end it there" likely "no file lies beyond"
    { resize(DATA + FEWEST * CLUSTER); end_at(image_size()); }
    mend "end it there, as FAT12" likely "no file lies beyond, and so few clusters make it FAT12" {
        need(WIDTH == 16 and all(c in clusters => FAT[c] < CLUSTERS + 2 or FAT[c] >= BAD or is_cut_off(FAT[c])));
        end_at(image_size());
        for k in 0..TABLES, c in 0..CLUSTERS + 2 {
            let link = u16le @ table_start(k) + 2 * c;
            (bits(12)[CLUSTERS + 2] @ table_start(k))[c] = if is_cut_off(link) { 0xFFF } else { link & 0xFFF };
        }
        for k in 0..TABLES { fill(table(k)[ceil_div((CLUSTERS + 2) * 12, 8)..TABLE_USED], 0); }
        if has(54, "FAT16") { EXTENSION.kind = "FAT12   "; }
    }
    discard "end it there, with fewer clusters than Windows accepts for FAT32"
    { need(WIDTH == 32); end_at(image_size()); };
