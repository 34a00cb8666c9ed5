//! External constraints that can write one place twice, with different values.

use std::collections::BTreeSet;

use spec_lang::Spec;
use spec_lang::typed::{
    Aggregate, BinaryOp, Bytes, Clause, Constraint, Demand, Expr, ExprId, Pattern, Query, RelationId, Rule, Source,
    Target, VarId,
};

use super::bounds::{Bound, bounds};
use super::likeness::{Likeness, Print, print_of};

/// How many relations deep a membership is traced.
const MOST_DEPTH: usize = 4;

#[derive(Clone, Copy, PartialEq)]
pub enum Overlap {
    Possible,
    Certain,
}

/// That the key is in a column of a relation, or is not.
type Membership = (RelationId, usize, bool);

/// What is known of the rows of one external constraint. Its key is the variables that say where it writes.
pub struct Writer {
    place: Print,
    value: Print,
    rows: Print,
    /// Whether the place depends on the row.
    pub has_key: bool,
    bounds: Vec<Bound>,
    memberships: Vec<Membership>,
    /// Whether two of its own rows can write different values to one place.
    pub repeats: Option<Overlap>,
}

impl Writer {
    pub fn of(spec: &Spec, Constraint { query, demand, .. }: &Constraint) -> Option<Self> {
        let (place, value, literal) = match demand {
            Demand::Equals { place, value, .. } => {
                (Vec::from_iter(place.pieces.iter().flat_map(|it| [it.address, it.bit])), vec![*value], None)
            }
            Demand::Copies { place, value: Bytes::Stored(it), .. } => (vec![place.address], vec![it.address], None),
            Demand::Copies { place, value: Bytes::Literal(it), .. } => (vec![place.address], Vec::new(), Some(it)),
            _ => return None,
        };
        let key = Vec::from_iter(bound_behind(spec, query, &place));
        let mut likeness = Likeness::new(spec, query, &key);
        let mut prints = |exprs: &[ExprId]| Vec::from_iter(exprs.iter().map(|&expr| likeness.of(expr)));
        let (place_print, value_print) = (print_of(prints(&place)), print_of((prints(&value), literal)));
        let mut found = Vec::new();
        for clause in conjuncts(spec, query) {
            // Other variables may stand for different objects in the two rows.
            if let Clause::Filter(test) = clause
                && bound_behind(spec, query, &[test]).iter().all(|var| key.contains(var))
            {
                found.extend(bounds(spec, &mut likeness, test));
            }
        }
        let memberships = if let [key] = key[..] { memberships(spec, query, key, MOST_DEPTH) } else { Vec::new() };
        let is_single = bound_behind(spec, query, &value).is_subset(&determined(spec, query, &key));
        let is_plain_loop = key.is_empty() && !query.clauses.iter().any(|clause| matches!(clause, Clause::Filter(_)));
        let repeats = (!is_single).then_some(if is_plain_loop { Overlap::Certain } else { Overlap::Possible });
        let columns = Vec::from_iter(query.bound().map(|var| key.contains(&var)));
        let (rows, has_key) = (print_of((likeness.rows, columns)), !key.is_empty());
        Some(Self { place: place_print, value: value_print, rows, has_key, bounds: found, memberships, repeats })
    }

    pub fn has_place_of(&self, other: &Self) -> bool {
        self.place == other.place
    }

    /// Both write the same field.
    pub fn overlap(&self, spec: &Spec, other: &Self) -> Option<Overlap> {
        if self.place != other.place {
            return (self.has_key || other.has_key).then_some(Overlap::Possible).filter(|_| self.value != other.value);
        }
        let excludes = |&(a, a_column, a_is_in): &Membership, &(b, b_column, b_is_in): &Membership| {
            (a, a_column) == (b, b_column) && a_is_in != b_is_in
                || a_is_in && b_is_in && spec.relations[a].siblings.contains(&b)
        };
        let is_apart = self.bounds.iter().any(|a| other.bounds.iter().any(|b| a.excludes(b)))
            || self.memberships.iter().any(|a| other.memberships.iter().any(|b| excludes(a, b)));
        let overlap = if self.rows == other.rows { Overlap::Certain } else { Overlap::Possible };
        (!is_apart && self.value != other.value).then_some(overlap)
    }
}

/// The variables of `for` clauses that some expressions read, through `let`s too.
fn bound_behind(spec: &Spec, query: &Query, exprs: &[ExprId]) -> BTreeSet<VarId> {
    let free = |expr: ExprId| spec.exprs.traits(expr).free.iter().copied();
    let mut vars = BTreeSet::from_iter(exprs.iter().flat_map(|&expr| free(expr)));
    for clause in query.clauses.iter().rev() {
        if let Clause::Let(var, value) = *clause
            && vars.remove(&var)
        {
            vars.extend(free(value));
        }
    }
    vars
}

