// A list that is linked both ways. It holds exactly the nodes that `is_member`.
module(nodes, is_member(n), first(), last(), next(n), prev(n));
const NONE = null(first());

set members: nodes;
rule for first() in nodes => first() in members;
rule for n in members, next(n) in nodes => next(n) in members;

asset "node {n}": for n in nodes, is_member(n) => size 1;

constraint starts "the list starts at {first()}, which is not its first node":
    (first() == NONE and last() == NONE) or (first() in nodes and prev(first()) == NONE);
constraint linked_back "nothing links back to node {n} from behind it": for n in members, let after = next(n)
    => if after == NONE { last() == n } else { after in nodes and prev(after) == n };
constraint found "node {n} is missing from the list": for n in nodes, is_member(n) => n in members;
constraint belongs "node {n} is wrongly in the list": for n in nodes, not is_member(n) => n not in members;
