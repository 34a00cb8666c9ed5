//! A database in a temporary folder, and the programs that make, repair and judge it.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::programs::{Outcome, REPAIR, must, run};
use crate::raw::Raw;

/// Each row as its table's name and its quoted values.
pub type Rows = BTreeSet<String>;

pub const SMALL_PAGES: &str = "PRAGMA page_size = 512";
pub const AUTO_VACUUM: &str = "PRAGMA page_size = 1024; PRAGMA auto_vacuum = 2; PRAGMA encoding = 'UTF-16be'";
pub const RESERVED_BYTES: &str = ".filectrl reserve_bytes 13";

/// Small and large rows, trees of three levels, freeblocks, fragments, and free pages that still look like leaves.
const CONTENTS: &str = "
    PRAGMA secure_delete = off; PRAGMA synchronous = off;
    BEGIN;
    CREATE TABLE notes(id INTEGER PRIMARY KEY, title TEXT, n INT);
    CREATE TABLE files(id INTEGER PRIMARY KEY, name TEXT, data BLOB, more);
    CREATE TABLE words(word TEXT PRIMARY KEY, meaning TEXT) WITHOUT ROWID;
    CREATE INDEX by_title ON notes(title);
    CREATE TABLE tiny(a);
    CREATE TABLE empty(a, b);
    CREATE VIEW one AS SELECT 1;
    CREATE INDEX by_n ON notes(n DESC, id);
    INSERT INTO tiny VALUES (1), (2), ('x');
    INSERT INTO notes SELECT value, 'title ' || (value * 7919 % 10007), value * 31 % 977 FROM generate_series(1, 2000);
    INSERT INTO files SELECT value, 'file ' || value,
        (SELECT group_concat(f.value || ':' || s.value) FROM generate_series(1, f.value * 137 % 900) s), 0
        FROM generate_series(1, 15) f;
    INSERT INTO words SELECT 'word ' || (value * 7919 % 10007), printf('%d %.*c', value, value % 40 + (value % 97 = 0) * 700, 'm')
        FROM generate_series(1, 400);
    COMMIT;
    DELETE FROM notes WHERE id % 11 = 0 OR id BETWEEN 1000 AND 1300;
    UPDATE notes SET title = substr(title, 2) WHERE id % 7 = 0;
    DELETE FROM files WHERE id % 6 = 0;";

pub struct Database {
    folder: TempDir,
}

/// What a fix said, and how the rows differ afterwards.
pub struct Fixed {
    pub text: String,
    pub lost: Rows,
    pub new: Rows,
}

/// A healthy database, of which each case damages a copy.
pub struct Sample {
    pub raw: Raw,
    pub rows: Rows,
}

/// The statements that a report says to run.
pub fn advice(text: &str) -> Vec<&str> {
    let lines = text.lines().filter_map(|line| line.split_once("left for you to do: "));
    lines.filter_map(|(_, advice)| advice.split('`').nth(1)).collect()
}

impl Database {
    pub fn holding(bytes: &[u8]) -> Self {
        let database = Self { folder: tempfile::tempdir().unwrap() };
        fs::write(database.path(), bytes).unwrap();
        database
    }

    pub fn made_by(commands: &[&str]) -> Self {
        let database = Self::holding(&[]);
        must(database.folder(), "sqlite3", &[&["-bail", "db"], commands].concat());
        database
    }

