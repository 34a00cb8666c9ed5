//! Loops that give a value: quantifiers, sums, extremes and folds.

use super::Lowerer;
use super::value::{Kind, Value};
use crate::diagnostics::Fallible;
use crate::syntax::ast::{Call, Infix, Name, NodeId, Syntax};
use crate::typed::{Aggregate, BinaryOp, Clause, Expr, ExprId, Fold, Query};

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
        let acc: Vec<_> = kinds.iter().map(|_| self.draft.new_var(self.ast.word(running))).collect();
        let index = self.draft.new_var("");
        let position = self.exprs().var(index);
        let (count, element) = self.nth(&items, position, source)?;

        // A part that a step makes a `u64` is one from the start, which may make others so.
        let next = loop {
            let parts =
                kinds.iter().zip(&acc).map(|(&kind, &var)| Value::Scalar(kind, self.exprs().var(var))).collect();
            let before = self.tuple_of(parts);
            let after = self.scoped(|this| {
                this.bind(running, before)?;
                item.map_or(Ok(()), |item| this.bind(item, element))?;
                this.value(body_node)
            })?;
            let (next, mut settled) = (self.as_parts(after, acc.len(), body_node)?, true);
            for ((kind, first), &part) in kinds.iter_mut().zip(&mut init).zip(&next) {
                if let (Kind::Int, Value::Scalar(Kind::Wide, _)) = (*kind, part) {
                    *first = self.coerce(Value::int(*first), Kind::Wide, init_node)?;
                    (*kind, settled) = (Kind::Wide, false);
                }
            }
            if settled {
                break next;
            }
        };
        let body = next.into_iter().zip(&kinds).map(|(part, &kind)| self.coerce(part, kind, body_node));
        let body = body.collect::<Fallible<_>>()?;
        let (fold, mut results) = (Fold { acc, index, count, init, body, pick: 0 }, Vec::new());
        for (pick, &kind) in kinds.iter().enumerate() {
            // Each result holds a copy of every part.
            self.exprs().spend(kinds.len());
            self.draft.exprs.within_limits(self.ast[init_node].span)?;
            results.push(Value::Scalar(kind, self.exprs().add(Expr::Fold(Fold { pick, ..fold.clone() }.into()))));
        }
        Ok(self.tuple_of(results))
    }
}
