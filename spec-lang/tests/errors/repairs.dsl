struct Entry { name: bytes[4], size: u8, hidden: flag(size, 0) }
root E: Entry @ 0;
const SIZE = E.size;
set entries: Entry;
pool numbers "numbers" = for n in 0..9 => n;

external SIZE = 1; // error
external E.hidden = 1; // error
external E.name = "abc"; // error
mirror E.size = E.size; // error
mirror E.name = "abcd"; // error
suggest "a": { E.name = "abc{E.size:02}"; } // error
suggest "b": { E = E; } // error
suggest "c": { give 1; } // error
suggest "d": { let n = take numbres; } // error
suggest "e": { fil(E.name, 0); } // error
suggest "f": { E.size; } // error
suggest "g": { let t = "{SIZE}"; } // error
recipe "h": E in entries {} // error
recipe "i": true {} // error
pool empty "nothing"; // error
pool records "records" = E; // error
asset "j": size 1 holds E.size; // error
action never_called(e: Entry) { e.name = 1; } // error
