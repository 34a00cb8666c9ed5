// The sizes of the chunks and of the file.

// Where the samples end, if their size does not say: at the chunks that follow them, or else with the file.
fn is_tail(at) = fits(at, SIZE)
    and (is_known(at) or exists(c in row(at), SIZE in end(c)..next(c) + 1 or riff_end() == next(c)));
fn stated_end(c: Chunk) = if riff_end() in start(c)..SIZE and (is_tag(riff_end())
    or riff_end() > start(c) + 8 and not ends_riff(c) and not is_open(c.size) and not is_sound(riff_end()))
    { riff_end() } else { SIZE };
fn samples_end(c: Chunk) =
    or_else(min(at in max(start(c), stated_end(c) - REACH)..stated_end(c), is_tail(at) => at), stated_end(c));
action count_samples(c: Chunk) { c.size = whole(samples_end(c) - start(c)); }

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
    if c.id != "data" or not is_framed() or end(c) >= SIZE or whole(c.size) != c.size { false }
    else if leads_on(c) or is_tag(next(c)) or fits(next(c), SIZE) { false }
    else { is_sound(end(c)) or is_sound(end(c) + whole((SIZE - end(c)) / 2)) };

// Some programs give the samples the size of the whole file.
fn is_unsized(c: Chunk) = c.id == "data" and end(c) > SIZE and (is_open(c.size) or c.size in [SIZE - 8, SIZE]);

stage "sizes";

constraint size "the chunk `{c.id}` claims {c.size} bytes, which is not where it ends":
    for c in chunks, not is_unsized(c) => is_measured(c)
    mend "end it where the samples do" likely "only chunks come after that" {
        let size = whole(samples_end(c) - start(c));
        need(c.id == "data" and (c.size == 0 or size < c.size or goes_on(c) or is_power_of_two(size ^ c.size)));
        c.size = size;
    }
    mend "take what follows for samples" guess "it does not look like sound" { need(c.id == "data"); count_samples(c); }
    mend "end it at the next chunk" likely "one starts there" { c.size = next_known(start(c)) - start(c); }
    mend "end it with the file" likely "no chunk follows" {
        need(find("data") < address(c));
        c.size = (if riff_end() in start(c)..SIZE { riff_end() } else { SIZE }) - start(c);
    };

// Some recorders bring both sizes up to date now and then.
pending constraint unfinished "the recording goes on after the {c.size} bytes that it claims":
    for c in chunks, c.id == "data", is_last(c) => not goes_on(c)
    mend "end it where the samples do" likely "what follows is sound" { count_samples(c); };

note constraint unsized "the size of the samples was left open": for c in chunks => not is_unsized(c)
    mend "end them with the file, or at the chunks that end it" likely "players do so too" { count_samples(c); };

stage "totals";

const IS_COMPLETE = holds(F.encoding != 0) and defined(Chunk @ find("data"));
constraint complete "the format or the samples are missing": for all(c in chunks => is_measured(c) or is_unsized(c))
    => IS_COMPLETE else refuse;

// Few players look at this size, and many recorders miscount it.
note constraint total "the file claims {R.size} bytes after its first 8":
    for IS_COMPLETE, let c = last(), is_measured(c) => R.size in end(c) - 8..SIZE - 7
    mend "count them" likely "the last chunk ends there" { R.size = min(next(c), SIZE) - 8; };
note external frames "the count of frames is stale": for is_framed(), f in chunks, f.id == "fact", f.size >= 4,
    c in chunks, holds(address(c) == find("data")), is_measured(c) => (u32le @ start(f)) = c.size / F.frame;
