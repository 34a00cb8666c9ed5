// The chunks and their CRCs.

struct Chunk {
    length: u32be, kind: bytes[4],
    body = Body(length) @ address(self) + 8, next = address(self) + 12 + length, is_sealed =
        body.crc == crc(kind, body),
}
struct Body(length) { data: bytes[length], crc: u32be }
root first: Chunk @ 8;

fn crc(kind: bytes, b: Body) = crc32(~0, kind, b.data) ^ 0xFFFFFFFF;
fn is_named(at) = holds(all(letter in (Chunk @ at).kind => letter | 0x20 in 'a'..'z' + 1));
fn is_end(at) = at + 12 >= image_size() or (Chunk @ at).kind == "IEND";
// A length is believed if chunks start where it points, or if the CRC there is right.
fn starts_chunks(at) = is_named(at) and holds(is_named((Chunk @ at).next) or (Chunk @ at).is_sealed);
fn is_measured(c: Chunk) = starts_chunks(c.next) or holds(c.is_sealed);
// A decoder may skip a chunk whose kind starts with a small letter, but an animation needs its frames.
fn is_optional(c: Chunk) = is_named(address(c)) and c.kind[0] >= 'a' and c.kind != "acTL" and c not in Numbered;

set chunks: Chunk;
set pixels: Chunk;
rule first in chunks;
rule for c in chunks, is_measured(c), not is_end(c.next) => (Chunk @ c.next) in chunks;
rule for c in chunks, c.kind == "IDAT" => c in pixels;

stage "chunks";
constraint length "the chunk `{c.kind}` claims {c.length} bytes, which is not where it ends":
    for c in chunks, not c in stump => is_measured(c);
// A new CRC would only hide damage that no small repair explains.
constraint crc "the chunk `{c.kind}`, which the picture needs, fails its CRC":
    for c in chunks, is_measured(c), not is_optional(c) => c.is_sealed else refuse;
constraint optional_crc "the chunk `{c.kind}` fails its CRC":
    for c in chunks, is_measured(c), is_optional(c) => c.is_sealed;
