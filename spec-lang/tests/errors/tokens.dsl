const A = 18446744073709551616; // error
const B = 12ab; // error
const C = 'ab'; // error
const D = "a\qb"; // error
const E = "open; // error
const F = true && false; // error
const G = 1 § 2; // error
const H = 1; /* a comment */ // error
require "a { b": true; // error
require "a } b": true; // error
require "{A:x}": true; // error
require "{}": true; // error
require "déjà {1 1}": true; // error
