//! No false alarms.

use crate::database::{AUTO_VACUUM, Database, RESERVED_BYTES, SMALL_PAGES, Sample};
use crate::writer::Writer;

#[test]
fn every_page_size_and_setting() {
    let sizes = (9..17).map(|log| format!("PRAGMA page_size = {}", 1 << log));
    let others = [
        AUTO_VACUUM,
        RESERVED_BYTES,
        "PRAGMA auto_vacuum = 1; PRAGMA encoding = 'UTF-16le'",
        "PRAGMA journal_mode = wal",
        "PRAGMA journal_mode = persist",
        "PRAGMA journal_mode = truncate",
        ".filectrl chunk_size 1000000",
        ".dbconfig legacy_file_format on",
    ];
    for settings in sizes.chain(others.map(String::from)) {
        println!("{settings}");
        let database = Database::filled(&settings);
        database.assert_healthy();
        database.expect(0, &["fix"]);
    }
}

#[test]
fn unusual_schemas_and_rows() {
    let long = "a name that does not fit into its cell ".repeat(30);
    let columns = Vec::from_iter((0..1500).map(|n| format!("c{n} DEFAULT {n}"))).join(", ");
    let tables = String::from_iter((0..150).map(|n| format!("CREATE TABLE t{n}(a UNIQUE);")));
    let scripts = [
        "PRAGMA user_version = 3",
        "CREATE TABLE t(a); DROP TABLE t",
        "PRAGMA auto_vacuum = 2; CREATE TABLE t(a); DROP TABLE t",
        "PRAGMA auto_vacuum = 1; CREATE TABLE t(a); DROP TABLE t",
        &format!("PRAGMA auto_vacuum = 1; CREATE VIEW v AS SELECT '{long}'"),
        "CREATE TABLE t(a); CREATE VIRTUAL TABLE v USING dbstat; PRAGMA writable_schema = on;
         UPDATE sqlite_schema SET type = upper(type), sql = replace(sql, ' ', char(10) || '/**/')",
        "PRAGMA writable_schema = on; INSERT INTO sqlite_schema VALUES ('view', 'v', 'v', 0, 'CREATE VIEW v AS SELECT 1')",
        &format!("CREATE TABLE '{long}'(a UNIQUE); INSERT INTO '{long}' VALUES (zeroblob(5000))"),
        &format!("CREATE TABLE wide({columns}); INSERT INTO wide DEFAULT VALUES; CREATE INDEX i ON wide(c9)"),
        &format!("BEGIN; {tables} COMMIT"),
        "CREATE TABLE t(a); INSERT INTO t(rowid) VALUES (-9223372036854775808), (9223372036854775807), (0);
         INSERT INTO t(rowid) SELECT (value - 300) << (value % 55) | 1 FROM generate_series(0, 600) WHERE true ON CONFLICT DO NOTHING",
        "CREATE TABLE t(a PRIMARY KEY) WITHOUT ROWID; INSERT INTO t VALUES (0), (1), (''), (x''), (2.5)",
        "create table a(x int primary key) without /* (a) */ rowid, strict; CREATE TABLE b(x /* without rowid */)",
        "CREATE VIRTUAL TABLE v USING fts5(a); INSERT INTO v VALUES ('some words'); CREATE TABLE t(id INTEGER PRIMARY KEY AUTOINCREMENT);
         CREATE TRIGGER g AFTER INSERT ON t BEGIN SELECT 1; END; INSERT INTO t DEFAULT VALUES; ANALYZE",
    ];
    for script in scripts {
        println!("{script:.100}");
        Database::made_by(&[SMALL_PAGES, script]).assert_healthy();
    }
}

