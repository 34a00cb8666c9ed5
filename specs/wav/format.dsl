// How the samples are read. Players go by the channels, the bits and the rate. Many recorders get the size of a frame
// and the byte rate wrong, so those two only help to restore a value that no player can use.

struct Format { encoding: u16le enum Encoding, channels: u16le, rate: u32le, byte_rate: u32le, frame: u16le,
    bits: u16le }
struct Extension { _size: u16le, valid_bits: u16le, _speakers: u32le, encoding: u16le }
enum Encoding { Integer = 1, Float = 3, ALaw = 6, MuLaw = 7, Extensible = 0xFFFE }

const F = Format @ find("fmt ") + 8;
const X = Extension @ find("fmt ") + 24;
const ENCODING = if F.encoding == Extensible { X.encoding } else { F.encoding };
// These come in frames, of one sample for each channel. The rest are compressed.
const IS_PLAIN = holds(ENCODING in [Encoding.Integer, Encoding.Float, Encoding.ALaw, Encoding.MuLaw]);

fn width() = ceil_div(F.bits, 8);
fn is_framed() = IS_PLAIN and F.frame > 0 and F.frame == F.channels * width();
fn is_paced() = F.byte_rate > 0 and F.byte_rate == F.rate * F.frame;
fn whole(size) = if is_framed() { size - size % F.frame } else { size };

fn has_channels() = F.channels in 1..max(64, F.frame) + 1;
fn has_bits() = F.bits in [8, 16, 24, 32, 64] or F.bits in 1..64 and F.channels * F.bits / 8 <= F.frame;
fn has_rate() = is_paced() or F.rate in 1..1 << 26;
fn is_playable() = defined(F.bits) and (not IS_PLAIN or has_channels() and has_bits() and has_rate());

stage "format";

constraint channels "the sound cannot have {F.channels} channels": for IS_PLAIN => has_channels();
constraint bits "a sample cannot have {F.bits} bits in a frame of {F.frame} bytes":
    for IS_PLAIN, has_channels() => has_bits();
constraint rate "the sound cannot have {F.rate} frames a second": for IS_PLAIN => has_rate();

// The rates must agree. No recorder's mistake leaves an odd rate one bit from a usual one that the byte rate gives.
fn is_usual(rate) = rate in 8000..384001 and (rate % 4000 == 0 or rate % 11025 == 0);
constraint flipped_rate "the rate is {F.rate}, one bit from the {implied} that the byte rate gives":
    for is_framed(), has_rate(), F.byte_rate % F.frame == 0, let implied = F.byte_rate / F.frame,
        is_power_of_two(implied ^ F.rate) => is_usual(F.rate) or not is_usual(implied);

constraint valid_bits "{X.valid_bits} of {F.bits} bits are valid":
    for is_framed(), F.encoding == Extensible => X.valid_bits <= F.bits;

note external frame "the size of a frame is not given":
    for IS_PLAIN, is_playable(), F.frame == 0 => F.frame = F.channels * width();
note external byte_rate "the byte rate is not given":
    for is_framed(), is_playable(), F.byte_rate == 0, F.rate * F.frame <= U32 => F.byte_rate = F.rate * F.frame;

unchecked "whether {F.channels} channels of {F.bits} bits are right, since a frame is said to have {F.frame} bytes"
    when IS_PLAIN and is_playable() and F.frame > 0 and not is_framed();
unchecked "whether the rate of {F.rate} is right, since {F.byte_rate} bytes are said to pass in a second"
    when is_framed() and is_playable() and F.byte_rate > 0 and not is_paced();
