// Repairs for cut.dsl: the rows or the frames that are left become a whole file.

import "../appending.dsl";

stream remains() over at from address(first_pixels()) step (Chunk @ at).next
    count count(c in chunks, c >= first_pixels())
    => { let c = Chunk @ at;
        let len = if c.kind != "IDAT" { 0 } else if holds(c.is_sealed) { c.length }
            else { max(0, min(c.length, written_end() - at - 8)) };
        span(at + 8, len) };

fn rows_left() = min(header().height, unpacked(remains()).readable / row_len(header().width));
fn passes_len() = sum(k in 0..7, let rows = pass(k, header().width, header().height) => rows[0] * rows[1]);
fn has_pixels() = all(c in pixels => holds(c.is_sealed)) and unpacks();
fn is_whole(frame: Chunk) = frame_unpacks(frame) and all(c in chunks, c >= frame, c in Numbered => holds(c.is_sealed));

label what_is_left() =
    if has_pixels() and defined(animation()) { "its whole frames" }
    else if has_pixels() { "the picture, without what came after it" }
    else if header().interlace == 1
        { "the first {100 * unpacked(remains()).readable / passes_len()}% of its pixels, and blank the rest" }
    else { "the first {rows_left() ?? 0} of its {header().height} rows" };

repair cut discard "keep {what_is_left()}" likely "that is what the file still has" {
    if has_pixels() { keep_frames(c); }
    else if header().interlace == 1 {
        need(unpacked(remains()).readable > pass(0, header().width, 1)[0] and passes_len() <= 1 << 30);
        keep_pixels(passes_len());
    } else {
        let rows = rows_left();
        need(rows > 0);
        keep_pixels(rows * row_len(header().width));
        header().height = rows;
        seal(opening());
    }
};

action end_at(at) { resize(at + 12); span(at, 12) = ENDING; }

action keep_frames(stump: Chunk) {
    let end = if holds(not is_whole(last_frame())) { address(last_frame()) }
        else if holds(stump.is_sealed) { stump.next } else { address(stump) };
    let frames = count(c in chunks, c in Frame, address(c) < end);
    for let a = animation(), defined(a) { if frames > 0 { a.frames = frames; seal(a); } else { skip(a); } }
    end_at(end);
}

// The chunks that the new stream starts with stay, and one more takes the rest of it.
action keep_pixels(len) {
    let start = image_size();
    append_packed(unpacked(remains()), len);
    let new = span(start, image_size() - start);
    if not is_apple() and remains()[0] == 0x78 { new[1] = remains()[1]; }
    let same = fold(s = (address(first_pixels()), 0), _ in 0..size(pixels) => {
        let c = Chunk @ s[0];
        if holds(c.next <= start and c.kind == "IDAT" and c.is_sealed and c.body.data == new[s[1]..s[1] + c.length])
            { (c.next, s[1] + c.length) } else { s }
    });
    for c in chunks, c < first_pixels(), c in Animation or c in Frame { skip(c); }
    let rest = len(new) - same[1];
    resize(image_size() + 12);
    move_tail(start + same[1], same[0] + 8);
    let c = Chunk @ same[0];
    c.length = rest;
    c.kind = "IDAT";
    seal(c);
    end_at(c.next);
}
