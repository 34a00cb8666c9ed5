//! The shadow tables of full-text indexes and R-trees. Searches are right once the advice of a fix is followed.

use crate::database::{Database, Sample, advice};
use crate::raw::Page;

const WORDS: &str = "SELECT value, 'common w' || value FROM generate_series(1, 600)";
const SEARCH: &str = "SELECT sum((SELECT count(*) FROM f WHERE f MATCH 'w' || value)) FROM generate_series(1, 600)";

fn sample(script: &str) -> Sample {
    Sample::of(&Database::made_by(&["PRAGMA page_size = 1024; PRAGMA synchronous = off", script]))
}

/// The first and the last leaf of each tree.
fn outer_leaves(sample: &Sample, trees: &[&str]) -> Vec<Page> {
    let leaves = trees.iter().map(|tree| sample.raw.find(tree, "leaf"));
    let mut outer = Vec::from_iter(leaves.flat_map(|it| [it[0].clone(), it[it.len() - 1].clone()]));
    outer.dedup_by_key(|page| page.number);
    outer
}

fn without(sample: &Sample, page: &Page) -> Database {
    println!("without page {} of {}", page.number, page.tree);
    let database = sample.damaged(|raw| raw.erase(page.number));
    database.follow(&database.expect(4, &["fix", "--allow-loss"]));
    database.assert_healthy();
    database
}

#[test]
fn a_full_text_index_finds_every_row_that_is_left() {
    for (module, content, trees) in [
        ("fts5(x)", "f_content", &["f_data", "f_idx", "f_config", "f_docsize", "f_content"][..]),
        ("FTS4(x)", "f_content", &["f_segments", "f_segdir"]),
        ("\"fts5\"(x, content = 'Texts')", "texts", &["texts"]),
        ("fts5(x, content=seen, content_rowid=id)", "texts", &["texts"]),
    ] {
        let sample = sample(&format!(
            "CREATE TABLE texts(id INTEGER PRIMARY KEY, x); INSERT INTO texts {WORDS};
            CREATE VIEW seen AS SELECT * FROM texts;
            CREATE VIRTUAL TABLE f USING {module}; INSERT INTO f(rowid, x) {WORDS}"
        ));
        for page in outer_leaves(&sample, trees) {
            let database = without(&sample, &page);
            let left = 600 - if page.tree == content { page.cells } else { 0 };
            assert_eq!(database.sql(SEARCH), format!("{left}\n"));
            database.sql("INSERT INTO f(f) VALUES ('integrity-check')");
        }
    }
}

#[test]
fn an_rtree_finds_every_box_that_is_left() {
    let sample = sample(
        "CREATE VIRTUAL TABLE f USING rtree(id,\n a, b);
        INSERT INTO f SELECT value, value, value + 1 FROM generate_series(1, 600)",
    );
    for page in outer_leaves(&sample, &["f_rowid", "f_parent", "f_node"]) {
        let database = without(&sample, &page);
        assert_eq!(database.sql("SELECT rtreecheck('f')"), "ok\n");
        let found: usize = database.sql("SELECT count(*) FROM f WHERE a = id AND b > 0").trim().parse().unwrap();
        // A node has at most 51 boxes.
        assert!(600 - found <= if page.tree == "f_node" { 51 * page.cells } else { 0 }, "{found}");
    }
}

#[test]
fn an_index_without_its_text_cannot_be_rebuilt() {
    let sample = sample(&format!("CREATE VIRTUAL TABLE f USING fts5(x, content=''); INSERT INTO f(rowid, x) {WORDS}"));
    let database = sample.damaged(|raw| raw.erase(raw.find("f_docsize", "leaf")[0].number));
    let text = database.expect(4, &["fix", "--allow-loss"]);
    assert!(advice(&text).is_empty() && text.contains("virtual table f anew"), "{text}");
}

#[test]
fn a_table_that_is_only_named_like_a_shadow_is_repaired_in_full() {
    let script = "CREATE VIRTUAL TABLE f USING fts5(content); CREATE TABLE f_notes(id, x); INSERT INTO f_notes";
    let database = sample(&format!("{script} {WORDS}")).damaged(|raw| raw.erase(raw.find("f_notes", "leaf")[0].number));
    assert!(database.expect(1, &["fix", "--allow-loss"]).contains("agree with their shadow tables"));
}
