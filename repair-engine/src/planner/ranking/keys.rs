//! The keys that a unique constraint's rows have, so that a repair can pick a new one.

use foldhash::HashSet;
use spec_lang::typed::{ConstraintId, Demand};

use crate::Error;
use crate::analysis::Env;
use crate::facts::hash;
use crate::machine::{Batch, Collector, Context};
use crate::model::{Key, KeyLayout, Model};
use crate::query::Eval;

pub struct Keys {
    constraint: ConstraintId,
    layout: KeyLayout,
    hashes: HashSet<u64>,
}

impl Keys {
    pub fn of(model: &Model, constraint: ConstraintId) -> Result<Self, Error> {
        Self::collect(model, model.context(), constraint, None)
    }

    /// Whether a row's key, over the bytes as they are now, is defined and was no row's key before.
    pub fn is_unused(&self, eval: Eval, env: &Env) -> Result<bool, Error> {
        let own = Self::collect(eval.model(), eval.context, self.constraint, Some(env))?.hashes;
        Ok(!own.is_empty() && own.is_disjoint(&self.hashes))
    }

    /// Takes in a row's key, over the bytes as they are now.
    pub fn note(&mut self, eval: Eval, env: &Env) -> Result<(), Error> {
        Self::collect(eval.model(), eval.context, self.constraint, Some(env)).map(|own| self.hashes.extend(own.hashes))
    }

    fn collect(model: &Model, context: Context, id: ConstraintId, row: Option<&Env>) -> Result<Self, Error> {
        let constraint = &model.spec.constraints[id];
        let Demand::Unique { key, .. } = &constraint.demand else { unreachable!("only unique constraints have keys") };
        let known = row.iter().flat_map(|env| &env.0).filter_map(|&(var, value)| Some((var, value?)));
        let (vars, inputs): (Vec<_>, Vec<_>) = known.unzip();
        let (program, layout) = model.program_with(Key::Keys(id, row.map(|_| vars.clone())), |lowerer| {
            lowerer.is_hypothetical = row.is_some();
            // As inputs, not constants, so that the key is laid out as it is for every other row.
            lowerer.bind_inputs(vars);
            lowerer.clauses(if row.is_some() { &[] } else { &constraint.query.clauses }, None, &mut |_, _, _| {})?;
            let (layout, nodes, defined) = KeyLayout::lower(lowerer, key)?;
            lowerer.restrict(defined);
            lowerer.emit(0, lowerer.mask, nodes);
            Ok(layout)
        })?;
        let mut keys = Self { constraint: id, layout, hashes: HashSet::default() };
        context.run(&program, &inputs, &mut keys).map(|()| keys)
    }
}

impl Collector for Keys {
    fn accept(&mut self, _: usize, batch: &Batch, context: Context) -> Result<(), Error> {
        let mut key = Vec::new();
        batch.try_for_each(|row| {
            key.clear();
            self.layout.read(context.memory, |index| batch.column(index)[row], &mut key)?;
            self.hashes.insert(hash(key.iter().copied()));
            Ok(())
        })
    }
}
