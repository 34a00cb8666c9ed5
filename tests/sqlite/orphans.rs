//! Lost roots and lost parts of the schema. The rows go back to their tables, or to lost_and_found.

use crate::database::{AUTO_VACUUM, Database, Rows, SMALL_PAGES, Sample};
use crate::raw::{Raw, field};

fn two_tables(settings: &str, second: &str) -> Sample {
    let rows = "INSERT INTO a SELECT value, 'é' || value FROM generate_series(1, 900);
        INSERT INTO b(x, y) SELECT 'b' || value, -value FROM generate_series(1, 900)";
    Sample::of(&Database::made_by(&[settings, "CREATE TABLE a(x INT, y TEXT)", second, rows]))
}

fn fixed(sample: &Sample, pages: &[usize]) -> Database {
    let database = sample.damaged(|raw| {
        pages.iter().for_each(|&page| {
            let bytes = field(raw.start(page), raw.page_size);
            raw.bytes[bytes].fill(0);
        })
    });
    println!("{}", database.expect(1, &["fix", "--allow-loss"]));
    database.assert_healthy();
    database
}

fn roots(sample: &Sample) -> [usize; 2] {
    ["a", "b"].map(|tree| sample.raw.find(tree, "internal")[0].number)
}

/// How many rows have these values, in any table.
fn count(database: &Database, ending: &str) -> usize {
    database.rows().iter().filter(|row| row.contains(ending)).count()
}

#[test]
fn lost_roots_are_told_apart_by_columns_types_and_indexes() {
    for second in ["CREATE TABLE b(x, y, z)", "CREATE TABLE b(x TEXT, y INT)", "CREATE TABLE b(x UNIQUE, y)"] {
        let sample = two_tables(SMALL_PAGES, second);
        assert!(fixed(&sample, &roots(&sample)).rows() == sample.rows, "{second}");
    }
}

#[test]
fn rows_that_suit_two_tables_go_to_neither() {
    let script = "CREATE TABLE a(x); CREATE TABLE b(x);
        INSERT INTO a SELECT 'row ' || value FROM generate_series(1, 300); INSERT INTO b SELECT * FROM a";
    let sample = Sample::of(&Database::made_by(&[SMALL_PAGES, script]));
    let database = fixed(&sample, &roots(&sample));
    assert_eq!(database.sql("SELECT count(*) FROM (SELECT * FROM a UNION SELECT * FROM b)"), "0\n");
    assert_eq!(count(&database, "'row "), 600);
}

#[test]
fn a_lost_first_page_costs_only_the_schema() {
    for settings in [SMALL_PAGES, AUTO_VACUUM] {
        let database = fixed(&two_tables(settings, "CREATE TABLE b(x PRIMARY KEY, y) WITHOUT ROWID"), &[1]);
        assert_eq!([count(&database, ",'é"), count(&database, ",'b")], [900, 900]);
        database.sql("CREATE TABLE c(x); PRAGMA incremental_vacuum");
        database.assert_healthy();
    }
}

#[test]
fn a_schema_of_several_pages_outlives_the_first() {
    let sample = Sample::new(SMALL_PAGES);
    assert!(fixed(&sample, &[1]).rows() == sample.rows);
}

#[test]
fn damage_to_a_statement_is_found_and_costs_no_row() {
    let sample =
        two_tables(SMALL_PAGES, "CREATE TABLE b(x NOT NULL PRIMARY KEY, y) WITHOUT ROWID; CREATE INDEX on_y ON a(y)");
    for (right, wrong, is_kept) in [
        ("WITHOUT", "WITHOUU", false),
        ("NOT NULL", "NOT NULM", false),
        ("a(x INT", "a'x INT", false),
        ("x INT, y", "x INT, x", false),
        ("ON a(y)", "ON a(z)", false),
        ("on_ya", "on_yc", true),
        ("TABLE a", "TABLE e", true),
    ] {
        let at = sample.raw.bytes.windows(right.len()).rposition(|it| it == right.as_bytes()).unwrap();
        let database = sample.damaged(|raw| raw.bytes[field(at, wrong.len())].copy_from_slice(wrong.as_bytes()));
        assert!(!database.peer_accepts(), "{wrong}");
        database.assert_needs_consent();
        let text = database.expect(1, &["fix", "--allow-loss"]);
        database.assert_healthy();
        assert!(count(&database, ",'é") >= 900 && count(&database, ",'b") >= 900, "{text}");
        assert_eq!(database.rows() == sample.rows, is_kept, "{text}");
    }
}

#[test]
fn a_second_copy_of_a_leaf_is_not_kept() {
    let sample = two_tables(SMALL_PAGES, "CREATE TABLE b(x, y); CREATE INDEX i ON b(x)");
    let [from, to] = ["a", "i"].map(|tree| sample.raw.start(sample.raw.find(tree, "leaf")[1].number));
    sample.assert_keeps_all(|raw| raw.bytes.copy_within(from..from + sample.raw.page_size, to));
}

#[test]
fn junk_in_the_header_does_not_turn_a_root_into_a_pointer_map() {
    let sample = Sample::new(SMALL_PAGES);
    let database = sample.damaged(|raw| raw.bytes[..512].fill(0xA5));
    database.expect(1, &["fix", "--allow-loss"]);
    database.assert_healthy();
    assert!(database.rows() == sample.rows);
}

/// A table whose leaves were merged and added to, with one page as it was before.
fn with_old_page(pick: impl Fn(&Raw) -> usize) -> (Database, Rows) {
    let fill =
        |rows| format!("INSERT INTO t SELECT value, value % 7, printf('%.40c', 'x') FROM generate_series({rows})");
    let schema = "PRAGMA secure_delete = off; CREATE TABLE t(id INTEGER PRIMARY KEY, n, x); CREATE INDEX i ON t(n)";
    let database = Database::made_by(&[SMALL_PAGES, schema, &fill("1, 300")]);
    let old = Raw::of(&database);
    database
        .sql(&format!("PRAGMA secure_delete = off; {}; DELETE FROM t WHERE id BETWEEN 95 AND 200", fill("301, 400")));
    let (now, page) = (Sample::of(&database), pick(&old));
    let page = old.start(page)..old.start(page + 1);
    (now.damaged(|raw| raw.bytes[page.clone()].copy_from_slice(&old.bytes[page])), now.rows)
}

#[test]
fn an_old_branch_costs_no_row_and_brings_none_back() {
    let (database, rows) = with_old_page(|old| old.find("t", "internal")[0].number);
    database.assert_needs_consent();
    database.expect(1, &["fix", "--allow-loss"]);
    database.assert_healthy();
    assert!(database.rows() == rows);
}

#[test]
fn a_free_page_gives_the_rows_that_the_index_still_lists_and_no_deleted_one() {
    let (database, rows) = with_old_page(|old| old.find("t", "leaf")[9].number);
    database.expect(1, &["fix", "--allow-loss"]);
    database.assert_healthy();
    let (kept, lost) = (database.sql("SELECT id FROM lost_and_found ORDER BY id"), &rows - &database.rows());
    let lost = Vec::from_iter(lost.iter().map(|row| row.split(',').nth(1).unwrap()));
    assert!(!lost.is_empty());
    assert_eq!(Vec::from_iter(kept.lines()), lost);
}
