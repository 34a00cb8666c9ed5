// LIST of sys/queue.h. Each element points back to the link that leads to it, in the head or in another element.
module(records, Record, is_member(r), head(), entry(r));

struct Head { lh_first: i64le ref nodes null 0 }
struct Entry { le_next: i64le ref nodes null 0, le_prev: i64le ref nodes }

set nodes: int;
rule for r in records => address(r) in nodes;
fn at(n) = entry(Record @ n);

set members: nodes;
rule for head().lh_first in nodes => head().lh_first in members;
rule for n in members, at(n).le_next in nodes => at(n).le_next in members;

asset "the element at 0x{n:X}": for n in nodes, is_member(Record @ n) => size 1;

fn is_returned(link) = link == 0 or link in nodes and at(link).le_prev == pointer_to(link);
constraint starts "nothing points back to the head of the list": is_returned(head().lh_first);
constraint linked_back "nothing points back to the element at 0x{n:X}": for n in members => is_returned(at(n).le_next);
constraint found "the element at 0x{n:X} is missing from the list":
    for n in nodes, is_member(Record @ n) => n in members;
constraint belongs "the element at 0x{n:X} is wrongly in the list":
    for n in nodes, not is_member(Record @ n) => n not in members;
