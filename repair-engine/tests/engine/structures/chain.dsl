// A list that is linked both ways, as a walk. Only its count says how many members it has.
struct Head { first: u32le ref slots null 0, last: u32le ref slots null 0, count: u32le }
struct Node { key: u32le, prev: u32le ref slots null 0, next: u32le ref slots null 0 }
const N = image_size() / 12;
root H: Head @ 0;
root node: Node[N] @ 0;
set slots = 1..N;

walk list(int) over s in slots step node[s].next until node[s].next == 0;
rule for H.first != 0 => list(0) from H.first;

asset "key {node[s].key}": for s in list => size 4 named (node[s].key);

constraint starts: if H.first == 0 { H.last == 0 } else { H.first in slots and node[H.first].prev == 0 };
constraint linked_back: for s in list, let next = node[s].next
    => if next == 0 { H.last == s } else { next in slots and node[next].prev == s };
external H.count = size(list);
