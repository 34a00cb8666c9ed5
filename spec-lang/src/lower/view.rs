//! Views. A query that uses some is lowered once for each choice of their alternatives, whose clauses are
//! spliced into it.

use super::Lowerer;
use super::binders::Binders;
use super::function::ParameterType;
use super::value::{Kind, Value};
use crate::diagnostics::{Failure, Fallible};
use crate::limits::MAX_EXPANSIONS;
use crate::syntax::ast::{Call, Name, NodeId, View};
use crate::typed::{Clause, Expr, Query, Span};

/// What the names of a view's columns stand for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Columns {
    /// The expressions of the head, like the arguments of a function.
    Inlined,
    /// Variables, which later writes do not change.
    Captured,
}

/// The alternative that each use of a view takes, in the order in which a query meets them.
pub struct Choices {
    columns: Columns,
    made: Vec<Choice>,
    /// How many uses this expansion has met.
    met: usize,
    pub binders: Binders,
}

struct Choice {
    alternative: usize,
    alternatives: usize,
    /// Those of the first alternative, once it has been lowered.
    kinds: Vec<Kind>,
}

impl Choices {
    pub fn new(columns: Columns, binders: Binders) -> Self {
        Self { columns, made: Vec::new(), met: 0, binders }
    }

    /// Whether another expansion follows this one.
    pub fn has_others(&self) -> bool {
        self.made.iter().any(|choice| choice.alternative + 1 < choice.alternatives)
    }

    /// The position of the choice for the next use of a view.
    fn meet(&mut self, alternatives: usize) -> usize {
        if self.met == self.made.len() {
            self.made.push(Choice { alternative: 0, alternatives, kinds: Vec::new() });
        }
        self.met += 1;
        self.met - 1
    }

    /// Counts like an odometer. The choices after the one that moves are dropped, since other views may follow it.
    fn advance(&mut self) -> bool {
        self.met = 0;
        if let Binders::Shared(count) = &mut self.binders {
            *count = 0;
        }
        while self.made.pop_if(|choice| choice.alternative + 1 == choice.alternatives).is_some() {}
        self.made.last_mut().map(|choice| choice.alternative += 1).is_some()
    }
}

impl<'a> Lowerer<'a> {
    /// Runs `lower` for each query that the clauses stand for, with its variables in scope. There is at least one.
    pub(super) fn expansions<T>(
        &mut self,
        nodes: &[NodeId],
        lower: impl FnMut(&mut Self, Query) -> Fallible<T>,
    ) -> Fallible<Vec<T>> {
        self.expand(nodes, Choices::new(Columns::Inlined, Binders::Fresh), lower)
    }

    /// Like [`Self::expansions`], for a rule or a constraint.
    pub(super) fn shared_expansions<T>(
        &mut self,
        nodes: &[NodeId],
        lower: impl FnMut(&mut Self, Query) -> Fallible<T>,
    ) -> Fallible<Vec<T>> {
        self.expand(nodes, Choices::new(Columns::Inlined, Binders::Shared(0)), lower)
    }

    /// Like [`Self::expansions`], for a loop whose body writes.
    pub(super) fn captured_expansions<T>(
        &mut self,
        nodes: &[NodeId],
        lower: impl FnMut(&mut Self, Query) -> Fallible<T>,
    ) -> Fallible<Vec<T>> {
        self.expand(nodes, Choices::new(Columns::Captured, Binders::Fresh), lower)
    }

    fn expand<T>(
        &mut self,
        nodes: &[NodeId],
        choices: Choices,
        mut lower: impl FnMut(&mut Self, Query) -> Fallible<T>,
    ) -> Fallible<Vec<T>> {
        let span = nodes.first().map_or(self.ast.start(), |&first| self.ast[first].span);
        self.for_each_choice(span, choices, |this, choices| {
            let mut clauses = Vec::with_capacity(nodes.len());
            this.clauses(nodes, choices, &mut clauses)?;
            lower(this, Query { clauses })
        })
    }

