//! Parameters, and the inlining of functions.

use super::Lowerer;
use super::layout::Layout;
use super::names::Definition;
use super::value::{Kind, Value};
use crate::diagnostics::Fallible;
use crate::syntax::ast::{Call, Function, HOLE, Name, NodeId, Parameter};

/// What a parameter takes.
#[derive(Clone, Copy)]
pub enum ParameterType {
    Scalar(Kind),
    /// A struct that is named without its arguments takes a record with any.
    AnyRecord(Name),
    Bytes,
    Text,
    /// The hole in an argument of a module.
    Any,
}

impl<'a> Lowerer<'a> {
    pub(super) fn parameter_type(&mut self, parameter: &Parameter) -> Fallible<ParameterType> {
        let Some(node) = parameter.kind else {
            return Ok(if self.is_hole(parameter) { ParameterType::Any } else { ParameterType::Scalar(Kind::Int) });
        };
        if let Some(name) = self.ast.as_name(node) {
            match (self.ast.word(name), self.definition(name)?) {
                (_, Some(Definition::Struct(record, _))) if !record.parameters.is_empty() => {
                    return Ok(ParameterType::AnyRecord(name));
                }
                (_, Some(Definition::Struct(..))) => {}
                ("bool", _) => return Ok(ParameterType::Scalar(Kind::Bool)),
                ("u64", _) => return Ok(ParameterType::Scalar(Kind::Wide)),
                ("bytes", _) => return Ok(ParameterType::Bytes),
                ("text", _) => return Ok(ParameterType::Text),
                _ => {}
            }
        }
        self.framed(|this| this.element_kind(node, &["int", "bool", "u64", "bytes", "text"])).map(ParameterType::Scalar)
    }

    fn is_hole(&self, parameter: &Parameter) -> bool {
        self.ast.word(parameter.name) == HOLE
    }

    /// The types of the parameters of `owner`. A mistake in them belongs to `owner`, not to a call.
    pub(super) fn parameter_types(&mut self, owner: Name, parameters: &[Parameter]) -> Fallible<Vec<ParameterType>> {
        if parameters.is_empty() {
            return Ok(Vec::new());
        }
        self.signature_of(owner, |this| {
            this.distinct(parameters.iter().map(|parameter| parameter.name), "parameters")?;
            parameters.iter().map(|parameter| this.parameter_type(parameter)).collect()
        })
    }

    pub(super) fn argument_values(
        &mut self,
        node: NodeId,
        owner: Name,
        parameters: &[Parameter],
        call: &Call,
    ) -> Fallible<Vec<Value>> {
        let types = self.parameter_types(owner, parameters)?;
        self.check_arguments(node, call, parameters.len())?;
        let mut values = Vec::with_capacity(types.len());
        for (&argument, wanted) in call.arguments.iter().zip(types) {
            let value = self.value(argument)?;
            values.push(self.pass(value, wanted, argument)?);
        }
        Ok(values)
    }

    pub(super) fn pass(&mut self, value: Value, wanted: ParameterType, node: NodeId) -> Fallible<Value> {
        match (wanted, value) {
            (_, Value::Undefined) => self.stand_in(wanted, node),
            (ParameterType::Any, _) => Ok(value),
            // The body is checked anew for each call, so a `u64` can stay one.
            (ParameterType::Scalar(Kind::Int), Value::Scalar(Kind::Wide, _)) => Ok(value),
            (ParameterType::Scalar(kind), _) => Ok(Value::Scalar(kind, self.coerce(value, kind, node)?)),
            (ParameterType::AnyRecord(name), Value::Scalar(Kind::Record(layout), _))
                if self.struct_of(layout).0.name.global == name.global =>
            {
                Ok(value)
            }
            (ParameterType::AnyRecord(name), _) => {
                Err(self.mismatch(node, &format!("a record of type `{}`", self.ast.word(name)), value))
            }
            (ParameterType::Bytes, Value::Stored(_) | Value::Literal(_) | Value::Stream(_) | Value::Sequence(_)) => {
                Ok(value)
            }
            (ParameterType::Bytes, _) => Err(self.mismatch(node, "bytes", value)),
            (ParameterType::Text, _) => self.as_text(value, node).and_then(|text| self.text_value(text, node)),
        }
    }

    /// An undefined value of a type.
    fn stand_in(&mut self, wanted: ParameterType, node: NodeId) -> Fallible<Value> {
        let undefined = self.exprs().undefined();
        match wanted {
            ParameterType::Scalar(kind) => Ok(Value::Scalar(kind, undefined)),
            ParameterType::AnyRecord(name) => {
                let Some(Definition::Struct(record, _)) = self.definition(name)? else {
                    unreachable!("it named a struct")
                };
                let arguments = self.inside(name, |this| this.stand_ins(name, &record.parameters))?;
                Ok(Value::Scalar(Kind::Record(self.intern_layout(Layout::Struct(name.global, arguments))), undefined))
            }
            ParameterType::Any => Ok(Value::Undefined),
            ParameterType::Bytes => self.as_stored(Value::Undefined, node).map(Value::Stored),
            ParameterType::Text => self.as_text(Value::Undefined, node).and_then(|text| self.text_value(text, node)),
        }
    }

    /// Arguments with which to check a definition apart from any use.
    pub(super) fn stand_ins(&mut self, owner: Name, parameters: &[Parameter]) -> Fallible<Vec<Value>> {
        let types = self.parameter_types(owner, parameters)?;
        let stand_in = |(parameter, wanted): (&Parameter, _)| match parameter.kind {
            Some(node) => self.stand_in(wanted, node),
            None => Ok(Value::int(self.exprs().undefined())),
        };
        parameters.iter().zip(types).map(stand_in).collect()
    }

    pub(super) fn bind_parameters(&mut self, parameters: &[Parameter], values: &[Value]) -> Fallible<()> {
        parameters.iter().zip(values).try_for_each(|(parameter, &value)| self.bind(parameter.name, value))
    }

    pub(super) fn call_function(
        &mut self,
        node: NodeId,
        name: Name,
        function: &'a Function<NodeId>,
        call: &Call,
    ) -> Fallible<Value> {
        let arguments = self.argument_values(node, name, &function.parameters, call)?;
        self.inline(name, function, arguments)
    }

    /// Equal calls share one result, binders included. That is safe: an expression cannot contain itself,
    /// so no binder is ever nested inside another use of it.
    fn inline(&mut self, name: Name, function: &Function<NodeId>, arguments: Vec<Value>) -> Fallible<Value> {
        let key = (name.global, arguments);
        if let Some(&result) = self.calls.get(&key) {
            return Ok(result);
        }
        let result = self.inside(name, |this| {
            this.bind_parameters(&function.parameters, &key.1)?;
            this.value(function.body)
        })?;
        self.calls.insert(key, result);
        Ok(result)
    }

    pub(super) fn check_function(&mut self, function: &Function<NodeId>) -> Fallible<()> {
        // Only a use says what type a hole has.
        if function.parameters.iter().any(|it| self.is_hole(it)) {
            return Ok(());
        }
        let arguments = self.stand_ins(function.name, &function.parameters)?;
        self.inline(function.name, function, arguments).map(drop)
    }
}
