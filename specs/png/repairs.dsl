// Hints for repairs.

action seal(c: Chunk) { c.body.crc = crc(c.kind, c.body); }
action skip(c: Chunk) { c.kind = "juNk"; seal(c); }

action try(c: Chunk, kind: bytes) { if c.body.crc == crc(kind, c.body) { c.kind = kind; } }
evidence witness "the chunk `{c.kind}` fails its CRC": for c in chunks, is_measured(c) => c.is_sealed
    mend "put its kind back" proven "the checksum matches again" {
        try(c, "IHDR"); try(c, "PLTE"); try(c, "IDAT"); try(c, "tRNS"); try(c, "gAMA"); try(c, "cHRM"); try(c, "sRGB");
        try(c, "iCCP"); try(c, "bKGD"); try(c, "pHYs"); try(c, "tIME"); try(c, "tEXt"); try(c, "zTXt"); try(c, "iTXt");
        try(c, "acTL"); try(c, "fcTL"); try(c, "fdAT"); }
    mend "end it at the next chunk" proven "the checksum matches there" { measure(c); }
    mend "compute the CRC" proven "the pixels match a checksum of their own" {
        if not is_apple() and (c in pixels and unpacks() or is_whole_frame(c)) { seal(c); } };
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
repair optional_crc discard "make decoders skip it" { need(not may_be_pixels(c)); skip(c); };

repair end mend "write it" likely "all the pixels come before it, and unpack" {
    resize(max(image_size(), at + 12));
    span(at, 12) = ENDING;
};

evidence narrow "the pixels look back farther than they declare":
    for exists((start, _, _) in pictures(), is_narrow(start)), all(c in chunks => holds(c.is_sealed)) => false
    mend "declare the widest window" proven "the pixels then match a checksum of their own" {
        for (start, _, _) in pictures(), is_narrow(start) { packed(start)[0] = 0x78; packed(start)[1] = 0x9C; }
        for c in chunks, not c.is_sealed { seal(c); }
    };

advice "{no_data()}" when is_hollow();
advice "a transfer in text mode has made CR and LF alike, which cannot be undone. Copy it again in binary mode"
    when is_irreversible();
advice "too little is left for a picture. Get the file again from its source or a backup"
    when size(stump) > 0 or size(pixels) == 0;
advice "get the file again from its source or a backup, in binary mode. \
    Until then, a web browser may show the rows before the damage";
