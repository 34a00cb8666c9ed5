// An image that is written over the start of a disk leaves the disk's earlier backup table at its end. That may be the
// only record of partitions which lie beyond the image. The importing spec defines two functions:
// `is_allotted(start, end)`, whether a partition of today has any of those bytes, and `is_own_backup()`.

fn last_header(unit) = Header @ (disk_size() / unit - 1) * unit;
fn last_entry(unit, k) = Entry @ last_header(unit).table * unit + k * last_header(unit).entry_size;
fn has_last_table(unit) = is_sound_at(disk_size() / unit - 1, unit) and holds({
    let h = last_header(unit);
    h.entry_size >= 128 and h.table_size <= MOST_TABLE
        and h.table_checksum == U32 ^ crc32(U32, span(h.table * unit, h.table_size))
});

// The first byte and the end of each partition that the table in the last sectors lists.
view last_partitions() {
    for unit in [512, 4096], has_last_table(unit), k in 0..last_header(unit).entries, let e = last_entry(unit, k),
        e.is_partition, holds(e.first <= e.last and e.last < disk_size() / unit)
        => (e.first * unit, (e.last + 1) * unit, e);
}

// Every kind of volume has something in its first 128 KiB.
fn survives(start, end) = not is_allotted(start, end)
    and exists(word in u64le[min(end - start, 128 << 10) / 8] @ start, word != 0);

// Half an update leaves a backup of the same table behind.
view hidden_partitions() {
    for (start, end, e) in last_partitions(), not is_own_backup(), survives(start, end) => (start, end, e);
}
