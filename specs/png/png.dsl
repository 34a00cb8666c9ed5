// PNG pictures. Each chunk has a CRC, and from one that fails the planner works out which bit has flipped.

struct Chunk { length: u32be, kind: bytes[4] }
struct Body(length) { data: bytes[length], crc: u32be }
struct Header { width: u32be, height: u32be, depth: u8, colour: u8 }
root magic: bytes[8] @ 0;
root first: Chunk @ 8;
root H: Header @ 16;

const MAGIC = "\x89PNG\r\n\x1A\n";
const ENDING = "\0\0\0\0IEND\xAE\x42\x60\x82";
format "PNG" signature magic == MAGIC or first.length == 13 and first.kind == "IHDR";
external signature "the signature is damaged": magic = MAGIC;

fn body(c: Chunk) = Body(c.length) @ address(c) + 8;
fn next(c: Chunk) = address(c) + 12 + c.length;
fn crc(kind: bytes, b: Body) = crc32(~0, kind, b.data) ^ 0xFFFFFFFF;
fn is_sealed(c: Chunk) = body(c).crc == crc(c.kind, body(c));
fn is_named(at) = holds(all(letter in (Chunk @ at).kind => letter | 0x20 in 'a'..'z' + 1));
fn is_end(at) = at + 12 >= image_size() or (Chunk @ at).kind == "IEND";
fn ending(at) = bytes[12] @ at;
// A length is believed if chunks start where it points, or if the CRC there is right.
fn starts_chunks(at) = is_named(at) and holds(is_named(next(Chunk @ at)) or is_sealed(Chunk @ at));
fn is_measured(c: Chunk) = starts_chunks(next(c)) or holds(is_sealed(c));
// A decoder may skip a chunk whose kind starts with a small letter, but an animation needs its frames.
fn is_optional(c: Chunk) = is_named(address(c)) and c.kind[0] >= 'a' and c.kind != "fdAT";

set chunks: Chunk;
set pixels: Chunk;
rule first in chunks;
rule for c in chunks, is_measured(c), not is_end(next(c)) => (Chunk @ next(c)) in chunks;
rule for c in chunks, c.kind == "IDAT" => c in pixels;
asset "the chunk `{c.kind}`": for c in chunks, not is_optional(c), holds(is_sealed(c)) => size c.length holds body(c).data;

fn channels() = if H.colour == 2 { 3 } else if H.colour == 4 { 2 } else if H.colour == 6 { 4 } else { 1 };
fn unpacks(c: Chunk) = holds(inflate_zlib(body(c).data).len >= H.height * (1 + ceil_div(H.width * channels() * H.depth, 8)));
unchecked "whether the pixels unpack, since they lie in several chunks" when size(pixels) > 1;

action try(c: Chunk, kind: bytes) { if body(c).crc == crc(kind, body(c)) { c.kind = kind; } }
evidence witness "the chunk `{c.kind}` fails its CRC": for c in chunks, is_measured(c) => is_sealed(c)
    mend "put its kind back" proven "the checksum matches again" {
        try(c, "IHDR"); try(c, "PLTE"); try(c, "IDAT"); try(c, "tRNS"); try(c, "gAMA"); try(c, "cHRM"); try(c, "sRGB");
        try(c, "iCCP"); try(c, "bKGD"); try(c, "pHYs"); try(c, "tIME"); try(c, "tEXt"); try(c, "zTXt"); try(c, "iTXt"); }
    mend "compute the CRC" proven "the pixels match a checksum of their own" {
        if c in pixels and unpacks(c) { body(c).crc = crc(c.kind, body(c)); } };

stage "chunks";
constraint length "the chunk `{c.kind}` claims {c.length} bytes, which is not where it ends": for c in chunks => is_measured(c)
    mend "end it at the next chunk" proven "the checksum matches there" {
        let length = min(at in address(c) + 12..image_size(), starts_chunks(at) => at) - address(c) - 12;
        let b = Body(length) @ address(c) + 8;
        if b.crc == crc(c.kind, b) { c.length = length; } };
// A new CRC would only hide damage that no small repair explains.
constraint crc "the chunk `{c.kind}`, which the picture needs, fails its CRC":
    for c in chunks, is_measured(c), not is_optional(c) => is_sealed(c) else refuse;
fn may_be_pixels(c: Chunk) = exists(p in pixels, p.length == c.length or address(p) == next(c) and exists(q in pixels, q < c));
constraint optional_crc "the chunk `{c.kind}` fails its CRC": for c in chunks, is_measured(c), is_optional(c) => is_sealed(c)
    discard "make decoders skip it" { if not may_be_pixels(c) { c.kind = "juNk"; body(c).crc = crc(c.kind, body(c)); } };

stage "picture";
view last() { for let c = max(c in chunks => c), is_measured(c) => (c, next(c)); }
constraint picture "the header or the pixels are missing, or the pixels do not unpack": for (_, _) in last()
    => first.kind == "IHDR" and (size(pixels) > 1 or exists(c in pixels, unpacks(c))) else refuse;
// Writers fill each chunk of pixels but the last.
fn ends_pixels(c: Chunk) = c not in pixels or all(p in pixels, p != c => p.length > c.length);
constraint end "the chunk `IEND` is damaged or missing": for (c, at) in last() => holds(ending(at) == ENDING)
    mend "write it" likely "all the pixels come before it" {
        if holds((Chunk @ at).kind == "IEND") or holds((u32be @ at + 8) == 0xAE426082) or ends_pixels(c) {
            resize(max(image_size(), at + 12)); ending(at) = ENDING; } };
constraint trailer "{image_size() - at - 12} bytes follow the picture": for (_, at) in last() => image_size() <= at + 12
    discard "cut them off" { resize(at + 12); };
