root all: bytes[256] @ 0;
struct Pair { a: u8, b: u8 }

// 10 11 12 13, 20 21 22 23, 30 31 32 33
stream even() over k count 3 => all[10 * k + 10..10 * k + 14];
// 1, 3 4 5, 7 8 9 10 11 12 13
stream chained(n) over at from 1 step 2 * all[at] + 1 count n => all[at..2 * at];

constraint lengths: len(even()) == 12 and len(chained(3)) == 11 and len(chained(0)) == 0 and len(even()[3..9]) == 6;
constraint bytes: even()[4] == 20 and chained(3)[4] == 7 and chained(3)[2..9][1..4][2] == 8;
constraint outside: not defined(even()[12]) and not defined(chained(3)[11]) and not defined(len(even()[3..13]));
constraint loops: sum(b in even()[3..9] => b) == 129 and sum(b in chained(3)[2..6] => b) == 24;
constraint folds: fold(n = 0, b in chained(3)[0..5] => 10 * n + b) == 13457;
constraint checksums: crc32(0, even()[2..6]) == crc32(0, "\x0C\x0D\x14\x15");
constraint searches: find(even(), "\x0D\x14") == 3 and find_last(chained(3), "\x05\x07") == 3
    and not defined(find(even(), "\x0D\x0E"));
constraint straddling: (u16be @ even()[3..12]) == 0x0D14 and not defined((Pair @ even()[3..12]).a);
constraint records: records(Pair, even())[3].b == 23 and sum(p in records(Pair, even()) => p.a) == 126;
constraint equal: even()[3..5] == "\x0D\x14" and even()[0..4] == all[10..14] and even()[0..5] != all[10..15];

fn folded(s: bytes) = [b in s => b | 0x20];
constraint cases: folded(all['A'..'D']) == all['a'..'d'] and folded(all['A'..'D'])[1] == 'b' and len(folded(even())) == 12;
constraint order: all[1..3] < all[2..3] and all[1..3] < all[1..4] and all[1..3] >= all[1..3] and even() > chained(3);
