// What a repair inside a tree leaves for later rounds, and for the user.

action set_mark(id) { if IS_IN_REPAIR { H.touched[id >> 5 & 3] = H.touched[id >> 5 & 3] | 1 << (id & 31); } }
action mark(tree) { let id = mark_of(tree); set_mark(id); }

// Every repair inside a tree calls this: the damage that it mends may have reached values too.
action touch(tree) { mark(tree); advise_on(tree); }
action touch_page(p) { let tree = tree_of(p) ?? SCHEMA; touch(tree); }

// The trees that cannot be checked in full, and the table to name for each.
relation unproven(tree: int, table: int);
rule for (index, table) in indexed, not index in derivable, tree in [index, table] => (tree, table) in unproven;
rule for table in tables, table in unread or has_custom_order(table) => (table, table) in unproven;

// A table and a virtual table that rests on it.
relation supports(table: int, virtual: int);
rule for IS_IN_REPAIR, (.virtual) in virtual_tables, table in tables, holds(is_built_on(virtual, table))
    => (table, virtual) in supports;

action advise_on(tree) {
    for (tree, table) in unproven { advise "{reindex(table)}"; }
    for (tree, virtual) in supports { advise "{rebuild(virtual, shadow_name(virtual, tree) ?? 0)}"; }
}

// Values that a repair keeps may be damaged, and break a CHECK.
action touch_values(p) {
    let tree = tree_of(p) ?? SCHEMA;
    touch(tree);
    if has_clause(tree, "check") and kind(p) != Kind.TableBranch
        { advise "Run `PRAGMA integrity_check;`, since a row of {name(tree)} may break a CHECK"; }
}

// For pages whose tree is not known.
action touch_all() {
    for (_, table) in unproven { advise "{reindex(table)}"; }
    for (table, virtual) in supports, holds(is_shadow(virtual, table)) { advise "{rebuild(virtual, 0)}"; }
}
