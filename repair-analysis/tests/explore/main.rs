//! Exploration and replay, against brute force and on programs with known bugs.

mod classic;
mod containers;
mod cuts;
mod interleavings;
mod journal;
mod redo;
mod replay;
#[path = "../../../repair-store/tests/store/watched_disk.rs"]
mod watched_disk;

use repair_analysis::explore::{Search, Strategy};
use repair_runtime::{Setup, Spec};

fn setup(text: &str) -> Setup {
    Setup::new(&Spec::compile("test.dsl", text).unwrap_or_else(|error| panic!("{error}")))
}

/// Every strategy, with and without reduction.
fn searches() -> impl Iterator<Item = Search> {
    let strategies = [Strategy::BreadthFirst, Strategy::DepthFirst, Strategy::Random(5)];
    strategies.into_iter().flat_map(|it| [true, false].map(|reduces| Search { reduces, ..it.clone().into() }))
}
