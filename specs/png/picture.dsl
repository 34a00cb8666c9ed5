// What a decoder needs: the header, the palette, every row of pixels, every frame, and the end mark.

struct Header { width: u32be, height: u32be, depth: u8, colour: u8 enum Colour, methods: u16be, interlace: u8 }
struct Animation: Chunk when kind == "acTL" { frames: u32be }
struct Numbered: Chunk when kind == "fcTL" or kind == "fdAT" { number: u32be }
struct Frame: Numbered when kind == "fcTL" { width: u32be, height: u32be }
enum Colour { Grey, True = 2, Indexed, GreyAlpha, TrueAlpha = 6 }

const ENDING = "\0\0\0\0IEND\xAE\x42\x60\x82";

// Apple's variant has a chunk before the header, and pixels without zlib's header and checksum.
fn is_apple() = first.kind == "CgBI";
fn opening() = if is_apple() { Chunk @ first.next } else { first };
fn header() = Header @ address(opening()) + 8;

fn has_legal_depth(h: Header) = is_power_of_two(h.depth) and
    if h.colour == Grey { h.depth <= 16 }
    else if h.colour == Indexed { h.depth <= 8 }
    else { h.colour in [True, GreyAlpha, TrueAlpha] and h.depth in [8, 16] };
fn pixel_bits(h: Header) = h.depth * "\x01\0\x03\x01\x02\0\x04"[h.colour];

// The pixels, and those of each frame, are one compressed stream over the chunks up to the next frame.
stream packed(start: Chunk) over at from address(start) step (Chunk @ at).next
    count count(at in steps(p in address(start)..image_size() => next_in_frame(Chunk @ p)), (Chunk @ at) in chunks)
    => { let c = Chunk @ at;
        c.body.data[(if c.kind == "IDAT" { 0 } else if c.kind == "fdAT" { 4 } else { c.length })..c.length] };
fn next_in_frame(c: Chunk) = if (Chunk @ c.next) in Frame { undefined } else { c.next };

fn unpacked(data: bytes) = if is_apple() { inflate(data) } else { inflate_zlib(data) };

// Each row starts with a byte that names its filter. An interlaced picture is seven smaller ones.
fn row_len(width) = if width > 0 { 1 + ceil_div(width * pixel_bits(header()), 8) } else { 0 };
fn in_pass(len, k) =
    ceil_div(max(len - "\0\0\x04\0\x02\0\x01\0"[k], 0), "\x08\x08\x08\x04\x04\x02\x02\x01"[k]);
// The length of its rows, and their number.
fn pass(k, width, height) = if header().interlace == 1 { (row_len(in_pass(width, k + 1)), in_pass(height, k)) }
    else { (row_len(width), if k == 0 { height } else { 0 }) };
fn highest_filter(start: Chunk, w, h) = unpacked(packed(start))
    .max_tag(pass(0, w, h), pass(1, w, h), pass(2, w, h), pass(3, w, h), pass(4, w, h), pass(5, w, h), pass(6, w, h));
fn first_pixels() = min(c in pixels => c);
fn unpacks() = defined(highest_filter(first_pixels(), header().width, header().height));

// zlib's header says how far the stream may look back.
fn is_narrow(start: Chunk) = {
    let data = packed(start);
    if holds(is_apple() or data[0] >= 0x78 or defined(inflate_zlib(data).len)) { false }
    else { holds(inflate(data[2..len(data)]).len > 256 << (data[0] >> 4)) }
};

// An animation is announced before the pixels.
fn animation() = Animation(first(c in chunks, c in Animation, c < first_pixels() => c));
fn frame_unpacks(c: Chunk) = defined(highest_filter(c, Frame(c).width, Frame(c).height));
fn frame_count() = count(c in chunks, c in Frame);

view last() { for size(stump) == 0, let c = max(c in chunks => c), is_measured(c) => (c, c.next); }
view pictures() {
    for size(pixels) > 0 => (first_pixels(), header().width, header().height);
    for defined(animation()), c in chunks, c in Frame => (c, Frame(c).width, Frame(c).height);
}

stage "picture";

constraint header "the header is missing, or gives a depth, a kind of colour or a method that there is not":
    for (_, _) in last(), let h = header()
    => opening().kind == "IHDR" and has_legal_depth(h) and h.methods == 0 and h.interlace <= 1 else refuse;
constraint palette "the palette is missing": for (_, _) in last(), holds(header().colour == Indexed)
    => exists(c in chunks, c.kind == "PLTE") else refuse;
constraint picture "the pixels are missing, or the pixels do not unpack": for (_, _) in last()
    => unpacks() else refuse;
constraint filter "a row of pixels names filter {filter}, and there are only 0 to 4":
    for (_, _) in last(), (start, width, height) in pictures(), let filter = highest_filter(start, width, height) ?? 0
    => filter <= 4 else refuse;

// A program that writes to a pipe cannot count the frames, and gives the greatest number.
constraint frames "the animation has {frame_count()} of its {animation().frames} frames":
    for (_, _) in last(), defined(animation()), animation().frames != U32 => frame_count() >= animation().frames
    else refuse;
constraint sequence "a chunk is missing from the middle of the animation":
    for (_, _) in last(), defined(animation()), let c = max(c in chunks, c in Numbered => c), defined(c)
    => Numbered(c).number < count(other in chunks, other in Numbered) else refuse;
constraint order "the chunks of the animation are out of order":
    for (_, _) in last(), defined(animation()), c in chunks, c in Numbered, holds((Chunk @ c.next) in Numbered)
    => Numbered(Chunk @ c.next).number == Numbered(c).number + 1 else refuse;
constraint frame "a frame of the animation does not unpack":
    for (_, _) in last(), defined(animation()), c in chunks, c in Frame
    => frame_unpacks(c) else refuse;

stage "end";

constraint end "the chunk `IEND` is damaged or missing": for (_, at) in last() => holds(span(at, 12) == ENDING);
