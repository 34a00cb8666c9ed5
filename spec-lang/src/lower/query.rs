//! Clauses. They are parsed as expressions; a new name to the left of `in` makes one a `for`.

use super::Lowerer;
use super::binders::{Binders, Origin};
use super::collection::Collection;
use super::names::{Definition, Local};
use super::value::{Kind, Value};
use super::view::{Choices, Columns};
use crate::diagnostics::Fallible;
use crate::limits::MAX_CLAUSES;
use crate::syntax::ast::{Call, Infix, Name, NodeId, Syntax};
use crate::typed::{BinaryOp, Clause, ExprId, Pattern, Query, Source, Steps, VarId};

impl<'a> Lowerer<'a> {
    /// Lowers clauses that must be one query, and leaves their variables in scope.
    pub(super) fn query(&mut self, nodes: &[NodeId]) -> Fallible<Query> {
        self.query_with(Binders::Fresh, nodes)
    }

    pub(super) fn query_with(&mut self, binders: Binders, nodes: &[NodeId]) -> Fallible<Query> {
        let (mut clauses, mut choices) = (Vec::with_capacity(nodes.len()), Choices::new(Columns::Inlined, binders));
        for &node in nodes {
            self.clauses(&[node], &mut choices, &mut clauses)?;
            if choices.has_others() {
                let failure = self.failure(node, "a view with several alternatives may not be used here");
                return Err(failure.help("put its rows into a relation with a rule, and use that"));
            }
        }
        Ok(Query { clauses })
    }

    /// Adds clauses to a query, and leaves their variables in scope.
    pub(super) fn clauses(
        &mut self,
        nodes: &[NodeId],
        choices: &mut Choices,
        clauses: &mut Vec<Clause>,
    ) -> Fallible<()> {
        for &node in nodes {
            self.nested(self.ast[node].span, |this| this.clause(node, choices, clauses))?;
            if clauses.len() > MAX_CLAUSES {
                let failure = self.failure(node, format!("a query has at most {MAX_CLAUSES} clauses"));
                return Err(failure.help("a loop over an array counts as two; conditions can be joined with `and`"));
            }
        }
        Ok(())
    }

    fn clause(&mut self, node: NodeId, choices: &mut Choices, clauses: &mut Vec<Clause>) -> Fallible<()> {
        if let Syntax::Infix(Infix::In, left, right) = self.ast[node].syntax
            && let Syntax::Call(call) = &self.ast[right].syntax
            && let Some(name) = self.ast.as_name(call.callee)
        {
            match (self.ast.word(name), call.result, self.declared_as(name.global)) {
                ("steps", Some(_), _) | ("steps", _, None) => {
                    return self.steps((left, right), call, &mut choices.binders, clauses);
                }
                ("records", None, None) if self.binds(left) => {
                    return self.record_rows((left, right), call, &mut choices.binders, clauses);
                }
                (_, _, Some(Definition::View(view))) => {
                    return self.view_clause(left, right, (name, view, call), choices, clauses);
                }
                _ => {}
            }
        }
        match self.ast[node].syntax {
            Syntax::Let(name, definition) => {
                let value = self.value(definition)?;
                let emit = |var, expr| clauses.push(Clause::Let(var, expr));
                let value = self.capture_among((&mut choices.binders, Origin::Value), name, value, emit)?;
                self.bind(name, value)
            }
            Syntax::Infix(Infix::In, left, right) if self.spread(left, right)?.iter().any(|&part| self.binds(part)) => {
                let collection = self.collection(right)?;
                self.for_clause(left, &collection, right, Some(&mut choices.binders), clauses)
            }
            _ => self.bool(node).map(|condition| clauses.push(Clause::Filter(condition))),
        }
    }

    /// `left in steps(cursor in range => next)`.
    fn steps(
        &mut self,
        (left, source): (NodeId, NodeId),
        call: &Call,
        binders: &mut Binders,
        clauses: &mut Vec<Clause>,
    ) -> Fallible<()> {
        if let (&[argument], Some(next_node)) = (call.arguments.as_slice(), call.result)
            && let Syntax::Infix(Infix::In, cursor, range) = self.ast[argument].syntax
            && let Some(cursor) = self.ast.as_name(cursor)
            && let Collection::Range(start, end) = self.collection(range)?
        {
            let var = self.variable(binders, self.ast.word(cursor), Origin::Cursor(start, end));
            let next = self.scoped(|this| this.bind_to(cursor, Kind::Int, var).and_then(|()| this.int(next_node)))?;
            self.without_model(next, next_node, "the next step")?;
            self.binder(left)?;
            let steps = Source::Steps(Steps { start, end, cursor: var, next });
            let (patterns, _) = self.patterns(&[left], &[Kind::Int], Some(binders), &steps)?;
            clauses.push(Clause::For(patterns, steps));
            return Ok(());
        }
        self.fail(source, "`steps` is written `steps(p in start..end => next)`")
    }

    /// The name that a part of a pattern must bind; none for `_`.
    pub(super) fn binder(&self, part: NodeId) -> Fallible<Option<Name>> {
        if self.binds(part) {
            return Ok(self.new_name(part));
        }
        Err(self.failure(part, "expected a new name or `_`").help("compare it in a later clause"))
    }

    fn binds(&self, part: NodeId) -> bool {
        matches!(self.ast[part].syntax, Syntax::Wildcard) || self.new_name(part).is_some()
    }

    fn new_name(&self, part: NodeId) -> Option<Name> {
        self.ast.as_name(part).filter(|&name| self.is_new(name))
    }

