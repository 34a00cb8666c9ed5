root x: u8 @ 0;
view two() { (1, 2); (3, 4); }

view ragged() { (1, 2); 3; } // error
view mixed() { (1, 2); (3, true); } // error
view text() { "a"; } // error
view circle() { for a in circle() => a; } // error
view nosy() { outer; } // error
constraint hidden: for outer in 0..2, a in nosy() => true;

constraint columns: for a in two() => true; // error
constraint matches: for (a, 2) in two() => true; // error
constraint twice: for (a, a) in two() => true; // error
constraint tests: (1, 2) in two(); // error
constraint bare: for (a, b) in two => true; // error
unique keys: for (a, _) in two() => (a); // error
pool stock "numbers" = for (a, _) in two() => a; // error
asset "pair": for (a, _) in two() => size a; // error
label all() = join((a, _) in two() => "{a}"); // error

set used: 0..4 repeated again;
rule 1 in again; // error
rule for b in again => b in used; // error
set sparse: int repeated more; // error
set fixed = 0..4 repeated never; // error
