// The links from the `members` of a binary tree up to their parents.
module(nodes, members, top(), left(n), right(n), parent(n));
const NONE = null(top());

fn is_child(child, n) = child == NONE or child in nodes and parent(child) == n;
constraint starts "the top of the tree has a parent": is_child(top(), NONE);
constraint linked_up "a child of node {n} does not link up to it":
    for n in members => is_child(left(n), n) and is_child(right(n), n);
