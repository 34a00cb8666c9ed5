//! What the machine runs: nested blocks of operators over short columns.

use std::sync::{Arc, Mutex};

use smallvec::SmallVec;
use spec_lang::typed::{Callee, ConstId, Crc, ExprId, RelationId, Target, VarId, WalkFact, WalkId};

/// A column of a block.
pub type Reg = u32;

/// Runs once, on one row that holds the inputs.
pub struct Program {
    pub root: Block,
    /// How many columns the deepest nest of blocks needs.
    pub columns: usize,
    /// How many columns the accumulators and the queues need.
    pub cells: usize,
    pub queues: usize,
}

#[derive(Default)]
pub struct Block {
    pub steps: Vec<Step>,
    pub registers: usize,
    /// Where each column of the block's source goes, if it is used.
    pub columns: Vec<Option<Reg>>,
    /// Where the values that come from the parent go.
    pub imports: Vec<Reg>,
}

impl Block {
    /// Where one of the values that it returns is left.
    pub fn result(&self, index: usize) -> Reg {
        self.steps.last().map_or(0, |last| last.inputs[index])
    }
}

pub struct Step {
    pub action: Action,
    pub inputs: SmallVec<[Reg; 4]>,
    /// Never one of the inputs.
    pub output: Reg,
}

pub enum Action {
    Compute(Kernel),
    Load(Load),
    /// The first input is a mask; other rows may give 0.
    Lookup(Lookup),
    /// The inputs are the source's operands, then the child's imports.
    Enter(Box<Child>),
    /// Hands rows to a sink. If masked, the first input is the mask.
    Emit {
        sink: usize,
        masked: bool,
    },
    /// Sets an accumulator to the input.
    Begin(usize),
    /// Takes a mask, a value and, unless there is only one, the row of the accumulator.
    Accumulate(usize, Combine),
    /// Copies an accumulator to the output.
    Finish(usize),
    /// Takes a mask, the inputs of the program, and an empty mask, in which it sets the rows that get a value.
    Deferred(Box<Deferred>),
    /// Ends a block whose caller reads the inputs.
    Return,
}

/// A heavy expression that only some rows need. Its program is asked for when the first such row comes.
pub struct Deferred {
    pub postponed: Postponed,
    /// The program that the latest run got, and the number of that run's model.
    pub latest: Mutex<Option<(u64, Arc<Program>)>>,
}

/// All that it takes to lower an expression later.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Postponed {
    pub expr: ExprId,
    pub variables: Vec<(VarId, Passed)>,
    /// Parts of it that have been worked out already, and that take long.
    pub known: Vec<(ExprId, Passed)>,
    pub rows: u64,
    pub nested: u8,
    pub is_hypothetical: bool,
}

/// What is known of a value, and where it and its definedness come from.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Passed {
    pub bounds: (i64, i64, Option<i64>),
    pub parts: [Part; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Part {
    Constant(i64),
    Input(usize),
}

pub struct Child {
    pub rows: Rows,
    pub block: Block,
    /// Whether parts of it may run on other threads: it feeds no accumulator outside itself.
    pub splits: bool,
    /// Roughly how many pure operations one of its rows costs, inner loops included.
    pub weight: u64,
    /// A guess at how many rows it has for each of its parent's.
    pub turns: u64,
    /// Where the few rows that pass a filter wait for a full batch.
    pub queue: Option<Queue>,
    /// For [`Rows::Steps`], the block that returns the value after each. Its imports come before the child's.
    pub stepper: Option<Block>,
}

#[derive(Clone, Copy)]
pub struct Queue {
    pub index: usize,
    /// The first of its cells, one for each import.
    pub cell: usize,
}

/// How a block's rows come from its parent's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rows {
    /// Those in the operand, a mask.
    Filter,
    /// Each number from the first operand up to the second.
    Range,
    /// The tuples whose columns in the bit mask equal the operands.
    Tuples(RelationId, u8),
    /// What the last round of a recursion added: tuples, or the keys of a walk.
    Delta(Target),
    /// The tuples of this width that the caller gives.
    Given(usize),
    /// The positions and nodes of the operand's walk.
    Walk(WalkId),
    /// The same rows again, as often as the first operand says, with the count so far and the values of
    /// so many accumulators, from this one on, in the row that the second gives.
    Repeat(usize, usize),
    /// The first operand and the values that a stepper takes it to, while they ascend and are below the second.
    Steps,
    /// The rows of a stepper: the latest value of each sequence that has not ended.
    Cursor,
    /// What a kept model lists for the operands.
    Kept(Listing),
}

/// A pure operator. All are total: whether a value is defined is a column like any other.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Kernel {
    Fill(i64),
    /// An empty mask.
    NoRows,
    /// The row's number in its batch.
    Lane,
    Binary(Op),
    /// A binary operator with a constant on the right.
    With(Op, i64),
    /// `x * mul + add`, wrapping.
    Affine {
        mul: i64,
        add: i64,
    },
    /// `(x >> shift) & mask`, filling with zeros.
    Extract {
        shift: u32,
        mask: i64,
    },
    /// Division by a constant, as the high word of a product, shifted.
    Divide {
        reciprocal: u64,
        shift: u32,
    },
    /// Whether `low <= x <= high` equals `inside`.
    Within {
        low: i64,
        high: i64,
        inside: bool,
    },
    /// [`Self::Extract`], then [`Self::Within`].
    FieldWithin {
        shift: u32,
        mask: i64,
        low: i64,
        high: i64,
        inside: bool,
    },
    /// Whether the byte `x >> shift` is in a set.
    InSet {
        shift: u32,
        set: [u64; 4],
    },
    /// The second input where the first, a mask, is set, else the third.
    Select,
    /// `and`, of masks.
    Both,
    /// `or`, of masks.
    Either,
    Not,
    /// From the lowest bit of each value to a mask.
    Pack,
    /// From a mask to values that are 0 or 1.
    Spread,
    SwapBytes,
    /// The byte at this index, or 0.
    Table(Box<[u8]>),
}

