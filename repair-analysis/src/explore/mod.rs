//! Visits the states that a program could have reached: after a power cut, or in another order of its transactions.

mod checker;
mod cuts;
mod harness;
mod outcome;
mod schedule;
mod search;

pub use self::cuts::{LogError, Operation, PowerCuts, Story, WriteLog};
pub use self::harness::{Harness, Next, Turn};
pub use self::outcome::{Counterexample, Exploration, Extent, Fault, Harm, Listener, Visit};
pub use self::schedule::{Schedule, Step};

/// How to search.
#[derive(Clone, Debug)]
pub struct Search {
    /// In what order.
    pub strategy: Strategy,
    /// The budget. By default, a million.
    pub most_states: u64,
    /// The longest schedule. By default there is no limit.
    pub most_steps: Option<usize>,
    /// Whether to leave out what cannot change a verdict. By default it does.
    pub reduces: bool,
}

/// The order of a search.
#[derive(Clone, Debug, Default)]
pub enum Strategy {
    /// The shortest schedules first.
    #[default]
    BreadthFirst,
    /// Each schedule to its end, which needs the least memory.
    DepthFirst,
    /// Deep schedules, chosen with this seed.
    Random(u64),
    /// Follows a schedule, and then searches around its end.
    Replay {
        /// What to follow.
        schedule: Schedule,
        /// The search starts from the last state, and from so many before it.
        back: usize,
        /// How many steps it goes from those.
        depth: usize,
    },
}

impl Default for Search {
    fn default() -> Self {
        Strategy::default().into()
    }
}

impl From<Strategy> for Search {
    fn from(strategy: Strategy) -> Self {
        Self { strategy, most_states: 1_000_000, most_steps: None, reduces: true }
    }
}

impl From<Schedule> for Search {
    /// Only follows it.
    fn from(schedule: Schedule) -> Self {
        Strategy::Replay { schedule, back: 0, depth: 0 }.into()
    }
}

/// Why there is no result.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A state could not be judged.
    #[error(transparent)]
    Check(#[from] repair_api::Error),
    /// A harness could not be set up.
    #[error(transparent)]
    Runtime(#[from] repair_runtime::Error),
    /// The log cannot be used.
    #[error(transparent)]
    Log(#[from] LogError),
    /// Nothing that can happen is like this step of a schedule.
    #[error("the schedule cannot be followed: nothing that can happen is like its step {number}, `{step}`")]
    Diverged {
        /// Counted from 1.
        number: usize,
        /// The step.
        step: Step,
    },
    /// That cannot be explored.
    #[error("{0}")]
    Unsupported(&'static str),
}

impl From<repair_engine::Error> for Error {
    fn from(error: repair_engine::Error) -> Self {
        Self::Check(error.into())
    }
}

impl From<repair_store::ReadError> for Error {
    fn from(error: repair_store::ReadError) -> Self {
        repair_engine::Error::Read(error).into()
    }
}

/// What states consist of.
#[derive(Clone, Copy)]
enum Part {
    Stretch,
    Sector,
    Length,
    Byte,
    Local,
    Mark,
}

/// States are told apart by 128 bits, which are the exclusive or of this for each of their parts.
fn fingerprint(part: Part, value: impl std::hash::Hash) -> u128 {
    use std::hash::BuildHasher;
    let seeds = [0x9E37_79B9_7F4A_7C15_u64, 0xC2B2_AE3D_27D4_EB4F].map(|seed| seed.wrapping_mul(part as u64 + 1));
    let [high, low] = seeds.map(|seed| foldhash::quality::FixedState::with_seed(seed).hash_one(&value));
    u128::from(high) << 64 | u128::from(low)
}
