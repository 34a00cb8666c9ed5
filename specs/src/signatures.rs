//! Cuts a spec down to what recognises a format, so that detection need not unpack the rest.

use std::collections::HashMap;

use spec_lang::typed::{Const, ConstId, ExprId, Foreign, Format, Renaming, Spec, VarId};

/// A spec with the same signature, and nothing else but, if `with_rest`, the fallback and the `foreign` declarations.
pub fn only_signatures(whole: &Spec, with_rest: bool) -> Spec {
    let (exprs, vars, consts) = Default::default();
    let mut excerpt = Excerpt { whole, part: Spec::default(), exprs, vars, consts };
    let format = whole.format.as_ref().map(|format| Format {
        name: format.name.clone(),
        signature: excerpt.expr(format.signature),
        fallback: None,
    });
    let foreign = |it: &Foreign| Foreign { signature: excerpt.expr(it.signature), ..it.clone() };
    let foreign = whole.foreign.iter().filter(|_| with_rest).map(foreign).collect();
    // Last, since constants are worked out in order, and only as far as they are needed.
    let fallback = whole.format.as_ref().and_then(|format| format.fallback).filter(|_| with_rest);
    let fallback = fallback.map(|fallback| excerpt.expr(fallback));
    Spec { format: format.map(|format| Format { fallback, ..format }), foreign, ..excerpt.part }
}

struct Excerpt<'a> {
    whole: &'a Spec,
    part: Spec,
    exprs: HashMap<ExprId, ExprId>,
    vars: HashMap<VarId, VarId>,
    consts: HashMap<ConstId, ConstId>,
}

impl Renaming for Excerpt<'_> {
    fn expr(&mut self, id: ExprId) -> ExprId {
        if !self.exprs.contains_key(&id) {
            let expr = self.whole.exprs[id].renamed(self);
            self.exprs.insert(id, self.part.exprs.push(expr));
        }
        self.exprs[&id]
    }

    fn var(&mut self, id: VarId) -> VarId {
        *self.vars.entry(id).or_insert_with(|| self.part.vars.push(self.whole.vars[id].clone()))
    }

    fn constant(&mut self, id: ConstId) -> ConstId {
        if !self.consts.contains_key(&id) {
            let Const { name, value } = self.whole.consts[id].clone();
            let value = self.expr(value);
            self.consts.insert(id, self.part.consts.push(Const { name, value }));
        }
        self.consts[&id]
    }
}
