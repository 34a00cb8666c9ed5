//! Damage that costs rows: only those that were in the damaged place, and only with consent.

use crate::database::{AUTO_VACUUM, Database, SMALL_PAGES, Sample};
use crate::raw::field;

/// They would give the rows back.
fn without_indexes(settings: &str) -> Sample {
    let database = Database::filled(settings);
    database.sql("DROP INDEX by_title");
    Sample::of(&database)
}

#[test]
fn a_lost_leaf_costs_its_own_rows() {
    for settings in [SMALL_PAGES, AUTO_VACUUM] {
        let sample = without_indexes(settings);
        for tree in ["notes", "words"] {
            let leaves = sample.raw.find(tree, "leaf");
            for leaf in [&leaves[0], &leaves[leaves.len() - 1]] {
                let lost = sample.fix_at_a_loss(&format!("table {tree}"), |raw| raw.erase(leaf.number));
                assert_eq!(lost.len(), leaf.cells);
            }
        }
    }
}

#[test]
fn a_lost_branch_without_rowids_costs_its_own_rows() {
    let sample = Sample::new(SMALL_PAGES);
    for branch in &sample.raw.find("words", "internal")[..2] {
        assert_eq!(sample.fix_at_a_loss("table words", |raw| raw.erase(branch.number)).len(), branch.cells);
    }
}

#[test]
fn a_lost_part_of_an_index_costs_no_row() {
    let sample = Sample::new(SMALL_PAGES);
    for page in &sample.raw.find("by_title", "internal")[..2] {
        sample.assert_keeps_all(|raw| raw.erase(page.number));
    }
}

#[test]
fn a_tree_that_loses_all_but_one_leaf_of_a_branch_is_put_back_into_shape() {
    let sample = without_indexes(SMALL_PAGES);
    for tree in ["notes", "words"] {
        let (leaves, branches) = (sample.raw.find(tree, "leaf"), sample.raw.find(tree, "internal"));
        let last = leaves.len() - branches[branches.len() - 1].cells;
        for gone in [&leaves[..branches[1].cells], &leaves[last..]] {
            let lost = sample.fix_at_a_loss(tree, |raw| gone.iter().for_each(|page| raw.erase(page.number)));
            assert_eq!(lost.len(), gone.iter().map(|page| page.cells).sum(), "{tree}");
        }
    }
}

#[test]
fn a_ruined_record_costs_one_row() {
    let sample = without_indexes(SMALL_PAGES);
    for (tree, role) in [("notes", "leaf"), ("words", "leaf"), ("words", "internal")] {
        let cell = &sample.raw.cells(&sample.raw.find(tree, role)[1])[1];
        assert_eq!(sample.fix_at_a_loss(tree, |raw| raw.bytes[cell.local.clone()].fill(0)).len(), 1);
    }
}

/// So little of these rows stays in their cells that no size near the right one changes it.
#[test]
fn a_size_that_only_its_record_contradicts_needs_consent() {
    let sample = Sample::of(&Database::made_by(&[
        SMALL_PAGES,
        "CREATE TABLE t(a UNIQUE); INSERT INTO t VALUES (zeroblob(500))",
    ]));
    let size = sample.raw.cells(&sample.raw.find("t", "leaf")[0])[0].size.clone();
    assert!(sample.fix_at_a_loss("garble", |raw| raw.bytes[size.end - 1] += 1).is_empty());
}

#[test]
fn a_row_whose_chain_is_gone_is_dropped() {
    let sample = Sample::new(SMALL_PAGES);
    let lost = sample.fix_at_a_loss("row 1 of table files", |raw| {
        let cell = &raw.cells(&raw.find("files", "leaf")[0])[0];
        raw.set(field(raw.start(raw.get(cell.overflow.clone())), 4), 99_999);
        raw.set(cell.overflow.clone(), 0);
    });
    assert!(lost.len() == 1 && lost.iter().all(|row| row.starts_with("'files',1,")), "{lost:?}");
}

#[test]
fn a_file_that_is_cut_short_keeps_what_is_left() {
    let script = "CREATE TABLE t(a); INSERT INTO t SELECT 'row ' || value FROM generate_series(1, 1500);
        CREATE INDEX i ON t(a); CREATE TABLE later(a UNIQUE); INSERT INTO later VALUES (1)";
    let sample = Sample::of(&Database::made_by(&[SMALL_PAGES, script]));
    let leaves = sample.raw.find("t", "leaf");
    let lost = sample.fix_at_a_loss("table later", |raw| raw.bytes.truncate(raw.start(leaves[20].number) + 100));
    // The row of `later` is lost, and one that lies before the cut is kept.
    assert_eq!(lost.len(), leaves[20..].iter().map(|page| page.cells).sum::<usize>());
}

#[test]
fn a_branch_that_is_gone_with_a_child_needs_consent() {
    let script = "CREATE TABLE t(a); INSERT INTO t SELECT 'row ' || value FROM generate_series(1, 300)";
    let sample = Sample::of(&Database::made_by(&[SMALL_PAGES, script]));
    let leaf = &sample.raw.find("t", "leaf")[1];
    let lost = sample.fix_at_a_loss("table t", |raw| [2, leaf.number].into_iter().for_each(|page| raw.erase(page)));
    assert_eq!(lost.len(), leaf.cells);
}

#[test]
fn rows_that_no_pointer_leads_to_do_not_become_free_space_unasked() {
    let sample = Sample::of(&Database::made_by(&["CREATE TABLE t(a); INSERT INTO t VALUES ('one'), ('two')"]));
    let head = sample.raw.head(2);
    let database =
        sample.damaged(|raw| [field(head + 3, 2), field(head + 8, 4)].into_iter().for_each(|it| raw.set(it, 0)));
    database.assert_needs_consent();
}

#[test]
fn an_emptied_leaf_without_rowids_needs_consent() {
    let sample = Sample::new(SMALL_PAGES);
    let leaf = &sample.raw.find("words", "leaf")[0];
    let lost = sample.fix_at_a_loss("has no cells", |raw| {
        raw.erase(leaf.number);
        raw.set(field(raw.head(leaf.number), 8), 0x0A00_0000_0002_0000);
    });
    assert_eq!(lost.len(), leaf.cells);
}

#[test]
fn a_cut_through_unused_bytes_costs_nothing() {
    for table in ["CREATE TABLE t(a)", "CREATE TABLE t(a PRIMARY KEY) WITHOUT ROWID"] {
        let sample = Sample::of(&Database::made_by(&[table, "INSERT INTO t VALUES (printf('%.4070c', 'x'))"]));
        let end = sample.raw.bytes.iter().rposition(|&byte| byte == b'x').unwrap();
        sample.assert_keeps_all(|raw| raw.bytes.truncate(end + 1));
        sample.damaged(|raw| raw.bytes.truncate(end)).assert_needs_consent();
    }
}