#[test]
fn comments_and_quotes_hide_no_option_and_fake_none() {
    let long = format!("/* {} */", "without rowid ) ".repeat(40));
    let gaps = ["\n", "/**/", "/*/ ) without rowid **/", "-- ') without rowid (\n", &long];
    let names = ["b", "without", "\"a\"\") without rowid\"", "[') where (]", "`--`", "'/*'", "\u{129}\u{2922}"];
    let options = ["", "~STRICT", "~Without~RowID", "~strict,~without~rowid", "~WITHOUT~ROWID,STRICT"];
    let mut script = String::from("BEGIN;");
    for (n, (gap, option)) in gaps.iter().flat_map(|gap| options.map(|option| (gap, option))).enumerate() {
        let name = names[n % names.len()];
        script += &format!(
            "CREATE TABLE t{n}(a TEXT PRIMARY KEY,~{name} INT DEFAULT (2 - -1)){option}~;
            CREATE INDEX i{n} ON t{n}({name})~WHERE~a > 'a'~; INSERT INTO t{n}(a) VALUES ('a'), ('b');"
        )
        .replace('~', gap);
    }
    for encoding in ["UTF-8", "UTF-16le", "UTF-16be"] {
        let settings = format!("PRAGMA encoding = '{encoding}'");
        Database::made_by(&[SMALL_PAGES, ".filectrl reserve_bytes 3", &settings, &script, "COMMIT"]).assert_healthy();
    }
}

#[test]
fn header_fields_count_as_sqlite_reads_them() {
    let sample = Sample::of(&Database::made_by(&["CREATE TABLE t(a UNIQUE); INSERT INTO t VALUES (1)"]));
    for (field, value) in
        [(18..20, 0), (18..19, 200), (44..48, 0), (44..48, 0x104), (56..60, 0), (56..60, 5), (72..80, 9)]
    {
        let database = sample.damaged(|raw| raw.set(field, value));
        let before = database.bytes();
        database.assert_healthy();
        database.expect(0, &["fix", "--allow-loss"]);
        assert!(database.bytes() == before);
    }
}

#[test]
fn an_empty_file_is_left_alone() {
    let database = Database::holding(&[]);
    assert!(database.expect(8, &["fix", "--allow-loss"]).contains("empty") && database.bytes().is_empty());
}

fn rows() -> Vec<(i64, String)> {
    let rowids = [i64::MIN, -5, -1].into_iter().chain(0..25).chain([1 << 40, 1 << 55, i64::MAX]);
    let text = |index: usize| format!("row {index} ").repeat(if index % 10 == 4 { 20_000 } else { 1 });
    rowids.enumerate().map(|(index, rowid)| (rowid, text(index))).collect()
}

#[test]
fn another_writer() {
    for (page_size, reserved, rows_in_a_leaf) in [(512, 32, 1), (4096, 7, 3), (65536, 0, 8)] {
        let database = Database::holding(&[]);
        let mut writer = Writer::new(&database.path(), page_size, reserved);
        writer.add_free_pages(0);
        writer.add_free_pages(118);
        writer.finish(&Vec::from_iter(rows().chunks(rows_in_a_leaf)));
        database.assert_healthy();
        assert_eq!(database.rows().len(), rows().len());
    }
}

#[test]
fn nothing_owns_the_lock_byte_page() {
    let database = Database::holding(&[]);
    let mut writer = Writer::new(&database.path(), 65536, 0);
    writer.add_free_pages(16_376);
    writer.finish(&Vec::from_iter(rows().chunks(8)));
    assert!(database.path().metadata().unwrap().len() > (1 << 30) + 65536);
    database.assert_healthy();
}

#[test]
fn the_verdict_says_what_it_leaves_out() {
    let verdict = |script| Database::made_by(&["CREATE TABLE t(a UNIQUE)", script]).expect(0, &["check"]);
    assert!(verdict("CREATE INDEX i ON t(a + 1)").contains("in index i"));
    assert!(verdict("CREATE TABLE u(a CHECK (a > 0))").contains("CHECK"));
    assert!(!verdict("CREATE INDEX i ON t(a DESC)").contains("expression"));
}

#[test]
fn keys_and_columns_of_every_kind() {
    for encoding in ["UTF-8", "UTF-16le", "UTF-16be"] {
        let settings = format!("PRAGMA synchronous = off; PRAGMA encoding = '{encoding}'");
        Database::made_by(&[SMALL_PAGES, &settings, include_str!("schemas.sql")]).assert_healthy();
    }
}

#[test]
fn a_byte_order_mark_between_words_is_a_space() {
    for settings in ["PRAGMA encoding = 'UTF-8'", "PRAGMA encoding = 'UTF-16le'"] {
        Database::made_by(&[settings, "CREATE TABLE t \u{feff}(a \u{feff}UNIQUE, b\u{feff}c, b)"]).assert_healthy();
    }
}
