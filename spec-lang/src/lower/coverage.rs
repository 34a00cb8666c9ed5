//! Where a spec's word ends: other formats, files beside the image, what it leaves unchecked, and its parts.

use super::Lowerer;
use super::names::Definition;
use crate::diagnostics::{Failure, Fallible};
use crate::syntax::ast::{self, Name, NodeId};
use crate::syntax::plain_string;
use crate::typed::{Advice, Beside, Clause, Foreign, Part, Replay, Source, Unchecked};

impl Lowerer<'_> {
    pub(super) fn foreign(&mut self, name: NodeId, advice: Option<NodeId>, signature: NodeId) -> Fallible<()> {
        let (name, signature) = (plain_string(self.ast, name)?, self.early_condition(signature, "a signature")?);
        let advice = advice.map(|advice| plain_string(self.ast, advice)).transpose()?;
        self.draft.spec.foreign.push(Foreign { name, advice, signature });
        Ok(())
    }

    fn suffix(&self, node: NodeId) -> Fallible<String> {
        let suffix = plain_string(self.ast, node)?;
        if suffix.is_empty() || suffix.contains('/') {
            return self.fail(node, "expected the end of a file's name, such as \"-wal\"");
        }
        Ok(suffix)
    }

    pub(super) fn replay(&mut self, replay: &ast::Replay) -> Fallible<()> {
        let (suffix, size) = (self.suffix(replay.suffix)?, self.int(replay.size)?);
        let option = replay.option.map(|name| self.option_name(name)).transpose()?;
        let replays = self.expansions(&replay.clauses, |this, query| {
            let bytes = this.value(replay.bytes).and_then(|it| this.as_stored(it, replay.bytes))?;
            let at = this.int(replay.at)?;
            let mut read = vec![size, at, bytes.address, bytes.len];
            query.for_each_expr(&mut |expr| read.push(expr));
            let scans_model =
                query.clauses.iter().any(|it| matches!(it, Clause::For(_, Source::Relation(_) | Source::Walk(..))));
            if scans_model || read.iter().any(|&expr| this.draft.exprs.reads(expr).model) {
                return this.fail(replay.suffix, "`replay` may not read sets, relations or walks");
            }
            Ok(Replay { suffix: suffix.clone(), option: option.clone(), size, query, bytes, at })
        })?;
        self.draft.spec.replays.extend(replays);
        Ok(())
    }

    fn option_name(&mut self, name: Name) -> Fallible<String> {
        if !matches!(self.definition(name)?, Some(Definition::Option(_))) {
            return Err(Failure::new(name.span, "expected the name of an `option`"));
        }
        Ok(self.ast.word(name).into())
    }

    pub(super) fn beside(&mut self, beside: &ast::Beside) -> Fallible<()> {
        let ending = |node| self.suffix(node);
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
