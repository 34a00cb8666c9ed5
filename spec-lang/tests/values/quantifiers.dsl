struct Pair { low: u8, high: u8 }
root byte: u8[256] @ 0;
root pairs: Pair[4] @ 16;
set small = 2..byte[5];

constraint ranges: byte[2] in small and byte[5] not in small and size(small) == 3 and size(9..2) == 0;
constraint lists: byte[6] in [1, 5..9] and not byte[9] in [1, 5..9] and byte[3] in [byte[3]] and not 1 in [];
constraint tables: count(n in -300..300, n in [1, 2, 5..9, 255]) == 7 and not defined(byte[256] in [1, 2, 3, 4]);
constraint strings: byte[97] in "abcde" and not byte[102] in "abcde" and byte[4] in (bytes[3] @ 2);
constraint bytes_in_lists: (bytes[2] @ 97) in ["xy", "ab"];
constraint records: (Pair @ 18) in pairs and not (Pair @ 17) in pairs and pairs[0] < pairs[1];

constraint over_lists: sum(n in [1, 10..13, 5..5, 100, 0..byte[3]] => n) == 137 and count(n in []) == 0;
constraint over_bytes: sum(b in "ab" => b) == 195 and count(b in bytes[9] @ 0, b % 2 == 0) == 5;
constraint over_arrays: sum(p in pairs => p.high) == 80 and max(p in pairs, p.low < 21 => p).high == 21;
constraint no_rows: not defined(min(n in 0..0 => n)) and all(n in 0..0 => false) and not exists(_ in 0..0);
constraint unmapped_source: not defined(count(p in Pair[200] @ 0)) and not defined(count(b in bytes[4] @ 254));
constraint lets: count(p in pairs, let twice = 2 * p.low, let both = bytes[2] @ p.low, twice > 36, both[1] > 0) == 2;
constraint bound_names_test: count(n in 0..9, n in small) == 3;

fn below(limit) = count(n in 0..limit);
constraint calls_nest: below(below(byte[3]) + below(byte[3])) == 6 and sum(n in 0..4 => below(n)) == 6;

constraint folds: fold(n = 0, b in bytes[3] @ 1 => 10 * n + b) == 123 and fold(n = 1, i in 3..6 => n * i) == 60;
constraint fold_records: fold(p = pairs[0], _ in 0..3 => Pair @ address(p) + 2) == pairs[3];
constraint fold_widens: fold(n = 0, w in u64le[1] @ 248 => n ^ w) == 0xFFFEFDFCFBFAF9F8;
