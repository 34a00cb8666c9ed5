// Repairs for ../checksums.dsl.

evidence failed_sum "page {p} does not match its checksum":
    for HAS_SUMS, not IS_IN_REPAIR, p in pages, p != LOCK_PAGE, p <= STATED_PAGES => stored_sum(p) == page_sum(p)
    mend "mark the page" likely "its checksum fails" { stored_sum(p) = tagged(stored_sum(p)); };

// Connections keep pages in a cache until the counter moves. The mark keeps one fix from counting twice.
evidence change_counter "open connections may have old pages in their caches": IS_IN_REPAIR
    mend "raise the change counter" likely "they then read the file again" {
        if not IS_COUNTED { H.page_count = FILE_PAGES; }
        // With a log, connections go by that.
        H.change_counter = H.change_counter + int(not wal) & U32;
        for k in 0..4 { H.touched[k] = CUT_MARK * int(k == 3 and IS_CUT_SHORT); }
        H.is_inserting = 0;
        H.valid_for = H.change_counter ^ U32 ^ int(HAS_SUMS);
    };

fn holds_values(p) = is_in_use(p) and not (p in owned and kind(p) == Kind.TableBranch);
label values_on(p) = if not p in owned { row(chain.owner(p)) }
    else if kind(p) == Kind.TableLeaf and head(p).cells > 0 { rows(tree_of(p), first_rowid(p), last_rowid(p)) }
    else { place(p) };

repair page_checksum
    mend "write a new checksum" likely "the page holds no values, and all else on it is checked"
        { need(not holds_values(p)); stored_sum(p) = page_sum(p); }
    discard "accept {values_on(p)}, right or wrong" guess "nothing tells which bytes are damaged" {
        stored_sum(p) = page_sum(p);
        touch_values(node_of(p));
        if not tree_of(node_of(p)) in indexes { advise "Compare {values_on(p)} with a backup: values may be wrong"; }
    };
