enum Kind { Zero, One, Nine = 9 }
struct Entry size 4 { kind: u8 enum Kind, next = Entry @ address(self) + 4, twice = 2 * kind }
struct Odd: Entry when kind % 2 == 1 { low: u8, sum = low + twice }
struct Nine: Odd when kind == Nine { high: u8 }
struct Item size 1 + n { n: u8 }
root all: bytes[256] @ 0;

constraint computed: (Entry @ 3).twice == 6 and (Entry @ 3).next.next.kind == 11 and len(Entry @ 3) == 4;
constraint enums: (Entry @ 9).kind == Nine and (Entry @ 1).kind in [Zero, One] and Kind.Nine == 9;
constraint kinds: (Entry @ 3) in Odd and (Entry @ 4) not in Odd and (Entry @ 9) in Nine and (Entry @ 3) not in Nine;
constraint variants: Odd(Entry @ 3).sum == 10 and Nine(Entry @ 9).high == 11 and not defined(Odd(Entry @ 4).low);

constraint laid_over: (u16be @ all[1..9]) == 0x102 and not defined(u16be @ all[1..2]);
constraint alike: len(records(u16le, all[0..9])) == 4 and records(Entry, all)[2].kind == 8;
constraint sliced: len(records(Entry, all)[2..5]) == 3 and records(Entry, all)[2..5][1].kind == 12
    and not defined(records(Entry, all)[2..65][0].kind) and not defined(records(Entry, all)[2..5][3].kind);
constraint varying: sum(item in records(Item, all[0..15]) => item.n) == 0 + 1 + 3 + 7;

constraint defaults: (all[256] ?? 7) == 7 and (all[3] ?? 7) == 3 and (all[256] ?? all[257] ?? 1) == 1;
constraint rows: first(b in all, b > 6 => 100 - b) == 93 and last(b in all, b < 6 => (b, 2 * b))[1] == 10
    and first(n in [5, 3, 9], n < 9 => n) == 5 and not defined(first(b in all, b > 255 => b));

view pairs(): (low, high) { (1, 2); (3, 4); }
constraint columns: sum((.high) in pairs() => high) == 6 and sum((.high = h, .low) in pairs() => h * low) == 14;
