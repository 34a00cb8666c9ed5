// A binary search tree of the nodes that `is_member`. No two have the same key.
module(nodes, is_member(n), top(), key(n), left(n), right(n));
const NONE = null(top());

// A node, and the two whose keys its own must lie between.
relation between(nodes, int, int);
fn fits(n, low, high) = is_member(n) and (low == NONE or key(low) < key(n)) and (high == NONE or key(n) < key(high));
rule for top() in nodes => (top(), NONE, NONE) in between;
rule for (n, low, high) in between, fits(n, low, high), left(n) in nodes => (left(n), low, n) in between;
rule for (n, low, high) in between, fits(n, low, high), right(n) in nodes => (right(n), n, high) in between;
set members: nodes;
rule for (n, _, _) in between => n in members;

asset "key {key(n)}": for n in nodes, is_member(n) => size 1 named (key(n));

fn is_link(link) = link == NONE or link in nodes;
constraint starts "the tree starts at {top()}, which is no node": is_link(top());
constraint children "a child of node {n} is no node": for n in members => is_link(left(n)) and is_link(right(n));
constraint ordered "node {n} does not belong where it is": for (n, low, high) in between => fits(n, low, high);
constraint found "key {key(n)} cannot be found": for n in nodes, is_member(n) => n in members;
