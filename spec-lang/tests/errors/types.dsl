struct Entry { name: bytes[4], size: u8, hidden: flag(size, 0) }
struct Page(n) { data: bytes[n] }
root E: Entry @ 0;
set entries: Entry;
set pages: Page(4);
relation next(int, int);
walk chain(Entry) over b in 0..4 step b + 1 until b == 3;
fn size_of(e: Entry) = e.size;
label title(e: Entry) = "{e.name}";

constraint a: E.size; // error
constraint b: E.hidden + 1 == 2; // error
constraint c: E == 0; // error
constraint d: E.name < 3; // error
constraint e: title(E) == "abcd"; // error
constraint f: size_of(1) == 1; // error
constraint g: size_of(E, E) == 1; // error
constraint h: 1 in entries; // error
constraint i: for x in next => true; // error
constraint j: for x in E.size => true; // error
constraint k: (Page(5) @ 0) in pages; // error
constraint l: (if E.hidden { 1 } else { true }) == 1; // error
constraint m: E.size.next == 1;
constraint n: chain(E) == 1; // error
constraint o: all(x in 0..4); // error
constraint p: fold(x in 0..4 => x) == 1; // error
constraint q: E.size[0] == 1; // error
constraint r: defined(min(n in 0..4 => Page(n) @ 0)); // error
constraint s "{E.name:X}": true; // error
fn never_called(e: Entry) = e.size and true; // error
