// WAV sound files. A recorder writes the sizes last, so a power cut leaves them wrong.

struct Riff { id: bytes[4], size: u32le, form: bytes[4] }
struct Chunk { id: bytes[4], size: u32le }
struct Format { encoding: u16le, channels: u16le, rate: u32le, byte_rate: u32le, frame: u16le, bits: u16le }
struct Extension { size: u16le, valid_bits: u16le, speakers: u32le, encoding: u16le }
root R: Riff @ 0;

format "WAV" signature R.id == "RIFF" and R.form == "WAVE";
foreign "an RF64 sound file": (R.id == "RF64" or R.id == "BW64") and R.form == "WAVE";
foreign "a big-endian WAV file": R.id == "RIFX" and R.form == "WAVE";
require "it is longer than the 4 GiB that a WAV file can describe": image_size() < 1 << 32;

// A tag that an editor has appended counts in no size. A chunk of odd size is padded, but not by every writer.
fn has(at, text: bytes) = holds((bytes[len(text)] @ at) == text);
const END = if has(8 + R.size, "ID3") or has(8 + R.size, "TAG") or has(8 + R.size, "APETAGEX") { 8 + R.size } else { image_size() };
fn start(c: Chunk) = address(c) + 8;
fn end(c: Chunk) = start(c) + c.size;
fn next(c: Chunk) = if is_known(end(c)) { end(c) } else { end(c) + c.size % 2 };
view row(at) { for p in steps(p in at..END => if is_name(next(Chunk @ p)) { next(Chunk @ p) } else { END }) => (Chunk @ p); }
fn find(id: bytes) = min(c in row(12), c.id == id => address(c));

// Samples can look like a name, but hardly like a known one, or like chunks that end just where the file does.
fn is_name(at) = holds(all(letter in (Chunk @ at).id => letter in ' '..'~'));
fn is_known(at) = has(at, "fmt ") or has(at, "fact") or has(at, "data") or has(at, "LIST") or has(at, "id3 ");
fn is_tail(at) = holds((is_name(at) or (Chunk @ at).size > 0) and exists(c in row(at), END in end(c)..next(c) + 1));
fn leads_on(c: Chunk) = is_known(next(c)) or is_tail(next(c)) or c.id != "data" and is_name(next(c));
fn is_last(c: Chunk) = END - end(c) in 0..1 + c.size % 2
    or end(c) <= END and if c.id == "data" { c.size == whole(END - start(c)) } else { next(c) == 8 + R.size };

set chunks: Chunk;
rule for defined(Chunk @ 12) => (Chunk @ 12) in chunks;
rule for c in chunks, leads_on(c), next(c) + 8 <= END => (Chunk @ next(c)) in chunks;
asset "the sound": for c in chunks, c.id == "data", leads_on(c) or is_last(c) => size c.size;

// Integers, floats, A-law and mu-law come in frames, of one sample for each channel. The rest are compressed.
const F = Format @ find("fmt ") + 8;
const X = Extension @ find("fmt ") + 24;
const IS_PLAIN = holds((if F.encoding == 0xFFFE { X.encoding } else { F.encoding }) in [1, 3, 6, 7]);
const WIDTH = ceil_div(F.bits, 8);
const IS_FRAMED = IS_PLAIN and F.frame > 0 and F.frame == F.channels * WIDTH;
fn whole(size) = if IS_FRAMED { size - size % F.frame } else { size };
fn is_usual(rate) = rate in 8000..384001 and (rate % 4000 == 0 or rate % 11025 == 0);

stage "format";
constraint frame "{F.channels} channels of {F.bits} bits do not make a frame of {F.frame} bytes": for IS_PLAIN => IS_FRAMED
    mend "work out the frame" likely "the byte rate disagrees with it too" {
        if F.byte_rate != F.rate * F.frame or F.frame == 0 { F.frame = F.channels * WIDTH; } }
    mend "work out the channels" {
        if F.bits in [8, 16, 24, 32, 64] and F.frame % WIDTH == 0 { F.channels = F.frame / WIDTH; } }
    mend "work out the bits" { if F.frame % F.channels == 0 { F.bits = 8 * F.frame / F.channels; } };
constraint rate "{F.rate} frames of {F.frame} bytes are not {F.byte_rate} bytes a second":
    for IS_FRAMED, let implied = F.byte_rate / F.frame => F.rate > 0 and F.byte_rate == F.rate * F.frame
    mend "make the rate {implied}" likely "the byte rate says so" {
        if not is_usual(F.rate) and (is_usual(implied) or F.rate not in 1..1 << 20) { F.rate = implied; } }
    mend "work out the byte rate" likely "players go by the rate" { F.byte_rate = F.rate * F.frame; };
constraint valid_bits "{X.valid_bits} of {F.bits} bits are valid": for IS_FRAMED, F.encoding == 0xFFFE => X.valid_bits <= F.bits
    mend "use them all" { X.valid_bits = F.bits; };

stage "sizes";
constraint size "the chunk `{c.id}` claims {c.size} bytes, which is not where it ends": for c in chunks => is_last(c) or leads_on(c)
    mend "end it where the samples do" likely "only chunks come after that" { if c.id == "data" {
        let tail = min(at in max(start(c), END - (4 << 20))..END + 1, at == END or is_name(at) and is_tail(at) => at);
        c.size = whole(tail - start(c)); } }
    mend "end it at the next chunk" likely "one starts there" {
        c.size = min(at in start(c)..min(END, start(c) + (4 << 20)), is_known(at) => at) - start(c); }
    mend "end it with the file" likely "no chunk follows" { if find("data") < address(c) { c.size = END - start(c); } };

stage "totals";
const IS_COMPLETE = holds(F.encoding != 0) and defined(Chunk @ find("data"));
constraint complete "the format or the samples are missing": for all(c in chunks => leads_on(c) or is_last(c)) => IS_COMPLETE
    else refuse;
constraint total "the file claims {R.size} bytes after its first 8":
    for IS_COMPLETE, let last = max(c in chunks => c), end(last) <= END => R.size in end(last) - 8..END - 7
    mend "count them" likely "the last chunk ends there" { R.size = min(next(last), END) - 8; };
note external frames "the count of frames is stale": for IS_FRAMED, f in chunks, f.id == "fact", f.size >= 4,
    c in chunks, c.id == "data" => (u32le @ start(f)) = c.size / F.frame;
