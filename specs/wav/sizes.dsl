// The sizes of the chunks and of the file.

// Fewer do not show whether they are sound.
const FEWEST_FRAMES = 96;

// Sound moves in small steps, unlike packed data, and has both high and low bytes, unlike text and padding.
// Of a sample that is no integer, only the sign is looked at.
fn level(at) = byte(at + width() - 1) & (if ENCODING == Encoding.Integer { 0xFF } else { 0x80 });
fn is_sound(at) = holds({
    let frames = min(256, (SIZE - at) / F.frame - 1);
    let high = count(b in span(at, frames * F.frame), b >= 0x80);
    frames >= FEWEST_FRAMES and 8 * high / (frames * F.frame) in 1..7 and 40 * frames > sum(k in 0..frames,
        let step = signed((level(at + (k + 1) * F.frame) - level(at + k * F.frame)) & 0xFF) => max(step, -step))
});
fn goes_on(c: Chunk) =
    if c.id != "data" or not is_framed() or c.end >= SIZE or whole(c.size) != c.size { false }
    else if leads_on(c) or is_tag(next(c)) or fits(next(c), SIZE) { false }
    else { is_sound(c.end) or is_sound(c.end + whole((SIZE - c.end) / 2)) };

// Some programs give the samples the size of the whole file.
fn is_unsized(c: Chunk) = c.id == "data"
    and (c.end > SIZE and (is_open(c.size) or c.size in [SIZE - 8, SIZE]) or is_open(c.size) and is_overlong(c));

// Where the samples' header should be, if it is nowhere: in place of a long chunk that nobody knows, or after the
// chunks that follow the format.
fn lost_header() = if defined(find("data")) or not holds(is_playable() and (Chunk @ find("fmt ")).size in 16..65)
    or exists(at in 12..min(SIZE, REACH), has(at, "data")) { undefined }
    else { min(c in row(find("fmt ")), not is_known(next(c)), next(c) + 8 < SIZE,
        not fits(next(c), SIZE) or 2 * (Chunk @ next(c)).size > SIZE => next(c)) };
const LOST_HEADER = lost_header();

stage "samples";

constraint samples "the samples have no header": not defined(LOST_HEADER);

// Silence is healthy, but a recording that was never closed and has not one sample is none.
constraint hollow "the recording was not finished, and only zeros follow its header":
    for c in chunks, c.id == "data", c.size == 0 or c.end > SIZE, not is_measured(c), not is_unsized(c)
    => not is_empty(c) else refuse;
fn is_empty(c: Chunk) = SIZE - c.start >= 4096 and is_zero(span(c.start, SIZE - c.start));

stage "sizes";

constraint size "the chunk `{c.id}` claims {c.size} bytes, which is not where it ends":
    for c in chunks, not is_unsized(c), not is_overlong(c) => is_measured(c);

// Some recorders bring both sizes up to date now and then.
pending constraint unfinished "the recording goes on after the {c.size} bytes that it claims":
    for c in chunks, c.id == "data", is_last(c), not is_overlong(c) => not goes_on(c);

note constraint unsized "the size of the samples was left open":
    for c in chunks, not is_overlong(c) => not is_unsized(c);

stage "totals";

const IS_COMPLETE = holds(F.encoding != 0) and defined(Chunk @ find("data"));
constraint complete "the format or the samples are missing": for all(c in chunks => is_measured(c) or is_unsized(c))
    => IS_COMPLETE or defined(LOST_HEADER) else refuse;

// Few players look at this size, and many recorders miscount it.
note constraint total "the file claims {riff_size()} bytes after its first 8":
    for IS_COMPLETE, let c = last(), is_measured(c) => riff_size() in c.end - 8..SIZE - 7;
note external frames "the count of frames is stale": for is_framed(), not IS_64, f in chunks, f in Fact,
    c in chunks, holds(address(c) == find("data")), is_measured(c) => Fact(f).frames = c.size / F.frame;
