//! Disjunctive normal form, enumerated lazily: a huge one costs only the conjunctions that are asked for.

use crate::Spec;
use crate::typed::{BinaryOp, Expr, ExprId};

/// A proposition, and the truth value that it must have.
pub type Literal = (ExprId, bool);

/// The conjunctions of a formula, leftmost alternatives first.
#[derive(Clone, Debug)]
pub struct Conjunctions {
    /// Partial conjunctions: the literals so far, and the formulas still to be opened, last first.
    branches: Vec<(Vec<Literal>, Vec<Literal>)>,
    /// Shared subformulas can make even one conjunction exponential to spell out.
    steps_left: usize,
}

impl Conjunctions {
    /// The ways in which a formula can have a truth value.
    pub fn of(formula: Literal) -> Self {
        Self { branches: vec![(Vec::new(), vec![formula])], steps_left: 1 << 16 }
    }

    /// The next conjunction. A subformula for which `keep_whole` is true is not opened, so that one that
    /// holds already adds no alternatives.
    pub fn next<E>(
        &mut self,
        spec: &Spec,
        mut keep_whole: impl FnMut(Literal) -> Result<bool, E>,
    ) -> Result<Option<Vec<Literal>>, E> {
        'branch: while let Some((mut literals, mut open)) = self.branches.pop() {
            while let Some((formula, want)) = open.pop() {
                let Some(steps_left) = self.steps_left.checked_sub(1) else { return Ok(None) };
                self.steps_left = steps_left;
                let mut or_else = |parts: &[Literal]| self.branches.push((literals.clone(), [&open, parts].concat()));
                match spec.exprs[formula] {
                    Expr::Int(value) if (value != 0) == want => {}
                    Expr::Int(_) | Expr::Undefined => continue 'branch,
                    Expr::Not(inner) => open.push((inner, !want)),
                    Expr::Binary(BinaryOp::And, a, b) if want && spec.exprs[a] == Expr::Defined(b) => {
                        open.push((b, want))
                    }
                    Expr::Binary(op @ (BinaryOp::And | BinaryOp::Or), a, b) if (op == BinaryOp::And) == want => {
                        open.extend([(b, want), (a, want)]);
                    }
                    Expr::Binary(BinaryOp::And | BinaryOp::Or, a, b) if !keep_whole((formula, want))? => {
                        or_else(&[(b, want)]);
                        open.push((a, want));
                    }
                    Expr::If(condition, then, otherwise) if !keep_whole((formula, want))? => {
                        or_else(&[(otherwise, want), (condition, false)]);
                        open.extend([(then, want), (condition, true)]);
                    }
                    _ if literals.contains(&(formula, !want)) => continue 'branch,
                    _ if literals.contains(&(formula, want)) => {}
                    _ => literals.push((formula, want)),
                }
            }
            return Ok(Some(literals));
        }
        Ok(None)
    }
}
