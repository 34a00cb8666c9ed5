//! Mends: the repairs that a constraint or a patch spells out.

use super::Lowerer;
use crate::diagnostics::{Failure, Fallible};
use crate::syntax::ast::{self, Demand};
use crate::typed::{Mend, Severity, Span, Statement};

impl Lowerer<'_> {
    /// Refuses mends where they would never be tried, or would keep other repairs from being tried.
    pub(super) fn check_mends(&self, written: &ast::Constraint, span: Span) -> Fallible<()> {
        if written.is_patch && written.severity == Severity::Note {
            return Err(Failure::new(span, "a patch may be `pending`, but not a `note`"));
        }
        let Some(first) = written.mends.first() else {
            return if written.is_patch { Err(Failure::new(span, "a patch needs a `mend`")) } else { Ok(()) };
        };
        let message = match written.demand {
            Demand::External { .. } => {
                "an external constraint takes no `mend` or `discard`, since it says what to store"
            }
            Demand::Unique { fresh: Some(_), .. } => "a constraint with `mend` or `discard` takes no `fresh`",
            _ if !written.fallbacks.is_empty() => "a constraint with `mend` or `discard` takes no `else`",
            _ => return Ok(()),
        };
        self.fail(first.script.description, message)
    }

    pub(super) fn mends(&mut self, written: &ast::Constraint) -> Fallible<Vec<Mend>> {
        let lower = |mend: &ast::Mend| {
            let script = self.script(&mend.script)?;
            if written.is_patch && mend.discards {
                self.fail(mend.script.description, "a patch may not `discard`")
            } else if written.is_patch && takes(&script.body) {
                self.fail(mend.script.description, "a patch may not `take` from a pool")
            } else {
                Ok(Mend { script, discards: mend.discards })
            }
        };
        written.mends.iter().map(lower).collect()
    }
}

fn takes(statements: &[Statement]) -> bool {
    statements.iter().any(|statement| match statement {
        Statement::Take(..) => true,
        Statement::If(_, then, otherwise) => takes(then) || takes(otherwise),
        Statement::For(_, body) => takes(body),
        _ => false,
    })
}
