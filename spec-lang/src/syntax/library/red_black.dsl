// A red-black tree of the nodes that `is_member`. No two have the same key. `colour` is 0 for black and 1 for red.
module(nodes, is_member(n), top(), key(n), left(n), right(n), colour(n));
const NONE = null(top());

// A node, the two whose keys its own must lie between, and the black nodes above it.
relation place(nodes, int, int, int);
fn fits(n, low, high) = is_member(n) and (low == NONE or key(low) < key(n)) and (high == NONE or key(n) < key(high));
fn is_red(n) = n != NONE and colour(n) != 0;
fn below(n, blacks) = blacks + int(not is_red(n));
rule for top() in nodes => (top(), NONE, NONE, 0) in place;
rule for (n, low, high, blacks) in place, fits(n, low, high), left(n) in nodes, below(n, blacks) in 0..64
    => (left(n), low, n, below(n, blacks)) in place;
rule for (n, low, high, blacks) in place, fits(n, low, high), right(n) in nodes, below(n, blacks) in 0..64
    => (right(n), n, high, below(n, blacks)) in place;
set members: nodes;
rule for (n, _, _, _) in place => n in members;
set heights: 0..65;
rule for (n, _, _, blacks) in place, left(n) == NONE or right(n) == NONE => below(n, blacks) in heights;

asset "key {key(n)}": for n in nodes, is_member(n) => size 1 named (key(n));

fn is_link(link) = link == NONE or link in nodes;
constraint starts "the tree starts at {top()}, which is no black node": is_link(top()) and not is_red(top());
constraint children "a child of node {n} is no node": for n in members => is_link(left(n)) and is_link(right(n));
constraint ordered "node {n} does not belong where it is": for (n, low, high, _) in place => fits(n, low, high);
constraint found "key {key(n)} cannot be found": for n in nodes, is_member(n) => n in members;
constraint coloured "node {n} is neither red nor black": for n in members => colour(n) in 0..2;
constraint reds_apart "red node {n} has a red child":
    for n in members, is_red(n) => not is_red(left(n)) and not is_red(right(n));
constraint balanced "the paths of the tree differ in their numbers of black nodes": size(heights) <= 1;
