//! Gives the expressions, variables and constants that an expression names other numbers.

use super::{Bytes, Clause, ConstId, Expr, ExprId, Message, Pattern, Query, Source, VarId};

/// The new number of each.
pub trait Renaming {
    /// Of an operand.
    fn expr(&mut self, id: ExprId) -> ExprId;

    /// Of a variable, where it is read and where it is bound.
    fn var(&mut self, id: VarId) -> VarId;

    /// Of a constant.
    fn constant(&mut self, id: ConstId) -> ConstId {
        id
    }
}

fn exprs<'a>(ids: impl IntoIterator<Item = &'a mut ExprId>, to: &mut impl Renaming) {
    ids.into_iter().for_each(|id| *id = to.expr(*id));
}

fn bytes(bytes: &mut Bytes, to: &mut impl Renaming) {
    if let Bytes::Stored(stored) = bytes {
        exprs([&mut stored.address, &mut stored.len], to);
    }
}

fn query(query: &mut Query, to: &mut impl Renaming) {
    for clause in &mut query.clauses {
        match clause {
            Clause::Filter(test) => *test = to.expr(*test),
            Clause::Let(var, value) => (*var, *value) = (to.var(*var), to.expr(*value)),
            Clause::For(patterns, source) => {
                match source {
                    Source::Range(start, end) => exprs([start, end], to),
                    Source::Relation(_) => {}
                    Source::Walk(_, key) => *key = to.expr(*key),
                    Source::Steps(steps) => {
                        steps.cursor = to.var(steps.cursor);
                        exprs([&mut steps.start, &mut steps.end, &mut steps.next], to);
                    }
                }
                for pattern in patterns {
                    match pattern {
                        Pattern::Bind(var) => *var = to.var(*var),
                        Pattern::Match(value) => *value = to.expr(*value),
                    }
                }
            }
        }
    }
}

impl Expr {
    /// The same expression with other numbers.
    pub fn renamed(&self, to: &mut impl Renaming) -> Self {
        let mut expr = self.clone();
        match &mut expr {
            Self::Int(_) | Self::Undefined | Self::ImageSize => {}
            Self::Var(var) => *var = to.var(*var),
            Self::Const(constant) => *constant = to.constant(*constant),
            Self::Not(a) | Self::Defined(a) | Self::LiteralByte(_, a) | Self::Walk(_, _, a) => *a = to.expr(*a),
            Self::Binary(_, a, b) | Self::Bounded { index: a, count: b } | Self::Mapped { address: a, len: b } => {
                exprs([a, b], to);
            }
            Self::If(a, b, c) => exprs([a, b, c], to),
            Self::Load(place) => {
                exprs(place.pieces.iter_mut().flat_map(|it| [&mut it.address, &mut it.bit, &mut it.width]), to);
            }
            Self::BytesEqual(a, b) => [a, b].into_iter().for_each(|side| bytes(side, to)),
            Self::Call(_, arguments) => {
                for argument in arguments {
                    match argument {
                        super::Argument::Number(value) => *value = to.expr(*value),
                        super::Argument::Bytes(stored) => exprs([&mut stored.address, &mut stored.len], to),
                    }
                }
            }
            Self::Contains(_, tuple) => exprs(tuple, to),
            Self::Aggregate(_, rows, value) => {
                query(rows, to);
                *value = to.expr(*value);
            }
            Self::Fold(fold) => {
                fold.acc.iter_mut().chain([&mut fold.index]).for_each(|var| *var = to.var(*var));
                exprs([&mut fold.count].into_iter().chain(&mut fold.init).chain(&mut fold.body), to);
            }
            Self::Crc(_, register, message) => {
                *register = to.expr(*register);
                match message {
                    Message::Bytes(message) => bytes(message, to),
                    Message::Number(value, _) => *value = to.expr(*value),
                }
            }
        }
        expr
    }
}
