//! Mends: the repairs that a constraint or a patch spells out.

use super::Lowerer;
use crate::diagnostics::{Failure, Fallible};
use crate::draft::words;
use crate::syntax::ast::{self, Demand, NodeId};
use crate::typed::{Grade, Mend, Moment, Script, Severity, Span, Statement};

impl Lowerer<'_> {
    /// Refuses mends where they would never be tried, or would keep other repairs from being tried.
    pub(super) fn check_mends(&self, written: &ast::Constraint, span: Span) -> Fallible<()> {
        let (is_early, what) = earliness(written);
        if written.is_draft && (is_early || matches!(written.demand, Demand::External { mirror: true, .. })) {
            return Err(Failure::new(span, "only a `constraint`, a `unique` or an `external` can be a draft"));
        } else if written.moment == Moment::Evidence && written.severity != Severity::Error {
            return Err(Failure::new(span, "evidence is never reported, and so has no severity"));
        } else if is_early && written.severity == Severity::Note {
            return Err(Failure::new(span, "a patch may be `pending`, but not a `note`"));
        }
        let Some(first) = written.mends.first() else {
            let needs_one = is_early && equation_of(written).is_none();
            return if needs_one { Err(Failure::new(span, format!("{what} needs a `mend`"))) } else { Ok(()) };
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
        if let Some(equation) = equation_of(written) {
            let description = words("undo the damage that the checksum shows");
            let script = Script { description, grounds: None, body: vec![self.solve(equation)?] };
            return Ok(vec![Mend { script, grade: Grade::Recompute }]);
        }
        let lower = |mend: &ast::Mend| {
            let script = self.script(&mend.script)?;
            let (is_early, what) = earliness(written);
            if is_early && mend.grade > Grade::Recompute {
                self.fail(mend.script.description, format!("{what} may not `rescue` or `discard`"))
            } else if is_early && takes(&script.body) {
                self.fail(mend.script.description, format!("{what} may not `take` from a pool"))
            } else {
                Ok(Mend { script, grade: mend.grade })
            }
        };
        written.mends.iter().map(lower).collect()
    }
}

/// Evidence without a mend is a checksum to solve.
fn equation_of(written: &ast::Constraint) -> Option<NodeId> {
    match written.demand {
        Demand::Holds(body) if written.moment == Moment::Evidence && written.mends.is_empty() => Some(body),
        _ => None,
    }
}

fn takes(statements: &[Statement]) -> bool {
    Statement::within(statements).any(|it| matches!(it, Statement::Take(..)))
}

/// Whether it is mended before the first round, and what to call it then.
fn earliness(written: &ast::Constraint) -> (bool, &'static str) {
    (written.moment != Moment::Check, if written.moment == Moment::Evidence { "evidence" } else { "a patch" })
}
