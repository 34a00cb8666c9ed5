//! Functions and options that the host supplies, and the layouts that it compares with its own types.

use super::Lowerer;
use super::function::ParameterType;
use super::layout::{Layout, LayoutId};
use super::value::{Kind, Value};
use crate::diagnostics::{Failure, Fallible};
use crate::syntax::ast::{Call, Function, Item, Name, NodeId};
use crate::syntax::plain_string;
use crate::typed::{
    Argument, BinaryOp, ByteOrder, Callee, Const, Expr, ExprId, Extern, ExternId, FieldId, Id, Measure, Member,
    Parameter, Record, Shape, Span, Switch,
};

impl Lowerer<'_> {
    pub(super) fn define_option(&mut self, name: Name, purpose: NodeId) -> Fallible<Value> {
        let (name, purpose) = (String::from(self.ast.word(name)), plain_string(self.ast, purpose)?);
        let value = self.exprs().int(0);
        let constant = self.draft.spec.consts.push(Const { name: name.clone(), value });
        self.draft.spec.options.push(Switch { name, purpose, constant });
        Ok(Value::Scalar(Kind::Bool, self.exprs().add(Expr::Const(constant))))
    }

    pub(super) fn reserve_extern(&mut self, function: &Function<NodeId>) -> ExternId {
        self.draft.spec.externs.push(Extern { name: self.ast.full_name(function.name).into(), parameters: Vec::new() })
    }

    /// Settles what the function takes, and gives the kind of its result, which stands in place of a body.
    pub(super) fn extern_signature(&mut self, function: &Function<NodeId>, id: ExternId) -> Fallible<Kind> {
        let types = self.parameter_types(function.name, &function.parameters)?;
        self.signature_of(function.name, |this| {
            let parameter = |(written, wanted): (&crate::syntax::ast::Parameter, _)| match wanted {
                ParameterType::Text => Err(Failure::new(written.name.span, "a host's function cannot take text")),
                ParameterType::Bytes => Ok(Parameter::Bytes),
                ParameterType::Scalar(_) | ParameterType::AnyRecord(_) | ParameterType::Any => Ok(Parameter::Number),
            };
            this.draft.spec.externs[id].parameters =
                function.parameters.iter().zip(types).map(parameter).collect::<Fallible<_>>()?;
            match this.ast.as_name(function.body).map(|name| this.ast.word(name)) {
                Some("int") => Ok(Kind::Int),
                Some("u64") => Ok(Kind::Wide),
                Some("bool") => Ok(Kind::Bool),
                _ => this.fail(function.body, "a host's function gives `int`, `u64` or `bool`"),
            }
        })
    }

    pub(super) fn call_extern(
        &mut self,
        node: NodeId,
        function: &Function<NodeId>,
        id: ExternId,
        call: &Call,
    ) -> Fallible<Value> {
        let kind = self.extern_signature(function, id)?;
        let values = self.argument_values(node, function.name, &function.parameters, call)?;
        let argument = |(value, &node)| match value {
            Value::Scalar(_, number) => Ok(Argument::Number(number)),
            bytes => self.as_stored(bytes, node).map(Argument::Bytes),
        };
        let arguments = values.into_iter().zip(&call.arguments).map(argument).collect::<Fallible<_>>()?;
        let result = self.exprs().add(Expr::Call(Callee::Host(id), arguments));
        Ok(Value::Scalar(kind, if kind == Kind::Bool { self.exprs().with(BinaryOp::Ne, result, 0) } else { result }))
    }

    /// Describes the structs and roots. Only the first `kept` expressions outlive the compiler.
    pub(super) fn export_layouts(&mut self, kept: usize) -> Fallible<()> {
        let varies = self.varying(kept);
        for declaration in &self.ast.declarations {
            let Item::Struct(record) = &declaration.item else { continue };
            if !record.parameters.is_empty() {
                continue;
            }
            let layout = self.intern_layout(Layout::Struct(record.name.global, Vec::new()));
            let (shape, first) = (self.shape(layout, declaration.span)?, self.struct_of(layout).1);
            let mut members = Vec::new();
            for (index, layout, offset) in shape.placed() {
                let (field, offset) = (FieldId::new(first + index), self.measure(offset, &varies));
                members.push(Member { field, offset, shape: self.exported(layout, &varies, declaration.span)? });
            }
            let (name, size) = (self.ast.full_name(record.name).into(), self.measure(shape.size, &varies));
            self.draft.spec.records.push(Record { name, size, members });
        }
        for (field, layout, address) in std::mem::take(&mut self.root_layouts) {
            let shape = self.exported(layout, &varies, self.ast.start())?;
            let offset = self.measure(address, &varies);
            self.draft.spec.roots.push(Member { field, offset, shape });
        }
        Ok(())
    }

    /// For each of the first expressions, whether it depends on stored values.
    fn varying(&self, count: usize) -> Vec<bool> {
        let mut varies = Vec::with_capacity(count);
        for expr in (0..count).map(|index| &self.draft.exprs[ExprId::new(index)]) {
            let mut own = match expr {
                Expr::Const(constant) => varies[self.draft.spec.consts[*constant].value.index()],
                Expr::Call(_, arguments) => arguments.iter().any(|it| matches!(it, Argument::Bytes(_))),
                Expr::Int(_) | Expr::ImageSize | Expr::Binary(..) | Expr::If(..) | Expr::Not(_) => false,
                _ => true,
            };
            expr.for_each_operand(|operand| own |= varies[operand.index()]);
            varies.push(own);
        }
        varies
    }

    fn measure(&self, expr: ExprId, varies: &[bool]) -> Measure {
        match (self.draft.exprs.literal(expr), varies.get(expr.index())) {
            (Some(value), _) => Measure::Fixed(value),
            (None, Some(false)) => Measure::Computed(expr),
            (None, _) => Measure::Varies,
        }
    }

    fn exported(&mut self, layout: LayoutId, varies: &[bool], span: Span) -> Fallible<Shape> {
        Ok(match *self.layout(layout) {
            Layout::Integer(integer) => match integer.target {
                Some(target) => Shape::Pointer(self.ast.words[target.0 as usize].to_string()),
                None => Shape::Integer {
                    bytes: integer.bytes,
                    signed: integer.signed,
                    big_endian: integer.order != ByteOrder::Little,
                },
            },
            Layout::Bytes(len) => Shape::Bytes(self.measure(len, varies)),
            Layout::Array { element, count, .. } => {
                Shape::Array(self.exported(element, varies, span)?.into(), self.measure(count, varies))
            }
            Layout::Packed { stride, count, .. } => {
                let (stride, count) = (self.draft.exprs.literal(stride), self.draft.exprs.literal(count));
                let bits = stride.zip(count).and_then(|(stride, count)| stride.checked_mul(count)?.checked_add(7));
                Shape::Bytes(bits.map_or(Measure::Varies, |bits| Measure::Fixed(bits / 8)))
            }
            Layout::Struct(_, ref arguments) if arguments.is_empty() => Shape::Record(self.struct_name(layout).into()),
            Layout::Struct(..) => {
                let size = self.shape(layout, span)?.size;
                Shape::Bytes(self.measure(size, varies))
            }
        })
    }
}
