//! `ptr(Struct)`: its type, following one, and the constraint that it leads somewhere.

use super::Lowerer;
use super::layout::{Integer, Layout, LayoutId};
use super::names::Definition;
use super::value::{Kind, Value};
use crate::diagnostics::Fallible;
use crate::draft::words;
use crate::syntax::ast::{Call, Infix, NodeId, Symbol, Syntax};
use crate::typed::{
    BinaryOp, ByteOrder, Clause, Constraint, Demand, Expr, ExprId, Moment, Pattern, Query, Severity, Source, Text,
};

impl Lowerer<'_> {
    /// Whether a written type is a pointer, or an array of them.
    pub(super) fn is_pointer_type(&self, mut node: NodeId) -> bool {
        while let Syntax::Index(element, _) = self.ast[node].syntax {
            node = element;
        }
        let Syntax::Call(call) = &self.ast[node].syntax else { return false };
        self.ast.as_name(call.callee).is_some_and(|name| self.ast.word(name) == "ptr")
    }

    /// The target is not laid out here, so that a struct can point to itself.
    pub(super) fn pointer_type(&mut self, node: NodeId, call: &Call) -> Fallible<Layout> {
        let [target] = self.arguments(node, call)?;
        let is_plain = |it: Definition| matches!(it, Definition::Struct(record, _) if record.parameters.is_empty());
        let Some(name) = self.ast.as_name(target) else { return self.fail(target, "expected the name of a struct") };
        if !self.definition(name)?.is_some_and(is_plain) {
            return Err(self.not_found(name, "a struct without parameters", is_plain, []));
        }
        Ok(Layout::Integer(Integer { bytes: 8, signed: false, order: ByteOrder::Little, target: Some(name.global) }))
    }

    /// The struct that a value points to, if it is a pointer.
    pub(super) fn pointee(&self, pointer: ExprId) -> Option<Symbol> {
        let element = if let Expr::Var(var) = self.draft.exprs[pointer] { self.elements.get(&var) } else { None };
        self.pointees.get(element.unwrap_or(&pointer)).copied()
    }

    /// What a pointer points to; any other value as it is.
    pub(super) fn follow(&mut self, value: Value, node: NodeId) -> Fallible<Value> {
        let Value::Scalar(Kind::Wide, pointer) = value else { return Ok(value) };
        let Some(target) = self.pointee(pointer) else { return Ok(value) };
        let (layout, is_set) =
            (self.intern_layout(Layout::Struct(target, Vec::new())), self.exprs().with(BinaryOp::Ne, pointer, 0));
        let address = self.coerce(value, Kind::Int, node)?;
        let len = self.size_at(layout, address, node)?;
        let record = self.admitted(layout, address, len);
        Ok(Value::Scalar(Kind::Record(layout), self.exprs().only_if(is_set, record)))
    }

    /// The address of a record, or of a field of any type.
    pub(super) fn start_of(&mut self, node: NodeId) -> Fallible<ExprId> {
        match self.target(node)? {
            value @ Value::Scalar(Kind::Int | Kind::Wide | Kind::Bool, _) => {
                Ok(self.as_place(value, node)?.pieces[0].address)
            }
            value => self.unary_function("address", value, node).and_then(|it| self.coerce(it, Kind::Int, node)),
        }
    }

    /// `offset_of(r in Struct => r.field)`: where that field would be if the record lay at address 0.
    pub(super) fn offset_of(&mut self, node: NodeId, call: &Call) -> Fallible<Value> {
        let (&[clause], Some(field)) = (call.arguments.as_slice(), call.result) else {
            return self.fail(node, "`offset_of` is written `offset_of(r in Struct => r.field)`");
        };
        let Syntax::Infix(Infix::In, name, record) = self.ast[clause].syntax else {
            return self.fail(clause, "expected a name and a struct, as in `r in Struct`");
        };
        let (layout, zero) = (self.stored_type(record)?, self.exprs().int(0));
        let (Some(name), Layout::Struct(..)) = (self.ast.as_name(name), self.layout(layout)) else {
            return self.fail(clause, "expected a name and a struct, as in `r in Struct`");
        };
        self.bind(name, Value::Scalar(Kind::Record(layout), zero))?;
        match self.start_of(field)? {
            offset if self.draft.exprs.literal(offset).is_some() => Ok(Value::int(offset)),
            _ => self.fail(field, "this has no fixed place in the record"),
        }
    }

    /// One constraint for each pointer inside `value`, which `clauses` lead to and `path` names.
    pub(super) fn pointer_constraints(
        &mut self,
        value: Value,
        path: &str,
        mut clauses: Vec<Clause>,
        node: NodeId,
    ) -> Fallible<()> {
        self.nested(self.ast[node].span, |this| match value {
            Value::Scalar(Kind::Record(layout), _) => {
                for member in this.lineage(this.struct_of(layout).0).into_iter().flat_map(|it| &it.members) {
                    if this.may_hold_pointer(member.layout) {
                        let field = this.member(value, member.name)?;
                        let path = format!("{path}.{}", this.ast.word(member.name));
                        this.pointer_constraints(field, &path, clauses.clone(), node)?;
                    }
                }
                Ok(())
            }
            Value::Array { .. } => {
                let (index, count) = (this.draft.new_var("index"), this.checked_len(value, node)?);
                let (zero, position) = (this.exprs().int(0), this.exprs().var(index));
                clauses.push(Clause::For(vec![Pattern::Bind(index)], Source::Range(zero, count)));
                if clauses.len() > crate::limits::MAX_CLAUSES {
                    return this.fail(node, "a pointer lies in too many nested arrays");
                }
                let element = this.element(value, position, node)?;
                this.pointer_constraints(element, path, clauses, node)
            }
            Value::Scalar(_, pointer) => this.pointer_constraint(pointer, path, Query { clauses }, node),
            _ => Ok(()),
        })
    }

    /// Goes by the written types, so that a spec without pointers lays out nothing more.
    pub(super) fn may_hold_pointer(&self, node: NodeId) -> bool {
        let (mut open, mut seen) = (vec![node], foldhash::HashSet::default());
        while let Some(node) = open.pop() {
            match self.ast[node].syntax {
                _ if self.is_pointer_type(node) => return true,
                Syntax::Index(inner, _) | Syntax::Call(Call { callee: inner, .. }) => open.push(inner),
                Syntax::Name(name) if seen.insert(name.global) => {
                    if let Some(Definition::Struct(record, _)) = self.declared_as(name.global) {
                        open.extend(self.lineage(record).into_iter().flat_map(|it| &it.members).map(|it| it.layout));
                    }
                }
                _ => {}
            }
        }
        false
    }

    fn pointer_constraint(&mut self, pointer: ExprId, path: &str, query: Query, node: NodeId) -> Fallible<()> {
        let Value::Scalar(Kind::Record(layout), record) = self.follow(Value::Scalar(Kind::Wide, pointer), node)? else {
            return Ok(());
        };
        let (is_null, leads) = (self.exprs().with(BinaryOp::Eq, pointer, 0), self.exprs().defined(record));
        let constraint = Constraint {
            name: format!("{path}:pointer"),
            message: self.astray(path, pointer, layout),
            severity: Severity::Error,
            query,
            demand: Demand::Holds(self.exprs().binary(BinaryOp::Or, is_null, leads)),
            mends: Vec::new(),
            moment: Moment::Check,
            stage: 0,
            fallbacks: Vec::new(),
            refuse: false,
            advice: None,
            is_draft: false,
            span: self.ast[node].span,
        };
        self.draft.constraints.push(vec![constraint]);
        Ok(())
    }

    fn astray(&self, path: &str, pointer: ExprId, target: LayoutId) -> Text {
        Text::Concat(vec![
            words(format!("{path} points to 0x")),
            Text::Number { value: pointer, hex: true, digits: 0 },
            words(format!(", where there is no {}", self.struct_name(target))),
        ])
    }
}
