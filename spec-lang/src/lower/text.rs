//! Text: templates, the functions that build it, and labels.

use super::Lowerer;
use super::binders::Binders;
use super::function::ParameterType;
use super::names::{Definition, Meaning};
use super::value::{Kind, Value};
use crate::diagnostics::{Failure, Fallible};
use crate::draft::{decimal, words};
use crate::limits::MAX_TEXT_DEPTH;
use crate::syntax::ast::{Call, Function, NodeId, NumberFormat, Parameter, Syntax};
use crate::typed::{BinaryOp, Bytes, ExprId, Label, LabelId, Query, Text};

impl Lowerer<'_> {
    /// Any value that can be shown, as text.
    pub(super) fn text(&mut self, node: NodeId) -> Fallible<Text> {
        match self.ast[node].syntax {
            Syntax::String(ref bytes) => {
                self.exprs().spend(bytes.len() / 4);
                Ok(words(bytes))
            }
            Syntax::Template(ref pieces) => self.concatenation(node, pieces),
            Syntax::Hole(value, None) => self.text(value),
            Syntax::Hole(node, Some(format)) => match self.value(node)? {
                Value::Scalar(Kind::Record(_), address) => Ok(self.show(Kind::Int, address, format)),
                Value::Scalar(Kind::Wide, number) => Ok(self.show(Kind::Wide, number, format)),
                other => self.coerce(other, Kind::Int, node).map(|number| self.show(Kind::Int, number, format)),
            },
            _ => match self.value(node)? {
                Value::Scalar(kind, expr) => match self.show_variant(expr)? {
                    Some(name) => Ok(name),
                    None => Ok(self.show(kind, expr, NumberFormat::default())),
                },
                other => self.as_text(other, node),
            },
        }
    }

    fn concatenation(&mut self, node: NodeId, parts: &[NodeId]) -> Fallible<Text> {
        let text = Text::Concat(parts.iter().map(|&part| self.text(part)).collect::<Fallible<_>>()?);
        self.check_text(&text, node).map(|()| text)
    }

    pub(super) fn show(&mut self, kind: Kind, value: ExprId, NumberFormat { hex, digits }: NumberFormat) -> Text {
        let signed = Text::Number { value, hex, digits };
        match kind {
            Kind::Bool => Text::If(value, words("true").into(), words("false").into()),
            Kind::Wide => {
                // The upper half looks negative, so its last digit is shown apart from the others.
                let (exprs, radix) = (self.exprs(), if hex { 16 } else { 10 });
                let half = exprs.with(BinaryOp::Shr, value, 1);
                let front = exprs.with(BinaryOp::Div, half, radix / 2);
                let rounded = exprs.with(BinaryOp::WrappingMul, front, radix);
                let last = Text::Number { value: exprs.binary(BinaryOp::WrappingSub, value, rounded), hex, digits: 0 };
                let front = Text::Number { value: front, hex, digits: digits.saturating_sub(1) };
                Text::If(exprs.not_negative(value), signed.into(), Text::Concat(vec![front, last]).into())
            }
            Kind::Int | Kind::Record(_) => signed,
        }
    }

    /// Bytes or text, as text.
    pub(super) fn as_text(&mut self, value: Value, node: NodeId) -> Fallible<Text> {
        match value {
            Value::Text(index) => {
                let text = self.texts[index].clone();
                self.check_text(&text, node).map(|()| text)
            }
            Value::Stored(_) | Value::Literal(_) => self.as_bytes(value, node).map(Text::Bytes),
            Value::Stream(index) => {
                let (stream, mut clauses) = (self.streams[index].clone(), Vec::new());
                let piece = self.piece_rows(&stream, &mut Binders::Fresh, &mut clauses)?;
                Ok(Text::Join(Query { clauses }, Text::Bytes(Bytes::Stored(piece)).into()))
            }
            Value::Undefined => Ok(decimal(self.exprs().undefined())),
            _ => Err(self.mismatch(node, "bytes or text", value)),
        }
    }

    pub(super) fn text_value(&mut self, text: Text, node: NodeId) -> Fallible<Value> {
        self.check_text(&text, node)?;
        self.texts.push(text);
        Ok(Value::Text(self.texts.len() - 1))
    }

    /// Text is a tree that is copied wherever it is used, so each copy is paid for.
    fn check_text(&mut self, text: &Text, node: NodeId) -> Fallible<()> {
        let (depth, weight) = measure(text);
        self.exprs().spend(weight);
        if depth > MAX_TEXT_DEPTH {
            return Err(self.failure(node, format!("this text is nested more than {MAX_TEXT_DEPTH} deep")).fatal());
        }
        self.draft.exprs.within_limits(self.ast[node].span)
    }

    pub(super) fn text_function(&mut self, node: NodeId, function: &str, call: &Call) -> Fallible<Value> {
        let text = if function == "cat" {
            self.check_arguments(node, call, call.arguments.len())?;
            self.concatenation(node, &call.arguments)?
        } else {
            let [argument] = self.arguments(node, call)?;
            let value = self.value(argument)?;
            let inner = self.as_text(value, argument)?.into();
            match function {
                "trim" => Text::Trim(inner),
                "lowercase" => Text::Lowercase(inner),
                "utf16" => Text::Utf16(inner),
                _ => Text::ToUtf16(inner),
            }
        };
        self.text_value(text, node)
    }

    pub(super) fn joined_text(&mut self, node: NodeId, clauses: &[NodeId], each: NodeId) -> Fallible<Value> {
        let text = Text::Join(self.query(clauses)?, self.text(each)?.into());
        self.text_value(text, node)
    }

    pub(super) fn reserve_label(&mut self) -> LabelId {
        self.draft.spec.labels.push(Label { params: Vec::new(), text: Text::Concat(Vec::new()) })
    }

    pub(super) fn label_signature(&mut self, label: &Function<NodeId>) -> Fallible<Meaning> {
        self.distinct(label.parameters.iter().map(|parameter| parameter.name), "parameters")?;
        let kinds = label.parameters.iter().map(|parameter| match self.parameter_type(parameter)? {
            ParameterType::Scalar(kind) => Ok(kind),
            _ => Err(Failure::new(parameter.name.span, "a label takes only numbers, bools and records of one type")),
        });
        kinds.collect::<Fallible<_>>().map(Meaning::Label)
    }

    /// A body is lowered apart from its signature, which is all that a call needs, so it may call itself.
    pub(super) fn label_body(&mut self, label: &Function<NodeId>) -> Fallible<()> {
        if let (Some(Definition::Label(_, id)), Meaning::Label(kinds)) =
            (self.definition(label.name)?, self.meaning(label.name)?)
        {
            let bind = |(parameter, &kind): (&Parameter, _)| self.bind_var(parameter.name, kind);
            let params = label.parameters.iter().zip(kinds.iter()).map(bind).collect::<Fallible<_>>()?;
            self.draft.spec.labels[id] = Label { params, text: self.text(label.body)? };
        }
        Ok(())
    }

    /// Every expression that showing `text` may evaluate, and whether a clause of it loops over the model.
    pub(super) fn evaluated_by(&mut self, text: &Text) -> (Vec<ExprId>, bool) {
        let (mut open, mut labels) = (vec![text], foldhash::HashSet::default());
        let (mut found, mut over_model) = (Vec::new(), false);
        while let Some(text) = open.pop() {
            self.draft.exprs.spend(1);
            match text {
                Text::Bytes(Bytes::Literal(_)) => {}
                Text::Bytes(Bytes::Stored(stored)) => found.extend([stored.address, stored.len]),
                Text::Number { value, .. } => found.push(*value),
                Text::Concat(parts) => open.extend(parts),
                Text::If(condition, then, otherwise) => {
                    found.push(*condition);
                    open.extend([&**then, otherwise]);
                }
                Text::Join(query, each) => {
                    query.for_each_expr(&mut |expr| found.push(expr));
                    over_model |= query.loops_over_model();
                    open.push(each);
                }
                Text::Utf16(inner) | Text::ToUtf16(inner) | Text::Trim(inner) | Text::Lowercase(inner) => {
                    open.push(inner)
                }
                Text::Label(label, arguments) => {
                    found.extend(arguments);
                    open.extend(labels.insert(*label).then(|| &self.draft.spec.labels[*label].text));
                }
            }
        }
        (found, over_model)
    }

    /// The least length that `text` can have, and whether it always has that length.
    pub(super) fn text_len(&self, text: &Text) -> (i64, bool) {
        match text {
            Text::Bytes(Bytes::Literal(bytes)) => (bytes.len() as i64, true),
            Text::Bytes(Bytes::Stored(stored)) => {
                self.draft.exprs.literal(stored.len).map_or((0, false), |len| (len, true))
            }
            Text::Number { digits, .. } => (i64::from(*digits).max(1), false),
            Text::Concat(parts) => parts
                .iter()
                .map(|part| self.text_len(part))
                .fold((0, true), |all, part| (all.0.saturating_add(part.0), all.1 && part.1)),
            _ => (0, false),
        }
    }
}

/// The depth of a text, and the work of copying it.
fn measure(text: &Text) -> (usize, usize) {
    let beside = |all: (usize, usize), part: (usize, usize)| (all.0.max(part.0), all.1 + part.1);
    let (depth, weight) = match text {
        Text::Bytes(Bytes::Literal(bytes)) => (0, bytes.len() / 8),
        Text::Bytes(_) | Text::Number { .. } => (0, 0),
        Text::Label(_, arguments) => (0, arguments.len()),
        Text::Concat(parts) => parts.iter().map(measure).fold((0, 0), beside),
        Text::If(_, then, otherwise) => beside(measure(then), measure(otherwise)),
        Text::Join(query, each) => beside(measure(each), (0, 8 * query.clauses.len())),
        Text::Utf16(inner) | Text::ToUtf16(inner) | Text::Trim(inner) | Text::Lowercase(inner) => measure(inner),
    };
    (depth + 1, weight + 4)
}
