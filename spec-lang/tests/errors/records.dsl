enum Kind { Zero, One }
struct Entry { kind: u8 enum Kind, twice = 2 * kind }
struct Odd: Entry when kind == One { low: u8 }
struct Item size 1 + n { n: u8 }
root all: bytes[16] @ 0;
relation pairs(low: int, high: int);
set some: int;

struct Circle { a = b, b = a } // error
struct Orphan: Missing when true { } // error
struct Wide(n): Entry when true { } // error
struct Typed { kind: u8 enum Entry } // error
constraint variant: (Entry @ 0).kind == Two; // error
constraint kin: (Item @ 0) in Odd; // error
constraint inherited: (Entry @ 0).low == 0; // error
constraint indexed: records(Item, all)[1].n == 0; // error
constraint column: for (.middle) in pairs => true; // error
constraint ordered: first(a in 0..2, b in 0..2 => a) == 0; // error
constraint sequence: len([1 + 1 => 2]) == 0; // error
stream numbers() over k count 2 => k; // error
stream modelled() over k from 0 step size(some) count 2 => all; // error
repair absent mend "nothing" { }; // error
