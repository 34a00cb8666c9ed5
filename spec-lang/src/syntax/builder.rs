//! What the grammar's actions call to build the tree.
//!
//! The grammar reads an expression as a flat row of operators and operands, and precedence is settled
//! here. A ladder of one nonterminal a level would cost a reduction a level for every operand.

use super::ast::*;
use crate::diagnostics::{Failure, Fallible};
use crate::typed::{BinaryOp, FileId, Span};

pub struct Builder<'a> {
    pub ast: &'a mut Ast,
    pub file: FileId,
    pub text: &'a str,
    /// The file's finished declarations. They are kept here so that a later error does not lose them.
    pub declarations: Vec<Declaration>,
}

/// An operator that waits for its right operand.
#[derive(Clone, Copy)]
pub enum Pending {
    Prefix(u32, Prefix),
    Infix(NodeId, Infix),
}

/// `null value` or `ref set`.
pub enum Attribute {
    Null(NodeId),
    Ref(Name),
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
            Self::Infix(_, Infix::Arithmetic(op)) => match op {
                BinaryOp::BitOr => 7,
                BinaryOp::BitXor => 8,
                BinaryOp::BitAnd => 9,
                BinaryOp::Shl | BinaryOp::Shr => 10,
                BinaryOp::Add | BinaryOp::Sub | BinaryOp::WrappingAdd | BinaryOp::WrappingSub => 11,
                _ => 12,
            },
            Self::Prefix(..) => 13,
        }
    }
}

impl Builder<'_> {
    pub fn span(&self, start: u32, end: u32) -> Span {
        Span { file: self.file, start, end }
    }

    pub fn name(&mut self, start: u32, end: u32) -> Name {
        let word = &self.text[start as usize..end as usize];
        let index = self.ast.words.get_index_of(word).unwrap_or_else(|| self.ast.words.insert_full(word.into()).0);
        Name { symbol: Symbol(index as u32), span: self.span(start, end) }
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
        let precedence = Pending::Infix(operand, op).precedence();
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

    pub fn member(&mut self, name: Name, placed: NodeId, attributes: Vec<Attribute>) -> Fallible<Box<Member>> {
        let (layout, offset) = match self.ast[placed].syntax {
            Syntax::Infix(Infix::At, layout, offset) => (layout, Some(offset)),
            _ => (placed, None),
        };
        let mut member = Member { name, layout, offset, null: None, target: None };
        for attribute in attributes {
            let (repeated, word, span) = match attribute {
                Attribute::Null(value) => (member.null.replace(value).is_some(), "null", self.ast[value].span),
                Attribute::Ref(set) => (member.target.replace(set).is_some(), "ref", set.span),
            };
            if repeated {
                return Err(Failure::new(span, format!("`{}` has a `{word}` already", self.ast.word(name))));
            }
        }
        Ok(Box::new(member))
    }
}
