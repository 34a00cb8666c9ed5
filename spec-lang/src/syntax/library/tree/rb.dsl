// RB of sys/tree.h, with the colour in a field of its own, as libbsd, NetBSD and OpenBSD have it. The tree's
// comparison must order the elements as `<` does their keys.
module(records, Record, is_member(r), head(), entry(r), key(r));

struct Head { rbh_root: i64le ref nodes null 0 }
struct Entry size 32 {
    rbe_left: i64le ref nodes null 0,
    rbe_right: i64le ref nodes null 0,
    rbe_parent: i64le ref nodes null 0,
    rbe_color: u32le,
}

set nodes: int;
rule for r in records => address(r) in nodes;
fn at(n) = entry(Record @ n);

import "std:red_black"(
    nodes, is_member(Record @ _), head().rbh_root, key(Record @ _), at(_).rbe_left, at(_).rbe_right, at(_).rbe_color,
) as tree;
import "std:parents"(nodes, tree::members, head().rbh_root, at(_).rbe_left, at(_).rbe_right, at(_).rbe_parent) as up;
