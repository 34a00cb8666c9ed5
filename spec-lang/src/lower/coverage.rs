//! Where a spec's word ends: other formats, files beside the image, what it leaves unchecked, and its parts.

use super::Lowerer;
use crate::diagnostics::Fallible;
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

    pub(super) fn beside(&mut self, suffix_node: NodeId, message: NodeId, condition: Option<NodeId>) -> Fallible<()> {
        let (suffix, message) = (plain_string(self.ast, suffix_node)?, plain_string(self.ast, message)?);
        if suffix.is_empty() || suffix.contains('/') {
            return self.fail(suffix_node, "expected the end of a file's name, such as \"-wal\"");
        }
        let condition = condition.map(|node| self.early_condition(node, "`beside`")).transpose()?;
        self.draft.spec.beside.push(Beside { suffix, message, condition });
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
