const BLOCKS = 4;
enum Kind { File, Link }
struct Block { next: u8 ref blokcs, data: bytes[12] } // error
struct Odd { a: u17le } // error
struct Plain { a: u32 } // error
root block: Block[BLOCKS] @ 0;
root lost: Blocks[BLOCKS] @ 0; // error
set blocks = 0..BLOCKS;
set used: blocks;
relation next(used, used);
walk chain(int) over b in blocks step block[b].next until false;

const A = blocks; // error
const B = BLOKS; // error
const C = Kind.Lnk; // error
const D = cuont(b in blocks); // error
constraint field: block[0].nxt == 0; // error
constraint source: for b in usde => true; // error
constraint binder: for blok in blocks => blk > 0; // error
constraint image: for b in used => size(b.nxet) == 1; // error
constraint fact: chain(1).length == 1; // error
constraint in_message "{missing}": true; // error
constraint follows_from_others: lost[0].next == A + B;

const TWICE = 1;
set TWICE: int; // error
constraint field: TWICE > 0; // error
fn same(a, a) = a; // error
struct Same { a: u8, a: u8 } // error
struct u8 { a: i8 } // error
