// A ring that is linked both ways. It holds exactly the nodes that `is_member`, and `start` is one of them.
module(nodes, is_member(n), start(), next(n), prev(n));

set members: nodes;
rule for start() in nodes => start() in members;
rule for n in members, next(n) in nodes => next(n) in members;

asset "node {n}": for n in nodes, is_member(n) => size 1;

constraint starts "the ring starts at {start()}, which is no node": start() in nodes;
constraint linked_back "nothing links back to node {n} from behind it":
    for n in members => next(n) in nodes and prev(next(n)) == n;
constraint found "node {n} is missing from the ring": for n in nodes, is_member(n) => n in members;
constraint belongs "node {n} is wrongly in the ring": for n in nodes, not is_member(n) => n not in members;
