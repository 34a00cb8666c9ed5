// Small things that are not about ext.

import "../tools.dsl";

fn word(at) = u32le @ at;
fn round_up(n, unit) = (n + unit - 1) & ~(unit - 1);
fn low_bits(n) = if n >= 64 { -1 } else if n <= 0 { 0 } else { (1 << n) -% 1 };
fn ones(x) = {
    let pairs = x -% (x >> 1 & 0x5555555555555555);
    let fours = (pairs & 0x3333333333333333) + (pairs >> 2 & 0x3333333333333333);
    ((fours + (fours >> 4)) & 0x0F0F0F0F0F0F0F0F) *% 0x0101010101010101 >> 56
};
fn digits(n) = 1 + count(p in [10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000, 1000000000], n >= p);
fn text_length(s: bytes) = min(k in 0..len(s), s[k] == 0 => k) ?? len(s);

fn rotate(x, by) = (x << by | (x & U32) >> (32 - by)) & U32;
