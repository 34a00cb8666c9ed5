// The partitions. Their table has a sound checksum, so what is wrong here was written so, and is left to a person.

fn entry(k) = Entry @ TABLE * SECTOR + k * H.entry_size;
fn size_of(e: Entry) = (e.last - e.first + 1) * SECTOR;
fn is_allotted(start, end) = exists(k in used, entry(k).first * SECTOR < end, start < (entry(k).last + 1) * SECTOR);

set used: 0..H.entries;
rule for k in 0..H.entries, entry(k).is_partition => k in used;

view extents() {
    for k in used, let e = entry(k), holds(e.first <= e.last and e.first <= END)
    => (k + 1, e.first * SECTOR, (min(e.last, END) + 1) * SECTOR);
}

part "partition {k + 1}": for not IS_TAKEN_OVER, k in used
    => k + 1 at entry(k).first * SECTOR size size_of(entry(k));
asset "partition {k + 1}": for k in used, let e = entry(k), holds(e.first <= e.last and e.last <= END)
    => size size_of(e) holds bytes[size_of(e)] @ e.first * SECTOR;

constraint room "the usable sectors, {H.first_usable} to {H.last_usable}, leave no room for the two \
    tables; write the table again with gdisk":
    H.first_usable >= 2 + TABLE_SECTORS and H.first_usable <= H.last_usable + 1
    and H.last_usable + TABLE_SECTORS < BACKUP_SECTOR else refuse;

constraint order "partition {k + 1} ends before it starts; {relist()}":
    for k in used => entry(k).first <= entry(k).last else refuse;
constraint usable "partition {k + 1} lies outside the usable sectors, {H.first_usable} to {H.last_usable}; \
    {relist()}":
    for k in used => entry(k).first >= H.first_usable and entry(k).last <= H.last_usable else refuse;
constraint inside "partition {k + 1} ends at sector {entry(k).last}, but the disk has {END + 1} sectors, \
    with the backup table":
    for k in used => entry(k).last <= (if BACKUP_SECTOR > END { END - TABLE_SECTORS - 1 } else { END });
disjoint overlap "partition {k + 1} overlaps another; {relist()}":
    for k in used => entry(k).first..entry(k).last + 1 else refuse;
