// The chunks and their CRCs.

struct Chunk { length: u32be, kind: bytes[4] }
struct Body(length) { data: bytes[length], crc: u32be }
root first: Chunk @ 8;

fn body(c: Chunk) = Body(c.length) @ address(c) + 8;
fn next(c: Chunk) = address(c) + 12 + c.length;
fn crc(kind: bytes, b: Body) = crc32(~0, kind, b.data) ^ 0xFFFFFFFF;
fn is_sealed(c: Chunk) = body(c).crc == crc(c.kind, body(c));
fn is_named(at) = holds(all(letter in (Chunk @ at).kind => letter | 0x20 in 'a'..'z' + 1));
fn is_end(at) = at + 12 >= image_size() or (Chunk @ at).kind == "IEND";
// A length is believed if chunks start where it points, or if the CRC there is right.
fn starts_chunks(at) = is_named(at) and holds(is_named(next(Chunk @ at)) or is_sealed(Chunk @ at));
fn is_measured(c: Chunk) = starts_chunks(next(c)) or holds(is_sealed(c));
// A decoder may skip a chunk whose kind starts with a small letter, but an animation needs its frames.
fn is_optional(c: Chunk) = is_named(address(c)) and c.kind[0] >= 'a' and c.kind != "acTL" and not is_numbered(c);
fn is_numbered(c: Chunk) = c.kind == "fcTL" or c.kind == "fdAT";

set chunks: Chunk;
set pixels: Chunk;
rule first in chunks;
rule for c in chunks, is_measured(c), not is_end(next(c)) => (Chunk @ next(c)) in chunks;
rule for c in chunks, c.kind == "IDAT" => c in pixels;

action try(c: Chunk, kind: bytes) { if body(c).crc == crc(kind, body(c)) { c.kind = kind; } }
evidence witness "the chunk `{c.kind}` fails its CRC": for c in chunks, is_measured(c) => is_sealed(c)
    mend "put its kind back" proven "the checksum matches again" {
        try(c, "IHDR"); try(c, "PLTE"); try(c, "IDAT"); try(c, "tRNS"); try(c, "gAMA"); try(c, "cHRM"); try(c, "sRGB");
        try(c, "iCCP"); try(c, "bKGD"); try(c, "pHYs"); try(c, "tIME"); try(c, "tEXt"); try(c, "zTXt"); try(c, "iTXt");
        try(c, "acTL"); try(c, "fcTL"); try(c, "fdAT"); }
    mend "compute the CRC" proven "the pixels match a checksum of their own" {
        if c in pixels and unpacks(body(c).data) { body(c).crc = crc(c.kind, body(c)); } };

stage "chunks";
constraint length "the chunk `{c.kind}` claims {c.length} bytes, which is not where it ends":
    for c in chunks => is_measured(c)
    mend "end it at the next chunk" proven "the checksum matches there" {
        let length = min(at in address(c) + 12..image_size(), starts_chunks(at) => at) - address(c) - 12;
        let b = Body(length) @ address(c) + 8;
        if b.crc == crc(c.kind, b) { c.length = length; } };
// A new CRC would only hide damage that no small repair explains.
constraint crc "the chunk `{c.kind}`, which the picture needs, fails its CRC":
    for c in chunks, is_measured(c), not is_optional(c) => is_sealed(c) else refuse;
fn may_be_pixels(c: Chunk) =
    exists(p in pixels, p.length == c.length or address(p) == next(c) and exists(q in pixels, q < c));
constraint optional_crc "the chunk `{c.kind}` fails its CRC":
    for c in chunks, is_measured(c), is_optional(c) => is_sealed(c)
    discard "make decoders skip it" {
        need(not may_be_pixels(c));
        c.kind = "juNk";
        body(c).crc = crc(c.kind, body(c));
    };
