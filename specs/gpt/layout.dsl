// The structures of a GPT, from the UEFI specification.

struct Header size 92 {
    magic: bytes[8],
    revision: u32le,
    length: u32le,
    checksum: u32le,
    _reserved: u32le,
    this: u64le,
    other: u64le,
    first_usable: u64le,
    last_usable: u64le,
    guid: bytes[16],
    table: u64le,
    entries: u32le,
    entry_size: u32le,
    table_checksum: u32le,
    whole: bytes[92] @ 0,
    table_size = entries * entry_size,
}

struct Entry {
    kind: bytes[16], guid: bytes[16], first: u64le, last: u64le, attributes: u64le, name: bytes[72],
    is_partition = kind != "\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0",
}

const MOST_TABLE = 512 << 10;

// The magic is left out, since tools that "wipe" a disk erase nothing else.
fn checksum_over(h: Header, length) =
    U32 ^ crc32(U32, "EFI PART", h.whole[8..16], "\0\0\0\0", bytes[length - 20] @ address(h) + 20);
fn is_sound_at(sector, unit) = holds({
    let h = Header @ sector * unit;
    h.this == sector and h.length in 92..unit + 1 and h.checksum == checksum_over(h, h.length)
});