    fn for_each_choice<T>(
        &mut self,
        span: Span,
        mut choices: Choices,
        mut lower: impl FnMut(&mut Self, &mut Choices) -> Fallible<T>,
    ) -> Fallible<Vec<T>> {
        let mut results = Vec::new();
        while results.len() < MAX_EXPANSIONS {
            results.push(self.scoped(|this| lower(this, &mut choices))?);
            if !choices.advance() {
                return Ok(results);
            }
        }
        let message = format!("the views here have more than {MAX_EXPANSIONS} combinations of alternatives");
        Err(Failure::new(span, message).help("put the rows of one into a relation with a rule, and use that"))
    }

    /// `left in view(arguments)`.
    pub(super) fn view_clause(
        &mut self,
        left: NodeId,
        source: NodeId,
        (name, view, call): (Name, &'a View, &Call),
        choices: &mut Choices,
        clauses: &mut Vec<Clause>,
    ) -> Fallible<()> {
        self.definition(name)?;
        let arguments = self.argument_values(source, name, &view.parameters, call)?;
        // Only the user's own names outlive a write.
        let columns = std::mem::replace(&mut choices.columns, Columns::Inlined);
        let row = self.splice(name, view, &arguments, choices, clauses)?;
        choices.columns = columns;
        for (part, value) in self.columns_of(left, row.len(), source)?.into_iter().zip(row) {
            let Some(name) = self.binder(part)? else { continue };
            let value = if columns == Columns::Captured { self.capture_column(name, value, clauses)? } else { value };
            self.bind(name, value)?;
        }
        Ok(())
    }

    fn capture_column(&mut self, name: Name, value: Value, clauses: &mut Vec<Clause>) -> Fallible<Value> {
        if matches!(value, Value::Scalar(_, expr) if matches!(self.draft.exprs[expr], Expr::Int(_) | Expr::Var(_))) {
            return Ok(value);
        }
        let mut named = Vec::new();
        let captured = self.capture(name, value, |var, expr| named.push((var, expr)))?;
        self.elements.extend(named.iter().copied());
        clauses.extend(named.into_iter().map(|(var, expr)| Clause::Let(var, expr)));
        Ok(captured)
    }

    /// Adds the clauses of the chosen alternative, and gives its head.
    fn splice(
        &mut self,
        name: Name,
        view: &View,
        arguments: &[Value],
        choices: &mut Choices,
        clauses: &mut Vec<Clause>,
    ) -> Fallible<Vec<Value>> {
        let position = choices.meet(view.body.len());
        let alternative = &view.body[choices.made[position].alternative];
        self.inside(name, |this| {
            this.bind_parameters(&view.parameters, arguments)?;
            this.clauses(&alternative.clauses, choices, clauses)?;
            let (head, kinds) = (this.value(alternative.head)?, &mut choices.made[position].kinds);
            if kinds.is_empty() {
                for part in this.parts_of(head) {
                    kinds.push(this.as_scalar(part, alternative.head)?.0);
                }
            }
            let (parts, nodes) =
                (this.as_parts(head, kinds.len(), alternative.head)?, this.ast.parts(alternative.head));
            let node = |index: usize| nodes.get(index).copied().unwrap_or(nodes[0]);
            (0..parts.len()).map(|index| this.view_column(parts[index], kinds[index], node(index))).collect()
        })
    }

    /// The arguments of a record's type may read the variables of one expansion, so only its struct must agree.
    fn view_column(&mut self, value: Value, kind: Kind, node: NodeId) -> Fallible<Value> {
        match kind {
            Kind::Record(layout) if !self.struct_of(layout).0.parameters.is_empty() => {
                self.pass(value, ParameterType::AnyRecord(self.struct_of(layout).0.name), node)
            }
            _ => Ok(Value::Scalar(kind, self.coerce(value, kind, node)?)),
        }
    }

    pub(super) fn check_view(&mut self, view: &View) -> Fallible<()> {
        let arguments = self.stand_ins(view.name, &view.parameters)?;
        let splice =
            |this: &mut Self, choices: &mut _| this.splice(view.name, view, &arguments, choices, &mut Vec::new());
        self.for_each_choice(view.name.span, Choices::new(Columns::Inlined, Binders::Fresh), splice).map(drop)
    }
}
