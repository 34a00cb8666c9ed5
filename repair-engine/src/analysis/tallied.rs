//! Which values an incremental check can keep apart from the rows that use them.

use spec_lang::Spec;
use spec_lang::typed::{Aggregate, Clause, Expr, ExprId, Pattern, Query, RelationId, Source};

use super::{as_var, for_each_within};

/// An aggregate that needs at most one value from the row around it.
pub enum Tallied<'a> {
    /// The size of a relation.
    Len(RelationId),
    Rows {
        kind: Aggregate,
        query: &'a Query,
        value: ExprId,
        /// What the first clause matches a column with, if that comes from outside.
        group: Option<ExprId>,
    },
}

impl<'a> Tallied<'a> {
    pub fn of(spec: &'a Spec, id: ExprId) -> Option<Self> {
        let Expr::Aggregate(kind, ref query, value) = spec.exprs[id] else { return None };
        let (first, rest) = query.clauses.split_first()?;
        if let (Aggregate::Sum, Expr::Int(1), Clause::For(patterns, Source::Relation(relation)), []) =
            (kind, &spec.exprs[value], first, rest)
            && first.bound().count() == patterns.len()
        {
            return Some(Self::Len(*relation));
        }
        if spec.exprs.traits(id).free.is_empty() {
            return query.bound().next().map(|_| Self::Rows { kind, query, value, group: None });
        }
        let (mut matched, mut later) = (Vec::new(), vec![value]);
        first.for_each_expr(&mut |expr| matched.push(expr));
        rest.iter().for_each(|clause| clause.for_each_expr(&mut |expr| later.push(expr)));
        let &[group] = matched.as_slice() else { return None };
        let needs = |var| later.iter().any(|&expr| spec.exprs.traits(expr).free.contains(&var));
        let has_groups = match first {
            Clause::For(_, Source::Relation(_)) => true,
            Clause::For(patterns, Source::Walk(..)) => {
                matches!(patterns[0], Pattern::Bind(position) if !needs(position))
            }
            _ => false,
        };
        let is_apart = spec.exprs.traits(id).free.iter().all(|&var| Some(var) == as_var(spec, group) || !needs(var));
        (has_groups && is_apart).then_some(Self::Rows { kind, query, value, group: Some(group) })
    }
}

/// Whether an expression is plain arithmetic on constants.
pub fn is_fixed(spec: &Spec, expr: ExprId) -> bool {
    let mut fixed = true;
    for_each_within(spec, vec![expr], |_, expr| {
        use Expr::*;
        fixed &= matches!(
            expr,
            Int(_) | Undefined | Const(_) | ImageSize | Not(_) | Defined(_) | Binary(..) | If(..) | Bounded { .. }
        );
        fixed
    });
    fixed
}
