// Repairs for ../children.dsl.

repair wrong_pointer mend "clear the pointer" likely "that page suits it less than another place or another page does"
        { point(at, tree, 0); touch(tree); };

repair page_kind mend "restore its kind" likely "its cells are of that kind" {
    let p = target(at, tree);
    // Otherwise a page of 64 KiB would now pass for an empty one.
    if is_wiped(p) { head(p).content = 1; }
    head(p).kind = right;
    touch(tree);
};

repair child_pointer
    mend "point to page {c}" likely "nothing owns that page, and its keys belong there" {
        need(at != tree and best_offer(at) >= GOOD and count((at, _) in heirs) + count((_, c) in heirs) == 2);
        point(at, tree, c);
        touch(tree);
    }
    mend "point to page {c}" likely "nothing owns that page, and no other could be meant"
        { need(is_sole(at, c) and size(holes) == 1); point(at, tree, c); touch(tree); }
    mend "point to page {c}" guess "nothing owns that page, and none suits better"
        { point(at, tree, c); touch(tree); };
