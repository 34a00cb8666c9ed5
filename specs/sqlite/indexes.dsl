// Indexes and their tables. Entries are counted but not compared, so a repair inside a tree leaves the rest to SQLite.

relation table_names(int, int);
rule for tree in tables, defined(name_in(tree, Column.Name)) => (name_in(tree, Column.Name), tree) in table_names;

set indexes: int;
rule for (tree, _, _) in trees, tree != SCHEMA, is_index(tree) => tree in indexes;

relation indexed(int, int);
rule for index in indexes, let wanted = or_else(name_in(index, Column.Table), 0), (wanted, table) in table_names
    => (index, table) in indexed;

// The dividers of an index are entries too.
relation entries(int, int);
rule for size(indexes) > 0, (tree, _, _) in trees, tree in indexes or size(indexed.tree) > 0
    => (tree, sum((_, tree, p, wanted, _, _, _) in links, wanted != Kind.TableBranch, leads_to_page(tree, p, wanted)
        => cell_count(p))) in entries;

// While pages are astray, what is counted says nothing of its own.
fn are_trees_whole() = size(holes) + size(contested) + size(unsound) + size(broken) == 0;

label reindex(table) = cat("Run `REINDEX main.", quoted(table), ";`");

constraint index_table "{name(index)} belongs to no table of the schema":
    for index in indexes, size(index.indexed) == 0, letters_in(index, Column.Sql) > 0
    => is_schema_in_doubt() or exists(p in schema_pages, p in unsound or p in contested)
        or exists(row in schema_rows, row in broken or not row in objects)
    else refuse;

fn is_partial(index) = letters_in(index, Column.Sql) > 0 and not holds(read_sql(index)[0] & Fact.Where == 0);

constraint index_count "{name(index)} has {index.entries} entries, but {name(table)} has {table.entries} rows":
    for (index, table) in indexed, size(index.indexed) == 1, are_trees_whole(), index.entries != table.entries
    => index.entries < table.entries and is_partial(index)
    else advise "{reindex(table)}";

// Every repair inside a tree calls this: the damage that it mends may have reached values too.
action touch(tree) {
    let table = or_else(tree.indexed, or_else(tree, SCHEMA));
    if table != SCHEMA {
        if not table in tables { advise "Run `REINDEX;`"; }
        else if size(indexed.table) > 0 or exists((table, _, 0) in trees) { advise "{reindex(table)}"; }
        for (virtual, _, _) in virtual_tables, holds(is_built_on(virtual, table)) {
            advise "{rebuild(virtual, or_else(shadow_name(virtual, table), 0))}";
        }
    }
}
action touch_page(p) { let tree = or_else(tree_of(p), SCHEMA); touch(tree); }

// For pages whose tree is not known.
action touch_all() {
    if exists((_, _, 0) in trees) { advise "Run `REINDEX;`"; }
    for (virtual, _, _) in virtual_tables, exists(table in tables, holds(is_shadow(virtual, table))) {
        advise "{rebuild(virtual, 0)}";
    }
}
