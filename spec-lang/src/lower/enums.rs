//! Enums, and the fields that hold one.

use std::rc::Rc;

use super::Lowerer;
use super::names::{Definition, Meaning};
use super::value::Value;
use crate::diagnostics::{Failure, Fallible};
use crate::draft::{decimal, words};
use crate::syntax::ast::{Name, NodeId};
use crate::typed::{BinaryOp, Expr, ExprId, Text};

impl Lowerer<'_> {
    pub(super) fn define_enum(&mut self, variants: &[(Name, Option<NodeId>)]) -> Fallible<Meaning> {
        self.distinct(variants.iter().map(|&(name, _)| name), "variants")?;
        let (mut values, mut next) = (Vec::new(), self.exprs().int(0));
        for &(name, written) in variants {
            let value = written.map_or(Ok(next), |node| self.int(node))?;
            let unknown =
                || Failure::new(name.span, "a variant's value must be a number that is known without the image");
            values.push((name, self.draft.exprs.literal(value).ok_or_else(unknown)?));
            next = self.exprs().with(BinaryOp::Add, value, 1);
        }
        Ok(Meaning::Enum(values.into()))
    }

    pub(super) fn variants(&mut self, owner: Name) -> Fallible<Rc<[(Name, i64)]>> {
        let is_enum = |it: Definition| matches!(it, Definition::Enum(_));
        if self.definition(owner)?.is_some_and(is_enum)
            && let Meaning::Enum(variants) = self.meaning(owner)?
        {
            self.exprs().spend(variants.len() / 16);
            return Ok(variants);
        }
        Err(self.not_found(owner, "an enum", is_enum, []))
    }

    fn find_variant(&mut self, owner: Name, name: Name) -> Fallible<Option<Value>> {
        let found = self.variants(owner)?.iter().find(|(variant, _)| variant.symbol == name.symbol).copied();
        Ok(found.map(|(_, value)| Value::int(self.exprs().int(value))))
    }

    pub(super) fn variant(&mut self, owner: Name, name: Name) -> Fallible<Value> {
        let (found, variants, word) = (self.find_variant(owner, name)?, self.variants(owner)?, self.ast.word(name));
        found.ok_or_else(|| {
            let failure = Failure::new(name.span, format!("`{}` has no variant `{word}`", self.ast.word(owner)));
            failure.suggest(word, variants.iter().map(|&(variant, _)| self.ast.word(variant)))
        })
    }

    /// The enum of the field that a value is read from.
    fn enum_of(&self, value: ExprId) -> Option<Name> {
        let named = if let Expr::Var(var) = self.draft.exprs[value] { self.elements.get(&var).copied() } else { None };
        let Expr::Load(place) = &self.draft.exprs[named.unwrap_or(value)] else { return None };
        self.enums.get(&place.field).copied()
    }

    /// Runs `lower` for what is compared with `field` or stored in it. There its variants need no prefix.
    pub(super) fn beside_field<T>(&mut self, field: Value, lower: impl FnOnce(&mut Self) -> T) -> T {
        let own = if let Value::Scalar(_, value) = field { self.enum_of(value) } else { None };
        self.expecting(own, lower)
    }

    pub(super) fn expecting<T>(&mut self, own: Option<Name>, lower: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.expected, own);
        let result = lower(self);
        self.expected = outer;
        result
    }

    pub(super) fn expected_variant(&mut self, name: Name) -> Fallible<Option<Value>> {
        self.expected.map_or(Ok(None), |owner| self.find_variant(owner, name))
    }

    /// The name of a field's variant, or else its number. Nothing if it holds no enum.
    pub(super) fn show_variant(&mut self, value: ExprId) -> Fallible<Option<Text>> {
        let Some(owner) = self.enum_of(value) else { return Ok(None) };
        let mut variants = self.variants(owner)?.to_vec();
        variants.sort_by_key(|&(_, number)| number);
        variants.dedup_by_key(|&mut (_, number)| number);
        Ok(Some(self.name_among(&variants, value)))
    }

    /// By halves, so that a long enum makes no deep text.
    fn name_among(&mut self, variants: &[(Name, i64)], value: ExprId) -> Text {
        let (test, then, otherwise) = match *variants {
            [] => return decimal(value),
            [(name, number)] => {
                (self.exprs().with(BinaryOp::Eq, value, number), words(self.ast.word(name)), decimal(value))
            }
            _ => {
                let (low, high) = variants.split_at(variants.len() / 2);
                let is_low = self.exprs().with(BinaryOp::Lt, value, high[0].1);
                (is_low, self.name_among(low, value), self.name_among(high, value))
            }
        };
        Text::If(test, then.into(), otherwise.into())
    }
}
