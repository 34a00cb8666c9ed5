root byte: u8[256] @ 0;
const MISSING = byte[256];
enum Kind { Empty, File, Link = 7, Device }

constraint literals: 0xFF == 255 and 0b101 == 5 and 1_000 == 1000 and 'a' == 97 and '\xE9' == 233 and '\'' == 39;
constraint escapes: "\0\n\t\r\\\"{{}}" == "\x00\x0A\x09\x0D\x5C\x22\x7B\x7D" and len("é") == 2;
constraint variants: Kind.Empty == 0 and Kind.File == 1 and Kind.Device == 8;
constraint walk_ends: stop == 0 and bad == 1 and cycle == 2 and joined == 3;

constraint products_first: byte[2] + byte[3] * byte[4] == 14 and -byte[2] * 3 == -6;
constraint from_the_left: byte[10] - byte[3] - byte[2] == 5 and byte[100] / byte[10] / byte[2] == 5;
constraint shifts: byte[1] << byte[2] + 1 == 8 and byte[12] & byte[1] << 2 == 4;
constraint bit_operators: byte[1] | byte[6] ^ byte[3] & byte[2] == 5 and ~byte[0] == -1;
constraint connectives: (true or false and false) and not byte[1] == 2 and (not true or true);
constraint placing: u8 @ 1 + 2 == 3 and 5 in 1 + 1..2 * 3;

constraint undefined_spreads: not defined(MISSING + 0) and not defined(MISSING * 0) and not defined(not MISSING == 0);
constraint undefined_is_absorbed: not (false and MISSING == 0) and (MISSING == 0 or true);
constraint undefined_is_kept: not defined(true and MISSING == 0) and not holds(MISSING == 0) and holds(byte[0] == 0);
constraint branches: (if byte[0] == 0 { 1 } else { undefined }) == 1 and not defined(if MISSING == 0 { 1 } else { 1 });
constraint wide_stays_strict: not defined((u64le @ 255) == -1) and not defined(-1 < (u64le @ 255));
constraint wide_branches: max(u64le @ 248, byte[1]) == 0xFFFEFDFCFBFAF9F8 and min(u64le @ 248, byte[1]) == 1;

fn square(n) = { let twice = n + n; twice * twice / 4 };
constraint blocks: square(byte[9]) == 81 and square(square(byte[2])) == 16;
