//! Queries: the quantifiers and conditions that rules, constraints and aggregates share.

use serde::{Deserialize, Serialize};

use super::{ExprId, RelationId, VarId, WalkId};

/// Clauses that produce rows, each clause seeing the variables of those before it.
/// Without clauses there is one row.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Query {
    /// The clauses, in source order.
    pub clauses: Vec<Clause>,
}

/// One step of a [`Query`].
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Clause {
    /// One row for each tuple of the source that fits the patterns, one pattern a column.
    /// At least one pattern binds.
    For(Vec<Pattern>, Source),
    /// Keeps the rows where this is true.
    Filter(ExprId),
    /// Names a value, defined or not.
    Let(VarId, ExprId),
}

/// What a column must be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Pattern {
    /// Anything; the variable takes its value.
    Bind(VarId),
    /// This value, which reads no variable of the same clause.
    Match(ExprId),
}

/// Where tuples come from.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Source {
    /// The integers `start..end`. Arrays, byte strings, lists and sets that are declared as a
    /// range become this, followed by a [`Clause::Let`] where the element is not the index.
    Range(ExprId, ExprId),
    /// The tuples of a relation.
    Relation(RelationId),
    /// `(position, node)` for each node that a key visited, counting from 0. Both patterns bind.
    Walk(WalkId, ExprId),
    /// Ascending integers, each worked out from the one before. The pattern binds.
    Steps(Steps),
}

/// `start`, then `next` of that, and so on, while the value is below `end`. A `next` that is undefined, or not
/// above the value before, ends the sequence quietly.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Steps {
    /// The first value.
    pub start: ExprId,
    /// The limit, which is left out.
    pub end: ExprId,
    /// The value that `next` is asked about. Only `next` sees it.
    pub cursor: VarId,
    /// The value after `cursor`.
    pub next: ExprId,
}

impl Query {
    /// The variables that only the `next` of a [`Source::Steps`] sees.
    pub fn cursors(&self) -> impl Iterator<Item = VarId> {
        self.clauses.iter().filter_map(|clause| match clause {
            Clause::For(_, Source::Steps(steps)) => Some(steps.cursor),
            _ => None,
        })
    }

    /// Calls `visit` with each expression that the clauses hold.
    pub fn for_each_expr(&self, visit: &mut impl FnMut(ExprId)) {
        self.clauses.iter().for_each(|clause| clause.for_each_expr(visit));
    }

    /// The variables that the `for` clauses bind, in order. Their values identify a row.
    pub fn bound(&self) -> impl Iterator<Item = VarId> {
        self.clauses.iter().flat_map(Clause::bound)
    }

    /// Every variable that the clauses introduce, those of `let` included, in order.
    pub fn variables(&self) -> impl Iterator<Item = VarId> {
        self.clauses.iter().flat_map(|clause| {
            let named = if let Clause::Let(var, _) = clause { Some(*var) } else { None };
            clause.bound().chain(named)
        })
    }
}

impl Clause {
    /// Calls `visit` with each expression that this clause holds.
    pub fn for_each_expr(&self, visit: &mut impl FnMut(ExprId)) {
        match self {
            Self::Filter(expr) | Self::Let(_, expr) => visit(*expr),
            Self::For(patterns, source) => {
                match source {
                    Source::Range(start, end) => [*start, *end].into_iter().for_each(&mut *visit),
                    Source::Walk(_, key) => visit(*key),
                    Source::Steps(steps) => [steps.start, steps.end, steps.next].into_iter().for_each(&mut *visit),
                    Source::Relation(_) => {}
                }
                for pattern in patterns {
                    if let Pattern::Match(expr) = pattern {
                        visit(*expr);
                    }
                }
            }
        }
    }

    /// The variables that this clause binds, if it is a `for`.
    pub fn bound(&self) -> impl Iterator<Item = VarId> {
        let patterns = match self {
            Self::For(patterns, _) => patterns.as_slice(),
            _ => &[],
        };
        patterns.iter().filter_map(|pattern| match pattern {
            Pattern::Bind(var) => Some(*var),
            Pattern::Match(_) => None,
        })
    }
}
