//! The binary beside `PRAGMA integrity_check`, on databases that the sqlite3 shell makes.

use crate::Settings;
use crate::measure::{REPAIR, Row, Table, execute, medians};

/// A thousand units make about 200 MB. Updates and deletions leave freeblocks, fragments and free pages.
fn mixed(units: usize, seed: u64) -> String {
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

/// One table with two indexes. A thousand units make about 200 MB.
fn indexed(units: usize, seed: u64) -> String {
    let seed = seed % 1_000_003;
    format!(
        "PRAGMA synchronous = off; PRAGMA journal_mode = off; PRAGMA cache_size = -400000;
        CREATE TABLE users(id INTEGER PRIMARY KEY, name TEXT NOT NULL, email TEXT NOT NULL, age INT, city INT, note TEXT);
        INSERT INTO users SELECT value, 'user ' || value, ((value + {seed}) * 7919 % 100000007) || '@example.org', value % 80,
            value * 31 % 5000, printf('%.*c', value % 60, 'x') FROM generate_series(1, 1700 * {units});
        CREATE UNIQUE INDEX by_email ON users(email);
        CREATE INDEX by_city ON users(city, age);
        DELETE FROM users WHERE id % 37 = 0;"
    )
}

pub fn run(settings: &Settings, table: &mut Table) {
    let cases = [
        ("sqlite/200-kB", mixed as fn(usize, u64) -> String, 1, None),
        ("sqlite/200-MB-mixed", mixed, 1000, None),
        ("sqlite/200-MB-indexed", indexed, 1000, Some(0.125)),
        ("sqlite/2-GB-indexed", indexed, 10_000, None),
    ];
    for (case, script, units, target) in cases {
        // The largest takes minutes, and so must be asked for.
        if !settings.selects(case) || units > 1000 && !settings.filter.contains("2-GB") {
            continue;
        }
        let folder = tempfile::tempdir().unwrap();
        let folder = folder.path();
        execute(folder, "sqlite3", &["-bail", "image", &script(units, settings.seed)], 0);

        let peer_check = || execute(folder, "sqlite3", &["image", "PRAGMA integrity_check"], 0);
        let [time, peer] = medians(settings.runs, [&|| execute(folder, REPAIR, &["check", "image"], 0), &peer_check]);
        table.add(case, Row { work: "check", time, baseline: ("PRAGMA integrity_check", peer), target });
    }
}
