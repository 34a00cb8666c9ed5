struct Pair { low: u8, high: u8 }
root byte: u8[256] @ 0;
root pairs: Pair[4] @ 16;
const BOTH = (byte[3], byte[4] > 0);

fn swap(a, b) = (b, a);
fn ordered(a, b) = if a < b { (a, b) } else { swap(a, b) };

constraint picks: (1, 2, 3)[2] == 3 and swap(1, 2)[1 - 1] == 2 and BOTH[0] == 3 and BOTH[1];
constraint branches: { let t = ordered(byte[9], byte[2]); t[0] == 2 and t[1] == 9 };
constraint kinds: { let t = if byte[1] == 1 { (pairs[1], true) } else { (undefined, false) }; t[0].low == 18 and t[1] };
constraint no_tuple: not defined((if byte[1] == 0 { (1, 2) } else { undefined })[1]);
constraint parts_are_apart: (byte[256], 2)[1] == 2;
constraint clauses: sum(i in 0..3, let t = swap(i, 10) => t[0] * t[1]) == 30;

constraint steps_together: fold(s = (0, 1), _ in 0..10 => (s[1], s[0] + s[1]))[0] == 55;
constraint no_steps: fold(s = (3, 4), _ in 0..0 => (0, 0))[1] == 4;
constraint fails_together: not defined(fold(s = (0, 0), i in 0..2 => (1, 1 / i))[0]);
constraint widens: fold(s = (0, 0), w in u64le[2] @ 240 => (w, s[0]))[1] == 0xF7F6F5F4F3F2F1F0;
