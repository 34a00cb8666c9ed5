root link: u8[8] @ 0;
set a: int;
set b: int;
set c: int;
rule for x in 0..8, not x in c => x in a; // error
rule for x in a => x in b;
rule for x in b => x in c;

set few: int;
rule for x in 0..8, size(few) < 3 => x in few; // error

set heads: int;
walk chain(int) over n in 0..8 step link[n] until n == 0;
rule for h in heads => chain(h) from h;
rule for h in heads, n in chain(h) => n + 1 in heads;
rule for h in heads => chain(h).last in heads; // error

set numbers: 0..100;
rule for n in numbers => n + 1 in numbers; // error
rule for n in numbers, n < 9, let m = n - 1 => m in numbers; // error
rule for n in numbers, n + 2 in 0..100 => n + 2 in numbers;
rule for n in numbers, n in 0..50 => 2 * n in numbers;
rule for n in numbers => link[n] + 1 in numbers;
rule for n in numbers => (3 * n + 1) % 64 in numbers;

relation depth(int, int);
relation twice(int, int);
rule for (n, d) in depth => (link[n], d + 1) in depth; // error
rule for (n, _) in twice => (link[n], 2 * n) in twice;
