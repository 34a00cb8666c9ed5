// SPLAY of sys/tree.h. The tree's comparison must order the elements as `<` does their keys.
module(records, Record, is_member(r), head(), entry(r), key(r));

struct Head { sph_root: i64le ref nodes null 0 }
struct Entry { spe_left: i64le ref nodes null 0, spe_right: i64le ref nodes null 0 }

set nodes: int;
rule for r in records => address(r) in nodes;
fn at(n) = entry(Record @ n);

import "std:search_tree"(
    nodes, is_member(Record @ _), head().sph_root, key(Record @ _), at(_).spe_left, at(_).spe_right,
) as tree;
