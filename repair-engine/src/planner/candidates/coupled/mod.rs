//! Conjunctions whose arithmetic ties several fields together, so that moving one at a time need not get there.

#[cfg(feature = "smt")]
mod linear;
#[cfg(feature = "smt")]
mod solver;

use foldhash::{HashMap, HashSet};
use spec_lang::Spec;
use spec_lang::typed::{BinaryOp, Constraint, Demand, Expr, ExprId};

use crate::analysis::{Analysis, for_each_within};

type Context<'a> = (&'a Spec, &'a Analysis);

/// What an expression is to the arithmetic around it.
enum Part {
    Operator,
    /// A variable that a `let` names.
    Named(ExprId),
    /// A field that a repair may give any value.
    Unknown,
    Given,
}

fn part(context: Context, id: ExprId) -> Part {
    let (spec, analysis) = context;
    match spec.exprs[id] {
        Expr::Not(_) | Expr::Binary(..) | Expr::If(..) => Part::Operator,
        Expr::Var(var) => analysis.clauses(spec).definitions[var].map_or(Part::Given, Part::Named),
        // A field that is found through the model may lie elsewhere once the others have changed.
        Expr::Load(_) if spec.exprs.traits(id).reads_model => Part::Given,
        Expr::Load(ref place) if !spec.fields[place.field].is_ref && !spec.fields[place.field].is_fixed => {
            Part::Unknown
        }
        _ => Part::Given,
    }
}

/// Calls `visit` with the arithmetic below some expressions, and with its leaves.
fn for_each_part(context: Context, mut roots: Vec<ExprId>, mut visit: impl FnMut(ExprId, &Part)) {
    let mut seen = HashSet::default();
    while !roots.is_empty() {
        for_each_within(context.0, std::mem::take(&mut roots), |id, _| {
            let part = part(context, id);
            if !seen.insert(id) {
                return false;
            } else if let Part::Named(value) = part {
                roots.push(value);
            }
            visit(id, &part);
            matches!(part, Part::Operator)
        });
    }
}

/// Whether a comparison reads several fields, and one of those is in another comparison too. A `!=` ties nothing, since
/// either side can give way; and a body that tests a membership is about more than arithmetic.
pub fn is_coupled(context: Context, constraint: &Constraint) -> bool {
    let Demand::Holds(holds) = constraint.demand else { return false };
    let (mut comparisons, mut has_membership) = (Vec::new(), false);
    for_each_part(context, vec![holds], |id, _| match context.0.exprs[id] {
        Expr::Binary(BinaryOp::Eq | BinaryOp::Lt | BinaryOp::Le, ..) => comparisons.push(id),
        Expr::Contains(..) => has_membership = true,
        _ => {}
    });
    if has_membership || !constraint.is_repaired() || !constraint.mends.is_empty() || !constraint.fallbacks.is_empty() {
        return false;
    }
    let (mut uses, mut tied) = (HashMap::<ExprId, usize>::default(), Vec::new());
    for comparison in comparisons {
        let mut unknowns = Vec::new();
        for_each_part(context, vec![comparison], |id, part| {
            unknowns.extend(matches!(part, Part::Unknown).then_some(id))
        });
        unknowns.iter().for_each(|&unknown| *uses.entry(unknown).or_default() += 1);
        tied.extend(unknowns.iter().filter(|_| unknowns.len() > 1));
    }
    tied.iter().any(|unknown: &ExprId| uses[unknown] > 1)
}

#[cfg(not(feature = "smt"))]
impl crate::planner::state::State<'_, '_, '_> {
    pub fn least_change(
        &self,
        _: &Constraint,
        _: &crate::analysis::Env,
    ) -> Result<Option<crate::planner::state::Ops>, crate::Error> {
        Ok(None)
    }
}
