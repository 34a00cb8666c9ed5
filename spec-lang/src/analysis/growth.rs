//! Refuses recursion that can make new values for ever.
//!
//! Values flow from the columns that a rule reads to those that it fills, either copied or computed.
//! A load, a record, a walk's node and a value that is tested against a range carry nothing along: there
//! are only so many of them. What is left must have no cycle with a computing step.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use super::{Components, graph};
use crate::diagnostics::{Failure, Problems};
use crate::draft::Draft;
use crate::exprs::Exprs;
use crate::limits::MAX_COLUMNS;
use crate::typed::*;

/// The columns that a value comes from, and for each whether it is computed from them.
type Origins = BTreeMap<usize, bool>;

pub fn check_growth(draft: &mut Draft, problems: &mut Problems) {
    let spec = &draft.spec;
    let mut flows = Vec::new();
    for stratum in spec.strata.iter().filter(|stratum| stratum.recursive) {
        for &id in &stratum.rules {
            let rule = &spec.rules[id];
            let Target::Relation(target) = rule.target else { continue };
            let mut tracer = Tracer { exprs: &mut draft.exprs, stratum, origins: HashMap::default() };
            tracer.trace_clauses(&rule.query, spec);
            let tested = tracer.tested(&rule.query);
            tracer.origins = tested.into_iter().map(|expr| (expr, Origins::new())).collect();
            tracer.trace_clauses(&rule.query, spec);
            for (index, &value) in rule.head.iter().enumerate() {
                let origins = tracer.trace(value).into_iter();
                flows.extend(origins.map(|(from, computed)| (id, from, column(target, index), computed)));
            }
            if problems.check(draft.exprs.within_limits(rule.span)).is_none() {
                return;
            }
        }
    }
    if !flows.iter().any(|&(.., computed)| computed) {
        return;
    }
    let columns = graph(spec.relations.len() * MAX_COLUMNS, flows.iter().map(|&(_, from, to, _)| (from, to)));
    let components = Components::new(&columns);
    for (rule, from, to, computed) in flows {
        if computed && components.of[from] == components.of[to] {
            let name = &spec.relations[RelationId::new(to / MAX_COLUMNS)].name;
            let failure =
                Failure::new(spec.rules[rule].span, format!("this rule can add new values to `{name}` for ever"));
            problems.report(failure.help("test the new value against a range, with a clause like `n + 1 in 0..100`"));
        }
    }
}

fn column(relation: RelationId, index: usize) -> usize {
    relation.index() * MAX_COLUMNS + index
}

/// Follows values through one rule.
struct Tracer<'a> {
    exprs: &'a mut Exprs,
    stratum: &'a Stratum,
    origins: HashMap<ExprId, Origins>,
}

impl Tracer<'_> {
    fn is_growing(&self, relation: RelationId) -> bool {
        self.stratum.relations.binary_search(&relation).is_ok()
    }

    fn define(&mut self, var: VarId, origins: Origins) {
        let expr = self.exprs.var(var);
        self.origins.entry(expr).or_insert(origins);
    }

    fn trace_clauses(&mut self, query: &Query, spec: &Spec) {
        for clause in &query.clauses {
            match *clause {
                Clause::Let(var, value) => {
                    let origins = self.trace(value);
                    self.define(var, origins);
                }
                Clause::For(_, Source::Range(start, end) | Source::Steps(Steps { start, end, .. })) => {
                    let origins = self.merge([start, end], false);
                    clause.bound().for_each(|var| self.define(var, origins.clone()));
                }
                Clause::For(ref patterns, Source::Relation(relation)) if self.is_growing(relation) => {
                    for (index, (pattern, declared)) in
                        patterns.iter().zip(&spec.relations[relation].columns).enumerate()
                    {
                        if let (Pattern::Bind(var), Column::Int | Column::Range(..)) = (pattern, declared) {
                            self.define(*var, Origins::from([(column(relation, index), false)]));
                        }
                    }
                }
                _ => {}
            }
        }
    }

    /// The values that the clauses hold between bounds, or inside a set, that the recursion cannot move.
    fn tested(&mut self, query: &Query) -> Vec<ExprId> {
        let (mut tested, mut floored, mut capped) = (Vec::new(), HashSet::default(), HashSet::default());
        for conjunct in self.exprs.conjuncts(query) {
            match self.exprs[conjunct].clone() {
                Expr::Binary(op @ (BinaryOp::Lt | BinaryOp::Le | BinaryOp::Eq), low, high) => {
                    let (fixed_low, fixed_high) = (self.trace(low).is_empty(), self.trace(high).is_empty());
                    floored.extend(fixed_low.then_some(high));
                    capped.extend(fixed_high.then_some(low));
                    if op == BinaryOp::Eq && (fixed_low || fixed_high) {
                        tested.extend([low, high]);
                    }
                }
                Expr::Contains(relation, tuple) if !self.is_growing(relation) => tested.extend(tuple),
                _ => {}
            }
        }
        for clause in &query.clauses {
            if let Clause::For(_, Source::Relation(relation)) = *clause
                && !self.is_growing(relation)
            {
                clause.for_each_expr(&mut |matched| tested.push(matched));
            }
        }
        tested.extend(floored.intersection(&capped));
        tested
    }

    fn trace(&mut self, expr: ExprId) -> Origins {
        use BinaryOp::{And, BitAnd, Eq, Le, Lt, Ne, Or, Rem};
        if !self.exprs.reads(expr).variables || self.exprs.is_exhausted() {
            return Origins::new();
        } else if let Some(known) = self.origins.get(&expr) {
            self.exprs.spend(1 + known.len());
            return known.clone();
        }
        let origins = match self.exprs[expr] {
            Expr::Binary(Eq | Ne | Lt | Le | And | Or, ..) | Expr::Aggregate(Aggregate::Exists, ..) => Origins::new(),
            Expr::Binary(Rem, _, limit) | Expr::Bounded { count: limit, .. } => self.trace(limit),
            Expr::Binary(BitAnd, left, right) if self.is_mask(left) || self.is_mask(right) => Origins::new(),
            Expr::Binary(_, left, right) => self.merge([left, right], true),
            Expr::If(_, then, otherwise) => self.merge([then, otherwise], false),
            Expr::Aggregate(..) | Expr::Fold(_) => {
                let free: Vec<_> = self.exprs.free_variables(expr).into_iter().map(|var| self.exprs.var(var)).collect();
                self.merge(free, true)
            }
            _ => Origins::new(),
        };
        self.origins.insert(expr, origins.clone());
        origins
    }

    fn is_mask(&self, expr: ExprId) -> bool {
        self.exprs.literal(expr).is_some_and(|mask| mask >= 0)
    }

    fn merge(&mut self, operands: impl IntoIterator<Item = ExprId>, computes: bool) -> Origins {
        let mut merged = Origins::new();
        for operand in operands {
            for (column, computed) in self.trace(operand) {
                *merged.entry(column).or_default() |= computed || computes;
            }
        }
        merged
    }
}
