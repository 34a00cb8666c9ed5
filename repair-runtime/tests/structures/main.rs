//! The standard modules, and the containers that are built on them.

mod containers;
mod damage;
mod modules;
mod updates;

use proptest::test_runner::{Config, RngSeed};

fn cases(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(2000), failure_persistence: None, ..Config::default() }
}

fn store<T: repair_runtime::collections::Element>() -> repair_runtime::Store<T> {
    let setup = repair_runtime::Setup::of::<T>("").unwrap_or_else(|error| panic!("{error}"));
    repair_runtime::Store::new(setup, |_| Ok(())).unwrap()
}
