// Hints for repairs.

repair channels mend "work them out from the frame" likely "the byte rate bears the frame out" {
    need(is_paced() and F.frame % width() == 0);
    F.channels = F.frame / width();
};

repair bits mend "work them out from the frame" likely "the byte rate bears the frame out" {
    need(is_paced() and F.frame % F.channels == 0);
    F.bits = 8 * F.frame / F.channels;
};

repair rate mend "work the rate out from the byte rate" likely "the channels and the bits bear the frame out" {
    need(is_framed() and F.byte_rate % F.frame == 0);
    F.rate = F.byte_rate / F.frame;
};

repair flipped_rate mend "make it {implied}" guess "that is a usual rate, but players can use either"
    { F.rate = implied; };

repair valid_bits mend "use them all" likely "a sample has no more" { X.valid_bits = F.bits; };

// Where the samples end, if their size does not say: at the chunks that follow them, or else with the file.
fn is_tail(at) = fits(at, SIZE)
    and (is_known(at) or exists(c in row(at), SIZE in c.end..next(c) + 1 or riff_end() == next(c)));
fn stated_end(c: Chunk) = if riff_end() in c.start..SIZE and (is_tag(riff_end())
    or riff_end() > c.start + 8 and not ends_riff(c) and not is_open(c.size) and not is_sound(riff_end()))
    { riff_end() } else { SIZE };
// Every byte near the end is tried. A longer tail, such as a tag with a picture, is searched for by its name, as far
// back as an ID3 tag can reach.
const LONGEST_TAG = 256 << 20;
view long_tails(from, to) {
    for let at = find_last(span(from, to - from), "id3 "), defined(at) => from + at;
    for let at = find_last(span(from, to - from), "ID3 "), defined(at) => from + at;
    for let at = find_last(span(from, to - from), "LIST"), defined(at) => from + at;
}
fn first_tail(from, to) = min(at in max(from, to - REACH)..to, is_tail(at) => at);
fn tail_start(from, to) = {
    let near = first_tail(from, to) ?? to;
    let far = min(at in long_tails(max(from, near - LONGEST_TAG), near),
        exists(c in row(at), near in c.end..next(c) + 1) => at);
    if defined(far) { first_tail(from, far) ?? far } else { near }
};
fn samples_end(c: Chunk) = tail_start(c.start, stated_end(c));
action set_size(c: Chunk, size) {
    if IS_64 and c.id == "data" {
        W.data = size;
        if is_framed() { W.frames = size / F.frame; }
        c.stated = U32;
    } else { c.stated = size; }
}
action count_samples(c: Chunk) { set_size(c, whole(samples_end(c) - c.start)); }

action head_samples(c: Chunk) {
    let is_sized = holds(c.size > 0 and c.end <= SIZE and (ends_riff(c) or is_tail(next(c))));
    c.id = "data";
    if not is_sized and not IS_64 { c.stated = U32; count_samples(c); }
    if IS_64 { c.stated = U32; }
}
repair samples
    mend "write it" likely "sound follows" {
        let c = Chunk @ LOST_HEADER;
        need(is_sound(c.start) or is_sound(c.start + whole((SIZE - c.start) / 2)) or c.size > 0 and ends_riff(c));
        head_samples(c);
    }
    mend "write it" guess "what follows does not look like sound" {
        need(not is_empty(Chunk @ LOST_HEADER));
        head_samples(Chunk @ LOST_HEADER);
    };

repair size
    mend "end it where the samples do" likely "only chunks come after that" {
        let size = whole(samples_end(c) - c.start);
        need(c.id == "data" and (c.size == 0 or size < c.size or goes_on(c) or is_power_of_two(size ^ c.size)));
        set_size(c, size);
    }
    mend "take what follows for samples" guess "it does not look like sound" { need(c.id == "data"); count_samples(c); }
    mend "end it at the next chunk" likely "one starts there" { c.stated = next_known(c.start) - c.start; }
    mend "end it with the file" likely "no chunk follows" {
        need(find("data") < address(c));
        c.stated = (if riff_end() in c.start..SIZE { riff_end() } else { SIZE }) - c.start;
    };

repair unfinished mend "end it where the samples do" likely "what follows is sound" { count_samples(c); };

repair unsized mend "end them with the file, or at the chunks that end it" likely "players do so too"
    { count_samples(c); };

repair total mend "count them" likely "the last chunk ends there" {
    let size = min(next(c), SIZE) - 8;
    if IS_64 { W.riff = size; } else { R.size = size; }
};

// The header of an RF64 file is longer. Recorders keep room for that; otherwise it takes that of the first samples.
action widen(c: Chunk, shift, room) {
    let size = whole(last_samples(c) - c.start - shift);
    let frames = if is_framed() { size / F.frame } else { 0 };
    c.stated = U32;
    span(12 + shift, c.start - 12) = span(12, c.start - 12);
    fill(span(12, room), 0);
    R.id = "RF64";
    R.size = U32;
    W.id = "ds64";
    W.size = room - 8;
    W.riff = SIZE - 8;
    W.data = size;
    W.frames = frames;
}
fn last_samples(c: Chunk) = tail_start(c.start, SIZE);
fn is_all_sound(c: Chunk) = c.size == 0 or (last_samples(c) - c.start - c.size) & U32 <= 1 or goes_on(c);
fn header_room() = { let unit = max(F.frame, 1) << F.frame % 2; unit * ceil_div(36, unit) };

repair overlong
    mend "make it an RF64 file" likely "it has room for that header, and the samples go on"
        { need(has_room() and is_all_sound(c)); widen(c, 0, 8 + W.size); }
    mend "make it an RF64 file" guess "what follows does not look like sound"
        { need(has_room()); widen(c, 0, 8 + W.size); }
    discard "make it an RF64 file, whose header takes the first {header_room()} bytes of the samples"
        { need(not has_room()); widen(c, header_room(), header_room()); };

repair unsized_64 mend "make it an RF64 file" likely "it has room for that header" { widen(c, 0, 8 + W.size); };

repair wide
    mend "put its name back" likely "the format follows it" {
        need(W.size == 28 and is_known(48));
        W.id = "ds64";
    }
    mend "make it a plain WAV file" likely "the format comes first" { need(is_known(12)); R.id = "RIFF"; };

repair marked mend "mark it so" likely "`ds64` has the size" { c.stated = U32; };

advice "{no_data()}" when exists(c in chunks, c.id == "data", is_empty(c)) or is_hollow();
advice "if you know how it was recorded, read it as bare samples, as in: \
    sox -t raw -r 44100 -c 2 -b 16 -e signed FILE NEW.wav. Or else get it again from its source or a backup";
