//! Repairs that a constraint spells out. The first that writes something is taken; the next check judges it.

use spec_lang::typed::{Constraint, Mend};

use super::bench::{Bench, Ops};
use crate::Error;
use crate::check::Row;
use crate::probe::Env;

impl<'a> Bench<'a, '_, '_> {
    /// The row's variables over the bytes as they are now, unless earlier repairs have dealt with it.
    pub fn still_violating(&self, constraint: &'a Constraint, row: &Row) -> Result<Option<Env>, Error> {
        let bound = Env::of(constraint.query.bound(), &row.binding);
        let Some(env) = self.eval().rows(&constraint.query.clauses, &bound, 1)?.pop() else { return Ok(None) };
        let holds = constraint.demand.holds().map_or(Ok(false), |holds| self.eval().is((holds, true), &env))?;
        Ok((!holds).then_some(env))
    }

    pub fn first_mend(&mut self, constraint: &'a Constraint, env: &Env) -> Result<Option<(&'a Mend, Ops)>, Error> {
        for mend in &constraint.mends {
            let ops = self.attempt(|bench| bench.execute(&mend.script.body, &mut env.clone()))?;
            if let Some(ops) = ops.filter(|ops| ops.iter().any(|op| op.written().is_some())) {
                return Ok(Some((mend, ops)));
            }
        }
        Ok(None)
    }
}