fn rules_of(spec: &Spec, relation: RelationId) -> impl Iterator<Item = &Rule> {
    spec.rules.iter().map(|(_, rule)| rule).filter(move |rule| rule.target == Target::Relation(relation))
}

/// The key, and the variables that a relation gives as functions of it.
fn determined(spec: &Spec, query: &Query, key: &[VarId]) -> BTreeSet<VarId> {
    let mut known = BTreeSet::from_iter(key.iter().copied());
    for clause in &query.clauses {
        let Clause::For(patterns, Source::Relation(relation)) = clause else { continue };
        let [rule] = Vec::from_iter(rules_of(spec, *relation))[..] else { continue };
        let is_known = |pattern: &Pattern| match *pattern {
            Pattern::Bind(var) => known.contains(&var),
            Pattern::Match(value) => bound_behind(spec, query, &[value]).is_subset(&known),
        };
        let given =
            Vec::from_iter(rule.head.iter().zip(patterns).filter(|(_, it)| is_known(it)).map(|(head, _)| *head));
        if rule.query.bound().all(|var| given.iter().any(|&head| spec.exprs[head] == Expr::Var(var))) {
            known.extend(clause.bound());
        }
    }
    known
}

/// The clauses of a query, with `a and b` as two.
fn conjuncts(spec: &Spec, query: &Query) -> Vec<Clause> {
    let (mut pending, mut seen, mut found) = (query.clauses.clone(), BTreeSet::new(), Vec::new());
    while let Some(clause) = pending.pop() {
        match clause {
            Clause::Filter(test) if !seen.insert(test) => {}
            Clause::Filter(test) if let Expr::Binary(BinaryOp::And, a, b) = spec.exprs[test] => {
                pending.extend([a, b].map(Clause::Filter));
            }
            other => found.push(other),
        }
    }
    found
}

/// What a query says of a variable, and what all the rules of those relations say of it in turn.
fn memberships(spec: &Spec, query: &Query, var: VarId, depth: usize) -> Vec<Membership> {
    let is_var = |expr: ExprId| spec.exprs[expr] == Expr::Var(var);
    let column_of = |patterns: &[Pattern]| {
        patterns.iter().position(|it| *it == Pattern::Bind(var) || matches!(*it, Pattern::Match(it) if is_var(it)))
    };
    // `size(v.R)` and the like: the relation, and the column of `v`.
    let counted = |expr: ExprId| match &spec.exprs[expr] {
        Expr::Aggregate(Aggregate::Sum | Aggregate::Exists, inner, one) if spec.exprs[*one] == Expr::Int(1) => {
            let [Clause::For(patterns, Source::Relation(relation))] = &inner.clauses[..] else { return None };
            let is_whole = patterns.iter().filter(|it| matches!(it, Pattern::Match(_))).count() == 1;
            Some((*relation, column_of(patterns).filter(|_| is_whole)?))
        }
        Expr::Contains(set, tuple) if matches!(tuple[..], [only] if is_var(only)) => Some((*set, 0)),
        _ => None,
    };
    let membership = |clause: &Clause| match *clause {
        Clause::For(ref patterns, Source::Relation(relation)) => Some((relation, column_of(patterns)?, true)),
        Clause::Filter(test) => {
            let (inner, is_in) = match spec.exprs[test] {
                Expr::Not(inner) => (inner, false),
                Expr::Binary(BinaryOp::Eq, a, b) if spec.exprs[b] == Expr::Int(0) => (a, false),
                Expr::Binary(BinaryOp::Eq, a, b) if spec.exprs[a] == Expr::Int(0) => (b, false),
                _ => (test, true),
            };
            counted(inner).map(|(relation, column)| (relation, column, is_in))
        }
        _ => None,
    };
    let mut found = Vec::from_iter(conjuncts(spec, query).iter().filter_map(membership));
    for (relation, column, _) in found.clone().into_iter().filter(|&(.., is_in)| is_in && depth > 0) {
        let of_rule = |rule: &Rule| match spec.exprs[rule.head[column]] {
            Expr::Var(var) => memberships(spec, &rule.query, var, depth - 1),
            _ => Vec::new(),
        };
        let common = |a: Vec<_>, b: Vec<_>| a.into_iter().filter(|it| b.contains(it)).collect();
        found.extend(rules_of(spec, relation).map(of_rule).reduce(common).into_iter().flatten());
    }
    found.sort();
    found.dedup();
    found
}
