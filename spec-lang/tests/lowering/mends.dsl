struct Header { magic: u8, count: u8, next: u8, name: bytes[2], sum: u32le }
root H: Header @ 0;
root table: u8[H.count] @ 16;
set shallow: int;
set deep: int;
rule for s in shallow => s in deep;
pool spare "spare bytes" = for b in 0..9 => b;
fn take(n) = n;

patch first: H.magic != 0 mend "solve" { solve(H.sum == crc32(0, H.name)); } mend "set" guess "it is 1" { H.magic = 1; };
require "one": H.magic == 1;
require "two": H.count > 0;
pending patch second "unfinished": for i in 0..2 => H.name[i] != 0 mend "name" { H.name[i] = 'a'; };
require "three": table[0] == 0;

constraint early_deep: for d in deep => d > 0;
constraint early_shallow: for s in shallow => s > 0;
external summed: H.sum = crc32c(~0, le16(H.count), H.name, "\0");

stage "later";
constraint late_deep: for d in deep => d < 9
    rescue "move" likely "{d} is spare" { let b = take 2 from spare; let c = take (b + 1) * 2 from spare; let e = take(c); H.next = e; }
    discard "drop" { H.next = 0; };
unique late_shallow: for s in shallow => (s % 2) discard "drop" { H.next = 0; };
external named: H.name = "TY";

stage "last";
constraint last: true;
patch third: true mend "nothing" {};
