// A binary heap of the nodes that `is_member`, the least key first. The first `count` of the `places`, which start
// at 0, each name a node, and each node knows its `place`.
module(nodes, is_member(n), key(n), places, count(), node_at(i), place(n));

asset "key {key(n)}": for n in nodes, is_member(n) => size 1 named (key(n));

constraint counted "the heap counts {count()} nodes": count() == sum(n in nodes, is_member(n) => 1);
constraint filled "place {i} names a node that is not there": for i in places, i < count()
    => node_at(i) in nodes and is_member(node_at(i)) and place(node_at(i)) == i;
constraint placed "node {n} is not at place {place(n)}":
    for n in nodes, is_member(n) => place(n) < count() and node_at(place(n)) == n;
constraint ordered "the key at place {i} is less than the one above it":
    for i in places, i > 0, i < count() => key(node_at((i - 1) / 2)) <= key(node_at(i));
