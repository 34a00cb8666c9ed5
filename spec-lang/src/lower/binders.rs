//! The variables that clauses bind. Rules and constraints that bind a name in the same way share the variable,
//! and with it every expression over it, so that the engine works each out once for all of them.

use super::Lowerer;
use crate::typed::{ExprId, Source, VarId};

/// The variables of one query.
#[derive(Clone, Copy)]
pub enum Binders {
    /// It may lie inside another use of itself, so they are its own.
    Fresh,
    /// It belongs to a rule or a constraint, and has so many so far.
    Shared(usize),
}

/// What gives a variable its values.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Origin {
    Column(Source, usize),
    Cursor(ExprId, ExprId),
    Value(ExprId),
    /// In a list or an array.
    Position,
    /// At that position, and whether it is stored there.
    Element(ExprId, bool),
}

impl Lowerer<'_> {
    pub(super) fn variable(&mut self, binders: &mut Binders, name: &str, origin: Origin) -> VarId {
        let Binders::Shared(count) = binders else { return self.draft.new_var(name) };
        *count += 1;
        self.draft.exprs.spend(1 + name.len() / 8);
        *self.shared_vars.entry((*count, name.to_owned(), origin)).or_insert_with(|| self.draft.new_var(name))
    }
}
