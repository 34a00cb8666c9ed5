//! Damage to b-trees and overflow chains that costs no row.

use crate::database::{AUTO_VACUUM, Database, SMALL_PAGES, Sample};
use crate::raw::{FIRST_TRUNK, field};

#[test]
fn a_wrong_child_pointer_finds_its_child() {
    let sample = Sample::new(SMALL_PAGES);
    let free = sample.raw.get(field(sample.raw.start(sample.raw.get(FIRST_TRUNK)) + 8, 4));
    for tree in ["notes", "words", "by_n"] {
        let (leaves, branches) = (sample.raw.find(tree, "leaf"), sample.raw.find(tree, "internal"));
        for (page, wrong) in [(&leaves[5], leaves[6].number), (&leaves[0], free), (&branches[1], branches[0].number)] {
            sample.assert_keeps_all(|raw| raw.set(raw.pointer_to(page.number), wrong));
        }
    }
}

#[test]
fn several_lost_children_are_told_apart_by_their_keys() {
    Sample::new(SMALL_PAGES).assert_keeps_all(|raw| {
        let leaves = ["notes", "words", "by_title", "by_n"].map(|tree| raw.find(tree, "leaf"));
        let pointers = Vec::from_iter(leaves.iter().flat_map(|it| &it[2..7]).map(|page| raw.pointer_to(page.number)));
        pointers.into_iter().for_each(|pointer| raw.set(pointer, 0));
    });
}

#[test]
fn swapped_children_change_places_again() {
    Sample::new(SMALL_PAGES).assert_keeps_all(|raw| {
        let [a, b] = [3, 9].map(|index| raw.find("notes", "leaf")[index].number);
        let pointers = [raw.pointer_to(a), raw.pointer_to(b)];
        pointers.into_iter().zip([b, a]).for_each(|(pointer, page)| raw.set(pointer, page));
    });
}

#[test]
fn a_wrong_root_page_finds_its_tree() {
    let sample = Sample::new(SMALL_PAGES);
    let own_leaf = sample.raw.find("by_title", "leaf").iter().map(|page| page.number).min().unwrap();
    let other_root = sample.raw.find("empty", "leaf")[0].number;
    for (tree, wrong) in [("notes", 0), ("words", 0xFD), ("tiny", other_root), ("by_title", own_leaf)] {
        sample.assert_keeps_all(|raw| raw.set(raw.root_of(tree), wrong));
    }
}

#[test]
fn a_branch_of_a_table_is_made_again_from_its_children() {
    for settings in [SMALL_PAGES, AUTO_VACUUM] {
        let sample = Sample::new(settings);
        for branch in sample.raw.find("notes", "internal") {
            sample.assert_keeps_all(|raw| raw.erase(branch.number));
        }
    }
}

#[test]
fn a_page_header_of_zeros_is_made_again() {
    for (settings, tree) in [(SMALL_PAGES, "notes"), (SMALL_PAGES, "words"), ("PRAGMA page_size = 65536", "tiny")] {
        let sample = Sample::new(settings);
        let head = sample.raw.head(sample.raw.find(tree, "leaf")[0].number);
        sample.assert_guesses_right(|raw| raw.set(field(head, 8), 0));
    }
}

/// Sizes still add up, so this shows only if overlaps are looked for.
#[test]
fn two_pointers_to_one_cell_are_seen_with_and_without_fragments() {
    let sample = Sample::new(SMALL_PAGES);
    for has_fragments in [false, true] {
        sample.assert_keeps_all(|raw| {
            let leaves = raw.find("by_title", "leaf");
            let page = leaves.iter().find(|page| (raw.bytes[raw.head(page.number) + 7] > 0) == has_fragments).unwrap();
            let cells = raw.cells(page);
            let pair = cells.windows(2).find(|pair| pair[0].local.len() == pair[1].local.len()).unwrap();
            raw.set(pair[1].pointer.clone(), raw.get(pair[0].pointer.clone()));
        });
    }
}

#[test]
fn rowids_are_put_in_order() {
    let sample = Sample::new(SMALL_PAGES);
    let cells = sample.raw.cells(&sample.raw.find("notes", "leaf")[0]);
    sample.assert_keeps_all(|raw| raw.set(cells[3].rowid.clone(), 100));
    sample.assert_guesses_right(|raw| {
        let [a, b] = [2, 6].map(|index| raw.get(cells[index].pointer.clone()));
        raw.set(cells[2].pointer.clone(), b);
        raw.set(cells[6].pointer.clone(), a);
    });
}

#[test]
fn chains_of_one_length_that_share_pages_are_parted() {
    let rows =
        "CREATE TABLE t(a); INSERT INTO t SELECT printf('%.*c', 1800, char(64 + value)) FROM generate_series(1, 9)";
    let sample = Sample::of(&Database::made_by(&[SMALL_PAGES, rows]));
    let chains = sample.raw.find("t", "overflow");
    for (from, to) in [(3, 13), (13, 5)] {
        sample.assert_guesses_right(|raw| raw.set(field(raw.start(chains[from].number), 4), chains[to].number));
    }
}
