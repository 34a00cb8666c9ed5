//! Seeded damage of the kinds that users meet, to databases with an index of each kind.
//!
//! `SQLITE_CASES=n` runs n cases, and `SQLITE_SEED` gives the first. `SQLITE_RECOVER` names a sqlite3 shell that has
//! `.recover`; no kind of damage may then cost more rows than it does there.

use std::collections::{BTreeMap, BTreeSet};

use crate::database::{AUTO_VACUUM, Database, Rows, SMALL_PAGES, Sample};
use crate::programs::run;
use crate::raw::Raw;
use crate::seeded::Random;

const KINDS: [&str; 7] = ["zeroed", "stale", "junk", "flipped", "cut", "roots", "schema"];
const FLIPS: usize = 4;

const SCHEMA: &str = "
    CREATE TABLE users(id INTEGER PRIMARY KEY, email TEXT NOT NULL UNIQUE, name TEXT COLLATE NOCASE, age INT);
    CREATE INDEX by_name ON users(name, age DESC);
    CREATE TABLE log(at REAL, what TEXT, n INT);
    CREATE TABLE notes(id INTEGER PRIMARY KEY, owner INT NOT NULL, body TEXT);
    CREATE INDEX by_owner ON notes(owner);
    CREATE TABLE words(word TEXT PRIMARY KEY, meaning TEXT, n INT) WITHOUT ROWID;
    CREATE INDEX by_n ON words(n);
    CREATE TABLE tags(a TEXT, b INT);
    CREATE INDEX by_tag ON tags(a COLLATE RTRIM, b);";

const CHANGES: &str = "
    DELETE FROM users WHERE id % 9 = 0; UPDATE users SET age = age + 1 WHERE id % 10 = 0;
    DELETE FROM notes WHERE id BETWEEN 100 AND 220; DELETE FROM log WHERE rowid % 7 = 0;
    DELETE FROM words WHERE n % 11 = 0; DELETE FROM tags WHERE b % 13 = 0;";

/// Each row has a text that no other has.
fn filling(first: usize, last: usize, salt: u64) -> String {
    let n = format!("(SELECT value i, (value + {salt}) * 7919 % 10007 r FROM generate_series({first}, {last}))");
    format!(
        "PRAGMA synchronous = off; PRAGMA secure_delete = off; BEGIN;
        INSERT INTO users SELECT i, r || '@example.org', char(97 - r % 2 * 32 + r % 5) || (r % 999), r % 90 FROM {n};
        INSERT INTO log SELECT i + 0.5, 'event ' || i, r % 1000 FROM {n};
        INSERT INTO notes SELECT i, r % 50, printf('note %d %.*c', i, r % 60 + (i % 61 = 0) * 1500, 'x') FROM {n};
        INSERT INTO words SELECT 'w' || r, printf('%.*c', r % 30 + (i % 97 = 0) * 700, 'm'), r % 500 FROM {n};
        INSERT INTO tags SELECT 'tag ' || r, i FROM {n};
        COMMIT;"
    )
}

/// A database, and the same some transactions earlier.
struct History {
    old: Sample,
    now: Sample,
}

fn history(settings: &str, salt: u64) -> History {
    let database = Database::made_by(&[settings, "PRAGMA synchronous = off", SCHEMA, &filling(1, 500, salt)]);
    let old = Sample::of(&database);
    database.sql(&(filling(501, 700, salt) + CHANGES));
    History { old, now: Sample::of(&database) }
}

fn damage(kind: &str, raw: &mut Raw, old: &Raw, random: &mut Random) {
    let (size, pages) = (raw.page_size, raw.bytes.len() / raw.page_size);
    let bytes = |page: usize| (page - 1) * size..page * size;
    let of_schema = Vec::from_iter(raw.pages.iter().filter(|it| it.tree == "sqlite_schema").map(|it| it.number));
    let mut roots = Vec::from_iter(raw.pages.chunk_by(|a, b| a.tree == b.tree).map(|tree| tree[0].number));
    roots.retain(|&page| page != 1);
    let changed =
        Vec::from_iter((1..=old.bytes.len() / size).filter(|&it| old.bytes[bytes(it)] != raw.bytes[bytes(it)]));
    let mut pick = |among: &[usize]| bytes(among[random.below(among.len())]);
    let any = Vec::from_iter(1..=pages);
    match kind {
        "zeroed" => (0..2).for_each(|_| raw.bytes[pick(&any[1..])].fill(0)),
        "roots" => (0..2).for_each(|_| raw.bytes[pick(&roots)].fill(0)),
        "schema" => raw.bytes[pick(&of_schema)].fill(0),
        "stale" => {
            let page = pick(&changed);
            raw.bytes[page.clone()].copy_from_slice(&old.bytes[page]);
        }
        "junk" => raw.bytes[pick(&any)].fill_with(|| random.below(256) as u8),
        "flipped" => (0..FLIPS).for_each(|_| raw.bytes[random.below(pages * size)] ^= 1 << random.below(8)),
        _ => raw.bytes.truncate(pages * size - 1 - random.below(pages * size / 4)),
    }
}

