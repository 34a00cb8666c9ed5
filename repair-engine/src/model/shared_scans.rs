//! Constraints that are checked while the model is built, in a long scan that rules make anyway.

use spec_lang::typed::{ConstraintId, Query, RelationId, Source};

use super::Model;
use crate::analysis::{Subject, Violated, read_by_constraint};

/// A shorter scan is made again sooner than it is worked out who can join it.
const LEAST_ROWS: usize = 200;

#[derive(Default)]
pub struct SharedScans {
    pub waiting: Vec<ConstraintId>,
    pub violated: Vec<Violated>,
}

impl SharedScans {
    /// Takes those that scan what one of `queries` does, and read only what is complete.
    pub fn join<'q>(&mut self, model: &Model, queries: impl Iterator<Item = &'q Query>) -> Vec<ConstraintId> {
        let scanned = |query| match Subject::source(query) {
            Some(&Source::Relation(relation)) => Some(relation),
            _ => None,
        };
        let is_complete = |relation: &RelationId| model.tuples(*relation).is_complete();
        let is_long = |relation: &RelationId| is_complete(relation) && model.tuples(*relation).len() >= LEAST_ROWS;
        let long: Vec<_> = queries.filter_map(scanned).filter(is_long).collect();
        let can_join = |id: &mut ConstraintId| {
            let constraint = &model.spec.constraints[*id];
            long.iter().any(|&relation| Subject::source(&constraint.query) == Some(&Source::Relation(relation)))
                && read_by_constraint(model.spec, constraint, false).iter().all(is_complete)
        };
        self.waiting.extract_if(.., can_join).collect()
    }
}
