//! Expressions and the places that they read.

use serde::{Deserialize, Serialize};

use super::{Argument, Callee, ConstId, ExprId, FieldId, Query, RelationId, VarId, WalkId};

/// An expression. It is undefined if an operand is, except where a variant says otherwise.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Expr {
    /// A number.
    Int(i64),
    /// No value.
    Undefined,
    /// A variable. Only those that a [`Clause::Let`](super::Clause::Let) or a label's argument binds
    /// can be undefined.
    Var(VarId),
    /// A constant. Repairs never change the fields behind it in order to change its value.
    Const(ConstId),
    /// One past the highest address.
    ImageSize,
    /// Logical negation.
    Not(ExprId),
    /// Whether the operand has a value. Never undefined.
    Defined(ExprId),
    /// An operation on two values.
    Binary(BinaryOp, ExprId, ExprId),
    /// A condition and two branches. The branch not taken may be undefined.
    If(ExprId, ExprId, ExprId),
    /// `index`, if `0 <= index < count`; otherwise undefined.
    Bounded {
        /// The value.
        index: ExprId,
        /// Its limit.
        count: ExprId,
    },
    /// `address`, if `len >= 0` and these bytes lie within one region of memory; otherwise undefined.
    /// Every record and byte string comes from this, so that reads inside them need no check.
    Mapped {
        /// The first byte.
        address: ExprId,
        /// The number of bytes.
        len: ExprId,
    },
    /// The value stored in a place.
    Load(Place),
    /// The byte at an index of a literal; undefined outside it.
    LiteralByte(Box<[u8]>, ExprId),
    /// Whether two byte strings have the same length and contents.
    BytesEqual(Bytes, Bytes),
    /// Whether a tuple is in a relation.
    Contains(RelationId, Vec<ExprId>),
    /// A fact about a walk, for one key or one node.
    Walk(WalkId, WalkFact, ExprId),
    /// Combines `value` over the rows of a query.
    Aggregate(Aggregate, Query, ExprId),
    /// A bounded loop.
    Fold(Box<Fold>),
    /// The register of a CRC, which starts as the low bits of the operand, after it has taken some bytes.
    /// Nothing is inverted, before or after.
    Crc(Crc, ExprId, Message),
    /// What a function gives.
    Call(Callee, Vec<Argument>),
}

/// A cyclic redundancy check.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Crc {
    /// `crc32c`: 0x1EDC6F41, low bits first.
    Castagnoli,
    /// `crc32`: 0x04C11DB7, low bits first.
    Ieee,
    /// `crc32_msb`: 0x04C11DB7, high bits first.
    IeeeMsb,
    /// `crc16`: 0x8005, low bits first.
    Arc,
}

impl Crc {
    /// How many bits the register has; the polynomial, low bits first; and whether it takes high bits first.
    pub fn parameters(self) -> (u32, u32, bool) {
        match self {
            Self::Castagnoli => (32, 0x82F6_3B78, false),
            Self::Ieee => (32, 0xEDB8_8320, false),
            Self::IeeeMsb => (32, 0xEDB8_8320, true),
            Self::Arc => (16, 0xA001, false),
        }
    }
}

/// The bytes that a CRC takes.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Message {
    /// A byte string.
    Bytes(Bytes),
    /// The low bytes of a number, so many of them, least significant first.
    Number(ExprId, u8),
}

/// An operation on two values. Overflow and division by zero are undefined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum BinaryOp {
    /// `+`
    Add,
    /// `-`
    Sub,
    /// `*`
    Mul,
    /// `/`, rounding toward zero.
    Div,
    /// `%`, with the sign of the left operand. `i64::MIN % -1` is undefined, like its quotient.
    Rem,
    /// `+%`, modulo 2^64.
    WrappingAdd,
    /// `-%`, modulo 2^64.
    WrappingSub,
    /// `*%`, modulo 2^64.
    WrappingMul,
    /// `&`
    BitAnd,
    /// `|`
    BitOr,
    /// `^`
    BitXor,
    /// `<<`, dropping bits off the top. Undefined unless the count is in `0..64`.
    Shl,
    /// `>>`, filling with zeros. Undefined unless the count is in `0..64`.
    Shr,
    /// `==`
    Eq,
    /// `!=`
    Ne,
    /// `<`; also `>`, with the operands swapped.
    Lt,
    /// `<=`; also `>=`, with the operands swapped.
    Le,
    /// False if either side is false, even when the other is undefined.
    And,
    /// True if either side is true, even when the other is undefined.
    Or,
}

/// How the rows of a query are combined.
///
/// A row is *unreadable* if a filter, a source or a matched pattern is undefined on the way to it, or
/// if its value is undefined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Aggregate {
    /// True if some row's value is true; else undefined if some row is unreadable; else false.
    Exists,
    /// The sum modulo 2^64, 0 without rows; undefined if some row is unreadable. A count sums ones.
    Sum,
    /// The least value; undefined without rows, or if some row is unreadable.
    Min,
    /// The greatest value; undefined without rows, or if some row is unreadable.
    Max,
}

