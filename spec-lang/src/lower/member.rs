//! The members of a record by name: its own fields, its computed members, and those of the struct that it is a variant of.

use super::Lowerer;
use super::layout::{Layout, LayoutId};
use super::names::{Definition, Local};
use super::value::{Kind, Value};
use crate::diagnostics::{Failure, Fallible};
use crate::limits::MAX_NESTING;
use crate::syntax::ast::{Call, Name, NodeId, Struct, Symbol};
use crate::typed::{BinaryOp, ExprId};

impl<'a> Lowerer<'a> {
    /// A struct, the one that it is a variant of, and so on. Laying it out reports a circle.
    pub(super) fn lineage(&self, record: &'a Struct) -> Vec<&'a Struct> {
        let base = |record: &&'a Struct| match self.declared_as(record.base?.0.global)? {
            Definition::Struct(base, _) => Some(base),
            _ => None,
        };
        std::iter::successors(Some(record), base).take(MAX_NESTING).collect()
    }

    pub(super) fn is_kind_of(&self, layout: LayoutId, name: Symbol) -> bool {
        self.lineage(self.struct_of(layout).0).iter().any(|record| record.name.global == name)
    }

    /// The struct that all its kin are variants of.
    pub(super) fn family(&mut self, layout: LayoutId) -> LayoutId {
        match self.lineage(self.struct_of(layout).0)[..] {
            [_, .., eldest] => self.intern_layout(Layout::Struct(eldest.name.global, Vec::new())),
            _ => layout,
        }
    }

    /// The struct that this one is a variant of.
    pub(super) fn base_of(&mut self, record: &Struct) -> Fallible<Option<LayoutId>> {
        let Some((name, _)) = record.base else { return Ok(None) };
        let is_plain = |it: Definition| matches!(it, Definition::Struct(base, _) if base.parameters.is_empty());
        if !self.definition(name)?.is_some_and(is_plain) {
            return Err(self.not_found(name, "a struct without parameters", is_plain, []));
        } else if let Some(parameter) = record.parameters.first() {
            return Err(Failure::new(parameter.name.span, "a variant takes no parameters"));
        }
        Ok(Some(self.intern_layout(Layout::Struct(name.global, Vec::new()))))
    }

    /// Inherited ones come first.
    pub(super) fn member_names(&self, record: &'a Struct) -> Vec<Name> {
        let own = |it: &'a Struct| it.members.iter().map(|it| it.name).chain(it.computed.iter().map(|it| it.0));
        self.lineage(record).into_iter().rev().flat_map(own).collect()
    }

    pub(super) fn has_member(&self, record: Value, name: Name) -> bool {
        let Value::Scalar(Kind::Record(layout), _) = record else { return false };
        self.member_index(layout, name).is_some()
            || self.member_names(self.struct_of(layout).0).iter().any(|it| it.symbol == name.symbol)
    }

    pub(super) fn member(&mut self, record: Value, name: Name) -> Fallible<Value> {
        let Value::Scalar(Kind::Record(layout), address) = record else {
            let message = format!("only a record has fields, and this is {}", self.describe(record));
            return Err(Failure::new(name.span, message));
        };
        let declaration = self.struct_of(layout).0;
        self.is_unfinished(layout, address);
        if let Some(index) = self.member_index(layout, name) {
            self.read_member(layout, address, index, name.span)
        } else if let Some(&(own, body)) = declaration.computed.iter().find(|it| it.0.symbol == name.symbol) {
            self.computed(layout, address, Name { span: name.span, ..own }, body)
        } else if self.has_member(record, name)
            && let Some(base) = self.base_of(declaration)?
        {
            self.nested(name.span, |this| this.member(Value::Scalar(Kind::Record(base), address), name))
        } else {
            let word = self.ast.word(name);
            let failure = Failure::new(name.span, format!("`{}` has no field `{word}`", self.struct_name(layout)));
            Err(failure.suggest(word, self.member_names(declaration).into_iter().map(|name| self.ast.word(name))))
        }
    }

    fn computed(&mut self, layout: LayoutId, address: ExprId, name: Name, body: NodeId) -> Fallible<Value> {
        let key = (name.global, vec![Value::Scalar(Kind::Record(layout), address)]);
        if let Some(&value) = self.calls.get(&key) {
            return Ok(value);
        }
        let owner = self.struct_of(layout).0.name;
        self.definition(owner)?;
        let value = self.inside_part(owner, name, |this| {
            this.bind_record(layout, address)?;
            this.value(body)
        })?;
        self.calls.insert(key, value);
        Ok(value)
    }

    /// Brings a record's parameters and members into scope, and the record itself as `self`.
    fn bind_record(&mut self, layout: LayoutId, address: ExprId) -> Fallible<()> {
        let (declaration, record) = (self.struct_of(layout).0, Value::Scalar(Kind::Record(layout), address));
        self.bind_parameters(&declaration.parameters, &self.struct_arguments(layout))?;
        if let Some(symbol) = self.ast.words.get_index_of("self") {
            self.bind(Name { symbol: Symbol(symbol as u32), ..declaration.name }, record)?;
        }
        self.member_names(declaration).into_iter().try_for_each(|name| self.bind_local(name, Local::Of(record)))
    }

    /// The variant that a node names.
    pub(super) fn named_variant(&self, node: NodeId) -> Fallible<Option<&'a Struct>> {
        let definition = self.ast.as_name(node).map_or(Ok(None), |name| self.visible_definition(name))?;
        Ok(if let Some(Definition::Struct(record, _)) = definition { record.base.and(Some(record)) } else { None })
    }

    /// `record in Variant`.
    pub(super) fn is_variant(&mut self, record: Value, variant: &'a Struct, node: NodeId) -> Fallible<ExprId> {
        let lineage = self.lineage(variant);
        let family = lineage[lineage.len() - 1].name;
        let address = match record {
            Value::Scalar(Kind::Record(layout), address) if self.is_kind_of(layout, family.global) => address,
            Value::Undefined => self.exprs().undefined(),
            _ => return Err(self.mismatch(node, &format!("a record of type `{}`", self.ast.word(family)), record)),
        };
        let mut tests = Vec::new();
        for record in lineage.into_iter().rev() {
            let (Some(base), Some((_, when))) = (self.base_of(record)?, record.base) else { continue };
            self.definition(record.name)?;
            tests
                .push(self.inside(record.name, |this| this.bind_record(base, address).and_then(|()| this.bool(when)))?);
        }
        Ok(self.exprs().balanced(BinaryOp::And, &tests))
    }

    /// `Variant(record)`, which is undefined if the record is of another kind.
    pub(super) fn as_variant(&mut self, node: NodeId, variant: &'a Struct, call: &Call) -> Fallible<Value> {
        let [argument] = self.arguments(node, call)?;
        let record = self.value(argument)?;
        let (fits, (_, address)) = (self.is_variant(record, variant, argument)?, self.as_scalar(record, argument)?);
        let layout = self.intern_layout(Layout::Struct(variant.name.global, Vec::new()));
        let size = self.size_at(layout, address, node)?;
        let address = self.exprs().add(crate::typed::Expr::Mapped { address, len: size });
        Ok(Value::Scalar(Kind::Record(layout), self.exprs().only_if(fits, address)))
    }
}
