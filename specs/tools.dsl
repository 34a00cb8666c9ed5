// Small things that several formats need.

fn byte(at) = u8 @ at;
fn span(at, n) = bytes[n] @ at;
fn is_zero(s: bytes) = not exists(b in s => b != 0);
fn is_power_of_two(n) = n > 0 and n & (n - 1) == 0;
fn signed(b) = (b ^ 0x80) - 0x80;

const U32 = 0xFFFFFFFF;