/// `acc = init; for index in 0..count { acc = body }; acc[pick]`, where all parts of `acc` step together.
/// Any part that is undefined, at first or after a step, makes it undefined.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Fold {
    /// The running values.
    pub acc: Vec<VarId>,
    /// The number of steps taken so far.
    pub index: VarId,
    /// The number of steps; none if negative.
    pub count: ExprId,
    /// The first running values.
    pub init: Vec<ExprId>,
    /// The next running values.
    pub body: Vec<ExprId>,
    /// Which of them is the result.
    pub pick: usize,
}

/// What can be asked of a walk. A key that no rule started has an empty walk that ended at `Stop`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum WalkFact {
    /// Of a key: how many nodes it visited.
    Len,
    /// Of a key: how it ended, as a [`WalkEnd`].
    End,
    /// Of a key: the last node that it visited; undefined if none.
    Last,
    /// Of a node: the key that visited it; undefined if none.
    Owner,
    /// Of a node: the node visited just before it by the same key; undefined if none.
    Before,
}

/// Why a walk ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum WalkEnd {
    /// At a node that says it is the last.
    Stop = 0,
    /// The next node is undefined or outside the domain.
    Bad = 1,
    /// The next node is one that this walk has visited.
    Cycle = 2,
    /// The next node is one that another walk has visited.
    Joined = 3,
}

/// An integer that is stored in memory.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Place {
    /// What it is an instance of.
    pub field: FieldId,
    /// Its bits, least significant piece first; at most 64 in all.
    pub pieces: Vec<Piece>,
    /// Whether the top bit is a sign.
    pub signed: bool,
}

/// Consecutive bits of a [`Place`].
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Piece {
    /// Where the bits are counted from.
    pub address: ExprId,
    /// How many low bits come before the piece; not negative.
    pub bit: ExprId,
    /// How many bits it has; it reads only constants. A width of 0 makes the piece absent. The place
    /// is undefined unless the width is in `0..=57`, or in `0..=64` where `bit` is the number 0.
    pub width: ExprId,
    /// How the bytes at `address` make a number.
    pub order: ByteOrder,
}

/// How bytes make a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ByteOrder {
    /// Least significant first, as far as needed.
    Little,
    /// Most significant first, in this many bytes.
    Big(u8),
}

/// A byte string that exists without being built.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Bytes {
    /// In memory.
    Stored(Stored),
    /// In the spec.
    Literal(Box<[u8]>),
}

/// A byte string in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Stored {
    /// What it is, or is a part of.
    pub field: FieldId,
    /// The first byte; undefined unless all of them are mapped.
    pub address: ExprId,
    /// The number of bytes.
    pub len: ExprId,
}

/// A variable.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Var {
    /// Its name in the source; empty if the compiler made it.
    pub name: String,
}

/// A stored field, or the elements of an array.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Field {
    /// `Struct.field`, or the name of a root.
    pub name: String,
    /// The value that means "nothing here"; it reads only constants.
    pub null: Option<ExprId>,
    /// A pointer is never repaired to a nearby value.
    pub is_ref: bool,
    /// The host owns it, and no repair writes to it.
    pub is_fixed: bool,
}

impl Expr {
    /// Calls `visit` with each direct operand, those inside queries and places included.
    pub fn for_each_operand(&self, mut visit: impl FnMut(ExprId)) {
        match self {
            Self::Int(_) | Self::Undefined | Self::Var(_) | Self::Const(_) | Self::ImageSize => {}
            Self::Not(a) | Self::Defined(a) | Self::LiteralByte(_, a) | Self::Walk(_, _, a) => visit(*a),
            Self::Binary(_, a, b) | Self::Bounded { index: a, count: b } | Self::Mapped { address: a, len: b } => {
                [*a, *b].into_iter().for_each(visit);
            }
            Self::If(a, b, c) => [*a, *b, *c].into_iter().for_each(visit),
            Self::Fold(fold) => [&fold.count].into_iter().chain(&fold.init).chain(&fold.body).copied().for_each(visit),
            Self::Crc(_, register, message) => {
                visit(*register);
                match message {
                    Message::Bytes(Bytes::Stored(stored)) => [stored.address, stored.len].into_iter().for_each(visit),
                    Message::Bytes(Bytes::Literal(_)) => {}
                    Message::Number(value, _) => visit(*value),
                }
            }
            Self::Load(place) => place.pieces.iter().flat_map(|p| [p.address, p.bit, p.width]).for_each(visit),
            Self::BytesEqual(a, b) => {
                for side in [a, b] {
                    if let Bytes::Stored(stored) = side {
                        visit(stored.address);
                        visit(stored.len);
                    }
                }
            }
            Self::Call(_, arguments) => {
                for argument in arguments {
                    match *argument {
                        Argument::Number(value) => visit(value),
                        Argument::Bytes(stored) => [stored.address, stored.len].into_iter().for_each(&mut visit),
                    }
                }
            }
            Self::Contains(_, tuple) => tuple.iter().copied().for_each(visit),
            Self::Aggregate(_, query, value) => {
                query.for_each_expr(&mut visit);
                visit(*value);
            }
        }
    }
}
