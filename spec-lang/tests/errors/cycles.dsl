const A = B + 1;
const B = half(A); // error
fn half(n) = n / 2;
fn factorial(n) = if n == 0 { 1 } else { n * factorial(n - 1) }; // error
struct List { value: u8, rest: List } // error
set inner: outer;
set outer: inner; // error
action again() { again(); } // error
pool cells "cells" grow { let cell = take cells; give cell; }; // error
constraint follows_from_others: for x in inner => A == x;
