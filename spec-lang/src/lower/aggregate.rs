//! Loops that give a value: quantifiers, sums, extremes and folds.

use super::Lowerer;
use super::value::{Kind, Value};
use crate::diagnostics::Fallible;
use crate::syntax::ast::{Call, Infix, Name, NodeId, Syntax};
use crate::typed::{Aggregate, BinaryOp, Clause, Expr, ExprId, Query, Source};

impl Lowerer<'_> {
    /// One aggregate for each expansion of the clauses, and their combination.
    pub(super) fn aggregate(&mut self, function: &str, call: &Call) -> Fallible<Value> {
        let parts = self.expansions(&call.arguments, |this, query| this.aggregate_rows(function, call, query))?;
        let (kind, node) = (parts[0].0, call.result.unwrap_or(call.callee));
        let coerce = |(found, part)| self.coerce(Value::Scalar(found, part), kind, node);
        let parts: Vec<_> = parts.into_iter().map(coerce).collect::<Fallible<_>>()?;
        let combined = match function {
            "min" | "max" => self.extreme_of(&parts, function == "min"),
            "count" | "sum" => self.exprs().balanced(BinaryOp::WrappingAdd, &parts),
            _ => self.exprs().balanced(BinaryOp::Or, &parts),
        };
        Ok(Value::Scalar(kind, if function == "all" { self.exprs().not(combined) } else { combined }))
    }

    /// For `all`, this is whether some row fails.
    fn aggregate_rows(&mut self, function: &str, call: &Call, query: Query) -> Fallible<(Kind, ExprId)> {
        let (aggregate, (kind, value)) = match (function, call.result) {
            ("exists", None) => (Aggregate::Exists, (Kind::Bool, self.exprs().int(1))),
            (_, None) => (Aggregate::Sum, (Kind::Int, self.exprs().int(1))),
            ("count", Some(result)) => {
                return Err(self.failure(result, "`count` takes no `=>`").help("make the condition a clause"));
            }
            ("exists" | "all", Some(result)) => (Aggregate::Exists, (Kind::Bool, self.bool(result)?)),
            ("sum", Some(result)) => (Aggregate::Sum, (Kind::Int, self.int(result)?)),
            (_, Some(result)) => {
                let aggregate = if function == "min" { Aggregate::Min } else { Aggregate::Max };
                match self.value(result)? {
                    Value::Scalar(kind @ Kind::Record(_), record) => (aggregate, (kind, record)),
                    other => (aggregate, (Kind::Int, self.coerce(other, Kind::Int, result)?)),
                }
            }
        };
        self.check_escape(kind, call.callee, &query.variables().collect::<Vec<_>>())?;
        let value = if function == "all" { self.exprs().not(value) } else { value };
        Ok((kind, self.exprs().add(Expr::Aggregate(aggregate, query, value))))
    }

    /// The least or greatest of those parts that are defined.
    fn extreme_of(&mut self, parts: &[ExprId], least: bool) -> ExprId {
        if let [only] = *parts {
            return only;
        }
        let (left, right) = parts.split_at(parts.len() / 2);
        // An expression is evaluated anew in each branch that holds it, so the halves get names in a query of one row.
        let mut query = Query::default();
        let [left, right] = [left, right].map(|half| {
            let (value, var) = (self.extreme_of(half, least), self.draft.new_var(""));
            query.clauses.push(Clause::Let(var, value));
            self.exprs().var(var)
        });
        let exprs = self.exprs();
        let (low, high) = if least { (right, left) } else { (left, right) };
        let (has_left, has_right) = (exprs.defined(left), exprs.defined(right));
        let beats = exprs.binary(BinaryOp::Lt, low, high);
        let right_wins = exprs.binary(BinaryOp::And, has_right, beats);
        let better = exprs.select(right_wins, right, left);
        let extreme = exprs.select(has_left, better, right);
        exprs.add(Expr::Aggregate(if least { Aggregate::Min } else { Aggregate::Max }, query, extreme))
    }

    pub(super) fn fold(&mut self, node: NodeId, call: &Call) -> Fallible<Value> {
        if let (&[start, step], Some(body)) = (call.arguments.as_slice(), call.result)
            && let Syntax::Initial(running, init) = self.ast[start].syntax
            && let Syntax::Infix(Infix::In, item, source) = self.ast[step].syntax
            && matches!(self.ast[item].syntax, Syntax::Name(_) | Syntax::Wildcard)
        {
            return self.fold_parts((running, init), (self.ast.as_name(item), source), body);
        }
        self.fail(node, "`fold` is written `fold(a = first, x in source => next)`")
    }

    fn fold_parts(
        &mut self,
        (running, init_node): (Name, NodeId),
        (item, source): (Option<Name>, NodeId),
        body_node: NodeId,
    ) -> Fallible<Value> {
        let first = self.value(init_node)?;
        let parts = self.parts_of(first).into_iter().map(|part| self.as_scalar(part, init_node));
        let (mut kinds, mut init): (Vec<_>, Vec<_>) = parts.collect::<Fallible<_>>()?;
        let items = self.collection(source)?;

        // A part that a step makes a `u64` is one from the start, which may make others so.
        loop {
            let mut widened = Vec::new();
            let results = self.fold_elements(&items, source, init.clone(), &mut |this, before, element| {
                let before =
                    this.tuple_of(kinds.iter().zip(before).map(|(&kind, &it)| Value::Scalar(kind, it)).collect());
                let after = this.scoped(|this| {
                    this.bind(running, before)?;
                    item.map_or(Ok(()), |item| this.bind(item, element))?;
                    this.value(body_node)
                })?;
                let next = this.as_parts(after, kinds.len(), body_node)?;
                let widens = |&at: &usize| matches!((kinds[at], next[at]), (Kind::Int, Value::Scalar(Kind::Wide, _)));
                widened.extend((0..kinds.len()).filter(widens));
                next.into_iter().zip(&kinds).map(|(part, &kind)| this.coerce(part, kind, body_node)).collect()
            })?;
            self.draft.exprs.within_limits(self.ast[init_node].span)?;
            if widened.is_empty() {
                return Ok(
                    self.tuple_of(kinds.iter().zip(results).map(|(&kind, it)| Value::Scalar(kind, it)).collect())
                );
            }
            for at in widened {
                (kinds[at], init[at]) = (Kind::Wide, self.coerce(Value::int(init[at]), Kind::Wide, init_node)?);
            }
        }
    }

    /// `first(clauses => value)` and `last`: the value in the row whose loop variable is least, or greatest.
    pub(super) fn first_row(
        &mut self,
        node: NodeId,
        clauses: &[NodeId],
        result: NodeId,
        least: bool,
    ) -> Fallible<Value> {
        let aggregate = if least { Aggregate::Min } else { Aggregate::Max };
        let searched = self.scoped(|this| this.query(clauses))?;
        let loops = Vec::from_iter(searched.clauses.iter().enumerate().filter(|it| matches!(it.1, Clause::For(..))));
        let (at, is_walk) = match loops[..] {
            [(at, Clause::For(_, Source::Walk(..)))] => (at, true),
            [(at, clause)] if clause.bound().count() == 1 => (at, false),
            _ => return self.fail(node, "`first` and `last` take one loop with one variable, or one over a walk"),
        };
        let variable = |query: &Query| query.bound().next().expect("a loop binds");
        let position = self.exprs().var(variable(&searched));
        let position = self.exprs().add(Expr::Aggregate(aggregate, searched, position));
        // Each part of a tuple is looked up by a query of its own, since no two may bind one variable.
        let (mut parts, mut count) = (Vec::new(), 1);
        while parts.len() < count {
            let (mut query, value) = self.scoped(|this| Ok((this.query(clauses)?, this.value(result)?)))?;
            let (var, inner, all) = (variable(&query), Vec::from_iter(query.variables()), self.parts_of(value));
            let row = self.exprs().var(var);
            if is_walk {
                let wanted = self.draft.new_var("");
                let chosen = self.exprs().var(wanted);
                query.clauses.insert(at + 1, Clause::Filter(self.exprs().binary(BinaryOp::Eq, row, chosen)));
                query.clauses.insert(0, Clause::Let(wanted, position));
            } else {
                query.clauses.splice(at..=at, [Clause::Let(var, position), Clause::Filter(self.exprs().defined(row))]);
            }
            let (kind, value) = self.as_scalar(all[parts.len()], result)?;
            self.check_escape(kind, node, &inner)?;
            let found = Expr::Aggregate(aggregate, query, value);
            parts.push(Value::Scalar(kind, if value == row { position } else { self.exprs().add(found) }));
            count = all.len();
        }
        Ok(self.tuple_of(parts))
    }
}
