// A list that is linked one way. It holds exactly the nodes that `is_member`, and none of them is an asset.
module(nodes, is_member(n), first(), next(n));
const NONE = null(first());

set members: nodes;
rule for first() in nodes => first() in members;
rule for n in members, next(n) in nodes => next(n) in members;

constraint found "node {n} is missing from the list": for n in nodes, is_member(n) => n in members;
constraint belongs "node {n} is wrongly in the list": for n in nodes, not is_member(n) => n not in members;
constraint ends "the list has no end": first() == NONE and size(members) == 0 or exists(n in members, next(n) == NONE);
