//! A fix claims success only where no index can have been left behind.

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

#[test]
fn an_index_has_as_many_entries_as_its_table() {
    let (insert, delete) = ("INSERT INTO t(a, b) VALUES (3, 3)", "DELETE FROM t");
    for (schema, tree, change) in [
        ("CREATE TABLE t(a UNIQUE, b)", "sqlite_autoindex_t_1", insert),
        ("CREATE TABLE t(a UNIQUE, b)", "t", insert),
        ("CREATE TABLE T(a PRIMARY KEY, b) WITHOUT ROWID; CREATE INDEX i ON t(b + 1)", "i", delete),
        ("CREATE TABLE t(a, b, \"where\"); CREATE INDEX i ON t(\"where\", a || ') where (') /* where */", "i", insert),
        ("PRAGMA encoding = 'UTF-16be'; CREATE TABLE t(a, b); CREATE INDEX nowhere ON t(a)", "nowhere", insert),
        ("CREATE TABLE t(a, b); CREATE INDEX i ON t(a) WHERE a > 0", "i", delete),
    ] {
        println!("{schema}");
        let database = after_lost_write(schema, tree, change);
        let before = database.bytes();
        assert!(database.expect(4, &["check"]).contains("entries, but table"));
        let text = database.expect(4, &["fix", "--allow-loss"]);
        assert!(database.bytes() == before, "there is nothing to write");
        assert_ne!(database.sql("PRAGMA integrity_check"), "ok\n");
        database.follow(&text);
        database.assert_healthy();
    }
}

#[test]
fn a_lost_leaf_ends_in_advice_if_an_index_depends_on_it() {
    for (schema, tree) in [
        ("CREATE TABLE t(a UNIQUE, b)", "sqlite_autoindex_t_1"),
        ("CREATE TABLE t(a UNIQUE, b)", "t"),
        ("CREATE TABLE t(a, b); CREATE INDEX i ON t(a) WHERE b > 9", "i"),
        ("CREATE TABLE t(a PRIMARY KEY, b) WITHOUT ROWID; CREATE INDEX i ON t(b) WHERE b > 9", "t"),
    ] {
        let sample = Sample::of(&Database::made_by(&[SMALL_PAGES, schema, FILL]));
        let database = sample.damaged(|raw| raw.erase(raw.find(tree, "leaf")[2].number));
        let text = database.expect(4, &["fix", "--allow-loss"]);
        assert_eq!(advice(&text), ["REINDEX main.\"t\";"], "{schema}");
        assert!(database.judge(text, &sample.rows).new.is_empty());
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

/// The counts agree throughout, and only the wrong free space shows the damage.
#[test]
fn junk_that_runs_on_into_a_key_is_not_called_repaired() {
    let script = ["CREATE TABLE t(a UNIQUE, b)", FILL, "DELETE FROM t WHERE b = 20"];
    let sample = Sample::of(&Database::made_by(&script));
    let database = sample.damaged(|raw| {
        let page = raw.find("t", "leaf")[0].number;
        let freeblock = raw.start(page) + raw.get(raw.head(page) + 1..raw.head(page) + 3);
        raw.bytes[freeblock - 3..freeblock + 4].fill(b'z');
    });
    let fixed = database.judge(database.expect(4, &["fix", "--allow-loss"]), &sample.rows);
    assert_eq!(fixed.new.len(), 1);
}

#[test]
fn advice_quotes_any_name() {
    for encoding in ["UTF-8", "UTF-16le", "UTF-16be"] {
        for name in ["nocase", "a \"b\" 'c'; é 表"] {
            let settings = format!("{SMALL_PAGES}; PRAGMA encoding = '{encoding}'");
            let rename = format!("ALTER TABLE t RENAME TO [{name}]");
            let made = Database::made_by(&[&settings, "CREATE TABLE t(a, b); CREATE INDEX i ON t(a)", FILL, &rename]);
            let database = Sample::of(&made).damaged(|raw| raw.erase(raw.find("i", "leaf")[2].number));
            database.follow(&database.expect(4, &["fix", "--allow-loss"]));
            database.assert_healthy();
        }
    }
}
