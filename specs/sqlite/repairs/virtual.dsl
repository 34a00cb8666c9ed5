// Only its module can make a virtual table agree with its shadow tables again, and this says how to ask it.

fn module_of(virtual) = min((virtual, module, _) in virtual_tables => module);
fn content_table(virtual) = min((virtual, _, content) in virtual_tables => content);
fn is_full_text(virtual) = module_of(virtual) in [word("fts3"), word("fts4"), word("fts5")];
fn is_rtree(virtual) = module_of(virtual) in [word("rtree"), word("rtree_i32"), word("geopoly")];

// The suffix of a table's name, if the rest is that of the virtual table.
fn shadow_name(virtual, table) = {
    let n = letters_in(virtual, Column.Name);
    if letters_in(table, Column.Name) > n and letter_of(table, Column.Name, n) == '_'
        and hash_of(table, Column.Name, 0, n) == name_in(virtual, Column.Name)
        { hash_of(table, Column.Name, n + 1, letters_in(table, Column.Name)) } else { undefined }
};

fn is_shadow(virtual, table) = {
    let suffix = shadow_name(virtual, table);
    if is_rtree(virtual) { suffix in [word("node"), word("parent"), word("rowid")] }
    else if is_full_text(virtual) {
        suffix in [word("content"), word("data"), word("idx"), word("docsize"), word("config"),
            word("segments"), word("segdir"), word("stat")]
    } else { defined(suffix) }
};

// Content that is no table is a view, which may read any table.
fn is_built_on(virtual, table) = {
    let content = content_table(virtual);
    holds(is_shadow(virtual, table)) or is_full_text(virtual) and not content in [OWN_CONTENT, NO_CONTENT]
        and (size(content.table_names) == 0 or (content, table) in table_names)
};

enum Shadow { Data, Config, Node, Rowid }
label shadow(virtual, which) = cat("\"", value(virtual, Column.Name, '"'),
    if which == Shadow.Data { "_data" } else if which == Shadow.Config { "_config" }
    else if which == Shadow.Node { "_node" } else { "_rowid" }, "\"");

// Some losses keep a module from opening its table, so the advice for them comes before any other.
fn bars_the_way(virtual, suffix) = if is_rtree(virtual) { suffix == word("node") }
    else { module_of(virtual) == word("fts5") and suffix in [word("data"), word("config")] };
label begin(virtual, suffix) = if bars_the_way(virtual, suffix) { "First run `BEGIN; " } else { "Run `BEGIN; " };

// FTS5 needs its version, and the record of its structure.
label reopen(virtual, suffix) = if not bars_the_way(virtual, suffix) { "" } else {
    cat("INSERT OR IGNORE INTO ", shadow(virtual, Shadow.Config), " VALUES ('version', 4); ",
        "REPLACE INTO ", shadow(virtual, Shadow.Data), " VALUES (10, zeroblob(7)); ")
};

label rebuild_text(virtual, suffix) = cat(begin(virtual, suffix), reopen(virtual, suffix),
    "INSERT INTO ", quoted(virtual), "(", quoted(virtual), ") VALUES ('rebuild'); COMMIT;`");

// A scan of an R-tree reads only its nodes, but needs them all. A search by rowid needs one leaf, and any root.
label boxes(virtual, suffix) = if suffix != word("node") { cat("SELECT * FROM ", quoted(virtual)) } else {
    cat("SELECT t.* FROM ", shadow(virtual, Shadow.Rowid), " r CROSS JOIN ", quoted(virtual),
        " t ON t.rowid = r.rowid WHERE r.nodeno IN (SELECT nodeno FROM ", shadow(virtual, Shadow.Node), ")")
};

label any_root(virtual, suffix) = if suffix != word("node") { "" } else {
    cat("INSERT OR IGNORE INTO ", shadow(virtual, Shadow.Node),
        " SELECT 1, zeroblob(ifnull(max(length(data)), 448)) FROM ", shadow(virtual, Shadow.Node), "; ")
};

label rebuild_boxes(virtual, suffix) = cat(begin(virtual, suffix), any_root(virtual, suffix),
    "CREATE TEMP TABLE kept_boxes AS ", boxes(virtual, suffix), "; DROP TABLE ", quoted(virtual), "; ",
    value(virtual, Column.Sql, -1), "; INSERT INTO ", quoted(virtual),
    " SELECT * FROM kept_boxes; DROP TABLE kept_boxes; COMMIT;` with `sqlite3 -bail`");

// On one line, such a comment would swallow the rest.
fn fits_a_line(row) = letters_in(row, Column.Sql) <= LONGEST_NAME and not exists(k in 1..letters_in(row, Column.Sql),
    letter_of(row, Column.Sql, k - 1) == '-' and letter_of(row, Column.Sql, k) == '-');

label rebuild(virtual, suffix) =
    if is_full_text(virtual) and content_table(virtual) != NO_CONTENT { rebuild_text(virtual, suffix) }
    else if is_rtree(virtual) and module_of(virtual) != word("geopoly") and holds(fits_a_line(virtual))
        { rebuild_boxes(virtual, suffix) }
    else { "Make the virtual {name(virtual)} anew from your own data, since it may have lost entries" };
