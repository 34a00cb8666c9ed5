//! Indexes against their tables. A fix claims success only where no index can have been left behind.

use crate::database::{Database, SMALL_PAGES, Sample, advice};

const FILL: &str = "INSERT INTO t(a, b) SELECT 'key ' || value, value FROM generate_series(1, 300)";

/// The database after `change`, but for the root of `tree`, whose write is lost.
fn after_lost_write(schema: &str, tree: &str, change: &str) -> Database {
    let database = Database::made_by(&[schema, "INSERT INTO t(a, b) VALUES (1, 1), (2, 2)"]);
    let old = Sample::of(&database).raw;
    database.sql(change);
    let root = old.find(tree, "leaf")[0].number;
    let page = old.start(root)..old.start(root + 1);
    Sample::of(&database).damaged(|raw| raw.bytes[page.clone()].copy_from_slice(&old.bytes[page]))
}

const INSERT: &str = "INSERT INTO t(a, b) VALUES (3, 3)";
const DELETE: &str = "DELETE FROM t WHERE b = 2";
const UPDATE: &str = "UPDATE t SET a = 0 WHERE b = 2";
const TWO_INDEXES: &str = "CREATE TABLE t(a UNIQUE, b); CREATE INDEX i ON t(b)";

#[test]
fn an_old_page_of_an_only_index_is_mended_with_consent() {
    for (schema, tree) in [
        ("CREATE TABLE t(a UNIQUE, b)", "sqlite_autoindex_t_1"),
        ("CREATE TABLE t(a PRIMARY KEY, b, c) WITHOUT ROWID; CREATE INDEX i ON t(b DESC)", "i"),
        ("PRAGMA encoding = 'UTF-16be'; CREATE TABLE t(a, b, \"where\"); CREATE INDEX i ON t(\"where\", a)", "i"),
    ] {
        for change in [INSERT, DELETE, UPDATE] {
            let database = after_lost_write(schema, tree, change);
            let rows = database.rows();
            assert!(!database.peer_accepts());
            database.assert_needs_consent();
            database.expect(1, &["fix", "--allow-loss"]);
            database.assert_healthy();
            assert_eq!(database.rows(), rows);
        }
    }
}

#[test]
fn a_second_index_tells_which_page_is_old() {
    let fixed = |tree, change, arguments: &[&str]| {
        let database = after_lost_write(TWO_INDEXES, tree, change);
        database.expect(1, arguments);
        database.assert_healthy();
        Vec::from_iter(database.rows()).join(" ")
    };
    assert_eq!(fixed("i", INSERT, &["fix"]), "'t',1,1 't',2,2 't',3,3");
    assert_eq!(fixed("t", INSERT, &["fix"]), "'t',1,1 't',2,2 't',3,3");
    assert_eq!(fixed("t", DELETE, &["fix", "--allow-loss"]), "'lost_and_found','t',2,2,2 't',1,1");
}

#[test]
fn a_deleted_row_does_not_return_unnamed() {
    let database = after_lost_write("CREATE TABLE t(a UNIQUE, b)", "t", DELETE);
    assert!(database.assert_needs_consent().contains("lacks row 2 of table t"));
}

#[test]
fn the_indexes_give_back_the_rows_of_a_lost_leaf() {
    let sample = Sample::new(SMALL_PAGES);
    sample.assert_guesses_right(|raw| raw.erase(raw.find("notes", "leaf")[7].number));
}

#[test]
fn a_whole_index_is_made_anew() {
    let fill = "INSERT INTO t SELECT printf('%.*c', value % 9 * 40, 'a') || (value * 37 % 101), value % 7 - 0.5
        FROM generate_series(1, 200); ALTER TABLE t ADD c DEFAULT 'none'; CREATE INDEX i ON t(b DESC, c, a)";
    let sample = Sample::of(&Database::made_by(&[SMALL_PAGES, "CREATE TABLE t(a COLLATE NOCASE, b)", fill]));
    sample.assert_keeps_all(|raw| {
        let pages = Vec::from_iter(raw.pages.iter().filter(|it| it.tree == "i").map(|it| it.number));
        pages.into_iter().for_each(|page| raw.erase(page));
    });
}

/// The rows are as the first statement allows, and the schema then gets the second.
fn under_new_rules(loose: &str, rows: &str, strict: &str) -> Database {
    let rewrite = format!(
        "PRAGMA writable_schema = on; UPDATE sqlite_schema SET sql = '{strict}' WHERE rowid = 1 + (SELECT count(*) > 1 FROM sqlite_schema)"
    );
    Database::made_by(&[loose, &format!("INSERT INTO t VALUES {rows}"), &rewrite])
}

#[test]
fn an_index_in_the_wrong_order_is_made_anew() {
    for key in ["a DESC", "a COLLATE NOCASE"] {
        let loose = "CREATE TABLE t(a); CREATE INDEX i ON t(a)";
        let database = under_new_rules(loose, "('a'), ('B'), ('c')", &format!("CREATE INDEX i ON t({key})"));
        assert!(database.expect(4, &["check"]).contains("out of order"));
        database.expect(1, &["fix"]);
        database.assert_healthy();
    }
}