    /// `left in source`. New names bind only if there are `binders`; `_` always does.
    pub(super) fn for_clause(
        &mut self,
        left: NodeId,
        collection: &Collection,
        source: NodeId,
        binders: Option<&mut Binders>,
        clauses: &mut Vec<Clause>,
    ) -> Fallible<()> {
        match *collection {
            Collection::Tuples(ref tuples) => {
                let parts = self.columns_of(left, tuples.kinds.len(), source)?;
                let (patterns, filters) =
                    self.patterns(&parts, &tuples.kinds, binders, &Source::Relation(tuples.relation))?;
                clauses.push(Clause::For(tuples.complete(patterns, Pattern::Match), Source::Relation(tuples.relation)));
                clauses.extend(filters);
            }
            Collection::Walk(walk, key) => {
                let parts = self.ast.parts(left);
                if parts.len() > 2 {
                    return self.fail(left, "a walk gives `node` or `(position, node)`");
                }
                let (mut patterns, filters) =
                    self.patterns(&parts, &[Kind::Int; 2], binders, &Source::Walk(walk, key))?;
                if patterns.len() == 1 {
                    patterns.insert(0, Pattern::Bind(self.draft.new_var("")));
                }
                clauses.push(Clause::For(patterns, Source::Walk(walk, key)));
                clauses.extend(filters);
            }
            Collection::Range(start, end) => {
                let parts = self.columns_of(left, 1, source)?;
                let (patterns, _) = self.patterns(&parts, &[Kind::Int], binders, &Source::Range(start, end))?;
                clauses.push(Clause::For(patterns, Source::Range(start, end)));
            }
            Collection::List(_) | Collection::Sequence(_) => {
                self.columns_of(left, 1, source)?;
                self.for_elements(
                    self.ast.as_name(left),
                    collection,
                    source,
                    binders.unwrap_or(&mut Binders::Fresh),
                    clauses,
                )?;
            }
        }
        Ok(())
    }

    /// A loop over the positions, and a name for the element at each.
    fn for_elements(
        &mut self,
        name: Option<Name>,
        collection: &Collection,
        source: NodeId,
        binders: &mut Binders,
        clauses: &mut Vec<Clause>,
    ) -> Fallible<()> {
        let piece;
        let collection = match *collection {
            Collection::Sequence(items @ Value::Stream(_)) => {
                piece = Collection::Sequence(self.by_pieces(items, binders, clauses)?);
                &piece
            }
            _ => collection,
        };
        let is_stored = matches!(collection, Collection::Sequence(items) if !matches!(items, Value::Sequence(_)));
        let index = self.variable(binders, name.map_or("", |name| self.ast.word(name)), Origin::Position);
        let (position, first) = (self.exprs().var(index), self.exprs().int(0));
        let (count, element) = self.nth(collection, position, source)?;
        clauses.push(Clause::For(vec![Pattern::Bind(index)], Source::Range(first, count)));
        let Some(name) = name else { return Ok(()) };
        let mut named = Vec::new();
        let origin = |expr| Origin::Element(expr, is_stored);
        let element = self.capture_among((binders, origin), name, element, |var, expr| named.push((var, expr)))?;
        if is_stored {
            self.defined_vars.extend(named.iter().map(|&(var, _)| var));
            self.elements.extend(named.iter().copied());
        }
        clauses.extend(named.into_iter().map(|(var, expr)| Clause::Let(var, expr)));
        self.bind(name, element)
    }

    /// One pattern a part, and the filters that stand in for those that cannot be matched directly.
    fn patterns(
        &mut self,
        parts: &[NodeId],
        kinds: &[Kind],
        variables: Option<&mut Binders>,
        source: &Source,
    ) -> Fallible<(Vec<Pattern>, Vec<Clause>)> {
        let mut binders: Vec<Option<VarId>> = Vec::with_capacity(parts.len());
        let (may_bind, may_match, mut fresh) =
            (variables.is_some(), matches!(source, Source::Relation(_)), Binders::Fresh);
        let variables = variables.unwrap_or(&mut fresh);
        for (column, (&part, &kind)) in parts.iter().zip(kinds).enumerate() {
            let name = self.new_name(part).filter(|_| may_bind);
            let word = name
                .map(|name| self.ast.word(name))
                .or(matches!(self.ast[part].syntax, Syntax::Wildcard).then_some(""));
            let var = word.map(|word| self.variable(variables, word, Origin::Column(source.clone(), column)));
            name.zip(var).map_or(Ok(()), |(name, var)| self.bind_to(name, kind, var))?;
            binders.push(var);
        }
        self.defined_vars.extend(binders.iter().flatten());
        let (mut patterns, mut filters) = (Vec::with_capacity(parts.len()), Vec::new());
        for ((&part, &kind), &binder) in parts.iter().zip(kinds).zip(&binders) {
            if let Some(var) = binder {
                patterns.push(Pattern::Bind(var));
                continue;
            }
            let wanted = self.typed(part, kind)?;
            if may_match && !self.exprs().free_variables(wanted).iter().any(|&var| binders.contains(&Some(var))) {
                patterns.push(Pattern::Match(wanted));
            } else {
                let var = self.draft.new_var("");
                let found = self.exprs().var(var);
                patterns.push(Pattern::Bind(var));
                filters.push(Clause::Filter(self.exprs().binary(BinaryOp::Eq, found, wanted)));
            }
        }
        Ok((patterns, filters))
    }

    /// The named variables in scope that a message can show.
    pub(super) fn shown_variables(&self) -> Vec<(&'a str, Kind, ExprId)> {
        let shown = self.in_scope().iter().filter_map(|&(symbol, local)| match local {
            Local::Value(Value::Scalar(kind, expr)) => Some((&*self.ast.words[symbol.0 as usize], kind, expr)),
            _ => None,
        });
        shown.collect()
    }
}
