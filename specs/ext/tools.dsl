// Small things that are not about ext.

fn byte(at) = u8 @ at;
fn word(at) = u32le @ at;
fn span(at, n) = bytes[n] @ at;
fn is_zero(s: bytes) = not exists(b in s => b != 0);
fn is_power_of_two(n) = n > 0 and n & (n - 1) == 0;
fn round_up(n, unit) = (n + unit - 1) & ~(unit - 1);
fn or_else(n, otherwise) = if defined(n) { n } else { otherwise };
fn low_bits(n) = if n >= 64 { -1 } else if n <= 0 { 0 } else { (1 << n) -% 1 };
fn digits(n) = 1 + count(p in [10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000, 1000000000], n >= p);
fn text_length(s: bytes) = or_else(min(k in 0..len(s), s[k] == 0 => k), len(s));
fn signed(b) = (b ^ 0x80) - 0x80;

const U32 = 0xFFFFFFFF;
fn rotate(x, by) = (x << by | (x & U32) >> (32 - by)) & U32;

// Drops the repair that calls it, unless the condition is true.
action need(condition: bool) { if (if condition { true } else { undefined }) {} }
