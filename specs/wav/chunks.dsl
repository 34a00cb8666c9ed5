// The chunks of a RIFF file, and how to tell where one ends.

struct Riff { id: bytes[4], size: u32le, form: bytes[4] }
struct Chunk {
    id: bytes[4], stated: u32le,
    size = if IS_64 and id == "data" { capped(W.data) } else { stated },
    start = address(self) + 8, end = start + size, contents = span(start, size),
    is_structure = id == "fmt " or id == "fact" or id == "data"
        or address(self) == 12 and (R.id != "RIFF" or id == "JUNK" or id == "ds64"),
}
struct Fact: Chunk when id == "fact" and size >= 4 { frames: u32le }
root R: Riff @ 0;
const SIZE = image_size();

// What a program writes that cannot go back to fill in a size, as to a pipe.
fn is_open(size) = not IS_64 and size in [0x7FFF0000..0x80010000, 0xFFFF0000..1 << 32];
fn riff_size() = if IS_64 { capped(W.riff) } else { R.size };
fn riff_end() = if is_open(R.size) { SIZE } else { 8 + riff_size() };

fn has(at, text: bytes) = holds(span(at, len(text)) == text);

// Samples can look like a name, but hardly like a known one, or like one with a size that fits.
fn is_name(at) = holds(all(letter in (Chunk @ at).id => letter in ' '..'~'));
fn is_known(at) = holds((Chunk @ at).is_structure) or has(at, "LIST") or has(at, "id3 ") or has(at, "ID3 ")
    or has(at, "smpl") or has(at, "cue ") or has(at, "inst") or has(at, "bext") or has(at, "iXML") or has(at, "JUNK");
fn fits(at, limit) = is_name(at) and holds((Chunk @ at).end <= limit);
fn is_chunk(at) = at + 8 <= SIZE and if at == riff_end() { has(at, "data") or is_known(at) and fits(at, SIZE) }
    else { is_known(at) or fits(at, max(SIZE, riff_end())) };
fn is_tag(at) = has(at, "ID3") and not is_name(at) or has(at, "TAG") or has(at, "APETAGEX");

// A chunk of odd size is padded, but not by every writer.
fn next(c: Chunk) = if c.size % 2 == 0 or is_known(c.end) or fits(c.end, SIZE) and not is_chunk(c.end + 1) { c.end }
    else { c.end + 1 };
fn leads_on(c: Chunk) = is_chunk(next(c)) or c.id != "data" and next(c) < riff_end() and is_name(next(c))
    and not has(next(c), "TAG") and next(c) + 8 <= SIZE;

view row(at) {
    for p in steps(p in at..SIZE - 7 => if leads_on(Chunk @ p) { next(Chunk @ p) } else { SIZE }) => Chunk @ p;
}
fn find(id: bytes) = min(c in row(12), c.id == id => address(c));

set chunks: Chunk;
rule for c in row(12) => c in chunks;
fn last() = max(c in chunks => c);

const REACH = 4 << 20;
fn next_known(from) = min(at in from..min(SIZE, from + REACH), is_known(at) => at);
fn is_padding(at) = if SIZE - at > 1 << 16 { false } else { is_zero(span(at, SIZE - at)) };
// A chunk whose name is ruined still ends where another starts, or with the file.
fn is_nameless(c: Chunk) = holds(c.size > 0 and c.end <= SIZE and (next(c) == riff_end() or fits(next(c), SIZE)));

// Players stop where the samples do, so anything may follow. But a recording that was never closed claims none.
fn is_nearly_all(c: Chunk) = is_framed() and c.size == whole(c.size) and SIZE - c.end < FEWEST_FRAMES * F.frame
    and not exists(at in c.end + F.frame..min(SIZE, c.end + (1 << 16)), is_known(at), fits(at, riff_end()),
        not is_zero(span(c.end, at - c.end)));
fn ends_riff(c: Chunk) = riff_end() in c.end - 8..next(c) + 9;
fn is_last(c: Chunk) = c.end <= SIZE and (SIZE - next(c) < 8 or is_tag(c.end) or is_tag(next(c)) or
    if c.id != "data" { if ends_riff(c) { true } else { not defined(next_known(c.start)) } }
    else if c.size > 0 {
        ends_riff(c) or is_nearly_all(c) or is_padding(c.end) or is_nameless(Chunk @ next(c))
    }
    else { ends_riff(c) and is_padding(c.end) });
fn is_measured(c: Chunk) = if leads_on(c) { true } else { is_last(c) and not is_overlong(c) };
