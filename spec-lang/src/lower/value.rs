//! What an expression lowers to: its static type, with the typed expressions that give its value.

use super::Lowerer;
use super::binders::{Binders, Origin};
use super::layout::{Layout, LayoutId};
use crate::diagnostics::{Failure, Fallible};
use crate::syntax::ast::{Name, NodeId};
use crate::typed::{BinaryOp, Bytes, Expr, ExprId, FieldId, Place, Stored, VarId};

/// A type whose values are one integer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Int,
    /// A `u64`, whose upper half looks negative.
    Wide,
    Bool,
    Record(LayoutId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    Scalar(Kind, ExprId),
    Stored(Stored),
    /// An index into the lowerer's byte strings.
    Literal(usize),
    Array {
        layout: LayoutId,
        field: FieldId,
        address: ExprId,
    },
    /// An index into the lowerer's texts.
    Text(usize),
    /// An index into the lowerer's tuples, whose parts are scalars or `undefined`.
    Tuple(usize),
    /// An index into the lowerer's streams.
    Stream(usize),
    /// An index into the lowerer's sequences.
    Sequence(usize),
    /// An index into the lowerer's packings.
    Unpacked(usize),
    /// The word `undefined`, which has any type.
    Undefined,
}

impl Value {
    pub fn int(expr: ExprId) -> Self {
        Self::Scalar(Kind::Int, expr)
    }

    pub fn has_elements(self) -> bool {
        matches!(self, Self::Stored(_) | Self::Literal(_) | Self::Array { .. } | Self::Stream(_) | Self::Sequence(_))
    }

    pub fn bool(expr: ExprId) -> Self {
        Self::Scalar(Kind::Bool, expr)
    }
}

/// An integer, and whether it is a `u64`.
#[derive(Clone, Copy)]
pub struct Number {
    pub expr: ExprId,
    pub wide: bool,
}

impl From<Number> for Value {
    fn from(number: Number) -> Self {
        Self::Scalar(if number.wide { Kind::Wide } else { Kind::Int }, number.expr)
    }
}

