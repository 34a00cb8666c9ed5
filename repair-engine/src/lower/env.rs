//! The values of variables, and of the expressions that have been lowered under them.

use foldhash::HashMap;
use spec_lang::typed::{ExprId, VarId};

use super::graph::{NodeId, ScopeId};
use super::value::Value;

/// Stands for a binding and all those before it. Queries that start alike get the same ones.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Stamp(u32);

#[derive(Default)]
pub struct Env {
    pub(super) vars: Vec<(VarId, Value, Stamp)>,
    stamps: HashMap<(Stamp, VarId, Value), Stamp>,
    /// By expression, mask and variables: the value, and the scope whose facts it may rest on.
    pub(super) memo: HashMap<(ExprId, NodeId, Stamp), (Value, ScopeId)>,
    /// The keys of those that end with their branch.
    pub(super) passing: Vec<(ExprId, NodeId, Stamp)>,
}

impl Env {
    pub fn get(&self, var: VarId) -> Option<Value> {
        self.vars.iter().rev().find(|bound| bound.0 == var).map(|bound| bound.1)
    }

    pub fn bind(&mut self, var: VarId, value: Value) {
        let (before, next) = (self.vars.last().map_or(Stamp(0), |last| last.2), Stamp(self.stamps.len() as u32 + 1));
        self.vars.push((var, value, *self.stamps.entry((before, var, value)).or_insert(next)));
    }

    /// What settles the values of all these variables.
    pub(super) fn stamp(&self, vars: &[VarId]) -> Stamp {
        self.vars.iter().rev().find(|bound| vars.contains(&bound.0)).map_or(Stamp(0), |bound| bound.2)
    }
}
