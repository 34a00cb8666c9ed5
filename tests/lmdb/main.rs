//! The binary on databases that the real library writes. `mdb_dump` judges each result.

#[path = "../support/c.rs"]
mod c;
#[path = "../common/programs.rs"]
mod programs;

mod damage;
mod database;
mod fields;
mod healthy;
mod users;
