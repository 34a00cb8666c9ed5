// Repairs for ../header.dsl.

// A format of 0 ignores DESC, so an index that has it then seems out of order.
fn has_descending_index() = exists((tree, top, 0) in trees, let p = edge_leaf(top, false),
    holds(cell_count(p) > 1 and compare(tree, cell(p, 0), cell(p, cell_count(p) - 1)) > 0));

repair schema_format
    mend "make it 4" likely "the schema reads the same in each format, or an index shows this one" {
        need((H.schema_format == 0 or not IS_NAMED) and (has_descending_index() or not mentions_desc()));
        H.schema_format = 4;
    }
    mend "make it 4" guess "that is the usual one, but a later SQLite may have made the file" {
        H.schema_format = 4;
        if mentions_desc() { touch_all(); }
    };

repair text_encoding mend "make it {found}" likely "that is how its text is stored" { H.encoding = found; };

repair vacuum_on mend "turn auto-vacuum on" likely "nothing else owns that page" { H.largest_root = largest_root(); };

repair vacuum_off
    mend "turn auto-vacuum off" likely "the places of the maps are in use" {
        need(2 * count(p in used, is_map_place(p)) >= count(p in 2..STATED_PAGES + 1, is_map_place(p)) or 2 in roots
            or holds(is_kind(kind(2)) and adds_up(2, kind(2))));
        H.largest_root = 0;
    }
    mend "start the map again" likely "nothing else owns that page" { set_entry(3, Role.Root, 0); };