#[test]
fn a_row_that_breaks_a_rule_is_moved_only_with_consent() {
    for (loose, rows, strict) in [
        ("CREATE TABLE t(a)", "(1), (NULL)", "CREATE TABLE t(a NOT NULL)"),
        ("CREATE TABLE t(a)", "('a'), (1)", "CREATE TABLE t(a TEXT)"),
        ("CREATE TABLE t(a)", "('1-2'), (' 1.5e3')", "CREATE TABLE t(a INT)"),
        ("CREATE TABLE t(a)", "(1), (0.5)", "CREATE TABLE t(a INT) STRICT"),
        ("CREATE TABLE t(a); CREATE INDEX i ON t(a)", "(1), (1.0)", "CREATE UNIQUE INDEX i ON t(a)"),
    ] {
        let database = under_new_rules(loose, rows, strict);
        assert!(database.assert_needs_consent().contains("row 2 of table t"), "{strict}");
        database.expect(1, &["fix", "--allow-loss"]);
        database.assert_healthy();
        assert_eq!(database.sql("SELECT t.rowid, origin, id FROM t, lost_and_found"), "1|t|2\n");
    }
}

#[test]
fn an_index_that_cannot_be_worked_out_is_left_to_sqlite() {
    for index in ["CREATE INDEX i ON t(a) WHERE b > 0", "CREATE INDEX i ON t(b + 1)"] {
        let schema = format!("CREATE TABLE t(a, b); {index}");
        let database = after_lost_write(&schema, "i", DELETE);
        database.follow(&database.expect(4, &["fix", "--allow-loss"]));
        database.assert_healthy();

        let sample = Sample::of(&Database::made_by(&[SMALL_PAGES, &schema, FILL]));
        for tree in ["t", "i"] {
            let database = sample.damaged(|raw| raw.erase(raw.find(tree, "leaf")[2].number));
            let text = database.expect(4, &["fix", "--allow-loss"]);
            assert_eq!(advice(&text), ["REINDEX main.\"t\";"], "{schema}");
            assert!(database.judge(text, &sample.rows).new.is_empty());
        }
    }
}

#[test]
fn a_table_without_an_index_is_repaired_in_full() {
    let schema = "CREATE TABLE t(a, b); CREATE TABLE other(a UNIQUE); CREATE VIRTUAL TABLE f USING fts5(a)";
    let sample = Sample::of(&Database::made_by(&[SMALL_PAGES, schema, FILL]));
    let database = sample.damaged(|raw| raw.erase(raw.find("t", "leaf")[2].number));
    database.expect(1, &["fix", "--allow-loss"]);
    database.assert_healthy();
}

#[test]
fn junk_that_runs_on_into_a_key_reaches_the_index() {
    let script = ["CREATE TABLE t(a UNIQUE, b)", FILL, "DELETE FROM t WHERE b = 20"];
    let sample = Sample::of(&Database::made_by(&script));
    let database = sample.damaged(|raw| {
        let page = raw.find("t", "leaf")[0].number;
        let freeblock = raw.start(page) + raw.get(raw.head(page) + 1..raw.head(page) + 3);
        raw.bytes[freeblock - 3..freeblock + 4].fill(b'z');
    });
    let fixed = database.judge(database.expect(1, &["fix", "--allow-loss"]), &sample.rows);
    assert_eq!(fixed.new.len(), 1);
}

#[test]
fn advice_quotes_any_name() {
    for encoding in ["UTF-8", "UTF-16le", "UTF-16be"] {
        for name in ["nocase", "a \"b\" 'c'; é 表"] {
            let settings = format!("{SMALL_PAGES}; PRAGMA encoding = '{encoding}'");
            let rename = format!("ALTER TABLE t RENAME TO [{name}]");
            let made = Database::made_by(&[&settings, "CREATE TABLE t(a, b); CREATE INDEX i ON t(+a)", FILL, &rename]);
            let database = Sample::of(&made).damaged(|raw| raw.erase(raw.find("i", "leaf")[2].number));
            database.follow(&database.expect(4, &["fix", "--allow-loss"]));
            database.assert_healthy();
        }
    }
}

/// Read as serial types, the bytes of this text give values of many megabytes.
#[test]
fn entries_with_fewer_values_than_another_index_has_are_not_read_past_their_end() {
    let script = "CREATE TABLE t(a, b, c); CREATE INDEX narrow ON t(a); CREATE INDEX wide ON t(b, c, a);
        INSERT INTO t SELECT 'éé' || value, value, value FROM generate_series(1, 60)";
    let sample = Sample::of(&Database::made_by(&[script]));
    let [from, to] = ["narrow", "wide"].map(|tree| sample.raw.start(sample.raw.find(tree, "leaf")[0].number));
    sample.assert_guesses_right(|raw| raw.bytes.copy_within(from..from + sample.raw.page_size, to));
}
