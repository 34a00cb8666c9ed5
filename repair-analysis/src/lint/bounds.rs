//! What a condition plainly says: bounds on sums of opaque terms. Two bounds on one sum may exclude each other.

use std::collections::BTreeMap;

use spec_lang::Spec;
use spec_lang::typed::{BinaryOp, Expr, ExprId};

use super::likeness::{Likeness, Print, print_of};

/// Shared subexpressions can make a formula exponential to spell out.
const MOST_STEPS: usize = 256;

/// `sum <= limit`.
#[derive(Clone, Copy)]
pub struct Bound {
    pub sum: Print,
    /// The print of the sum with every sign reversed.
    pub negated: Print,
    pub limit: i128,
}

impl Bound {
    pub fn excludes(&self, other: &Self) -> bool {
        self.negated == other.sum && self.limit + other.limit < 0
    }

    fn new(terms: &BTreeMap<Print, i128>, sign: i128, limit: i128) -> Self {
        let print = |sign: i128| print_of(Vec::from_iter(terms.iter().map(|(term, factor)| (term, sign * factor))));
        Self { sum: print(sign), negated: print(-sign), limit }
    }

    /// That a truth value is as wanted.
    pub fn truth(term: Print, want: bool) -> Self {
        Self::new(&[(term, 1)].into(), if want { -1 } else { 1 }, -i128::from(want))
    }
}

/// The bounds that follow from a condition being true.
pub fn bounds(spec: &Spec, likeness: &mut Likeness, condition: ExprId) -> Vec<Bound> {
    use BinaryOp::{And, Eq, Le, Lt, Ne, Or};
    let (mut pending, mut found) = (vec![(condition, true)], Vec::new());
    for _ in 0..MOST_STEPS {
        let Some((id, want)) = pending.pop() else { break };
        match spec.exprs[id] {
            Expr::Not(inner) => pending.push((inner, !want)),
            Expr::Binary(op @ (And | Or), a, b) if (op == And) == want => pending.extend([(a, want), (b, want)]),
            Expr::Binary(op @ (Eq | Ne | Lt | Le), a, b)
                if let Some((terms, rest)) = difference(spec, likeness, a, b) =>
            {
                found.extend(comparison(op, want, &terms, rest));
            }
            _ => found.push(Bound::truth(likeness.of(id), want)),
        }
    }
    found
}

/// The bounds that follow from a term having this value.
pub fn bounds_of_value(term: Print, value: i64) -> Vec<Bound> {
    comparison(BinaryOp::Eq, true, &[(term, 1)].into(), -i128::from(value))
}

/// The bounds that follow from `terms + rest op 0` being as wanted.
fn comparison(op: BinaryOp, want: bool, terms: &BTreeMap<Print, i128>, rest: i128) -> Vec<Bound> {
    use BinaryOp::{Eq, Le, Lt, Ne};
    let at_most = |sign: i128, slack| Bound::new(terms, sign, slack - sign * rest);
    let mut found = match (op, want) {
        (Eq, true) | (Ne, false) => vec![at_most(1, 0), at_most(-1, 0)],
        (Lt | Le, true) => vec![at_most(1, -i128::from(op == Lt))],
        (Lt | Le, false) => vec![at_most(-1, -i128::from(op == Le))],
        _ => Vec::new(),
    };
    if let Eq | Ne = op {
        let sides = [1, -1].map(|sign| print_of((at_most(sign, 0).sum, sign * rest)));
        found.push(Bound::truth(sides[0] ^ sides[1], (op == Eq) == want));
    }
    found
}

/// `a - b`, as factors of terms and a number.
fn difference(spec: &Spec, likeness: &mut Likeness, a: ExprId, b: ExprId) -> Option<(BTreeMap<Print, i128>, i128)> {
    let (mut pending, mut terms, mut rest) = (vec![(a, 1_i32), (b, -1)], BTreeMap::new(), 0);
    let number = |expr| if let Expr::Int(value) = spec.exprs[expr] { i32::try_from(value).ok() } else { None };
    for _ in 0..MOST_STEPS {
        let Some((id, factor)) = pending.pop() else {
            terms.retain(|_, factor| *factor != 0);
            return Some((terms, rest));
        };
        match spec.exprs[id] {
            Expr::Int(value) => rest += i128::from(value) * i128::from(factor),
            Expr::Binary(BinaryOp::Add, a, b) => pending.extend([(a, factor), (b, factor)]),
            Expr::Binary(BinaryOp::Sub, a, b) => pending.extend([(a, factor), (b, factor.checked_neg()?)]),
            Expr::Binary(BinaryOp::Mul, a, b) | Expr::Binary(BinaryOp::Mul, b, a) if let Some(by) = number(b) => {
                pending.push((a, factor.checked_mul(by)?));
            }
            _ => *terms.entry(likeness.of(id)).or_default() += i128::from(factor),
        }
    }
    None
}
