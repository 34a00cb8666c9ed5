//! What a plan changes, as data.

use std::ops::Range;

/// Changes to a memory: sorted by address, disjoint, and each a real change as a whole.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Patch {
    /// The changes.
    pub edits: Vec<Edit>,
}

/// New contents for consecutive bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    /// The bytes that change.
    pub range: Range<u64>,
    /// What they become.
    pub content: Content,
}

/// New contents, held in a form that does not grow with a copy or a fill.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Content {
    /// These bytes.
    Bytes(Vec<u8>),
    /// This value in every byte.
    Fill(u8),
    /// The bytes that were at this address before any edit.
    Copy(u64),
}
