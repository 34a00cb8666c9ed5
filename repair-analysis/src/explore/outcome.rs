//! What a search finds.

use std::fmt;

use repair_api::{Memory, Message};
use serde::Serialize;

use super::Schedule;

/// What is wrong with a state or a step, the mildest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Harm {
    /// It is damaged, and a fix keeps everything.
    Repairable,
    /// It is damaged, and a fix discards data.
    LosesData,
    /// It is damaged, and a fix writes nothing or cannot run.
    NotRepairable,
    /// It breaks a constraint, or a property over time.
    Violation,
    /// A step has panicked or given an error.
    Failure,
    /// Every thread that is not done waits.
    Deadlock,
}

/// A harm, in words.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    /// Its kind.
    pub harm: Harm,
    /// What is wrong.
    pub message: Message,
}

/// A way to a fault.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Counterexample {
    /// What it ends in.
    pub fault: Fault,
    /// The steps. Their text can be parsed, and replayed.
    pub schedule: Schedule,
    /// Whether it is known that no shorter one ends like this.
    pub is_shortest: bool,
    /// How many of the states that were visited have this harm.
    pub count: u64,
}

/// How much a search has covered.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Extent {
    /// Every state.
    #[default]
    Exhaustive,
    /// Every state within the number of steps that was asked for.
    WithinDepth,
    /// Every state, except variants of a damaged one in sectors that only its check or its fix reads.
    Skimmed,
    /// What the budget allowed, or what came before the run was cancelled.
    OutOfBudget,
    /// What came before the first fault.
    StoppedAtFault,
}

/// The result of a search.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Exploration {
    /// How many different states were judged.
    pub states: u64,
    /// How many steps were tried, those to known states included.
    pub steps: u64,
    /// Whether those were all.
    pub extent: Extent,
    /// The shortest that was found for each kind of harm, the worst first.
    pub counterexamples: Vec<Counterexample>,
}

impl Exploration {
    /// Whether every state was visited, and none has a fault.
    pub fn passes(&self) -> bool {
        self.counterexamples.is_empty() && self.extent == Extent::Exhaustive
    }
}

impl fmt::Display for Exploration {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.counterexamples.first(), self.extent) {
            (Some(Counterexample { fault, schedule, .. }), _) => write!(out, "{}, after {schedule}", fault.message),
            (None, Extent::Exhaustive) => write!(out, "no fault in all {} states", self.states),
            (None, Extent::WithinDepth) => write!(out, "no fault in the {} states within the depth", self.states),
            (None, _) => write!(out, "inconclusive: no fault in {} states, but there are more", self.states),
        }
    }
}

/// A state that a search has judged.
pub struct Visit<'a> {
    /// Its bytes. After a step that has failed, those before the step.
    pub memory: &'a dyn Memory,
    /// What is wrong with it.
    pub fault: Option<&'a Fault>,
    /// How many steps have led to it.
    pub depth: usize,
    /// Works out those steps.
    pub schedule: &'a dyn Fn() -> Schedule,
}

/// Follows a search.
pub trait Listener {
    /// Is told of each state, once.
    fn visit(&mut self, visit: &Visit);
}

impl<F: FnMut(&Visit)> Listener for F {
    fn visit(&mut self, visit: &Visit) {
        self(visit);
    }
}
