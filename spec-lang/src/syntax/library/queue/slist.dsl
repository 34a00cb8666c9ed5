// SLIST of sys/queue.h: a list that is linked one way.
module(records, Record, is_member(r), head(), entry(r));

struct Head { slh_first: i64le ref nodes null 0 }
struct Entry { sle_next: i64le ref nodes null 0 }

set nodes: int;
rule for r in records => address(r) in nodes;
fn at(n) = entry(Record @ n);

set members: nodes;
rule for head().slh_first in nodes => head().slh_first in members;
rule for n in members, at(n).sle_next in nodes => at(n).sle_next in members;

asset "the element at 0x{n:X}": for n in nodes, is_member(Record @ n) => size 1;

constraint found "the element at 0x{n:X} is missing from the list":
    for n in nodes, is_member(Record @ n) => n in members;
constraint belongs "the element at 0x{n:X} is wrongly in the list":
    for n in nodes, not is_member(Record @ n) => n not in members;
constraint ends "the list has no end":
    head().slh_first == 0 and size(members) == 0 or exists(n in members, at(n).sle_next == 0);
