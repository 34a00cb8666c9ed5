//! Where a spec's word ends: other formats, files beside the image, what it leaves unchecked, and its parts.

use super::Lowerer;
use crate::diagnostics::{Failure, Fallible};
use crate::syntax::ast::{self, NodeId};
use crate::syntax::plain_string;
use crate::typed::{Advice, Beside, Foreign, Part, Unchecked};

impl Lowerer<'_> {
    pub(super) fn foreign(&mut self, name: NodeId, advice: Option<NodeId>, signature: NodeId) -> Fallible<()> {
        let (name, signature) = (plain_string(self.ast, name)?, self.early_condition(signature, "a signature")?);
        let advice = advice.map(|advice| plain_string(self.ast, advice)).transpose()?;
        self.draft.spec.foreign.push(Foreign { name, advice, signature });
        Ok(())
    }

    pub(super) fn beside(&mut self, beside: &ast::Beside) -> Fallible<()> {
        let ending = |node| match plain_string(self.ast, node)? {
            text if text.is_empty() || text.contains('/') => {
                self.fail(node, "expected the end of a file's name, such as \"-wal\"")
            }
            text => Ok(text),
        };
        let (suffix, replaced) = (ending(beside.suffix)?, beside.replaced.map(ending).transpose()?.unwrap_or_default());
        if let Some(state) = beside.state.filter(|state| self.ast.word(*state) != "locked") {
            return Err(Failure::new(state.span, "expected `locked`; a condition on the file's bytes follows a `:`"));
        }
        let (message, is_lock) = (plain_string(self.ast, beside.message)?, beside.state.is_some());
        let condition = beside.condition.map(|node| self.early_condition(node, "`beside`")).transpose()?;
        self.draft.spec.beside.push(Beside { suffix, replaced, message, condition, is_lock });
        Ok(())
    }

    pub(super) fn unchecked(&mut self, message: NodeId, when: Option<NodeId>) -> Fallible<()> {
        let (message, when) = (self.text(message)?, when.map(|when| self.bool(when)).transpose()?);
        self.draft.spec.unchecked.push(Unchecked { message, when });
        Ok(())
    }

    pub(super) fn advice(&mut self, message: NodeId, when: Option<NodeId>) -> Fallible<()> {
        let (message, when) = (self.text(message)?, when.map(|when| self.bool(when)).transpose()?);
        self.draft.spec.advice.push(Advice { message, when });
        Ok(())
    }

    pub(super) fn part(&mut self, part: &ast::Part) -> Fallible<()> {
        let parts = self.expansions(&part.clauses, |this, query| {
            let (name, number) = (this.text(part.name)?, this.int(part.number)?);
            Ok(Part { query, name, number, start: this.int(part.start)?, size: this.int(part.size)? })
        })?;
        self.draft.spec.parts.extend(parts);
        Ok(())
    }
}
