//! Which fields stand for data: the counts of things, the pointers that lead to them, and the checksums over them.

use spec_lang::Spec;
use spec_lang::typed::{
    Aggregate, Asset, BinaryOp, Clause, Constraint, ConstraintId, Expr, ExprId, FieldId, Place, Query, Source, Table,
    WalkFact,
};

use super::reads::read_by_asset;
use super::{Analysis, filled_by, for_each_within};

pub struct Stakes {
    pub counts: Vec<Count>,
    /// Whether the assets are found through a field. Without assets: whether any rule reads it.
    pub leads_to_data: Table<FieldId, bool>,
    /// Whether a constant reads a field, or an asset's size or contents do.
    pub shapes_contents: Table<FieldId, bool>,
    /// The field that a constraint equates with a checksum of any kind.
    pub checksums: Table<ConstraintId, Option<FieldId>>,
}

/// A stored number that a constraint equates with a count of rows, or with the length of a walk.
pub struct Count {
    pub constraint: ConstraintId,
    pub place: Place,
    pub value: ExprId,
}

impl Stakes {
    pub fn of(spec: &Spec, analysis: &Analysis) -> Self {
        let (mut counts, mut checksums) = (Vec::new(), spec.constraints.map(|_, _| None));
        for (id, constraint) in spec.constraints.iter() {
            for (place, value) in equations(spec, constraint) {
                match spec.exprs[value] {
                    Expr::Aggregate(Aggregate::Sum, _, each) if spec.exprs[each] == Expr::Int(1) => {}
                    Expr::Walk(_, WalkFact::Len, _) => {}
                    _ => {
                        checksums[id] =
                            checksums[id].or(is_checksum(spec, &constraint.query, value).then_some(place.field));
                        continue;
                    }
                }
                counts.push(Count { constraint: id, place: place.clone(), value });
            }
        }
        Self { counts, leads_to_data: leads_to_data(spec, analysis), shapes_contents: shapes_contents(spec), checksums }
    }
}

/// What a `let` of the query names, if the expression is such a name.
fn named(spec: &Spec, query: &Query, expr: ExprId) -> ExprId {
    query.clauses.iter().rev().fold(expr, |expr, clause| match *clause {
        Clause::Let(var, value) if spec.exprs[expr] == Expr::Var(var) => value,
        _ => expr,
    })
}

/// Each comparison in a body of a stored number with a value, for equality.
fn equations<'a>(spec: &'a Spec, constraint: &Constraint) -> Vec<(&'a Place, ExprId)> {
    let mut found = Vec::new();
    for_each_within(spec, Vec::from_iter(constraint.demand.holds()), |_, expr| {
        if let &Expr::Binary(BinaryOp::Eq, a, b) = expr {
            let [a, b] = [a, b].map(|side| named(spec, &constraint.query, side));
            for (stored, value) in [(a, b), (b, a)] {
                found.extend(if let Expr::Load(place) = &spec.exprs[stored] { Some((place, value)) } else { None });
            }
        }
        matches!(expr, Expr::Binary(BinaryOp::And | BinaryOp::Or, ..) | Expr::If(..))
    });
    found
}

/// Whether a value is worked out from a CRC, a fold, a function of the host, or a sum of bytes that is cut to a width.
fn is_checksum(spec: &Spec, query: &Query, value: ExprId) -> bool {
    let (mut found, mut wraps) = (false, false);
    for_each_within(spec, vec![named(spec, query, value)], |id, expr| {
        wraps |= matches!(expr, Expr::Binary(BinaryOp::BitAnd | BinaryOp::Rem, ..));
        found |= match expr {
            Expr::Crc(..) => true,
            Expr::Fold(_) | Expr::Call(..) => !spec.exprs.traits(id).reads_model,
            Expr::Aggregate(Aggregate::Sum, rows, _) => {
                wraps
                    && !spec.exprs.traits(id).reads_model
                    && matches!(rows.clauses.first(), Some(Clause::For(_, Source::Range(..))))
            }
            _ => false,
        };
        matches!(expr, Expr::Binary(..) | Expr::If(..))
    });
    found
}

fn leads_to_data(spec: &Spec, analysis: &Analysis) -> Table<FieldId, bool> {
    let wanted = Vec::from_iter(spec.assets.iter().flat_map(|asset| read_by_asset(spec, asset)));
    let (needed, mut roots) = (analysis.needed_for(spec, &wanted), Vec::new());
    let is_needed = |relation| spec.assets.is_empty() || needed[relation];
    for (_, rule) in spec.rules.iter().filter(|(_, rule)| is_needed(filled_by(spec, rule))) {
        roots.extend(&rule.head);
        rule.query.for_each_expr(&mut |expr| roots.push(expr));
    }
    roots.extend(spec.walks.iter().filter(|(_, walk)| is_needed(walk.visited)).map(|(_, walk)| walk.step));
    for asset in &spec.assets {
        asset.query.for_each_expr(&mut |expr| roots.push(expr));
        add_contents(asset, &mut roots);
    }
    loaded(spec, roots)
}

fn shapes_contents(spec: &Spec) -> Table<FieldId, bool> {
    let mut roots = Vec::from_iter(spec.consts.iter().map(|(_, constant)| constant.value));
    spec.assets.iter().for_each(|asset| add_contents(asset, &mut roots));
    loaded(spec, roots)
}

fn add_contents(asset: &Asset, roots: &mut Vec<ExprId>) {
    roots.push(asset.size);
    for (query, bytes) in &asset.content {
        query.for_each_expr(&mut |expr| roots.push(expr));
        roots.extend([bytes.address, bytes.len]);
    }
}

pub fn loaded(spec: &Spec, roots: Vec<ExprId>) -> Table<FieldId, bool> {
    let mut is_loaded = spec.fields.map(|_, _| false);
    for_each_within(spec, roots, |_, expr| {
        if let Expr::Load(place) = expr {
            is_loaded[place.field] = true;
        }
        true
    });
    is_loaded
}
