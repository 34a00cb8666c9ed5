// Repairs for ../end.dsl.

action describe_64(e: End64, l: Locator, count, start, size) {
    e.magic = END_64;
    e.rest = address(l) - address(e) - 12;
    e.disk = 0;
    e.directory_disk = 0;
    e.count_here = count;
    e.count = count;
    e.size = size;
    e.offset = start - BASE;
    l.magic = LOCATOR;
    l.disk = 0;
    l.offset = start + size - BASE;
    l.disks = 1;
}

action describe_32(e: End, count, start, size) {
    e.magic = END_32;
    if not gives(e.disk, 0xFFFF, 0) { e.disk = 0; }
    if not gives(e.directory_disk, 0xFFFF, 0) { e.directory_disk = 0; }
    if not is_count(e.count_here, count) { e.count_here = min(count, 0xFFFF); }
    if not is_count(e.count, count) { e.count = min(count, 0xFFFF); }
    if not gives(e.size, WIDE, size) { e.size = min(size, WIDE); }
    if not gives(e.offset, WIDE, start - BASE) { e.offset = min(start - BASE, WIDE); }
}
