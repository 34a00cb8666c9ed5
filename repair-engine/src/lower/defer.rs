//! Heavy expressions that only some rows need. Each becomes a program of its own, which is made when the first
//! such row comes, and runs on those rows alone. Most of a spec is about damage, so most are never made.

use spec_lang::typed::{Expr, ExprId};

use super::Lowerer;
use super::graph::{Kind, Operands, TRUE};
use super::value::Value;
use crate::Error;
use crate::analysis::for_each_within;
use crate::program::{Part, Passed, Postponed};

/// Where there are many rows, an expression gains more from what it shares with its neighbours.
const MANY_ROWS: u64 = 4096;
/// Programs share no work, so nesting them without end could take exponential time.
const MOST_NESTED: u8 = 3;
/// A lighter expression costs less than a program of its own.
const LEAST_WEIGHT: u32 = 40;
const LEAST_WEIGHT_FOR_ONE_ROW: u32 = 150;
/// Where there are many rows, how many steps of lowering it takes to be worth one.
const LEAST_STEPS: usize = 100;

impl Lowerer<'_> {
    /// For a program of many queries: lets them share what they lower, and lets heavy expressions wait.
    /// The model must stay as it is until the program has run, but for recursions.
    pub fn allow_deferring(&mut self) {
        self.may_defer = !self.is_tracked();
    }

    /// The same for a program that is run again and again, for one row each time.
    pub fn allow_deferring_singly(&mut self) {
        (self.may_defer, self.is_repeated) = (!self.is_tracked(), true);
    }

    fn is_worth_deferring(&self, id: ExprId) -> bool {
        let least = if self.is_repeated { LEAST_WEIGHT_FOR_ONE_ROW } else { LEAST_WEIGHT };
        self.may_defer && self.spec.exprs.traits(id).weight > least && self.weight_left(id, 3) > least
    }

    /// An expression's weight, less that of the parts near its top which have been lowered already.
    fn weight_left(&self, id: ExprId, depth: u32) -> u32 {
        let (exprs, mut left) = (&self.spec.exprs, 1_u32);
        match exprs.traits(id).weight {
            weight @ ..=8 => weight,
            _ if self.recall(id).is_some() => 0,
            weight if depth == 0 || matches!(exprs[id], Expr::Aggregate(..) | Expr::Fold(_)) => weight,
            _ => {
                exprs[id].for_each_operand(|operand| left = left.saturating_add(self.weight_left(operand, depth - 1)));
                left
            }
        }
    }

    /// Whether an expression's value may be right only for the rows in the mask.
    pub(super) fn depends_on_mask(&self, id: ExprId) -> bool {
        let traits = self.spec.exprs.traits(id);
        // Inside a loop, a part without variables is worked out before it, for all rows.
        let is_guarded = if self.outside.is_some() { traits.guarded } else { traits.has_guarded_part };
        is_guarded || self.is_tracked() || self.may_defer && traits.weight > LEAST_WEIGHT
    }

    /// Lowers an expression unless that takes long. Weights cannot tell, since the image's constants remove much.
    fn if_light(&mut self, id: ExprId) -> Result<Option<Value>, Error> {
        if self.mask == TRUE {
            return self.expr(id).map(Some);
        }
        let (outer, unrolled) = (self.patience, self.unrolled);
        let own = outer.unwrap_or(usize::MAX).min(LEAST_STEPS);
        self.patience = Some(own);
        let result = self.expr(id);
        let left = std::mem::replace(&mut self.patience, outer);
        match (result, left) {
            (Ok(value), _) => {
                self.patience = outer.map(|outer| outer - (own - left.unwrap_or(0)));
                Ok(Some(value))
            }
            (Err(_), Some(0)) => {
                self.unrolled = unrolled;
                Ok(None)
            }
            (Err(error), _) => Err(error),
        }
    }

    /// Like [`Self::expr`], for rows that may never come.
    pub(super) fn rare_expr(&mut self, id: ExprId) -> Result<Value, Error> {
        if !self.is_worth_deferring(id) {
            return self.expr(id);
        }
        if self.rows >= MANY_ROWS
            && let Some(value) = self.if_light(id)?
        {
            return Ok(value);
        }
        self.spend()?;
        let mut operands = Operands::from_slice(&[self.mask]);
        let mut pass = |value: Value| {
            let parts = [value.node, self.assuming(value.defined)].map(|node| match self.graph.as_constant(node) {
                Some(constant) => Part::Constant(constant),
                None => {
                    operands.push(node);
                    Part::Input(operands.len() - 2)
                }
            });
            Passed { bounds: (value.low, value.high, value.room), parts }
        };
        let free = self.spec.exprs.traits(id).free.iter();
        let variables = free.map(|&var| (var, pass(self.env.get(var).unwrap_or(Value::UNDEFINED)))).collect();
        let known = self.sequences_within(id).into_iter().map(|(part, value)| (part, pass(value))).collect();
        let (rows, nested, is_hypothetical) = (self.rows, self.nested + 1, self.is_hypothetical);
        let postponed = Postponed { expr: id, variables, known, rows, nested, is_hypothetical };
        let node = self.graph.add(Kind::Deferred(postponed.into()), &operands);
        let value = Value::any(node).when(self.graph.add(Kind::HasValue, &[node]));
        self.remember(id, self.mask, value);
        Ok(value)
    }

    /// The parts of an expression that follow a sequence, and whose values are at hand. A sequence may be as long as the image.
    fn sequences_within(&self, id: ExprId) -> Vec<(ExprId, Value)> {
        let (mut found, free) = (Vec::new(), |id| &self.spec.exprs.traits(id).free);
        let Some(&least) = self.sequences.iter().min() else { return found };
        for_each_within(self.spec, vec![id], |part, _| {
            let is_wanted = self.sequences.contains(&part) && free(part).iter().all(|var| free(id).contains(var));
            found.extend(is_wanted.then(|| self.recall(part)).flatten().map(|value| (part, value)));
            part > least
        });
        found
    }

    /// Makes the root take a batch of inputs, and return the values and a mask of those that are defined.
    pub fn resume(&mut self, postponed: &Postponed) -> Result<(), Error> {
        (self.may_defer, self.nested, self.rows) = (postponed.nested < MOST_NESTED, postponed.nested, postponed.rows);
        self.is_hypothetical = postponed.is_hypothetical;
        let receive = |this: &mut Self, &Passed { bounds: (low, high, room), parts }: &Passed| {
            let [node, defined] = parts.map(|part| match part {
                Part::Constant(constant) => this.graph.constant(constant),
                Part::Input(index) => this.input(index).node,
            });
            Value { node, defined, low, high, room }
        };
        for (var, passed) in &postponed.variables {
            let value = receive(self, passed);
            self.env.bind(*var, value);
        }
        for (part, passed) in &postponed.known {
            let value = receive(self, passed);
            self.remember(*part, TRUE, value);
            self.sequences.push(*part);
        }
        self.expr(postponed.expr).map(|value| self.results = vec![value.defined, value.node])
    }
}
