//! What the grammar's actions call to build the tree.
//!
//! The grammar reads an expression as a flat row of operators and operands, and precedence is settled
//! here. A ladder of one nonterminal a level would cost a reduction a level for every operand.

use super::ast::*;
use super::module::Scope;
use crate::diagnostics::{Failure, Fallible};
use crate::typed::{BinaryOp, FileId, Span};

pub struct Builder<'a> {
    pub ast: &'a mut Ast,
    pub file: FileId,
    pub text: &'a str,
    pub scope: &'a Scope,
    /// The file's finished declarations. They are kept here so that a later error does not lose them.
    pub declarations: Vec<Declaration>,
}

/// An operator that waits for its right operand.
#[derive(Clone, Copy)]
pub enum Pending {
    Prefix(u32, Prefix),
    Infix(NodeId, Infix),
}

/// What may follow the type of a field.
pub enum Attribute {
    Null(NodeId),
    Ref(Name),
    Enum(Name),
    Fixed,
}

/// A line of a struct.
pub enum Entry {
    Stored(Box<Member>),
    Computed(Name, NodeId),
}

const COMPARISON: u8 = 4;

impl Pending {
    fn precedence(self) -> u8 {
        match self {
            Self::Infix(_, Infix::Or) => 1,
            Self::Infix(_, Infix::And) => 2,
            Self::Prefix(_, Prefix::Not) => 3,
            Self::Infix(_, Infix::Compare(_) | Infix::In | Infix::NotIn) => COMPARISON,
            Self::Infix(_, Infix::Range) => 5,
            Self::Infix(_, Infix::At) => 6,
            Self::Infix(_, Infix::Default) => 7,
            Self::Infix(_, Infix::Arithmetic(op)) => match op {
                BinaryOp::BitOr => 8,
                BinaryOp::BitXor => 9,
                BinaryOp::BitAnd => 10,
                BinaryOp::Shl | BinaryOp::Shr => 11,
                BinaryOp::Add | BinaryOp::Sub | BinaryOp::WrappingAdd | BinaryOp::WrappingSub => 12,
                _ => 13,
            },
            Self::Prefix(..) => 14,
        }
    }
}