impl Kernel {
    pub fn gives_mask(&self) -> bool {
        match self {
            Self::Binary(op) | Self::With(op, _) => {
                matches!(op, Op::Eq | Op::Lt | Op::AddFits | Op::SubFits | Op::MulFits)
            }
            Self::Within { .. } | Self::FieldWithin { .. } | Self::InSet { .. } => true,
            kernel => matches!(kernel, Self::Both | Self::Either | Self::Not | Self::Pack),
        }
    }

    /// How many of its inputs, from the first, are masks.
    pub fn masks_taken(&self) -> usize {
        match self {
            Self::Both | Self::Either => 2,
            Self::Select | Self::Not | Self::Spread => 1,
            _ => 0,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    And,
    Or,
    Xor,
    Shl,
    Shr,
    /// A shift right that fills with the sign.
    Sar,
    Eq,
    Lt,
    Min,
    Max,
    AddFits,
    SubFits,
    MulFits,
}

impl Op {
    #[inline(always)]
    pub fn apply(self, a: i64, b: i64) -> i64 {
        match self {
            Self::Add => a.wrapping_add(b),
            Self::Sub => a.wrapping_sub(b),
            Self::Mul => a.wrapping_mul(b),
            Self::Div => a.checked_div(b).unwrap_or(0),
            Self::Rem => a.checked_rem(b).unwrap_or(0),
            Self::And => a & b,
            Self::Or => a | b,
            Self::Xor => a ^ b,
            Self::Shl => a.wrapping_shl(b as u32),
            Self::Shr => (a as u64).wrapping_shr(b as u32) as i64,
            Self::Sar => a.wrapping_shr(b as u32),
            Self::Eq => i64::from(a == b),
            Self::Lt => i64::from(a < b),
            Self::Min => a.min(b),
            Self::Max => a.max(b),
            // Spelt with bits so that they vectorise.
            Self::AddFits => i64::from((a ^ a.wrapping_add(b)) & (b ^ a.wrapping_add(b)) >= 0),
            Self::SubFits => i64::from((a ^ b) & (a ^ a.wrapping_sub(b)) >= 0),
            Self::MulFits => i64::from(a.checked_mul(b).is_some()),
        }
    }
}

/// Reads the little-endian number of `bytes` bytes at `x * scale + offset`. Unmapped bytes are zeros.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Load {
    pub scale: i64,
    pub offset: i64,
    /// 1, 2, 4 or 8.
    pub bytes: u8,
}

/// A question to the model or the memory.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Lookup {
    /// Gives a mask.
    Contains(RelationId),
    Len(RelationId),
    Kept(Question),
    /// How many tuples have the input in this column.
    Count(RelationId, usize),
    /// Gives [`NO_NODE`] where the fact is undefined.
    Walk(WalkId, WalkFact),
    /// Takes an address and a length.
    Mapped,
    /// Takes two addresses and a length.
    SameBytes,
    /// Takes an address.
    SameAsLiteral(Box<[u8]>),
    /// Whether any byte is in a set. Takes an address and a length, and gives a mask.
    AnyByte([u64; 4]),
    /// Mixes a byte string into a hash. Takes the hash, an address and a length.
    Hash,
    /// How many members of a set lie from the first input up to the second.
    CountBetween(RelationId),
    /// The first 64 of those numbers as a word, with a bit set for each member.
    WordBetween(RelationId),
    /// Takes a register, and the inputs of the feed.
    Crc(Crc, Feed),
    /// Takes a number, or an address and a length, for each parameter. A built-in function gives -1 for "undefined".
    Call(Callee),
    /// One past the highest address, where a repair may have changed that.
    End,
    /// The value of a constant; 0 if it has none.
    Const(ConstId),
    /// Whether it has one.
    HasConst(ConstId),
}

/// To a model that is kept up to date. It has a number for an answer; a truth value is 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Question {
    Contains(RelationId),
    Len(RelationId),
    /// The value of a tally for one group.
    Total(usize),
    /// Whether that is defined.
    HasTotal(usize),
    /// Gives [`NO_NODE`] where the fact is undefined.
    Walk(WalkId, WalkFact),
}

/// Has rows for an answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Listing {
    /// The rows that this run is for, each after its number.
    Units,
    /// The tuples whose columns in the bit mask equal the key.
    Tuples(RelationId, u8),
    /// The positions and nodes of the key's walk.
    Trail(WalkId),
}

/// The bytes that a CRC takes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Feed {
    /// From an address and a length.
    Stored,
    /// So many low bytes of a number.
    Number(u8),
    Literal(Box<[u8]>),
}

/// No walk's domain holds this, because the end of a range is left out.
pub const NO_NODE: i64 = i64::MAX;

/// How a value joins an accumulator.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Combine {
    With(Op),
    Replace,
}
