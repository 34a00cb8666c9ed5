struct Cell { a: u8 }
root x: u8 @ 0;
pool numbers "numbers" = for n in 0..4 => n;
pool cells "cells": Cell = Cell @ 0;
action draw() { if x == 0 { let n = take numbers; } }

constraint a: x > 0 mend "one" { x = 1; } else "two" { x = 2; }; // error
constraint b: x > 0 discard "one" { x = 1; } else refuse; // error
unique c: for i in 0..2 => (x) fresh n "n" { x = n; } mend "one" { x = 1; }; // error
external x = 1 mend "one" { x = 1; }; // error
patch d: x > 0; // error
note patch e: x > 0 mend "one" { x = 1; }; // error
patch f: x > 0 discard "one" { x = 1; }; // error
patch g: x > 0 mend "one" { draw(); }; // error
suggest "h": { let c = take 2 from cells; } // error
stage "{x}"; // error
evidence i: x > 0; // error
note evidence j: x > 0 mend "one" { x = 1; }; // error
pending evidence k: x > 0 mend "one" { x = 1; }; // error
evidence l: x > 0 discard "one" { x = 1; }; // error
evidence m: x > 0 mend "one" { for n in 0..2 { draw(); } }; // error
patch n: x > 0 rescue "one" { x = 1; }; // error
patch o: x > 0 mend "one" { solve(x > 0); }; // error
draft evidence p: x == 0; // error
