// A hash table with chains that are linked one way. Each node that `is_member` is in the chain of its `home`.
module(nodes, is_member(n), buckets, first(b), home(n), next(n));
const NONE = null(first(0));

relation chains(int, nodes);
rule for b in buckets, first(b) in nodes => (b, first(b)) in chains;
rule for (b, n) in chains, next(n) in nodes => (b, next(n)) in chains;

asset "node {n}": for n in nodes, is_member(n) => size 1 named (home(n));

constraint ends "the chain of bucket {b} has no end":
    for b in buckets => first(b) == NONE or first(b) in nodes and exists(n in b.chains, next(n) == NONE);
constraint at_home "node {n} does not belong in bucket {b}":
    for (b, n) in chains => is_member(n) and home(n) == b;
constraint found "node {n} is missing from bucket {home(n)}": for n in nodes, is_member(n) => (home(n), n) in chains;
