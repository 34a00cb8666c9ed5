//! Linear arithmetic as integers, in which Z3 finds a least distance hundreds of times sooner than in bits.

use crate::smt::limit;
use crate::smt::z3::ast::{Bool, Int};
use crate::smt::z3::{Optimize, SatResult};
use foldhash::HashMap;
use spec_lang::typed::{BinaryOp, Expr, ExprId};

use super::solver::{Leaf, Puzzle, STEPS};

fn number(truth: Bool) -> Int {
    truth.ite(&Int::from_i64(1), &Int::from_i64(0))
}

impl Puzzle<'_> {
    /// `None` if it is not linear. Overflow is left to the check that every candidate gets.
    pub fn linear(&self, id: ExprId, unknowns: &[Int], known: &mut HashMap<ExprId, Int>) -> Option<Int> {
        use BinaryOp::*;
        if let Some(term) = known.get(&id) {
            return Some(term.clone());
        }
        let mut operand = |id| self.linear(id, unknowns, known);
        let given = |id| if let Some(Leaf::Given(value)) = self.leaves.get(&id) { *value } else { None };
        let term = match (self.leaves.get(&id), &self.spec.exprs[id]) {
            (Some(Leaf::Named(value)), _) => operand(*value)?,
            (Some(Leaf::Unknown(index)), _) => unknowns[*index].clone(),
            (Some(Leaf::Given(value)), _) => Int::from_i64((*value)?),
            (None, &Expr::Not(a)) => number(operand(a)?.eq(0)),
            (None, &Expr::If(condition, a, b)) => operand(condition)?.ne(0).ite(&operand(a)?, &operand(b)?),
            (None, &Expr::Binary(op, left, right)) => {
                let (a, b) = (operand(left)?, operand(right)?);
                match op {
                    Add => a + b,
                    Sub => a - b,
                    Mul if given(left).or(given(right)).is_some() => a * b,
                    // Z3 rounds down, and a spec toward zero.
                    Div if given(right) > Some(0) => a.ge(0).ite(&a.div(&b), &-(-&a).div(&b)),
                    Rem if given(right) > Some(0) => a.ge(0).ite(&a.modulo(&b), &-(-&a).modulo(&b)),
                    Eq => number(a.eq(b)),
                    Ne => number(a.ne(b)),
                    Lt => number(a.lt(b)),
                    Le => number(a.le(b)),
                    And => number(a.ne(0) & b.ne(0)),
                    Or => number(a.ne(0) | b.ne(0)),
                    _ => return None,
                }
            }
            _ => return None,
        };
        Some(known.entry(id).or_insert(term).clone())
    }

    pub fn solve_as_integers(&self, conditions: &[Int], unknowns: &[Int]) -> Option<Vec<i64>> {
        let (solver, mut changed, mut distance) = (Optimize::new(), Int::from_i64(0), Int::from_i64(0));
        solver.set_params(&limit(STEPS));
        conditions.iter().for_each(|condition| solver.assert(condition.ne(0)));
        for (new, (cell, old)) in unknowns.iter().zip(&self.unknowns) {
            let ([least, most, old], gap) =
                ([cell.limits().0, cell.limits().1, *old].map(Int::from_i64), Int::fresh_const("gap"));
            solver.assert(Bool::and(&[new.ge(least), new.le(most), gap.ge(new - &old), gap.ge(&old - new)]));
            (changed, distance) = (changed + number(new.ne(old)), distance + gap);
        }
        [changed, distance].iter().chain(unknowns).for_each(|goal| solver.minimize(goal));
        let model = (solver.check(&[]) == SatResult::Sat).then(|| solver.get_model())??;
        unknowns.iter().map(|it| model.eval(it, true)?.as_i64()).collect()
    }
}
