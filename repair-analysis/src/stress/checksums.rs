//! Which fields of a spec hold checksums.

use foldhash::{HashMap, HashSet};
use spec_lang::Spec;
use spec_lang::typed::{Aggregate, BinaryOp, Callee, Clause, Expr, ExprId, FieldId, StreamFact, VarId};

/// The values that `let` clauses name.
type Names = HashMap<VarId, ExprId>;

/// The fields that a constant, a rule or a constraint compares with a checksum of any kind.
pub fn checksum_fields(spec: &Spec) -> HashSet<FieldId> {
    let mut pending = Vec::from_iter(spec.consts.iter().map(|(_, constant)| constant.value));
    pending.extend(spec.constraints.iter().filter_map(|(_, constraint)| constraint.demand.holds()));
    let queries = spec.rules.iter().map(|(_, it)| &it.query).chain(spec.constraints.iter().map(|(_, it)| &it.query));
    let mut names = Names::default();
    for clause in queries.flat_map(|query| &query.clauses) {
        clause.for_each_expr(&mut |expr| pending.push(expr));
        if let Clause::Let(var, value) = *clause {
            names.insert(var, value);
        }
    }
    let (mut seen, mut fields) = (HashSet::default(), HashSet::default());
    while let Some(id) = pending.pop() {
        if !seen.insert(id) {
            continue;
        }
        spec.exprs[id].for_each_operand(|operand| pending.push(operand));
        let Expr::Binary(BinaryOp::Eq | BinaryOp::Ne, a, b) = spec.exprs[id] else { continue };
        for (stored, value) in [(a, b), (b, a)] {
            if let Expr::Load(place) = &spec.exprs[named(spec, &names, stored)]
                && is_checksum(spec, &names, value)
            {
                fields.insert(place.field);
            }
        }
    }
    fields
}

fn named(spec: &Spec, names: &Names, expr: ExprId) -> ExprId {
    match spec.exprs[expr] {
        Expr::Var(var) if let Some(&value) = names.get(&var) => named(spec, names, value),
        _ => expr,
    }
}

/// Whether a value is worked out from a CRC, a fold, a function of the host, or a sum that is cut to a width.
fn is_checksum(spec: &Spec, names: &Names, value: ExprId) -> bool {
    let (mut pending, mut seen) = (vec![(value, false)], HashSet::default());
    while let Some((id, is_cut)) = pending.pop() {
        let id = named(spec, names, id);
        let reads_only_bytes = !spec.exprs.traits(id).reads_model;
        match spec.exprs[id] {
            _ if !seen.insert((id, is_cut)) => {}
            Expr::Crc(..) | Expr::Call(Callee::Host(_) | Callee::Unpack(_, StreamFact::Crc32), _) => return true,
            Expr::Fold(_) if reads_only_bytes => return true,
            Expr::Aggregate(Aggregate::Sum, ..) if is_cut && reads_only_bytes => return true,
            Expr::Binary(op, a, b) => {
                pending.extend([a, b].map(|side| (side, is_cut || matches!(op, BinaryOp::BitAnd | BinaryOp::Rem))));
            }
            Expr::If(_, a, b) => pending.extend([(a, is_cut), (b, is_cut)]),
            _ => {}
        }
    }
    false
}
