//! How many states a second a search visits on the classic example: `cargo bench -p repair-analysis`.

#[path = "../tests/explore/classic.rs"]
mod classic;

use std::time::Instant;

use repair_analysis::explore::{Exploration, Operation, PowerCuts, Search, Strategy, WriteLog};
use repair_api::{Options, Slice};

const TARGET: f64 = 100_000.0;
const BLOCKS: usize = 64;

fn time(name: &str, search: impl FnOnce() -> Exploration) {
    let start = Instant::now();
    let found = search();
    let (rate, damaged) = (
        found.states as f64 / start.elapsed().as_secs_f64(),
        found.counterexamples.iter().map(|it| it.count).sum::<u64>(),
    );
    let verdict = if rate >= TARGET { "met" } else { "MISSED" };
    println!("{name:<46}{:>10}{damaged:>10}{:>12}{rate:>12.0}  {verdict}", found.states, found.steps);
}

fn power_cuts(name: &str, start: &[u8], writes: impl Iterator<Item = (usize, i32)>) {
    let operations = writes.map(|(at, value)| (Operation::Write(at as u64, value.to_le_bytes().into()), String::new()));
    let (image, log) = (Slice::new(start), WriteLog { operations: operations.collect(), ..WriteLog::default() });
    let (cuts, spec) = (PowerCuts::new(&image, &log, Some(16)).unwrap(), classic::spec(BLOCKS));
    time(name, || cuts.explore(&spec, &Options::default(), &Search::default(), &mut []).unwrap());
}

fn main() {
    println!("{:<46}{:>10}{:>10}{:>12}{:>12}  (target: {TARGET})", "", "states", "damaged", "steps", "states/s");
    for strategy in [Strategy::BreadthFirst, Strategy::DepthFirst, Strategy::Random(1)] {
        time(&format!("two threads, 8 blocks, {strategy:?}"), || classic::harness::<8>().explore(strategy).unwrap());
    }
    let (start, block) = (classic::empty(BLOCKS), |index: usize| 24 + 16 * index);
    // Each shares its sector with a link, so no reduction leaves it out.
    power_cuts("power cuts, 19 writes of data", &start, (0..19).map(|index| (block(index) + 4, 1)));
    let chain = (0..12).map(|index| (block(index), if index < 11 { index as i32 + 1 } else { -1 }));
    power_cuts("power cuts, a new file, a plan for each state", &start, chain.chain([(8, 0)]));
}
