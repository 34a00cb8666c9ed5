//! What holds of one row in an image of any size.
//!
//! Each field is any number of its width, and each set, loop and call is any value. That allows more than real
//! images do, so only what is impossible here means anything.

use std::collections::HashMap;
use std::convert::Infallible;

use repair_engine::smt::{Number, Truth, Value, arithmetic};
use spec_lang::Spec;
use spec_lang::typed::{Aggregate, Clause, Constraint, Expr, ExprId, Query, Source, VarId};

pub struct AnyRow<'a> {
    spec: &'a Spec,
    named: HashMap<VarId, ExprId>,
    known: HashMap<ExprId, Value>,
    /// Whether the query has the row.
    pub present: Truth,
    /// Whether a clause is undefined on the way to it.
    unreadable: Truth,
}

impl<'a> AnyRow<'a> {
    pub fn of(spec: &'a Spec, query: &Query) -> Self {
        let (named, known) = (HashMap::new(), HashMap::new());
        let mut row = Self { spec, named, known, present: Truth::TRUE, unreadable: Truth::FALSE };
        for clause in &query.clauses {
            if let Clause::Let(var, value) = *clause {
                row.named.insert(var, value);
                continue;
            }
            let mut values = Vec::new();
            clause.for_each_expr(&mut |expr| values.push(row.value(expr)));
            let defined = Truth::all(values.iter().map(|value| value.defined.clone()));
            row.unreadable = &row.unreadable | &(&row.present & &!&defined);
            let passes = match (clause, clause.bound().next()) {
                (Clause::Filter(_), _) => values[0].is_true(),
                (Clause::For(_, Source::Range(..)), Some(var)) => {
                    variable(var).is_in(&values[0].number, &values[1].number)
                }
                _ => Truth::TRUE,
            };
            row.present = &row.present & &passes;
        }
        row
    }

    /// Whether the row satisfies a constraint over this query.
    pub fn satisfies(&mut self, constraint: &Constraint) -> Truth {
        constraint.demand.holds().map_or_else(Truth::unknown, |holds| self.value(holds).is_true())
    }

    pub fn violates(&mut self, constraint: &Constraint) -> Truth {
        &self.unreadable.clone() | &(&!&self.satisfies(constraint) & &self.present)
    }

    fn value(&mut self, id: ExprId) -> Value {
        if let Some(value) = self.known.get(&id) {
            return value.clone();
        }
        let (spec, any) = (self.spec, |number| Value { number, defined: Truth::unknown() });
        let Ok(computed) = arithmetic(&spec.exprs[id], |operand| Ok::<_, Infallible>(self.value(operand)));
        let value = computed.unwrap_or_else(|| match spec.exprs[id] {
            Expr::Var(var) => self.named.get(&var).copied().map_or_else(|| variable(var).into(), |it| self.value(it)),
            // The caller may turn an option on.
            Expr::Const(id) if spec.options.iter().any(|it| it.constant == id) => Number::unknown(1, false).into(),
            // The sums behind constants and addresses are the bulk of a real spec, and seldom the point.
            Expr::Const(constant) => {
                let Value { number, defined } = self.value(spec.consts[constant].value);
                let is_root = matches!(spec.exprs[spec.consts[constant].value], Expr::Mapped { .. });
                let is_defined = is_root || defined == Truth::TRUE;
                Value { number: number.blurred(), defined: if is_defined { Truth::TRUE } else { Truth::unknown() } }
            }
            Expr::ImageSize => Number::unknown(62, false).into(),
            Expr::Mapped { .. } => any(Number::unknown(62, false)),
            Expr::Load(ref place) => {
                let width = |width| if let Expr::Int(width @ 0..=64) = spec.exprs[width] { width as u32 } else { 64 };
                let width = place.pieces.iter().map(|piece| width(piece.width)).sum::<u32>().clamp(1, 64);
                let mut defined = Vec::new();
                spec.exprs[id].for_each_operand(|operand| defined.push(self.value(operand).defined));
                Value { number: Number::unknown(width, place.signed), defined: Truth::all(defined) }
            }
            Expr::BytesEqual(..) | Expr::Contains(..) | Expr::Aggregate(Aggregate::Exists, ..) => {
                any(Number::unknown(1, false))
            }
            Expr::Crc(..) => any(Number::unknown(32, false)),
            _ => any(Number::unknown(64, true)),
        });
        self.known.entry(id).or_insert(value).clone()
    }
}

fn variable(var: VarId) -> Number {
    Number::of_bits(&repair_engine::smt::z3::ast::BV::new_const(format!("{var:?}"), 64), true)
}
