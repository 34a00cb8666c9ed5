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

action adopt_foundlings(p) {
    for (.tree, .page = p) in links { touch(tree); }
    start_page(p, Kind.TableBranch);
    let greatest = max((.branch = p, .last) in foundlings => last);
    for (p, c, _, last) in foundlings {
        if last == greatest { child(p, cell_count(p)) = c; }
        else { let k = count(j in 0..cell_count(p), key(p, j) < last); insert_divider(p, k, c, last); }
    }
}

// No child is gone with its branch, and none is a free page with deleted rows, if every page is accounted for.
fn are_strays_whole() = not IS_CUT_SHORT and shortfall() <= 0
    and count(p in strays, not p in stray_nodes, not p in rebuilt)
        == sum(p in stray_nodes, (_, at) in cells(p), does_spill(at, kind(p)) => pages_needed(at));

repair branch
    rescue "make it again from the pages that nothing owns" likely "their rowids belong there, and no page is missing"
        { need(are_strays_whole()); adopt_foundlings(p); }
    discard "make it again from the pages that nothing owns, without any that are gone too"
        likely "their rowids belong there" { adopt_foundlings(p); };
