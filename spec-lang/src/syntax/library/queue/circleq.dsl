// CIRCLEQ of sys/queue.h: a queue that is linked both ways, and whose ends point to its head.
module(records, Record, is_member(r), head(), entry(r));

struct Head { cqh_first: i64le ref nodes null END, cqh_last: i64le ref nodes null END }
struct Entry { cqe_next: i64le ref nodes null END, cqe_prev: i64le ref nodes null END }
const END = pointer_to(head());

set nodes: int;
rule for r in records => address(r) in nodes;
fn at(n) = entry(Record @ n);

set members: nodes;
rule for head().cqh_first in nodes => head().cqh_first in members;
rule for n in members, at(n).cqe_next in nodes => at(n).cqe_next in members;

asset "the element at 0x{n:X}": for n in nodes, is_member(Record @ n) => size 1;

fn is_returned(link, n) = if link == END { head().cqh_last == n } else { link in nodes and at(link).cqe_prev == n };
constraint starts "nothing points back to the head of the queue": is_returned(head().cqh_first, END);
constraint linked_back "nothing points back to the element at 0x{n:X}":
    for n in members => is_returned(at(n).cqe_next, n);
constraint found "the element at 0x{n:X} is missing from the queue":
    for n in nodes, is_member(Record @ n) => n in members;
constraint belongs "the element at 0x{n:X} is wrongly in the queue":
    for n in nodes, not is_member(Record @ n) => n not in members;
