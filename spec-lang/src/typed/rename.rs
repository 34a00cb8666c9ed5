//! Gives the expressions, variables and constants that an expression names other numbers.

use super::{Bytes, Clause, ConstId, Expr, ExprId, Message, Pattern, Query, RelationId, Source, Stored, VarId, WalkId};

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

    /// Of a set or relation.
    fn relation(&mut self, id: RelationId) -> RelationId {
        id
    }

    /// Of a walk.
    fn walk(&mut self, id: WalkId) -> WalkId {
        id
    }

    /// Of an operand at which bytes are read: `len` of them, or a number. `len` has its old number.
    fn address(&mut self, address: ExprId, _len: Option<ExprId>) -> ExprId {
        self.expr(address)
    }
}

fn exprs<'a>(ids: impl IntoIterator<Item = &'a mut ExprId>, to: &mut impl Renaming) {
    ids.into_iter().for_each(|id| *id = to.expr(*id));
}

fn stored(stored: &mut Stored, to: &mut impl Renaming) {
    (stored.address, stored.len) = (to.address(stored.address, Some(stored.len)), to.expr(stored.len));
}

fn bytes(bytes: &mut Bytes, to: &mut impl Renaming) {
    if let Bytes::Stored(bytes) = bytes {
        stored(bytes, to);
    }
}

impl Query {
    pub(crate) fn rename(&mut self, to: &mut impl Renaming) {
        for clause in &mut self.clauses {
            match clause {
                Clause::Filter(test) => *test = to.expr(*test),
                Clause::Let(var, value) => (*var, *value) = (to.var(*var), to.expr(*value)),
                Clause::For(patterns, source) => {
                    match source {
                        Source::Range(start, end) => exprs([start, end], to),
                        Source::Relation(relation) => *relation = to.relation(*relation),
                        Source::Walk(walk, key) => (*walk, *key) = (to.walk(*walk), to.expr(*key)),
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
}

impl Expr {
    /// The same expression with other numbers.
    pub fn renamed(&self, to: &mut impl Renaming) -> Self {
        let mut expr = self.clone();
        match &mut expr {
            Self::Int(_) | Self::Undefined | Self::ImageSize => {}
            Self::Var(var) => *var = to.var(*var),
            Self::Const(constant) => *constant = to.constant(*constant),
            Self::Not(a) | Self::Defined(a) | Self::LiteralByte(_, a) => *a = to.expr(*a),
            Self::Walk(walk, _, a) => (*walk, *a) = (to.walk(*walk), to.expr(*a)),
            Self::Binary(_, a, b) | Self::Bounded { index: a, count: b } | Self::Mapped { address: a, len: b } => {
                exprs([a, b], to);
            }
            Self::If(a, b, c) => exprs([a, b, c], to),
            Self::Load(place) => {
                for piece in &mut place.pieces {
                    piece.address = to.address(piece.address, None);
                    exprs([&mut piece.bit, &mut piece.width], to);
                }
            }
            Self::BytesEqual(a, b) => [a, b].into_iter().for_each(|side| bytes(side, to)),
            Self::Call(_, arguments) => {
                for argument in arguments {
                    match argument {
                        super::Argument::Number(value) => *value = to.expr(*value),
                        super::Argument::Bytes(bytes) => stored(bytes, to),
                    }
                }
            }
            Self::Contains(relation, tuple) => {
                *relation = to.relation(*relation);
                exprs(tuple, to);
            }
            Self::Aggregate(_, rows, value) => {
                rows.rename(to);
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
