// Hints for repairs.

action try(c: Chunk, kind: bytes) { if c.body.crc == crc(kind, c.body) { c.kind = kind; } }
evidence witness "the chunk `{c.kind}` fails its CRC": for c in chunks, is_measured(c) => c.is_sealed
    mend "put its kind back" proven "the checksum matches again" {
        try(c, "IHDR"); try(c, "PLTE"); try(c, "IDAT"); try(c, "tRNS"); try(c, "gAMA"); try(c, "cHRM"); try(c, "sRGB");
        try(c, "iCCP"); try(c, "bKGD"); try(c, "pHYs"); try(c, "tIME"); try(c, "tEXt"); try(c, "zTXt"); try(c, "iTXt");
        try(c, "acTL"); try(c, "fcTL"); try(c, "fdAT"); }
    mend "end it at the next chunk" proven "the checksum matches there" { measure(c); }
    mend "compute the CRC" proven "the pixels match a checksum of their own" {
        if not is_apple() and (c in pixels and unpacks() or is_whole_frame(c)) { c.body.crc = crc(c.kind, c.body); } };
fn is_whole_frame(c: Chunk) = c.kind == "fdAT" and frame_unpacks(max(f in chunks, f in Frame, f < c => f))
    and Numbered(c).number == count(other in chunks, other in Numbered, other < c);

repair length mend "end it at the next chunk" proven "the checksum matches there" { measure(c); };
action measure(c: Chunk) {
    let length = min(at in address(c) + 12..image_size(), starts_chunks(at) => at) - address(c) - 12;
    let b = Body(length) @ address(c) + 8;
    if b.crc == crc(c.kind, b) { c.length = length; }
}

fn may_be_pixels(c: Chunk) =
    exists(p in pixels, p.length == c.length or address(p) == c.next and exists(q in pixels, q < c));
repair optional_crc discard "make decoders skip it" {
    need(not may_be_pixels(c));
    c.kind = "juNk";
    c.body.crc = crc(c.kind, c.body);
};

repair end mend "write it" likely "all the pixels come before it, and unpack" {
    resize(max(image_size(), at + 12));
    span(at, 12) = ENDING;
};
