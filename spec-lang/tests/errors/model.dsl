set blocks = 0..4;
set used: blocks;
walk chain(int) over b in blocks step b + 1 until b == 3;

set named = used; // error
set halves = 0..4 partition only; // error
relation none(); // error
rule 1 in blocks; // error
rule 1 in chain; // error
rule for b in blocks => b > 0; // error
rule used(1) from 2; // error
const COUNT = size(used); // error
set counted = 0..size(used); // error
walk peek(int) over b in blocks step b until b in used; // error
require "needs the model": 0 in used; // error
label total() = "{size(used)}";
require "{total()}": true; // error
format "one" signature true;
format "two" signature true; // error
