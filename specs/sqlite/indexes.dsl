// Indexes and their tables. Entries are counted but not compared, so a repair inside a tree leaves the rest to SQLite.

relation table_names(hash: int, table: int);
rule for tree in tables, defined(name_in(tree, Column.Name)) => (name_in(tree, Column.Name), tree) in table_names;

set indexes: int;
rule for (.tree) in trees, tree != SCHEMA, is_index(tree) => tree in indexes;

relation indexed(index: int, table: int);
rule for index in indexes, let wanted = name_in(index, Column.Table) ?? 0, (wanted, table) in table_names
    => (index, table) in indexed;

// The dividers of an index are entries too.
relation entries(tree: int, count: int);
rule for size(indexes) > 0, (.tree) in trees, tree in indexes or size(indexed.tree) > 0
    => (tree, sum((.tree, .page = p, .wanted) in links, wanted != Kind.TableBranch, leads_to_page(tree, p, wanted)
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
