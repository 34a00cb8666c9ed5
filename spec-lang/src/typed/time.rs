//! Properties over time, as a spec of their own.

use serde::{Deserialize, Serialize};

use super::{Expressions, ExternId, RelationId, Spec};

/// What must hold from one commit to the next.
///
/// The state before the commit and the marks of the histories are memory like any other, far above the state after
/// it. So each property is an ordinary constraint, and the one evaluator checks it, incrementally too.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OverTime {
    /// Its constraints are the properties.
    #[serde(bound(deserialize = "Expressions: Deserialize<'de>"))]
    pub spec: Spec,
    /// In source order.
    pub properties: Vec<Property>,
    /// For each history, a function that gives each key a place among the marks, which no other key of any history has.
    pub histories: Vec<ExternId>,
    /// The places whose marks the commit turns over.
    pub turned: RelationId,
}

/// One `always` declaration.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Property {
    /// The name of its constraints.
    pub name: String,
    /// Whether two states that break it show that some commit between them did.
    pub spans_gaps: bool,
    /// Whether a commit that breaks it shows as much, even if earlier ones have gone unseen.
    pub outlives_gaps: bool,
}

impl OverTime {
    /// Where a state's size stands, in eight bytes with the lowest first.
    pub const SIZE: u64 = 1 << 60;
    /// Where the marks start: a byte for each place, 0 or 1.
    pub const MARKS: u64 = Self::SIZE + Self::MOST_MARKS;
    /// How many places there are.
    pub const MOST_MARKS: u64 = 1 << 32;
    /// How far above the new state and its size the old ones lie.
    pub const OLD: u64 = 1 << 61;
}
