//! Constraints, preconditions and signatures.

use super::Lowerer;
use super::binders::Binders;
use super::collection::Collection;
use super::value::{Kind, Value};
use crate::diagnostics::{Failure, Fallible, printable};
use crate::draft::words;
use crate::syntax::ast::{self, Comparison, NodeId, NumberFormat};
use crate::syntax::plain_string;
use crate::typed::{
    Aggregate, BinaryOp, Bytes, Constraint, Demand, Expr, ExprId, Format, Id, KeyPart, Moment, Query, Requirement,
    Span, Text,
};

impl<'a> Lowerer<'a> {
    pub(super) fn constraint(&mut self, written: &'a ast::Constraint, span: Span) -> Fallible<()> {
        let name = self.constraint_name(written, span)?;
        self.check_mends(written, span)?;
        let expand = |this: &mut Self, query| this.expanded_constraint(written, name.clone(), query, span);
        let expansions = match written.demand {
            // Rows of different alternatives would not be compared.
            ast::Demand::Unique { .. } => {
                vec![self.query_with(Binders::Shared(0), &written.clauses).and_then(|query| expand(self, query))?]
            }
            _ => self.shared_expansions(&written.clauses, expand)?,
        };
        self.draft.constraints.push(expansions);
        Ok(())
    }

    fn expanded_constraint(
        &mut self,
        written: &ast::Constraint,
        name: String,
        query: Query,
        span: Span,
    ) -> Fallible<Constraint> {
        let message = written.message.map(|message| self.text(message)).transpose()?;
        let demand = match written.demand {
            ast::Demand::Holds(body) => Demand::Holds(self.bool(body)?),
            ast::Demand::Disjoint(interval) => Demand::Holds(self.overlaps_none(&written.clauses, interval)?),
            ast::Demand::External { place, value, mirror } => self.external(place, value, mirror)?,
            ast::Demand::Unique { key, ref fresh } => {
                let key = self.key(key)?;
                let fresh = fresh.as_ref().map(|(counter, script)| {
                    self.scoped(|this| Ok((this.bind_var(*counter, Kind::Int)?, this.script(script)?)))
                });
                Demand::Unique { key, fresh: fresh.transpose()? }
            }
        };
        let message = message.map_or_else(|| self.default_message(&written.demand), Ok)?;
        let (mut fallbacks, mut refuse, mut advice) = (Vec::new(), false, None);
        for fallback in &written.fallbacks {
            match *fallback {
                ast::Fallback::Refuse => refuse = true,
                ast::Fallback::Advise(text) if written.fallbacks.len() > 1 => {
                    return self.fail(text, "a constraint with `else advise` takes no other `else`");
                }
                ast::Fallback::Advise(text) => advice = Some(self.text(text)?),
                ast::Fallback::Script(ref script) => fallbacks.push(self.script(script)?),
            }
        }
        let is_staged = written.moment == Moment::Check && !demand.is_external();
        Ok(Constraint {
            name,
            message,
            severity: written.severity,
            query,
            demand,
            mends: self.mends(written)?,
            moment: if let Moment::Patch(_) = written.moment {
                Moment::Patch(self.requirements)
            } else {
                written.moment
            },
            stage: if is_staged { self.stages } else { 0 },
            fallbacks,
            refuse,
            advice,
            is_draft: written.is_draft,
            span,
        })
    }

    /// An unnamed constraint is named after its line, and after its file if that is an imported one.
    fn constraint_name(&mut self, written: &ast::Constraint, span: Span) -> Fallible<String> {
        if let Some(name) = written.name {
            let word = self.ast.full_name(name);
            return match self.constraint_names.insert(word.into()) {
                true => Ok(word.into()),
                false => Err(Failure::new(name.span, format!("two constraints are called `{word}`"))),
            };
        }
        let file = &self.ast.files[span.file];
        let stem = std::path::Path::new(&file.name).file_stem().and_then(|stem| stem.to_str()).unwrap_or_default();
        let kind =
            if matches!(written.demand, ast::Demand::External { mirror: true, .. }) { "mirror" } else { "external" };
        self.exprs().spend(span.start as usize / 64);
        let mut name = match span.file.index() {
            0 => format!("{kind}:{}", file.line(span)),
            _ => format!("{kind}:{}:{}", printable(stem), file.line(span)),
        };
        if self.constraint_names.contains(&name) {
            name = format!("{name}#{}", self.constraint_names.len());
        }
        self.constraint_names.insert(name.clone());
        Ok(name)
    }

    fn external(&mut self, place_node: NodeId, value_node: NodeId, mirror: bool) -> Fallible<Demand> {
        let (stored, dictated) = self.both_sides(place_node, value_node)?;
        if let Value::Stored(place) = stored {
            let value = match mirror {
                true => Bytes::Stored(self.as_stored(dictated, value_node)?),
                false => self.as_bytes(dictated, value_node)?,
            };
            self.check_fit(place, &Text::Bytes(value.clone()), value_node)?;
            let holds = self.exprs().add(Expr::BytesEqual(Bytes::Stored(place), value.clone()));
            return Ok(Demand::Copies { holds, place, value, mirror });
        } else if mirror {
            let failure = self.mismatch(place_node, "bytes", stored);
            return Err(failure.help("a mirror copies bytes; `external` stores a number"));
        }
        let (place, value) = self.assignment((stored, place_node), (dictated, value_node))?;
        let holds = self.compare(Comparison::Equal, [(stored, place_node), (dictated, value_node)])?;
        Ok(Demand::Equals { holds, place, value })
    }

