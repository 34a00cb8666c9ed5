//! Violations: the rule or constraint, and its rows.

use spec_lang::Spec;
use spec_lang::typed::{Constraint, ConstraintId, Demand, ExprId, KeyPart, Query, RuleId, Severity, Text, VarId};

use super::Tuple;

/// What was violated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Origin {
    /// A rule could not read a row.
    Rule(RuleId),
    Constraint(ConstraintId),
}

impl Origin {
    pub fn query(self, spec: &Spec) -> &Query {
        match self {
            Self::Rule(rule) => &spec.rules[rule].query,
            Self::Constraint(constraint) => &spec.constraints[constraint].query,
        }
    }

    pub fn name(self, spec: &Spec) -> &str {
        self.constraint(spec).map_or("readable", |constraint| &constraint.name)
    }

    pub fn constraint(self, spec: &Spec) -> Option<&Constraint> {
        match self {
            Self::Rule(_) => None,
            Self::Constraint(constraint) => Some(&spec.constraints[constraint]),
        }
    }

    pub fn is_external(self, spec: &Spec) -> bool {
        self.constraint(spec).is_some_and(|constraint| constraint.demand.is_external())
    }

    pub fn is_repaired(self, spec: &Spec) -> bool {
        self.constraint(spec).is_none_or(Constraint::is_repaired)
    }

    pub fn advice(self, spec: &Spec) -> Option<&Text> {
        self.constraint(spec)?.advice.as_ref()
    }

    /// The expressions that are false or undefined in a violating row.
    pub fn culprits(self, spec: &Spec, row: &Row) -> Vec<ExprId> {
        let mut exprs = Vec::new();
        match (self.query(spec).clauses.get(row.reached), self) {
            (Some(clause), _) => clause.for_each_expr(&mut |expr| exprs.push(expr)),
            (None, Self::Rule(rule)) => exprs.extend(&spec.rules[rule].head),
            (None, Self::Constraint(constraint)) => match &spec.constraints[constraint].demand {
                Demand::Unique { key, .. } => exprs.extend(key.iter().map(|part| match *part {
                    KeyPart::Int(value) => value,
                    KeyPart::Bytes(stored) => stored.address,
                })),
                demand => exprs.extend(demand.holds()),
            },
        }
        exprs
    }

    /// The culprits, and the clauses that lead to them.
    pub fn inputs(self, spec: &Spec, row: &Row) -> Vec<ExprId> {
        let mut exprs = self.culprits(spec, row);
        for clause in &self.query(spec).clauses[..row.reached] {
            clause.for_each_expr(&mut |expr| exprs.push(expr));
        }
        exprs
    }

    pub fn severity(self, spec: &Spec) -> Severity {
        self.constraint(spec).map_or(Severity::Error, |constraint| constraint.severity)
    }
}

/// One violating row. A clean check records nothing more; the rest is worked out from this.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Row {
    /// The values of the variables that `for` clauses had bound.
    pub binding: Tuple,
    /// The clause that could not be read, or the number of clauses.
    pub reached: usize,
}

/// The violations of one constraint, in ascending order.
pub struct Violated {
    pub origin: Origin,
    pub rows: Vec<Row>,
}

/// The variables that the `for` clauses before clause `reached` bind.
pub fn bound_before(query: &Query, reached: usize) -> impl Iterator<Item = VarId> {
    query.clauses[..reached].iter().flat_map(|clause| clause.bound())
}
