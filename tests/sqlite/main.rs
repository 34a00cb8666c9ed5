//! The binary on SQLite databases. The sqlite3 shell makes them, judges each result and reads the rows back.

#[path = "../common/programs.rs"]
mod programs;

mod campaign;
mod checksums;
mod database;
mod header;
mod healthy;
mod indexes;
mod logs;
mod losses;
mod orphans;
mod raw;
mod seeded;
mod shadows;
mod trees;
mod writer;
