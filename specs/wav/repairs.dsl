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
fn samples_end(c: Chunk) =
    min(at in max(c.start, stated_end(c) - REACH)..stated_end(c), is_tail(at) => at) ?? stated_end(c);
action count_samples(c: Chunk) { c.size = whole(samples_end(c) - c.start); }

repair size
    mend "end it where the samples do" likely "only chunks come after that" {
        let size = whole(samples_end(c) - c.start);
        need(c.id == "data" and (c.size == 0 or size < c.size or goes_on(c) or is_power_of_two(size ^ c.size)));
        c.size = size;
    }
    mend "take what follows for samples" guess "it does not look like sound" { need(c.id == "data"); count_samples(c); }
    mend "end it at the next chunk" likely "one starts there" { c.size = next_known(c.start) - c.start; }
    mend "end it with the file" likely "no chunk follows" {
        need(find("data") < address(c));
        c.size = (if riff_end() in c.start..SIZE { riff_end() } else { SIZE }) - c.start;
    };

repair unfinished mend "end it where the samples do" likely "what follows is sound" { count_samples(c); };

repair unsized mend "end them with the file, or at the chunks that end it" likely "players do so too"
    { count_samples(c); };

repair total mend "count them" likely "the last chunk ends there" { R.size = min(next(c), SIZE) - 8; };
