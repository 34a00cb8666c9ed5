// TAILQ of sys/queue.h. Each element points back to the link that leads to it, and the head to the one that ends it.
module(records, Record, is_member(r), head(), entry(r));

struct Head { tqh_first: i64le ref nodes null 0, tqh_last: i64le ref nodes }
struct Entry { tqe_next: i64le ref nodes null 0, tqe_prev: i64le ref nodes }

set nodes: int;
rule for r in records => address(r) in nodes;
fn at(n) = entry(Record @ n);

set members: nodes;
rule for head().tqh_first in nodes => head().tqh_first in members;
rule for n in members, at(n).tqe_next in nodes => at(n).tqe_next in members;

asset "the element at 0x{n:X}": for n in nodes, is_member(Record @ n) => size 1;

fn is_returned(link) = if link == 0 { head().tqh_last == pointer_to(link) }
    else { link in nodes and at(link).tqe_prev == pointer_to(link) };
constraint starts "nothing points back to the head of the queue": is_returned(head().tqh_first);
constraint linked_back "nothing points back to the element at 0x{n:X}": for n in members => is_returned(at(n).tqe_next);
constraint found "the element at 0x{n:X} is missing from the queue":
    for n in nodes, is_member(Record @ n) => n in members;
constraint belongs "the element at 0x{n:X} is wrongly in the queue":
    for n in nodes, not is_member(Record @ n) => n not in members;
