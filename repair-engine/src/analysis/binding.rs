//! Values for the variables of a query.

use smallvec::SmallVec;
use spec_lang::typed::{VarId, Walk};

pub type Tuple = SmallVec<[i64; 4]>;

/// Values of variables, in the order in which they were bound.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Env(pub SmallVec<[(VarId, Option<i64>); 4]>);

impl Env {
    pub fn of(vars: impl IntoIterator<Item = VarId>, values: &[i64]) -> Self {
        Self(vars.into_iter().zip(values).map(|(var, &value)| (var, Some(value))).collect())
    }

    /// What a walk's `step` and `until` read.
    pub fn at_node(walk: &Walk, node: i64, key: Option<i64>) -> Self {
        Self([(walk.node, Some(node))].into_iter().chain(walk.own_key.map(|(var, _)| (var, key))).collect())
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
