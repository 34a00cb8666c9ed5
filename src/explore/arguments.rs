//! The arguments of `explore`.

use std::path::PathBuf;

use clap::{Args, ValueEnum, value_parser};
use repair_analysis::explore::{Schedule, Search, Strategy};

use crate::arguments::Input;

pub const EXIT_CODES: &str = "\
Exit codes:
   0  every state is consistent    8  inconclusive, or could not run
   4  some state is not           16  usage";

#[derive(Args)]
pub struct Request {
    #[command(flatten)]
    pub input: Input,
    /// What was written to the image from then on: a trace, or a dm-log-writes log
    #[arg(long, value_name = "FILE")]
    pub log: PathBuf,
    /// The disk writes so many bytes whole or not at all [default: the log's own size, or 512]
    #[arg(long, value_name = "BYTES", value_parser = value_parser!(u64).range(1..=1 << 24))]
    pub sector: Option<u64>,
    /// Visit at most so many states
    #[arg(long, value_name = "N", default_value_t = Search::default().most_states, value_parser = value_parser!(u64).range(1..))]
    states: u64,
    /// In what order
    #[arg(long, value_enum, default_value_t = Order::Breadth)]
    strategy: Order,
    /// For the random order
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// Visit also the states that differ only in sectors that no check reads
    #[arg(long)]
    no_reduction: bool,
    /// Visit only the state that a report has named so
    #[arg(long, value_name = "SCHEDULE", conflicts_with = "strategy")]
    pub replay: Option<Schedule>,
    /// With --replay: go back up to so many steps too
    #[arg(long, value_name = "K", requires = "replay", default_value_t = 0)]
    back: usize,
    /// With --replay: go on from there by up to so many steps
    #[arg(long, value_name = "D", requires = "replay", default_value_t = 0)]
    depth: usize,
    /// Write the worst state, or else the replayed one, to a new file
    #[arg(short, long, value_name = "COPY")]
    pub output: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Order {
    /// The states in which the fewest sectors have reached the disk come first
    Breadth,
    /// Needs the least memory
    Depth,
    /// Samples a log that has too many states
    Random,
}

impl Request {
    pub fn search(&self) -> Search {
        let strategy = match (self.replay.clone(), self.strategy) {
            (Some(schedule), _) => Strategy::Replay { schedule, back: self.back, depth: self.depth },
            (None, Order::Breadth) => Strategy::BreadthFirst,
            (None, Order::Depth) => Strategy::DepthFirst,
            (None, Order::Random) => Strategy::Random(self.seed),
        };
        Search { strategy, most_states: self.states, most_steps: None, reduces: !self.no_reduction }
    }
}
