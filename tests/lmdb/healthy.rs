//! What the library writes is clean.

use crate::database::Database;
use crate::programs::must;

#[test]
fn every_kind_of_database_is_clean() {
    let kinds = ["0 0", "1 1", "40 30", "1500 13", "2000 30 plain", "900 9 writemap", "900 9 crash", "900 9 empty"];
    for (seed, kind) in kinds.into_iter().chain(["2000 9 8k", "4000 5 32k", "3000 80"]).enumerate() {
        let text = Database::new(&format!("{seed} {kind}")).assert_healthy();
        assert!(!text.contains("order") && !text.contains("nothing uses") && !text.contains("Notes"), "{kind}: {text}");
    }
}

#[test]
fn so_are_its_copies_and_what_is_written_to_them() {
    for options in ["-n", "-n -c"] {
        let database = Database::new("1 600 10");
        must(database.folder(), "sh", &["-c", &format!("mdb_copy {options} db copy && mv copy db")]);
        database.assert_healthy();
        database.work("2 600 1");
        database.assert_healthy();
    }
}

#[test]
fn pages_that_the_library_leaks_are_told_of() {
    assert!(Database::new("1 600 5 leak").assert_healthy().contains("pages that nothing uses"));
}

#[test]
fn a_comparison_of_the_program_is_no_damage() {
    let database = Database::new("1 600 5 custom");
    assert!(database.assert_healthy().contains("use -E standard_order"));
    assert!(database.expect("check db -E standard_order", 4).contains("of database text is out of order"));
}
