//! What `prove` finds.

use serde::Serialize;

use crate::Quote;

/// Which images the claims are about.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Bound {
    /// Their size in bytes.
    pub size: usize,
    /// The most turns of a loop whose length varies, and the most members of a range that does.
    pub rows: i64,
}

/// The claims about one spec.
#[derive(Clone, Debug, Serialize)]
pub struct Proof {
    /// Which images they are about.
    pub bound: Bound,
    /// Whether the bound leaves nothing out, since the layout is fixed.
    pub is_complete: bool,
    /// Refuted ones first, then undecided ones.
    pub claims: Vec<Claim>,
    /// The edges of the repair dependence graph that remain.
    pub dependences: Vec<(String, String)>,
    /// Those that cannot happen.
    pub pruned: Vec<(String, String)>,
    /// An image that `fix` has been run on, and failed.
    #[serde(skip)]
    pub unrepairable: Option<Vec<u8>>,
}

impl Proof {
    /// The worst verdict of any claim.
    pub fn verdict(&self) -> Verdict {
        self.claims.iter().map(|claim| claim.verdict).min().unwrap_or(Verdict::Proved)
    }
}

/// One statement about a spec.
#[derive(Clone, Debug, Serialize)]
pub struct Claim {
    /// What sort of statement.
    pub kind: Kind,
    /// What came of it.
    pub verdict: Verdict,
    /// What was found, in words.
    pub message: String,
    /// The constraints concerned.
    pub lines: Vec<Quote>,
}

/// A sort of claim.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// The constraints can all hold at once.
    Satisfiable,
    /// Each constraint can fail.
    NotVacuous,
    /// Each repair that the spec spells out makes its row good.
    Established,
    /// No repairs go round in a circle.
    Dependence,
    /// Every image can be repaired.
    Repairable,
}

/// What came of a claim, worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// It is false.
    Refuted,
    /// The solver gave up, or the spec has something that it is not told of.
    Undecided,
    /// It is true of every image within the bound.
    Proved,
}
