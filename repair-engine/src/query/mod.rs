//! Single questions to the batch evaluator, for reports and repairs.

mod cell;
mod text;

use std::cell::RefCell;
use std::sync::Arc;

use foldhash::HashMap;
use smallvec::SmallVec;
use spec_lang::Spec;
use spec_lang::typed::{Clause, Expr, ExprId, Stored, VarId};

pub use self::cell::Cell;
pub use self::text::Writer;
use crate::Error;
use crate::analysis::{Env, as_var};
use crate::lower::Lowerer;
use crate::machine::{Batch, Collector, Context};
use crate::model::{Key, Model};
use crate::program::Program;

/// Clauses by their address, since they outlive the evaluator; the given variables; the matched expressions.
type QueryKey = (*const Clause, usize, SmallVec<[VarId; 4]>, SmallVec<[ExprId; 2]>, bool);

/// Remembers which programs fit its model.
pub struct Evaluator<'a> {
    model: &'a Model<'a>,
    values: RefCell<HashMap<(ExprId, bool), Arc<Program>>>,
    queries: RefCell<HashMap<QueryKey, Arc<Program>>>,
}

impl<'a> Evaluator<'a> {
    pub fn new(model: &'a Model<'a>) -> Self {
        Self { model, values: RefCell::default(), queries: RefCell::default() }
    }

    /// Asks about the bytes that the model was built from.
    pub fn plain(&self) -> Eval<'_, 'a> {
        Eval { evaluator: self, context: self.model.context() }
    }
}

/// A evaluator, and the bytes and hypothesis that it reads.
#[derive(Clone, Copy)]
pub struct Eval<'e, 'a> {
    pub evaluator: &'e Evaluator<'a>,
    pub context: Context<'e>,
}

