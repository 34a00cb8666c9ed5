//! What a spec shares with a program that runs it on its own memory: functions, layouts and a heap.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{ExprId, FieldId, PoolId, Stored};

/// A function that the host supplies.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Extern {
    /// Its name.
    pub name: String,
    /// What it takes.
    pub parameters: Vec<Parameter>,
}

/// What one parameter of an [`Extern`] takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Parameter {
    /// A number, a bool, or the address of a record.
    Number,
    /// A byte string.
    Bytes,
}

/// What a call passes to a [`Callee`](super::Callee).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Argument {
    /// A number.
    Number(ExprId),
    /// A byte string.
    Bytes(Stored),
}

/// The layout of a struct without parameters, for a host to compare with its own type.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    /// Its name.
    pub name: String,
    /// Its size in bytes.
    pub size: Measure,
    /// The fields that take room.
    pub members: Vec<Member>,
}

/// A field of a [`Record`], or a root.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Member {
    /// Which one.
    pub field: FieldId,
    /// Where it starts.
    pub offset: Measure,
    /// Its type.
    pub shape: Shape,
}

/// A stored type.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Shape {
    /// An integer.
    Integer {
        /// Its size.
        bytes: u8,
        /// Whether it has a sign.
        signed: bool,
        /// Whether the most significant byte comes first.
        big_endian: bool,
    },
    /// A pointer to the struct of this name.
    Pointer(String),
    /// So many elements.
    Array(Box<Shape>, Measure),
    /// The struct of this name.
    Record(String),
    /// So many bytes: a string, packed bits, or a struct with arguments.
    Bytes(Measure),
}

/// A size, an offset or a count.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Measure {
    /// Known now.
    Fixed(i64),
    /// Known from the size of the image and the host's functions, without reading a byte.
    Computed(ExprId),
    /// It depends on stored values.
    Varies,
}

impl Member {
    /// Its bytes within its struct, if it holds no records and lies alike in every image.
    pub fn extent(&self) -> Option<Range<u64>> {
        let offset = self.offset.fixed()?;
        Some(offset..offset + self.shape.size()?)
    }
}

impl Shape {
    /// Its size, if it holds no records and is alike in every image.
    pub fn size(&self) -> Option<u64> {
        match self {
            Self::Integer { bytes, .. } => Some((*bytes).into()),
            Self::Pointer(_) => Some(8),
            Self::Bytes(len) => len.fixed(),
            Self::Array(element, count) => element.size()?.checked_mul(count.fixed()?).filter(|&len| len < 1 << 32),
            Self::Record(_) => None,
        }
    }
}

impl Measure {
    /// Its value, if that is known now and below 4 GiB.
    pub fn fixed(self) -> Option<u64> {
        if let Self::Fixed(value @ 0..0x1_0000_0000) = self { Some(value as u64) } else { None }
    }
}

/// Records of one struct that the host allocates one by one.
///
/// The host's table of allocations is memory like any other, above all real addresses. So checks, overlays
/// and incremental checks need no special case for it: to allocate or free is to write to the table.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Heap {
    /// The name of the struct.
    pub record: String,
    /// The pool that `take` draws new records from.
    pub pool: PoolId,
}

impl Heap {
    /// Allocations lie below this.
    pub const ADDRESS_END: u64 = 1 << 56;
    /// Where two `u64`s say at what address the program has its arena, and how long that is.
    pub const ARENA: u64 = 1 << 58;
    /// Where the lists start. Each is a `u64` that counts its slots, and then the slots: an address or 0.
    pub const LISTS: u64 = 1 << 59;
    /// How far apart the lists are.
    pub const LIST_SPAN: u64 = 1 << 48;
    /// Where the tags start: a `u64` for each address, 0 unless an allocation starts there. Its low
    /// [`Self::KIND_BITS`] are the kind, and the rest is the size.
    pub const TAGS: u64 = 1 << 60;
    /// Where the table ends.
    pub const END: u64 = Self::TAGS + 8 * Self::ADDRESS_END;
    /// How many bits of a tag are its kind.
    pub const KIND_BITS: u32 = 16;
    /// The kind of an allocation that holds no heap's record.
    pub const UNTYPED: u16 = 1;
    /// Added to the kind of an allocation that is held ready for a repair.
    pub const SPARE: u16 = 1 << 15;

    /// The kind of the records of the heap with this index.
    pub const fn kind(heap: usize) -> u16 {
        Self::UNTYPED + 1 + heap as u16
    }

    /// The address of a heap's list: of all its allocations, or of the spare ones.
    pub const fn list(heap: usize, spare: bool) -> u64 {
        Self::LISTS + (2 * heap as u64 + spare as u64) * Self::LIST_SPAN
    }
}
