//! The binary beside `PRAGMA quick_check`, on databases that the sqlite3 shell makes.

use crate::Settings;
use crate::measure::{REPAIR, Row, Table, execute, medians};

/// A thousand units make about 200 MB. Updates and deletions leave freeblocks, fragments and free pages.
fn script(units: usize, seed: u64) -> String {
    let seed = seed % 1_000_003;
    format!(
        "PRAGMA synchronous = off; PRAGMA cache_size = -400000;
        BEGIN;
        CREATE TABLE users(id INTEGER PRIMARY KEY, name TEXT, email TEXT, age INT);
        CREATE TABLE events(id INTEGER PRIMARY KEY, user INT, at INT, kind TEXT, value REAL);
        CREATE TABLE documents(id INTEGER PRIMARY KEY, title TEXT, body BLOB);
        CREATE TABLE settings(key TEXT PRIMARY KEY, value TEXT) WITHOUT ROWID;
        CREATE INDEX users_email ON users(email);
        CREATE INDEX events_user ON events(user, at);
        CREATE INDEX documents_title ON documents(title);
        CREATE TEMP VIEW n AS SELECT value AS i, (value + {seed}) * 7919 % 1000003 AS r FROM generate_series(1, 1550 * {units});
        INSERT INTO users SELECT i, 'user ' || i, r || '@example.org', i % 80 FROM n LIMIT 400 * {units};
        INSERT INTO events SELECT i, r % 400000, 1700000000 + i, 'kind ' || (i % 13), i / 7.0 FROM n;
        INSERT INTO documents SELECT i, 'title ' || r, printf('%.*c', 200 + r % 16000, 'x') FROM n LIMIT 9 * {units};
        INSERT INTO settings SELECT 'key ' || r, printf('%.*c', i % 100, 'v') FROM n LIMIT 150 * {units};
        DELETE FROM events WHERE id % 37 = 0;
        DELETE FROM documents WHERE id % 20 = 0;
        UPDATE users SET name = 'u' || id || 'xy' WHERE id % 3 = 0;
        COMMIT;"
    )
}

pub fn run(settings: &Settings, table: &mut Table) {
    for (case, units, target) in [("sqlite/200-kB", 1, None), ("sqlite/200-MB", 1000, Some(0.5))] {
        if !settings.selects(case) {
            continue;
        }
        let folder = tempfile::tempdir().unwrap();
        let folder = folder.path();
        execute(folder, "sqlite3", &["-bail", "image", &script(units, settings.seed)], 0);

        let peer_check = || execute(folder, "sqlite3", &["image", "PRAGMA quick_check"], 0);
        let [time, peer] = medians(settings.runs, [&|| execute(folder, REPAIR, &["check", "image"], 0), &peer_check]);
        table.add(case, Row { work: "check", time, baseline: ("PRAGMA quick_check", peer), target });
    }
}