    pub fn filled(settings: &str) -> Self {
        Self::made_by(&[settings, CONTENTS])
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn path(&self) -> PathBuf {
        self.folder().join("db")
    }

    pub fn bytes(&self) -> Vec<u8> {
        fs::read(self.path()).unwrap()
    }

    #[track_caller]
    pub fn sql(&self, sql: &str) -> String {
        must(self.folder(), "sqlite3", &["db", sql])
    }

    pub fn rows(&self) -> Rows {
        let tables = self.sql("SELECT name FROM sqlite_schema WHERE type = 'table' AND rootpage > 0");
        let quoted = tables.lines().map(|name| (name.replace('\'', "''"), name.replace('"', "\"\"")));
        let queries = quoted.map(|(text, name)| format!("SELECT '{text}', * FROM \"{name}\" NOT INDEXED;"));
        // A value may hold a line break.
        let end = "<end of row>";
        let text = must(self.folder(), "sqlite3", &["-quote", "-newline", end, "db", &String::from_iter(queries)]);
        text.split_terminator(end).map(String::from).collect()
    }

    pub fn peer_accepts(&self) -> bool {
        run(self.folder(), "sqlite3", &["db", "PRAGMA integrity_check"]).text == "ok\n"
    }

    pub fn repair(&self, arguments: &[&str]) -> Outcome {
        run(self.folder(), REPAIR, &[arguments, &["db"]].concat())
    }

    #[track_caller]
    pub fn expect(&self, code: i32, arguments: &[&str]) -> String {
        let outcome = self.repair(arguments);
        assert_eq!(outcome.code, code, "repair {arguments:?}:\n{}", outcome.text);
        outcome.text
    }

    #[track_caller]
    pub fn assert_healthy(&self) {
        assert_eq!(self.sql("PRAGMA integrity_check"), "ok\n");
        self.expect(0, &["check"]);
    }

    /// A plain fix writes nothing. Gives what it said.
    #[track_caller]
    pub fn assert_needs_consent(&self) -> String {
        let before = self.bytes();
        let refusal = self.expect(4, &["fix", "--verbose"]);
        assert!(self.bytes() == before, "the database changed without consent:\n{refusal}");
        refusal
    }

    /// A fix that writes. It claims success exactly if it has no advice.
    #[track_caller]
    pub fn fix(&self, arguments: &[&str]) -> String {
        let before = self.bytes();
        let Outcome { code, text } = self.repair(arguments);
        assert!(self.bytes() != before, "nothing is written:\n{text}");
        assert_eq!(code, if advice(&text).is_empty() { 1 } else { 4 }, "{text}");
        text
    }

    #[track_caller]
    pub fn follow(&self, text: &str) {
        // Shown only when a test fails.
        println!("{text}");
        for statement in advice(text) {
            must(self.folder(), "sqlite3", &["-bail", "db", "PRAGMA synchronous = off", statement]);
        }
    }

    /// The peer must accept what a fix left, once its advice is followed.
    #[track_caller]
    pub fn judge(&self, text: String, healthy: &Rows) -> Fixed {
        self.follow(&text);
        self.expect(0, &["check"]);
        assert_eq!(self.sql("PRAGMA integrity_check"), "ok\n");
        let rows = self.rows();
        Fixed { text, lost: healthy - &rows, new: &rows - healthy }
    }
}

impl Sample {
    pub fn new(settings: &str) -> Self {
        Self::of(&Database::filled(settings))
    }

    pub fn of(database: &Database) -> Self {
        Self { raw: Raw::of(database), rows: database.rows() }
    }

    pub fn damaged(&self, damage: impl FnOnce(&mut Raw)) -> Database {
        let mut raw = self.raw.clone();
        damage(&mut raw);
        assert!(raw.bytes != self.raw.bytes, "the damage changes nothing");
        Database::holding(&raw.bytes)
    }

    /// After `damage` and a fix without consent, every row is as it was.
    #[track_caller]
    pub fn assert_keeps_all(&self, damage: impl FnOnce(&mut Raw)) -> Database {
        let database = self.damaged(damage);
        let Fixed { lost, new, .. } = database.judge(database.fix(&["fix"]), &self.rows);
        assert!(lost.is_empty() && new.is_empty(), "lost {lost:?}, and gained {new:?}");
        database
    }

    /// Only a guess mends `damage`, so it needs consent. But the guess is right.
    #[track_caller]
    pub fn assert_guesses_right(&self, damage: impl FnOnce(&mut Raw)) {
        let lost = self.fix_at_a_loss("", damage);
        assert!(lost.is_empty(), "lost {lost:?}");
    }

    /// Repairs damage at a loss, which needs consent and names the `victim`. Gives the lost rows.
    #[track_caller]
    pub fn fix_at_a_loss(&self, victim: &str, damage: impl FnOnce(&mut Raw)) -> Rows {
        let database = self.damaged(damage);
        let refusal = database.assert_needs_consent();
        assert!(refusal.contains(victim), "{refusal}");
        let Fixed { lost, mut new, .. } = database.judge(database.fix(&["fix", "--allow-loss"]), &self.rows);
        // A free page may still have some version of a lost row.
        let copy = |row: &String| format!("'lost_and_found',{}", String::from_iter(row.split_inclusive(',').take(2)));
        new.retain(|row| !lost.iter().any(|lost| row.starts_with(&copy(lost))));
        assert!(new.is_empty(), "gained {new:?}");
        lost
    }
}
