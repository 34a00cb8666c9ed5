//! Which equations are about checksums.

use spec_lang::Spec;
use spec_lang::typed::{BinaryOp, Clause, Crc, Expr, ExprId, Fold, Message, Source};

use crate::analysis::{Origin, as_var, for_each_within};
use crate::model::Model;

/// The first equation with a checksum in it among the alternatives and parts of a constraint's body.
pub fn checksum_of(model: &Model, origin: Origin) -> Option<ExprId> {
    let (spec, mut found) = (model.spec, None);
    let holds = origin.constraint(spec).filter(|it| !it.is_draft)?.demand.holds()?;
    for_each_within(spec, vec![holds], |id, expr| {
        if let (None, &Expr::Binary(BinaryOp::Eq, left, right)) = (found, expr)
            && (has_crc(model, id) || !folded_sides(model, id).is_empty())
            && ![left, right].into_iter().any(|side| is_place(model, origin, side))
        {
            found = Some(id);
        }
        matches!(expr, Expr::Binary(BinaryOp::And | BinaryOp::Or, ..))
    });
    found
}

/// Whether a value only says where links or a loop have come to, as a bucket's number does. Nobody stored that as a
/// sum, so a hash that differs from it tells of a wrong link as much as of a wrong key.
fn is_place(model: &Model, origin: Origin, side: ExprId) -> bool {
    let spec = model.spec;
    let Some(var) = as_var(spec, side) else { return false };
    origin.query(spec).clauses.iter().filter(|clause| clause.bound().any(|it| it == var)).any(|clause| match clause {
        Clause::For(_, Source::Range(..)) => true,
        Clause::For(_, Source::Relation(relation)) => !model.analysis.structure(spec).feeders[*relation].is_empty(),
        _ => false,
    })
}

/// The sides of an equation without a CRC that are checksums made by a fold.
pub fn folded_sides(model: &Model, equation: ExprId) -> Vec<ExprId> {
    let Expr::Binary(BinaryOp::Eq, left, right) = model.spec.exprs[equation] else { return Vec::new() };
    [left, right].into_iter().filter(|&side| is_folded(model, side) && !has_crc(model, equation)).collect()
}

fn has_crc(model: &Model, expr: ExprId) -> bool {
    parts(model, expr, false).into_iter().any(|id| match &model.spec.exprs[id] {
        Expr::Fold(fold) => running_crc(model.spec, fold).is_some(),
        other => matches!(other, Expr::Crc(..)),
    })
}

/// The CRC that a fold gives, and the bytes that it takes in each step.
pub fn running_crc<'s>(spec: &'s Spec, fold: &Fold) -> Option<(Crc, &'s Message)> {
    let Expr::Crc(crc, register, message @ Message::Bytes(_)) = &spec.exprs[fold.body[fold.pick]] else { return None };
    (spec.exprs[*register] == Expr::Var(fold.acc[fold.pick])).then_some((*crc, message))
}

/// A fold that counts or searches is no checksum. One is if its running value or its result wraps round.
fn is_folded(model: &Model, side: ExprId) -> bool {
    use BinaryOp::{BitAnd, BitXor, Rem, WrappingAdd, WrappingMul, WrappingSub};
    let exprs = &model.spec.exprs;
    let running = |expr| {
        let folds = parts(model, expr, true)
            .into_iter()
            .filter(|&id| matches!(exprs[id], Expr::Fold(_)) && !sums_the_model(model, id));
        Vec::from_iter(folds.flat_map(|id| if let Expr::Fold(fold) = &exprs[id] { &fold.acc[..] } else { &[] }))
    };
    let all = running(side);
    !all.is_empty()
        && parts(model, side, true).into_iter().any(|id| {
            matches!(exprs[id], Expr::Binary(BitAnd | BitXor | Rem | WrappingAdd | WrappingSub | WrappingMul, ..))
                && (exprs.traits(id).free.iter().any(|var| all.contains(&var)) || !running(id).is_empty())
        })
}

/// The sets and walks may say where a checksum's bytes lie, but are not themselves summed.
fn sums_the_model(model: &Model, fold: ExprId) -> bool {
    let exprs = &model.spec.exprs;
    parts(model, fold, true).into_iter().any(|id| {
        let passes_on = matches!(
            exprs[id],
            Expr::Load(_) | Expr::Mapped { .. } | Expr::Fold(_) | Expr::Binary(..) | Expr::If(..) | Expr::Not(_)
        );
        !passes_on && exprs.traits(id).reads_model
    })
}

/// The values that go into an expression, also through the names that `let` gives. Addresses are none.
fn parts(model: &Model, expr: ExprId, enters_loops: bool) -> Vec<ExprId> {
    let (spec, mut roots, mut found) = (model.spec, vec![expr], Vec::new());
    let mut named = Vec::new();
    while !roots.is_empty() {
        for_each_within(spec, std::mem::take(&mut roots), |id, expr| {
            found.push(id);
            match *expr {
                Expr::Var(var) if !named.contains(&var) => {
                    named.push(var);
                    roots.extend(model.analysis.clauses(spec).definitions[var]);
                    false
                }
                Expr::Load(_) | Expr::Mapped { .. } => false,
                Expr::Aggregate(..) | Expr::Fold(_) => enters_loops,
                _ => true,
            }
        });
    }
    found
}
