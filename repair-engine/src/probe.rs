//! Single questions to the batch evaluator, for reports and repairs. Each is compiled once.

use std::cell::RefCell;
use std::rc::Rc;

use foldhash::HashMap;
use smallvec::SmallVec;
use spec_lang::Spec;
use spec_lang::typed::{Clause, Expr, ExprId, Stored, VarId};

use crate::Error;
use crate::analysis::as_var;
use crate::lower::Lowerer;
use crate::machine::program::Program;
use crate::machine::{Batch, Collector, Context};
use crate::model::Model;

/// Values of variables, in the order in which they were bound.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Env(pub SmallVec<[(VarId, Option<i64>); 4]>);

impl Env {
    pub fn of(vars: impl IntoIterator<Item = VarId>, values: &[i64]) -> Self {
        Self(vars.into_iter().zip(values).map(|(var, &value)| (var, Some(value))).collect())
    }

    pub fn has(&self, var: VarId) -> bool {
        self.0.iter().any(|(bound, _)| *bound == var)
    }

    pub fn get(&self, var: VarId) -> Option<i64> {
        self.0.iter().find(|(bound, _)| *bound == var)?.1
    }

    pub fn set(&mut self, var: VarId, value: Option<i64>) {
        match self.0.iter_mut().find(|(bound, _)| *bound == var) {
            Some(entry) => entry.1 = value,
            None => self.0.push((var, value)),
        }
    }

    pub fn with(&self, var: VarId, value: i64) -> Self {
        let mut env = self.clone();
        env.set(var, Some(value));
        env
    }
}

/// Clauses by their address, since they outlive the probe; the given variables; the matched expressions.
type QueryKey = (*const Clause, usize, SmallVec<[VarId; 4]>, SmallVec<[ExprId; 2]>, bool);

pub struct Probe<'a> {
    model: &'a Model<'a>,
    values: RefCell<HashMap<(ExprId, bool), Rc<Program>>>,
    queries: RefCell<HashMap<QueryKey, Rc<Program>>>,
}

impl<'a> Probe<'a> {
    pub fn new(model: &'a Model<'a>) -> Self {
        Self { model, values: RefCell::default(), queries: RefCell::default() }
    }

    /// Asks about the bytes that the model was built from.
    pub fn plain(&self) -> Eval<'_, 'a> {
        Eval { probe: self, context: self.model.context() }
    }
}

/// A probe, and the bytes and draft that it reads.
#[derive(Clone, Copy)]
pub struct Eval<'e, 'a> {
    pub probe: &'e Probe<'a>,
    pub context: Context<'e>,
}

impl<'a> Eval<'_, 'a> {
    pub fn spec(self) -> &'a Spec {
        self.probe.model.spec
    }

    pub fn model(self) -> &'a Model<'a> {
        self.probe.model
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
        let (free, drafting) = (&self.model().spec.exprs.traits(expr).free, self.context.draft.is_some());
        let program = cached(&self.probe.values, (expr, drafting), || {
            let mut lowerer = self.lowerer(free.iter().copied());
            let value = lowerer.expr(expr)?;
            lowerer.emit(0, value.defined, [value.node]);
            lowerer.finish()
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
        let key = (
            clauses.as_ptr(),
            clauses.len(),
            given().collect(),
            wanted.iter().map(|it| it.0).collect(),
            self.context.draft.is_some(),
        );
        let program = cached(&self.probe.queries, key, || {
            let mut lowerer = self.lowerer(given());
            lowerer.clauses(clauses, None, &mut |_, _, _| {})?;
            for (index, &(expr, _)) in wanted.iter().enumerate() {
                let (value, wanted) = (lowerer.expr(expr)?, lowerer.input(2 * env.0.len() + index));
                lowerer.require_equal(value, wanted);
            }
            let values: Vec<_> = fresh.iter().filter_map(|&var| lowerer.env.get(var)).collect();
            lowerer.emit(0, lowerer.mask, values.iter().flat_map(|value| [value.node, value.defined]));
            lowerer.finish()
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

    fn lowerer(self, inputs: impl Iterator<Item = VarId>) -> Lowerer<'a> {
        let mut lowerer = Lowerer::new(self.model(), self.context.draft.is_some());
        for (index, var) in inputs.enumerate() {
            let value = lowerer.input(2 * index).when(lowerer.input(2 * index + 1).node);
            lowerer.env.bind(var, value);
        }
        lowerer
    }
}

/// The variables that a clause gives values to.
pub fn variables(clause: &Clause) -> impl Iterator<Item = VarId> {
    clause.bound().chain(if let Clause::Let(var, _) = clause { Some(*var) } else { None })
}

fn input(value: Option<i64>) -> [i64; 2] {
    [value.unwrap_or(0), value.is_some().into()]
}

pub fn cached<K: std::hash::Hash + Eq>(
    cache: &RefCell<HashMap<K, Rc<Program>>>,
    key: K,
    compile: impl FnOnce() -> Result<Program, Error>,
) -> Result<Rc<Program>, Error> {
    if let Some(program) = cache.borrow().get(&key) {
        return Ok(program.clone());
    }
    let program = Rc::new(compile()?);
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
        context.model.meter.hold(self.rows.len() * 8)
    }
}