impl Builder<'_> {
    pub fn span(&self, start: u32, end: u32) -> Span {
        Span { file: self.file, start, end }
    }

    pub fn name(&mut self, start: u32, end: u32) -> Name {
        let word = &self.text[start as usize..end as usize];
        let symbol = self.ast.intern(word);
        let global = self.scope.full_name(word).map_or(symbol, |full| self.ast.intern(&full));
        Name { symbol, global, span: self.span(start, end) }
    }

    pub fn node(&mut self, start: u32, syntax: Syntax, end: u32) -> NodeId {
        self.ast.nodes.push(Node { syntax, span: self.span(start, end) });
        NodeId(self.ast.nodes.len() as u32 - 1)
    }

    pub fn parenthesised(&mut self, start: u32, node: NodeId, end: u32) -> NodeId {
        self.ast.nodes[node.0 as usize].span = self.span(start, end);
        node
    }

    pub fn statement(&mut self, start: u32, effect: Effect, end: u32) -> StatementId {
        self.ast.statements.push(Statement { effect, span: self.span(start, end) });
        StatementId(self.ast.statements.len() as u32 - 1)
    }

    pub fn declare(&mut self, start: u32, item: Item, end: u32) {
        self.declarations.push(Declaration { item, span: self.span(start, end) });
    }

    /// Adds `operand op` to the row, after applying the waiting operators that bind at least as tightly.
    pub fn infix(&mut self, mut row: Vec<Pending>, mut operand: NodeId, op: Infix) -> Fallible<Vec<Pending>> {
        // `??` groups to the right, so that each default is asked for once.
        let precedence = Pending::Infix(operand, op).precedence() + u8::from(op == Infix::Default);
        while let Some(waiting) = row.pop_if(|waiting| waiting.precedence() >= precedence) {
            operand = self.apply(waiting, operand);
            if precedence == COMPARISON && waiting.precedence() == COMPARISON {
                let failure = Failure::new(self.ast[operand].span, "comparisons do not chain");
                return Err(failure.help("join two comparisons with `and`, or use parentheses"));
            }
        }
        row.push(Pending::Infix(operand, op));
        Ok(row)
    }

    pub fn finish(&mut self, row: Vec<Pending>, last: NodeId) -> NodeId {
        row.into_iter().rfold(last, |operand, waiting| self.apply(waiting, operand))
    }

    fn apply(&mut self, waiting: Pending, right: NodeId) -> NodeId {
        let (start, syntax) = match waiting {
            Pending::Prefix(start, op) => (start, Syntax::Prefix(op, right)),
            Pending::Infix(left, op) => (self.ast[left].span.start, Syntax::Infix(op, left, right)),
        };
        self.node(start, syntax, self.ast[right].span.end)
    }

    pub fn record(
        &mut self,
        name: Name,
        parameters: Option<Vec<Parameter>>,
        base: Option<(Name, NodeId)>,
        size: Option<NodeId>,
        entries: Vec<Entry>,
    ) -> Struct {
        let (mut members, mut computed) = (Vec::new(), Vec::new());
        for entry in entries {
            match entry {
                Entry::Stored(member) => members.push(*member),
                Entry::Computed(member, value) => {
                    let global = self.ast.intern(&format!("{}.{}", self.ast.full_name(name), self.ast.word(member)));
                    computed.push((Name { global, ..member }, value));
                }
            }
        }
        Struct { name, parameters: parameters.unwrap_or_default(), base, size, members, computed }
    }

    pub fn relation(&mut self, name: Name, columns: Vec<(Option<Name>, NodeId)>) -> Fallible<Box<Item>> {
        let names = Vec::from_iter(columns.iter().filter_map(|column| column.0));
        if !names.is_empty() {
            if let Some(&(_, kind)) = columns.iter().find(|column| column.0.is_none()) {
                return Err(Failure::new(self.ast[kind].span, "this column needs a name, since others have one"));
            }
            self.ast.columns.insert(name.global, names);
        }
        Ok(Box::new(Item::Relation(name, columns.into_iter().map(|column| column.1).collect())))
    }

    /// `.a` is short for `.a = a`.
    pub fn columns(&mut self, start: u32, written: Vec<(Name, Option<NodeId>)>, end: u32) -> NodeId {
        let column = |(name, value): (Name, Option<NodeId>)| {
            (name, value.unwrap_or_else(|| self.node(name.span.start, Syntax::Name(name), name.span.end)))
        };
        let (columns, rest) = (written.into_iter().map(column).collect(), self.node(start, Syntax::Wildcard, end));
        self.node(start, Syntax::Columns(columns, rest), end)
    }

    pub fn member(&mut self, name: Name, placed: NodeId, attributes: Vec<Attribute>) -> Fallible<Box<Member>> {
        let (layout, offset) = match self.ast[placed].syntax {
            Syntax::Infix(Infix::At, layout, offset) => (layout, Some(offset)),
            _ => (placed, None),
        };
        let mut member = Member { name, layout, offset, null: None, target: None, variants: None, is_fixed: false };
        for attribute in attributes {
            let (repeated, word, span) = match attribute {
                Attribute::Null(value) => (member.null.replace(value).is_some(), "null", self.ast[value].span),
                Attribute::Ref(set) => (member.target.replace(set).is_some(), "ref", set.span),
                Attribute::Enum(kinds) => (member.variants.replace(kinds).is_some(), "enum", kinds.span),
                Attribute::Fixed => (std::mem::replace(&mut member.is_fixed, true), "fixed", name.span),
            };
            if repeated {
                return Err(Failure::new(span, format!("`{}` has a `{word}` already", self.ast.word(name))));
            }
        }
        Ok(Box::new(member))
    }
}
