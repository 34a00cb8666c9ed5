const A = 1 // error
const B = (1 + ; // error
strcut Entry { a: u8 } // error
struct Block { next: u8 data: u8 } // error
root first: Entry @ A + B;
constraint chained: 1 < 2 < 3; // error
constraint assigned: for b in 0..4 => b = 2; // error
constraint "no name": true; // error
walk w(int) over n in 0..4 stpe n until true; // error
const in = 1; // error
fn f(a) = if a { 1 }; // error
struct Twice { a: u8 null 0 null 1 } // error
action act() { + } // error
constraint still_checked: 1 + true == 2; // error
rule for b in 0..4 => b in // error