    pub(super) fn key(&mut self, node: NodeId) -> Fallible<Vec<KeyPart>> {
        let mut key = Vec::new();
        for node in self.ast.parts(node) {
            match self.value(node)? {
                Value::Scalar(_, expr) => key.push(KeyPart::Int(expr)),
                Value::Stored(stored) => key.push(KeyPart::Bytes(stored)),
                value @ (Value::Stream(_) | Value::Sequence(_) | Value::Array { .. }) => {
                    key.extend(self.digest(value, node)?.into_iter().map(KeyPart::Int));
                }
                other => return Err(self.mismatch(node, "a number, a bool, a record or stored bytes", other)),
            }
        }
        Ok(key)
    }

    fn interval(&mut self, node: NodeId) -> Fallible<(ExprId, ExprId)> {
        let Collection::Range(start, end) = self.collection(node)? else {
            return self.fail(node, "expected a range, such as `start..start + len`");
        };
        Ok((start, end))
    }

    /// Whether the interval of this row meets that of no other. One that is not empty meets itself.
    fn overlaps_none(&mut self, clauses: &[NodeId], interval: NodeId) -> Fallible<ExprId> {
        let (start, end) = self.interval(interval)?;
        let counts = self.framed(|this| {
            this.expansions(clauses, |this, query| {
                let ((other_start, other_end), exprs) = (this.interval(interval)?, this.exprs());
                let (later, earlier) = (exprs.max(start, other_start), exprs.min(end, other_end));
                let meets = exprs.binary(BinaryOp::Lt, later, earlier);
                Ok(exprs.add(Expr::Aggregate(Aggregate::Sum, query, meets)))
            })
        })?;
        let count = self.exprs().balanced(BinaryOp::Add, &counts);
        Ok(self.exprs().with(BinaryOp::Le, count, 1))
    }

    /// Quotes the source, and adds the row: "next[b] is -5, but must be -2 (b = 1)".
    fn default_message(&mut self, demand: &ast::Demand) -> Fallible<Text> {
        let quote = |node| self.ast.quote(node);
        let mut parts = match *demand {
            ast::Demand::Holds(body) => vec![words(format!("{} does not hold", quote(body)))],
            ast::Demand::Disjoint(interval) => vec![words(format!("{} overlaps another", quote(interval)))],
            ast::Demand::Unique { key, .. } => vec![words(format!("{} is not unique", quote(key)))],
            ast::Demand::External { place, value, .. } => {
                let (name, original) = (quote(place), quote(value));
                match self.value(place)? {
                    Value::Stored(_) => vec![words(format!("{name} differs from {original}"))],
                    stored => vec![
                        words(format!("{name} is ")),
                        self.text(place)?,
                        words(", but must be "),
                        self.beside_field(stored, |this| this.text(value))?,
                    ],
                }
            }
        };
        let shown = self.shown_variables();
        for (index, &(name, kind, value)) in shown.iter().enumerate() {
            let link = if let Kind::Record(_) = kind { "at byte" } else { "=" };
            parts.push(words(format!("{}{name} {link} ", if index == 0 { " (" } else { ", " })));
            parts.push(self.show(kind, value, NumberFormat::default()));
        }
        parts.extend((!shown.is_empty()).then(|| words(")")));
        Ok(Text::Concat(parts))
    }

    /// A condition that is evaluated before there is a model.
    pub(super) fn early_condition(&mut self, node: NodeId, what: &str) -> Fallible<ExprId> {
        let condition = self.bool(node)?;
        self.without_model(condition, node, what)
    }

    pub(super) fn requirement(&mut self, message_node: NodeId, condition: NodeId) -> Fallible<()> {
        let (message, holds) = (self.text(message_node)?, self.early_condition(condition, "`require`")?);
        let (mut evaluated, over_model) = self.evaluated_by(&message);
        if over_model || evaluated.iter().any(|&expr| self.draft.exprs.reads(expr).model) {
            return self.fail(message_node, "`require` may not read sets, relations or walks");
        }
        evaluated.push(holds);
        self.draft.requirements.push((Requirement { message, holds }, evaluated));
        Ok(())
    }

    pub(super) fn format(&mut self, name: NodeId, signature: NodeId, fallback: Option<NodeId>) -> Fallible<()> {
        if let Some(first) = &self.draft.spec.format {
            return self.fail(name, format!("a spec has one `format`, and this one is \"{}\" already", first.name));
        }
        let (name, signature) = (plain_string(self.ast, name)?, self.early_condition(signature, "a signature")?);
        let fallback = fallback.map(|node| self.early_condition(node, "a signature")).transpose()?;
        self.draft.spec.format = Some(Format { name, signature, fallback });
        Ok(())
    }
}
