// Repairs for ../indexes.dsl.

// Every repair inside a tree calls this: the damage that it mends may have reached values too.
action touch(tree) {
    let table = tree.indexed ?? tree ?? SCHEMA;
    if table != SCHEMA {
        if not table in tables { advise "Run `REINDEX;`"; }
        else if size(indexed.table) > 0 or exists((table, _, 0) in trees) { advise "{reindex(table)}"; }
        for (.virtual) in virtual_tables, holds(is_built_on(virtual, table)) {
            advise "{rebuild(virtual, shadow_name(virtual, table) ?? 0)}";
        }
    }
}
action touch_page(p) { let tree = tree_of(p) ?? SCHEMA; touch(tree); }

// For pages whose tree is not known.
action touch_all() {
    if exists((.rowids = 0) in trees) { advise "Run `REINDEX;`"; }
    for (.virtual) in virtual_tables, exists(table in tables, holds(is_shadow(virtual, table))) {
        advise "{rebuild(virtual, 0)}";
    }
}