/// The rows that no table has, under any name and beside any other columns. A rowid may have become a column of its own.
fn lost(healthy: &Rows, found: &Rows) -> usize {
    let runs = |row: &'_ String| {
        let values = Vec::from_iter(row.split(',').skip(1).map(String::from));
        Vec::from_iter((2..4).flat_map(|width| values.windows(width).map(|run| run.join(","))))
    };
    let found = BTreeSet::from_iter(found.iter().flat_map(runs));
    let values = |row: &str| {
        let has_alias = row.starts_with("'users'") || row.starts_with("'notes'");
        row.splitn(2 + usize::from(has_alias), ',').last().unwrap().to_owned()
    };
    healthy.iter().filter(|row| !found.contains(&values(row))).count()
}

fn lost_by_peer(shell: &str, damaged: &Database, healthy: &Rows) -> usize {
    let script = run(damaged.folder(), shell, &["db", ".recover"]).text;
    let recovered = Database::holding(&[]);
    std::fs::write(recovered.folder().join("script"), script).unwrap();
    run(recovered.folder(), shell, &["db", "PRAGMA synchronous = off", ".read script"]);
    lost(healthy, &recovered.rows())
}

#[derive(Debug, Default)]
struct Tally {
    cases: usize,
    unrepaired: usize,
    lost: usize,
    lost_by_peer: usize,
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

#[test]
fn what_is_called_clean_or_repaired_passes_integrity_check() {
    let (first, cases) = (setting("SQLITE_SEED", 0), setting("SQLITE_CASES", 2 * KINDS.len() as u64));
    let histories = [SMALL_PAGES, AUTO_VACUUM, "PRAGMA page_size = 4096"].map(|it| history(it, first));
    let (mut tallies, mut faults) = (BTreeMap::<_, Tally>::new(), Vec::new());
    for seed in first..first + cases {
        let (kind, History { old, now }) = (KINDS[seed as usize % KINDS.len()], &histories[seed as usize % 3]);
        let mut raw = now.raw.clone();
        damage(kind, &mut raw, &old.raw, &mut Random::new(seed));
        let (database, tally) = (Database::holding(&raw.bytes), tallies.entry(kind).or_default());
        if let Ok(shell) = std::env::var("SQLITE_RECOVER") {
            tally.lost_by_peer += lost_by_peer(&shell, &Database::holding(&raw.bytes), &now.rows);
        }
        tally.cases += 1;
        // It exits 0 exactly where a check does.
        let fix = database.repair(&["fix", "--allow-loss"]);
        let mut fail = |fault: String| faults.push(format!("seed {seed}, {kind}, exit {}: {fault}", fix.code));
        if fix.code > 1 {
            println!("seed {seed}, {kind}, is not repaired:\n{}", fix.text);
            (tally.unrepaired, tally.lost) = (tally.unrepaired + 1, tally.lost + now.rows.len());
            continue;
        } else if !database.peer_accepts() {
            fail("integrity_check fails".into());
            continue;
        }
        let rows = database.rows();
        tally.lost += lost(&now.rows, &rows);
        // A flipped bit alters a row by itself. An old page has old rows, which only an index can show.
        let is_told = fix.text.contains("out of date") || fix.text.contains("last trace");
        let is_old = |row: &String| kind == "stale" && old.rows.contains(row) && (is_told || !is_indexed(row));
        let new = rows.difference(&now.rows).filter(|row| !row.starts_with("'lost_and_found") && !is_old(row));
        if new.clone().count() > if kind == "flipped" { FLIPS } else { changed_overflow(&raw, &now.raw) } {
            fail(format!("new rows {:?}", Vec::from_iter(new.take(5))));
        }
    }
    tallies.iter().for_each(|(kind, tally)| println!("{kind}: {tally:?}"));
    assert!(faults.is_empty(), "{faults:#?}");
    assert!(50 * tallies.values().map(|it| it.unrepaired).sum::<usize>() <= cases as usize);
    assert!(std::env::var("SQLITE_RECOVER").is_err() || tallies.values().all(|it| it.lost <= it.lost_by_peer));
}

/// Damage to the last page of a long value alters it, and nothing shows that.
fn changed_overflow(damaged: &Raw, healthy: &Raw) -> usize {
    let bytes = |page| healthy.start(page)..healthy.start(page + 1);
    let overflow = healthy.pages.iter().filter(|it| it.role == "overflow").map(|it| bytes(it.number));
    overflow.filter(|it| damaged.bytes.get(it.clone()).is_some_and(|now| *now != healthy.bytes[it.clone()])).count()
}

fn is_indexed(row: &str) -> bool {
    !row.starts_with("'log'")
}
