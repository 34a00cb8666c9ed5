// STAILQ and SIMPLEQ of sys/queue.h: a queue that is linked one way. Its head points to the link that ends it.
module(records, Record, is_member(r), head(), entry(r));

struct Head { stqh_first: i64le ref nodes null 0, stqh_last: i64le ref nodes }
struct Entry { stqe_next: i64le ref nodes null 0 }

set nodes: int;
rule for r in records => address(r) in nodes;
fn at(n) = entry(Record @ n);

set members: nodes;
rule for head().stqh_first in nodes => head().stqh_first in members;
rule for n in members, at(n).stqe_next in nodes => at(n).stqe_next in members;

asset "the element at 0x{n:X}": for n in nodes, is_member(Record @ n) => size 1;

fn is_sound(link) = if link == 0 { head().stqh_last == pointer_to(link) } else { link in nodes };
constraint starts "the head of the queue leads to no element": is_sound(head().stqh_first);
constraint linked "the element at 0x{n:X} leads to no other, and is not the last":
    for n in members => is_sound(at(n).stqe_next);
constraint found "the element at 0x{n:X} is missing from the queue":
    for n in nodes, is_member(Record @ n) => n in members;
constraint belongs "the element at 0x{n:X} is wrongly in the queue":
    for n in nodes, not is_member(Record @ n) => n not in members;
constraint ends "the queue has no end":
    head().stqh_first == 0 and size(members) == 0 or exists(n in members, at(n).stqe_next == 0);
