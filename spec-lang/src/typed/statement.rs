//! Statements: the writes that a spec spells out.

use serde::{Deserialize, Serialize};

use super::{Codec, ExprId, FieldId, Place, PoolId, Query, Stored, Text, VarId};

/// A way to repair that the spec spells out. It is dropped if anything that it needs is undefined.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Script {
    /// What it does, in words.
    pub description: Text,
    /// How sure the spec's author is that it is right, and why.
    pub grounds: Option<(Confidence, Text)>,
    /// The statements. Each reads the bytes as those before it left them.
    pub body: Vec<Statement>,
}

/// How sure it is that a repair puts back what was there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Confidence {
    /// It is one of several ways to be consistent.
    Guess,
    /// The image holds evidence for it.
    Likely,
    /// A witness confirms it that could hardly do so by chance, such as a checksum.
    Proven,
}

/// What a repair does to what the user owns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Grade {
    /// Every asset is as it was.
    Recompute,
    /// Kept, in a new place or under a new name.
    Rescue,
    /// Something is given up, altered or made up, so that it needs consent.
    Discard,
}

/// One step of a [`Script`]. Actions are inlined.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Statement {
    /// Stores a number.
    Assign(Place, ExprId),
    /// Stores text of exactly the same length.
    Write(Stored, Text),
    /// Stores one value in every byte.
    Fill(Stored, ExprId),
    /// Makes the image this long. Added bytes are zeros.
    Resize(ExprId),
    /// Adds a whole compressed stream to the image, which unpacks to the start of another and then to zeros.
    AppendPacked {
        /// What the new bytes count as.
        field: FieldId,
        /// The kind of both streams.
        codec: Codec,
        /// The pieces of the other stream, as [`Callee::Append`](super::Callee::Append) lists them.
        list: ExprId,
        /// How many bytes it is to unpack to.
        len: ExprId,
    },
    /// Adds a copy of stored bytes to the image, with one literal in place of another.
    AppendReplaced(Box<Replacement>),
    /// Undoes the damage that makes an equation between a CRC and its stored value false.
    Solve(ExprId),
    /// Evaluates an expression now.
    Let(VarId, ExprId),
    /// Takes an element out of a pool; or so many consecutive numbers, and names the least.
    Take(VarId, PoolId, Option<ExprId>),
    /// Adds an element to the pool that is growing.
    Give(ExprId),
    /// Tells a person what the repair leaves for them to do.
    Advise(Text),
    /// Runs one of two blocks.
    If(ExprId, Vec<Statement>, Vec<Statement>),
    /// Finds the rows first, then runs the block for each, in ascending order.
    For(Query, Vec<Statement>),
    /// The same in the order of a key. Rows with equal keys keep their order. Bytes that are copied from a place that
    /// the row alone gives are read before the first row runs.
    Ranked(Query, Ranking, Vec<Statement>),
}

impl Statement {
    /// The statements of a block at any depth, in the order of the source.
    pub fn within(block: &[Self]) -> impl Iterator<Item = &Self> {
        let mut pending = Vec::from_iter(block.iter().rev());
        std::iter::from_fn(move || {
            let statement = pending.pop()?;
            match statement {
                Self::If(_, then, otherwise) => pending.extend(then.iter().chain(otherwise).rev()),
                Self::For(_, body) | Self::Ranked(_, _, body) => pending.extend(body.iter().rev()),
                _ => {}
            }
            Some(statement)
        })
    }
}

/// What to replace in a copy.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Replacement {
    /// What is copied.
    pub bytes: Stored,
    /// Never empty.
    pub old: Box<[u8]>,
    /// What takes its place.
    pub new: Box<[u8]>,
    /// If not all are replaced: how many, and a number that the right ones make zero. Otherwise none is.
    pub choice: Option<(ExprId, ExprId)>,
}

/// The order in which a loop takes its rows.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ranking {
    /// A later part only breaks ties. All must be defined.
    pub key: Vec<SortPart>,
    /// How many rows come before this one.
    pub rank: VarId,
}

/// Signed numbers, ordered as words are in a dictionary.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SortPart {
    /// How many there are.
    pub len: ExprId,
    /// Has a row for each.
    pub elements: Query,
    /// The number, in such a row.
    pub element: VarId,
}