impl<'a> Eval<'_, 'a> {
    pub fn spec(self) -> &'a Spec {
        self.evaluator.model.spec
    }

    pub fn model(self) -> &'a Model<'a> {
        self.evaluator.model
    }

    /// Whether `env` has every variable that an expression reads.
    pub fn can_evaluate(self, expr: ExprId, env: &Env) -> bool {
        self.model().spec.exprs.traits(expr).free.iter().all(|&var| env.has(var))
    }

    pub fn value(self, expr: ExprId, env: &Env) -> Result<Option<i64>, Error> {
        match self.spec().exprs[expr] {
            Expr::Int(_) | Expr::Const(_) => return self.model().constant(expr),
            Expr::Var(var) => return Ok(env.get(var)),
            _ => {}
        }
        let (free, is_hypothetical) = (&self.model().spec.exprs.traits(expr).free, self.context.hypothesis.is_some());
        let program = cached(&self.evaluator.values, (expr, is_hypothetical), || {
            self.model().program(Key::Value(expr, is_hypothetical), |lowerer| {
                self.give(lowerer, free.iter().copied());
                lowerer.expr(expr).map(|value| lowerer.emit(0, value.defined, [value.node]))
            })
        })?;
        let mut result = None;
        let inputs: SmallVec<[i64; 8]> = free.iter().flat_map(|&var| input(env.get(var))).collect();
        self.context.run(&program, &inputs, &mut |batch: &Batch| result = Some(batch.column(0)[0]))?;
        Ok(result)
    }

    pub fn is(self, (expr, want): (ExprId, bool), env: &Env) -> Result<bool, Error> {
        Ok(self.value(expr, env)? == Some(want.into()))
    }

    /// The address and the length of a byte string.
    pub fn extent(self, stored: Stored, env: &Env) -> Result<Option<std::ops::Range<u64>>, Error> {
        let (address, len) = (self.value(stored.address, env)?, self.value(stored.len, env)?);
        Ok(address.zip(len).map(|(address, len)| address as u64..(address + len) as u64))
    }

    /// The first `limit` readable rows of some clauses, in ascending order. Variables in `env` keep their values.
    pub fn rows(self, clauses: &'a [Clause], env: &Env, limit: usize) -> Result<Vec<Env>, Error> {
        self.rows_where(clauses, env, &[], limit)
    }

    /// Only the rows where some expressions have the given values.
    pub fn rows_where(
        self,
        clauses: &'a [Clause],
        env: &Env,
        wanted: &[(ExprId, i64)],
        limit: usize,
    ) -> Result<Vec<Env>, Error> {
        let mut env = env.clone();
        for &(expr, value) in wanted {
            if let Some(var) = as_var(self.spec(), expr).filter(|&var| !env.has(var)) {
                env.set(var, Some(value));
            }
        }
        let given = || env.0.iter().map(|(var, _)| *var);
        let fresh: SmallVec<[VarId; 4]> = clauses.iter().flat_map(variables).filter(|&var| !env.has(var)).collect();
        let key: QueryKey = (
            clauses.as_ptr(),
            clauses.len(),
            given().collect(),
            wanted.iter().map(|it| it.0).collect(),
            self.context.hypothesis.is_some(),
        );
        let program = cached(&self.evaluator.queries, key.clone(), || {
            self.model().program(Key::Rows(clauses.into(), key.2, key.3, key.4), |lowerer| {
                self.give(lowerer, given());
                lowerer.clauses(clauses, None, &mut |_, _, _| {})?;
                for (index, &(expr, _)) in wanted.iter().enumerate() {
                    let (value, wanted) = (lowerer.expr(expr)?, lowerer.input(2 * env.0.len() + index));
                    lowerer.require_equal(value, wanted);
                }
                let values: Vec<_> = fresh.iter().filter_map(|&var| lowerer.env.get(var)).collect();
                lowerer.emit(0, lowerer.mask, values.iter().flat_map(|value| [value.node, value.defined]));
                Ok(())
            })
        })?;
        let inputs: SmallVec<[i64; 8]> =
            env.0.iter().flat_map(|(_, value)| input(*value)).chain(wanted.iter().map(|it| it.1)).collect();
        let mut found = Limited { env: &env, fresh: &fresh, limit, rows: Vec::new() };
        match self.context.run(&program, &inputs, &mut found) {
            Err(Error::Cancelled) if found.rows.len() >= limit => {}
            result => result?,
        }
        found.rows.truncate(limit);
        found.rows.sort();
        Ok(found.rows)
    }

    /// Those of `values` that an expression has in some row, over the bytes that the model was built from.
    pub fn among(self, clauses: &[Clause], expr: ExprId, values: &[i64]) -> Result<Vec<i64>, Error> {
        let program = self.model().program(Key::Among(clauses.into(), expr), |lowerer| {
            lowerer.allow_deferring_singly();
            let wanted = lowerer.given(1)[0];
            as_var(self.spec(), expr).inspect(|&var| lowerer.env.bind(var, wanted));
            lowerer.clauses(clauses, None, &mut |_, _, _| {})?;
            lowerer.expr(expr).map(|value| lowerer.require_equal(value, wanted))?;
            lowerer.emit(0, lowerer.mask, [wanted.node]);
            Ok(())
        })?;
        let (context, mut found) = (Context { given: values, ..self.model().context() }, Vec::new());
        context.run(&program, &[], &mut |batch: &Batch| batch.append_to(&mut found)).map(|()| found)
    }

    /// Gives some variables the first inputs, as [`input`] lays them out.
    pub fn give(self, lowerer: &mut Lowerer, inputs: impl Iterator<Item = VarId>) {
        lowerer.is_hypothetical = self.context.hypothesis.is_some() || lowerer.is_tracked();
        lowerer.allow_deferring_singly();
        for (index, var) in inputs.enumerate() {
            let value = lowerer.input(2 * index).when(lowerer.input(2 * index + 1).node);
            lowerer.env.bind(var, value);
        }
    }
}

/// The variables that a clause gives values to.
pub fn variables(clause: &Clause) -> impl Iterator<Item = VarId> {
    clause.bound().chain(if let Clause::Let(var, _) = clause { Some(*var) } else { None })
}

/// A value, and whether it is defined.
pub fn input(value: Option<i64>) -> [i64; 2] {
    [value.unwrap_or(0), value.is_some().into()]
}

pub fn cached<K: std::hash::Hash + Eq>(
    cache: &RefCell<HashMap<K, Arc<Program>>>,
    key: K,
    compile: impl FnOnce() -> Result<Arc<Program>, Error>,
) -> Result<Arc<Program>, Error> {
    if let Some(program) = cache.borrow().get(&key) {
        return Ok(program.clone());
    }
    let program = compile()?;
    cache.borrow_mut().insert(key, program.clone());
    Ok(program)
}

/// Cancels its own run when it has enough rows.
struct Limited<'a> {
    env: &'a Env,
    fresh: &'a [VarId],
    limit: usize,
    rows: Vec<Env>,
}

impl Collector for Limited<'_> {
    fn accept(&mut self, _: usize, batch: &Batch, context: Context) -> Result<(), Error> {
        batch.try_for_each(|row| {
            let value = |index: usize| (batch.column(2 * index + 1)[row] == 1).then(|| batch.column(2 * index)[row]);
            let mut env = self.env.clone();
            env.0.extend(self.fresh.iter().enumerate().map(|(index, &var)| (var, value(index))));
            self.rows.push(env);
            if self.rows.len() >= self.limit { Err(Error::Cancelled) } else { Ok(()) }
        })?;
        context.meter.hold(self.rows.len() * 8)
    }
}
