root name: bytes[4] @ 0;
set used: 0..4;

const A = crc32c(0); // error
const B = crc16(0, 7); // error
const C = le32(7); // error
const D = crc32(name, name); // error

const E = (1, name); // error
const F = (1, 2)[2]; // error
const G = (1, 2)[name[0]]; // error
const H = (1, 2) + 1; // error
const I = if name[0] == 0 { (1, 2) } else { (1, 2, 3) }; // error
const J = fold(s = (1, 2), _ in 0..2 => s[0]); // error

const K = 1 in steps(p in 0..4 => p + 1); // error
constraint l: for at in steps(p in used => p + 1) => true; // error
constraint m: for at in steps(p in 0..4 => p + size(used)) => true; // error
constraint n: for at in 0..4, at in steps(p in 0..4 => p + 1) => true; // error
constraint o: for at in steps(p in 0..4 => p + 1) => p > 0; // error
