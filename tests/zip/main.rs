//! The binary on archives that zip, Python and bsdtar write. `unzip -t` judges each result, and unzip reads the files
//! back.
//!
//! `REPAIR_TEST_SCALE=30` runs thirty times as many seeded cases, and `stress` on every writer's archive.

#[path = "../common/files.rs"]
#[allow(dead_code)]
mod files;
#[path = "../common/programs.rs"]
mod programs;

mod archive;
mod detection;
mod directory;
mod entries;
mod healthy;
mod seeded;
mod stress;
mod transfer;
