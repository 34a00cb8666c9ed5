//! A write-ahead log or a hot journal beside the database.

use std::fs;
use std::path::PathBuf;

use crate::database::{Database, SMALL_PAGES, Sample};
use crate::programs::must;

const WAL: &str = "PRAGMA page_size = 512; PRAGMA journal_mode = wal";

fn beside(database: &Database, suffix: &str) -> PathBuf {
    database.folder().join(format!("db{suffix}"))
}

/// The files as a crash after `changes` leaves them.
fn crashed(live: &Database, changes: &str, suffix: &str) -> Database {
    let copy = Database::holding(&[]);
    let save = format!(".shell cp db db{suffix} {}", copy.folder().display());
    must(live.folder(), "sqlite3", &["db", "PRAGMA synchronous = off", changes, &save]);
    copy
}

fn edit(path: PathBuf, change: impl FnOnce(&mut [u8])) {
    let mut bytes = fs::read(&path).unwrap();
    change(&mut bytes);
    fs::write(path, bytes).unwrap();
}

#[track_caller]
fn assert_refused(database: &Database, reason: &str) {
    let before = database.bytes();
    let text = database.expect(8, &["fix", "--allow-loss"]);
    assert!(text.contains(reason) && database.bytes() == before, "{text}");
}

#[test]
fn a_hot_journal_takes_back_its_transaction() {
    // With so small a cache, the transaction reaches the files before it ends.
    for sync in ["off", "full"] {
        let change = format!(
            "PRAGMA synchronous = {sync}; PRAGMA cache_size = 20; BEGIN; UPDATE notes SET n = n + 1 WHERE id < 400"
        );
        let database = crashed(&Database::filled(SMALL_PAGES), &change, "-journal");
        let before = database.bytes();
        Database::holding(&before).expect(4, &["check"]);
        database.expect(0, &["check"]);
        database.expect(0, &["fix"]);
        assert!(database.bytes() == before && beside(&database, "-journal").exists());
        database.assert_healthy();
    }
}

#[test]
fn a_log_mends_the_pages_that_it_holds() {
    let sample = Sample::new(WAL);
    let changes = "UPDATE tiny SET a = 7; PRAGMA cache_size = 2; BEGIN; DELETE FROM notes WHERE id % 2";
    let database = crashed(&Database::holding(&sample.raw.bytes), changes, "-wal");
    let page = sample.raw.find("tiny", "leaf")[0].number;
    edit(database.path(), |bytes| bytes[sample.raw.start(page)..][..512].fill(0));
    database.expect(0, &["check"]);
    database.assert_healthy();
}

#[test]
fn a_header_is_repaired_beside_a_log_and_the_mode_stays() {
    let database = crashed(&Database::filled(WAL), "UPDATE tiny SET a = 7", "-wal");
    edit(database.path(), |bytes| bytes[..24].fill(0));
    database.expect(4, &["check"]);
    database.expect(1, &["fix"]);
    assert_eq!(database.bytes()[18..20], [2, 2]);
    assert_eq!(database.sql("SELECT sum(a) FROM tiny"), "21\n");
    database.assert_healthy();
}

#[test]
fn a_repair_that_a_log_would_undo_is_refused() {
    let sample = Sample::new(WAL);
    let database = crashed(&Database::holding(&sample.raw.bytes), "DELETE FROM files", "-wal");
    let page = sample.raw.find("notes", "leaf")[2].number;
    edit(database.path(), |bytes| bytes[sample.raw.start(page)..][..512].fill(0));
    database.expect(4, &["check"]);
    assert_refused(&database, "stands in the way");
}

#[test]
fn a_foreign_log_is_recognised() {
    let backup = Sample::new(WAL);
    let changes = "DELETE FROM notes WHERE id % 3 = 0; VACUUM; PRAGMA wal_checkpoint(TRUNCATE); DELETE FROM words";
    let restored = crashed(&Database::holding(&backup.raw.bytes), changes, "-wal");
    fs::write(restored.path(), &backup.raw.bytes).unwrap();
    assert_refused(&restored, "Move the log away");
    fs::remove_file(beside(&restored, "-wal")).unwrap();
    restored.assert_healthy();
}

#[test]
fn a_torn_log_is_recognised_unless_a_crash_explains_it() {
    let changes = "UPDATE tiny SET a = 7; UPDATE tiny SET a = 8; UPDATE tiny SET a = 9";
    let frame = |k: usize| 32 + k * (24 + 512) + 100;
    for (at, is_torn) in [(9, true), (frame(0), true), (frame(2), false)] {
        let database = crashed(&Database::filled(WAL), changes, "-wal");
        edit(beside(&database, "-wal"), |bytes| bytes[at] ^= 1);
        if is_torn { assert_refused(&database, "torn") } else { drop(database.expect(0, &["check"])) }
    }
}
