struct Numbers { a: u8, b: u16le, c: u16be, d: u32le, e: i8, f: i16be, g: u64be }
root N: Numbers @ 0x80;
constraint integers: N.a == 0x80 and N.b == 0x8281 and N.c == 0x8384 and N.d == 0x88878685;
constraint signs: N.e == 0x89 - 256 and N.f == 0x8A8B - 65536 and N.g == 0x8C8D8E8F90919293;

struct Views size 16 {
    flags: u8,
    odd: flag(flags, 0),
    top: bits(flags, 4, 4),
    top_half: bits(top, 2, 2),
    low: u16le,
    high: u16be @ 6,
    both: join(low, high),
    wide: join(low, high if WIDE),
    narrow: join(low, high if not WIDE),
    middle: bits(high, 4, 8),
    long: u64le,
    most: bits(long, 4, 60),
}
root V: Views @ 0xA1;
const WIDE = V.odd;
constraint views: V.odd and V.top == 0xA and V.top_half == 2 and V.middle == 0x7A and V.most == 0xB0AFAEADACABAAA;
constraint joins: V.both == 0xA7A8A3A2 and V.wide == V.both and V.narrow == 0xA3A2;

struct Short size 2 { low: u16le, high: u16le, value: join(low, high if not WIDE) }
constraint beyond_the_size: (Short @ 0).high == 0x0302 and not defined((Short @ 254).high);
constraint absent_part: (Short @ 254).value == 0xFFFE;

struct Counted { n: u8, data: bytes[n], after: u8 }
struct Two { first: Counted, second: Counted }
constraint own_lengths: (Counted @ 3).after == 7 and (Counted @ 3).data == "\x04\x05\x06" and not defined(Counted @ 128);
constraint nested_lengths: (Two @ 1).second.n == 4 and (Two @ 1).second.after == 9 and defined(Counted @ 127);

struct Page(n) { count: u8, entry: u16le[n] @ 4, tail: u8 }
fn tail(p: Page) = p.tail;
constraint parameters: tail(Page(2) @ 0) == 8 and tail(Page(u8 @ 3) @ 0) == 10 and (Page(2)[3] @ 0)[2].count == 18;
constraint bounds: not defined((Page(2) @ 0).entry[2]) and not defined((Page(2) @ 0).entry[-1]);

root twelve: bits(12)[4] @ 0x10;
root spaced: bits(4, 16)[u8 @ 3] @ 0x21;
constraint packed: twelve[0] == 0x110 and twelve[1] == 0x121 and spaced[2] == 5 and len(spaced) == 3;
constraint packed_bounds: defined(bits(12)[2] @ 253) and not defined(bits(12)[3] @ 252) and not defined(spaced[3]);
constraint overlapping_bits: not defined(bits(8, u8 @ 4)[2] @ 0);

root text: bytes[8] @ 97;
fn part(a, b) = text[(u8 @ a)..(u8 @ b)];
constraint slices: text[1..3] == "bc" and part(8, 8) == "" and part(2, 8)[1..2] == "d" and "abc"[1..3] == "bc";
constraint slice_bounds: not defined(part(3, 2)) and not defined(part(0, 9)) and not defined(len(text[-1..2]));
constraint chosen_bytes: (if WIDE { text } else { text[0..1] }) == "abcdefgh" and address(text[2..3]) == 99;
constraint grids: (u8[4][3] @ 0)[2][1] == 9 and image_size() == 256;
