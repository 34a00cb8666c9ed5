//! Traces: the bytes that a program started with, and what each of its transactions did to them.
//!
//! A trace is [`MAGIC`], a version byte, and then frames. A frame is its length and its CRC-32, each in four bytes
//! with the lowest first, and an [`Event`] in the postcard encoding. Each CRC goes on from the one before, so that no
//! frame can go missing unseen. In version 1 each starts afresh, and the events end with [`Event::Commit`].
//! Version 2 lacks [`Event::Atomic`].

mod entries;
mod frames;

pub use self::entries::{Action, Ending, Entry, Reader, Source, Transaction};
pub use self::frames::{Event, MAGIC, Writer};

/// Why a trace cannot be read to its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TraceError {
    /// It does not start with [`MAGIC`].
    #[error("it is not a trace")]
    NotATrace,
    /// It is of a version that this program does not know.
    #[error("the trace is of version {0}, which needs a later release")]
    Version(u8),
    /// The frame that starts here is incomplete, or fails its checksum.
    #[error("the trace is damaged or cut short at byte {0}")]
    Damaged(u64),
    /// The event that starts here cannot follow those before it.
    #[error("the trace does not add up at byte {0}")]
    Incoherent(u64),
    /// It stops between two frames, but without [`Event::End`].
    #[error("the trace has no end, so later events may be missing")]
    Unfinished,
}