impl Lowerer<'_> {
    pub(super) fn describe(&self, value: Value) -> String {
        match value {
            Value::Scalar(kind, _) => self.describe_kind(kind),
            Value::Stored(_) | Value::Literal(_) => "bytes".into(),
            Value::Array { .. } => "an array".into(),
            Value::Stream(_) => "a stream".into(),
            Value::Sequence(_) => "a sequence".into(),
            Value::Unpacked(_) => "unpacked bytes".into(),
            Value::Text(_) => "text".into(),
            Value::Tuple(index) => format!("a tuple of {}", self.tuples[index].len()),
            Value::Undefined => "`undefined`".into(),
        }
    }

    pub(super) fn describe_kind(&self, kind: Kind) -> String {
        match kind {
            Kind::Int | Kind::Wide => "a number".into(),
            Kind::Bool => "a bool".into(),
            Kind::Record(layout) => format!("a record of type `{}`", self.struct_name(layout)),
        }
    }

    pub(super) fn mismatch(&self, node: NodeId, wanted: &str, found: Value) -> Failure {
        let described = self.describe(found);
        if described == wanted {
            return self.failure(node, format!("expected {wanted}, found one with other arguments"));
        }
        let failure = self.failure(node, format!("expected {wanted}, found {described}"));
        match (wanted, found) {
            ("a number", Value::Scalar(Kind::Bool, _)) => failure.help("`int(...)` turns a bool into 0 or 1"),
            ("a number", Value::Scalar(Kind::Record(_), _)) => failure.help("`address(...)` gives a record's address"),
            (_, Value::Unpacked(_)) => failure.help("ask for a fact about them, such as `.len`"),
            ("a bool", Value::Scalar(Kind::Int | Kind::Wide, _)) => failure.help("compare it, as in `... != 0`"),
            _ => failure,
        }
    }

    /// The expression for `value` as a `kind`. A number that the other integer type lacks becomes undefined.
    pub(super) fn coerce(&mut self, value: Value, kind: Kind, node: NodeId) -> Fallible<ExprId> {
        match (value, kind) {
            (Value::Undefined, _) => Ok(self.exprs().undefined()),
            (Value::Scalar(found, expr), _) if found == kind => Ok(expr),
            (Value::Scalar(Kind::Record(found), expr), Kind::Record(wanted))
                if self.struct_of(found).0.base.is_some()
                    && self.is_kind_of(found, self.struct_of(wanted).0.name.global) =>
            {
                Ok(expr)
            }
            (Value::Scalar(Kind::Int, expr), Kind::Wide) if self.is_natural(expr) => Ok(expr),
            (Value::Scalar(Kind::Int | Kind::Wide, expr), Kind::Int | Kind::Wide) => {
                Ok(self.narrow(Number { expr, wide: true }))
            }
            _ => Err(self.mismatch(node, &self.describe_kind(kind), value)),
        }
    }

    pub(super) fn narrow(&mut self, number: Number) -> ExprId {
        if !number.wide {
            return number.expr;
        }
        let fits = self.exprs().not_negative(number.expr);
        self.exprs().only_if(fits, number.expr)
    }

    /// Whether an `int` plainly cannot be negative.
    pub(super) fn is_natural(&self, expr: ExprId) -> bool {
        match &self.draft.exprs[expr] {
            Expr::Int(value) => *value >= 0,
            Expr::Load(place) => !place.signed,
            _ => false,
        }
    }

    pub(super) fn typed(&mut self, node: NodeId, kind: Kind) -> Fallible<ExprId> {
        let value = self.value(node)?;
        self.coerce(value, kind, node)
    }

    pub(super) fn int(&mut self, node: NodeId) -> Fallible<ExprId> {
        self.typed(node, Kind::Int)
    }

    pub(super) fn bool(&mut self, node: NodeId) -> Fallible<ExprId> {
        self.typed(node, Kind::Bool)
    }

    pub(super) fn number(&mut self, node: NodeId) -> Fallible<Number> {
        let value = self.value(node)?;
        self.as_number(value, node)
    }

    pub(super) fn as_number(&mut self, value: Value, node: NodeId) -> Fallible<Number> {
        match value {
            Value::Scalar(Kind::Wide, expr) => Ok(Number { expr, wide: true }),
            _ => Ok(Number { expr: self.coerce(value, Kind::Int, node)?, wide: false }),
        }
    }

    pub(super) fn scalar(&mut self, node: NodeId) -> Fallible<(Kind, ExprId)> {
        let value = self.value(node)?;
        self.as_scalar(value, node)
    }

    pub(super) fn as_scalar(&mut self, value: Value, node: NodeId) -> Fallible<(Kind, ExprId)> {
        match value {
            Value::Scalar(kind, expr) => Ok((kind, expr)),
            Value::Undefined => Ok((Kind::Int, self.exprs().undefined())),
            other => Err(self.mismatch(node, "a number, a bool or a record", other)),
        }
    }

    pub(super) fn as_bytes(&mut self, value: Value, node: NodeId) -> Fallible<Bytes> {
        match value {
            Value::Literal(index) => {
                self.draft.exprs.spend(self.literals[index].len() / 4);
                Ok(Bytes::Literal(self.literals[index].clone()))
            }
            Value::Stored(_) | Value::Undefined => self.as_stored(value, node).map(Bytes::Stored),
            _ => Err(self.mismatch(node, "bytes", value)),
        }
    }

    pub(super) fn as_stored(&mut self, value: Value, node: NodeId) -> Fallible<Stored> {
        match value {
            Value::Stored(stored) => Ok(stored),
            Value::Undefined => {
                let undefined = self.exprs().undefined();
                Ok(Stored { field: self.loose_field("bytes"), address: undefined, len: undefined })
            }
            Value::Literal(_) => self.fail(node, "expected bytes that are stored in the image, found a literal"),
            _ => Err(self.mismatch(node, "bytes", value)),
        }
    }

    /// The left side of an assignment.
    pub(super) fn target(&mut self, node: NodeId) -> Fallible<Value> {
        let value = self.value(node)?;
        if let Value::Scalar(kind, expr) = value
            && let Expr::Var(var) = self.draft.exprs[expr]
            && let Some(&element) = self.elements.get(&var)
        {
            return Ok(Value::Scalar(kind, element));
        }
        Ok(value)
    }

    /// The stored number or flag that `value` reads.
    pub(super) fn as_place(&self, value: Value, node: NodeId) -> Fallible<Place> {
        match value {
            Value::Scalar(Kind::Int | Kind::Wide | Kind::Bool, expr) => match &self.draft.exprs[expr] {
                Expr::Load(place) => Ok(place.clone()),
                _ => self.fail(node, "this is not stored in the image, so it cannot be assigned to"),
            },
            _ => self.fail(node, format!("{} cannot be assigned to", self.describe(value))),
        }
    }

    pub(super) fn literal(&mut self, bytes: &[u8]) -> Value {
        self.exprs().spend(bytes.len() / 4);
        Value::Literal(self.literals.get_index_of(bytes).unwrap_or_else(|| self.literals.insert_full(bytes.into()).0))
    }

    /// Whether an address plainly has a value: it is, or is inside, a root or a record that a `for` gave.
    pub(super) fn is_known_address(&self, mut address: ExprId) -> bool {
        loop {
            match self.draft.exprs[address] {
                Expr::Var(var) => return self.defined_vars.contains(&var),
                Expr::Const(constant) => {
                    return self.draft.roots.binary_search_by_key(&constant, |root| root.0).is_ok();
                }
                Expr::Binary(BinaryOp::Add, base, offset) if self.draft.exprs.literal(offset).is_some() => {
                    address = base
                }
                _ => return false,
            }
        }
    }

    /// Replaces each expression that `value` consists of. `replace` also gets a name for that part.
    pub(super) fn map_value(
        &mut self,
        value: Value,
        name: &str,
        replace: &mut dyn FnMut(&mut Self, ExprId, &str) -> Fallible<ExprId>,
    ) -> Fallible<Value> {
        let mut length = |this: &mut Self, len| match this.draft.exprs[len] {
            Expr::Int(_) | Expr::Const(_) | Expr::Var(_) => Ok(len),
            _ => replace(this, len, &format!("len({name})")),
        };
        Ok(match value {
            Value::Scalar(kind, expr) => Value::Scalar(kind, replace(self, expr, name)?),
            Value::Stored(Stored { field, address, len }) => {
                let len = length(self, len)?;
                Value::Stored(Stored { field, address: replace(self, address, name)?, len })
            }
            Value::Array { layout, field, address } => {
                let mut layout = self.layout(layout).clone();
                if let Layout::Array { count, .. } | Layout::Packed { count, .. } = &mut layout {
                    *count = length(self, *count)?;
                }
                Value::Array { layout: self.intern_layout(layout), field, address: replace(self, address, name)? }
            }
            Value::Tuple(index) => {
                let mut parts = self.tuples[index].clone();
                for (position, part) in parts.iter_mut().enumerate() {
                    if let Value::Scalar(_, expr) = part {
                        *expr = replace(self, *expr, &format!("{name}[{position}]"))?;
                    }
                }
                self.tuple_of(parts)
            }
            Value::Stream(index) => {
                let mut stream = self.streams[index].clone();
                if let Some((start, len)) = stream.window {
                    stream.window = Some((length(self, start)?, length(self, len)?));
                }
                for argument in &mut stream.arguments {
                    *argument = self.map_value(*argument, name, replace)?;
                }
                self.stream_value(stream)
            }
            Value::Unpacked(index) => {
                let mut packings = self.packings[index].clone();
                for packing in &mut packings {
                    packing.applies = length(self, packing.applies)?;
                }
                for packing in &mut packings {
                    packing.source = self.map_value(packing.source, name, replace)?;
                }
                self.unpacked_value(packings)
            }
            Value::Literal(_) | Value::Text(_) | Value::Sequence(_) | Value::Undefined => value,
        })
    }

    /// Puts `value` into new variables, whose definitions go to `emit`.
    pub(super) fn capture(&mut self, name: Name, value: Value, emit: impl FnMut(VarId, ExprId)) -> Fallible<Value> {
        self.capture_among((&mut Binders::Fresh, Origin::Value), name, value, emit)
    }

    pub(super) fn capture_among(
        &mut self,
        (binders, origin): (&mut Binders, impl Fn(ExprId) -> Origin),
        name: Name,
        value: Value,
        mut emit: impl FnMut(VarId, ExprId),
    ) -> Fallible<Value> {
        self.map_value(value, self.ast.word(name), &mut |this, expr, name| {
            let var = this.variable(binders, name, origin(expr));
            emit(var, expr);
            let (named, target) = (this.exprs().var(var), this.pointee(expr));
            this.pointees.extend(target.map(|target| (named, target)));
            Ok(named)
        })
    }
}
